//! Exact steps of one shared trajectory, in windows that each end with a better metric.

use super::WarmUp;
use super::search::level;
use crate::adapt::{cloud, median};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::kernel::{Mode, Tally};

const WINDOWS: [usize; 7] = [8, 8, 16, 32, 64, 128, 256];

/// The metric has settled when no direction changes by this factor.
const SETTLED: f64 = 1.5;

/// The log density has settled when its median moves by less than this share of its quartile range.
const LEVEL: f64 = 0.4;

/// Steps at the end for the step size alone.
const LAST_STEPS: usize = 24;

/// A chain this many robust standard deviations farther out than the median is lost.
const STRAY: f64 = 6.0;

/// What a window saw.
pub(super) struct Window {
    /// The greatest factor by which the metric changed.
    change: f64,
    /// The quartiles of the log density.
    levels: [f64; 3],
}

impl WarmUp<'_> {
    /// Tunes until the metric and the log density settle, or for exactly `length` steps.
    pub(super) fn tune(&mut self, length: Option<usize>) -> Result<()> {
        // The search is not exact, and MALA needs more steps than the others to forget it.
        let least_windows = if self.tuner.sampler.acceptance().is_some() { 5 } else { 3 };
        let last_steps = length.map_or(LAST_STEPS, |length| LAST_STEPS.min(length.div_ceil(2)));
        let mut left = length.map_or(usize::MAX, |length| length - last_steps);
        let mut before = f64::NAN;
        for (count, steps) in (1..).zip(WINDOWS) {
            if steps > left || !self.has_time() {
                break;
            }
            left -= steps;
            let Window { change, levels: [low, middle, high] } = self.window(steps)?;
            let is_settled = change < SETTLED && (middle - before).abs() < LEVEL * (high - low);
            if length.is_none() && count >= least_windows && is_settled {
                break;
            }
            before = middle;
        }
        if length.is_some() {
            self.burn(left)?;
        }
        self.fix_step_size(last_steps)
    }

    /// Tunes again over `steps`, for chains that have proved slow.
    pub fn retune(&mut self, steps: usize) -> Result<()> {
        self.retunes += 1;
        self.window(steps)?;
        self.fix_step_size(2 * LAST_STEPS)?;
        self.audit()
    }

    pub(super) fn fix_step_size(&mut self, steps: usize) -> Result<()> {
        (1..=steps).try_for_each(|count| self.step((4.0 / count as f64).min(1.0)).map(drop))
    }

    pub(super) fn step(&mut self, gain: f64) -> Result<Vec<Tally>> {
        let tallies = self.chains.step(Mode::Sample, 1, &self.tuner.trajectory())?;
        self.remember(&tallies, 1, self.tuner.step_size);
        self.tuner.update(&tallies, gain);
        Ok(tallies)
    }

    pub(super) fn window(&mut self, steps: usize) -> Result<Window> {
        let snapshots = self.points_wanted()[1].div_ceil(self.chains.count);
        let spacing = (steps / 2 / snapshots).max(1);
        let mut moves = vec![0.0; self.chains.count];
        let (mut points, mut last) = (Ensemble::default(), Ensemble::default());
        for left in (0..steps).rev() {
            if left > 0 && !self.has_time() {
                continue;
            }
            let tallies = self.step(if steps - left <= 16 { 1.0 } else { 0.3 })?;
            moves.iter_mut().zip(&tallies).for_each(|(moves, tally)| *moves += tally.moves);
            if left < steps / 2 && left % spacing == 0 && left / spacing < snapshots {
                last = self.chains.read()?;
                self.gather(&mut points, &last, (0..last.chains()).collect());
            }
        }
        let lost = self.lost(&last, &moves);
        let last = self.replace(&last, |chain| lost[chain]);
        let update = self.learn(&points, &last, self.chains.room)?;
        let metric = &self.chains.metric;
        self.tuner.step_size *= update.as_ref().map_or(1.0, |update| update.step_factor);
        let width = cloud::width(metric.whiten(metric.columns(&points.positions)));
        // A learned metric makes no target narrower than a standard normal, but a fixed one may.
        self.tuner.width = width.max(if update.is_some() { 1.0 } else { self.tuner.step_size });
        Ok(Window {
            change: update.map_or(1.0, |update| update.change),
            levels: [0.25, 0.5, 0.75].map(|share| level(&points, share)),
        })
    }

    /// Which chains never moved or lie far out, where such chains are the exception.
    fn lost(&self, ensemble: &Ensemble, moves: &[f64]) -> Vec<bool> {
        let metric = &self.chains.metric;
        let distances = cloud::distances(&metric.whiten(metric.columns(&ensemble.positions)));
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
