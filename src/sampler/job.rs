//! A job with its settings and its hooks: the way in to everything that makes draws.

use std::sync::Mutex;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::background::Background;
use super::bookmark::Bookmark;
use super::chains::Chains;
use super::context::{Batch, Cancel, Context, Hooks};
use super::markov;
use super::particles::{self, Bridge, Diffusion, Event};
use super::run::{Progress, Run};
use super::settings::Settings;
use crate::error::Result;
use crate::kernel::Trajectory;
use crate::model::Model;
use crate::score::Score;

/// Samples `model`. Draws that cannot be trusted are not an error: see [`Run::converged`].
pub fn sample(model: &Model, settings: &Settings) -> Result<Run> {
    Job::new(settings).sample(model)
}

/// One run of any method, with hooks for the host.
///
/// ```
/// use langevin::{Job, Model, Settings};
///
/// let model = Model::from_target("mixture:separation=20")?;
/// let mut seen = 0;
/// let run = Job::new(&Settings::default()).on_draws(|batch| seen += batch.values.len()).anneal(&model)?;
/// assert!(run.log_evidence.unwrap().abs() < 0.1);
/// assert_eq!(seen, 2 * run.chains);
/// # Ok::<(), langevin::Error>(())
/// ```
///
/// [`anneal`](Self::anneal), [`bridge`](Self::bridge), [`diffuse`](Self::diffuse) and [`rare`](Self::rare)
/// move a population of `chains` × `draws` particles. Of the settings they also take the hardware, the
/// seed, the starts, the form of the metric, `min_ess`, `max_seconds` and the shard.
pub struct Job<'a> {
    pub(crate) settings: Settings,
    pub(crate) hooks: Hooks<'a>,
    #[cfg(feature = "store")]
    pub(crate) output: Option<crate::store::Output>,
}

/// The method of a job, with its own options.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Sample,
    Anneal,
    Bridge(Bridge),
    Diffuse(Diffusion),
    Rare(Event),
}

impl<'a> Job<'a> {
    /// A job with no hooks.
    pub fn new(settings: &Settings) -> Self {
        // JSON readers keep 53 bits, and a short seed is easier to type again.
        let seed = settings.seed.or_else(|| Some(rand::random::<u32>().into()));
        Self {
            settings: Settings { seed, ..settings.clone() },
            hooks: Hooks::default(),
            #[cfg(feature = "store")]
            output: None,
        }
    }

    /// Calls `progress` now and then.
    pub fn on_progress(mut self, progress: impl Fn(Progress) + Send + Sync + 'a) -> Self {
        self.hooks.progress = Some(Box::new(progress));
        self
    }

    /// Hands every draw to `receive` as it is made, however few the run holds.
    pub fn on_draws(mut self, receive: impl FnMut(Batch) + Send + 'a) -> Self {
        self.hooks.draws = Some(Mutex::new(Box::new(receive)));
        self
    }

    /// Ends the job with [`Error::Cancelled`](crate::Error::Cancelled) soon after `cancel` is set.
    pub fn cancel_by(mut self, cancel: &Cancel) -> Self {
        self.hooks.cancels.push(cancel.clone());
        self
    }

    /// Runs Markov chains, and checks their draws.
    pub fn sample(self, model: &Model) -> Result<Run> {
        self.run(&Task::Sample, model)
    }

    /// Tempered SMC, which weighs separate modes and gives [`Run::log_evidence`].
    pub fn anneal(self, model: &Model) -> Result<Run> {
        self.run(&Task::Anneal, model)
    }

    /// The Schrödinger-Föllmer sampler, which gives the same for models of a few parameters.
    pub fn bridge(self, model: &Model, bridge: &Bridge) -> Result<Run> {
        self.run(&Task::Bridge(*bridge), model)
    }

    /// Follows a noise-conditional score from noise to data.
    pub fn diffuse(self, score: &Score, diffusion: &Diffusion) -> Result<Run> {
        self.run(&Task::Diffuse(diffusion.with_levels(score.levels)), &score.model)
    }

    /// Subset simulation, which gives [`Run::probability`] and draws conditional on `event`.
    pub fn rare(self, model: &Model, event: &Event) -> Result<Run> {
        self.run(&Task::Rare(event.clone()), model)
    }

    /// Only warms up, for a host that takes the steps itself. Nothing checks that these chains mix, and there
    /// are no draws to hand over or store.
    pub fn warm_up(self, model: &Model) -> Result<(Chains, Trajectory)> {
        self.hooks.within(&self.settings, model, markov::warm_up)
    }

    fn run(self, task: &Task, model: &Model) -> Result<Run> {
        #[cfg(feature = "store")]
        let job = self.recording(task, model)?;
        #[cfg(not(feature = "store"))]
        let job = self;
        job.hooks.run(&job.settings, task, model, None)
    }
}

impl Task {
    /// The name of its method, as far as that is known before it runs.
    #[cfg(feature = "store")]
    pub fn sampler(&self, settings: &Settings) -> super::Sampler {
        use super::Sampler;
        match self {
            Self::Sample => settings.sampler,
            Self::Anneal => Sampler::Anneal,
            Self::Bridge(_) => Sampler::Bridge,
            Self::Diffuse(_) => Sampler::Diffuse,
            Self::Rare(_) => Sampler::Rare,
        }
    }
}

impl Hooks<'_> {
    /// Runs `task` from `bookmark`, or from the start.
    pub(crate) fn run(
        &self,
        settings: &Settings,
        task: &Task,
        model: &Model,
        bookmark: Option<Bookmark>,
    ) -> Result<Run> {
        self.within(settings, model, |context| {
            let mut run = match task {
                Task::Sample => markov::sample(context, bookmark)?.0,
                Task::Anneal => particles::anneal(context)?,
                Task::Bridge(bridge) => particles::bridge(context, bridge)?,
                Task::Diffuse(diffusion) => particles::diffuse(context, diffusion)?,
                Task::Rare(event) => particles::rare(context, event)?,
            };
            run.seconds.total = context.seconds() + run.seconds.earlier;
            context.record(|recorder| recorder.finish(&run))?;
            Ok(run)
        })
    }

    fn within<T>(
        &self,
        settings: &Settings,
        model: &Model,
        work: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        let (mut settings, seed) = settings.own_share()?;
        settings.hardware = settings.hardware.for_model(model)?;
        work(&Context { model, settings: &settings, seed, started, hooks: self, is_pilot: false })
    }
}

impl Job<'static> {
    /// Runs the job on a thread of its own, as a future for any executor. Dropping that cancels it.
    ///
    /// ```
    /// use langevin::{Job, Model, Settings};
    ///
    /// let model = Model::from_target("normal")?;
    /// let running = Job::new(&Settings::default()).spawn(move |job| job.sample(&model));
    /// assert!(pollster::block_on(running)?.converged);
    /// # Ok::<(), langevin::Error>(())
    /// ```
    pub fn spawn<T: Send + 'static>(
        self,
        work: impl FnOnce(Self) -> T + Send + 'static,
    ) -> Background<T> {
        let own = Cancel::default();
        Background::new(own.clone(), move || work(self.cancel_by(&own)))
    }
}
