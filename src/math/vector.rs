//! Elementary functions on SIMD vectors, good to a few units in the last place.
//!
//! Subnormal numbers count as zero, as they may on a GPU.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::row::{Float, splat};

/// 1/k!.
pub(super) const INVERSE_FACTORIALS: [f64; 16] = {
    let mut terms = [1.0; 16];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// The leading bits of log 2, few enough that their product with an exponent is exact, and the rest.
const LN_2_HIGH: f64 = 0.693_359_375;
const LN_2_LOW: f64 = -2.121_944_400_546_905_8e-4;

/// The bits of the fraction, and the bias of the exponent.
const fn format<T: Float>() -> (u32, f64) {
    if T::IS_SINGLE { (23, 127.0) } else { (52, 1023.0) }
}

/// The polynomial with these coefficients, lowest power first.
#[inline(always)]
pub(super) fn polynomial<S: Simd, T: Float>(x: T::Vector<S>, terms: &[f64]) -> T::Vector<S> {
    let mut sum = splat::<S, T>(x.token(), terms[terms.len() - 1]);
    for &term in terms[..terms.len() - 1].iter().rev() {
        sum = sum.mul_add(x, T::of(term));
    }
    sum
}

#[inline(always)]
pub fn exp<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let (simd, (fraction, bias)) = (x.token(), format::<T>());
    // Adding this rounds to a whole number and leaves the biased exponent in the lowest bits.
    let magic = T::of((3u64 << (fraction - 1)) as f64 + bias);
    let shifted = x.mul_add(T::of(LOG2_E), magic);
    let exponent = shifted - magic;
    let rest = exponent.mul_add(T::of(-LN_2_LOW), exponent.mul_add(T::of(-LN_2_HIGH), x));
    let degree = if T::IS_SINGLE { 6 } else { 12 };
    let series = polynomial::<S, T>(rest, &INVERSE_FACTORIALS[..=degree]);
    let result = series * T::Vector::from_bits(shifted.to_bits() << fraction);
    let result = x.simd_lt(T::of((1.0 - bias) * LN_2)).select(splat::<S, T>(simd, 0.0), result);
    exponent.simd_gt(T::of(bias)).select(splat::<S, T>(simd, f64::INFINITY), result)
}

/// 2 atanh s = log((1 + s)/(1 − s)), from the first `terms` of its series.
#[inline(always)]
fn twice_atanh<S: Simd, T: Float>(s: T::Vector<S>, terms: u32) -> T::Vector<S> {
    let square = s * s;
    let mut series = splat::<S, T>(s.token(), 2.0 / f64::from(2 * terms - 1));
    for k in (0..terms - 1).rev() {
        series = series.mul_add(square, T::of(2.0 / f64::from(2 * k + 1)));
    }
    series * s
}

/// The logarithm of a positive, finite number.
#[inline(always)]
pub fn log_of_positive<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let (simd, (fraction, bias)) = (x.token(), format::<T>());
    let one = splat::<S, T>(simd, 1.0);
    // x = 2ᵉ m, with m between √½ and √2.
    let lift = one.to_bits() - splat::<S, T>(simd, FRAC_1_SQRT_2).to_bits();
    let biased = (x.to_bits() + lift) >> fraction;
    let m = T::Vector::from_bits(x.to_bits() - (biased << fraction) + one.to_bits());
    let whole = (1u64 << fraction) as f64;
    let exponent = T::Vector::from_bits(biased | splat::<S, T>(simd, whole).to_bits());
    let log_m = twice_atanh::<S, T>((m - one) / (m + one), if T::IS_SINGLE { 5 } else { 10 });
    (exponent - T::of(whole + bias)).mul_add(T::of(LN_2), log_m)
}

#[inline(always)]
pub fn log<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let simd = x.token();
    let smallest = if T::IS_SINGLE { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let edge = x.simd_lt(T::of(smallest)).select(splat::<S, T>(simd, f64::NEG_INFINITY), x);
    let edge = x.simd_lt(T::of(0.0)).select(splat::<S, T>(simd, f64::NAN), edge);
    edge.is_finite().select(log_of_positive::<S, T>(x), edge)
}

#[inline(always)]
pub fn log1p<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let sum = x + T::of(1.0);
    let rough = log::<S, T>(sum);
    // The second term puts back what rounding 1 + x lost.
    rough.is_finite().select(rough + (x - (sum - T::of(1.0))) / sum, rough)
}

/// log(1 + eˣ) and its derivative, which share one exponential.
#[inline(always)]
pub fn softplus_and_logistic<S: Simd, T: Float>(x: T::Vector<S>) -> [T::Vector<S>; 2] {
    let (zero, one) = (splat::<S, T>(x.token(), 0.0), splat::<S, T>(x.token(), 1.0));
    let small = exp::<S, T>(-x.abs());
    let tail = twice_atanh::<S, T>(small / (small + T::of(2.0)), if T::IS_SINGLE { 7 } else { 16 });
    let is_positive = x.simd_gt(zero);
    [is_positive.select(x, zero) + tail, is_positive.select(one, small) / (small + one)]
}

/// The sine and cosine, to single precision, of an angle between −π/2 and π/2.
#[inline(always)]
pub fn sin_cos<S: Simd, T: Float>(angle: T::Vector<S>) -> [T::Vector<S>; 2] {
    let square = -(angle * angle);
    let sine: [f64; 6] = std::array::from_fn(|k| INVERSE_FACTORIALS[2 * k + 1]);
    let cosine: [f64; 7] = std::array::from_fn(|k| INVERSE_FACTORIALS[2 * k]);
    [polynomial::<S, T>(square, &sine) * angle, polynomial::<S, T>(square, &cosine)]
}
