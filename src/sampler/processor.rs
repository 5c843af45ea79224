//! Where chains run: what the user asks for, and what the machine gives.

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use super::halves::Halves;
use crate::adapt::MetricForm;
use crate::backend::{Backend, Engine, tiles};
use crate::cpu::{self, Cpu};
use crate::error::{Error, Result};
use crate::gpu::{self, Adapter, Device, Gpu};
use crate::ir::Callee;
use crate::math::row::TILE;
use crate::model::Model;
use crate::wgsl::{Job, Layout, Shader};

const MOST_THREADS: usize = 1024;

/// The positions, gradients and memories of all chains.
const MOST_STATE: usize = 250_000_000;

/// The kind of hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum BackendChoice {
    /// A hardware GPU if there is one and the job is large enough, else the CPU.
    #[default]
    Auto,
    /// The best adapter, even a software one.
    Gpu,
    /// The CPU. No graphics driver is loaded.
    Cpu,
}

/// The arithmetic of the chains. Warm-up algebra and summaries are always in f64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// f32, unless that would change the answer.
    #[default]
    Auto,
    /// Single precision.
    F32,
    /// Double precision, on the CPU.
    F64,
}

/// The hardware to use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hardware {
    /// GPU or CPU.
    pub backend: BackendChoice,
    /// f32 or f64.
    pub precision: Precision,
    /// An adapter's number in [`adapters`](crate::adapters), from 0, or a part of its name.
    pub adapter: Option<String>,
    /// The CPU's threads; by default, one a core. Results do not depend on it.
    pub threads: Option<usize>,
    /// The GPU's layout; by default it follows from the model and the adapter.
    pub layout: Option<Layout>,
    /// The most leapfrog steps in one dispatch, in place of what the adapter is found to allow. Results do
    /// not depend on it.
    pub dispatch_leaps: Option<u32>,
    /// Asks the adapter for no more than WebGPU's default limits, to see what the least one would do.
    pub default_limits: bool,
    /// Among several GPUs, takes the one with this number, counting round.
    #[serde(skip)]
    pub turn: usize,
    /// The host's own device, in place of an adapter. Its callbacks are left alone.
    #[serde(skip)]
    pub device: Option<(wgpu::Device, wgpu::Queue)>,
}

impl Hardware {
    /// The defaults for this back end and precision.
    pub fn new(backend: BackendChoice, precision: Precision) -> Self {
        Self { backend, precision, ..Self::default() }
    }

    /// The adapter that these choices take; `None` for the CPU.
    pub fn choose_adapter(&self) -> Result<Option<Adapter>> {
        let allows_gpu = self.backend != BackendChoice::Cpu && self.precision != Precision::F64;
        if !allows_gpu && self.needs_gpu() {
            let cause = "a GPU was asked for together with the CPU or with f64, which runs there";
            return Err(Error::input(cause, "change `--backend`, `--adapter` or `--precision`"));
        }
        if let Some((device, queue)) = &self.device {
            return Ok(Some(Adapter::of_device(device, queue)));
        }
        let mut adapters = if allows_gpu { gpu::adapters() } else { Vec::new() };
        if self.adapter.is_none()
            && let Some(best) = adapters.first().cloned()
        {
            // One card may be listed for several interfaces.
            adapters
                .retain(|other| (&other.api, other.is_software) == (&best.api, best.is_software));
            let turn = self.turn % adapters.len();
            adapters.rotate_left(turn);
        }
        let mut adapters = adapters.into_iter();
        match &self.adapter {
            Some(wanted) => match wanted.parse() {
                Ok(index) if index < adapters.len() => adapters.nth(index),
                _ => adapters.find(|a| a.name.to_lowercase().contains(&wanted.to_lowercase())),
            }
            .map(Some)
            .ok_or_else(|| {
                let remedy = "give a number or a part of a name that `langevin devices` lists";
                Error::input(format!("no adapter matches `{wanted}`"), remedy)
            }),
            None if self.needs_gpu() => adapters.next().map(Some).ok_or_else(|| {
                let remedy = "install a Vulkan driver (on Debian, mesa-vulkan-drivers), or, unless the \
                              model is WGSL, use `--backend cpu`";
                Error::input("a GPU was asked for, and no adapter was found", remedy)
            }),
            None => Ok(adapters.find(|adapter| !adapter.is_software)),
        }
    }

    /// These choices, with `Auto` settled for a model that runs on only one back end.
    pub fn for_model(&self, model: &Model) -> Result<Self> {
        let is_cpu = self.backend == BackendChoice::Cpu || self.precision == Precision::F64;
        let backend = match model.density.callee() {
            Some(callee @ Callee::Wgsl(_)) if is_cpu => return Err(misplaced(callee)),
            Some(callee @ Callee::Rust(_)) if self.needs_gpu() => return Err(misplaced(callee)),
            Some(Callee::Wgsl(_)) => BackendChoice::Gpu,
            Some(Callee::Rust(_)) => BackendChoice::Cpu,
            None => self.backend,
        };
        Ok(Self { backend, ..self.clone() })
    }

    pub(super) fn needs_gpu(&self) -> bool {
        self.backend == BackendChoice::Gpu || self.adapter.is_some() || self.device.is_some()
    }
}

fn misplaced(callee: &Callee) -> Error {
    match callee {
        Callee::Wgsl(_) => Error::input(
            "WGSL runs only on an adapter, in f32",
            "leave out `--backend cpu` and `--precision f64`",
        ),
        Callee::Rust(_) => Error::input(
            "a hand-written Rust function runs only on the CPU",
            "use the CPU, or write it over `Real` or in WGSL",
        ),
    }
}

/// Open hardware, ready for any number of [`Chains`](crate::Chains). Cloning is cheap.
#[derive(Clone)]
pub struct Processor {
    hardware: Hardware,
    device: Option<Arc<Device>>,
    pool: Arc<ThreadPool>,
}

impl Processor {
    /// Opens what `hardware` chooses.
    pub fn open(hardware: &Hardware) -> Result<Self> {
        if hardware.threads.is_some_and(|threads| !(1..=MOST_THREADS).contains(&threads)) {
            let remedy = format!("give from 1 to {MOST_THREADS}, or leave it out");
            return Err(Error::input("`--threads` is out of range", remedy));
        }
        let pool = ThreadPoolBuilder::new().num_threads(hardware.threads.unwrap_or(0));
        let pool = pool.stack_size(cpu::STACK).build().map_err(|error| {
            Error::input(format!("threads could not be started: {error}"), "lower `--threads`")
        })?;
        let limit = |adapter: Adapter| {
            if hardware.default_limits { adapter.with_default_limits() } else { adapter }
        };
        let device = hardware.choose_adapter()?.map(limit).map(Device::open).transpose()?;
        Ok(Self { hardware: hardware.clone(), device: device.map(Arc::new), pool: pool.into() })
    }

    /// The CPU in this precision, on the same threads.
    pub fn cpu(&self, precision: Precision) -> Self {
        let hardware = Hardware::new(BackendChoice::Cpu, precision);
        Self { hardware, device: None, pool: self.pool.clone() }
    }

    /// The adapter in use; `None` on the CPU.
    pub fn adapter(&self) -> Option<&Adapter> {
        self.device.as_ref().map(|device| &device.adapter)
    }

    /// `Gpu` or `Cpu`.
    pub fn backend(&self) -> BackendChoice {
        if self.device.is_some() { BackendChoice::Gpu } else { BackendChoice::Cpu }
    }

    /// `F32` or `F64`.
    pub fn precision(&self) -> Precision {
        if self.hardware.precision == Precision::F64 { Precision::F64 } else { Precision::F32 }
    }

    /// The most exact processor that can run `model`: the CPU in f64, or for WGSL this one.
    pub(super) fn reference(&self, model: &Model) -> Self {
        if model.density.user_shader().is_some() { self.clone() } else { self.cpu(Precision::F64) }
    }

    pub(super) fn is_software_gpu(&self) -> bool {
        self.adapter().is_some_and(|adapter| adapter.is_software)
    }

    pub(super) fn is_hardware_gpu(&self) -> bool {
        self.adapter().is_some_and(|adapter| !adapter.is_software)
    }

    pub(super) fn device(&self) -> Option<&Device> {
        self.device.as_deref()
    }

    /// Runs `work` on this processor's threads.
    pub(super) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// With no device, the shader is for a GPU with no cap on loops.
    pub(super) fn shader(
        &self,
        engine: &Engine,
        chains: usize,
        room: MetricForm,
    ) -> Result<Shader> {
        if let Some(callee @ Callee::Rust(_)) = engine.program.callee() {
            return Err(misplaced(callee));
        }
        let job = Job {
            chains,
            room,
            is_software: self.is_software_gpu(),
            loop_budget: self.device().map_or(usize::MAX, |device| device.loop_budget),
            layout: self.hardware.layout,
        };
        let mut shader = Shader::new(engine, job)?;
        if let Some(steps) = self.hardware.dispatch_leaps {
            shader.most_leaps = steps.max(1) as usize;
        }
        Ok(shader)
    }

    /// Refuses chains past the limit on state, or for which the system will not promise the memory.
    fn check_memory(&self, Engine { program, kernel, .. }: &Engine, chains: usize) -> Result<()> {
        let size = if self.precision() == Precision::F64 { 8 } else { 4 };
        let numbers = chains * (2 * program.dim + kernel.kind.needs(program.dim).memory);
        // Warm-up holds two copies of the chains in f64, and each thread has the slots of a tile.
        let threads = if self.device.is_some() {
            0
        } else {
            self.pool.current_num_threads().min(tiles(chains))
        };
        let bytes = numbers * (size + 16) + threads * program.slots * TILE * size;
        let cause = if numbers > MOST_STATE {
            format!("the chains' state has {numbers} numbers, past the limit of {MOST_STATE}")
        } else if std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_err() {
            format!(
                "the chains need {:.1} GB of memory, which this process cannot have",
                bytes as f64 / 1e9
            )
        } else {
            return Ok(());
        };
        Err(Error::input(cause, "use fewer `--chains` or `--threads`"))
    }

    /// A back end for up to `chains` chains, and its layout if it is a GPU.
    pub(super) fn start(
        &self,
        engine: &Engine,
        chains: usize,
        room: MetricForm,
        seed: u64,
    ) -> Result<(Box<dyn Backend>, Option<Layout>)> {
        if let (Some(callee @ Callee::Wgsl(_)), None) = (engine.program.callee(), &self.device) {
            return Err(misplaced(callee));
        }
        self.check_memory(engine, chains)?;
        let mut layout = None;
        let mut start = |part: u64, chains: usize| -> Result<Box<dyn Backend>> {
            // Each half of an ensemble numbers its chains from 0.
            let seed = seed ^ part.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            Ok(match (&self.device, self.precision()) {
                (Some(device), _) => {
                    let shader = self.shader(engine, chains, room)?;
                    layout = Some(shader.shape.layout);
                    Box::new(Gpu::new(device, &engine.program, shader, chains, seed)?)
                }
                (None, Precision::F64) => Box::new(Cpu::<f64>::new(engine, seed)),
                (None, _) => Box::new(Cpu::<f32>::new(engine, seed)),
            })
        };
        let backend = if engine.is_ensemble {
            Box::new(Halves::new(chains, engine.program.dim, start)?)
        } else {
            start(0, chains)?
        };
        Ok((backend, layout))
    }
}
