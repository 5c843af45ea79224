//! Maps from unconstrained coordinates to constrained values.
//!
//! The maps, the order of the coordinates and the log Jacobians are those of Stan 2.39, so that an
//! unconstrained point means the same here and there. Each kind of constraint has `constrain`, its
//! inverse `unconstrain`, and `holds`, which is 1 for a value that satisfies it and else 0.

use std::f64::consts::LN_2;

use super::condition::{all, is_cholesky_factor, is_one, is_ordered, is_simplex};
use super::condition::{is_symmetric, sums_to_zero};
use super::linalg::{cholesky, cumulative_sum, gram, squared_norm};
use super::special::atanh;
use super::{Matrix, reduce};
use crate::ir::Real;

/// A constrained value, with what its change of variables adds to the log density.
#[derive(Clone, Debug)]
pub struct Constrained<T> {
    /// The constrained value.
    pub value: T,
    /// The log of the absolute determinant of the map's Jacobian.
    pub log_jacobian: Real,
}

fn constrained<T>(value: T, log_jacobian: Real) -> Constrained<T> {
    Constrained { value, log_jacobian }
}

/// A constraint on one number, which takes one coordinate.
#[derive(Clone, Copy, Debug)]
pub enum ScalarConstraint {
    /// An interval. A side with no bound is a constant infinity.
    Bounds {
        /// The least value.
        lower: Real,
        /// The greatest value.
        upper: Real,
    },
    /// No constraint, but the coordinate is `(value - offset) / multiplier`.
    Affine {
        /// The value at coordinate 0.
        offset: Real,
        /// The change in the value for each unit of the coordinate, which must be positive.
        multiplier: Real,
    },
}

fn finite_bounds(lower: Real, upper: Real) -> (Option<Real>, Option<Real>) {
    let unless = |bound: Real, open: f64| (bound.value() != Some(open)).then_some(bound);
    (unless(lower, f64::NEG_INFINITY), unless(upper, f64::INFINITY))
}

impl ScalarConstraint {
    /// Any real number.
    pub const FREE: Self = Self::Bounds {
        lower: Real::constant(f64::NEG_INFINITY),
        upper: Real::constant(f64::INFINITY),
    };
    /// A positive number.
    pub const POSITIVE: Self =
        Self::Bounds { lower: Real::ZERO, upper: Real::constant(f64::INFINITY) };

    /// The value at coordinate `free`.
    pub fn constrain(self, free: Real) -> Constrained<Real> {
        let shifted = |x: Real, by: Real| if by.is(Real::ZERO) { x } else { x + by };
        match self {
            Self::Affine { offset, multiplier } => {
                constrained(shifted(multiplier * free, offset), multiplier.ln())
            }
            Self::Bounds { lower, upper } => match finite_bounds(lower, upper) {
                (None, None) => constrained(free, Real::ZERO),
                (Some(lower), None) => constrained(shifted(free.exp(), lower), free),
                (None, Some(upper)) => constrained(upper - free.exp(), free),
                (Some(lower), Some(upper)) => {
                    let width = upper - lower;
                    let log_slope = free - 2.0 * free.softplus();
                    constrained(shifted(width * free.logistic(), lower), log_slope + width.ln())
                }
            },
        }
    }

    /// The coordinate of `value`: infinite on a bound, and NaN beyond it.
    pub fn unconstrain(self, value: Real) -> Real {
        match self {
            Self::Affine { offset, multiplier } => (value - offset) / multiplier,
            Self::Bounds { lower, upper } => match finite_bounds(lower, upper) {
                (None, None) => value,
                (Some(lower), None) => (value - lower).ln(),
                (None, Some(upper)) => (upper - value).ln(),
                (Some(lower), Some(upper)) => (value - lower).ln() - (upper - value).ln(),
            },
        }
    }

    /// Whether `value` lies within the bounds, ends included.
    pub fn holds(self, value: Real) -> Real {
        let Self::Bounds { lower, upper } = self else { return Real::ONE };
        match finite_bounds(lower, upper) {
            (None, None) => Real::ONE,
            (Some(lower), None) => value.ge(lower),
            (None, Some(upper)) => value.le(upper),
            (Some(lower), Some(upper)) => value.ge(lower) * value.le(upper),
        }
    }
}

/// A constraint on a whole vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorConstraint {
    /// Strictly increasing.
    Ordered,
    /// Positive and strictly increasing.
    PositiveOrdered,
    /// Probabilities that sum to 1.
    Simplex,
    /// Of Euclidean length 1.
    UnitVector,
    /// Summing to 0.
    SumToZero,
}

impl VectorConstraint {
    /// How many coordinates a vector of this length takes, or `None` if there is no such vector.
    pub fn free_count(self, length: usize) -> Option<usize> {
        match self {
            Self::Ordered | Self::PositiveOrdered => Some(length),
            Self::UnitVector => (length > 0).then_some(length),
            Self::Simplex | Self::SumToZero => length.checked_sub(1),
        }
    }

    /// The vector at the coordinates `free`.
    pub fn constrain(self, free: &[Real]) -> Constrained<Vec<Real>> {
        match self {
            Self::Ordered | Self::PositiveOrdered => {
                let plain = usize::from(self == Self::Ordered).min(free.len());
                let (first, gaps) = free.split_at(plain);
                let steps = first.iter().copied().chain(gaps.iter().map(|gap| gap.exp()));
                constrained(cumulative_sum(steps), Real::sum(gaps.iter().copied()))
            }
            Self::Simplex => {
                let logits = from_helmert(free);
                let length = logits.len() as f64;
                let total = reduce::log_sum_exp(&logits);
                let value = logits.iter().map(|&logit| (logit - total).exp()).collect();
                // The logits sum to zero, which leaves this much of Σ log value.
                constrained(value, -length * total + 0.5 * length.ln())
            }
            Self::UnitVector => {
                let squared = squared_norm(free);
                let length = squared.sqrt();
                // The length is not identified; this term gives it a proper distribution.
                constrained(free.iter().map(|&x| x / length).collect(), -0.5 * squared)
            }
            Self::SumToZero => constrained(from_helmert(free), Real::ZERO),
        }
    }

    /// The coordinates of `value`, which must satisfy the constraint.
    pub fn unconstrain(self, value: &[Real]) -> Vec<Real> {
        match self {
            Self::Ordered | Self::PositiveOrdered => {
                let first = value.first().map(|&x| if self == Self::Ordered { x } else { x.ln() });
                let gaps = value.windows(2).map(|pair| (pair[1] - pair[0]).ln());
                first.into_iter().chain(gaps).collect()
            }
            Self::Simplex => to_helmert(&value.iter().map(|x| x.ln()).collect::<Vec<_>>()),
            Self::UnitVector => value.to_vec(),
            Self::SumToZero => to_helmert(value),
        }
    }

    /// Whether `value` satisfies the constraint, up to rounding.
    pub fn holds(self, value: &[Real]) -> Real {
        match self {
            Self::Ordered => is_ordered(value),
            Self::PositiveOrdered => is_ordered(value) * all(value.first().map(|x| x.ge(0.0))),
            Self::Simplex => is_simplex(value),
            Self::UnitVector => is_one(squared_norm(value)),
            Self::SumToZero => sums_to_zero(value),
        }
    }
}

/// The length of the Helmert contrast (1, …, 1, −n, 0, …, 0) that has `n` ones.
fn contrast_length(n: usize) -> f64 {
    (n as f64 * (n + 1) as f64).sqrt()
}

/// The vector, one longer, that has these coefficients in the orthonormal Helmert basis.
fn from_helmert(free: &[Real]) -> Vec<Real> {
    let weights: Vec<Real> =
        free.iter().enumerate().map(|(i, &x)| x / contrast_length(i + 1)).collect();
    let mut value = cumulative_sum(weights.iter().rev().copied());
    value.reverse();
    value.push(Real::ZERO);
    for (i, &weight) in weights.iter().enumerate() {
        value[i + 1] -= weight * (i + 1) as f64;
    }
    value
}

/// The coefficients of `value` in the Helmert basis, which ignore its mean.
fn to_helmert(value: &[Real]) -> Vec<Real> {
    let totals = cumulative_sum(value.iter().copied());
    (1..value.len()).map(|n| (totals[n - 1] - value[n] * n as f64) / contrast_length(n)).collect()
}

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
                let by_rows = map_rows(&columns, rows, from_helmert).transpose();
                constrained(map_rows(&by_rows, cols, from_helmert), Real::ZERO)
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
                let columns = map_rows(value, cols - 1, to_helmert).transpose();
                map_rows(&columns, rows - 1, to_helmert).into_elements()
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
