//! The values that a function's argument may take, checked where the argument is a constant.
//!
//! An argument that depends on parameters is not checked here: the function gives NaN for it.
//! A checked trace also records the condition, since that NaN need not reach a result.

use super::Result;
use super::argument::{ensure, square};
use crate::ir::{Real, graph};
use crate::model::Matrix;
use crate::model::condition::{is_cholesky_factor, is_constant, is_ordered};
use crate::model::condition::{is_simplex, is_symmetric};
use crate::model::linalg::checked_cholesky;

/// An argument's name and domain.
pub type Parameter = (&'static str, Domain);

const OUTSIDE: &str = ", which is out of its range";

/// Whether a function failed for this `cause` because a number is outside its [`Domain`], which in
/// Stan rejects the point. Any other cause is a fault of the program, or a limit of ours.
pub fn is_outside_domain(cause: &str) -> bool {
    cause.contains(OUTSIDE)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    /// Anything but NaN.
    Number,
    Finite,
    Positive,
    NonNegative,
    /// From 0 to 1.
    Probability,
    /// Strictly between 0 and 1.
    Proportion,
    /// Finite, and greater than the parameter of this index.
    Above(usize),
    /// Any `int`.
    Whole,
    /// An `int` that is at least this.
    From(u8),
    /// 0 or 1.
    Binary,
    /// An `int` from 0 to the parameter of this index.
    UpTo(usize),
    /// An `int` that is at least the parameter of this index.
    AtLeast(usize),
}

impl Domain {
    pub fn is_whole(self) -> bool {
        matches!(
            self,
            Self::Whole | Self::From(_) | Self::Binary | Self::UpTo(_) | Self::AtLeast(_)
        )
    }

    /// Whether it is set by another argument.
    pub fn is_relative(self) -> bool {
        matches!(self, Self::Above(_) | Self::UpTo(_) | Self::AtLeast(_))
    }

    /// Checks the argument `name`, whose distribution has the given `parameters`.
    #[inline]
    pub fn check(self, name: &str, argument: Real, parameters: &[Real]) -> Result<()> {
        if argument.value().is_none() || self.is_relative() {
            graph::check(|| self.contains(argument, |index| Some(parameters[index])));
        }
        let known = |index: usize| parameters[index].value().map(Real::constant);
        match argument.value() {
            Some(x) if self.contains(x.into(), known).is(Real::ZERO) => {
                Err(format!("{name} is {x}{OUTSIDE}; it must be {}", self.describe(parameters)))
            }
            _ => Ok(()),
        }
    }

    /// Checks each of the `elements` of the argument `name`.
    pub fn check_all(self, name: &str, elements: &[Real]) -> Result<()> {
        elements.iter().zip(1..).try_for_each(|(&x, index): (_, usize)| {
            self.check(name, x, &[]).map_err(|cause| format!("element {index} of {cause}"))
        })
    }

    /// 1 where `x` is inside. `other` gives a parameter, if it is to be compared with.
    #[inline]
    fn contains(self, x: Real, other: impl Fn(usize) -> Option<Real>) -> Real {
        let finite = || x.abs().lt(f64::INFINITY);
        match self {
            Self::Number | Self::Whole => x.equals(x),
            Self::Finite => finite(),
            Self::Positive => x.gt(0.0) * x.lt(f64::INFINITY),
            Self::NonNegative => x.ge(0.0),
            Self::Probability | Self::Binary => x.ge(0.0) * x.le(1.0),
            Self::Proportion => x.gt(0.0) * x.lt(1.0),
            Self::Above(index) => finite() * other(index).map_or(Real::ONE, |other| x.gt(other)),
            Self::From(least) => x.ge(f64::from(least)),
            Self::UpTo(index) => x.ge(0.0) * other(index).map_or(Real::ONE, |other| x.le(other)),
            Self::AtLeast(index) => other(index).map_or(Real::ONE, |other| x.ge(other)),
        }
    }

    fn describe(self, parameters: &[Real]) -> String {
        let other = |index: usize| {
            parameters[index].value().map_or("its lower limit".into(), |x| x.to_string())
        };
        match self {
            Self::Number | Self::Whole => "a number".into(),
            Self::Finite => "finite".into(),
            Self::Positive => "positive and finite".into(),
            Self::NonNegative => "at least 0".into(),
            Self::Probability => "from 0 to 1".into(),
            Self::Proportion => "strictly between 0 and 1".into(),
            Self::Above(index) => format!("finite and greater than {}", other(index)),
            Self::From(least) => format!("at least {least}"),
            Self::Binary => "0 or 1".into(),
            Self::UpTo(index) => format!("from 0 to {}", other(index)),
            Self::AtLeast(index) => format!("at least {}", other(index)),
        }
    }
}

/// Passes on a `result` that was computed from the argument `name`, unless it is known to be NaN.
pub fn valid(name: &str, requirement: &str, result: Real) -> Result<Real> {
    if result.value().is_none() {
        graph::check(|| result.equals(result));
    }
    let failed = result.value().is_some_and(f64::is_nan);
    ensure(!failed, || format!("{name} must be {requirement}")).map(|()| result)
}

/// Checks that the `elements` of the argument `name`, if all are constants, meet a requirement.
fn require(
    name: &str,
    requirement: &str,
    elements: &[Real],
    holds: &dyn Fn() -> Real,
) -> Result<()> {
    if !is_constant(elements) {
        graph::check(holds);
        return Ok(());
    }
    ensure(!holds().is(Real::ZERO), || format!("{name} must be {requirement}"))
}

pub fn simplex(name: &str, x: &[Real]) -> Result<()> {
    require(name, "a simplex: no negative element, and a sum of 1", x, &|| is_simplex(x))
}

pub fn increasing(name: &str, x: &[Real]) -> Result<()> {
    require(name, "strictly increasing", x, &|| is_ordered(x))
}

pub fn symmetric(name: &str, x: &Matrix) -> Result<()> {
    square(name, x)?;
    require(name, "symmetric", x.elements(), &|| is_symmetric(x))
}

/// A copy of a square Cholesky factor.
pub fn cholesky_factor(name: &str, x: &Matrix) -> Result<Matrix> {
    square(name, x)?;
    let requirement = "lower triangular, with a positive diagonal";
    require(name, requirement, x.elements(), &|| is_cholesky_factor(x)).map(|()| x.clone())
}

/// The Cholesky factor of a symmetric positive definite matrix.
pub fn covariance_factor(name: &str, x: &Matrix) -> Result<Matrix> {
    symmetric(name, x)?;
    let lower = checked_cholesky(x);
    let last_pivot = lower.elements().last().copied().unwrap_or_default();
    valid(name, "positive definite", last_pivot).map(|_| lower)
}
