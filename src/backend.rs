//! What the sampler asks of the CPU and of the GPU.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::adapt::Metric;
use crate::error::{Error, Result};
use crate::ir::Program;
use crate::kernel::{Kernel, Mode, Move, Tally, Trajectory};
use crate::math::row::{Row, TILE};

/// The most steps in one plan: the chains count in their own precision.
pub const MOST_STEPS: usize = 1 << 16;

/// What a back end runs.
#[derive(Clone)]
pub struct Engine {
    pub program: Arc<Program>,
    pub kernel: Kernel,
    /// Whether each half of the chains gives the other its metric.
    pub is_ensemble: bool,
}

impl Engine {
    /// MALA, HMC and MALT on `program`.
    pub fn kinetic(program: &Arc<Program>) -> Self {
        Self::of(program, Kernel::default())
    }

    pub fn of(program: &Arc<Program>, kernel: Kernel) -> Self {
        Self { program: program.clone(), kernel, is_ensemble: false }
    }
}

/// A set of chains on some hardware. Log densities leave out the program's offset.
pub trait Backend: Send {
    /// Puts each chain at its position, with its own step size, and evaluates the model there.
    /// There may be fewer chains than the back end was made for.
    fn place(&mut self, positions: &[f64], step_sizes: &[f64], metric: &Metric) -> Result<()>;

    /// Moves every chain.
    fn advance(&mut self, plan: &Plan) -> Result<Outcome>;

    /// The first `count` chains, or all if there are fewer.
    fn read(&mut self, count: usize) -> Result<Ensemble>;

    /// Makes placed chains exactly as `read` once found them. Placing forgets memories, and draws any
    /// minibatch anew.
    fn overwrite(&mut self, ensemble: &Ensemble) -> Result<()>;

    /// A copy of the positions on the device.
    fn position_buffer(&mut self) -> Result<wgpu::Buffer> {
        let remedy = "open a GPU, and use a sampler other than the ensemble";
        Err(Error::input("these chains have no buffer on a device", remedy))
    }
}

/// A stretch of steps.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub mode: Mode,
    /// The step's number picks its random numbers.
    pub first_step: u32,
    pub steps: u32,
    /// Its step size is shared by all chains, but for `Mode::Search`.
    pub trajectory: Trajectory,
    /// Keeps the position after every so many steps; 0 keeps none.
    pub thin: u32,
}

impl Plan {
    /// The one step that ends `Backend::place`.
    pub const SETTLE: Self = Self {
        mode: Mode::Settle,
        first_step: 0,
        steps: 1,
        trajectory: Trajectory::mala(0.0),
        thin: 0,
    };

    /// The leaps of all its steps, or the fewest if that varies from chain to chain.
    pub fn least_leaps(&self, kind: Move, dim: usize) -> usize {
        let leaps = |done| self.trajectory.leaps_at(self.first_step + done) as usize;
        (0..self.steps).map(|done| kind.least_leaps(dim, leaps(done))).sum()
    }

    pub fn draws(&self) -> usize {
        self.steps.checked_div(self.thin).unwrap_or(0) as usize
    }
}

/// What a stretch of steps did.
#[derive(Default)]
pub struct Outcome {
    pub tallies: Vec<Tally>,
    /// The kept positions, by tile of chains, then draw, then coordinate. The log density follows each.
    pub kept: Vec<Row<f64>>,
}

/// The state of all chains. Vectors lie chain after chain.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ensemble {
    pub dim: usize,
    pub positions: Vec<f64>,
    /// In the metric's whitened coordinates.
    pub gradients: Vec<f64>,
    /// What the move remembers from step to step.
    pub memories: Vec<f64>,
    pub tallies: Vec<Tally>,
}

impl Ensemble {
    pub fn chains(&self) -> usize {
        self.tallies.len()
    }

    pub fn position(&self, chain: usize) -> &[f64] {
        &self.positions[chain * self.dim..][..self.dim]
    }

    pub fn gradient(&self, chain: usize) -> &[f64] {
        &self.gradients[chain * self.dim..][..self.dim]
    }

    pub fn memory(&self, chain: usize) -> &[f64] {
        let length = self.memories.len() / self.chains();
        &self.memories[chain * length..][..length]
    }

    /// All of a chain's vectors, in the order of `Kept`.
    pub fn vectors(&self, chain: usize) -> impl Iterator<Item = f64> {
        self.position(chain).iter().chain(self.gradient(chain)).chain(self.memory(chain)).copied()
    }

    pub fn log_densities(&self) -> Vec<f64> {
        self.tallies.iter().map(|tally| tally.log_density).collect()
    }

    pub fn points(&self) -> Vec<Vec<f64>> {
        self.positions.chunks(self.dim).map(<[f64]>::to_vec).collect()
    }

    pub fn squared_gradient(&self, chain: usize) -> f64 {
        self.gradient(chain).iter().map(|g| g * g).sum()
    }

    /// Whether the log density and the gradient of `chain` are finite.
    pub fn is_valid(&self, chain: usize) -> bool {
        self.tallies[chain].log_density.is_finite()
            && self.gradient(chain).iter().all(|g| g.is_finite())
    }

    pub fn mean(&self) -> Vec<f64> {
        let mean =
            |i| self.positions.iter().skip(i).step_by(self.dim).sum::<f64>() / self.chains() as f64;
        (0..self.dim).map(mean).collect()
    }

    pub fn step_sizes(&self) -> Vec<f64> {
        self.tallies.iter().map(|tally| tally.step_size).collect()
    }

    /// The chains, in falling order of log density.
    pub fn best_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.chains()).collect();
        order.sort_by(|&a, &b| self.tallies[b].log_density.total_cmp(&self.tallies[a].log_density));
        order
    }

    /// The ensemble of copies of `chains`.
    pub fn select(&self, chains: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self { dim: self.dim, ..Self::default() };
        selected.extend(self, chains);
        selected
    }

    /// Appends copies of some chains of `other`.
    pub fn extend(&mut self, other: &Self, chains: impl IntoIterator<Item = usize>) {
        self.dim = other.dim;
        for chain in chains {
            self.positions.extend_from_slice(other.position(chain));
            self.gradients.extend_from_slice(other.gradient(chain));
            self.memories.extend_from_slice(other.memory(chain));
            self.tallies.push(other.tallies[chain]);
        }
    }
}

/// The number of tiles that hold `chains`.
pub fn tiles(chains: usize) -> usize {
    chains.div_ceil(TILE)
}
