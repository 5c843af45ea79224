//! The Rust types that a built-in takes and returns, and their conversions to and from values.

use std::ops::Deref;
use std::sync::Arc;

use super::Result;
use crate::ir::{Real, graph};
use crate::model::Matrix;
use crate::stan::value::{MAX_ELEMENTS, Value};

/// What a parameter of a built-in can be.
pub trait Argument: Sized {
    /// The Stan types that it accepts.
    const TYPE: &'static str;

    /// `None` if `value` is of another type.
    fn take(value: &Value) -> Option<Self>;
}

/// A `matrix`.
pub type Mat = Arc<Matrix>;

/// A `vector`.
#[derive(Clone)]
pub struct Vector(pub Arc<Vec<Real>>);

/// A `row_vector`.
pub struct RowVector(pub Arc<Vec<Real>>);

/// A `vector`, a `row_vector` or an array of numbers.
pub struct List(pub Arc<Vec<Real>>);

/// A [`List`], or a `matrix` read column by column.
pub struct Flat(pub Arc<Vec<Real>>);

/// An argument of the type `T`, with the value that it was taken from.
pub struct Checked<T> {
    pub taken: T,
    pub value: Value,
}

impl<T: Argument> Argument for Checked<T> {
    const TYPE: &'static str = T::TYPE;

    fn take(value: &Value) -> Option<Self> {
        T::take(value).map(|taken| Self { taken, value: value.clone() })
    }
}

/// A number, a `vector`, a `row_vector` or a `matrix`: what the arithmetic operators work on.
pub struct Dense(pub Value);

/// The argument of a vectorised function: one item for all rows, or one for each.
#[derive(Clone)]
pub enum Each<T> {
    Shared(T),
    Row(Arc<Vec<T>>),
}

pub type Reals = Each<Real>;

/// Like [`Reals`], but known to be whole constants.
pub struct Ints(pub Reals);

impl<T> Each<T> {
    pub fn get(&self, row: usize) -> &T {
        match self {
            Self::Shared(item) => item,
            Self::Row(items) => &items[row],
        }
    }

    /// Each item once.
    pub fn items(&self) -> &[T] {
        match self {
            Self::Shared(item) => std::slice::from_ref(item),
            Self::Row(items) => items,
        }
    }

    /// The number of rows, if it sets one.
    pub fn rows(&self) -> Option<usize> {
        matches!(self, Self::Row(_)).then(|| self.items().len())
    }
}

/// The number of rows that the named arguments agree on, or `None` if all are shared.
pub fn common_rows<'a>(
    arguments: impl IntoIterator<Item = (&'a str, Option<usize>)>,
) -> Result<Option<usize>> {
    let mut sized = arguments.into_iter().filter_map(|(name, rows)| Some((name, rows?)));
    let Some((first, rows)) = sized.next() else { return Ok(None) };
    sized.try_for_each(|(name, other)| same_size((first, rows), (name, other)))?;
    Ok(Some(rows))
}

/// Checks that two sizes, each with what it is the size of, are equal.
pub fn same_size((a, m): (&str, usize), (b, n): (&str, usize)) -> Result<()> {
    ensure(m == n, || format!("{a} has size {m} but {b} has size {n}; they must match"))
}

pub fn ensure(condition: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if condition { Ok(()) } else { Err(cause()) }
}

/// Like [`ensure`], for a condition that may depend on parameters. Only a checked trace tests that.
#[track_caller]
pub fn ensure_holds(condition: Real, cause: impl FnOnce() -> String) -> Result<()> {
    if condition.value().is_none() {
        graph::check(|| condition);
    }
    ensure(!condition.is(Real::ZERO), cause)
}

/// Checks that a result of `rows` by `cols` is small enough to be made.
pub fn fits(rows: usize, cols: usize) -> Result<()> {
    ensure(rows.max(1).saturating_mul(cols.max(1)) <= MAX_ELEMENTS, || {
        format!("the result would be {rows} by {cols}; the limit is {MAX_ELEMENTS} elements")
    })
}

/// An `int` that is to be a size.
pub fn size(n: i32) -> Result<usize> {
    let size = usize::try_from(n).map_err(|_| format!("a size is {n}; it must not be negative"))?;
    fits(size, 1).map(|()| size)
}

/// The side of a matrix that must be square.
pub fn square(name: &str, matrix: &Matrix) -> Result<usize> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    ensure(rows == cols, || format!("{name} is {rows} by {cols}; it must be square")).map(|()| rows)
}

/// The value of an argument that must not depend on parameters.
pub fn constant(x: Real) -> Result<f64> {
    x.value().ok_or_else(|| {
        "an argument depends on a parameter; this function takes only data, \
         or anything in generated quantities"
            .into()
    })
}

pub fn constants(x: &[Real]) -> Result<Vec<f64>> {
    x.iter().map(|&x| constant(x)).collect()
}

/// An `index` that counts from 1 to `length`, as one that counts from 0.
pub fn position(name: &str, index: i32, length: usize) -> Result<usize> {
    let inside = index >= 1 && index as usize <= length;
    ensure(inside, || format!("{name} is {index}; it must be from 1 to {length}"))?;
    Ok(index as usize - 1)
}

/// The result of integer arithmetic done in a wider type.
pub fn narrow(wide: i64) -> Result<i32> {
    i32::try_from(wide).map_err(|_| format!("the result, {wide}, does not fit in an int"))
}

macro_rules! arguments {
    ($($type:ty, $name:literal, |$value:ident| $take:expr;)*) => {$(
        impl Argument for $type {
            const TYPE: &'static str = $name;

            fn take($value: &Value) -> Option<Self> {
                $take
            }
        }
    )*};
}

macro_rules! variant {
    ($value:ident, $variant:ident) => {
        if let Value::$variant(inner) = $value { Some(inner.clone()) } else { None }
    };
}

fn elements<T: Argument>(value: &Value) -> Option<Vec<T>> {
    variant!(value, Array)?.iter().map(T::take).collect()
}

fn either_vector(value: &Value) -> Option<Arc<Vec<Real>>> {
    variant!(value, Vector).or_else(|| variant!(value, RowVector))
}

arguments! {
    Value, "any type", |value| Some(value.clone());
    i32, "int", |value| variant!(value, Int);
    Real, "real", |value| value.scalar();
    Vector, "vector", |value| variant!(value, Vector).map(Vector);
    RowVector, "row_vector", |value| variant!(value, RowVector).map(RowVector);
    Mat, "matrix", |value| variant!(value, Matrix);
    Arc<Vec<Value>>, "array", |value| variant!(value, Array);
    Vec<i32>, "array[] int", |value| elements(value);
    Vec<Real>, "array[] real", |value| elements(value);
    Vec<List>, "array[] vector", |value| elements(value);
    List, "vector | row_vector | array[] real", |value| {
        either_vector(value).or_else(|| elements(value).map(Arc::new)).map(List)
    };
    Flat, "vector | row_vector | matrix | array[] real", |value| match value {
        Value::Matrix(x) => Some(Flat(Arc::new(x.transpose().into_elements()))),
        _ => List::take(value).map(|list| Flat(list.0)),
    };
    Dense, "real | vector | row_vector | matrix", |value| {
        (!matches!(value, Value::Array(_) | Value::Tuple(_))).then(|| Dense(value.clone()))
    };
    Reals, "reals", |value| {
        value.scalar().map(Each::Shared).or_else(|| Some(Each::Row(List::take(value)?.0)))
    };
    Ints, "ints", |value| {
        let first = if let Value::Array(items) = value { items.first() } else { Some(value) };
        first.is_none_or(|first| matches!(first, Value::Int(_))).then(|| Reals::take(value))?.map(Ints)
    };
    Each<Vector>, "vectors", |value| match value {
        Value::Array(items) => {
            let vectors = items.iter().map(|item| either_vector(item).map(Vector));
            vectors.collect::<Option<_>>().map(|vectors| Each::Row(Arc::new(vectors)))
        }
        _ => either_vector(value).map(|vector| Each::Shared(Vector(vector))),
    };
}

macro_rules! slices {
    ($($type:ident)*) => {$(
        impl Deref for $type {
            type Target = [Real];

            fn deref(&self) -> &[Real] {
                &self.0
            }
        }
    )*};
}

slices!(Vector RowVector List Flat);

/// What a built-in can return.
pub trait Output {
    fn into_value(self) -> Result<Value>;
}

macro_rules! outputs {
    ($($type:ty => $convert:expr;)*) => {$(
        impl Output for $type {
            fn into_value(self) -> Result<Value> {
                Ok($convert(self))
            }
        }
    )*};
}

outputs! {
    Value => std::convert::identity;
    i32 => Value::Int;
    usize => |size| Value::Int(size as i32);
    Real => Value::Real;
    Matrix => Value::matrix;
}

impl<T: Output> Output for Vec<T> {
    fn into_value(self) -> Result<Value> {
        self.into_iter().map(T::into_value).collect::<Result<_>>().map(Value::array)
    }
}

impl<T: Output> Output for Result<T> {
    fn into_value(self) -> Result<Value> {
        self?.into_value()
    }
}
