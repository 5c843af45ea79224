//! The modified Bessel functions.

use super::{acosh, cosh, log_factorial, pow, sign};
use crate::ir::Real;
use crate::model::reduce::log_sum_exp;

/// log I(`order`, `x`), for an order and an argument that are not negative.
pub fn log_bessel_i(order: Real, x: Real) -> Real {
    if x.value() == Some(0.0) {
        return order.equals(0.0).ln();
    }
    // The terms of the power series are positive, and form a bell about as wide as the square root
    // of its peak. Once that is wide, every few terms sum to the same as all of them.
    let order = order.provided(order.ge(0.0));
    let peak = (0.5 * ((order.square() + x.square()).sqrt() - order)).detach();
    let stride = (0.4 * peak.max(0.0).sqrt()).floor().max(1.0);
    let first = (peak - 28.0 * stride).floor().max(0.0);
    let log_half = (0.5 * x).ln();
    let terms: [Real; 68] = std::array::from_fn(|step| {
        let k = first + stride * step as f64;
        2.0 * k * log_half - log_factorial(k) - log_factorial(k + order)
    });
    order * log_half + log_sum_exp(&terms) + stride.ln()
}

/// I(`order`, `x`), the modified Bessel function of the first kind.
pub fn bessel_i(order: i32, x: Real) -> Real {
    let parity = pow(sign(x), f64::from(order % 2).into());
    parity * log_bessel_i(f64::from(order).abs().into(), x.abs()).exp()
}

/// K(`order`, `x`), the modified Bessel function of the second kind, for x ≥ 10⁻¹².
pub fn bessel_k(order: i32, x: Real) -> Real {
    // K is half the integral of exp(νt − x cosh t) over the line, where the trapezoid rule
    // converges geometrically. The range ends where the integrand has fallen by more than e⁴⁰.
    const STEPS: u32 = 128;
    let order = f64::from(order).abs();
    let x = x.provided(x.ge(1e-12));
    let step = (acosh(1.0 + (45.0 + 4.0 * order) / x) / f64::from(STEPS)).detach();
    let terms = (1..=STEPS).map(|k| {
        let t = step * f64::from(k);
        let decay = x * cosh(t);
        (order * t - decay).exp() + (-order * t - decay).exp()
    });
    0.5 * step * ((-x).exp() + Real::sum(terms))
}
