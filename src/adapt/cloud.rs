//! Robust centring and weighting of points, which are the columns of a matrix.

use faer::{Col, Mat};

use super::median;
use super::spectrum::{halves, norms, widest};

/// Points farther than this many median distances from the centre lose weight.
const OUTLIER_DISTANCE: f64 = 3.0;

/// The median of each coordinate.
pub fn centre(points: &Mat<f64>) -> Col<f64> {
    points.row_iter().map(|row| median(row.iter().copied())).collect()
}

pub fn centred(mut points: Mat<f64>, centre: &Col<f64>) -> Mat<f64> {
    points.col_iter_mut().for_each(|mut point| point -= centre);
    points
}

/// Each point's distance from the centre of all.
pub fn distances(points: &Mat<f64>) -> Vec<f64> {
    norms(centred(points.clone(), &centre(points)).as_ref())
}

/// 1 for most points, and less for outliers, which it draws in to the limit.
pub(super) fn weights(points: &Mat<f64>) -> Vec<f64> {
    let distances = distances(points);
    let limit = OUTLIER_DISTANCE * median(distances.iter().copied());
    distances.into_iter().map(|d| if limit > 0.0 { (limit / d).min(1.0) } else { 1.0 }).collect()
}

/// The points less their weighted mean, times their weights: its Gram matrix is their covariance.
pub(super) fn weighted(points: &Mat<f64>, weights: &[f64]) -> Mat<f64> {
    let total: f64 = weights.iter().map(|w| w * w).sum();
    let mean = points * Col::from_fn(weights.len(), |j| weights[j] * weights[j] / total);
    let scale = total.sqrt().recip();
    Mat::from_fn(points.nrows(), points.ncols(), |i, j| {
        (points[(i, j)] - mean[i]) * weights[j] * scale
    })
}

/// The standard deviation of `points` in the direction where it is greatest.
pub fn width(points: &Mat<f64>) -> f64 {
    let points = weighted(points, &weights(points));
    let [chosen, measured] = halves(&points);
    let along = widest(chosen.as_ref(), 4).transpose() * measured;
    let directions = norms(along.transpose()).into_iter().map(|size| size * 2f64.sqrt());
    directions.chain(norms(points.transpose())).fold(0.0, f64::max)
}
