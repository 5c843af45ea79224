//! How a model's chains are laid on a GPU's threads.

use super::phase::{Phases, Sharing};
use super::pool::Pool;
use super::source;
use crate::adapt::{MAX_RANK, MetricForm};
use crate::backend::Engine;
use crate::error::{Error, Result};
use crate::ir::{Program, Slot, Stage};
use crate::kernel::{Move, Slots};

/// Chains in a workgroup, where each has one thread.
pub const CHAIN_GROUP: usize = 64;

/// About how many threads fill a large GPU.
const BUSY_THREADS: usize = 1 << 18;

/// A gradient of this many operations gets dispatches of its own.
const LEAST_TILED_WORK: usize = 1_000_000;

const MOST_THREAD_DIM: usize = 256;

/// More private numbers than this spill from registers, compile slowly and can lose the device.
const MOST_PRIVATE: usize = 200;

/// The numbers in the 16 KiB of workgroup memory that every adapter has, less some for padding.
const MOST_SHARED: usize = 4080;

/// About the operations of the kernel for four coordinates, most of them for random numbers.
const BLOCK_WORK: usize = 200;

/// How threads share the work of a step.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Layout {
    /// A thread a chain, and many steps a dispatch: for small models.
    Thread,
    /// A workgroup a chain: for many parameters, or too few chains to fill the device.
    Workgroup,
    /// The gradient in dispatches of its own, over tiles of rows and chains: for much data.
    Tiled,
}

impl Layout {
    /// All three, from the least parallel to the most.
    pub const ALL: [Self; 3] = [Self::Thread, Self::Workgroup, Self::Tiled];
}

/// What a shader is made for.
#[derive(Clone, Copy)]
pub struct Job {
    pub chains: usize,
    /// The fullest form that the metric may take.
    pub room: MetricForm,
    pub is_software: bool,
    /// The loop turns that one thread may take in a dispatch.
    pub loop_budget: usize,
    pub layout: Option<Layout>,
}

/// A shader's text, and what the host must know to run it.
pub struct Shader {
    pub source: String,
    pub pool: Pool,
    pub shape: Shape,
    /// The tiles of each phase of the gradient.
    pub phases: Vec<usize>,
    /// How many leaps of a fused layout fit the loop budget.
    pub most_leaps: usize,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub layout: Layout,
    /// Threads that share a chain's coordinates.
    pub lanes: usize,
    pub kind: Move,
    /// The numbers that last for a step, and those in the vectors that last longer.
    pub slots: usize,
    pub vectors: usize,
    /// Whether a chain stays in registers or workgroup memory during a dispatch.
    pub is_local: bool,
    pub room: MetricForm,
}

impl Shape {
    /// Whether a chain's numbers lie together in memory, or interleaved with those of other chains.
    pub fn is_chain_major(self) -> bool {
        self.layout == Layout::Workgroup
    }

    /// The chains in a workgroup.
    pub fn group_chains(self) -> usize {
        if self.lanes == 1 { CHAIN_GROUP } else { 1 }
    }
}

impl Shader {
    /// The shader in the layout that suits the job, or the next one that fits the loop budget.
    pub fn new(engine: &Engine, job: Job) -> Result<Self> {
        let first = job.layout.unwrap_or_else(|| preferred(&engine.program, job));
        let last = job.layout.unwrap_or(Layout::Tiled);
        let mut layouts = Layout::ALL.into_iter().filter(|layout| (first..=last).contains(layout));
        layouts.find_map(|layout| Self::laid_out(engine, job, layout)).ok_or_else(|| {
            let cause = format!(
                "in the {last:?} layout a gradient takes more than the {} loop turns that this adapter \
                 allows a thread",
                job.loop_budget
            );
            Error::input(cause, "leave out `--layout`, update the driver, or use `--backend cpu`")
        })
    }

    fn laid_out(engine: &Engine, job: Job, layout: Layout) -> Option<Self> {
        let (program, dim, kind) = (&*engine.program, engine.program.dim, engine.kernel.kind);
        let needs = kind.needs(dim);
        let factorising = if kind == Move::Manifold { dim.pow(3) / 6 + 5 * dim * dim } else { 0 };
        let kernel_turns = |lanes: usize| {
            let (each, sums) = match job.room {
                MetricForm::Diagonal => (0, 0),
                MetricForm::LowRank => (2 * MAX_RANK + 1, MAX_RANK),
                MetricForm::Dense => (dim + 1, 0),
            };
            dim.div_ceil(lanes) * (14 + 2 * each)
                + 24 * sums
                + factorising
                + if lanes == 1 { 48 } else { 96 }
        };
        let is_narrow = dim <= MOST_THREAD_DIM && kernel_turns(1) <= job.loop_budget;
        let lanes = match layout {
            Layout::Thread => 1,
            Layout::Tiled if is_narrow => 1,
            _ if dim > 512 => 256,
            _ => 64,
        };
        let sharing = match layout {
            Layout::Tiled => Sharing::Dispatches {
                tiles: (BUSY_THREADS / job.chains).clamp(1, 1024),
                turns: job.loop_budget,
            },
            _ => Sharing::Lanes(lanes),
        };
        let own = Slots::Spare as usize * dim + needs.spare + needs.locals;
        let mut phases = Phases::new(program, sharing, (program.slots + own) as Slot);
        let turns = phases.phases.iter().map(|phase| phase.turns).chain([kernel_turns(lanes)]);
        let turns = if layout == Layout::Tiled { turns.max()? } else { turns.sum() };
        let (slots, vectors) = (phases.slots as usize, 2 * dim + needs.memory);
        let is_local = match layout {
            Layout::Thread => slots + vectors <= MOST_PRIVATE,
            Layout::Workgroup => slots + vectors + lanes <= MOST_SHARED,
            Layout::Tiled => false,
        };
        // The turns of the user's own loops are not known.
        let may_be_cut = program.user_shader().is_some() && job.loop_budget < usize::MAX;
        let shape = Shape { layout, lanes, kind, slots, vectors, is_local, room: job.room };
        (turns <= job.loop_budget).then(|| Self {
            source: source::sampler_source(engine, shape, &mut phases),
            phases: phases.phases.iter().map(|phase| phase.tiles).collect(),
            pool: phases.pool,
            shape,
            most_leaps: if may_be_cut { 1 } else { job.loop_budget / turns },
        })
    }
}

fn preferred(program: &Program, job: Job) -> Layout {
    let shared = |stage: &Stage| match stage {
        Stage::Map(table) => table.rows.div_ceil(64) * table.row_work() + 64,
        _ => stage.work(),
    };
    let blocks = program.dim.div_ceil(4);
    let together =
        program.stages.iter().map(shared).sum::<usize>() + blocks.div_ceil(64) * BLOCK_WORK;
    let lanes_pay = program.work() + blocks * BLOCK_WORK >= 8 * together;
    let device_has_room = !job.is_software && job.chains < BUSY_THREADS / 8;
    if program.work() >= LEAST_TILED_WORK {
        Layout::Tiled
    } else if program.dim > MOST_THREAD_DIM || lanes_pay && device_has_room {
        Layout::Workgroup
    } else {
        Layout::Thread
    }
}
