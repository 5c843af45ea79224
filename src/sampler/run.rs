//! The main job: from a model and settings to a judged summary.

use std::time::Instant;

use serde::Serialize;

use super::chains::Chains;
use super::draw::Drawing;
use super::processor::{BackendChoice, GPU_CHAINS, Hardware, Precision, Processor};
use super::settings::{self, MetricChoice, Sampler, Settings};
use super::{precision, start, warmup};
use crate::diagnostics::{Draws, Variable};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::wgsl::Layout;

/// The result of [`sample`]. It serialises as the JSON of `langevin sample`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The method that ran.
    pub sampler: Sampler,
    /// Whether its stationary law is the target.
    pub exact: bool,
    /// Where it ran.
    pub backend: BackendChoice,
    /// The adapter's name, on a GPU.
    pub adapter: Option<String>,
    /// The layout, on a GPU.
    pub layout: Option<Layout>,
    /// The chains' arithmetic.
    pub precision: Precision,
    /// The seed that repeats the run.
    pub seed: u64,
    /// The number of chains.
    pub chains: usize,
    /// Warm-up steps a chain.
    pub warmup: usize,
    /// Kept draws a chain.
    pub draws: usize,
    /// Whether the metric has correlations.
    pub dense_metric: bool,
    /// The step size ε.
    pub step_size: f64,
    /// The mean probability of acceptance, after warm-up.
    pub acceptance: f64,
    /// Proposals after warm-up that were rejected as their log density or gradient was not finite.
    pub invalid_proposals: u64,
    /// Over all chains, warm-up included.
    pub gradient_evaluations: u64,
    /// Where the time went.
    pub seconds: Seconds,
    /// Whether every check passed. If not, do not use the draws.
    pub converged: bool,
    /// Why the draws cannot be trusted.
    pub problems: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// Parameters, transformed parameters and generated quantities.
    pub variables: Vec<Variable>,
    /// The draws themselves, within [`Settings::memory`].
    #[serde(skip)]
    pub held: Draws,
}

/// Wall-clock time.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Seconds {
    /// Opening the hardware and compiling for it.
    pub compile: f64,
    /// Starts and warm-up.
    pub warmup: f64,
    /// Steps after warm-up and their draws, without the summary.
    pub sampling: f64,
    /// All of the work.
    pub total: f64,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Warm-up has taken this many steps.
    WarmUp(usize),
    /// Draws a chain so far, and how many there will be when the checks next run.
    Sampling(usize, usize),
}

/// Samples `model`. Draws that cannot be trusted are not an error: see [`Run::converged`].
pub fn sample(model: &Model, settings: &Settings) -> Result<Run> {
    sample_with_progress(model, settings, |_| {})
}

/// [`sample`], calling `progress` now and then.
pub fn sample_with_progress(
    model: &Model,
    settings: &Settings,
    progress: impl Fn(Progress) + Sync,
) -> Result<Run> {
    settings.check(model)?;
    // JSON readers keep 53 bits, and a short seed is easier to type again.
    let seed = settings.seed.unwrap_or_else(|| rand::random::<u32>().into());
    let job = Job { model, settings, seed, started: Instant::now(), progress: &progress };
    let hardware = &settings.hardware;
    let may_widen = hardware.precision == Precision::Auto && !hardware.needs_gpu();
    let mut notes = Vec::new();
    let mut chains = match Processor::open(hardware).and_then(|found| job.chains(&found)) {
        Err(error) if hardware.backend == BackendChoice::Auto && !hardware.needs_gpu() => {
            let cpu = Hardware { backend: BackendChoice::Cpu, ..hardware.clone() };
            let cause = error.to_string();
            notes.push(format!("running on the CPU: {}", cause.lines().next().unwrap_or_default()));
            job.chains(&Processor::open(&cpu)?)?
        }
        result => result?,
    };
    let processor = chains.processor.clone();
    let sought_gpu =
        hardware.backend == BackendChoice::Auto && hardware.precision != Precision::F64;
    if sought_gpu && processor.adapter().is_none() && notes.is_empty() {
        notes.push("no hardware GPU was found, so this ran on the CPU".into());
    }
    let mut run = processor.install(|| match job.attempt(&mut chains, may_widen)? {
        Attempt::Done(run) => Result::Ok(*run),
        Attempt::TooCoarse(why) => {
            notes.push(format!("f32 cannot represent this model, as {why}; it ran in f64"));
            match job.attempt(&mut job.chains(&processor.cpu(Precision::F64))?, false)? {
                Attempt::Done(run) => Ok(*run),
                Attempt::TooCoarse(_) => unreachable!("only a run that may widen is abandoned"),
            }
        }
    })?;
    run.notes.splice(..0, notes);
    Ok(run)
}

/// The complete WGSL that [`sample`] would run with these settings. Where that would use the CPU,
/// it is the WGSL for a hardware GPU with no cap on loops.
pub fn shader(model: &Model, settings: &Settings) -> Result<String> {
    settings.check(model)?;
    let processor = Processor::open(&settings.hardware)?;
    let default = processor.adapter().map_or(GPU_CHAINS, |_| processor.default_chains());
    let chains = warmup::chains(model, settings, chain_count(model, settings, default));
    let dense = warmup::may_be_dense(model, &settings.metric);
    Ok(processor.shader(&model.density, chains, dense)?.source)
}

fn chain_count(model: &Model, settings: &Settings, default: usize) -> usize {
    settings.chains.unwrap_or(default.min(settings::most_chains(model)))
}

struct Job<'a> {
    model: &'a Model,
    settings: &'a Settings,
    seed: u64,
    started: Instant,
    progress: &'a (dyn Fn(Progress) + Sync),
}

enum Attempt {
    Done(Box<Run>),
    /// Abandoned, because f32 would change the answer.
    TooCoarse(String),
}

impl Job<'_> {
    fn chains(&self, processor: &Processor) -> Result<Chains> {
        let Self { model, settings, seed, .. } = *self;
        let count = chain_count(model, settings, processor.default_chains());
        let count =
            warmup::chains(model, settings, count).min(settings::most_chains(model).max(count));
        let dense = warmup::may_be_dense(model, &settings.metric);
        let mut chains = Chains::unplaced(model, processor, count, dense, seed)?;
        if let MetricChoice::Given(metric) = &settings.metric {
            chains.metric = metric.clone();
        }
        Ok(chains)
    }

    /// Reports progress, and says whether there is time left.
    fn report(&self, progress: Progress) -> bool {
        (self.progress)(progress);
        self.settings.max_seconds.is_none_or(|most| self.seconds() < most)
    }

    fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn attempt(&self, chains: &mut Chains, may_widen: bool) -> Result<Attempt> {
        let Self { model, settings, seed, .. } = *self;
        let compile = self.seconds();
        let Some(starts) = start::start(chains, &settings.init, seed)? else {
            let why = "the log density or its gradient is not finite at any start";
            let error =
                || Error::input(format!("in f32 {why}"), "use `--precision f64`, on the CPU");
            return may_widen.then(|| Attempt::TooCoarse(why.into())).ok_or_else(error);
        };
        let observer = |chains: &Chains| self.report(Progress::WarmUp(chains.steps as usize));
        let tuning = warmup::warm_up(chains, starts, settings, &observer)?;
        if may_widen
            && tuning.steps > 0
            && let Some(why) = precision::rounding_fault(chains)?
        {
            return Ok(Attempt::TooCoarse(why));
        }
        let count = chain_count(model, settings, chains.processor.default_chains());
        if count < chains.count {
            let few = chains.read()?.select(0..count);
            chains.restore(&few)?;
        }
        let warmup = self.seconds() - compile;

        let observer = &|done, planned| self.report(Progress::Sampling(done, planned));
        let step_size = tuning.step_size;
        let mut drawn =
            Drawing { chains, settings, step_size, seed, observer }.run(tuning.lost_a_mode)?;
        let (evidence, gradient_evaluations) = (&drawn.evidence, chains.gradient_evaluations);
        let mut fault = precision::rounding_fault(chains)?;
        if fault.is_none() && evidence.invalid > 0.0 {
            fault = precision::validity_fault(chains, step_size)?;
        }
        match fault {
            Some(why) if may_widen => return Ok(Attempt::TooCoarse(why)),
            Some(why) => drawn.problems.push(format!(
                "f32 cannot represent this model, as {why}. Use `--precision f64`, on the CPU"
            )),
            None => {}
        }
        if tuning.lost_a_mode {
            let problem = "the target has several modes: warm-up found one that these draws leave \
                           out. Identify the model with ordering constraints or priors";
            drawn.problems.insert(0, problem.into());
        }
        let proposals = evidence.steps as f64 * count as f64;
        let processor = &chains.processor;
        Ok(Attempt::Done(Box::new(Run {
            sampler: Sampler::Mala,
            exact: true,
            backend: processor.backend(),
            adapter: processor.adapter().map(|adapter| adapter.name.clone()),
            layout: chains.layout(),
            precision: processor.precision(),
            seed,
            chains: count,
            warmup: tuning.steps,
            draws: drawn.draws.len(),
            dense_metric: chains.metric.is_dense(),
            step_size,
            acceptance: evidence.acceptance / proposals,
            invalid_proposals: evidence.invalid as u64,
            gradient_evaluations,
            seconds: Seconds {
                compile,
                warmup,
                sampling: drawn.sampling.as_secs_f64(),
                total: self.seconds(),
            },
            converged: drawn.problems.is_empty(),
            notes: notes(evidence.invalid, proposals, &drawn.draws),
            problems: drawn.problems,
            variables: drawn.variables,
            held: drawn.draws,
        })))
    }
}

fn notes(invalid: f64, proposals: f64, draws: &Draws) -> Vec<String> {
    let mut notes = Vec::new();
    if invalid > 0.0 {
        notes.push(format!(
            "{invalid} of {proposals} proposals were invalid (the log density or its gradient was \
             not finite) and were rejected"
        ));
    }
    if draws.thinning() > 1 || draws.held_chains() < draws.chains() {
        notes.push(format!(
            "to stay within `--memory`, quantiles, ESS and R-hat use one draw in {} of {} chains, so \
             ESS is a lower bound; means and sds use every draw",
            draws.thinning(),
            draws.held_chains()
        ));
    }
    notes
}
