//! Elementary functions on SIMD vectors, good to a few units in the last place.
//!
//! Subnormal numbers count as zero, as they may on a GPU.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::row::{Float, splat};

/// A constant array with `$term` at each index `$k`.
macro_rules! series {
    ($length:literal, |$k:ident| $term:expr) => {
        const {
            let (mut terms, mut $k) = ([0.0; $length], 0);
            while $k < $length {
                terms[$k] = $term;
                $k += 1;
            }
            terms
        }
    };
}
pub(super) use series;

pub(super) const fn inverse_factorial(k: usize) -> f64 {
    if k == 0 { 1.0 } else { inverse_factorial(k - 1) / k as f64 }
}

/// The leading bits of log 2, few enough that their product with an exponent is exact, and the rest.
const LN_2_HIGH: f64 = 0.693_359_375;
const LN_2_LOW: f64 = -2.121_944_400_546_905_8e-4;

/// The bits of the fraction, and the bias of the exponent.
const fn format<T: Float>() -> (u32, f64) {
    if T::IS_SINGLE { (23, 127.0) } else { (52, 1023.0) }
}

/// The polynomial with up to 16 coefficients, lowest power first. Odd and even powers are summed
/// apart, which halves the wait for each product.
#[inline(always)]
pub(super) fn polynomial<S: Simd, T: Float>(x: T::Vector<S>, terms: &[f64]) -> T::Vector<S> {
    let (square, last) = (x * x, terms.len() - 1);
    let mut sums = [splat::<S, T>(x.token(), 0.0); 2];
    // Written out, as the compiler does not unroll a loop inside the interpreter.
    macro_rules! powers {
        ($($k:literal)*) => {$(
            if $k <= last {
                let term = splat::<S, T>(x.token(), terms[$k]);
                sums[$k % 2] = if $k + 2 > last { term } else { sums[$k % 2].mul_add(square, term) };
            }
        )*};
    }
    powers!(15 14 13 12 11 10 9 8 7 6 5 4 3 2 1);
    sums[0].mul_add(x, sums[1]).mul_add(x, T::of(terms[0]))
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
    let power = polynomial::<S, T>(rest, &series!(13, |k| inverse_factorial(k))[..=degree]);
    let result = power * T::Vector::from_bits(shifted.to_bits() << fraction);
    let result = x.simd_lt(T::of((1.0 - bias) * LN_2)).select(splat::<S, T>(simd, 0.0), result);
    exponent.simd_gt(T::of(bias)).select(splat::<S, T>(simd, f64::INFINITY), result)
}

/// 2 atanh s = log((1 + s)/(1 − s)), from the first `terms` of its series.
#[inline(always)]
fn twice_atanh<S: Simd, T: Float>(s: T::Vector<S>, terms: usize) -> T::Vector<S> {
    polynomial::<S, T>(s * s, &series!(16, |k| 2.0 / (2 * k + 1) as f64)[..terms]) * s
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

/// exp(−|x|), which log(1 + eˣ) and its derivative share.
#[inline(always)]
pub fn decay<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    exp::<S, T>(-x.abs())
}

/// log(1 + eˣ), given the `decay` of x.
#[inline(always)]
pub fn softplus<S: Simd, T: Float>(x: T::Vector<S>, decay: T::Vector<S>) -> T::Vector<S> {
    let tail = twice_atanh::<S, T>(decay / (decay + T::of(2.0)), if T::IS_SINGLE { 7 } else { 16 });
    x.simd_gt(T::of(0.0)).select(x + tail, tail)
}

/// 1/(1 + e⁻ˣ), given the `decay` of x.
#[inline(always)]
pub fn logistic<S: Simd, T: Float>(x: T::Vector<S>, decay: T::Vector<S>) -> T::Vector<S> {
    x.simd_gt(T::of(0.0)).select(splat::<S, T>(x.token(), 1.0), decay) / (decay + T::of(1.0))
}

/// The sine and cosine, to single precision, of an angle between −π/2 and π/2.
#[inline(always)]
pub fn sin_cos<S: Simd, T: Float>(angle: T::Vector<S>) -> [T::Vector<S>; 2] {
    let square = -(angle * angle);
    let sine = &series!(6, |k| inverse_factorial(2 * k + 1));
    let cosine = &series!(7, |k| inverse_factorial(2 * k));
    [polynomial::<S, T>(square, sine) * angle, polynomial::<S, T>(square, cosine)]
}
