//! Generated quantities that have been traced, so that a tile of chains computes them at once.
//!
//! The front end's interpreter defines them. The trace takes the same random numbers in the same
//! order, so any draw that it cannot vouch for may be left to the interpreter without bias.

use rand::rngs::Xoshiro256PlusPlus;

use crate::ir::{Call, Rounds};
use crate::math::row::Row;

/// The random numbers of one draw's generated quantities.
pub type Stream = Xoshiro256PlusPlus;

/// The operations on a tile's lane that take as long as one step of an interpreter.
pub const INTERPRETED_STEP: usize = 100;

/// A call of a function that takes random numbers.
pub trait Random: Send + Sync {
    /// Makes `call` in each lane that has a stream. A lane in which it fails loses its stream.
    fn call(&self, call: &Call, held: &mut [Row<f64>], streams: &mut [Option<Stream>]);
}

pub struct Traced {
    /// The reported variables are held first. A round whose log density is NaN has failed.
    pub rounds: Rounds,
    /// The function of each of the rounds' calls.
    pub functions: Vec<Box<dyn Random>>,
}

impl Traced {
    /// About how many operations one draw takes.
    pub fn work(&self) -> usize {
        let Rounds { rounds, calls, held, .. } = &self.rounds;
        let drawn: usize = calls.iter().map(|call| call.writes.len()).sum();
        let computed: usize = rounds.iter().map(|round| round.program.work()).sum();
        computed + held + INTERPRETED_STEP * drawn
    }
}
