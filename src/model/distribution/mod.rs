//! Log densities and log probabilities, with every normalising constant.
//!
//! Names and parameters are Stan's, with the outcome first. A parameter outside its domain gives
//! NaN, and an outcome outside the support gives NaN or −∞; either rejects a proposal. Counts and
//! categories must be constants, and are not checked.
//!
//! A term that depends only on data stays a plain summand at the top of its expression, where the
//! compiler can drop it. A domain check sits on the parameter, where it can be hoisted.

pub mod cdf;
mod continuous;
mod discrete;

pub use continuous::*;
pub use discrete::*;

use crate::ir::Real;

const IMPOSSIBLE: Real = Real::constant(f64::NEG_INFINITY);

fn positive(x: Real) -> Real {
    x.provided(x.gt(0.0))
}

/// The term that confines a density to where `inside` holds.
fn support(inside: Real) -> Real {
    IMPOSSIBLE.unless(inside)
}
