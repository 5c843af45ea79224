//! Special functions on SIMD vectors. The twins are in `shaders/lib/math.wgsl`.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use super::row::{Float, splat};
use super::scalar::HALF_LOG_TAU;
use super::vector::{exp, inverse_factorial, log_of_positive, log1p, polynomial, series, sin_cos};

/// The Bernoulli numbers B₂, B₄, … of Stirling's series.
const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

/// Where the series is good to the full precision, and the terms that it then needs.
const fn stirling<T: Float>() -> (usize, usize) {
    if T::IS_SINGLE { (4, 4) } else { (10, 7) }
}

#[inline(always)]
pub fn expm1<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let terms = &series!(15, |k| inverse_factorial(k + 1))[..if T::IS_SINGLE { 8 } else { 15 }];
    let series = x * polynomial::<S, T>(x, terms);
    x.abs().simd_lt(T::of(0.5)).select(series, exp::<S, T>(x) - T::of(1.0))
}

#[inline(always)]
pub fn tanh<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let t = expm1::<S, T>(x.abs() * T::of(-2.0));
    (t / (t + T::of(2.0))).copysign(x)
}

/// An argument far enough out for the series, with x(x + 1)… of the steps to it and its derivative.
#[inline(always)]
fn shifted<S: Simd, T: Float>(x: T::Vector<S>) -> [T::Vector<S>; 3] {
    let (zero, one) = (splat::<S, T>(x.token(), 0.0), splat::<S, T>(x.token(), 1.0));
    let (mut product, mut slope, steps) = (x, one, stirling::<T>().0);
    for step in 1..steps {
        let factor = x + T::of(step as f64);
        (product, slope) = (product * factor, slope.mul_add(factor, product));
    }
    let is_small = x.simd_lt(T::of(steps as f64));
    let far = is_small.select(x + T::of(steps as f64), x);
    [far, is_small.select(product, one), is_small.select(slope, zero)]
}

/// log Γ of a positive, finite number.
#[inline(always)]
pub fn lgamma_of_positive<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let [z, steps, _] = shifted::<S, T>(x);
    let inverse = splat::<S, T>(x.token(), 1.0) / z;
    let terms = &series!(7, |k| BERNOULLI[k] / ((2 * k + 2) * (2 * k + 1)) as f64);
    let series = polynomial::<S, T>(inverse * inverse, &terms[..stirling::<T>().1]);
    let rest = series.mul_add(inverse, T::of(HALF_LOG_TAU - 0.5)) - log_of_positive::<S, T>(steps);
    (z - T::of(0.5)).mul_add(log_of_positive::<S, T>(z) - T::of(1.0), rest)
}

/// The derivative of log Γ at a positive, finite number.
#[inline(always)]
pub fn digamma_of_positive<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    let [z, steps, slope] = shifted::<S, T>(x);
    let inverse = splat::<S, T>(x.token(), 1.0) / z;
    let terms = &series!(7, |k| BERNOULLI[k] / (2 * k + 2) as f64);
    let series = polynomial::<S, T>(inverse * inverse, &terms[..stirling::<T>().1]);
    log_of_positive::<S, T>(z) - series.mul_add(inverse, T::of(0.5)) * inverse - slope / steps
}

/// log Φ of a finite number, to single precision. The normal tail beyond t is
/// exp(−t²/2) u P(2u − 1), for u = 1/(1 + t/4) and a fitted polynomial P.
#[inline(always)]
pub fn log_phi<S: Simd, T: Float>(x: T::Vector<S>) -> T::Vector<S> {
    #[rustfmt::skip]
    const FIT: [f64; 10] = [
        0.188821281, 0.151974098, 0.0967844069, 0.0466317307, 0.0150987392, 0.0018778437,
        -8.68901964e-4, -3.90638018e-4, 3.22598557e-5, 3.91850289e-5,
    ];
    let u = splat::<S, T>(x.token(), 1.0) / x.abs().mul_add(T::of(0.25), T::of(1.0));
    let scaled = u * polynomial::<S, T>(u.mul_add(T::of(2.0), T::of(-1.0)), &FIT);
    let exponent = x * T::of(-0.5) * x;
    let upper = log1p::<S, T>(-exp::<S, T>(exponent) * scaled);
    x.simd_gt(T::of(0.0)).select(upper, exponent + log_of_positive::<S, T>(scaled))
}

/// The sine and cosine, to single precision, of an angle of up to some thousands.
#[inline(always)]
pub fn sin_cos_of_any<S: Simd, T: Float>(x: T::Vector<S>) -> [T::Vector<S>; 2] {
    let turns = x.mul_add(T::of(1.0 / PI), T::of(0.5)).floor();
    let mut rest = x;
    // π in three parts, whose products with the number of half turns are exact.
    for part in [3.140625, 9.67502594e-4, 1.50995799e-7] {
        rest = turns.mul_add(T::of(-part), rest);
    }
    let half = turns * T::of(0.5);
    let sign = (half - half.floor()).mul_add(T::of(-4.0), T::of(1.0));
    let [sine, cosine] = sin_cos::<S, T>(rest);
    [sine * sign, cosine * sign]
}
