//! From kept positions to the variables that users see, in f64.

use std::sync::{Mutex, MutexGuard};

use rayon::prelude::*;

use super::code::Code;
use super::generator::Generator;
use crate::backend;
use crate::error::Result;
use crate::math::row::{Row, TILE};
use crate::model::Model;
use crate::model::generated::INTERPRETED_STEP;
use crate::rng::{self, Purpose};

/// Copying fewer numbers is over before another thread would wake.
const LEAST_SHARE: usize = 1 << 16;

pub struct Variables<'a> {
    model: &'a Model,
    code: Code<f64>,
    generator: Option<Generator<'a>>,
    /// An array for each thread to run in. Making a large one takes longer than a draw does.
    memories: Vec<Mutex<Vec<Row<f64>>>>,
    chains: usize,
    key: [u32; 4],
}

impl<'a> Variables<'a> {
    pub fn new(model: &'a Model, chains: usize, seed: u64) -> Self {
        let (code, generator) = (Code::new(&model.report), Generator::new(model));
        let memories = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { model, code, generator, memories, chains, key: rng::key(seed) }
    }

    /// About how many operations one draw takes. An interpreter's are counted at the origin.
    pub(super) fn work(&self) -> usize {
        let interpreted = || {
            let mut memory = self.code.memory();
            let given = lane_of(self.report(&mut memory), 0);
            INTERPRETED_STEP * self.model.frontend.generating_steps(&given)
        };
        self.model.report.work() + self.generator.as_ref().map_or_else(interpreted, Generator::work)
    }

    /// The variables by draw, then variable, then chain, for `Outcome::kept` of `draws` draws.
    pub fn of(&self, kept: Vec<Row<f64>>, first_draw: usize, draws: usize) -> Result<Vec<f64>> {
        let (dim, count) = (self.model.dim(), self.model.variable_names().len());
        let mut rows = vec![Row::default(); backend::tiles(self.chains) * draws * count];
        // The first error in order ends the work, so the one shown does not depend on the threads.
        (rows.par_chunks_mut(count.max(1)).enumerate())
            .map(|(index, variables)| {
                let mut memory = self.memory();
                memory[..dim].copy_from_slice(&kept[index * (dim + 1)..][..dim]);
                self.fill(&mut memory, index / draws, first_draw + index % draws, variables)
            })
            .find_first(Result::is_err)
            .transpose()?;
        drop(kept);
        let mut values = vec![0.0; draws * count * self.chains];
        values
            .par_chunks_mut(self.chains)
            .with_min_len(LEAST_SHARE / self.chains + 1)
            .enumerate()
            .for_each(|(index, chains)| {
                for (tile, chains) in chains.chunks_mut(TILE).enumerate() {
                    chains.copy_from_slice(&rows[tile * draws * count + index].0[..chains.len()]);
                }
            });
        Ok(values)
    }

    /// The log densities by draw, then chain, of the same.
    pub fn log_densities(&self, kept: &[Row<f64>], draws: usize, offset: f64) -> Vec<f64> {
        let stride = self.model.dim() + 1;
        let at = |draw: usize, chain: usize| {
            kept[(chain / TILE * draws + draw + 1) * stride - 1].0[chain % TILE]
        };
        (0..draws)
            .flat_map(|draw| (0..self.chains).map(move |chain| at(draw, chain) + offset))
            .collect()
    }

    /// The variables by variable, then chain, of one draw at `positions`.
    pub fn at(&self, positions: &[f64]) -> Result<Vec<f64>> {
        let dim = self.model.dim();
        let mut kept = vec![Row::default(); backend::tiles(self.chains) * (dim + 1)];
        for (rows, points) in kept.chunks_mut(dim + 1).zip(positions.chunks((TILE * dim).max(1))) {
            for (i, row) in rows[..dim].iter_mut().enumerate() {
                row.0.iter_mut().zip(points[i..].iter().step_by(dim)).for_each(|(to, &x)| *to = x);
            }
        }
        self.of(kept, 0, 1)
    }

    fn memory(&self) -> MutexGuard<'_, Vec<Row<f64>>> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.memories.len();
        let mut memory = self.memories[thread].lock().expect("no draw panics");
        let rows = self.code.rows.max(self.generator.as_ref().map_or(0, |own| own.rows));
        memory.resize(rows, Row::default());
        memory
    }

    /// The reported variables at the position with which `memory` starts.
    fn report<'m>(&self, memory: &'m mut [Row<f64>]) -> &'m [Row<f64>] {
        self.code.prepare(memory);
        self.code.evaluate(memory);
        &memory[self.model.report.results as usize..][..self.model.reported]
    }

    fn fill(
        &self,
        memory: &mut [Row<f64>],
        tile: usize,
        draw: usize,
        variables: &mut [Row<f64>],
    ) -> Result<()> {
        let (reported, generated) = variables.split_at_mut(self.model.reported);
        reported.copy_from_slice(self.report(memory));
        if generated.is_empty() {
            return Ok(());
        }
        let lanes = self.chains.saturating_sub(tile * TILE).min(TILE);
        let seed = |lane: usize| {
            let counter = [(tile * TILE + lane) as u32, draw as u32, Purpose::Generate as u32, 0];
            let [low, high, ..] = rng::words(counter, self.key);
            u64::from(high) << 32 | u64::from(low)
        };
        let left = match &self.generator {
            Some(generator) => generator.run(memory, reported, generated, lanes, seed),
            None => (0..lanes).collect(),
        };
        let mut values = Vec::new();
        for lane in left {
            values.resize(generated.len(), 0.0);
            self.model.frontend.generate(&lane_of(reported, lane), seed(lane), &mut values)?;
            generated.iter_mut().zip(&values).for_each(|(row, &value)| row.0[lane] = value);
        }
        Ok(())
    }
}

fn lane_of(rows: &[Row<f64>], lane: usize) -> Vec<f64> {
    rows.iter().map(|row| row.0[lane]).collect()
}

#[cfg(test)]
mod tests;
