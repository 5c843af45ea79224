//! Bounds, and the offset and multiplier.

use super::{Constrained, constrained};
use crate::ir::Real;

/// A constraint on one number, which takes one coordinate.
#[derive(Clone, Copy, Debug)]
pub enum ScalarConstraint {
    /// An interval. A side with no bound is a constant infinity.
    Bounds {
        /// The least value.
        lower: Real,
        /// The greatest value.
        upper: Real,
    },
    /// No constraint, but the coordinate is `(value - offset) / multiplier`.
    Affine {
        /// The value at coordinate 0.
        offset: Real,
        /// The change in the value for each unit of the coordinate, which must be positive.
        multiplier: Real,
    },
}

fn finite_bounds(lower: Real, upper: Real) -> (Option<Real>, Option<Real>) {
    let unless = |bound: Real, open: f64| (bound.value() != Some(open)).then_some(bound);
    (unless(lower, f64::NEG_INFINITY), unless(upper, f64::INFINITY))
}

impl ScalarConstraint {
    /// Any real number.
    pub const FREE: Self = Self::Bounds {
        lower: Real::constant(f64::NEG_INFINITY),
        upper: Real::constant(f64::INFINITY),
    };
    /// A positive number.
    pub const POSITIVE: Self =
        Self::Bounds { lower: Real::ZERO, upper: Real::constant(f64::INFINITY) };

    /// The value at coordinate `free`.
    pub fn constrain(self, free: Real) -> Constrained<Real> {
        let shifted = |x: Real, by: Real| if by.is(Real::ZERO) { x } else { x + by };
        match self {
            Self::Affine { offset, multiplier } => {
                constrained(shifted(multiplier * free, offset), multiplier.ln())
            }
            Self::Bounds { lower, upper } => match finite_bounds(lower, upper) {
                (None, None) => constrained(free, Real::ZERO),
                (Some(lower), None) => constrained(shifted(free.exp(), lower), free),
                (None, Some(upper)) => constrained(upper - free.exp(), free),
                (Some(lower), Some(upper)) => {
                    let width = upper - lower;
                    let log_slope = free - 2.0 * free.softplus();
                    constrained(shifted(width * free.logistic(), lower), log_slope + width.ln())
                }
            },
        }
    }

    /// The coordinate of `value`: infinite on a bound, and NaN beyond it.
    pub fn unconstrain(self, value: Real) -> Real {
        match self {
            Self::Affine { offset, multiplier } => (value - offset) / multiplier,
            Self::Bounds { lower, upper } => match finite_bounds(lower, upper) {
                (None, None) => value,
                (Some(lower), None) => (value - lower).ln(),
                (None, Some(upper)) => (upper - value).ln(),
                (Some(lower), Some(upper)) => (value - lower).ln() - (upper - value).ln(),
            },
        }
    }

    /// Whether `value` lies within the bounds, ends included.
    pub fn holds(self, value: Real) -> Real {
        let Self::Bounds { lower, upper } = self else { return Real::ONE };
        match finite_bounds(lower, upper) {
            (None, None) => Real::ONE,
            (Some(lower), None) => value.ge(lower),
            (None, Some(upper)) => value.le(upper),
            (Some(lower), Some(upper)) => value.ge(lower) * value.le(upper),
        }
    }
}
