//! Moving the particles of a population after it has been resampled. No particle is ever replaced.

use super::WarmUp;
use crate::adapt::{cloud, quantile};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::kernel::Mode;

/// Particles have forgotten their starts when doubling their steps takes no coordinate this much farther.
/// Distances count by their roots, so that a few jumps between modes do not hide that. Diffusion gives
/// 2^¼ = 1.19, and this is a correlation of 0.2 with the start.
const LEVELLED: f64 = 1.095;
const STEADY: f64 = 0.8;

/// Particles that have not forgotten their starts may only be slow. If they are also this many times as
/// far apart as before, they had not found the target.
const SPREADING: f64 = 1.5;

/// Separate modes would ask for paths that reach from one to the next.
const MOST_WIDTH_IN_STEPS: f64 = 12.0;

const WATCHED: usize = 2048;

/// A probe follows so many particles, for so many snapshots so far apart.
const PROBES: usize = 256;
const SNAPSHOTS: usize = 64;
const STEPS_APART: usize = 16;

/// A probe's steps are this many times shorter, as the usual ones cannot enter a funnel's neck.
const SHORTENING: f64 = 4.0;

pub struct Stirred {
    pub ensemble: Ensemble,
    /// A coordinate in which the particles were still spreading out, or free to.
    pub spreading: Option<usize>,
}

impl WarmUp<'_> {
    /// Fits the metric, and the length of paths, to a selection of particles at `positions`.
    pub fn refit(&mut self, positions: &[f64]) -> Result<()> {
        let dim = self.chains.model.dim();
        let spacing = (positions.len() / dim / self.points_wanted()[1]).max(1);
        let chosen = Vec::from_iter(positions.chunks(dim).step_by(spacing)).concat();
        self.chains.place(&chosen, &vec![0.0; chosen.len() / dim])?;
        let points = self.chains.read()?;
        let points = points.select((0..points.chains()).filter(|&chain| points.is_valid(chain)));
        if points.chains() > 1 {
            let update = self.learn(&points, &points, self.chains.room)?;
            let metric = &self.chains.metric;
            self.tuner.step_size *= update.map_or(1.0, |update| update.step_factor);
            let width = cloud::width(metric.whiten(metric.columns(&points.positions)));
            self.tuner.width = width.min(MOST_WIDTH_IN_STEPS * self.tuner.step_size).max(1.0);
        }
        Ok(())
    }

    /// Snapshots of some of the particles in `ensemble` over many more steps, which reach places that a
    /// ladder has no time for.
    pub fn probe(&mut self, ensemble: &Ensemble) -> Result<Ensemble> {
        self.chains.restore(
            &ensemble.select((0..ensemble.chains()).step_by(ensemble.chains().div_ceil(PROBES))),
        )?;
        let (mut seen, mut trajectory) = (Ensemble::default(), self.tuner.trajectory());
        trajectory.step_size /= SHORTENING;
        while seen.chains() < SNAPSHOTS * self.chains.count
            && (seen.chains() == 0 || self.has_time())
        {
            self.chains.step(Mode::Sample, STEPS_APART, &trajectory)?;
            seen.extend(&self.chains.read()?, 0..self.chains.count);
        }
        Ok(seen)
    }

    /// A coordinate in which no force holds the particles together. In a proper target with no walls, the
    /// covariance of a coordinate with its gradient is −1.
    fn unconfined(&self, ensemble: &Ensemble) -> Option<usize> {
        let some =
            ensemble.select((0..ensemble.chains()).step_by(ensemble.chains().div_ceil(WATCHED)));
        let (metric, centre) = (&self.chains.metric, some.mean());
        let gradients = metric.raw_gradients(metric.columns(&some.gradients));
        (0..some.dim).find(|&i| {
            let products = (0..some.chains())
                .map(|chain| (some.position(chain)[i] - centre[i]) * gradients[(i, chain)]);
            let (sum, squares) =
                products.fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
            sum - 3.0 * squares.sqrt() > -0.25 * some.chains() as f64
        })
    }

    /// Takes exact steps from `positions` until they are forgotten, or up to about so many leaps.
    pub fn stir(&mut self, positions: &[f64], most_leaps: usize) -> Result<Stirred> {
        let dim = self.chains.model.dim();
        let count = positions.len() / dim;
        self.chains.place(positions, &vec![0.0; count])?;
        let (mut steps, mut leaps, mut before, mut has_walls) = (0, 0.0, vec![0.0; dim], false);
        loop {
            let step_size = self.tuner.step_size;
            for _ in 0..steps.max(2) {
                steps += 1;
                leaps += self.tuner.trajectory().mean_leaps();
                has_walls |= self
                    .step((4.0 / steps as f64).min(1.0))?
                    .iter()
                    .any(|tally| tally.invalid > 0.0);
            }
            let (ensemble, mut distances) = (self.chains.read()?, vec![0.0; dim]);
            for chain in (0..count).step_by(count.div_ceil(WATCHED)) {
                let moves = ensemble.position(chain).iter().zip(&positions[chain * dim..]);
                distances
                    .iter_mut()
                    .zip(moves)
                    .for_each(|(sum, (to, from))| *sum += (to - from).abs().sqrt());
            }
            let growth =
                |i: usize| if before[i] > 0.0 { distances[i] / before[i] } else { f64::INFINITY };
            let worst = (0..dim).max_by(|&a, &b| growth(a).total_cmp(&growth(b))).unwrap_or(0);
            // A step that has shrunk takes them no farther either.
            let is_level = growth(worst) < LEVELLED && self.tuner.step_size > STEADY * step_size;
            if is_level || 2.0 * leaps > most_leaps as f64 || !self.has_time() {
                let width = |positions: &[f64]| {
                    let [low, high] = [0.05, 0.95].map(|share| {
                        quantile(positions[worst..].iter().step_by(dim).copied(), share)
                    });
                    high - low
                };
                let is_spreading =
                    !is_level && width(&ensemble.positions) > SPREADING * width(positions);
                let spreading = is_spreading
                    .then_some(worst)
                    .or_else(|| if has_walls { None } else { self.unconfined(&ensemble) });
                return Ok(Stirred { ensemble, spreading });
            }
            before = distances;
        }
    }
}
