//! The values that a Stan program computes with.
//!
//! Containers are shared, and copied only when one of several holders writes to them.

use std::sync::Arc;

use crate::ir::Real;
use crate::model::Matrix;

/// The most scalars that one value may hold.
pub const MAX_ELEMENTS: usize = 100_000_000;

/// A value of any Stan type.
///
/// An `int` that depends on a parameter, such as `theta > 0`, is held as a `Real`. An empty array
/// does not know the type of its elements.
#[derive(Clone, Debug)]
pub enum Value {
    Int(i32),
    Real(Real),
    Vector(Arc<Vec<Real>>),
    RowVector(Arc<Vec<Real>>),
    Matrix(Arc<Matrix>),
    /// Elements of one type and one size.
    Array(Arc<Vec<Value>>),
    Tuple(Arc<Vec<Value>>),
}

impl Value {
    pub fn vector(elements: Vec<Real>) -> Self {
        Self::Vector(Arc::new(elements))
    }

    pub fn row_vector(elements: Vec<Real>) -> Self {
        Self::RowVector(Arc::new(elements))
    }

    pub fn matrix(matrix: Matrix) -> Self {
        Self::Matrix(Arc::new(matrix))
    }

    pub fn array(elements: Vec<Self>) -> Self {
        Self::Array(Arc::new(elements))
    }

    pub fn tuple(elements: Vec<Self>) -> Self {
        Self::Tuple(Arc::new(elements))
    }

    /// The number, if this is an `int` or a `real`.
    #[inline]
    pub fn scalar(&self) -> Option<Real> {
        match *self {
            Self::Int(int) => Some(Real::constant(int.into())),
            Self::Real(real) => Some(real),
            _ => None,
        }
    }

    /// The type as a program would write it in a function's signature.
    pub fn type_name(&self) -> String {
        match self {
            Self::Int(_) => "int".into(),
            Self::Real(_) => "real".into(),
            Self::Vector(_) => "vector".into(),
            Self::RowVector(_) => "row_vector".into(),
            Self::Matrix(_) => "matrix".into(),
            Self::Array(elements) => match elements.first() {
                None => "an empty array".into(),
                Some(inner @ Self::Array(_)) => inner.type_name().replacen('[', "[,", 1),
                Some(inner) => format!("array[] {}", inner.type_name()),
            },
            Self::Tuple(parts) => {
                let parts: Vec<String> = parts.iter().map(Self::type_name).collect();
                format!("tuple({})", parts.join(", "))
            }
        }
    }
}

impl From<Real> for Value {
    fn from(real: Real) -> Self {
        Self::Real(real)
    }
}
