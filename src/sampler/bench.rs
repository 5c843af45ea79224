//! The speed of fixed steps, with no draws stored.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::family::Sampler;
use super::processor::{BackendChoice, Precision, Processor};
use super::settings::{self, MetricChoice, Settings};
use super::warmup::Typical;
use crate::adapt::median;
use crate::error::Result;
use crate::model::Model;

/// Steps are doubled until they take this long.
const LEAST_TIME: Duration = Duration::from_millis(200);

const REPEATS: usize = 3;

/// One line of [`bench()`].
#[derive(Clone, Debug, Serialize)]
pub struct Throughput {
    /// GPU or CPU.
    pub backend: BackendChoice,
    /// The adapter's name, on a GPU.
    pub adapter: Option<String>,
    /// Whether that adapter runs on the CPU, so that its speed says nothing of GPUs.
    pub software_adapter: bool,
    /// The chains' arithmetic.
    pub precision: Precision,
    /// The number of chains.
    pub chains: usize,
    /// The median of three timings.
    pub chain_steps_per_second: f64,
    /// The same in gradients, of which some samplers take several a step.
    pub gradients_per_second: f64,
    /// The share of the timed proposals that were accepted.
    pub acceptance: f64,
}

/// Times each processor at each number of chains, with a diagonal metric and a step size tuned once
/// on the CPU. Where `chains` is empty it sweeps a range that suits the processor and the model.
/// Of `settings` it takes the sampler, by default MALA, with its options, and the seed.
pub fn bench(
    model: &Model,
    processors: &[Processor],
    chains: &[usize],
    settings: &Settings,
) -> Result<Vec<Throughput>> {
    let Some(first) = processors.first() else { return Ok(Vec::new()) };
    chains.iter().try_for_each(|&count| settings::check_chains(model, count))?;
    let sampler = if settings.method() == Sampler::Auto { Sampler::Mala } else { settings.sampler };
    let (seed, metric) = (settings.seed.unwrap_or(1), MetricChoice::Diagonal);
    let settings = Settings { sampler, metric, step_size: None, warmup: None, ..settings.clone() };
    let tuned = Typical::find(model, first, &settings, seed)?;
    let mut rows = Vec::new();
    for processor in processors {
        for count in if chains.is_empty() { sweep(&tuned, processor) } else { chains.to_vec() } {
            rows.push(time(processor, count, &tuned, seed)?);
        }
    }
    Ok(rows)
}

/// Powers of four from 64, while a step stays short.
fn sweep(Typical { target, engine, ensemble, .. }: &Typical, processor: &Processor) -> Vec<usize> {
    let (most, work) = match processor.adapter() {
        Some(adapter) if adapter.is_software => (4096, 2e8),
        Some(_) => (1 << 20, 1e12),
        None => (4096, 2e10),
    };
    let most =
        most.min(settings::most_chains(target)).min((work / engine.program.work() as f64) as usize);
    std::iter::successors(Some(ensemble.chains()), |count| {
        Some(count * 4).filter(|&next| next <= most)
    })
    .collect()
}

fn time(processor: &Processor, count: usize, tuned: &Typical, seed: u64) -> Result<Throughput> {
    let (mut chains, trajectory) = (tuned.on(processor, count, seed)?, &tuned.trajectory);
    let mut timed = |steps: usize| -> Result<(Duration, f64)> {
        let start = Instant::now();
        let acceptance = chains.advance(steps, trajectory)?;
        Ok((start.elapsed(), acceptance))
    };
    let mut steps = 1;
    while timed(steps)?.0 < LEAST_TIME {
        steps *= 2;
    }
    let timings = (0..REPEATS).map(|_| timed(steps)).collect::<Result<Vec<_>>>()?;
    let seconds = median(timings.iter().map(|timing| timing.0.as_secs_f64()));
    let leaps = chains.gradient_evaluations as f64 / f64::from(chains.steps);
    Ok(Throughput {
        gradients_per_second: leaps * steps as f64 / seconds,
        backend: processor.backend(),
        adapter: processor.adapter().map(|adapter| adapter.name.clone()),
        software_adapter: processor.is_software_gpu(),
        precision: processor.precision(),
        chains: count,
        chain_steps_per_second: (count * steps) as f64 / seconds,
        acceptance: median(timings.iter().map(|timing| timing.1)),
    })
}
