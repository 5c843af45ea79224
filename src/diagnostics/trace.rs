//! The held draws of one variable, thinned as needed to stay within a fixed room.
//!
//! What is held depends only on the room and on how many draws have come, so the variables of a
//! run stay in step without consulting each other.

use serde::{Deserialize, Serialize};

use super::ranks::MAX_VALUES;

/// Shorter chains say too little about autocorrelation, so chains are dropped before draws.
const MIN_DRAWS: usize = 64;
/// R-hat needs two chains.
const MIN_CHAINS: usize = 2;
/// Two chains, just thinned, must keep the four draws that the estimators need.
const MIN_ROOM: usize = MIN_CHAINS * 8;

/// Every `thinning`-th draw of the first `chains` chains, laid out `[draw][chain]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    values: Vec<f64>,
    room: usize,
    chains: usize,
    thinning: usize,
    /// Thinning leaves at least this many draws while there are chains to drop.
    pub least_draws: usize,
}

impl Trace {
    /// An empty trace that will allocate at most `room` values.
    pub fn new(chains: usize, room: usize) -> Self {
        Self {
            values: Vec::new(),
            room: room.clamp(MIN_ROOM, MAX_VALUES),
            chains,
            thinning: 1,
            least_draws: MIN_DRAWS,
        }
    }

    /// As it was before its first draw, of so many `chains`.
    pub fn emptied(&self, chains: usize) -> Self {
        Self { values: Vec::new(), chains, thinning: 1, ..*self }
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn chains(&self) -> usize {
        self.chains
    }

    pub fn thinning(&self) -> usize {
        self.thinning
    }

    pub fn draws(&self) -> usize {
        self.values.len() / self.chains
    }

    /// Offers draw number `draw`, with one value for each chain of the run.
    pub fn push(&mut self, draw: usize, row: &[f64]) {
        while draw & (self.thinning - 1) == 0 {
            let needed = self.values.len() + self.chains;
            if needed <= self.room {
                if needed > self.values.capacity() {
                    self.values.reserve_exact((2 * needed).min(self.room) - self.values.len());
                }
                return self.values.extend_from_slice(&row[..self.chains]);
            }
            if self.draws() >= 2 * self.least_draws || self.chains <= MIN_CHAINS {
                self.keep(2, self.chains);
            } else {
                self.keep(1, self.chains.div_ceil(2));
            }
        }
    }

    /// Keeps every `step`-th held draw of the first `chains` chains, in place.
    fn keep(&mut self, step: usize, chains: usize) {
        let draws = self.draws().div_ceil(step);
        for draw in 0..draws {
            let from = draw * step * self.chains;
            self.values.copy_within(from..from + chains, draw * chains);
        }
        self.values.truncate(draws * chains);
        self.chains = chains;
        self.thinning *= step;
    }
}
