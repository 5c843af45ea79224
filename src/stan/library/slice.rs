//! Taking parts of containers, and joining them.

use std::ops::Range;
use std::sync::Arc;

use super::Result;
use super::argument::{Argument, Mat, RowVector, Vector, ensure, fits, position, same_size, size};
use super::operator::{as_column, as_row};
use super::table::Table;
use crate::ir::Real;
use crate::model::Matrix;
use crate::stan::types::Type;
use crate::stan::value::Value;

/// A container with one index.
enum Sequence {
    Vector(Vector),
    RowVector(RowVector),
    Array(Arc<Vec<Value>>),
}

impl Argument for Sequence {
    const TYPE: &'static str = "vector | row_vector | array";

    fn take(value: &Value) -> Option<Self> {
        Vector::take(value)
            .map(Self::Vector)
            .or_else(|| RowVector::take(value).map(Self::RowVector))
            .or_else(|| Argument::take(value).map(Self::Array))
    }
}

impl Sequence {
    fn len(&self) -> usize {
        match self {
            Self::Vector(Vector(x)) | Self::RowVector(RowVector(x)) => x.len(),
            Self::Array(items) => items.len(),
        }
    }

    fn pick(&self, places: impl Iterator<Item = usize>) -> Value {
        match self {
            Self::Vector(x) => Value::vector(places.map(|i| x[i]).collect()),
            Self::RowVector(x) => Value::row_vector(places.map(|i| x[i]).collect()),
            Self::Array(items) => Value::array(places.map(|i| items[i].clone()).collect()),
        }
    }
}

/// The `count` places from `first`, which counts from 1, among `length` of `what`.
fn span(what: &str, first: i32, count: i32, length: usize) -> Result<Range<usize>> {
    let count = size(count)?;
    ensure(first >= 1 && first as usize - 1 + count <= length, || {
        format!("{count} {what} from number {first} are asked for, but there are {length}")
    })?;
    Ok(first as usize - 1..first as usize - 1 + count)
}

fn block(x: &Matrix, i: i32, j: i32, rows: i32, cols: i32) -> Result<Matrix> {
    let (rows, cols) = (span("rows", i, rows, x.rows())?, span("columns", j, cols, x.cols())?);
    Ok(Matrix::from_fn(rows.len(), cols.len(), |i, j| x[(rows.start + i, cols.start + j)]))
}

fn stack(top: &Matrix, bottom: &Matrix) -> Result<Matrix> {
    same_size(("a row of the first", top.cols()), ("a row of the second", bottom.cols()))?;
    let rows = top.rows() + bottom.rows();
    fits(rows, top.cols())?;
    Ok(Matrix::new(rows, top.cols(), [top.elements(), bottom.elements()].concat()))
}

fn abut(left: &Matrix, right: &Matrix) -> Result<Matrix> {
    same_size(("a column of the first", left.rows()), ("a column of the second", right.rows()))?;
    stack(&left.transpose(), &right.transpose()).map(|x| x.transpose())
}

fn join(first: &[Real], second: &[Real]) -> Result<Vec<Real>> {
    fits(first.len() + second.len(), 1).map(|()| [first, second].concat())
}

fn append_array(a: Arc<Vec<Value>>, b: Arc<Vec<Value>>) -> Result<Value> {
    let (Some(left), Some(right)) = (a.first(), b.first()) else {
        return Ok(Value::Array(if a.is_empty() { b } else { a }));
    };
    fits(a.len() + b.len(), left.extent())?;
    let unlike = || "the elements of the two arrays must be of one type and size".to_owned();
    let common = Type::of(left).join(&Type::of(right)).filter(|_| left.same_sizes(right));
    let common = common.ok_or_else(unlike)?;
    let items =
        a.iter().chain(&*b).map(|item| common.promote(item).unwrap_or_else(|| item.clone()));
    Ok(Value::array(items.collect()))
}

pub fn register(table: &mut Table) {
    let segment = |x: Sequence, first: i32, n: i32| {
        span("elements", first, n, x.len()).map(|places| x.pick(places))
    };
    table.add("segment", segment);
    table.add("head", move |x: Sequence, n: i32| segment(x, 1, n));
    table.add("tail", |x: Sequence, n: i32| {
        span("elements", 1, n, x.len()).map(|head| x.pick(x.len() - head.len()..x.len()))
    });
    table.add("reverse", |x: Sequence| x.pick((0..x.len()).rev()));
    table.add("row", |x: Mat, i: i32| {
        position("the row", i, x.rows()).map(|i| Value::row_vector(x.row(i).to_vec()))
    });
    table.add("col", |x: Mat, j: i32| {
        position("the column", j, x.cols()).map(|j| Value::vector(x.column(j)))
    });
    table.add("diagonal", |x: Mat| Value::vector(x.diagonal()));
    table.add("block", |x: Mat, i: i32, j: i32, m: i32, n: i32| block(&x, i, j, m, n));
    table.add("sub_col", |x: Mat, i: i32, j: i32, m: i32| {
        block(&x, i, j, m, 1).map(|x| Value::vector(x.into_elements()))
    });
    table.add("sub_row", |x: Mat, i: i32, j: i32, n: i32| {
        block(&x, i, j, 1, n).map(|x| Value::row_vector(x.into_elements()))
    });

    table.add("append_array", append_array);
    table.add("append_row", |a: Mat, b: Mat| stack(&a, &b));
    table.add("append_row", |a: Mat, b: RowVector| stack(&a, &as_row(&b)));
    table.add("append_row", |a: RowVector, b: Mat| stack(&as_row(&a), &b));
    table.add("append_row", |a: RowVector, b: RowVector| stack(&as_row(&a), &as_row(&b)));
    table.add("append_row", |a: Vector, b: Vector| join(&a, &b).map(Value::vector));
    table.add("append_row", |a: Real, b: Vector| join(&[a], &b).map(Value::vector));
    table.add("append_row", |a: Vector, b: Real| join(&a, &[b]).map(Value::vector));
    table.add("append_col", |a: Mat, b: Mat| abut(&a, &b));
    table.add("append_col", |a: Mat, b: Vector| abut(&a, &as_column(&b)));
    table.add("append_col", |a: Vector, b: Mat| abut(&as_column(&a), &b));
    table.add("append_col", |a: Vector, b: Vector| abut(&as_column(&a), &as_column(&b)));
    table.add("append_col", |a: RowVector, b: RowVector| join(&a, &b).map(Value::row_vector));
    table.add("append_col", |a: Real, b: RowVector| join(&[a], &b).map(Value::row_vector));
    table.add("append_col", |a: RowVector, b: Real| join(&a, &[b]).map(Value::row_vector));
}
