//! Scalar functions composed from the primitives of [`Real`].
//!
//! Each takes a fixed number of operations, whatever its arguments, and is differentiable in all
//! of them. Outside its domain a function gives NaN.

mod bessel;
mod elementary;
mod gamma;
mod incomplete;
mod normal;
mod quadrature;

pub use bessel::{bessel_i, bessel_k, log_bessel_i};
pub use elementary::*;
pub use gamma::*;
pub use incomplete::{Tail, inverse_incomplete_beta, log_incomplete_beta, log_incomplete_gamma};
pub use normal::*;
pub(crate) use quadrature::integrate_from_zero;

use crate::ir::Real;

const INFINITY: Real = Real::constant(f64::INFINITY);
const NEG_INFINITY: Real = Real::constant(f64::NEG_INFINITY);

/// The polynomial with these coefficients, lowest power first.
fn polynomial(x: Real, coefficients: &[f64]) -> Real {
    let descending = coefficients.iter().rev().map(|&c| Real::constant(c));
    descending.reduce(|sum, c| sum * x + c).unwrap_or_default()
}

/// The root that Newton's method reaches from `start`, given its `correction` f(x) / f′(x).
///
/// Only the last step is differentiated. At a root that gives the derivative of the inverse.
fn newton(start: Real, steps: usize, correction: impl Fn(Real) -> Real) -> Real {
    (0..steps).fold(start, |x, _| {
        let x = x.detach();
        x - correction(x)
    })
}
