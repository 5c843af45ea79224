//! The rules that pick the back end and the number of chains. They count work and never look at a
//! clock, so a seed repeats.

use serde::{Deserialize, Serialize};

use super::chains::Chains;
use super::family::Sampler;
use super::halves::CHAINS_A_COORDINATE;
use super::method::Method;
use super::processor::{BackendChoice, Hardware, Precision, Processor};
use super::settings::{self, Init, MetricChoice, Settings};
use super::warmup::{LEAST_CHAINS, Typical};
use crate::backend::Engine;
use crate::error::{Error, Result};
use crate::ir::Program;
use crate::model::Model;

/// Every chain pays for warm-up, so only a GPU gains from thousands.
const CPU_CHAINS: usize = 64;
const GPU_CHAINS: usize = 4096;

/// A GPU gets fewer chains where their state or their work would pass these, but no fewer than 256.
const GPU_COORDINATES: usize = 1 << 22;
const GPU_WORK: usize = 1 << 34;

/// The CPU does this many operations in about the time that a GPU takes to start.
pub const GPU_START_WORK: f64 = 5e10;

/// Gradients for each effective draw, and for each chain's warm-up, in a typical run.
const TYPICAL_DRAW: f64 = 20.0;
const TYPICAL_WARMUP: f64 = 500.0;

/// A mode is found only from a start in its basin, so cheap models search from at least this many.
pub const STARTS: usize = 256;
const CHEAP_WORK: usize = 20_000;

/// How many chains there are at each stage.
///
/// Tuning learns no more from thousands of chains than from hundreds. So hundreds warm up, and each
/// then becomes a group of copies that go their own ways. What the host reads during warm-up does
/// not grow with the number of chains.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Counts {
    pub searching: usize,
    pub tuning: usize,
    pub sampling: usize,
    /// Consecutive chains that descend from one start.
    pub group: usize,
}

impl Counts {
    pub fn new(model: &Model, settings: &Settings, is_hardware_gpu: bool) -> Self {
        let most = settings::most_chains(model);
        let on_gpu = (GPU_COORDINATES / model.dim()).min(GPU_WORK / leap_work(&model.density));
        let on_gpu = 1 << on_gpu.clamp(STARTS, GPU_CHAINS).ilog2();
        let is_ensemble = settings.sampler == Sampler::Ensemble;
        let least = if is_ensemble {
            (CHAINS_A_COORDINATE * model.dim()).next_multiple_of(CPU_CHAINS)
        } else {
            0
        };
        let sampling = settings
            .chains
            .unwrap_or(if is_hardware_gpu { on_gpu } else { CPU_CHAINS }.max(least).min(most));
        let (group, given) = match &settings.init {
            Init::Points(points) => (1, points.len()),
            _ if is_ensemble => (1, 0),
            _ => ((sampling / STARTS).max(1), 0),
        };
        let groups = sampling.div_ceil(group);
        if !settings.adapts() {
            return Self { searching: groups, tuning: groups, sampling, group };
        }
        // A dense metric needs more points than coordinates.
        let for_metric =
            if matches!(settings.metric, MetricChoice::Dense) { model.dim() } else { 0 };
        let tuning = groups.max(LEAST_CHAINS.max(for_metric).min(most));
        let starts = if leap_work(&model.density) <= CHEAP_WORK { STARTS } else { 0 };
        Self { searching: tuning.max(starts.max(given).min(most)), tuning, sampling, group }
    }

    /// The same at every stage.
    pub fn all(count: usize) -> Self {
        Self { searching: count, tuning: count, sampling: count, group: 1 }
    }

    /// The most at any stage.
    pub fn most(self) -> usize {
        self.searching.max(self.sampling)
    }
}

/// About how many operations one leap of one chain takes, with a diagonal metric.
pub fn leap_work(program: &Program) -> usize {
    program.work() + 20 * program.dim + 100
}

/// Whether `auto` keeps this job on the CPU without looking for a GPU.
pub fn is_small(model: &Model, settings: &Settings) -> bool {
    let chains = settings.chains.unwrap_or(CPU_CHAINS) as f64;
    let warmup =
        chains.min(STARTS as f64) * settings.warmup.map_or(TYPICAL_WARMUP, |steps| steps as f64);
    let fixed = settings.draws.map(|draws| chains * (draws * settings.thin) as f64);
    let gradients =
        warmup + fixed.unwrap_or(TYPICAL_DRAW * settings.least_ess().max(20.0 * chains));
    gradients * (leap_work(&model.density) as f64) < GPU_START_WORK
}

/// What `start` makes on the hardware that is chosen, that processor, and a note if `auto` fell to the CPU.
pub fn open<T>(
    hardware: &Hardware,
    is_small: bool,
    start: impl Fn(&Processor) -> Result<T>,
) -> Result<(T, Processor, Option<String>)> {
    let on = |hardware: &Hardware, note: Option<String>| {
        let processor = Processor::open(hardware)?;
        Ok((start(&processor)?, processor, note))
    };
    if hardware.backend != BackendChoice::Auto
        || hardware.needs_gpu()
        || hardware.precision == Precision::F64
    {
        return on(hardware, None);
    }
    let why = match (!is_small).then(|| on(hardware, None)) {
        None => "the job is too small to wait for a GPU".into(),
        Some(Ok(opened)) if opened.1.adapter().is_some() => return Ok(opened),
        Some(Ok(_)) => "no hardware GPU was found".into(),
        Some(Err(error)) => Error::cause(&error),
    };
    let cpu = Hardware { backend: BackendChoice::Cpu, ..hardware.clone() };
    on(&cpu, Some(format!("this ran on the CPU, as {why}")))
}

/// Room for the chains of a run, under its first metric and the sampler that they start with.
pub fn chains(method: &Method, processor: &Processor, counts: Counts, seed: u64) -> Result<Chains> {
    let (model, settings) = (&method.target, method.settings);
    let engine = match settings.adapts() {
        true => Engine::kinetic(&model.density),
        false => method.engine(|| {
            Ok(Typical::find(model, processor, &Settings::default(), seed)?.ensemble.mean())
        })?,
    };
    let mut chains =
        Chains::unplaced(model, engine, processor, counts.most(), settings.room(model), seed)?;
    chains.metric = settings.first_metric(model);
    Ok(chains)
}

/// The complete WGSL that [`sample`](crate::sample) would run on a GPU. With no adapter chosen, it
/// is the WGSL for a hardware GPU with no cap on loops.
pub fn shader(model: &Model, settings: &Settings) -> Result<String> {
    let engine = Method::new(model, settings, true)?.engine(|| Ok(vec![0.0; model.dim()]))?;
    let processor = Processor::open(&settings.hardware)?;
    let counts = Counts::new(model, settings, !processor.is_software_gpu());
    Ok(processor.shader(&engine, counts.most(), settings.room(model))?.source)
}
