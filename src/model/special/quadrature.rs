//! Double-exponential quadrature (Takahasi and Mori, 1974), on fixed nodes.
//!
//! A series or a continued fraction needs more terms as its arguments grow, and runs in order.
//! These rules need the same number everywhere, and their terms are independent.

use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::ir::Real;

/// The nodes and weights of the trapezoid rule after the substitution `map`, which also gives its
/// own slope.
fn rule(first: f64, step: f64, count: u32, map: fn(f64) -> (f64, f64)) -> Vec<(f64, f64)> {
    (0..count).map(|k| map(first + step * f64::from(k))).map(|(u, du)| (u, step * du)).collect()
}

/// ∫₀^∞ exp(`log_integrand`(u)) du, for an integrand that falls by about e in each 1 / `rate`.
pub(super) fn integrate_tail(rate: Real, log_integrand: impl Fn(Real) -> Real) -> Real {
    static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| {
        rule(-3.3, 0.15, 52, |t| {
            let u = (t - (-t).exp()).exp();
            (u, u * (1.0 + (-t).exp()))
        })
    });
    // The integral does not depend on the scale, so neither does its derivative.
    let scale = (1.0 / rate).detach();
    scale * Real::sum(RULE.iter().map(|&(u, weight)| weight * log_integrand(scale * u).exp()))
}

/// The integral of a smooth `integrand` from 0 to `end`.
pub(crate) fn integrate_from_zero(end: Real, integrand: impl Fn(Real) -> Real) -> Real {
    static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| {
        rule(-3.0, 1.0 / 12.0, 73, |t| {
            let u = 1.0 / (1.0 + (-PI * t.sinh()).exp());
            (u, PI * t.cosh() * u * (1.0 - u))
        })
    });
    end * Real::sum(RULE.iter().map(|&(u, weight)| weight * integrand(end * u)))
}
