//! The normal distribution function, its inverse and its relatives.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, SQRT_2, TAU};

use super::{INFINITY, integrate_from_zero, log1m_exp, newton, polynomial, sign};
use crate::ir::Real;
use crate::math::scalar::HALF_LOG_TAU;

/// Φ(x), the standard normal distribution function.
pub fn phi(x: Real) -> Real {
    x.ln_phi().exp()
}

/// The complementary error function.
pub fn erfc(x: Real) -> Real {
    2.0 * phi(-SQRT_2 * x)
}

/// The error function.
pub fn erf(x: Real) -> Real {
    // Near 0, 1 − erfc has no relative accuracy.
    let series = [1.0, -1.0 / 3.0, 1.0 / 10.0, -1.0 / 42.0, 1.0 / 216.0, -1.0 / 1320.0];
    let small = || FRAC_2_SQRT_PI * x * polynomial(x.square(), &series);
    x.abs().lt(0.1).branch(small, || sign(x) * (1.0 - erfc(x.abs())))
}

/// The x ≤ 0 at which log Φ(x) is `log_p`.
fn lower_quantile(log_p: Real) -> Real {
    let solve = || {
        // Abramowitz and Stegun 26.2.22 is within 0.003, and each step squares the error.
        let t = (-2.0 * log_p).sqrt();
        let start = polynomial(t, &[2.30753, 0.27061]) / polynomial(t, &[1.0, 0.99229, 0.04481]);
        newton(start - t, 4, |x| {
            let log_phi = x.ln_phi();
            (log_phi - log_p) * (log_phi + 0.5 * x.square() + HALF_LOG_TAU).exp()
        })
    };
    (-log_p).equals(INFINITY).branch(|| -INFINITY, solve)
}

/// The standard normal quantile of the probability `p`.
pub fn inverse_phi(p: Real) -> Real {
    // Near the median the log of p has too few digits to give a small quantile accurately.
    let (lower, offset) = (p.le(0.5), p - 0.5);
    let central = || TAU.sqrt() * offset * (1.0 + TAU / 6.0 * offset.square());
    let outer = || (2.0 * lower - 1.0) * lower_quantile(lower.select(p, 1.0 - p).ln());
    offset.abs().lt(1e-4).branch(central, outer)
}

/// The standard normal quantile of the probability whose log is `log_p`.
pub fn inverse_log_phi(log_p: Real) -> Real {
    let lower = log_p.le(-LN_2);
    (2.0 * lower - 1.0) * lower_quantile(lower.branch(|| log_p, || log1m_exp(log_p)))
}

/// The inverse of the complementary error function.
pub fn inverse_erfc(x: Real) -> Real {
    -FRAC_1_SQRT_2 * inverse_phi(0.5 * x)
}

/// Owen's T function.
pub fn owens_t(h: Real, a: Real) -> Real {
    // Only for a slope within ±1 is the integrand smooth enough, and beyond 9 / h it is nothing.
    let narrow = |h: Real, a: Real| {
        let end = a.min((9.0 / h.abs()).detach());
        let integrand = |x: Real| {
            let spread = 1.0 + x.square();
            (-0.5 * h.square() * spread).exp() / spread
        };
        integrate_from_zero(end, integrand) / TAU
    };
    let (h, slope) = (sign(h) * h, sign(a) * a);
    let wide = || {
        let (near, far) = (phi(-h), phi(-slope * h));
        0.5 * (near + far) - near * far - narrow(slope * h, 1.0 / slope)
    };
    sign(a) * slope.le(1.0).branch(|| narrow(h, slope), wide)
}
