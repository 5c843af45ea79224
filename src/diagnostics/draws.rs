//! The store of a run's draws, and the sharing of its work and memory among threads.

use std::ops::Range;

use rayon::prelude::*;

use super::moments::Moments;
use super::scores::NormalScores;
use super::trace::Trace;
use super::variable::Variable;

/// Pushes of fewer values are over before other threads would wake.
const PARALLEL_PUSH: usize = 1 << 16;

/// The draws of a run: all of them while they fit a memory budget, then a regular subset.
///
/// Past the budget, every chain is thinned by successive factors of two. Where that would leave
/// fewer than 64 draws a chain, the later half of the chains is dropped instead, down to two.
/// Means and standard deviations always use every draw. The other statistics use what is held.
/// Effective sample sizes are scaled from the held chains to all, and thinning makes them lower bounds.
///
/// No result depends on the number of threads or on how pushes are batched.
///
/// # Memory
///
/// The held draws take at most the budget `B`, spare capacity included, though a variable always
/// has room for 16 values. With `V` variables, the peak during a push or a summary is at most
/// `B + B/V + max(B, 3B/V)` on any number of threads: `5B` for one variable, `3B` for two, and
/// towards `2B` for more. With fewer than four held chains, the 3 becomes `1 + 7/chains`. Names and
/// bookkeeping add a few hundred bytes a variable and a few words a chain.
#[derive(Clone, Debug)]
pub struct Draws {
    names: Vec<String>,
    chains: usize,
    budget_bytes: usize,
    len: usize,
    columns: Vec<Column>,
}

#[derive(Clone, Debug)]
struct Column {
    moments: Moments,
    trace: Trace,
}

impl Draws {
    /// An empty store. Memory is taken as draws arrive, so the budget may be `usize::MAX`.
    ///
    /// # Panics
    ///
    /// If `chains` is zero.
    pub fn new(names: Vec<String>, chains: usize, budget_bytes: usize) -> Self {
        assert!(chains > 0, "a run has at least one chain");
        let room = budget_bytes / size_of::<f64>() / names.len().max(1);
        let column = Column { moments: Moments::default(), trace: Trace::new(chains, room) };
        Self { columns: vec![column; names.len()], names, chains, budget_bytes, len: 0 }
    }

    /// Drops chains rather than thin to fewer than `draws` a chain, if that is more than 64.
    pub(crate) fn keeping(mut self, draws: usize) -> Self {
        for Column { trace, .. } in &mut self.columns {
            trace.least_draws = trace.least_draws.max(draws);
        }
        self
    }

    /// Appends whole draws, laid out `[draw][variable][chain]`.
    ///
    /// # Panics
    ///
    /// If `values` ends part-way through a draw.
    pub fn push(&mut self, values: &[f64]) {
        let (chains, first) = (self.chains, self.len);
        let width = self.columns.len() * chains;
        assert!(values.len().is_multiple_of(width), "a draw has {width} values");
        let append = |(variable, column): (usize, &mut Column)| {
            for (draw, all) in (first..).zip(values.chunks_exact(width)) {
                let row = &all[variable * chains..][..chains];
                column.moments.push(row);
                column.trace.push(draw, row);
            }
        };
        if values.len() < PARALLEL_PUSH {
            self.columns.iter_mut().enumerate().for_each(append);
        } else {
            self.columns.par_iter_mut().enumerate().for_each(append);
        }
        self.len += values.len() / width.max(1);
    }

    /// The statistics of every variable so far, in the order of [`names`](Self::names).
    pub fn summarise(&self) -> Vec<Variable> {
        self.summarise_some(0..self.names.len())
    }

    pub(crate) fn summarise_some(&self, variables: Range<usize>) -> Vec<Variable> {
        let (names, columns) = (&self.names[variables.clone()], &self.columns[variables]);
        if names.is_empty() {
            return Vec::new();
        }
        let (draws, chains) = (self.held_draws(), self.held_chains());
        let scores = NormalScores::new(draws / 2 * 2 * chains);
        let share = self.chains as f64 / chains as f64;
        let summarise = |(name, column): (&String, &Column)| {
            Variable::new(name, &column.moments, &column.trace, &scores).times(share)
        };
        // A batch works on one variable at a time, so their number bounds the scratch in use.
        let batches = (self.budget_bytes / Variable::scratch_bytes(draws, chains).max(1)).max(1);
        let batch = columns.len().div_ceil(batches);
        (names.par_chunks(batch).zip(columns.par_chunks(batch)))
            .flat_map_iter(|(names, columns)| names.iter().zip(columns).map(summarise))
            .collect()
    }

    /// The names of the variables.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of chains in a pushed draw.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// The number of draws pushed, a chain.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether nothing has been pushed.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of chains held. They are the first ones.
    pub fn held_chains(&self) -> usize {
        self.columns.first().map_or(self.chains, |column| column.trace.chains())
    }

    /// The spacing of the held draws: they are numbers 0, `thinning`, 2 × `thinning` and so on.
    pub fn thinning(&self) -> usize {
        self.columns.first().map_or(1, |column| column.trace.thinning())
    }

    /// The number of draws held, a held chain.
    pub fn held_draws(&self) -> usize {
        self.len.div_ceil(self.thinning())
    }

    /// The held draws of the variable with this name, laid out `[draw][chain]`.
    pub fn get(&self, name: &str) -> Option<&[f64]> {
        self.get_index(self.names.iter().position(|candidate| candidate == name)?)
    }

    /// The held draws of the variable at this index, laid out `[draw][chain]`.
    pub fn get_index(&self, index: usize) -> Option<&[f64]> {
        self.columns.get(index).map(|column| column.trace.values())
    }
}
