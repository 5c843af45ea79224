//! Updating the metric from snapshots of the chains.

use super::WarmUp;
use crate::adapt::{MetricForm, POINTS_A_DIRECTION, Sample, Update};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::sampler::settings::MetricChoice;

/// `auto` turns dense when that changes the metric this many times more than a diagonal update.
const DENSE_GAIN: f64 = 1.6;

/// A fit gains little from more points than this. In many dimensions it gets fewer, down to a quarter,
/// so that they hold no more numbers than the second.
const AMPLE_POINTS: usize = 512;
const AMPLE_NUMBERS: usize = 1 << 20;

impl WarmUp<'_> {
    /// How many points a fit needs at the least, and how many are worth having.
    pub(super) fn points_wanted(&self) -> [usize; 2] {
        let is_dense = self.chains.room == MetricForm::Dense;
        let least = if is_dense { POINTS_A_DIRECTION * self.chains.model.dim() } else { 1 };
        let ample = (AMPLE_NUMBERS / self.chains.model.dim()).clamp(AMPLE_POINTS / 4, AMPLE_POINTS);
        [least, (4 * least).max(ample)]
    }

    /// Fits a metric of this form to `points`, and places the chains at `ensemble` under it, with
    /// step sizes rescaled to suit.
    pub(super) fn learn(
        &mut self,
        points: &Ensemble,
        ensemble: &Ensemble,
        form: MetricForm,
    ) -> Result<Option<Update>> {
        let update = self.settings.metric.is_learned().then(|| self.fit(points, form)).flatten();
        let mut step_sizes = ensemble.step_sizes();
        if let Some(update) = &update {
            self.chains.metric = update.metric.clone();
            step_sizes.iter_mut().for_each(|step_size| *step_size *= update.step_factor);
        }
        self.chains.place(&ensemble.positions, &step_sizes)?;
        Ok(update)
    }

    fn fit(&self, points: &Ensemble, form: MetricForm) -> Option<Update> {
        let metric = &self.chains.metric;
        let sample = Sample::new(metric, &points.positions, &points.gradients);
        let must_pay = matches!(self.settings.metric, MetricChoice::Auto) && metric.form() != form;
        if form == MetricForm::Diagonal || must_pay && sample.greatest_gain() < DENSE_GAIN {
            return sample.fit(MetricForm::Diagonal);
        } else if form == MetricForm::LowRank {
            return sample.fit(form);
        }
        let dense =
            (points.chains() >= self.points_wanted()[0]).then(|| sample.fit(form)).flatten();
        match dense {
            Some(dense) if !must_pay => Some(dense),
            Some(dense) => (sample.fit(MetricForm::Diagonal))
                .filter(|diagonal| dense.change < DENSE_GAIN * diagonal.change)
                .or(Some(dense)),
            None => sample.fit(MetricForm::Diagonal),
        }
    }

    /// Adds to `points` those of `chains`, or an even selection if they are more than a fit needs.
    pub(super) fn gather(&self, points: &mut Ensemble, ensemble: &Ensemble, chains: Vec<usize>) {
        let spacing = (chains.len() / self.points_wanted()[1]).max(1);
        points.extend(ensemble, chains.into_iter().step_by(spacing));
    }
}
