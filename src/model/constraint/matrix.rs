//! Correlation and covariance matrices, their factors, and matrices constrained line by line.

use std::f64::consts::LN_2;

use super::vector::{from_helmert, to_helmert};
use super::{Constrained, VectorConstraint, constrained};
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::condition::{all, is_cholesky_factor, is_one, is_simplex};
use crate::model::condition::{is_symmetric, sums_to_zero};
use crate::model::linalg::{cholesky, gram, squared_norm};
use crate::model::special::atanh;

/// A constraint on a whole matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixConstraint {
    /// Every row and every column sums to 0.
    SumToZero,
    /// Every row is a simplex.
    RowStochastic,
    /// Every column is a simplex.
    ColumnStochastic,
    /// The Cholesky factor of a correlation matrix.
    CholeskyCorrelation,
    /// Lower triangular with a positive diagonal, and at least as many rows as columns.
    CholeskyCovariance,
    /// Symmetric and positive definite, with a unit diagonal.
    Correlation,
    /// Symmetric and positive definite.
    Covariance,
}

impl MatrixConstraint {
    /// How many coordinates a matrix of this size takes, or `None` if there is no such matrix.
    pub fn free_count(self, rows: usize, cols: usize) -> Option<usize> {
        let below = cols * cols.saturating_sub(1) / 2;
        match self {
            Self::SumToZero => Some(rows.checked_sub(1)? * cols.checked_sub(1)?),
            Self::RowStochastic => Some(rows * cols.checked_sub(1)?),
            Self::ColumnStochastic => Some(rows.checked_sub(1)? * cols),
            Self::CholeskyCorrelation | Self::Correlation => (rows == cols).then_some(below),
            Self::CholeskyCovariance => Some(below + cols + rows.checked_sub(cols)? * cols),
            Self::Covariance => (rows == cols).then_some(below + cols),
        }
    }

    /// The matrix at the coordinates `free`.
    ///
    /// # Panics
    /// If there are not [`MatrixConstraint::free_count`] coordinates.
    pub fn constrain(self, rows: usize, cols: usize, free: &[Real]) -> Constrained<Matrix> {
        assert_eq!(Some(free.len()), self.free_count(rows, cols), "wrong number of coordinates");
        match self {
            Self::SumToZero => {
                let columns = Matrix::new(cols - 1, rows - 1, free.to_vec());
                let by_rows = map_rows(&columns, rows, from_contrasts).transpose();
                constrained(map_rows(&by_rows, cols, from_contrasts), Real::ZERO)
            }
            Self::RowStochastic => {
                simplex_rows(&Matrix::new(cols - 1, rows, free.to_vec()).transpose())
            }
            Self::ColumnStochastic => {
                let columns = simplex_rows(&Matrix::new(cols, rows - 1, free.to_vec()));
                constrained(columns.value.transpose(), columns.log_jacobian)
            }
            Self::CholeskyCorrelation => correlation_factor(rows, self, free, |i, j| i - j + 1),
            Self::Correlation => {
                let factor = correlation_factor(rows, self, free, |_, j| rows - j);
                let mut value = gram(&factor.value);
                (0..rows).for_each(|i| value[(i, i)] = Real::ONE);
                constrained(value, factor.log_jacobian)
            }
            Self::CholeskyCovariance => covariance_factor(rows, cols, free, |_| 1),
            Self::Covariance => {
                let factor = covariance_factor(rows, cols, free, |i| rows - i + 1);
                constrained(gram(&factor.value), factor.log_jacobian + rows as f64 * LN_2)
            }
        }
    }

    /// The coordinates of `value`, which must satisfy the constraint.
    pub fn unconstrain(self, value: &Matrix) -> Vec<Real> {
        let (rows, cols) = (value.rows(), value.cols());
        let simplex = |row: &[Real]| VectorConstraint::Simplex.unconstrain(row);
        match self {
            Self::SumToZero => {
                let columns = map_rows(value, cols - 1, to_contrasts).transpose();
                map_rows(&columns, rows - 1, to_contrasts).into_elements()
            }
            Self::RowStochastic => map_rows(value, cols - 1, simplex).transpose().into_elements(),
            Self::ColumnStochastic => {
                map_rows(&value.transpose(), rows - 1, simplex).into_elements()
            }
            Self::CholeskyCorrelation => partial_correlations(value, self),
            Self::Correlation => partial_correlations(&cholesky(value), self),
            Self::CholeskyCovariance => lower_triangle(rows, cols)
                .map(|(i, j)| if i == j { value[(i, j)].ln() } else { value[(i, j)] })
                .collect(),
            Self::Covariance => Self::CholeskyCovariance.unconstrain(&cholesky(value)),
        }
    }

    /// Whether `value` satisfies the constraint, up to rounding.
    pub fn holds(self, value: &Matrix) -> Real {
        if self.free_count(value.rows(), value.cols()).is_none() {
            return Real::ZERO;
        }
        let each_row = |matrix: &Matrix, condition: fn(&[Real]) -> Real| {
            all((0..matrix.rows()).map(|i| condition(matrix.row(i))))
        };
        match self {
            Self::SumToZero => {
                each_row(value, sums_to_zero) * each_row(&value.transpose(), sums_to_zero)
            }
            Self::RowStochastic => each_row(value, is_simplex),
            Self::ColumnStochastic => each_row(&value.transpose(), is_simplex),
            Self::CholeskyCorrelation => {
                is_cholesky_factor(value) * each_row(value, |row| is_one(squared_norm(row)))
            }
            Self::CholeskyCovariance => is_cholesky_factor(value),
            Self::Correlation => {
                Self::Covariance.holds(value) * all(value.diagonal().into_iter().map(is_one))
            }
            Self::Covariance => is_symmetric(value) * is_cholesky_factor(&cholesky(value)),
        }
    }
}

/// Along each side of a sum-to-zero matrix, the Helmert basis has its first element moved to the end.
fn from_contrasts(free: &[Real]) -> Vec<Real> {
    let mut value = from_helmert(free);
    value.rotate_left(1);
    value
}

fn to_contrasts(value: &[Real]) -> Vec<Real> {
    let mut value = value.to_vec();
    value.rotate_right(1);
    to_helmert(&value)
}

/// Replaces each row by `function` of it, which has length `cols`.
fn map_rows(x: &Matrix, cols: usize, mut function: impl FnMut(&[Real]) -> Vec<Real>) -> Matrix {
    Matrix::new(x.rows(), cols, (0..x.rows()).flat_map(|i| function(x.row(i))).collect())
}

fn simplex_rows(free: &Matrix) -> Constrained<Matrix> {
    let mut terms = Vec::new();
    let value = map_rows(free, free.cols() + 1, |row| {
        let simplex = VectorConstraint::Simplex.constrain(row);
        terms.push(simplex.log_jacobian);
        simplex.value
    });
    constrained(value, Real::sum(terms))
}

/// The places on and below the diagonal, row by row.
fn lower_triangle(rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |i| (0..cols.min(i + 1)).map(move |j| (i, j)))
}

/// A Cholesky factor whose diagonal element `i` enters the Jacobian to the given `power`.
fn covariance_factor(
    rows: usize,
    cols: usize,
    free: &[Real],
    power: impl Fn(usize) -> usize,
) -> Constrained<Matrix> {
    let mut factor = Matrix::filled(rows, cols, Real::ZERO);
    let mut terms = Vec::new();
    for ((i, j), &x) in lower_triangle(rows, cols).zip(free) {
        factor[(i, j)] = if i == j { x.exp() } else { x };
        if i == j {
            terms.push(x * power(i) as f64);
        }
    }
    constrained(factor, Real::sum(terms))
}

/// The places below the diagonal in the order of their coordinates: row by row for a factor, and
/// column by column for a correlation matrix.
fn correlation_order(size: usize, constraint: MatrixConstraint) -> Vec<(usize, usize)> {
    let mut places: Vec<_> = lower_triangle(size, size).filter(|(i, j)| i != j).collect();
    if constraint == MatrixConstraint::Correlation {
        places.sort_by_key(|&(_, j)| j);
    }
    places
}

/// The Cholesky factor whose partial correlations are tanh of `free`. The coordinate at a place
/// enters the Jacobian as its sech to the given `power`.
fn correlation_factor(
    size: usize,
    constraint: MatrixConstraint,
    free: &[Real],
    power: impl Fn(usize, usize) -> usize,
) -> Constrained<Matrix> {
    // The diagonal holds the length that each row has left. As a product of sechs it stays
    // accurate where 1 − Σ x² would cancel.
    let mut factor = Matrix::identity(size);
    let mut terms = Vec::new();
    for ((i, j), &x) in correlation_order(size, constraint).into_iter().zip(free) {
        let log_sech = x - (2.0 * x).softplus() + LN_2;
        factor[(i, j)] = x.tanh() * factor[(i, i)];
        factor[(i, i)] *= log_sech.exp();
        terms.push(log_sech * power(i, j) as f64);
    }
    constrained(factor, Real::sum(terms))
}

fn partial_correlations(factor: &Matrix, constraint: MatrixConstraint) -> Vec<Real> {
    let coordinate =
        |(i, j): (usize, usize)| atanh(factor[(i, j)] / squared_norm(&factor.row(i)[j..=i]).sqrt());
    correlation_order(factor.rows(), constraint).into_iter().map(coordinate).collect()
}
