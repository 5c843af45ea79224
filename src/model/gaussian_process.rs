//! Covariance functions of Gaussian processes, each between two points `a` and `b`.
//!
//! `sigma` is the standard deviation of the process. `lengths` holds one length scale, or one for
//! each dimension. Build a covariance matrix with [`Matrix::symmetric`](super::Matrix::symmetric).

use std::f64::consts::PI;

use super::distribution::positive;
use super::linalg::{distance, dot, squared_distance};
use super::special::norm_from_squares;
use crate::ir::Real;

/// The squared distance, in length scales.
fn squared_gap(a: &[Real], b: &[Real], lengths: &[Real]) -> Real {
    let rate = |length: Real| 1.0 / positive(length).square();
    match lengths {
        &[length] => squared_distance(a, b) * rate(length),
        _ => Real::sum((0..a.len()).map(|k| (a[k] - b[k]).square() * rate(lengths[k]))),
    }
}

/// The distance, in length scales. With one scale, the root is taken of data alone.
fn gap(a: &[Real], b: &[Real], lengths: &[Real]) -> Real {
    match lengths {
        &[length] => distance(a, b) / positive(length),
        _ => norm_from_squares(squared_gap(a, b, lengths)),
    }
}

fn variance(sigma: Real) -> Real {
    positive(sigma).square()
}

/// The exponentiated quadratic, σ² exp(−d² / 2).
pub fn exp_quad(a: &[Real], b: &[Real], sigma: Real, lengths: &[Real]) -> Real {
    variance(sigma) * (-0.5 * squared_gap(a, b, lengths)).exp()
}

/// The Matérn function of order 1/2, σ² exp(−d).
pub fn exponential(a: &[Real], b: &[Real], sigma: Real, lengths: &[Real]) -> Real {
    variance(sigma) * (-gap(a, b, lengths)).exp()
}

/// The Matérn function of order 3/2.
pub fn matern32(a: &[Real], b: &[Real], sigma: Real, lengths: &[Real]) -> Real {
    let d = 3f64.sqrt() * gap(a, b, lengths);
    variance(sigma) * (1.0 + d) * (-d).exp()
}

/// The Matérn function of order 5/2.
pub fn matern52(a: &[Real], b: &[Real], sigma: Real, lengths: &[Real]) -> Real {
    let d = 5f64.sqrt() * gap(a, b, lengths);
    variance(sigma) * (1.0 + d + d.square() / 3.0) * (-d).exp()
}

/// σ² exp(−2 sin²(π |a − b| / `period`) / `length`²).
pub fn periodic(a: &[Real], b: &[Real], sigma: Real, length: Real, period: Real) -> Real {
    let chord = (PI * gap(a, b, &[period])).sin();
    variance(sigma) * (-2.0 / positive(length).square() * chord.square()).exp()
}

/// σ² + a · b, where σ may be 0.
pub fn dot_product(a: &[Real], b: &[Real], sigma: Real) -> Real {
    sigma.provided(sigma.ge(0.0)).square() + dot(a, b)
}
