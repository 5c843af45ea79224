//! Log densities and log probabilities, with every normalising constant.
//!
//! Names and parameters are Stan's, with the outcome first. A parameter outside its domain gives
//! NaN, and an outcome outside the support gives NaN or −∞; either rejects a proposal. Counts and
//! categories must be constants, and are not checked. Sizes that do not agree may panic.
//!
//! A term that depends only on data stays a plain summand at the top of its expression, where the
//! compiler can drop it. A domain check sits on the parameter, where it can be hoisted.

mod categorical;
pub mod cdf;
mod continuous;
mod discrete;
mod matrix;
mod multivariate;
mod state_space;

pub use categorical::*;
pub use continuous::*;
pub use discrete::*;
pub use matrix::*;
pub use multivariate::*;
pub use state_space::{DynamicLinear, HiddenMarkov};

use crate::ir::Real;

const IMPOSSIBLE: Real = Real::constant(f64::NEG_INFINITY);

pub(super) fn positive(x: Real) -> Real {
    x.provided(x.gt(0.0))
}

/// The term that is 0 where a `condition` on the arguments holds, and else NaN.
fn required(condition: Real) -> Real {
    Real::ZERO.provided(condition)
}

/// The term that confines a density to where `inside` holds.
fn support(inside: Real) -> Real {
    IMPOSSIBLE.unless(inside)
}
