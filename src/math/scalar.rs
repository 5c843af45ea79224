//! Special functions in f64 that `libm` lacks.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

/// ½ log 2π.
pub const HALF_LOG_TAU: f64 = 0.918_938_533_204_672_8;

/// log(1 + eˣ), without overflow.
pub fn softplus(x: f64) -> f64 {
    if x > 0.0 { x + (-x).exp().ln_1p() } else { x.exp().ln_1p() }
}

/// 1 / (1 + e⁻ˣ), accurate in both tails.
pub fn logistic(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x > 0.0 { 1.0 } else { small }) / (1.0 + small)
}

/// The derivative of log Γ.
pub fn digamma(x: f64) -> f64 {
    if x <= 0.0 {
        let fraction = x - x.round();
        return if fraction == 0.0 {
            f64::NAN
        } else {
            digamma(1.0 - x) - PI / (PI * fraction).tan()
        };
    }
    // The asymptotic series reaches full precision from 12 on; ψ(x) = ψ(x + 1) − 1/x gets there.
    let (mut x, mut shift) = (x, 0.0);
    while x < 12.0 {
        shift += x.recip();
        x += 1.0;
    }
    let coefficients = [12.0, -120.0, 252.0, -240.0, 132.0, -32760.0 / 691.0];
    let series = coefficients.iter().rev().fold(0.0, |sum, c| (sum + 1.0 / c) / (x * x));
    x.ln() - 0.5 / x - series - shift
}

/// The log of the standard normal distribution function.
pub fn log_phi(x: f64) -> f64 {
    if x > 0.0 {
        (-0.5 * libm::erfc(x * FRAC_1_SQRT_2)).ln_1p()
    } else if x > -30.0 {
        (0.5 * libm::erfc(-x * FRAC_1_SQRT_2)).ln()
    } else {
        // `erfc` underflows near −38, so the tail takes Laplace's continued fraction.
        let hazard = (1..=8).rev().fold(-x, |rest, k| f64::from(k) / rest - x);
        -0.5 * x * x - HALF_LOG_TAU - hazard.ln()
    }
}
