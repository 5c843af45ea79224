//! Applying a scalar function to every number in containers.

use std::sync::Arc;

use super::Result;
use super::argument::{Argument, List, ensure, same_size};
use crate::ir::Real;
use crate::model::Matrix;
use crate::stan::value::Value;

/// `function` of each number in `x`, in the same shape.
pub fn map(x: &Value, function: &dyn Fn(Real) -> Real) -> Result<Value> {
    zip(x, &Value::Int(0), &|x, _| function(x))
}

/// Like [`map`], but for an `int` or an array of them the result comes from `whole`.
pub fn map_keeping_ints(
    x: &Value,
    whole: fn(i32) -> Result<i32>,
    function: fn(Real) -> Real,
) -> Result<Value> {
    match x {
        Value::Int(x) => whole(*x).map(Value::Int),
        Value::Array(items) => array(items.iter().map(|x| map_keeping_ints(x, whole, function))),
        _ => map(x, &function),
    }
}

pub fn array(items: impl Iterator<Item = Result<Value>>) -> Result<Value> {
    items.collect::<Result<_>>().map(Value::array)
}

/// `function` of each pair of numbers in two values of one shape. A number pairs with everything.
pub fn zip(a: &Value, b: &Value, function: &dyn Fn(Real, Real) -> Real) -> Result<Value> {
    let each = |shape: &Value, function: &dyn Fn(usize, Real) -> Real| {
        let apply = |x: &[Real]| x.iter().enumerate().map(|(i, &x)| function(i, x)).collect();
        match shape {
            Value::Vector(x) => Ok(Value::vector(apply(x))),
            Value::RowVector(x) => Ok(Value::row_vector(apply(x))),
            Value::Matrix(x) => {
                Ok(Value::matrix(Matrix::new(x.rows(), x.cols(), apply(x.elements()))))
            }
            _ => Err("a tuple has no arithmetic; use its parts".into()),
        }
    };
    match ((a, a.scalar()), (b, b.scalar())) {
        ((_, Some(a)), (_, Some(b))) => Ok(function(a, b).into()),
        ((Value::Array(a), _), (Value::Array(b), _)) => {
            same_size(("the first array", a.len()), ("the second", b.len()))?;
            array(a.iter().zip(b.iter()).map(|(a, b)| zip(a, b, function)))
        }
        ((Value::Array(a), _), (_, Some(_))) => array(a.iter().map(|a| zip(a, b, function))),
        ((_, Some(_)), (Value::Array(b), _)) => array(b.iter().map(|b| zip(a, b, function))),
        (_, (_, Some(b))) => each(a, &|_, a| function(a, b)),
        ((_, Some(a)), _) => each(b, &|_, b| function(a, b)),
        ((Value::Array(_), _), _) => zip(b, a, &|b, a| function(a, b)),
        _ => {
            let b = partner(a, b)?;
            each(a, &|i, a| function(a, b[i]))
        }
    }
}

/// The elements of `b`, which must have the shape of the vector or matrix `a`, or be an array of
/// `int`s of that shape.
fn partner(a: &Value, b: &Value) -> Result<Arc<Vec<Real>>> {
    let mismatch = || format!("{} and {} do not go together", a.type_name(), b.type_name());
    match (a, b) {
        (Value::Matrix(a), Value::Matrix(b)) => {
            let shape = |x: &Matrix| format!("{} by {}", x.rows(), x.cols());
            ensure((a.rows(), a.cols()) == (b.rows(), b.cols()), || {
                format!("the matrices are {} and {}; they must match", shape(a), shape(b))
            })?;
            Ok(Arc::new(b.elements().to_vec()))
        }
        (Value::Matrix(a), Value::Array(_)) => {
            let rows = <Vec<List>>::take(b).ok_or_else(mismatch)?;
            same_size(("a column of the matrix", a.rows()), ("the array", rows.len()))?;
            let cols = rows.first().map_or(a.cols(), |row| row.len());
            same_size(("a row of the matrix", a.cols()), ("a row of the array", cols))?;
            Ok(Arc::new(rows.iter().flat_map(|row| row.iter().copied()).collect()))
        }
        (Value::Vector(x), Value::Vector(_) | Value::Array(_))
        | (Value::RowVector(x), Value::RowVector(_) | Value::Array(_)) => {
            let other = List::take(b).ok_or_else(mismatch)?;
            same_size(("one operand", x.len()), ("the other", other.len())).map(|()| other.0)
        }
        _ => Err(mismatch()),
    }
}
