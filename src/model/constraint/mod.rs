//! Maps from unconstrained coordinates to constrained values.
//!
//! The maps, the order of the coordinates and the log Jacobians are those of Stan 2.39, so that an
//! unconstrained point means the same here and there. Each kind of constraint has `constrain`, its
//! inverse `unconstrain`, and `holds`, which is 1 for a value that satisfies it and else 0.

mod matrix;
mod scalar;
mod vector;

pub use matrix::MatrixConstraint;
pub use scalar::ScalarConstraint;
pub use vector::VectorConstraint;

use crate::ir::Real;

/// A constrained value, with what its change of variables adds to the log density.
#[derive(Clone, Debug)]
pub struct Constrained<T> {
    /// The constrained value.
    pub value: T,
    /// The log of the absolute determinant of the map's Jacobian.
    pub log_jacobian: Real,
}

fn constrained<T>(value: T, log_jacobian: Real) -> Constrained<T> {
    Constrained { value, log_jacobian }
}
