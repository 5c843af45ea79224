//! From scattered starts to tuned chains in the bulk of the target.
//!
//! `search` brings the chains in, `tune` settles the metric and the trajectory, and `audit` looks at
//! the chains that those two replaced. All learn across chains, so each needs few steps. They use
//! the kinetic move; `hand_over` then brings in any other. `survey` and `stir` serve populations.

mod audit;
mod hand_over;
mod learn;
mod search;
mod stir;
mod survey;
mod tune;
mod tuner;

use serde::{Deserialize, Serialize};
pub use stir::Stirred;
pub use survey::{Peak, Survey};
use tuner::Tuner;

use super::chains::Chains;
use super::method::Method;
use super::plan::Counts;
use super::processor::Processor;
use super::run::Moment;
use super::settings::Settings;
use super::start::start;
use crate::adapt::{Metric, median};
use crate::backend::{Engine, Ensemble};
use crate::error::Result;
use crate::kernel::{Mode, Tally, Trajectory};
use crate::model::Model;

/// Learning across chains needs about this many, however few go on to sample.
pub const LEAST_CHAINS: usize = 64;

/// The default burn-in when nothing is learned.
const PLAIN_STEPS: usize = 500;

pub struct WarmUp<'a> {
    pub chains: &'a mut Chains,
    /// The best point of a mode that only replaced chains had found.
    lost_mode: Option<Vec<f64>>,
    /// How often it has tuned again.
    pub retunes: usize,
    pub history: Vec<Moment>,
    method: &'a Method<'a>,
    settings: &'a Settings,
    /// Hears of the steps so far, and says whether there is time for more.
    observer: &'a (dyn Fn(usize) -> bool + Sync),
    counts: Counts,
    tuner: Tuner,
    audit_steps: usize,
    /// Chains that were replaced.
    discards: Ensemble,
}

/// All that warm-up leaves, but for the chains.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tuned {
    pub counts: Counts,
    pub lost_mode: Option<Vec<f64>>,
    pub retunes: usize,
    pub anchor: Option<Vec<f64>>,
    metric: Metric,
    tuner: Tuner,
    audit_steps: usize,
    history: Vec<Moment>,
}

impl<'a> WarmUp<'a> {
    /// For chains that stand at their starts.
    pub fn new(
        chains: &'a mut Chains,
        method: &'a Method<'a>,
        counts: Counts,
        observer: &'a (dyn Fn(usize) -> bool + Sync),
    ) -> Self {
        let (settings, dim) = (method.settings, chains.model.dim());
        let first = if settings.is_kinetic() || !settings.adapts() {
            settings
        } else {
            &Settings::default()
        };
        let tuner = Tuner::new(
            first,
            first.step_size.unwrap_or(hand_over::first_step_size(first.sampler, dim)),
        );
        Self {
            chains,
            lost_mode: None,
            retunes: 0,
            history: Vec::new(),
            method,
            settings,
            observer,
            counts,
            tuner,
            audit_steps: 0,
            discards: Ensemble::default(),
        }
    }

    /// Brings the chains in from their starts.
    pub fn arrive(&mut self) -> Result<()> {
        if !self.settings.adapts() {
            self.multiply()?;
            return self.burn(self.settings.warmup.unwrap_or(PLAIN_STEPS));
        }
        let found = self.search(self.settings.warmup.map(|steps| steps / 2))?;
        let least = search::level(&found, 0.9) - search::margin(&found);
        let found = self.replace(&found, |chain| found.tallies[chain].log_density < least);
        self.tuner.step_size = median(found.step_sizes());
        self.keep(&found, self.counts.tuning)
    }

    /// Completes the warm-up of chains that have arrived.
    pub fn settle(&mut self) -> Result<()> {
        if !self.settings.adapts() {
            return Ok(());
        }
        let (Counts { sampling, group, .. }, is_kinetic) =
            (self.counts, self.settings.is_kinetic());
        let left = self.settings.warmup.map(|steps| steps - self.steps());
        let is_done_after_tuning = is_kinetic && group == 1;
        self.tune(left.map(|left| if is_done_after_tuning { left } else { left.div_ceil(2) }))?;
        let tuned = self.chains.read()?;
        self.keep(&tuned, sampling.div_ceil(group))?;
        self.audit()?;
        if !is_kinetic {
            self.hand_over(&tuned)?;
            let tuned = self.chains.read()?;
            self.keep(&tuned, sampling.div_ceil(group))?;
        }
        self.multiply()?;
        self.tuner.step_size = self.trajectory().step_size;
        let parting = if is_done_after_tuning { 0 } else { self.tuner.parting_steps() };
        self.burn(self.steps_left().unwrap_or(parting))
    }

    pub fn tuned(&self) -> Tuned {
        let Self { counts, retunes, tuner, audit_steps, .. } = *self;
        let (lost_mode, history) = (self.lost_mode.clone(), self.history.clone());
        let (anchor, metric) = (self.method.anchor.get().cloned(), self.chains.metric.clone());
        Tuned { counts, lost_mode, retunes, anchor, metric, tuner, audit_steps, history }
    }

    /// Takes up an earlier warm-up, and its chains.
    pub fn restore(&mut self, tuned: Tuned, ensemble: &Ensemble) -> Result<()> {
        (self.lost_mode, self.retunes, self.history) =
            (tuned.lost_mode, tuned.retunes, tuned.history);
        (self.chains.metric, self.tuner, self.audit_steps) =
            (tuned.metric, tuned.tuner, tuned.audit_steps);
        match self.settings.adapts() && !self.settings.is_kinetic() {
            true => self.take_over(ensemble)?,
            false => self.chains.restore(ensemble)?,
        }
        self.chains.overwrite(ensemble)
    }

    /// Adds the last of so many `steps` to the history.
    fn remember(&mut self, tallies: &[Tally], steps: usize, step_size: f64) {
        let some = || tallies.iter().step_by(tallies.len().div_ceil(LEAST_CHAINS));
        self.history.push(Moment {
            step: self.chains.steps.into(),
            step_size,
            acceptance: tallies.iter().map(|tally| tally.acceptance).sum::<f64>()
                / (steps * tallies.len()) as f64,
            log_density: median(some().map(|tally| tally.log_density)),
        });
    }

    fn steps_left(&self) -> Option<usize> {
        self.settings.warmup.map(|steps| steps.saturating_sub(self.steps()))
    }

    /// The steps that each chain, or the one that it is a copy of, has taken.
    pub fn steps(&self) -> usize {
        self.chains.steps as usize - self.audit_steps
    }

    /// Makes each chain a group of copies.
    fn multiply(&mut self) -> Result<()> {
        let Counts { sampling, group, .. } = self.counts;
        if group > 1 {
            let originals = self.chains.read()?;
            let copies = (0..sampling).map(|chain| originals.position(chain / group));
            self.chains.place(&Vec::from_iter(copies).concat(), &vec![0.0; sampling])?;
        }
        Ok(())
    }

    /// The trajectory to sample with.
    pub fn trajectory(&self) -> Trajectory {
        let mut tuner = self.tuner;
        tuner.step_size = self.settings.step_size.unwrap_or(tuner.step_size);
        tuner.trajectory()
    }

    fn has_time(&self) -> bool {
        (self.observer)(self.chains.steps as usize)
    }

    /// Takes steps that learn nothing.
    fn burn(&mut self, mut steps: usize) -> Result<()> {
        let trajectory = self.tuner.trajectory();
        while steps > 0 && self.has_time() {
            let stretch = steps.min(self.chains.stretch(&trajectory));
            let tallies = self.chains.step(Mode::Sample, stretch, &trajectory)?;
            self.remember(&tallies, stretch, trajectory.step_size);
            steps -= stretch;
        }
        Ok(())
    }

    /// Puts copies of the other chains in the place of those that are `lost`, which the audit keeps.
    /// The rest keep their places, and so their groups.
    fn replace(&mut self, ensemble: &Ensemble, lost: impl Fn(usize) -> bool) -> Ensemble {
        let chains = 0..ensemble.chains();
        self.discards.extend(ensemble, chains.clone().filter(|&chain| lost(chain)));
        let mut donors = chains.clone().filter(|&chain| !lost(chain)).cycle();
        let source = |chain| if lost(chain) { donors.next().unwrap_or(chain) } else { chain };
        ensemble.select(chains.map(source))
    }

    /// Places the first `count` chains of `ensemble`. The audit keeps the rest.
    fn keep(&mut self, ensemble: &Ensemble, count: usize) -> Result<()> {
        self.discards.extend(ensemble, count..ensemble.chains());
        self.chains.restore(&ensemble.select(0..count.min(ensemble.chains())))
    }
}

/// Chains in the bulk of a target, with a metric and a trajectory that suit it and the sampler.
pub struct Typical {
    pub ensemble: Ensemble,
    pub metric: Metric,
    pub trajectory: Trajectory,
    pub target: Model,
    pub engine: Engine,
}

impl Typical {
    /// Warms up a few chains on the CPU in f64, if the model runs there.
    pub fn find(model: &Model, near: &Processor, settings: &Settings, seed: u64) -> Result<Self> {
        let (method, processor) = (Method::new(model, settings, true)?, near.reference(model));
        let count =
            Counts::new(model, &Settings { chains: None, ..settings.clone() }, false).sampling;
        let counts = Counts::all(count);
        let Method { target, .. } = &method;
        let mut chains = Chains::unplaced(
            target,
            Engine::kinetic(&target.density),
            &processor,
            count,
            settings.room(model),
            seed,
        )?;
        near.install(|| {
            start(&mut chains, &method, count, seed, |_| 1.0)?;
            let mut warm_up = WarmUp::new(&mut chains, &method, counts, &|_| true);
            warm_up.arrive()?;
            warm_up.tune(None)?;
            if !settings.is_kinetic() {
                let tuned = warm_up.chains.read()?;
                warm_up.hand_over(&tuned)?;
            }
            let (trajectory, ensemble) = (warm_up.trajectory(), chains.read()?);
            Ok(Self {
                ensemble,
                metric: chains.metric,
                trajectory,
                target: chains.model,
                engine: chains.engine,
            })
        })
    }

    /// These chains on `processor`, repeated to make up the `count`.
    pub fn on(&self, processor: &Processor, count: usize, seed: u64) -> Result<Chains> {
        let points: Vec<_> = self.ensemble.points().into_iter().cycle().take(count).collect();
        Chains::placed(&self.target, self.engine.clone(), processor, &points, &self.metric, seed)
    }
}
