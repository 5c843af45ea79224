//! The gamma function and its relatives.

use std::f64::consts::PI;

use super::polynomial;
use crate::ir::Real;
use crate::model::reduce::sort_pair;

/// From here on, the asymptotic series in this file are good to f64 precision.
const ASYMPTOTIC: usize = 16;

/// Γ(x).
pub fn gamma(x: Real) -> Real {
    if let Some(x) = x.value() {
        return libm::tgamma(x).into();
    }
    let negative = x.lt(0.0) * (0.5 * x - (0.5 * x).floor()).gt(0.5);
    (1.0 - 2.0 * negative) * x.ln_gamma().exp()
}

/// log n!.
pub fn log_factorial(n: Real) -> Real {
    (n + 1.0).ln_gamma()
}

/// log Γ(x + n) − log Γ(x), for x > 0 and n ≥ −1.
///
/// For large x the two terms cancel, and in f32 nothing is left of them by x = 10⁶. Stirling's
/// series lets the difference be taken by hand.
pub fn log_rising_factorial(x: Real, n: Real) -> Real {
    let remainder = |x: Real| {
        let series = [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0];
        let inverse = 1.0 / x;
        inverse * polynomial(inverse.square(), &series)
    };
    let stirling = || {
        let end = x + n;
        (x - 0.5) * (n / x).ln_1p() + n * (end.ln() - 1.0) + (remainder(end) - remainder(x))
    };
    let direct = || (x + n).ln_gamma() - x.provided(x.gt(0.0)).ln_gamma();
    x.gt(ASYMPTOTIC as f64).branch(stirling, direct)
}

/// log B(a, b), for positive a and b.
pub fn log_beta(a: Real, b: Real) -> Real {
    let (small, large) = sort_pair(a, b);
    small.provided(small.gt(0.0)).ln_gamma() - log_rising_factorial(large, small)
}

/// The log of the binomial coefficient, for real n and k with −1 ≤ k ≤ n + 1.
pub fn log_choose(n: Real, k: Real) -> Real {
    let (small, large) = sort_pair(k, n - k);
    log_rising_factorial(large + 1.0, small) - log_factorial(small.provided(small.ge(-1.0)))
}

/// The log of the multivariate gamma function of dimension `size`.
pub fn log_multivariate_gamma(size: usize, x: Real) -> Real {
    let terms = (0..size).map(|j| (x - 0.5 * j as f64).ln_gamma());
    Real::sum(terms) + size as f64 * (size as f64 - 1.0) / 4.0 * PI.ln()
}

/// The derivative of log Γ.
pub fn digamma(x: Real) -> Real {
    let positive = |x: Real| {
        let series = [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0];
        let shift = Real::sum((0..ASYMPTOTIC).map(|k| 1.0 / (x + k as f64)));
        let far = x + ASYMPTOTIC as f64;
        let small = 1.0 / far.square();
        far.ln() - 0.5 / far - small * polynomial(small, &series) - shift
    };
    let reflected = x.le(0.0);
    let correction = || {
        let angle = PI * (x - x.floor());
        (PI * angle.cos() / angle.sin()).provided(angle.gt(0.0))
    };
    positive(reflected.select(1.0 - x, x)) - reflected.branch(correction, || Real::ZERO)
}

/// The second derivative of log Γ.
pub fn trigamma(x: Real) -> Real {
    let reflected = x.le(0.0);
    let positive = reflected.select(1.0 - x, x);
    let series = [1.0, 1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0];
    let shift = Real::sum((0..ASYMPTOTIC).map(|k| 1.0 / (positive + k as f64).square()));
    let inverse = 1.0 / (positive + ASYMPTOTIC as f64);
    let value = shift + inverse * (0.5 * inverse + polynomial(inverse.square(), &series));
    reflected.branch(|| (PI / (PI * (x - x.floor())).sin()).square() - value, || value)
}
