//! What the sampling phase sees of its chains.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::plan::Counts;
use super::settings::Settings;
use crate::backend::{Ensemble, Outcome};
use crate::cpu::Variables;
use crate::diagnostics::{ChainSums, Draws};
use crate::error::Result;
use crate::model::Model;

/// How many of the steepest points are remembered.
pub const STEEPEST: usize = 8;

/// The bytes for held draws, unless that leaves a variable fewer values than the second.
const MEMORY: usize = 128 << 20;
const LEAST_HELD: usize = 2048;

/// Thinned chains keep this many draws for each effective one that they must show.
const DRAWS_AN_EFFECTIVE: f64 = 3.0;

/// A chain that needs more draws than this mixes so slowly that thinning them loses nothing.
const AMPLE_DRAWS: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    pub draws: Draws,
    /// Of the reported variables. Generated quantities may be constant or rare by design.
    pub sums: ChainSums,
    pub steps: usize,
    /// Accepted proposals, for each chain.
    pub moves: Vec<f64>,
    /// The sum of all acceptance probabilities.
    pub acceptance: f64,
    pub invalid: f64,
    pub leaps: f64,
    /// Squared whitened gradients, from regular snapshots.
    pub gradients: Vec<f64>,
    /// The greatest of those, each with its position.
    pub steepest: Vec<(f64, Vec<f64>)>,
    /// The time spent on steps and their draws, without the summaries.
    pub seconds: f64,
    /// The round under way, if one has begun.
    pub round: Option<Round>,
    /// The first round reaches at least this many draws.
    pub least_draws: usize,
}

/// Numbers of draws a chain.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Round {
    /// At which the checks next run.
    pub goal: usize,
    /// At which the run ends, at the latest.
    pub most: usize,
    /// At which the next snapshot is taken, and between two.
    pub snapshot: usize,
    pub spacing: usize,
}

pub struct Stretch {
    pub outcome: Outcome,
    pub draws: usize,
    /// What its log densities leave out.
    pub offset: f64,
}

/// An empty store for the draws of so many `chains`, within the memory that `settings` allow.
pub fn room_for_draws(names: &[String], chains: usize, settings: &Settings) -> Draws {
    let least = (DRAWS_AN_EFFECTIVE * settings.least_ess() / chains as f64) as usize;
    let row = size_of::<f64>() * names.len();
    let ample = settings
        .draws
        .unwrap_or(AMPLE_DRAWS.max(least.saturating_mul(2)))
        .saturating_mul(row * chains);
    let memory = ample.min(MEMORY).max(row.saturating_mul(LEAST_HELD.max(least.saturating_mul(8))));
    Draws::empty(names.to_vec(), chains, settings.memory.unwrap_or(memory)).keeping(least)
}

impl Evidence {
    pub fn new(model: &Model, settings: &Settings, Counts { sampling, group, .. }: Counts) -> Self {
        Self {
            draws: room_for_draws(model.variable_names(), sampling, settings),
            sums: ChainSums::new(model.reported, sampling, group),
            steps: 0,
            moves: vec![0.0; sampling],
            acceptance: 0.0,
            invalid: 0.0,
            leaps: 0.0,
            gradients: Vec::new(),
            steepest: Vec::new(),
            seconds: 0.0,
            round: None,
            least_draws: 0,
        }
    }

    /// A copy that lacks the draws of the variables in `ranges`.
    pub fn without(&self, ranges: &[Range<usize>]) -> Self {
        Self {
            draws: self.draws.without(ranges),
            sums: self.sums.clone(),
            moves: self.moves.clone(),
            gradients: self.gradients.clone(),
            steepest: self.steepest.clone(),
            ..*self
        }
    }

    /// Adds a stretch of so many draws, if there is one, and hands it to the host.
    pub fn add_stretch(
        &mut self,
        context: &Context,
        report: &Variables,
        stretch: Option<Stretch>,
    ) -> Result<()> {
        let Some(Stretch { outcome: Outcome { tallies, kept }, draws, offset }) = stretch else {
            return Ok(());
        };
        self.steps += draws * context.settings.thin;
        for (moves, tally) in self.moves.iter_mut().zip(tallies) {
            *moves += tally.moves;
            self.acceptance += tally.acceptance;
            self.invalid += tally.invalid;
            self.leaps += tally.leaps;
        }
        let (first, log_densities) = (self.draws.len(), report.log_densities(&kept, draws, offset));
        let values = report.of(kept, first, draws)?;
        self.draws.append(&values);
        self.sums.push(&values, draws);
        context.deliver(first, self.moves.len(), &values, &log_densities)
    }

    pub fn add_snapshot(&mut self, ensemble: &Ensemble) {
        for chain in 0..ensemble.chains() {
            let square = ensemble.squared_gradient(chain);
            self.gradients.push(square);
            let rank = self.steepest.partition_point(|(steeper, _)| *steeper >= square);
            if rank < STEEPEST {
                self.steepest.insert(rank, (square, ensemble.position(chain).to_vec()));
                self.steepest.truncate(STEEPEST);
            }
        }
    }

    pub fn proposals(&self) -> f64 {
        self.steps as f64 * self.moves.len() as f64
    }
}
