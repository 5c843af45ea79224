//! From scattered starts to tuned chains in the bulk of the target.
//!
//! `search` brings the chains in, `tune` settles the metric and the trajectory, and `audit` looks at
//! the chains that those two replaced. All learn across chains, so each needs few steps.

mod audit;
mod learn;
mod search;
mod tune;
mod tuner;

use tuner::Tuner;

use super::chains::Chains;
use super::plan::Counts;
use super::processor::{Precision, Processor};
use super::settings::Settings;
use super::start::start;
use crate::adapt::{Metric, median};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::kernel::{Mode, Trajectory};
use crate::model::Model;

/// Learning across chains needs about this many, however few go on to sample.
pub const LEAST_CHAINS: usize = 64;

/// The default burn-in when nothing is learned.
const PLAIN_STEPS: usize = 500;

pub struct WarmUp<'a> {
    pub chains: &'a mut Chains,
    /// The best point of a mode that only replaced chains had found.
    pub lost_mode: Option<Vec<f64>>,
    settings: &'a Settings,
    /// Hears of the steps so far, and says whether there is time for more.
    observer: &'a (dyn Fn(usize) -> bool + Sync),
    counts: Counts,
    tuner: Tuner,
    audit_steps: usize,
    /// Chains that were replaced.
    discards: Ensemble,
}

impl<'a> WarmUp<'a> {
    /// For chains that stand at their starts.
    pub fn new(
        chains: &'a mut Chains,
        settings: &'a Settings,
        counts: Counts,
        observer: &'a (dyn Fn(usize) -> bool + Sync),
    ) -> Self {
        // MALA's best step on a standard normal (Roberts and Rosenthal 1998).
        let guess = 1.65 / (chains.model.dim() as f64).powf(1.0 / 6.0);
        let tuner = Tuner::new(settings, settings.step_size.unwrap_or(guess));
        Self {
            chains,
            lost_mode: None,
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
        let Counts { sampling, group, .. } = self.counts;
        let left = self.settings.warmup.map(|steps| steps - self.steps());
        let parting = if group > 1 {
            self.tuner.parting_steps().min(left.map_or(usize::MAX, |left| left / 2))
        } else {
            0
        };
        self.tune(left.map(|left| left - parting))?;
        let tuned = self.chains.read()?;
        self.keep(&tuned, sampling.div_ceil(group))?;
        self.audit()?;
        self.multiply()?;
        self.burn(parting)
    }

    /// The steps that each chain, or the one that it is a copy of, has taken.
    pub fn steps(&self) -> usize {
        self.chains.steps as usize - self.audit_steps
    }

    /// Makes each chain a group of copies.
    fn multiply(&mut self) -> Result<()> {
        let Counts { sampling, group, .. } = self.counts;
        if group > 1 {
            let ensemble = self.chains.read()?;
            self.chains.restore(&ensemble.select((0..sampling).map(|chain| chain / group)))?;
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
            self.chains.step(Mode::Sample, stretch, &trajectory)?;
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

/// Unconstrained points in the bulk of a model, with a metric and a trajectory that suit it.
pub struct Typical {
    pub points: Vec<Vec<f64>>,
    pub metric: Metric,
    pub trajectory: Trajectory,
}

impl Typical {
    /// Warms up a few chains on the CPU, in f64.
    pub fn find(model: &Model, near: &Processor, settings: &Settings, seed: u64) -> Result<Self> {
        let (processor, room) = (near.cpu(Precision::F64), settings.metric.room(model));
        let mut chains = Chains::unplaced(model, &processor, LEAST_CHAINS, room, seed)?;
        near.install(|| {
            start(&mut chains, &settings.init, LEAST_CHAINS, seed)?;
            let counts = Counts {
                searching: LEAST_CHAINS,
                tuning: LEAST_CHAINS,
                sampling: LEAST_CHAINS,
                group: 1,
            };
            let mut warm_up = WarmUp::new(&mut chains, settings, counts, &|_| true);
            warm_up.arrive()?;
            warm_up.tune(None)?;
            let trajectory = warm_up.trajectory();
            Ok(Self { points: chains.read()?.points(), metric: chains.metric, trajectory })
        })
    }
}
