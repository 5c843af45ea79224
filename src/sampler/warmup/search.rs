//! The way in from the starts: each chain has a step size of its own, and the leaders set the metric.

use super::WarmUp;
use crate::adapt::{MetricForm, quantile};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::kernel::{Mode, Trajectory};

/// Steps between updates of the metric.
const WINDOW: usize = 5;

const LEAST_STEPS: usize = 50;
const MOST_STEPS: usize = 300;

/// From here on only the leaders need have settled.
const PATIENT_STEPS: usize = 150;

/// The log density must be level over this many windows.
const LEVEL_WINDOWS: usize = 4;

/// A dense fit takes about this many operations, times the cube of the dimension. Where that is more
/// than a window's steps take, some windows do without.
const DENSE_FIT_WORK: usize = 50;

/// The share of chains, the worst, that the metric ignores.
const IGNORED: f64 = 0.25;

impl WarmUp<'_> {
    /// Runs the chains until their log densities level off.
    pub(super) fn search(&mut self, limit: Option<usize>) -> Result<Ensemble> {
        let mut ensemble = self.chains.read()?;
        for chain in 0..ensemble.chains() {
            let steepness = ensemble.squared_gradient(chain).powf(0.25);
            ensemble.tallies[chain].step_size = (0.3 / steepness).min(1.0);
        }
        self.chains.restore(&ensemble)?;
        let tolerance = 0.5 + 0.5 * spread(&ensemble);
        let fit_work = DENSE_FIT_WORK * ensemble.dim.pow(3);
        let dense_spacing = fit_work.div_ceil(WINDOW * self.chains.leap_work()).min(LEVEL_WINDOWS);
        let mut levels: Vec<[f64; 2]> = Vec::new();
        for window in 1..=limit.unwrap_or(MOST_STEPS).min(MOST_STEPS) / WINDOW {
            let points;
            (points, ensemble) = self.explore()?;
            let is_dense =
                window > 2 && self.chains.room == MetricForm::Dense && window % dense_spacing == 0;
            self.learn(
                &points,
                &ensemble,
                if is_dense { MetricForm::Dense } else { MetricForm::Diagonal },
            )?;
            let now = [0.5, 0.9].map(|share| level(&ensemble, share));
            let is_level =
                |i: usize| (now[i] - levels[window - 1 - LEVEL_WINDOWS][i]).abs() < tolerance;
            let steps = window * WINDOW;
            let is_done =
                steps >= LEAST_STEPS && is_level(1) && (is_level(0) || steps >= PATIENT_STEPS);
            if is_done || !self.has_time() {
                break;
            }
            levels.push(now);
        }
        self.chains.read()
    }

    /// One window: the better chains at as many of its last steps as a fit needs, and its end.
    fn explore(&mut self) -> Result<(Ensemble, Ensemble)> {
        let usable = (1.0 - IGNORED) * self.chains.count as f64;
        let snapshots = ((self.points_wanted()[0] as f64 / usable).ceil() as usize).min(WINDOW);
        let (mut points, mut last) = (Ensemble::default(), Ensemble::default());
        for snapshot in 0..snapshots {
            let steps = if snapshot == 0 { 1 + WINDOW - snapshots } else { 1 };
            let tallies = self.chains.step(Mode::Search, steps, &Trajectory::mala(0.0))?;
            last = self.chains.read()?;
            if snapshot == 0 {
                self.remember(&tallies, steps, quantile(last.step_sizes(), 0.5));
            }
            let least = level(&last, IGNORED);
            let better = (0..last.chains()).filter(|&c| last.tallies[c].log_density >= least);
            self.gather(&mut points, &last, better.collect());
        }
        Ok((points, last))
    }
}

/// A quantile of the chains' log densities.
pub fn level(ensemble: &Ensemble, share: f64) -> f64 {
    quantile(ensemble.tallies.iter().map(|tally| tally.log_density), share)
}

/// A gap in log density that no two chains in one mode have.
pub fn margin(ensemble: &Ensemble) -> f64 {
    10.0 + 5.0 * spread(ensemble)
}

/// The standard deviation of a normal target's log density.
fn spread(ensemble: &Ensemble) -> f64 {
    (ensemble.dim as f64 / 2.0).sqrt()
}
