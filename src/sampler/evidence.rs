//! What the sampling phase sees of its chains.

use crate::backend::{Ensemble, Outcome};
use crate::cpu::Variables;
use crate::diagnostics::{ChainSums, Draws};
use crate::error::Result;
use crate::model::Model;

/// How many of the steepest points are remembered.
const STEEPEST: usize = 8;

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
}

impl Evidence {
    pub fn new(model: &Model, draws: Draws, group: usize) -> Self {
        let chains = draws.chains();
        Self {
            draws,
            sums: ChainSums::new(model.reported, chains, group),
            steps: 0,
            moves: vec![0.0; chains],
            acceptance: 0.0,
            invalid: 0.0,
            leaps: 0.0,
            gradients: Vec::new(),
            steepest: Vec::new(),
        }
    }

    /// Adds a stretch, if there is one, of so many draws, `thin` steps apart.
    pub fn add_stretch(
        &mut self,
        report: &Variables,
        stretch: Option<(Outcome, usize)>,
        thin: usize,
    ) -> Result<()> {
        let Some((Outcome { tallies, kept }, draws)) = stretch else { return Ok(()) };
        self.steps += draws * thin;
        for (moves, tally) in self.moves.iter_mut().zip(tallies) {
            *moves += tally.moves;
            self.acceptance += tally.acceptance;
            self.invalid += tally.invalid;
            self.leaps += tally.leaps;
        }
        let values = report.of(kept, self.draws.len(), draws)?;
        self.draws.push(&values);
        self.sums.push(&values, draws);
        Ok(())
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
