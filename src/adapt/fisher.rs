//! The metric that makes a cloud of positions and gradients look most like a standard normal.
//!
//! It minimises the Fisher divergence: Σ is the geometric mean of the positions' covariance and the
//! inverse of the gradients'. For a Gaussian that is exact from any spread of points, so the chains
//! need not have converged.

use faer::{Mat, MatRef, Side};

use super::median;
use super::metric::{Factor, Metric, columns};

/// Points farther than this many median distances from the centre lose weight.
const OUTLIER_DISTANCE: f64 = 3.0;

/// No update stretches a direction by more than this, or shrinks it by more.
const GREATEST_STRETCH: f64 = 1e4;

/// Whitened positions and gradients, one point a column, centred on their medians.
pub struct Cloud {
    positions: Mat<f64>,
    gradients: Mat<f64>,
}

/// A better metric.
pub struct Update {
    pub metric: Metric,
    /// What step sizes must be multiplied by to suit it.
    pub step_factor: f64,
    /// The greatest factor by which any direction grew or shrank.
    pub change: f64,
}

impl Cloud {
    /// `gradients` are already whitened by `metric`; `positions` are not.
    pub fn new(metric: &Metric, positions: &[f64], gradients: &[f64]) -> Self {
        let centred = |mut points: Mat<f64>| {
            for row in points.row_iter_mut() {
                let centre = median(row.as_ref().iter().copied());
                row.iter_mut().for_each(|x| *x -= centre);
            }
            points
        };
        let gradients = columns(gradients, metric.dim()).to_owned();
        Self { positions: centred(metric.whiten(positions)), gradients: centred(gradients) }
    }

    /// Each point's whitened distance from the centre.
    pub fn distances(&self) -> Vec<f64> {
        norms(self.positions.as_ref())
    }

    /// The fit that follows `metric`, which the cloud was whitened by. A dense fit needs at least two
    /// points a dimension. `None` if the points are degenerate.
    pub fn fit(&self, metric: &Metric, dense: bool) -> Option<Update> {
        let weights = self.weights();
        let [positions, gradients] =
            [&self.positions, &self.gradients].map(|x| weighted(x, &weights));
        let (stretch, sizes) = if dense {
            dense_stretch(&positions, &gradients)?
        } else {
            let scales = diagonal_stretch(&positions, &gradients);
            (Factor::Diagonal(scales.clone()), scales)
        };
        let stretched = match &stretch {
            Factor::Diagonal(scales) => {
                faer::ColRef::from_slice(scales).as_diagonal() * &self.gradients
            }
            Factor::Dense(matrix) => matrix.transpose() * &self.gradients,
        };
        let step_factor =
            median(norms(self.gradients.as_ref())) / median(norms(stretched.as_ref()));
        let change = sizes.iter().map(|size| size.max(size.recip())).fold(1.0, f64::max);
        (step_factor.is_finite() && step_factor > 0.0).then(|| Update {
            metric: Metric(compose(&metric.0, stretch)),
            step_factor,
            change,
        })
    }

    fn weights(&self) -> Vec<f64> {
        let excess = |points: &Mat<f64>| {
            let distances = norms(points.as_ref());
            let limit = OUTLIER_DISTANCE * median(distances.iter().copied());
            distances
                .into_iter()
                .map(move |distance| if limit > 0.0 { distance / limit } else { 1.0 })
        };
        excess(&self.positions)
            .zip(excess(&self.gradients))
            .map(|(a, b)| a.max(b).max(1.0).recip())
            .collect()
    }
}

fn norms(points: MatRef<f64>) -> Vec<f64> {
    points.col_iter().map(|point| point.iter().map(|x| x * x).sum::<f64>().sqrt()).collect()
}

/// The points less their weighted mean, times their weights: its Gram matrix is a covariance.
fn weighted(points: &Mat<f64>, weights: &[f64]) -> Mat<f64> {
    let total: f64 = weights.iter().map(|w| w * w).sum();
    let mean = points * faer::Col::from_fn(weights.len(), |j| weights[j] * weights[j] / total);
    Mat::from_fn(points.nrows(), points.ncols(), |i, j| (points[(i, j)] - mean[i]) * weights[j])
}

fn limited(stretch: f64) -> f64 {
    if stretch.is_nan() { 1.0 } else { stretch.clamp(GREATEST_STRETCH.recip(), GREATEST_STRETCH) }
}

fn diagonal_stretch(positions: &Mat<f64>, gradients: &Mat<f64>) -> Vec<f64> {
    let points = positions.ncols() as f64;
    let spreads = norms(positions.transpose()).into_iter().zip(norms(gradients.transpose()));
    // Where the gradient hardly varies, as on an exponential slope, the ratio says nothing, and the
    // positions' own spread is the guide.
    let stretch = |(x, g): (f64, f64)| (x / g).sqrt().min(10.0 * (x / points.sqrt()).max(1.0));
    spreads.map(|spread| if spread.0 > 0.0 { limited(stretch(spread)) } else { 1.0 }).collect()
}

/// The square root of M = C⁻½ (C½ P C½)½ C⁻½, for covariances P of positions and C of gradients, and
/// its eigenvalues.
fn dense_stretch(positions: &Mat<f64>, gradients: &Mat<f64>) -> Option<(Factor, Vec<f64>)> {
    let [spread, slopes] = [positions, gradients].map(|points| {
        let mut gram = points * points.transpose();
        let dim = gram.nrows();
        let ridge = 1e-8 * (0..dim).map(|i| gram[(i, i)]).sum::<f64>() / dim as f64;
        (0..dim).for_each(|i| gram[(i, i)] += ridge);
        gram
    });
    let slopes = Spectrum::of(&slopes)?;
    let (root, inverse_root) = (slopes.map(f64::sqrt), slopes.map(|value| value.sqrt().recip()));
    let middle = Spectrum::of(&(&root * spread * &root))?.map(f64::sqrt);
    let mean = Spectrum::of(&(&inverse_root * middle * &inverse_root))?;
    let size = |value: f64| limited(value.sqrt());
    Some((Factor::Dense(mean.map(size)), mean.values.iter().copied().map(size).collect()))
}

fn compose(old: &Factor, stretch: Factor) -> Factor {
    let diagonal = |scales| faer::ColRef::from_slice(scales).as_diagonal();
    match (old, &stretch) {
        (Factor::Diagonal(a), Factor::Diagonal(b)) => {
            Factor::Diagonal(a.iter().zip(b).map(|(a, b)| a * b).collect())
        }
        (Factor::Diagonal(a), Factor::Dense(b)) => Factor::Dense(diagonal(a) * b),
        (Factor::Dense(a), Factor::Diagonal(b)) => Factor::Dense(a * diagonal(b)),
        (Factor::Dense(a), Factor::Dense(b)) => Factor::Dense(a * b),
    }
}

/// The eigendecomposition of a positive definite matrix.
struct Spectrum {
    vectors: Mat<f64>,
    values: Vec<f64>,
}

impl Spectrum {
    fn of(matrix: &Mat<f64>) -> Option<Self> {
        let eigen =
            matrix.is_all_finite().then(|| matrix.self_adjoint_eigen(Side::Lower).ok())??;
        let values: Vec<f64> = eigen.S().column_vector().iter().copied().collect();
        // Rounding can leave the least values at or below zero.
        let least = f64::EPSILON * values.last()?;
        let values = values.iter().map(|value| value.max(least)).collect();
        (least > 0.0).then(|| Self { vectors: eigen.U().to_owned(), values })
    }

    /// The matrix with `function` applied to each eigenvalue.
    fn map(&self, function: impl Fn(f64) -> f64) -> Mat<f64> {
        let values = faer::Col::from_fn(self.values.len(), |i| function(self.values[i]));
        &self.vectors * values.as_diagonal() * self.vectors.transpose()
    }
}

#[cfg(test)]
mod tests {
    use faer::linalg::solvers::DenseSolveCore;
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_gaussian_is_fitted_exactly_from_any_spread_of_points() {
        for seed in 0..20 {
            let mut rng = StdRng::seed_from_u64(seed);
            let root =
                Mat::from_fn(5, 5, |i, j| rng.random::<f64>() + if i == j { 1.0 } else { -0.5 });
            let covariance = &root * root.transpose();
            let points = Mat::from_fn(5, 40, |i, _| 7.0 + (i + 1) as f64 * rng.random::<f64>());
            let gradients = -(covariance.partial_piv_lu().inverse() * &points);
            let flat =
                |m: &Mat<f64>| m.col_iter().flat_map(|c| c.iter().copied()).collect::<Vec<_>>();
            let unit = Metric::unit(5);
            let update =
                Cloud::new(&unit, &flat(&points), &flat(&gradients)).fit(&unit, true).unwrap();
            let Factor::Dense(factor) = update.metric.0 else { panic!("the fit is dense") };
            let error = (&factor * factor.transpose() - &covariance).norm_max();
            assert!(error < 1e-4, "seed {seed}: {error}");
        }
    }
}
