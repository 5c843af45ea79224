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

    /// Calls `visit` on each number, with the last index fastest.
    pub fn for_each_number(&self, visit: &mut impl FnMut(Real)) {
        match self {
            Self::Int(_) | Self::Real(_) => self.scalar().into_iter().for_each(visit),
            Self::Vector(x) | Self::RowVector(x) => x.iter().copied().for_each(visit),
            Self::Matrix(matrix) => matrix.elements().iter().copied().for_each(visit),
            Self::Array(parts) | Self::Tuple(parts) => {
                parts.iter().for_each(|part| part.for_each_number(visit));
            }
        }
    }

    /// All the numbers, with the last index fastest.
    pub fn numbers(&self) -> Vec<Real> {
        let mut numbers = Vec::new();
        self.for_each_number(&mut |number| numbers.push(number));
        numbers
    }

    /// The size of each dimension, as far as the first tuple or empty array.
    pub fn sizes(&self) -> Vec<usize> {
        match self {
            Self::Int(_) | Self::Real(_) | Self::Tuple(_) => Vec::new(),
            Self::Vector(x) | Self::RowVector(x) => vec![x.len()],
            Self::Matrix(matrix) => vec![matrix.rows(), matrix.cols()],
            Self::Array(items) => {
                [vec![items.len()], items.first().map(Self::sizes).unwrap_or_default()].concat()
            }
        }
    }

    /// Whether two values of one type have the same sizes.
    #[inline]
    pub fn same_sizes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(_) | Self::Real(_), Self::Int(_) | Self::Real(_)) => true,
            (Self::Vector(a), Self::Vector(b)) | (Self::RowVector(a), Self::RowVector(b)) => {
                a.len() == b.len()
            }
            (Self::Matrix(a), Self::Matrix(b)) => (a.rows(), a.cols()) == (b.rows(), b.cols()),
            (Self::Array(a), Self::Array(b)) => {
                a.len() == b.len() && (a.is_empty() || a[0].same_sizes(&b[0]))
            }
            (Self::Tuple(a), Self::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same_sizes(b))
            }
            _ => false,
        }
    }

    /// The work of walking over the value: its numbers, with 1 for each empty container.
    #[inline]
    pub fn extent(&self) -> usize {
        match self {
            Self::Int(_) | Self::Real(_) => 1,
            Self::Vector(x) | Self::RowVector(x) => x.len().max(1),
            Self::Matrix(matrix) => matrix.rows().max(1) * matrix.cols().max(1),
            Self::Array(items) => {
                items.first().map_or(1, |x| x.extent().saturating_mul(items.len()))
            }
            Self::Tuple(fields) => fields.iter().map(Self::extent).fold(0, usize::saturating_add),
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
