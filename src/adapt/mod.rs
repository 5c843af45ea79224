//! Learning a preconditioner from many chains. All of it runs on the host in f64.

pub mod cloud;
mod fisher;
mod metric;
mod spectrum;

pub use fisher::{POINTS_A_DIRECTION, Sample, Update};
pub use metric::{Factors, MAX_DENSE_DIM, MAX_RANK, Metric, MetricForm};

/// The value below which `share` of `values` lie, to the nearest rank. NaN counts as greatest.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> =
        values.into_iter().map(|x| if x.is_nan() { f64::NAN } else { x }).collect();
    let rank = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The middle one of `values`.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}
