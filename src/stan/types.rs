//! Types without sizes, and the one conversion between them: from `int` to `real`.

use std::fmt;
use std::sync::Arc;

use super::value::Value;
use crate::ir::Real;
use crate::model::Matrix;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Int,
    Real,
    Vector,
    RowVector,
    Matrix,
    Array(Arc<Type>),
    Tuple(Arc<[Type]>),
    Void,
    /// The result of a built-in function that is known only once it has run.
    Unknown,
}

impl Type {
    /// `self` inside `dimensions` levels of array.
    pub fn in_array(self, dimensions: usize) -> Self {
        (0..dimensions).fold(self, |element, _| Self::Array(Arc::new(element)))
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Int(_) => Self::Int,
            Value::Real(_) => Self::Real,
            Value::Vector(_) => Self::Vector,
            Value::RowVector(_) => Self::RowVector,
            Value::Matrix(_) => Self::Matrix,
            Value::Array(elements) => elements.first().map_or(Self::Unknown, Self::of).in_array(1),
            Value::Tuple(fields) => Self::Tuple(fields.iter().map(Self::of).collect()),
        }
    }

    /// A value of this type in which every size and every number is 1.
    pub fn specimen(&self) -> Option<Value> {
        Some(match self {
            Self::Int => Value::Int(1),
            Self::Real => Value::Real(Real::ONE),
            Self::Vector => Value::vector(vec![Real::ONE]),
            Self::RowVector => Value::row_vector(vec![Real::ONE]),
            Self::Matrix => Value::matrix(Matrix::identity(1)),
            Self::Array(element) => Value::array(vec![element.specimen()?]),
            Self::Tuple(fields) => {
                Value::tuple(fields.iter().map(Self::specimen).collect::<Option<_>>()?)
            }
            Self::Void | Self::Unknown => return None,
        })
    }

    /// The type inside all levels of array.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Array(element) => element.innermost(),
            other => other,
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Int | Self::Real)
    }

    /// Whether it holds ints alone.
    pub fn is_discrete(&self) -> bool {
        !self.contains(&|part| *part != Self::Int)
    }

    /// Whether `test` holds of any type that this one is built from.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Array(element) => element.contains(test),
            Self::Tuple(fields) => fields.iter().any(|field| field.contains(test)),
            other => test(other),
        }
    }

    /// How many types this one is built from, itself included.
    pub fn weight(&self) -> usize {
        1 + match self {
            Self::Array(element) => element.weight(),
            Self::Tuple(fields) => fields.iter().map(Self::weight).sum(),
            _ => 0,
        }
    }

    /// How many promotions turn `self` into `target`, or `None` if none do.
    pub fn promotions(&self, target: &Self) -> Option<usize> {
        match (self, target) {
            (Self::Unknown, _) | (_, Self::Unknown) => Some(0),
            (Self::Int, Self::Real) => Some(1),
            (Self::Array(from), Self::Array(to)) => from.promotions(to),
            (Self::Tuple(from), Self::Tuple(to)) if from.len() == to.len() => {
                from.iter().zip(to.iter()).map(|(from, to)| from.promotions(to)).sum()
            }
            _ => (self == target).then_some(0),
        }
    }

    /// The least type to which both can be promoted.
    pub fn join(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => {
                Some(if *known.innermost() == Self::Int { Self::Unknown } else { known.clone() })
            }
            (Self::Int, Self::Real) | (Self::Real, Self::Int) => Some(Self::Real),
            (Self::Array(a), Self::Array(b)) => Some(a.join(b)?.in_array(1)),
            (Self::Tuple(a), Self::Tuple(b)) if a.len() == b.len() => a
                .iter()
                .zip(b.iter())
                .map(|(a, b)| a.join(b))
                .collect::<Option<_>>()
                .map(Self::Tuple),
            _ => (self == other).then(|| self.clone()),
        }
    }

    /// `value` as a value of this type, or `None` if it cannot be promoted to one.
    pub fn promote(&self, value: &Value) -> Option<Value> {
        match (self, value) {
            (Self::Real, Value::Int(_)) => value.scalar().map(Value::Real),
            (Self::Array(element), Value::Array(items)) => {
                items.iter().map(|x| element.promote(x)).collect::<Option<_>>().map(Value::array)
            }
            (Self::Tuple(types), Value::Tuple(fields)) if types.len() == fields.len() => {
                let fields = types.iter().zip(fields.iter()).map(|(ty, field)| ty.promote(field));
                fields.collect::<Option<_>>().map(Value::tuple)
            }
            (Self::Int, Value::Real(varying)) if varying.value().is_none() => Some(value.clone()),
            _ => (*self == Self::Unknown || *self == Self::of(value)).then(|| value.clone()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int => f.write_str("int"),
            Self::Real => f.write_str("real"),
            Self::Vector => f.write_str("vector"),
            Self::RowVector => f.write_str("row_vector"),
            Self::Matrix => f.write_str("matrix"),
            Self::Array(element) => match element.to_string().strip_prefix("array[") {
                Some(inner) => write!(f, "array[,{inner}"),
                None => write!(f, "array[] {element}"),
            },
            Self::Tuple(fields) => write!(f, "tuple({})", list(fields.iter())),
            Self::Void => f.write_str("void"),
            Self::Unknown => f.write_str("..."),
        }
    }
}

/// `types`, with commas between.
pub fn list<'a>(types: impl IntoIterator<Item = &'a Type>) -> String {
    types.into_iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}
