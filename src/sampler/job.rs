//! The main job, from a model and settings to a judged summary.

use std::time::Instant;

use super::chains::Chains;
use super::draw::{Drawing, Drawn};
use super::evidence::Evidence;
use super::family::Sampler;
use super::method::Method;
use super::plan::{self, Counts};
use super::processor::Precision;
use super::run::{Progress, Run, Seconds};
use super::settings::Settings;
use super::warmup::WarmUp;
use super::{precision, start};
use crate::error::{Error, Result};
use crate::model::Model;

/// Chains that are far from mixed after this many draws are tuned again, for as many steps.
const PATIENCE: [usize; 2] = [200, 800];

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
    let started = Instant::now();
    let method = &Method::new(model, settings, true)?;
    // JSON readers keep 53 bits, and a short seed is easier to type again.
    let seed = settings.seed.unwrap_or_else(|| rand::random::<u32>().into());
    let job = Job { method, settings, seed, started, progress: &progress };
    let (mut chains, note) = plan::open(method, seed)?;
    let (mut notes, mut abandoned) = (Vec::from_iter(note), 0);
    loop {
        match chains.processor.clone().install(|| job.attempt(&mut chains)) {
            Ok(mut run) => {
                run.notes.splice(..0, notes);
                run.gradient_evaluations += abandoned;
                return Ok(run);
            }
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::TooCoarse(why)) => {
                notes.push(format!("f32 cannot represent this model, as {why}; it ran in f64"));
                abandoned = chains.gradient_evaluations;
                chains = plan::chains(method, &chains.processor.cpu(Precision::F64), seed)?;
            }
        }
    }
}

struct Job<'a> {
    method: &'a Method<'a>,
    settings: &'a Settings,
    seed: u64,
    started: Instant,
    progress: &'a (dyn Fn(Progress) + Sync),
}

enum Halt {
    Failed(Error),
    /// f32 would change the answer, and the settings allow f64.
    TooCoarse(String),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Job<'_> {
    fn attempt(&self, chains: &mut Chains) -> std::result::Result<Run, Halt> {
        let Self { method, settings, seed, .. } = *self;
        let (model, is_exact) = (&method.target, settings.sampler.is_exact());
        let compile = self.seconds();
        let counts = Counts::new(model, settings, chains.processor.is_hardware_gpu());
        if !start::start(chains, method, counts.searching, seed)? {
            let problem =
                self.too_coarse("the log density or its gradient is not finite at any start")?;
            return Err(Error::input("no start is valid in f32", problem).into());
        }
        let observer = |steps| self.report(Progress::WarmUp(steps));
        let mut warm_up = WarmUp::new(chains, method, counts, &observer);
        warm_up.arrive()?;
        self.guard(warm_up.chains)?;
        warm_up.settle()?;

        let is_free = settings.adapts()
            && settings.is_kinetic()
            && settings.warmup.is_none()
            && settings.draws.is_none();
        let mut patience = PATIENCE.into_iter().filter(|_| is_free);
        let (warmup, steps, mut drawn) = loop {
            let steps = warm_up.steps();
            self.guard(warm_up.chains)?;
            let (warmup, patience) = (self.seconds() - compile, patience.next());
            let drawn = Drawing {
                trajectory: warm_up.trajectory(),
                chains: warm_up.chains,
                settings,
                seed,
                group: counts.group,
                lost_mode: warm_up.lost_mode.as_deref(),
                patience,
                observer: &|done, planned| self.report(Progress::Sampling(done, planned)),
            }
            .run()?;
            match patience {
                Some(steps) if drawn.lost_patience => warm_up.retune(steps)?,
                _ => break (warmup, steps, drawn),
            }
        };

        let trajectory = warm_up.trajectory();
        let mut fault = precision::rounding_fault(chains, is_exact)?;
        if is_exact && fault.is_none() && drawn.evidence.invalid > 0.0 {
            fault = precision::validity_fault(chains, &trajectory)?;
        }
        drawn.problems.extend(fault.map(|why| self.too_coarse(&why)).transpose()?);
        let Drawn { evidence, variables, problems, sampling, .. } = drawn;
        Ok(Run {
            sampler: match settings.method() {
                Sampler::Auto if trajectory.leaps == [1, 1] => Sampler::Mala,
                Sampler::Auto => Sampler::Hmc,
                named => named,
            },
            exact: is_exact,
            backend: chains.processor.backend(),
            adapter: chains.processor.adapter().map(|adapter| adapter.name.clone()),
            layout: chains.layout(),
            precision: chains.processor.precision(),
            seed,
            chains: counts.sampling,
            warmup: steps,
            draws: evidence.draws.len(),
            metric: chains.metric.form(),
            step_size: trajectory.step_size,
            leapfrog_steps: evidence.leaps / evidence.proposals(),
            acceptance: evidence.acceptance / evidence.proposals(),
            invalid_proposals: evidence.invalid as u64,
            gradient_evaluations: chains.gradient_evaluations,
            seconds: Seconds {
                compile,
                warmup,
                sampling: sampling.as_secs_f64(),
                total: self.seconds(),
            },
            converged: problems.is_empty(),
            problems,
            notes: notes(&evidence, is_exact),
            variables,
            held: evidence.draws,
        })
    }

    fn may_widen(&self) -> bool {
        self.settings.hardware.precision == Precision::Auto && !self.settings.hardware.needs_gpu()
    }

    /// Leaves f32 early, if the chains have come in and it is already seen to fail.
    fn guard(&self, chains: &mut Chains) -> std::result::Result<(), Halt> {
        if self.may_widen()
            && chains.steps > 0
            && let Some(why) = precision::rounding_fault(chains, self.settings.sampler.is_exact())?
        {
            return Err(Halt::TooCoarse(why));
        }
        Ok(())
    }

    /// Halts, to run again in f64; or, where the settings forbid that, words the problem.
    fn too_coarse(&self, why: &str) -> std::result::Result<String, Halt> {
        if self.may_widen() {
            return Err(Halt::TooCoarse(why.into()));
        }
        Ok(format!("f32 cannot represent this model, as {why}. Use `--precision f64`, on the CPU"))
    }

    /// Reports progress, and says whether there is time left.
    fn report(&self, progress: Progress) -> bool {
        (self.progress)(progress);
        self.settings.max_seconds.is_none_or(|most| self.seconds() < most)
    }

    fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

fn notes(evidence: &Evidence, is_exact: bool) -> Vec<String> {
    let (Evidence { invalid, draws, .. }, mut notes) = (evidence, Vec::new());
    if !is_exact {
        notes.push(
            "this sampler is biased: the checks are of its own stationary law, which is not the \
             target. Compare a run with half the step, or one with an exact sampler"
                .into(),
        );
    } else if *invalid > 0.0 {
        notes.push(format!(
            "{invalid} of {} proposals were invalid (the log density or its gradient was not finite) \
             and were rejected. If that is a limit of the model's support, declare it as a bound",
            evidence.proposals()
        ));
    }
    if draws.thinning() > 1 || draws.held_chains() < draws.chains() {
        notes.push(format!(
            "to stay within `--memory`, quantiles and R-hat use one draw in {} of {} chains, and ESS \
             is scaled from those chains to all; means and sds use every draw",
            draws.thinning(),
            draws.held_chains()
        ));
    }
    notes
}
