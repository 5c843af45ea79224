//! From kept positions to the variables that users see, in f64.

use rayon::prelude::*;

use super::code::Code;
use crate::backend;
use crate::error::Result;
use crate::math::row::{Row, TILE};
use crate::model::Model;
use crate::rng::{self, Purpose};

/// Copying fewer numbers is over before another thread would wake.
const LEAST_SHARE: usize = 1 << 16;

pub struct Variables<'a> {
    model: &'a Model,
    code: Code<f64>,
    chains: usize,
    key: [u32; 4],
}

impl<'a> Variables<'a> {
    pub fn new(model: &'a Model, chains: usize, seed: u64) -> Self {
        Self { model, code: Code::new(&model.report), chains, key: rng::key(seed) }
    }

    /// The variables by draw, then variable, then chain, for `Outcome::kept` of `draws` draws.
    pub fn of(&self, kept: Vec<Row<f64>>, first_draw: usize, draws: usize) -> Result<Vec<f64>> {
        let (dim, count) = (self.model.dim(), self.model.variable_names().len());
        let mut rows = vec![Row::default(); backend::tiles(self.chains) * draws * count];
        // The first error in order ends the work, so the one shown does not depend on the threads.
        (rows.par_chunks_mut(count.max(1)).enumerate())
            .map_init(
                || self.code.memory(),
                |memory, (index, variables)| {
                    memory[..dim].copy_from_slice(&kept[index * dim..][..dim]);
                    self.fill(memory, index / draws, first_draw + index % draws, variables)
                },
            )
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

    fn fill(
        &self,
        memory: &mut [Row<f64>],
        tile: usize,
        draw: usize,
        variables: &mut [Row<f64>],
    ) -> Result<()> {
        self.code.evaluate(memory);
        let (reported, generated) = variables.split_at_mut(self.model.reported);
        reported.copy_from_slice(&memory[self.model.report.results as usize..][..reported.len()]);
        if generated.is_empty() {
            return Ok(());
        }
        let mut values = vec![0.0; generated.len()];
        for (lane, chain) in (tile * TILE..self.chains).take(TILE).enumerate() {
            let given: Vec<f64> = reported.iter().map(|row| row.0[lane]).collect();
            let [low, high, ..] =
                rng::words([chain as u32, draw as u32, Purpose::Generate as u32, 0], self.key);
            self.model.frontend.generate(
                &given,
                u64::from(high) << 32 | u64::from(low),
                &mut values,
            )?;
            generated.iter_mut().zip(&values).for_each(|(row, &value)| row.0[lane] = value);
        }
        Ok(())
    }
}
