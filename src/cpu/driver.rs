//! The CPU's chains, and the loop that steps them. The twin is `shaders/driver.wgsl`.

use std::sync::{Arc, Mutex};

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::code::Code;
use crate::adapt::Metric;
use crate::backend::{self, Backend, Ensemble, Outcome, Plan};
use crate::error::Result;
use crate::ir::Program;
use crate::kernel::{Preconditioner, Scalar, Step, Tally, Tile, kinetic};
use crate::math::row::{Float, Row, TILE};
use crate::rng::{self, Stream};

/// Less work than this, in operations on rows, is done sooner than another thread wakes.
const LEAST_PARALLEL_WORK: usize = 20_000;

/// Chains in tiles, which run on the current thread pool.
pub struct Cpu<T> {
    chains: usize,
    tiles: Vec<Tile<T>>,
    shared: Shared<T>,
}

/// What all tiles use.
struct Shared<T> {
    program: Arc<Program>,
    code: Code<T>,
    key: [u32; 4],
    metric: Preconditioner<T>,
    /// Workspaces not in use; there is at most one for each thread.
    spare: Mutex<Vec<Workspace<T>>>,
}

struct Workspace<T> {
    memory: Vec<Row<T>>,
    vectors: [Vec<Row<T>>; 3],
}

impl<T: Float> Cpu<T> {
    pub fn new(program: &Arc<Program>, seed: u64) -> Self {
        let shared = Shared {
            program: program.clone(),
            code: Code::new(program),
            key: rng::key(seed),
            metric: Preconditioner::new(&Metric::unit(program.dim)),
            spare: Mutex::default(),
        };
        Self { chains: 0, tiles: Vec::new(), shared }
    }

    fn tallies(&self, count: usize) -> Vec<Tally> {
        let tally = |chain: usize| {
            Tally::from_fn(|scalar| {
                self.tiles[chain / TILE].scalars[scalar].0[chain % TILE].to_f64()
            })
        };
        (0..count).map(tally).collect()
    }

    fn gather(&self, count: usize, vector: impl Fn(&Tile<T>) -> &[Row<T>]) -> Vec<f64> {
        let mut values = Vec::with_capacity(count * self.shared.program.dim);
        for chain in 0..count {
            values.extend(
                vector(&self.tiles[chain / TILE]).iter().map(|row| row.0[chain % TILE].to_f64()),
            );
        }
        values
    }
}

impl<T: Float> Backend for Cpu<T> {
    fn place(&mut self, positions: &[f64], step_sizes: &[f64], metric: &Metric) -> Result<()> {
        let dim = self.shared.program.dim;
        self.shared.metric = Preconditioner::new(metric);
        self.chains = step_sizes.len();
        self.tiles.resize_with(backend::tiles(self.chains), || Tile::new(dim));
        for (index, tile) in self.tiles.iter_mut().enumerate() {
            tile.gradient.fill(Row::default());
            for lane in 0..TILE {
                // Spare lanes run copies of the last chain, and are never read.
                let chain = (index * TILE + lane).min(self.chains - 1);
                tile.scalars[Scalar::StepSize as usize].0[lane] = T::of(step_sizes[chain]);
                for (row, &x) in tile.position.iter_mut().zip(&positions[chain * dim..]) {
                    row.0[lane] = T::of(x);
                }
            }
        }
        self.advance(&Plan::SETTLE).map(drop)
    }

    fn advance(&mut self, plan: &Plan) -> Result<Outcome> {
        let shared = &self.shared;
        let per_tile = plan.draws() * shared.program.dim;
        let mut kept = vec![Row::default(); self.tiles.len() * per_tile];
        let mut shares: Vec<&mut [Row<f64>]> = kept.chunks_mut(per_tile.max(1)).collect();
        shares.resize_with(self.tiles.len(), Default::default);
        let work = plan.leaps() * (shared.program.work() + 16 * shared.program.dim);
        (self.tiles.par_iter_mut().zip(shares).enumerate())
            .with_min_len(LEAST_PARALLEL_WORK.div_ceil(work.max(1)))
            .for_each(|(index, (tile, kept))| shared.advance(plan, index, tile, kept));
        Ok(Outcome { tallies: self.tallies(self.chains), kept })
    }

    fn read(&mut self, count: usize) -> Result<Ensemble> {
        let count = count.min(self.chains);
        Ok(Ensemble {
            dim: self.shared.program.dim,
            positions: self.gather(count, |tile| &tile.position),
            gradients: self.gather(count, |tile| &tile.gradient),
            tallies: self.tallies(count),
        })
    }
}

impl<T: Float> Shared<T> {
    fn advance(&self, plan: &Plan, index: usize, tile: &mut Tile<T>, kept: &mut [Row<f64>]) {
        let (program, dim) = (&*self.program, self.program.dim);
        let spare = || self.spare.lock().expect("no thread panics while it holds the lock");
        let reused = spare().pop();
        let mut workspace = reused.unwrap_or_else(|| Workspace {
            memory: self.code.memory(),
            vectors: std::array::from_fn(|_| vec![Row::default(); dim]),
        });
        let Workspace { memory, vectors: [momentum, gradient, scratch] } = &mut workspace;
        tile.scalars[Scalar::COUNTERS].fill(Row::default());
        let mut step = Step {
            mode: plan.mode,
            trajectory: plan.trajectory,
            leap: 0,
            stream: Stream {
                key: self.key,
                first_chain: (index * TILE) as u32,
                step: plan.first_step,
            },
            metric: &self.metric,
            tile,
            momentum,
            gradient,
            scratch,
        };
        let mut kept = kept.iter_mut();
        dispatch!(Level::new(), simd => {
            for count in 1..=plan.steps {
                let step_size = kinetic::begin(simd, &step);
                let mut kinetic_gain = Row::default();
                for leap in 0..plan.trajectory.leaps_at(step.stream.step) {
                    step.leap = leap;
                    kinetic::before_gradient(simd, &mut step, &step_size, &mut memory[..dim]);
                    self.code.evaluate(memory);
                    let gradient = &memory[program.results as usize..][..dim];
                    kinetic::after_gradient(simd, &mut step, &step_size, gradient, &mut kinetic_gain);
                }
                let log_density = &memory[program.log_density() as usize];
                kinetic::finish(simd, &mut step, &memory[..dim], log_density, &kinetic_gain);
                if count.is_multiple_of(plan.thin) {
                    for (position, kept) in step.tile.position.iter().zip(&mut kept) {
                        *kept = position.cast();
                    }
                }
                step.stream.step += 1;
            }
        });
        spare().push(workspace);
    }
}
