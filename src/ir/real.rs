//! The number type that all model mathematics is written in.

use std::fmt;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::graph::{self, NodeId};
use super::op::Op;

/// A real number in a model: a constant, or a value that depends on the parameters.
///
/// Arithmetic on constants is done at once, in f64. Anything else is recorded in the model being
/// built, so a `Real` that depends on parameters is good only inside the call that builds it.
/// Comparisons give 1 or 0. A value outside a function's domain gives NaN, and a log density that
/// is NaN rejects the proposal.
#[derive(Clone, Copy, Default)]
pub struct Real(u64);

/// Nodes hide among the NaNs, so that data costs eight bytes a number.
const NODE_TAG: u64 = 0xFFFF << 48;

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident => $op:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name(self) -> Self {
            self.apply(Op::$op, Self::ZERO)
        }
    )*};
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident => $op:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name(self, other: impl Into<Self>) -> Self {
            self.apply(Op::$op, other.into())
        }
    )*};
}

impl Real {
    /// Zero, which is also false.
    pub const ZERO: Self = Self::constant(0.0);
    /// One, which is also true.
    pub const ONE: Self = Self::constant(1.0);

    /// A constant.
    #[inline]
    pub const fn constant(value: f64) -> Self {
        Self(if value.is_nan() { f64::NAN.to_bits() } else { value.to_bits() })
    }

    /// The value, if it does not depend on the parameters.
    #[inline]
    pub fn value(self) -> Option<f64> {
        (self.0 < NODE_TAG).then(|| f64::from_bits(self.0))
    }

    /// Whether the two are the same constant or the same recorded value.
    pub fn is(self, other: Self) -> bool {
        self.0 == other.0
    }

    pub(super) fn from_node(node: NodeId) -> Self {
        Self(NODE_TAG | u64::from(node))
    }

    #[inline]
    pub(super) fn node(self) -> Option<NodeId> {
        (self.0 >= NODE_TAG).then_some(self.0 as NodeId)
    }

    pub(super) fn bits(self) -> u64 {
        self.0
    }

    #[inline]
    #[track_caller]
    pub(crate) fn apply(self, op: Op, other: Self) -> Self {
        match (op, self.value(), other.value()) {
            (_, Some(a), Some(b)) => Self::constant(op.apply(a, b)),
            (Op::When | Op::Unless | Op::Provided, None, Some(condition)) => {
                let passed = op.apply(1.0, condition);
                if passed == 1.0 { self } else { Self::constant(passed) }
            }
            _ => graph::apply(op, self, other),
        }
    }

    unary! {
        /// The absolute value.
        abs => Abs;
        /// The largest whole number that is not greater.
        floor => Floor;
        /// The square.
        square => Square;
        /// The square root.
        sqrt => Sqrt;
        /// eˣ.
        exp => Exp;
        /// eˣ − 1, accurate near 0.
        exp_m1 => Expm1;
        /// The natural logarithm.
        ln => Log;
        /// log(1 + x), accurate near 0.
        ln_1p => Log1p;
        /// log(1 + eˣ), without overflow.
        softplus => Softplus;
        /// 1 / (1 + e⁻ˣ).
        logistic => Logistic;
        /// The hyperbolic tangent.
        tanh => Tanh;
        /// The sine.
        sin => Sin;
        /// The cosine.
        cos => Cos;
        /// The arctangent.
        atan => Atan;
        /// log |Γ(x)|.
        ln_gamma => Lgamma;
        /// The log of the standard normal distribution function, accurate in both tails.
        ln_phi => LogPhi;
        /// The same value, held constant when differentiating.
        detach => Detach;
    }

    binary! {
        /// The larger of the two, or NaN if either is.
        max => Max;
        /// 1 if `self < other`, else 0.
        lt => Less;
        /// 1 if `self <= other`, else 0.
        le => LessEqual;
        /// 1 if `self == other`, else 0.
        equals => Equal;
        /// `self` where `other` is not zero, else exactly 0, even if `self` is not finite.
        when => When;
        /// `self` where `other` is zero, else exactly 0, even if `self` is not finite.
        unless => Unless;
        /// `self` where `other` is not zero, else NaN: a domain check.
        provided => Provided;
    }

    /// The smaller of the two, or NaN if either is.
    #[track_caller]
    pub fn min(self, other: impl Into<Self>) -> Self {
        -(-self).max(-other.into())
    }

    /// 1 if `self > other`, else 0.
    #[track_caller]
    pub fn gt(self, other: impl Into<Self>) -> Self {
        other.into().lt(self)
    }

    /// 1 if `self >= other`, else 0.
    #[track_caller]
    pub fn ge(self, other: impl Into<Self>) -> Self {
        other.into().le(self)
    }

    /// `yes` where `self` is not zero, else `no`.
    ///
    /// A derivative that is not finite on the side not taken still spoils the gradient: use
    /// [`Real::branch`] if a side can leave its domain.
    #[track_caller]
    pub fn select(self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        let (yes, no) = (yes.into(), no.into());
        match self.value() {
            Some(0.0) => no,
            Some(_) => yes,
            None if yes.is(no) => yes,
            None => yes.when(self) + no.unless(self),
        }
    }

    /// Like [`Real::select`], but nothing computed on the side not taken reaches the gradient.
    #[track_caller]
    pub fn branch(self, yes: impl FnOnce() -> Self, no: impl FnOnce() -> Self) -> Self {
        match self.value() {
            Some(0.0) => no(),
            Some(_) => yes(),
            None => self.select(self.guard(yes), self.equals(0.0).guard(no)),
        }
    }

    /// Runs `work` as the body of `if self`.
    ///
    /// Where `self` is zero, the terms that `work` adds to the log density count for nothing and
    /// its results are meaningless, so they must leave through a [`Real::select`] on `self`.
    pub(crate) fn guard<T>(self, work: impl FnOnce() -> T) -> T {
        graph::guard(self, work)
    }

    /// The sum of `terms`. Prefer it to a loop of `+`, which has to run in order.
    #[track_caller]
    pub fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let mut constant = 0.0;
        let mut varying = Vec::new();
        for term in terms {
            match term.value() {
                Some(value) => constant += value,
                None => varying.push(term),
            }
        }
        let sum = match varying[..] {
            [] => return Self::constant(constant),
            [only] => only,
            _ => graph::sum(&varying),
        };
        if constant == 0.0 { sum } else { sum + constant }
    }

    /// The dot product, over the shorter of the two lengths.
    ///
    /// The products of rows of constants with one vector become a matrix product.
    #[track_caller]
    pub fn dot(left: &[Self], right: &[Self]) -> Self {
        let length = left.len().min(right.len());
        let (left, right) = (&left[..length], &right[..length]);
        let constant = |side: &[Self]| side.iter().all(|x| x.value().is_some());
        let product = match (constant(left), constant(right)) {
            (true, false) => graph::dot(left, right),
            (false, true) => graph::dot(right, left),
            _ => None,
        };
        match product {
            Some(product) => product,
            None => Self::sum(left.iter().zip(right).map(|(&a, &b)| a * b)),
        }
    }
}

impl From<f64> for Real {
    #[inline]
    fn from(value: f64) -> Self {
        Self::constant(value)
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value() {
            Some(value) => value.fmt(f),
            None => write!(f, "<node {}>", self.0 as NodeId),
        }
    }
}

impl Neg for Real {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn neg(self) -> Self {
        self.apply(Op::Neg, Self::ZERO)
    }
}

macro_rules! arithmetic {
    ($($op:ident $method:ident $assign:ident $assign_method:ident;)*) => {$(
        impl<T: Into<Real>> $op<T> for Real {
            type Output = Self;

            #[inline]
            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.apply(Op::$op, other.into())
            }
        }

        impl $op<Real> for f64 {
            type Output = Real;

            #[inline]
            #[track_caller]
            fn $method(self, other: Real) -> Real {
                Real::constant(self).apply(Op::$op, other)
            }
        }

        impl<T: Into<Real>> $assign<T> for Real {
            #[inline]
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = self.apply(Op::$op, other.into());
            }
        }
    )*};
}

arithmetic! {
    Add add AddAssign add_assign;
    Sub sub SubAssign sub_assign;
    Mul mul MulAssign mul_assign;
    Div div DivAssign div_assign;
}
