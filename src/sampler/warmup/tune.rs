//! Exact steps of one shared size, in windows that each end with a better metric.

use super::WarmUp;
use crate::adapt::{Cloud, StepSizeTuner, median};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::kernel::Mode;

const WINDOWS: [usize; 7] = [8, 8, 16, 32, 64, 128, 256];

/// The search is not exact, so this many windows always follow it.
const LEAST_WINDOWS: usize = 5;

/// The metric has settled when no direction changes by this factor.
const SETTLED: f64 = 1.5;

/// Steps at the end for the step size alone.
const LAST_STEPS: usize = 24;

/// A chain this many robust standard deviations farther out than the median is lost.
const STRAY: f64 = 6.0;

impl WarmUp<'_> {
    /// Tunes the chains, which stand at `ensemble`, and returns the step size. With a `length`, it
    /// takes exactly that many steps.
    pub(super) fn tune(&mut self, ensemble: &Ensemble, length: Option<usize>) -> Result<f64> {
        let mut tuner = StepSizeTuner { step_size: median(ensemble.step_sizes()) };
        let last_steps = length.map_or(LAST_STEPS, |length| LAST_STEPS.min(length.div_ceil(2)));
        let mut left = length.map_or(usize::MAX, |length| length - last_steps);
        for (count, window) in (1..).zip(WINDOWS) {
            if window > left || !self.has_time() {
                break;
            }
            left -= window;
            let change = self.window(window, &mut tuner)?;
            if length.is_none() && count >= LEAST_WINDOWS && change < SETTLED {
                break;
            }
        }
        if length.is_some() {
            self.burn(left, tuner.step_size)?;
        }
        for step in 0..last_steps {
            let tallies = self.chains.step(Mode::Sample, 1, tuner.step_size)?;
            tuner.update(&tallies, (4.0 / (step + 1) as f64).min(1.0));
        }
        Ok(tuner.step_size)
    }

    /// Returns the greatest factor by which the metric changed.
    fn window(&mut self, steps: usize, tuner: &mut StepSizeTuner) -> Result<f64> {
        let snapshots = self.points_wanted()[1].div_ceil(self.chains.count);
        let spacing = (steps / 2 / snapshots).max(1);
        let mut moves = vec![0.0; self.chains.count];
        let (mut points, mut last) = (Ensemble::default(), Ensemble::default());
        for left in (0..steps).rev() {
            let tallies = self.chains.step(Mode::Sample, 1, tuner.step_size)?;
            tuner.update(&tallies, 1.0);
            moves.iter_mut().zip(&tallies).for_each(|(moves, tally)| *moves += tally.moves);
            if left < steps / 2 && left % spacing == 0 && left / spacing < snapshots {
                last = self.chains.read()?;
                points.extend(&last, 0..last.chains());
            }
        }
        let lost = self.lost(&last, &moves);
        let last = self.replace(&last, |chain| lost[chain]);
        let update = self.learn(&points, &last, true)?;
        tuner.step_size *= update.as_ref().map_or(1.0, |update| update.step_factor);
        Ok(update.map_or(1.0, |update| update.change))
    }

    /// Which chains never moved or lie far out, where such chains are the exception.
    fn lost(&self, ensemble: &Ensemble, moves: &[f64]) -> Vec<bool> {
        let distances =
            Cloud::new(&self.chains.metric, &ensemble.positions, &ensemble.gradients).distances();
        let middle = median(distances.iter().copied());
        let deviation = 1.4826 * median(distances.iter().map(|distance| (distance - middle).abs()));
        let if_rare = |flags: Vec<bool>, share: f64| {
            let is_rare =
                (flags.iter().filter(|&&flag| flag).count() as f64) < share * flags.len() as f64;
            flags.into_iter().map(move |flag| flag && is_rare)
        };
        let stuck = if_rare(moves.iter().map(|&moves| moves == 0.0).collect(), 0.5);
        let strays =
            if_rare(distances.iter().map(|&d| d > middle + STRAY * deviation).collect(), 0.05);
        stuck.zip(strays).map(|(is_stuck, is_stray)| is_stuck || is_stray).collect()
    }
}
