//! The store of a run's draws, and the sharing of its work and memory among threads.

use std::ops::Range;

use ndarray::ArrayView2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::moments::Moments;
use super::scores::NormalScores;
use super::trace::Trace;
use super::variable::Variable;
use crate::error::{Error, Result};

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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Draws {
    names: Vec<String>,
    chains: usize,
    budget_bytes: usize,
    len: usize,
    columns: Vec<Column>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Column {
    moments: Moments,
    trace: Trace,
}

impl Draws {
    /// An empty store. Memory is taken as draws arrive, so the budget may be `usize::MAX`.
    pub fn new(names: Vec<String>, chains: usize, budget_bytes: usize) -> Result<Self> {
        let draws = (chains > 0).then(|| Self::empty(names, chains, budget_bytes));
        draws.ok_or_else(|| Error::input("there are no chains", "give at least one"))
    }

    pub(crate) fn empty(names: Vec<String>, chains: usize, budget_bytes: usize) -> Self {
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
    pub fn push(&mut self, values: &[f64]) -> Result<()> {
        let width = self.columns.len() * self.chains;
        values.len().is_multiple_of(width).then(|| self.append(values)).ok_or_else(|| {
            Error::input("the values end part-way through a draw", format!("give {width} for each"))
        })
    }

    pub(crate) fn append(&mut self, values: &[f64]) {
        self.fill(0..self.columns.len(), self.len, values);
    }

    /// Gives some `variables` their draws from number `first` on.
    pub(crate) fn fill(&mut self, variables: Range<usize>, first: usize, values: &[f64]) {
        let (chains, columns) = (self.chains, &mut self.columns[variables]);
        let width = columns.len() * chains;
        let append = |(variable, column): (usize, &mut Column)| {
            for (draw, all) in (first..).zip(values.chunks_exact(width)) {
                let row = &all[variable * chains..][..chains];
                column.moments.push(row);
                column.trace.push(draw, row);
            }
        };
        if values.len() < PARALLEL_PUSH {
            columns.iter_mut().enumerate().for_each(append);
        } else {
            columns.par_iter_mut().enumerate().for_each(append);
        }
        self.len = self.len.max(first + values.len() / width.max(1));
    }

    /// A copy in which the variables in `ranges` have yet to be filled.
    pub(crate) fn without(&self, ranges: &[Range<usize>]) -> Self {
        let mut is_left = vec![false; self.columns.len()];
        ranges.iter().for_each(|range| is_left[range.clone()].fill(true));
        let copy = |(column, is_left): (&Column, bool)| match is_left {
            true => {
                Column { moments: Moments::default(), trace: column.trace.emptied(self.chains) }
            }
            false => column.clone(),
        };
        Self {
            names: self.names.clone(),
            columns: self.columns.iter().zip(is_left).map(copy).collect(),
            ..*self
        }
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

    /// The held draws of the variable with this name, by chain and draw.
    pub fn view(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        let shape = (self.held_draws(), self.held_chains());
        Some(ArrayView2::from_shape(shape, self.get(name)?).ok()?.reversed_axes())
    }

    /// The held draws of the variable at this index, laid out `[draw][chain]`.
    pub fn get_index(&self, index: usize) -> Option<&[f64]> {
        self.columns.get(index).map(|column| column.trace.values())
    }
}
