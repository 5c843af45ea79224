//! The CPU's chains, and the loop that steps them. The twin is `shaders/driver.wgsl`.

use std::sync::{Arc, Mutex};

use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;

use super::code::Code;
use crate::adapt::Metric;
use crate::backend::{self, Backend, Engine, Ensemble, Outcome, Plan};
use crate::error::Result;
use crate::ir::Program;
use crate::kernel::{
    self, Kept, Kernel, Preconditioner, SCALARS, Scalar, Slots, Step, Tally, Tile, metropolis,
    noise,
};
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
    kernel: Kernel,
    code: Code<T>,
    key: [u32; 4],
    metric: Preconditioner<T>,
    /// Workspaces not in use; there is at most one for each thread.
    spare: Mutex<Vec<Workspace<T>>>,
}

struct Workspace<T> {
    memory: Vec<Row<T>>,
    slots: Vec<Row<T>>,
    locals: Vec<Row<T>>,
}

impl<T: Float> Cpu<T> {
    pub fn new(Engine { program, kernel, .. }: &Engine, seed: u64) -> Self {
        let shared = Shared {
            kernel: kernel.clone(),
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

    fn gather(&self, count: usize, vector: Kept, length: usize) -> Vec<f64> {
        let first = vector as usize * self.shared.program.dim;
        let mut values = Vec::with_capacity(count * length);
        for chain in 0..count {
            let rows = &self.tiles[chain / TILE].vectors[first..][..length];
            values.extend(rows.iter().map(|row| row.0[chain % TILE].to_f64()));
        }
        values
    }
}

impl<T: Float> Backend for Cpu<T> {
    fn place(&mut self, positions: &[f64], step_sizes: &[f64], metric: &Metric) -> Result<()> {
        let dim = self.shared.program.dim;
        self.shared.metric = Preconditioner::new(metric);
        self.chains = step_sizes.len();
        let vectors = vec![Row::default(); 2 * dim + self.shared.kernel.kind.needs(dim).memory];
        let tile = || Tile { scalars: [Row::default(); SCALARS], vectors: vectors.clone() };
        self.tiles.resize_with(backend::tiles(self.chains), tile);
        for (index, tile) in self.tiles.iter_mut().enumerate() {
            tile.vectors[dim..].fill(Row::default());
            for lane in 0..TILE {
                // Spare lanes run copies of the last chain, and are never read.
                let chain = (index * TILE + lane).min(self.chains - 1);
                tile.scalars[Scalar::StepSize as usize].0[lane] = T::of(step_sizes[chain]);
                for (row, &x) in tile.vectors[..dim].iter_mut().zip(&positions[chain * dim..]) {
                    row.0[lane] = T::of(x);
                }
            }
        }
        self.advance(&Plan::SETTLE).map(drop)
    }

    fn advance(&mut self, plan: &Plan) -> Result<Outcome> {
        let shared = &self.shared;
        let per_tile = plan.draws() * (shared.program.dim + 1);
        let mut kept = vec![Row::default(); self.tiles.len() * per_tile];
        let mut shares: Vec<&mut [Row<f64>]> = kept.chunks_mut(per_tile.max(1)).collect();
        shares.resize_with(self.tiles.len(), Default::default);
        let work = plan.least_leaps(shared.kernel.kind, shared.program.dim)
            * (shared.program.work() + 16 * shared.program.dim);
        (self.tiles.par_iter_mut().zip(shares).enumerate())
            .with_min_len(LEAST_PARALLEL_WORK.div_ceil(work.max(1)))
            .for_each(|(index, (tile, kept))| shared.advance(plan, index, tile, kept));
        Ok(Outcome { tallies: self.tallies(self.chains), kept })
    }

    fn read(&mut self, count: usize) -> Result<Ensemble> {
        let (count, dim) = (count.min(self.chains), self.shared.program.dim);
        Ok(Ensemble {
            dim,
            positions: self.gather(count, Kept::Position, dim),
            gradients: self.gather(count, Kept::Gradient, dim),
            memories: self.gather(count, Kept::Memory, self.shared.kernel.kind.needs(dim).memory),
            tallies: self.tallies(count),
        })
    }

    fn overwrite(&mut self, ensemble: &Ensemble) -> Result<()> {
        for (chain, tally) in ensemble.tallies.iter().enumerate() {
            let (Tile { scalars, vectors }, lane) = (&mut self.tiles[chain / TILE], chain % TILE);
            scalars[Scalar::LogDensity as usize].0[lane] = T::of(tally.log_density);
            vectors
                .iter_mut()
                .zip(ensemble.vectors(chain))
                .for_each(|(row, x)| row.0[lane] = T::of(x));
        }
        Ok(())
    }
}

impl<T: Float> Shared<T> {
    fn advance(&self, plan: &Plan, index: usize, tile: &mut Tile<T>, kept: &mut [Row<f64>]) {
        let dim = self.program.dim;
        let spare = || self.spare.lock().expect("no thread panics while it holds the lock");
        let reused = spare().pop();
        let needs = self.kernel.kind.needs(dim);
        let mut workspace = reused.unwrap_or_else(|| Workspace {
            memory: self.code.memory(),
            slots: vec![Row::default(); Slots::Spare as usize * dim + needs.spare],
            locals: vec![Row::default(); needs.locals],
        });
        let Workspace { memory, slots, locals } = &mut workspace;
        tile.scalars[Scalar::COUNTERS].fill(Row::default());
        let stream =
            Stream { key: self.key, first_chain: (index * TILE) as u32, step: plan.first_step };
        let (Plan { mode, trajectory, .. }, kernel, row) = (*plan, &self.kernel, Row::default());
        let mut step = Step {
            kernel,
            mode,
            trajectory,
            dim,
            leap: 0,
            stream,
            size: row,
            log_density: row,
            tile,
            slots,
            locals,
        };
        let mut kept = kept.iter_mut();
        dispatch!(Level::new(), simd => {
            for count in 1..=plan.steps {
                (step.size, step.leap) = (metropolis::begin(simd, &step), 0);
                step.locals.fill(Row::default());
                while !self.leap(simd, &mut step, memory) {}
                metropolis::finish(simd, &mut step, &memory[..dim]);
                if count.is_multiple_of(plan.thin) {
                    let log_density = &step.tile.scalars[Scalar::LogDensity as usize];
                    for (row, kept) in step.tile.vectors[..dim].iter().chain([log_density]).zip(&mut kept) {
                        *kept = row.cast();
                    }
                }
                step.stream.step += 1;
            }
        });
        spare().push(workspace);
    }

    /// Makes one leap, and says whether that ends the step. The proposal is the start of `memory`.
    #[inline(always)]
    fn leap<S: Simd>(&self, simd: S, step: &mut Step<T>, memory: &mut [Row<T>]) -> bool {
        let Program { dim, results, .. } = *self.program;
        noise::refresh(simd, step);
        kernel::before_gradient(simd, step);
        self.metric.apply(simd, false, step.vector(Slots::Shift), &mut memory[..dim]);
        for (proposal, position) in memory[..dim].iter_mut().zip(&step.tile.vectors) {
            for part in T::PARTS {
                proposal.set(part, position.get(simd, part) + proposal.get(simd, part));
            }
        }
        self.code.evaluate_batch(memory, step.stream);
        self.metric.apply(
            simd,
            true,
            &memory[results as usize..][..dim],
            step.vector(Slots::Latest),
        );
        step.log_density = memory[self.program.log_density() as usize];
        let is_over = kernel::after_gradient(simd, step);
        step.leap += 1;
        is_over
    }
}
