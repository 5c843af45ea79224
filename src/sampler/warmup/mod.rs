//! From scattered starts to tuned chains in the bulk of the target.
//!
//! `search` brings the chains in, `tune` settles the metric and the step size, and `audit` looks at
//! the chains that those two replaced. All learn across chains, so each needs few steps.

mod audit;
mod learn;
mod search;
mod tune;

use super::chains::Chains;
use super::processor::{Precision, Processor};
use super::settings::{MetricChoice, Settings};
use super::start::start;
use crate::adapt::Metric;
use crate::backend::Ensemble;
use crate::error::Result;
use crate::kernel::Mode;
use crate::model::Model;

/// Learning across chains needs about this many, however few go on to sample.
const LEAST_CHAINS: usize = 64;

/// The default burn-in when nothing is learned.
const PLAIN_STEPS: usize = 500;

/// Hears of each stretch of steps, and says whether there is time for more.
pub type Observer<'a> = &'a (dyn Fn(&Chains) -> bool + Sync);

pub struct Tuning {
    pub step_size: f64,
    /// Steps a chain, less those of the audit.
    pub steps: usize,
    /// Whether a chain was replaced that had found another mode.
    pub lost_a_mode: bool,
}

struct WarmUp<'a> {
    chains: &'a mut Chains,
    metric: &'a MetricChoice,
    observer: Observer<'a>,
    /// Chains that were replaced.
    discards: Ensemble,
}

/// Whether the metric may be dense at any time.
pub fn may_be_dense(model: &Model, choice: &MetricChoice) -> bool {
    match choice {
        MetricChoice::Auto => model.dim() <= learn::MOST_AUTO_DENSE_DIM,
        MetricChoice::Dense => true,
        MetricChoice::Given(metric) => metric.is_dense(),
        MetricChoice::Unit | MetricChoice::Diagonal => false,
    }
}

/// How many chains warm up, for `chains` that sample.
pub fn chains(model: &Model, settings: &Settings, chains: usize) -> usize {
    match settings.metric {
        _ if !adapts(settings) => chains,
        MetricChoice::Dense => chains.max(LEAST_CHAINS).max(model.dim()),
        _ => chains.max(LEAST_CHAINS),
    }
}

/// With a fixed step and a fixed metric, the run is the textbook algorithm from its first step.
fn adapts(settings: &Settings) -> bool {
    settings.warmup != Some(0) && (settings.step_size.is_none() || learn::learns(&settings.metric))
}

/// Warms up chains that stand at `starts`.
pub fn warm_up(
    chains: &mut Chains,
    starts: Ensemble,
    settings: &Settings,
    observer: Observer,
) -> Result<Tuning> {
    let mut warm_up =
        WarmUp { chains, metric: &settings.metric, observer, discards: Ensemble::default() };
    if !adapts(settings) {
        // The best step for a standard normal (Roberts and Rosenthal 1998).
        let step_size = settings.step_size.unwrap_or(1.65 / (starts.dim as f64).powf(1.0 / 6.0));
        warm_up.burn(settings.warmup.unwrap_or(PLAIN_STEPS), step_size)?;
        return Ok(Tuning { step_size, steps: chains.steps as usize, lost_a_mode: false });
    }
    let found = warm_up.search(starts, settings.warmup.map(|steps| steps / 2))?;
    let found = warm_up.replace_laggards(found)?;
    let rest = settings.warmup.map(|steps| steps - warm_up.chains.steps as usize);
    let tuned = warm_up.tune(&found, rest)?;
    let steps = warm_up.chains.steps as usize;
    let lost_a_mode = warm_up.audit()?;
    Ok(Tuning { step_size: settings.step_size.unwrap_or(tuned), steps, lost_a_mode })
}

/// Unconstrained points in the bulk of a model, with a metric and a step size that suit it.
pub struct Typical {
    pub points: Vec<Vec<f64>>,
    pub metric: Metric,
    pub step_size: f64,
}

impl Typical {
    /// Warms up a few chains on the CPU, in f64.
    pub fn find(model: &Model, near: &Processor, metric: MetricChoice, seed: u64) -> Result<Self> {
        let settings = Settings { metric, ..Settings::default() };
        let mut chains =
            Chains::unplaced(model, &near.cpu(Precision::F64), LEAST_CHAINS, true, seed)?;
        near.install(|| {
            let starts = start(&mut chains, &settings.init, seed)?.expect("the chains are in f64");
            let Tuning { step_size, .. } = warm_up(&mut chains, starts, &settings, &|_| true)?;
            Ok(Self { points: chains.read()?.points(), metric: chains.metric, step_size })
        })
    }
}

impl WarmUp<'_> {
    fn has_time(&self) -> bool {
        (self.observer)(self.chains)
    }

    /// Takes steps that learn nothing.
    fn burn(&mut self, mut steps: usize, step_size: f64) -> Result<()> {
        while steps > 0 && self.has_time() {
            let stretch = steps.min(self.chains.stretch());
            self.chains.step(Mode::Sample, stretch, step_size)?;
            steps -= stretch;
        }
        Ok(())
    }

    /// Puts copies of the other chains in the place of those that are `lost`, which the audit keeps.
    fn replace(&mut self, ensemble: &Ensemble, lost: impl Fn(usize) -> bool) -> Ensemble {
        let (lost, kept): (Vec<_>, Vec<_>) = (0..ensemble.chains()).partition(|&chain| lost(chain));
        self.discards.extend(ensemble, lost);
        ensemble.select(kept.into_iter().cycle().take(ensemble.chains()))
    }
}
