//! What every method has while it runs: its model and settings, the clock, and the host's hooks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ndarray::ArrayView3;

use super::bookmark::Recorder;
use super::chains::Chains;
use super::precision;
use super::processor::{Precision, Processor};
use super::run::{Progress, Run};
use super::settings::Settings;
use crate::error::{Error, Result};
use crate::model::Model;

/// A flag that stops the jobs which were given it. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Sets the flag.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether it is set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

/// Some consecutive draws of every chain.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The number of the first. If it is 0 again, the run has tuned itself anew: forget the earlier ones.
    pub first_draw: usize,
    /// By chain, draw and variable, in the order of [`Model::variable_names`].
    pub values: ArrayView3<'a, f64>,
}

type Receiver<'a> = Box<dyn FnMut(Batch) + Send + 'a>;

#[derive(Default)]
pub struct Hooks<'a> {
    pub progress: Option<Box<dyn Fn(Progress) + Send + Sync + 'a>>,
    pub draws: Option<Mutex<Receiver<'a>>>,
    /// The host's flags, and that of a future.
    pub cancels: Vec<Cancel>,

    pub recorder: Option<Mutex<Box<dyn Recorder>>>,
}

#[derive(Clone, Copy)]
pub struct Context<'a, 'h> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    /// That of the settings, made apart from those of other shards.
    pub seed: u64,
    pub started: Instant,
    pub hooks: &'a Hooks<'h>,
    /// Whether the run only serves another, so that its draws go nowhere.
    pub is_pilot: bool,
}

pub enum Halt {
    Failed(Error),
    /// f32 would change the answer, and the settings allow f64.
    TooCoarse(String),
}

pub type Attempt<T> = std::result::Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context<'_, '_> {
    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Reports progress, and says whether to go on.
    pub fn report(&self, progress: Progress) -> bool {
        self.hooks.progress.iter().for_each(|hook| hook(progress));
        !self.is_cancelled() && self.settings.max_seconds.is_none_or(|most| self.seconds() < most)
    }

    pub fn is_cancelled(&self) -> bool {
        self.hooks.cancels.iter().any(Cancel::is_cancelled)
    }

    pub fn unless_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `work` on the recorder, if there is one.
    pub fn record<T: Default>(
        &self,
        work: impl FnOnce(&mut dyn Recorder) -> Result<T>,
    ) -> Result<T> {
        let recorder = self.hooks.recorder.as_ref().filter(|_| !self.is_pilot);
        recorder.map_or(Ok(T::default()), |recorder| work(&mut **lock(recorder)))
    }

    /// Hands over `values` by draw, variable and chain, and `log_densities` by draw and chain.
    pub fn deliver(
        &self,
        first_draw: usize,
        chains: usize,
        values: &[f64],
        log_densities: &[f64],
    ) -> Result<()> {
        if let Some(receiver) = self.hooks.draws.as_ref().filter(|_| !self.is_pilot) {
            let shape = (log_densities.len() / chains, self.model.variable_names().len(), chains);
            let values = ArrayView3::from_shape(shape, values).expect("the draws are whole");
            lock(receiver)(Batch { first_draw, values: values.permuted_axes([2, 0, 1]) });
        }
        self.record(|recorder| recorder.push(first_draw, values, log_densities))
    }

    /// Makes an `attempt` on the processor's threads, and another in f64 if f32 proves too coarse. Each is
    /// given the notes so far.
    pub fn widening<T: Send>(
        &self,
        mut processor: Processor,
        mut notes: Vec<String>,
        mut attempt: impl FnMut(&Processor, Vec<String>) -> Attempt<T> + Send,
    ) -> Result<T> {
        if !self.is_pilot {
            notes.splice(..0, self.model.notes().iter().cloned());
        }
        loop {
            match processor.install(|| attempt(&processor, notes.clone())) {
                Ok(result) => return Ok(result),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::TooCoarse(why)) => {
                    notes.push(format!("f32 cannot represent this model, as {why}; it ran in f64"));
                    processor = processor.cpu(Precision::F64);
                }
            }
        }
    }

    fn may_widen(&self) -> bool {
        self.settings.hardware.precision == Precision::Auto && !self.settings.hardware.needs_gpu()
    }

    /// Leaves f32 early, if the chains have come in and it is already seen to fail.
    pub fn guard(&self, chains: &mut Chains) -> Attempt<()> {
        self.unless_cancelled()?;
        if self.may_widen()
            && chains.steps > 0
            && let Some(why) = precision::rounding_fault(chains, self.settings.sampler.is_exact())?
        {
            return Err(Halt::TooCoarse(why));
        }
        Ok(())
    }

    /// Halts, to run again in f64; or, where the settings forbid that, words the problem.
    pub fn too_coarse(&self, why: &str) -> Attempt<String> {
        if self.may_widen() {
            return Err(Halt::TooCoarse(why.into()));
        }
        let remedy = match self.model.density.user_shader() {
            Some(_) => "Centre and scale its parameters, and keep constants out of its log density",
            None => "Use `--precision f64`, on the CPU",
        };
        Ok(format!("f32 cannot represent this model, as {why}. {remedy}"))
    }

    /// The error for starts that are valid only in f64, unless the run can move there.
    pub fn no_start(&self) -> Halt {
        let problem = self.too_coarse("the log density or its gradient is not finite at any start");
        problem.map_or_else(
            |halt| halt,
            |problem| Error::input("no start is valid in f32", problem).into(),
        )
    }

    /// A result that says where and how `chains` run, and has no draws yet.
    pub fn heading(&self, chains: &Chains) -> Run {
        Run {
            backend: chains.processor.backend(),
            adapter: chains.processor.adapter().map(|adapter| adapter.name.clone()),
            layout: chains.layout(),
            precision: chains.processor.precision(),
            seed: self.settings.seed.unwrap_or(self.seed),
            chains: chains.count,
            metric: chains.metric.form(),
            variances: chains.metric.variances(),
            gradient_evaluations: chains.gradient_evaluations,
            ..Run::default()
        }
    }
}
