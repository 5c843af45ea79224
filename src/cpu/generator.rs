//! Running traced generated quantities on a tile of chains.

use rand::SeedableRng;

use super::code::Code;
use crate::ir::Source;
use crate::math::row::Row;
use crate::model::Model;
use crate::model::generated::{Stream, Traced};

/// The rows that a thread may use, at 256 bytes each, and how many more for each variable of a draw.
const MOST_ROWS: usize = 1 << 19;
const MOST_ROWS_A_VARIABLE: usize = 4;

pub struct Generator<'a> {
    traced: &'a Traced,
    /// The code of each round.
    codes: Vec<Code<f64>>,
    /// The length of the array to run in: the held values, and then room for any one round.
    pub rows: usize,
}

impl<'a> Generator<'a> {
    /// `None` if the model has no trace, or one that takes too much memory.
    pub fn new(model: &'a Model) -> Option<Self> {
        let traced = model.traced()?;
        let codes: Vec<_> =
            traced.rounds.rounds.iter().map(|round| Code::new(&round.program)).collect();
        let rows = traced.rounds.held + codes.iter().map(|code| code.rows).max()?;
        let most = MOST_ROWS + MOST_ROWS_A_VARIABLE * model.variable_names().len();
        (rows <= most).then_some(Self { traced, codes, rows })
    }

    /// About how many operations one draw takes.
    pub fn work(&self) -> usize {
        self.traced.work()
    }

    /// Fills `generated` for the first `lanes` lanes, and returns those left to the interpreter.
    pub fn run(
        &self,
        memory: &mut [Row<f64>],
        reported: &[Row<f64>],
        generated: &mut [Row<f64>],
        lanes: usize,
        seed: impl Fn(usize) -> u64,
    ) -> Vec<usize> {
        let Traced { rounds, functions } = self.traced;
        let seed = |lane| if functions.is_empty() { 0 } else { seed(lane) };
        let mut streams: Vec<_> =
            (0..lanes).map(|lane| Some(Stream::seed_from_u64(seed(lane)))).collect();
        let (held, memory) = memory.split_at_mut(rounds.held);
        held[..reported.len()].copy_from_slice(reported);
        for (round, code) in rounds.rounds.iter().zip(&self.codes) {
            code.prepare(memory);
            memory.iter_mut().zip(&round.inputs).for_each(|(row, &place)| *row = held[place]);
            code.evaluate(memory);
            let results = &memory[round.program.results as usize..][..round.results.len()];
            held[round.results.clone()].copy_from_slice(results);
            drop_nan(&memory[round.program.log_density() as usize], &mut streams);
            for index in round.calls.clone() {
                functions[index].call(&rounds.calls[index], held, &mut streams);
            }
        }
        for (row, source) in generated.iter_mut().zip(&rounds.values) {
            match *source {
                Source::Constant(value) => *row = Row::splat(value),
                Source::Held(place) => {
                    *row = held[place];
                    // A traced function may give NaN where its form for constants has a limit.
                    drop_nan(row, &mut streams);
                }
            }
        }
        (0..lanes).filter(|&lane| streams[lane].is_none()).collect()
    }
}

/// Takes the stream from each lane in which `row` is NaN.
fn drop_nan(row: &Row<f64>, streams: &mut [Option<Stream>]) {
    // With no early exit, the usual case is a few vector instructions.
    if row.0.iter().fold(false, |any, x| any | x.is_nan()) {
        streams
            .iter_mut()
            .zip(row.0)
            .filter(|(_, x)| x.is_nan())
            .for_each(|(stream, _)| *stream = None);
    }
}
