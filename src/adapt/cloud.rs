//! Robust centring and weighting of points, which are the columns of a matrix.

use faer::{Col, Mat};

use super::median;
use super::spectrum::{halves, row_norms, widest};

/// Points farther than this many median distances from the centre lose weight.
const OUTLIER_DISTANCE: f64 = 3.0;

/// The centre serves only to tell outliers, so a few points place it well enough.
const CENTRE_POINTS: usize = 64;

/// The median of each coordinate, over an even selection of the points.
pub fn centre(points: &Mat<f64>) -> Col<f64> {
    let spacing = points.ncols().div_ceil(CENTRE_POINTS) | 1;
    points.row_iter().map(|row| median(row.iter().step_by(spacing).copied())).collect()
}

pub fn mean(points: &Mat<f64>) -> Col<f64> {
    points * Col::full(points.ncols(), (points.ncols() as f64).recip())
}

pub fn centred(mut points: Mat<f64>, centre: &Col<f64>) -> Mat<f64> {
    points.col_iter_mut().for_each(|mut point| point -= centre);
    points
}

/// Each point's distance from the centre of all.
pub fn distances(points: &Mat<f64>) -> Vec<f64> {
    let centre = centre(points);
    points.col_iter().map(|point| (point - &centre).squared_norm_l2().sqrt()).collect()
}

/// 1 for most points, and less for outliers, which it draws in to the limit.
pub(super) fn weights(points: &Mat<f64>) -> Vec<f64> {
    let distances = distances(points);
    let limit = OUTLIER_DISTANCE * median(distances.iter().copied());
    distances.into_iter().map(|d| if limit > 0.0 { (limit / d).min(1.0) } else { 1.0 }).collect()
}

/// The points less their weighted mean, times their weights: its Gram matrix is their covariance.
pub(super) fn weighted(mut points: Mat<f64>, weights: &[f64]) -> Mat<f64> {
    let total: f64 = weights.iter().map(|w| w * w).sum();
    let mean = &points * Col::from_fn(weights.len(), |j| weights[j] * weights[j] / total);
    let scale = total.sqrt().recip();
    for (point, weight) in points.col_iter_mut().zip(weights) {
        faer::zip!(point, &mean)
            .for_each(|faer::unzip!(x, mean)| *x = (*x - *mean) * weight * scale);
    }
    points
}

/// The standard deviation of `points` in the direction where it is greatest.
pub fn width(points: Mat<f64>) -> f64 {
    let weights = weights(&points);
    let points = weighted(points, &weights);
    let [chosen, measured] = halves(&points);
    let along = widest(chosen.as_ref(), 4).transpose() * measured;
    let directions = row_norms(&along).into_iter().map(|size| size * 2f64.sqrt());
    directions.chain(row_norms(&points)).fold(0.0, f64::max)
}
