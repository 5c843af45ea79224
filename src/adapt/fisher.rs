//! The metric that makes a sample of positions and gradients look most like a standard normal.
//!
//! It minimises the Fisher divergence: Σ is the geometric mean of the positions' covariance and the
//! inverse of the gradients'. For a Gaussian that is exact from any spread of points, so the chains
//! need not have converged.

use faer::{Mat, MatRef, Side};

use super::cloud::{weighted, weights};
use super::metric::{Factor, MAX_RANK, Metric, MetricForm, Stretch, scaled};
use super::spectrum::{Spectrum, halves, norms, row_norms, widest};
use super::{median, quantile};

/// No update stretches a direction by more than this, or shrinks it by more.
const GREATEST_STRETCH: f64 = 1e4;

/// A low-rank metric leaves out directions that it would stretch by less than this.
const LEAST_STRETCH: f64 = 1.5;

/// A fit in some directions needs this many points for each. Snapshots repeat points, so two is few.
pub const POINTS_A_DIRECTION: usize = 3;

/// Positions and gradients, whitened by `metric`, centred and weighted.
pub struct Sample<'a> {
    metric: &'a Metric,
    positions: Mat<f64>,
    gradients: Mat<f64>,
}

/// A better metric.
pub struct Update {
    pub metric: Metric,
    /// What step sizes must be multiplied by to suit it.
    pub step_factor: f64,
    /// The greatest factor by which directions grew or shrank, but for one in a hundred.
    pub change: f64,
}

impl<'a> Sample<'a> {
    /// `gradients` are already whitened by `metric`; `positions` are not.
    pub fn new(metric: &'a Metric, positions: &[f64], gradients: &[f64]) -> Self {
        let both = [metric.whiten(metric.columns(positions)), metric.columns(gradients)];
        let [first, second] = both.each_ref().map(weights);
        let least: Vec<f64> = first.iter().zip(second).map(|(a, b)| a.min(b)).collect();
        let [positions, gradients] = both.map(|points| weighted(points, &least));
        Self { metric, positions, gradients }
    }

    /// The most that any direction could be stretched after the best diagonal fit. One that wants a
    /// factor s adds (s − 1/s)² to the divergence.
    pub fn greatest_gain(&self) -> f64 {
        let sizes = diagonal_stretch(&self.positions, &self.gradients);
        let misfit =
            scaled(&sizes, -1, self.positions.clone()) + scaled(&sizes, 1, self.gradients.clone());
        let half = misfit.norm_l2() / 2.0;
        half + half.hypot(1.0)
    }

    /// The next metric, of this form or, if the last was dense, of that. `None` if the points are
    /// degenerate.
    pub fn fit(&self, form: MetricForm) -> Option<Update> {
        let Self { metric: old, positions, gradients } = self;
        let (metric, sizes) = match (form, &old.0) {
            (MetricForm::Dense, _) => {
                let stretch = dense_stretch(positions.as_ref(), gradients.as_ref())?;
                (old.times(stretch.map(|size| size)), stretch.values)
            }
            (_, Factor::Dense(_)) => {
                let sizes = diagonal_stretch(positions, gradients);
                (old.times(scaled(&sizes, 1, Mat::identity(old.dim(), old.dim()))), sizes)
            }
            (_, Factor::Scaled(scales, stretch)) => {
                // Stretches do not compose, so the old one is undone and fitted anew.
                let positions = stretch.power(1, positions.clone());
                let gradients = stretch.power(-1, gradients.clone());
                let sizes = diagonal_stretch(&positions, &gradients);
                let stretch = (form == MetricForm::LowRank).then(|| {
                    low_rank(&scaled(&sizes, -1, positions), &scaled(&sizes, 1, gradients))
                });
                let scales = scales.iter().zip(&sizes).map(|(scale, size)| scale * size).collect();
                let stretch = stretch.flatten().unwrap_or_else(|| Stretch::none(old.dim()));
                (Metric(Factor::Scaled(scales, stretch)), sizes)
            }
        };
        let whitened = metric.whiten_gradients(old.raw_gradients(gradients.clone()));
        let step_factor = median(norms(gradients.as_ref())) / median(norms(whitened.as_ref()));
        let change = quantile(sizes.iter().map(|size| size.max(size.recip())), 0.99);
        (step_factor.is_finite() && step_factor > 0.0).then_some(Update {
            metric,
            step_factor,
            change,
        })
    }
}

fn limited(stretch: f64) -> f64 {
    if stretch.is_nan() { 1.0 } else { stretch.clamp(GREATEST_STRETCH.recip(), GREATEST_STRETCH) }
}

fn diagonal_stretch(positions: &Mat<f64>, gradients: &Mat<f64>) -> Vec<f64> {
    let spreads = row_norms(positions).into_iter().zip(row_norms(gradients));
    // Where the gradient hardly varies, as on an exponential slope, the ratio says nothing, and the
    // positions' own spread is the guide.
    let stretch = |(x, g): (f64, f64)| (x / g).sqrt().min(10.0 * x.max(1.0));
    spreads.map(|spread| if spread.0 > 0.0 { limited(stretch(spread)) } else { 1.0 }).collect()
}

/// The square root of L⁻ᵀ (Lᵀ P L)½ L⁻¹, for covariances P of positions and LLᵀ of gradients.
fn dense_stretch(positions: MatRef<f64>, gradients: MatRef<f64>) -> Option<Spectrum> {
    let [spread, slopes] = [positions, gradients].map(|points| {
        let mut gram = points * points.transpose();
        let dim = gram.nrows();
        let ridge = 1e-8 * (0..dim).map(|i| gram[(i, i)]).sum::<f64>() / dim as f64;
        (0..dim).for_each(|i| gram[(i, i)] += ridge);
        gram
    });
    let cholesky = slopes.llt(Side::Lower).ok()?;
    let root = cholesky.L();
    let mut factor =
        Spectrum::of(&(root.transpose() * spread * root))?.map(|value| value.powf(0.25));
    root.transpose().solve_upper_triangular_in_place(&mut factor);
    let mut mean = Spectrum::of(&(&factor * factor.transpose()))?;
    mean.values.iter_mut().for_each(|value| *value = limited(value.sqrt()));
    Some(mean)
}

/// The dense fit within the directions where positions spread most, which are too wide, and those
/// where gradients do, which are too narrow.
fn low_rank(positions: &Mat<f64>, gradients: &Mat<f64>) -> Option<Stretch> {
    let ([chosen_x, x], [chosen_g, g]) = (halves(positions), halves(gradients));
    let count = MAX_RANK.min(x.ncols() / POINTS_A_DIRECTION) / 2;
    let [wide, narrow] =
        (count > 0).then(|| [chosen_x, chosen_g].map(|half| widest(half.as_ref(), count)))?;
    let basis = faer::concat![[wide, narrow]].qr().compute_thin_Q();
    let fit = dense_stretch((basis.transpose() * x).as_ref(), (basis.transpose() * g).as_ref())?;
    let is_kept = |&k: &usize| fit.values[k].max(fit.values[k].recip()) > LEAST_STRETCH;
    let kept: Vec<usize> = (0..fit.values.len()).filter(is_kept).collect();
    let vectors = Mat::from_fn(basis.ncols(), kept.len(), |i, k| fit.vectors[(i, kept[k])]);
    Some(Stretch {
        directions: basis * vectors,
        sizes: kept.iter().map(|&k| fit.values[k]).collect(),
    })
}

#[cfg(test)]
mod tests {
    use faer::linalg::solvers::DenseSolveCore;
    use rand::prelude::*;

    use super::*;

    /// The fit to a centred Gaussian, and its covariance whitened by that fit.
    fn fit(covariance: &Mat<f64>, points: &Mat<f64>, form: MetricForm) -> (Metric, Spectrum) {
        let gradients = -(covariance.partial_piv_lu().inverse() * points);
        let flat = |m: &Mat<f64>| m.col_iter().flat_map(|c| c.iter().copied()).collect::<Vec<_>>();
        let unit = Metric::unit(points.nrows());
        let metric = Sample::new(&unit, &flat(points), &flat(&gradients)).fit(form).unwrap().metric;
        let whitened = metric.whiten(metric.whiten(covariance.clone()).transpose().to_owned());
        (metric, Spectrum::of(&whitened).unwrap())
    }

    #[test]
    fn a_gaussian_is_fitted_exactly_from_any_spread_of_points() {
        for seed in 0..20 {
            let mut rng = StdRng::seed_from_u64(seed);
            let root =
                Mat::from_fn(5, 5, |i, j| rng.random::<f64>() + if i == j { 1.0 } else { -0.5 });
            let points = Mat::from_fn(5, 40, |i, _| 7.0 + (i + 1) as f64 * rng.random::<f64>());
            let (_, left) = fit(&(&root * root.transpose()), &points, MetricForm::Dense);
            assert!(
                left.values.iter().all(|value| (value - 1.0).abs() < 1e-4),
                "{:?}",
                left.values
            );
        }
    }

    #[test]
    fn a_low_rank_fit_finds_a_wide_and_a_narrow_direction_among_many() {
        let dim = 400;
        let sign = |i: usize, k: usize| if k == 1 && i % 2 == 1 { -0.05 } else { 0.05 };
        let truth = Stretch { directions: Mat::from_fn(dim, 2, sign), sizes: vec![10.0, 0.1] };
        for seed in 0..5 {
            let mut rng = StdRng::seed_from_u64(seed);
            let noise = Mat::from_fn(dim, 512, |_, _| rng.sample(rand_distr::StandardNormal));
            let covariance = truth.power(2, Mat::identity(dim, dim));
            let (metric, left) = fit(&covariance, &truth.power(1, noise), MetricForm::LowRank);
            assert!(metric.factors().rank <= 4);
            let condition = left.values[dim - 1] / left.values[0];
            assert!(condition < 20.0, "seed {seed}: from 10,000 to {condition}");
        }
    }
}
