//! The operators, under the names that Stan gives them as functions.

use super::Result;
use super::argument::{Dense, Mat, RowVector, Vector, ensure, fits, narrow, same_size, square};
use super::elementwise::{map, map_keeping_ints, zip};
use super::table::Table;
use crate::ir::Real;
use crate::model::linalg::{self, Qr};
use crate::model::{Matrix, special};
use crate::stan::value::Value;

type Whole = fn(i64, i64) -> Result<i64>;
type Binary = fn(Real, Real) -> Real;

fn nonzero(divisor: i64) -> Result<i64> {
    ensure(divisor != 0, || "an int is divided by zero".into()).map(|()| divisor)
}

fn whole(table: &mut Table, name: &str, function: Whole) {
    table.add(name, move |a: i32, b: i32| narrow(function(a.into(), b.into())?));
}

fn dense(table: &mut Table, name: &str, function: Binary) {
    table.add(name, move |a: Dense, b: Dense| zip(&a.0, &b.0, &function));
}

/// A truth value is an `int`, unless it depends on a parameter.
pub fn truth(condition: Real) -> Value {
    condition.value().map_or(Value::Real(condition), |known| Value::Int(known as i32))
}

pub fn register(table: &mut Table) {
    let quotient: Whole = |a, b| Ok(a / nonzero(b)?);
    let arithmetic: [(&str, Whole, Binary); 4] = [
        ("add", |a, b| Ok(a + b), |a, b| a + b),
        ("subtract", |a, b| Ok(a - b), |a, b| a - b),
        ("elt_multiply", |a, b| Ok(a * b), |a, b| a * b),
        ("elt_divide", quotient, |a, b| a / b),
    ];
    for (name, on_ints, on_reals) in arithmetic {
        whole(table, name, on_ints);
        dense(table, name, on_reals);
    }
    whole(table, "multiply", |a, b| Ok(a * b));
    whole(table, "divide", quotient);
    whole(table, "modulus", |a, b| Ok(a % nonzero(b)?));
    table.add("pow", |a: Value, b: Value| zip(&a, &b, &special::pow));
    table.add("plus", |x: Dense| x.0);
    table.add("minus", |x: Value| map_keeping_ints(&x, |x| narrow(-i64::from(x)), |x| -x));
    table.add("transpose", |x: Vector| Value::RowVector(x.0));
    table.add("transpose", |x: RowVector| Value::Vector(x.0));
    table.add("transpose", |x: Mat| x.transpose());
    products(table);
    table.add("divide", |a: Dense, b: Real| map(&a.0, &|a| a / b));
    table.add("divide", |a: Real, b: Dense| map(&b.0, &|b| a / b));
    let general: Solver = |a, b| Ok(Qr::new(a).solve(b));
    solve_left(table, "mdivide_left", general);
    solve_right(table, "mdivide_right", general);
    solve_right(table, "divide", general);
    logic(table);
}

fn inner(left: usize, right: usize) -> Result<()> {
    same_size(("a row of the left factor", left), ("a column of the right one", right))
}

/// A B, with its sizes checked.
pub fn product(a: &Matrix, b: &Matrix) -> Result<Matrix> {
    inner(a.cols(), b.rows())?;
    fits(a.rows(), b.cols()).map(|()| linalg::multiply(a, b))
}

pub fn as_column(x: &[Real]) -> Matrix {
    Matrix::new(x.len(), 1, x.to_vec())
}

pub fn as_row(x: &[Real]) -> Matrix {
    Matrix::new(1, x.len(), x.to_vec())
}

fn products(table: &mut Table) {
    table.add("multiply", |a: Real, b: Dense| map(&b.0, &|b| a * b));
    table.add("multiply", |a: Dense, b: Real| map(&a.0, &|a| a * b));
    table.add("multiply", |a: RowVector, b: Vector| {
        inner(a.len(), b.len()).map(|()| linalg::dot(&a, &b))
    });
    table.add("multiply", |a: Mat, b: Vector| {
        inner(a.cols(), b.len()).map(|()| Value::vector(linalg::multiply_vector(&a, &b)))
    });
    table.add("multiply", |a: Mat, b: Mat| product(&a, &b));
    table.add("multiply", |a: Vector, b: RowVector| product(&as_column(&a), &as_row(&b)));
    table.add("multiply", |a: RowVector, b: Mat| {
        product(&as_row(&a), &b).map(|row| Value::row_vector(row.into_elements()))
    });
}

/// Gives A⁻¹ B for a square A and a B of as many rows.
pub type Solver = fn(&Matrix, &Matrix) -> Result<Matrix>;

fn solve(solver: Solver, a: &Matrix, b: &Matrix) -> Result<Matrix> {
    same_size(("the divisor", square("the divisor", a)?), ("the dividend", b.rows()))?;
    solver(a, b)
}

/// Adds A⁻¹ b and A⁻¹ B.
pub fn solve_left(table: &mut Table, name: &str, solver: Solver) {
    table.add(name, move |a: Mat, b: Mat| solve(solver, &a, &b));
    table.add(name, move |a: Mat, b: Vector| {
        solve(solver, &a, &as_column(&b)).map(|x| Value::vector(x.into_elements()))
    });
}

/// Adds b A⁻¹ and B A⁻¹. The `solver` is given the transposes.
pub fn solve_right(table: &mut Table, name: &str, solver: Solver) {
    table.add(name, move |b: Mat, a: Mat| {
        solve(solver, &a.transpose(), &b.transpose()).map(|x| x.transpose())
    });
    table.add(name, move |b: RowVector, a: Mat| {
        solve(solver, &a.transpose(), &as_column(&b)).map(|x| Value::row_vector(x.into_elements()))
    });
}

fn logic(table: &mut Table) {
    let tests: [(&str, Binary); 8] = [
        ("logical_lt", |a, b| a.lt(b)),
        ("logical_lte", |a, b| a.le(b)),
        ("logical_gt", |a, b| a.gt(b)),
        ("logical_gte", |a, b| a.ge(b)),
        ("logical_eq", |a, b| a.equals(b)),
        ("logical_neq", |a, b| 1.0 - a.equals(b)),
        ("logical_and", |a, b| 1.0 - a.equals(0.0).max(b.equals(0.0))),
        ("logical_or", |a, b| 1.0 - a.equals(0.0) * b.equals(0.0)),
    ];
    for (name, test) in tests {
        table.add(name, move |a: Real, b: Real| truth(test(a, b)));
    }
    table.add("logical_negation", |x: Real| truth(x.equals(0.0)));
}
