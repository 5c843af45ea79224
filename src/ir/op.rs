//! The primitives: the only operations with a Rust form, a WGSL form and a derivative rule.
//!
//! Truth values are 1 and 0. Outside its domain a primitive gives NaN, which every arithmetic
//! primitive passes on, so an invalid point reaches the accept step as a log density that is NaN.

use crate::math::scalar;

/// A primitive. The unary ones come first, and ignore their second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Neg,
    Abs,
    Floor,
    Square,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Softplus,
    Logistic,
    Tanh,
    Sin,
    Cos,
    Atan,
    Lgamma,
    /// Arises only as the derivative of `Lgamma`.
    Digamma,
    LogPhi,
    /// The identity, with derivative zero.
    Detach,
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Less,
    LessEqual,
    Equal,
    /// The first operand where the second is true, else 0, whatever the first holds.
    When,
    /// The first operand where the second is false, else 0, whatever the first holds.
    Unless,
    /// The first operand where the second is true, else NaN.
    Provided,
}

impl Op {
    pub fn is_unary(self) -> bool {
        (self as u8) < Self::Add as u8
    }

    /// The value in f64: this folds constants, and is what the other forms are tested against.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let choose = |condition: bool, yes: f64, no: f64| if condition { yes } else { no };
        match self {
            Self::Neg => -a,
            Self::Abs => a.abs(),
            Self::Floor => a.floor(),
            Self::Square => a * a,
            Self::Sqrt => a.sqrt(),
            Self::Exp => a.exp(),
            Self::Expm1 => a.exp_m1(),
            Self::Log => a.ln(),
            Self::Log1p => a.ln_1p(),
            Self::Softplus => scalar::softplus(a),
            Self::Logistic => scalar::logistic(a),
            Self::Tanh => a.tanh(),
            Self::Sin => a.sin(),
            Self::Cos => a.cos(),
            Self::Atan => a.atan(),
            Self::Lgamma => libm::lgamma(a),
            Self::Digamma => scalar::digamma(a),
            Self::LogPhi => scalar::log_phi(a),
            Self::Detach => a,
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Max => choose(a < b || b.is_nan(), b, a),
            Self::Less => f64::from(a < b),
            Self::LessEqual => f64::from(a <= b),
            Self::Equal => f64::from(a == b),
            Self::When => choose(b != 0.0, a, 0.0),
            Self::Unless => choose(b != 0.0, 0.0, a),
            Self::Provided => choose(b != 0.0, a, f64::NAN),
        }
    }
}
