//! Specialised products, factorisations, solves and functions of a matrix.

use super::Result;
use super::argument::{Dense, List, Mat, Vector, ensure, ensure_holds, fits, same_size, square};
use super::domain::{covariance_factor, symmetric};
use super::operator::{Solver, as_column, as_row, product, solve_left, solve_right};
use super::table::Table;
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::condition::{is_lower_triangular, is_symmetric};
use crate::model::linalg::{self, Qr};
use crate::stan::value::Value;

pub fn register(table: &mut Table) {
    line_products(table);
    diagonal_products(table);
    quadratic_forms(table);
    factorisations(table);
    functions(table);
}

fn as_matrix(x: &Dense) -> Result<Matrix> {
    match &x.0 {
        Value::Vector(x) => Ok(as_column(x)),
        Value::RowVector(x) => Ok(as_row(x)),
        Value::Matrix(x) => Ok(Matrix::clone(x)),
        _ => Err("an argument is a number; it must be a vector or a matrix".into()),
    }
}

/// The dot product of each row of `a` with the same row of `b`.
fn row_products(a: &Matrix, b: &Matrix) -> Result<Vec<Real>> {
    ensure((a.rows(), a.cols()) == (b.rows(), b.cols()), || {
        "the two arguments must have the same numbers of rows and columns".into()
    })?;
    // No two rows share a vector, so these are plain sums and not a matrix product.
    let row = |i| Real::sum(a.row(i).iter().zip(b.row(i)).map(|(&a, &b)| a * b));
    Ok((0..a.rows()).map(row).collect())
}

fn gram(x: &Matrix) -> Result<Matrix> {
    fits(x.rows(), x.rows()).map(|()| linalg::gram(x))
}

fn line_products(table: &mut Table) {
    let by_rows =
        |a: &Dense, b: &Dense| row_products(&as_matrix(a)?, &as_matrix(b)?).map(Value::vector);
    let by_columns = |a: &Dense, b: &Dense| {
        row_products(&as_matrix(a)?.transpose(), &as_matrix(b)?.transpose()).map(Value::row_vector)
    };
    table.add("rows_dot_product", move |a: Dense, b: Dense| by_rows(&a, &b));
    table.add("rows_dot_self", move |x: Dense| by_rows(&x, &x));
    table.add("columns_dot_product", move |a: Dense, b: Dense| by_columns(&a, &b));
    table.add("columns_dot_self", move |x: Dense| by_columns(&x, &x));
    table.add("tcrossprod", |x: Mat| gram(&x));
    table.add("crossprod", |x: Mat| gram(&x.transpose()));
    table.add("multiply_lower_tri_self_transpose", |x: Mat| gram(&x.lower_triangle()));
}

/// `x` with each element times `factor(row, column)`. The zeros of a triangular factor stay
/// constants, so that later products can skip them.
fn scaled(x: &Matrix, factor: &dyn Fn(usize, usize) -> Real) -> Matrix {
    let triangular = x.rows() == x.cols()
        && (0..x.rows()).all(|i| x.row(i)[i + 1..].iter().all(|x| x.is(Real::ZERO)));
    Matrix::from_fn(x.rows(), x.cols(), |i, j| {
        if triangular && j > i { Real::ZERO } else { x[(i, j)] * factor(i, j) }
    })
}

fn add_diagonal(x: &Matrix, extra: &[Real]) -> Result<Matrix> {
    same_size(("the diagonal", x.rows().min(x.cols())), ("the vector", extra.len()))?;
    let mut sum = x.clone();
    extra.iter().enumerate().for_each(|(i, &extra)| sum[(i, i)] += extra);
    Ok(sum)
}

fn diagonal_products(table: &mut Table) {
    table.add("diag_pre_multiply", |d: List, x: Mat| {
        same_size(("the vector", d.len()), ("a column of the matrix", x.rows()))?;
        Ok(scaled(&x, &|i, _| d[i]))
    });
    table.add("diag_post_multiply", |x: Mat, d: List| {
        same_size(("a row of the matrix", x.cols()), ("the vector", d.len()))?;
        Ok(scaled(&x, &|_, j| d[j]))
    });
    table.add("quad_form_diag", |x: Mat, d: List| {
        same_size(("the matrix", square("the matrix", &x)?), ("the vector", d.len()))?;
        let element = |i: usize, j: usize| x[(i, j)] * (d[i] * d[j]);
        // A result that is symmetric by construction needs no check as a covariance matrix.
        let mirrored = (0..d.len()).all(|i| (0..i).all(|j| x[(i, j)].is(x[(j, i)])));
        Ok(match mirrored {
            true => Matrix::symmetric(d.len(), element),
            false => Matrix::from_fn(d.len(), d.len(), element),
        })
    });
    table.add("add_diag", |x: Mat, d: Real| add_diagonal(&x, &vec![d; x.rows().min(x.cols())]));
    table.add("add_diag", |x: Mat, d: List| add_diagonal(&x, &d));
    table.add("symmetrize_from_lower_tri", |x: Mat| {
        square("the matrix", &x).map(|size| Matrix::symmetric(size, |i, j| x[(i, j)]))
    });
}

/// Bᵀ A B.
fn quadratic(a: &Matrix, b: &Matrix) -> Result<Matrix> {
    square("the first matrix", a)?;
    product(&b.transpose(), &product(a, b)?)
}

fn symmetric_quadratic(a: &Matrix, b: &Matrix) -> Result<Matrix> {
    symmetric("the first matrix", a)?;
    let (form, valid) = (quadratic(a, b)?, is_symmetric(a));
    Ok(Matrix::symmetric(b.cols(), |i, j| form[(i, j)].provided(valid)))
}

/// The trace of A B.
fn trace_of_product(a: &Matrix, b: &Matrix) -> Result<Real> {
    same_size(("a row of the first matrix", a.cols()), ("a column of the second", b.rows()))?;
    same_size(("a column of the first matrix", a.rows()), ("a row of the second", b.cols()))?;
    row_products(a, &b.transpose()).map(Real::sum)
}

fn trace(x: &Matrix) -> Real {
    Real::sum(x.diagonal())
}

fn quadratic_forms(table: &mut Table) {
    type Form = fn(&Matrix, &Matrix) -> Result<Matrix>;
    let forms: [(&str, Form); 2] =
        [("quad_form", quadratic), ("quad_form_sym", symmetric_quadratic)];
    for (name, form) in forms {
        table.add(name, move |a: Mat, b: Mat| form(&a, &b));
        table.add(name, move |a: Mat, b: Vector| form(&a, &as_column(&b)).map(|x| trace(&x)));
    }
    table.add("trace", |x: Mat| trace(&x));
    table.add("trace_dot", |a: Mat, b: Mat| trace_of_product(&a, &b));
    table.add("trace_quad_form", |a: Mat, b: Dense| {
        quadratic(&a, &as_matrix(&b)?).map(|x| trace(&x))
    });
    table.add("trace_gen_quad_form", |d: Mat, a: Mat, b: Mat| {
        trace_of_product(&d, &quadratic(&a, &b)?)
    });
}

fn qr(x: &Matrix, thin: bool) -> Result<(Qr, usize)> {
    let count = if thin { x.rows().min(x.cols()) } else { x.rows() };
    fits(x.rows(), count).map(|()| (Qr::new(x), count))
}

/// The pseudo-inverse of a matrix of full rank.
fn generalized_inverse(x: &Matrix) -> Matrix {
    if x.rows() < x.cols() {
        return generalized_inverse(&x.transpose()).transpose();
    }
    let qr = Qr::new(x);
    let upper = qr.r(x.cols());
    linalg::map_columns(&qr.q(x.cols()).transpose(), |column| linalg::solve_upper(&upper, column))
}

fn factorisations(table: &mut Table) {
    let general = |x: &Matrix| square("the matrix", x).map(|_| Qr::new(x));
    table.add("inverse", move |x: Mat| general(&x).map(|qr| qr.solve(&Matrix::identity(x.rows()))));
    table.add("determinant", move |x: Mat| general(&x).map(|qr| qr.determinant()));
    table.add("log_determinant", move |x: Mat| general(&x).map(|qr| qr.log_determinant()));
    table.add("generalized_inverse", |x: Mat| generalized_inverse(&x));
    for (name, thin) in [("qr", false), ("qr_thin", true)] {
        table.add(&format!("{name}_Q"), move |x: Mat| qr(&x, thin).map(|(qr, count)| qr.q(count)));
        table.add(&format!("{name}_R"), move |x: Mat| qr(&x, thin).map(|(qr, count)| qr.r(count)));
        table.add(name, move |x: Mat| {
            let both = |(qr, count): (Qr, usize)| [qr.q(count), qr.r(count)].map(Value::matrix);
            qr(&x, thin).map(|factors| Value::tuple(both(factors).into()))
        });
    }

    let factor = |x: &Matrix| covariance_factor("the matrix", x);
    table.add("cholesky_decompose", move |x: Mat| factor(&x));
    table.add("inverse_spd", move |x: Mat| factor(&x).map(|x| linalg::invert_cholesky(&x)));
    table.add("log_determinant_spd", move |x: Mat| {
        factor(&x).map(|x| 2.0 * linalg::log_diagonal(&x))
    });
    table.add("chol2inv", |x: Mat| {
        square("the factor", &x)?;
        let valid = is_lower_triangular(&x);
        ensure_holds(valid, || "the factor must be lower triangular".into())?;
        Ok(linalg::invert_cholesky(&x.map(|x| x.provided(valid))))
    });
    let definite: Solver =
        |a, b| Ok(linalg::solve_cholesky(&covariance_factor("the divisor", a)?, b));
    solve_left(table, "mdivide_left_spd", definite);
    solve_right(table, "mdivide_right_spd", definite);
    solve_left(table, "mdivide_left_tri_low", |a, b| Ok(linalg::solve_lower_matrix(a, b)));
    solve_right(table, "mdivide_right_tri_low", |upper, b| {
        Ok(linalg::map_columns(b, |column| linalg::solve_upper(upper, column)))
    });
}

fn functions(table: &mut Table) {
    let exponential = |x: &Matrix| square("the matrix", x).map(|_| linalg::exponential(x));
    table.add("matrix_exp", move |x: Mat| exponential(&x));
    table.add("matrix_exp_multiply", move |a: Mat, b: Mat| product(&exponential(&a)?, &b));
    table.add("scale_matrix_exp_multiply", move |t: Real, a: Mat, b: Mat| {
        product(&exponential(&a.map(|x| t * x))?, &b)
    });
    table.add("matrix_power", |x: Mat, n: i32| {
        ensure(n >= 0, || format!("the power is {n}; it must not be negative"))?;
        square("the matrix", &x).map(|_| linalg::power(&x, n as u32))
    });
}
