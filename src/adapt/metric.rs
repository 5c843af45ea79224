//! The preconditioner Σ = AAᵀ. The sampler works in whitened coordinates z = A⁻¹x.

use faer::linalg::solvers::Solve;
use faer::{ColRef, Mat, MatRef, Side};
use serde::{Deserialize, Serialize};

use super::spectrum::{Spectrum, row_norms};
use crate::error::{Error, Result};
use crate::ir::Real;

/// The greatest dimension of a dense metric: each step costs its square, each update its cube.
pub const MAX_DENSE_DIM: usize = 1024;

/// The most directions that a low-rank metric stretches.
pub const MAX_RANK: usize = 32;

/// A preconditioner: the covariance of the proposal's noise at step size 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric(pub(super) Factor);

/// How much of the covariance a metric holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MetricForm {
    /// A scale for each coordinate.
    #[serde(rename = "diag")]
    Diagonal,
    /// Those scales, and a stretch along each of a few directions.
    #[serde(rename = "low-rank")]
    LowRank,
    /// All of it.
    #[serde(rename = "dense")]
    Dense,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Factor {
    /// A = diag(scales) S.
    Scaled(Vec<f64>, Stretch),
    Dense(#[serde(with = "by_column")] Mat<f64>),
}

/// The symmetric matrix S that multiplies orthonormal `directions` by `sizes`, and the rest by 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stretch {
    #[serde(with = "by_column")]
    pub directions: Mat<f64>,
    pub sizes: Vec<f64>,
}

/// A metric as kernels take it.
pub struct Factors {
    pub form: MetricForm,
    pub rank: usize,
    /// Dense: A and then Aᵀ. Otherwise A = D + LᵀR: the diagonal of D, then L and R, which have
    /// `rank` rows. All are row-major.
    pub values: Vec<f64>,
}

impl Stretch {
    pub fn none(dim: usize) -> Self {
        Self { directions: Mat::zeros(dim, 0), sizes: Vec::new() }
    }

    /// S to this power, times each column.
    pub fn power(&self, exponent: i32, mut points: Mat<f64>) -> Mat<f64> {
        if !self.sizes.is_empty() {
            let gains: Vec<f64> = self.sizes.iter().map(|size| size.powi(exponent) - 1.0).collect();
            points += &self.directions * scaled(&gains, 1, self.directions.transpose() * &points);
        }
        points
    }
}

impl Metric {
    /// The identity.
    pub fn unit(dim: usize) -> Self {
        Self(Factor::Scaled(vec![1.0; dim], Stretch::none(dim)))
    }

    /// A diagonal metric with these variances.
    pub fn diagonal(variances: &[f64]) -> Result<Self> {
        let scales = variances.iter().map(|variance| variance.sqrt()).collect();
        match variances.iter().position(|v| !(v.is_finite() && *v > 0.0)) {
            None => Ok(Self(Factor::Scaled(scales, Stretch::none(variances.len())))),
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
        Self::of_covariance(&matrix.to_owned()).ok_or_else(|| refuse("not positive definite"))
    }

    pub(crate) fn of_covariance(matrix: &Mat<f64>) -> Option<Self> {
        Some(Self(Factor::Dense(matrix.llt(Side::Lower).ok()?.L().to_owned())))
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        match &self.0 {
            Factor::Scaled(scales, _) => scales.len(),
            Factor::Dense(factor) => factor.nrows(),
        }
    }

    /// How much of the covariance it holds.
    pub fn form(&self) -> MetricForm {
        match &self.0 {
            Factor::Scaled(_, stretch) if stretch.sizes.is_empty() => MetricForm::Diagonal,
            Factor::Scaled(..) => MetricForm::LowRank,
            Factor::Dense(_) => MetricForm::Dense,
        }
    }

    /// The multiplications in one product with A.
    pub(crate) fn work(&self) -> usize {
        match &self.0 {
            Factor::Scaled(scales, stretch) => scales.len() * (1 + 2 * stretch.sizes.len()),
            Factor::Dense(factor) => factor.nrows().pow(2),
        }
    }

    pub(crate) fn factors(&self) -> Factors {
        let by_column = |matrix: MatRef<f64>| -> Vec<f64> {
            matrix.col_iter().flat_map(|column| column.iter().copied()).collect()
        };
        let (rank, parts) = match &self.0 {
            Factor::Scaled(scales, Stretch { directions, sizes }) => {
                let entry = |i: usize, k: usize| scales[i] * directions[(i, k)] * (sizes[k] - 1.0);
                let left = Mat::from_fn(scales.len(), sizes.len(), entry);
                (
                    sizes.len(),
                    vec![scales.clone(), by_column(left.as_ref()), by_column(directions.as_ref())],
                )
            }
            Factor::Dense(factor) => {
                (0, vec![by_column(factor.transpose()), by_column(factor.as_ref())])
            }
        };
        Factors { form: self.form(), rank, values: parts.concat() }
    }

    /// Vectors that lie one after another, as the columns of a matrix.
    pub(crate) fn columns(&self, vectors: &[f64]) -> Mat<f64> {
        MatRef::from_column_major_slice(vectors, self.dim(), vectors.len() / self.dim()).to_owned()
    }

    /// A⁻¹x for each column.
    pub(crate) fn whiten(&self, positions: Mat<f64>) -> Mat<f64> {
        match &self.0 {
            Factor::Scaled(scales, stretch) => stretch.power(-1, scaled(scales, -1, positions)),
            Factor::Dense(factor) => factor.partial_piv_lu().solve(positions),
        }
    }

    /// Az for each column: the inverse of `whiten`.
    pub(crate) fn colour(&self, whitened: Mat<f64>) -> Mat<f64> {
        match &self.0 {
            Factor::Scaled(scales, stretch) => scaled(scales, 1, stretch.power(1, whitened)),
            Factor::Dense(factor) => factor * whitened,
        }
    }

    /// The diagonal of Σ.
    pub(crate) fn variances(&self) -> Vec<f64> {
        match &self.0 {
            Factor::Scaled(scales, Stretch { directions, sizes }) => {
                let gain = |i| {
                    sizes
                        .iter()
                        .enumerate()
                        .map(move |(k, size)| directions[(i, k)].powi(2) * (size * size - 1.0))
                };
                scales
                    .iter()
                    .enumerate()
                    .map(|(i, scale)| scale * scale * (1.0 + gain(i).sum::<f64>()))
                    .collect()
            }
            Factor::Dense(factor) => row_norms(factor).iter().map(|norm| norm * norm).collect(),
        }
    }

    /// ‖A⁻¹x‖², in a model.
    pub(crate) fn squared_length(&self, x: &[Real]) -> Real {
        let along = |direction: ColRef<f64>, x: &[Real]| {
            Real::dot(&Vec::from_iter(direction.iter().map(|&entry| entry.into())), x)
        };
        match &self.0 {
            Factor::Scaled(scales, Stretch { directions, sizes }) => {
                let x: Vec<Real> = x.iter().zip(scales).map(|(&x, &scale)| x / scale).collect();
                let gains = directions
                    .col_iter()
                    .zip(sizes)
                    .map(|(direction, size)| along(direction, &x).square() * (size.powi(-2) - 1.0));
                Real::sum(gains) + Real::sum(x.iter().map(|x| x.square()))
            }
            Factor::Dense(_) => {
                let inverse = self.whiten(Mat::identity(x.len(), x.len()));
                Real::sum(inverse.row_iter().map(|row| along(row.transpose(), x).square()))
            }
        }
    }

    /// The metric that is `size` times as wide along one whitened `direction` of length 1.
    pub(crate) fn stretched(&self, direction: Mat<f64>, size: f64) -> Self {
        let own = Stretch { directions: direction, sizes: vec![size] };
        let Factor::Scaled(scales, old) = &self.0 else {
            return self.times(own.power(1, Mat::identity(self.dim(), self.dim())));
        };
        // Within the span of both, their product has one symmetric factor.
        let basis = faer::concat![[own.directions, old.directions]].qr().compute_thin_Q();
        let covariance =
            basis.transpose() * old.power(1, own.power(2, old.power(1, basis.clone())));
        let Some(Spectrum { vectors, values }) = Spectrum::of(&covariance) else {
            return self.clone();
        };
        let rank = values.len().min(MAX_RANK);
        let sizes = values[..rank].iter().map(|value| value.sqrt()).collect();
        Self(Factor::Scaled(
            scales.clone(),
            Stretch { directions: basis * vectors.subcols(0, rank), sizes },
        ))
    }

    /// Aᵀg for each column.
    pub(crate) fn whiten_gradients(&self, gradients: Mat<f64>) -> Mat<f64> {
        match &self.0 {
            Factor::Scaled(scales, stretch) => stretch.power(1, scaled(scales, 1, gradients)),
            Factor::Dense(factor) => factor.transpose() * gradients,
        }
    }

    /// A⁻ᵀh for each column: the inverse of `whiten_gradients`.
    pub(crate) fn raw_gradients(&self, whitened: Mat<f64>) -> Mat<f64> {
        match &self.0 {
            Factor::Scaled(scales, stretch) => scaled(scales, -1, stretch.power(-1, whitened)),
            Factor::Dense(factor) => factor.partial_piv_lu().solve_transpose(whitened),
        }
    }

    /// A diagonal metric with each scale multiplied by its factor.
    pub(crate) fn rescaled(&self, factors: impl Iterator<Item = f64>) -> Self {
        let scales = self.factors().values.into_iter().zip(factors).map(|(scale, by)| scale * by);
        Self(Factor::Scaled(scales.collect(), Stretch::none(self.dim())))
    }

    /// The metric whose factor is A times `matrix`.
    pub(super) fn times(&self, matrix: Mat<f64>) -> Self {
        Self(Factor::Dense(self.colour(matrix)))
    }

    /// log |det A|: the volume of a mode that this metric fits.
    pub(crate) fn log_determinant(&self) -> f64 {
        match &self.0 {
            Factor::Scaled(scales, stretch) => {
                scales.iter().chain(&stretch.sizes).map(|x| x.ln()).sum()
            }
            Factor::Dense(factor) => {
                let lu = factor.partial_piv_lu();
                (0..factor.nrows()).map(|i| lu.U()[(i, i)].abs().ln()).sum()
            }
        }
    }
}

/// Each row of `points` times its scale to this power.
pub(super) fn scaled(scales: &[f64], exponent: i32, mut points: Mat<f64>) -> Mat<f64> {
    let factors: Vec<f64> = scales.iter().map(|scale| scale.powi(exponent)).collect();
    for column in points.col_iter_mut() {
        faer::zip!(column, ColRef::from_slice(&factors)).for_each(|faer::unzip!(x, by)| *x *= by);
    }
    points
}

/// A matrix as the number of its rows, and its columns.
mod by_column {
    use faer::Mat;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(matrix: &Mat<f64>, to: S) -> Result<S::Ok, S::Error> {
        (matrix.nrows(), Vec::from_iter((0..matrix.ncols()).map(|j| matrix.col_as_slice(j))))
            .serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Mat<f64>, D::Error> {
        let (rows, columns) = <(usize, Vec<Vec<f64>>)>::deserialize(from)?;
        match columns.iter().all(|column| column.len() == rows) {
            true => Ok(Mat::from_fn(rows, columns.len(), |i, j| columns[j][i])),
            false => Err(serde::de::Error::custom("a matrix is ragged")),
        }
    }
}
