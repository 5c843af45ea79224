//! Updating the metric from snapshots of the chains.

use super::{WarmUp, may_be_dense};
use crate::adapt::{Cloud, Update};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::sampler::settings::MetricChoice;

/// Past this dimension a dense metric must be asked for: it would slow warm-up and every step.
pub const MOST_AUTO_DENSE_DIM: usize = 128;

/// A dense fit needs this many points a dimension. Snapshots repeat points, so two is too few.
const DENSE_POINTS: usize = 3;

/// `auto` turns dense when that changes the metric this many times more than a diagonal update.
const DENSE_GAIN: f64 = 1.6;

pub fn learns(choice: &MetricChoice) -> bool {
    matches!(choice, MetricChoice::Auto | MetricChoice::Diagonal | MetricChoice::Dense)
}

impl WarmUp<'_> {
    /// How many points a fit needs at the least, and how many are worth having.
    pub(super) fn points_wanted(&self) -> [usize; 2] {
        let model = &self.chains.model;
        let least = if may_be_dense(model, self.metric) { DENSE_POINTS * model.dim() } else { 1 };
        [least, (4 * least).max(1024)]
    }

    /// Fits the metric to `points` and places the chains at `ensemble` under it, with step sizes
    /// rescaled to suit.
    pub(super) fn learn(
        &mut self,
        points: &Ensemble,
        ensemble: &Ensemble,
        allows_dense: bool,
    ) -> Result<Option<Update>> {
        let update = self.fit(points, allows_dense);
        let mut step_sizes = ensemble.step_sizes();
        if let Some(update) = &update {
            self.chains.metric = update.metric.clone();
            step_sizes.iter_mut().for_each(|step_size| *step_size *= update.step_factor);
        }
        self.chains.place(&ensemble.positions, &step_sizes)?;
        Ok(update)
    }

    fn fit(&self, points: &Ensemble, allows_dense: bool) -> Option<Update> {
        if !learns(self.metric) {
            return None;
        }
        let (metric, [least, most]) = (&self.chains.metric, self.points_wanted());
        let used = points.select((0..points.chains()).step_by(points.chains().div_ceil(2 * most)));
        let cloud = Cloud::new(metric, &used.positions, &used.gradients);
        let can_be_dense =
            allows_dense && may_be_dense(&self.chains.model, self.metric) && used.chains() >= least;
        let diagonal = cloud.fit(metric, false);
        let Some(dense) = can_be_dense.then(|| cloud.fit(metric, true)).flatten() else {
            return diagonal;
        };
        let must_pay = matches!(self.metric, MetricChoice::Auto) && !metric.is_dense();
        diagonal.filter(|d| must_pay && dense.change < DENSE_GAIN * d.change).or(Some(dense))
    }
}
