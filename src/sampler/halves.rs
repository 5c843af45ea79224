//! The ensemble sampler (Leimkuhler, Matthews and Weare 2018). It is exact, and affine invariant.
//!
//! One half of the chains stands still, and its covariance is the metric of the other's MALA steps. Then
//! they change places.

use crate::adapt::{Metric, cloud};
use crate::backend::{Backend, Ensemble, Outcome, Plan};
use crate::error::{Error, Result};
use crate::kernel::Tally;
use crate::math::row::TILE;

/// The steps of a turn, where no draws are kept. Otherwise a stretch is one turn.
const TURN: u32 = 32;

/// A covariance gains little from more chains than this many for each coordinate, or than the second.
pub const CHAINS_A_COORDINATE: usize = 8;
const AMPLE_CHAINS: usize = 256;

pub struct Halves {
    halves: [Box<dyn Backend>; 2],
    /// The metric that each half last had.
    metrics: [Metric; 2],
    /// The caller's metric, which serves while a half's points span too few directions.
    given: Metric,
    first_count: usize,
}

/// The chains of the first half, which are whole tiles so that the draws of both can be joined.
fn first_count(chains: usize) -> usize {
    (chains / 2 / TILE).max(1) * TILE
}

/// Refuses too few chains.
pub fn check(chains: usize, dim: usize) -> Result<()> {
    let least = 2 * (2 * dim).next_multiple_of(TILE);
    (chains >= least).then_some(()).ok_or_else(|| {
        let cause =
            format!("half of {chains} chains cannot give a covariance of {dim} coordinates");
        Error::input(cause, format!("use `--chains {least}` or more"))
    })
}

impl Halves {
    /// `start` makes the back end of half 0 or 1, for so many chains.
    pub fn new(
        chains: usize,
        dim: usize,
        mut start: impl FnMut(u64, usize) -> Result<Box<dyn Backend>>,
    ) -> Result<Self> {
        check(chains, dim)?;
        let room = chains / 2 + TILE;
        let given = Metric::unit(dim);
        Ok(Self {
            halves: [start(0, room)?, start(1, room)?],
            metrics: [given.clone(), given.clone()],
            given,
            first_count: 0,
        })
    }

    fn covariance(&mut self, half: usize) -> Result<Metric> {
        let count = AMPLE_CHAINS.max(CHAINS_A_COORDINATE * self.given.dim());
        let points = self.given.columns(&self.halves[half].read(count)?.positions);
        let (mean, share) = (cloud::mean(&points), (points.ncols() as f64).recip());
        let points = cloud::centred(points, &mean);
        Ok(Metric::of_covariance(&(&points * points.transpose() * share))
            .unwrap_or_else(|| self.given.clone()))
    }
}

impl Backend for Halves {
    fn place(&mut self, positions: &[f64], step_sizes: &[f64], metric: &Metric) -> Result<()> {
        self.first_count = first_count(step_sizes.len());
        (self.given, self.metrics) = (metric.clone(), [metric.clone(), metric.clone()]);
        let (positions, step_sizes) = (
            positions.split_at(self.first_count * metric.dim()),
            step_sizes.split_at(self.first_count),
        );
        self.halves[0].place(positions.0, step_sizes.0, metric)?;
        self.halves[1].place(positions.1, step_sizes.1, metric)
    }

    fn advance(&mut self, plan: &Plan) -> Result<Outcome> {
        let length = if plan.thin == 0 { TURN } else { plan.steps };
        let mut whole = Outcome::default();
        for done in (0..plan.steps).step_by(length as usize) {
            let turn = Plan {
                first_step: plan.first_step + done,
                steps: length.min(plan.steps - done),
                ..*plan
            };
            let earlier = std::mem::take(&mut whole.tallies);
            for half in [0, 1] {
                self.metrics[half] = self.covariance(1 - half)?;
                let own = self.halves[half].read(usize::MAX)?;
                self.halves[half].place(&own.positions, &own.step_sizes(), &self.metrics[half])?;
                let Outcome { tallies, kept } = self.halves[half].advance(&turn)?;
                whole.tallies.extend(
                    tallies.into_iter().map(|tally| Tally { leaps: tally.leaps + 1.0, ..tally }),
                );
                whole.kept.extend(kept);
            }
            whole
                .tallies
                .iter_mut()
                .zip(&earlier)
                .for_each(|(tally, earlier)| tally.include(earlier));
        }
        Ok(whole)
    }

    /// A half is placed anew at each turn, so its positions are all of its state.
    fn overwrite(&mut self, _: &Ensemble) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, count: usize) -> Result<Ensemble> {
        let mut all = Ensemble::default();
        for (half, count) in [count, count.saturating_sub(self.first_count)].into_iter().enumerate()
        {
            let mut own = self.halves[half].read(count)?;
            let raw = self.metrics[half].raw_gradients(self.given.columns(&own.gradients));
            own.gradients = self
                .given
                .whiten_gradients(raw)
                .col_iter()
                .flat_map(|column| column.iter().copied())
                .collect();
            all.extend(&own, 0..own.chains());
        }
        Ok(all)
    }
}
