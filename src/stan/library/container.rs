//! Measuring containers, making them, and converting between their types.

use std::sync::Arc;

use super::Result;
use super::argument::{Argument, Dense, Flat, List, Mat, RowVector, Vector};
use super::argument::{constant, ensure, fits, position, same_size, size};
use super::table::Table;
use crate::ir::Real;
use crate::model::Matrix;
use crate::stan::value::Value;

pub fn register(table: &mut Table) {
    sizes(table);
    repetitions(table);
    patterns(table);
    conversions(table);
}

fn dims(x: &Value) -> Vec<usize> {
    match x {
        Value::Int(_) | Value::Real(_) | Value::Tuple(_) => Vec::new(),
        Value::Vector(x) => vec![x.len(), 1],
        Value::RowVector(x) => vec![1, x.len()],
        Value::Matrix(x) => vec![x.rows(), x.cols()],
        Value::Array(items) => [vec![items.len()], items.first().map_or(vec![], dims)].concat(),
    }
}

/// How many numbers `x` holds.
fn element_count(x: &Value) -> usize {
    match x {
        Value::Tuple(parts) => parts.iter().map(element_count).sum(),
        Value::Array(items) => items.len() * items.first().map_or(0, element_count),
        _ => dims(x).into_iter().product(),
    }
}

fn sizes(table: &mut Table) {
    table.add("dims", |x: Value| dims(&x));
    table.add("num_elements", |x: Value| element_count(&x));
    table.add("size", |x: Arc<Vec<Value>>| x.len());
    table.add("size", |x: Dense| element_count(&x.0));
    table.add("rows", |x: Mat| x.rows());
    table.add("rows", |x: Vector| x.len());
    table.add("rows", |_: RowVector| 1);
    table.add("cols", |x: Mat| x.cols());
    table.add("cols", |_: Vector| 1);
    table.add("cols", |x: RowVector| x.len());
}

fn repeat(item: Value, counts: &[i32]) -> Result<Value> {
    counts.iter().rev().try_fold(item, |item, &count| {
        fits(size(count)?, item.extent())?;
        Ok(Value::array(vec![item; count as usize]))
    })
}

fn grid(rows: usize, cols: usize, element: &dyn Fn(usize, usize) -> Real) -> Result<Matrix> {
    fits(rows, cols).map(|()| Matrix::from_fn(rows, cols, element))
}

fn repetitions(table: &mut Table) {
    table.add("rep_array", |x: Value, n: i32| repeat(x, &[n]));
    table.add("rep_array", |x: Value, m: i32, n: i32| repeat(x, &[m, n]));
    table.add("rep_array", |x: Value, k: i32, m: i32, n: i32| repeat(x, &[k, m, n]));
    table.add("rep_vector", |x: Real, n: i32| size(n).map(|n| Value::vector(vec![x; n])));
    table.add("rep_row_vector", |x: Real, n: i32| size(n).map(|n| Value::row_vector(vec![x; n])));
    table.add("rep_matrix", |x: Real, m: i32, n: i32| grid(size(m)?, size(n)?, &|_, _| x));
    table.add("rep_matrix", |x: Vector, n: i32| grid(x.len(), size(n)?, &|i, _| x[i]));
    table.add("rep_matrix", |x: RowVector, m: i32| grid(size(m)?, x.len(), &|_, j| x[j]));
    table
        .add("diag_matrix", |x: Vector| fits(x.len(), x.len()).map(|()| Matrix::from_diagonal(&x)));
    table.add("identity_matrix", |n: i32| {
        fits(size(n)?, size(n)?).map(|()| Matrix::identity(n as usize))
    });
    table.add("uniform_simplex", |n: i32| {
        ensure(n > 0, || format!("the size is {n}; it must be positive"))?;
        Ok(Value::vector(vec![(1.0 / f64::from(n)).into(); size(n)?]))
    });
}

fn real_array(x: Vec<Real>) -> Value {
    Value::array(x.into_iter().map(Value::Real).collect())
}

/// The array of `x`, which are whole constants.
fn int_array(x: Vec<Real>) -> Value {
    Value::array(x.iter().filter_map(|x| x.value()).map(|x| Value::Int(x as i32)).collect())
}

/// The number of points from `low` to `high`. A single point is at `high`.
fn spaced(n: i32, low: f64, high: f64) -> Result<usize> {
    let ordered = low <= high && low.is_finite() && high.is_finite();
    ensure(ordered, || {
        format!("the ends are {low} and {high}; they must be finite, and in order")
    })?;
    size(n)
}

fn linspaced(n: i32, low: Real, high: Real) -> Result<Vec<Real>> {
    let (low, high) = (constant(low)?, constant(high)?);
    let count = spaced(n, low, high)?;
    let step = (high - low) / f64::from(n - 1);
    Ok((0..count)
        .map(|i| if i + 1 == count { high } else { low + i as f64 * step }.into())
        .collect())
}

/// The steps are equal and whole, so `high` may not be reached; with too few values, each repeats.
fn linspaced_ints(n: i32, low: i32, high: i32) -> Result<Vec<i32>> {
    let (count, width) = (spaced(n, low.into(), high.into())?, low.abs_diff(high) as usize);
    let offset = |i: usize| match count {
        1 => width,
        _ if width + 1 < count => i / count.div_ceil(width + 1),
        _ => i * (width / (count - 1)),
    };
    Ok((0..count).map(|i| low.wrapping_add_unsigned(offset(i) as u32)).collect())
}

fn patterns(table: &mut Table) {
    type Wrap = fn(Vec<Real>) -> Value;
    let kinds: [(&str, Wrap); 4] = [
        ("array", real_array),
        ("int_array", int_array),
        ("vector", Value::vector),
        ("row_vector", Value::row_vector),
    ];
    for (kind, wrap) in kinds {
        for (name, x) in [("zeros", Real::ZERO), ("ones", Real::ONE)] {
            table.add(&format!("{name}_{kind}"), move |n: i32| size(n).map(|n| wrap(vec![x; n])));
        }
        table.add(&format!("one_hot_{kind}"), move |n: i32, k: i32| -> Result<Value> {
            let mut x = vec![Real::ZERO; size(n)?];
            x[position("the index", k, n as usize)?] = Real::ONE;
            Ok(wrap(x))
        });
        let name = format!("linspaced_{kind}");
        match kind {
            "int_array" => table.add(&name, linspaced_ints),
            _ => table.add(&name, move |n: i32, a: Real, b: Real| linspaced(n, a, b).map(wrap)),
        }
    }
}

fn reshape(x: &[Real], rows: i32, cols: i32, by_columns: bool) -> Result<Matrix> {
    let (rows, cols) = (size(rows)?, size(cols)?);
    same_size(("the argument", x.len()), ("the matrix", rows * cols))?;
    grid(rows, cols, &|i, j| x[if by_columns { i + j * rows } else { i * cols + j }])
}

/// The numbers in nested arrays, with the last index changing fastest.
fn flatten(x: &Value, numbers: &mut Vec<Value>) -> Result<()> {
    match x {
        Value::Array(items) => return items.iter().try_for_each(|item| flatten(item, numbers)),
        Value::Int(_) | Value::Real(_) => numbers.push(x.clone()),
        _ => return Err(format!("the array holds a {}; it must hold numbers", x.type_name())),
    }
    Ok(())
}

fn conversions(table: &mut Table) {
    table.add("to_vector", |x: Flat| Value::Vector(x.0));
    table.add("to_row_vector", |x: Flat| Value::RowVector(x.0));
    table.add("to_matrix", |x: Mat| Value::Matrix(x));
    table.add("to_matrix", |x: Vector| Matrix::new(x.len(), 1, x.to_vec()));
    table.add("to_matrix", |x: RowVector| Matrix::new(1, x.len(), x.to_vec()));
    table.add("to_matrix", |x: Vec<List>| {
        grid(x.len(), x.first().map_or(0, |row| row.len()), &|i, j| x[i][j])
    });
    table.add("to_matrix", |x: Flat, m: i32, n: i32| reshape(&x, m, n, true));
    table.add("to_matrix", |x: Flat, m: i32, n: i32, order: i32| reshape(&x, m, n, order != 0));
    table.add("to_array_1d", |x: Arc<Vec<Value>>| {
        let mut numbers = Vec::new();
        flatten(&Value::Array(x), &mut numbers).map(|()| numbers)
    });
    table.add("to_array_1d", |x: Flat| x.to_vec());
    table.add("to_array_2d", |x: Mat| (0..x.rows()).map(|i| x.row(i).to_vec()).collect::<Vec<_>>());
}

/// `elements` in a container of the type of `like`, which is a [`List`].
pub fn like(like: &Value, elements: Vec<Real>) -> Value {
    match like {
        Value::Vector(_) => Value::vector(elements),
        Value::RowVector(_) => Value::row_vector(elements),
        _ if <Vec<i32>>::take(like).is_some() => int_array(elements),
        _ => real_array(elements),
    }
}
