//! The preconditioner Σ = AAᵀ. The sampler works in whitened coordinates z = A⁻¹x.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, MatRef, Side};

use crate::error::{Error, Result};

/// The greatest dimension of a dense metric: each step costs its square, each update its cube.
pub const MAX_DENSE_DIM: usize = 1024;

/// A preconditioner: the covariance of the proposal's noise at step size 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric(pub(super) Factor);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Factor {
    Diagonal(Vec<f64>),
    Dense(Mat<f64>),
}

impl Metric {
    /// The identity.
    pub fn unit(dim: usize) -> Self {
        Self(Factor::Diagonal(vec![1.0; dim]))
    }

    /// A diagonal metric with these variances.
    pub fn diagonal(variances: &[f64]) -> Result<Self> {
        match variances.iter().position(|v| !(v.is_finite() && *v > 0.0)) {
            None => Ok(Self(Factor::Diagonal(variances.iter().map(|v| v.sqrt()).collect()))),
            Some(i) => Err(Error::input(
                format!("variance {} of the metric is {}", i + 1, variances[i]),
                "give a positive, finite variance for each unconstrained coordinate",
            )),
        }
    }

    /// A dense metric with this covariance matrix, given row after row.
    pub fn dense(covariance: &[f64]) -> Result<Self> {
        let dim = covariance.len().isqrt();
        let refuse = |fault: &str| {
            let remedy = format!("give a covariance matrix of at most {MAX_DENSE_DIM} rows");
            Error::input(format!("the dense metric is {fault}"), remedy)
        };
        if dim * dim != covariance.len() {
            return Err(refuse("not square"));
        }
        if dim > MAX_DENSE_DIM {
            return Err(refuse("too large"));
        }
        let matrix = MatRef::from_row_major_slice(covariance, dim, dim);
        let is_symmetric = |i: usize, j: usize| {
            (matrix[(i, j)] - matrix[(j, i)]).abs()
                <= 1e-5 * (matrix[(i, i)] * matrix[(j, j)]).abs().sqrt()
        };
        if !(0..dim).all(|i| (0..=i).all(|j| is_symmetric(i, j))) {
            return Err(refuse("not symmetric and finite"));
        }
        let cholesky = matrix.llt(Side::Lower).map_err(|_| refuse("not positive definite"))?;
        Ok(Self(Factor::Dense(cholesky.L().to_owned())))
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        match &self.0 {
            Factor::Diagonal(scales) => scales.len(),
            Factor::Dense(factor) => factor.nrows(),
        }
    }

    /// Whether it has correlations.
    pub fn is_dense(&self) -> bool {
        matches!(self.0, Factor::Dense(_))
    }

    /// The diagonal of A; or A and Aᵀ, both row-major.
    pub(crate) fn factors(&self) -> (Vec<f64>, Option<Vec<f64>>) {
        let by_row =
            |matrix: MatRef<f64>| matrix.row_iter().flat_map(|row| row.iter().copied()).collect();
        match &self.0 {
            Factor::Diagonal(scales) => (scales.clone(), None),
            Factor::Dense(factor) => (by_row(factor.as_ref()), Some(by_row(factor.transpose()))),
        }
    }

    /// A⁻¹x for each of the `positions`, one a column.
    pub(crate) fn whiten(&self, positions: &[f64]) -> Mat<f64> {
        let points = columns(positions, self.dim());
        match &self.0 {
            Factor::Diagonal(scales) => {
                Mat::from_fn(points.nrows(), points.ncols(), |i, j| points[(i, j)] / scales[i])
            }
            Factor::Dense(factor) => factor.partial_piv_lu().solve(points),
        }
    }

    /// Aᵀg.
    pub(crate) fn whitened_gradient(&self, gradient: &[f64]) -> Col<f64> {
        let gradient = ColRef::from_slice(gradient);
        match &self.0 {
            Factor::Diagonal(scales) => ColRef::from_slice(scales).as_diagonal() * gradient,
            Factor::Dense(factor) => factor.transpose() * gradient,
        }
    }

    /// A⁻ᵀh for each of the whitened `gradients`, one a column.
    pub(crate) fn raw_gradients(&self, gradients: &[f64]) -> Mat<f64> {
        match &self.0 {
            Factor::Diagonal(_) => self.whiten(gradients),
            Factor::Dense(factor) => {
                factor.partial_piv_lu().solve_transpose(columns(gradients, self.dim()))
            }
        }
    }

    /// log |det A|: the volume of a mode that this metric fits.
    pub(crate) fn log_determinant(&self) -> f64 {
        match &self.0 {
            Factor::Diagonal(scales) => scales.iter().map(|scale| scale.ln()).sum(),
            Factor::Dense(factor) => {
                let lu = factor.partial_piv_lu();
                (0..factor.nrows()).map(|i| lu.U()[(i, i)].abs().ln()).sum()
            }
        }
    }
}

/// Vectors that lie one after another, as the columns of a matrix.
pub(super) fn columns(vectors: &[f64], dim: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(vectors, dim, vectors.len() / dim)
}
