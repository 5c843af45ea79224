//! The main job, from a model and settings to a judged summary.

use super::bookmark::Bookmark;
use super::chains::Chains;
use super::context::{Attempt, Context};
use super::draw::{Drawing, Drawn};
use super::evidence::Evidence;
use super::family::Sampler;
use super::method::Method;
use super::plan::{self, Counts};
use super::processor::{BackendChoice, Hardware, Precision, Processor};
use super::run::{Progress, Run, Seconds};
use super::warmup::{Tuned, WarmUp};
use super::{precision, start};
use crate::error::Result;
use crate::kernel::Trajectory;

/// Chains that are far from mixed after this many draws are tuned again, for as many steps.
const PATIENCE: [usize; 2] = [200, 800];

/// The run, from `bookmark` if there is one, and its chains.
pub fn sample(context: &Context, bookmark: Option<Bookmark>) -> Result<(Run, Chains)> {
    with_chains(context, bookmark, |sampling, chains, bookmark| {
        let observer = |steps| context.report(Progress::WarmUp(steps));
        sampling.draw(WarmUp::new(chains, sampling.method, sampling.counts, &observer), bookmark)
    })
}

/// Tuned chains, and the trajectory that suits them.
pub fn warm_up(context: &Context) -> Result<(Chains, Trajectory)> {
    let (trajectory, chains) = with_chains(context, None, |sampling, chains, _| {
        let observer = |steps| context.report(Progress::WarmUp(steps));
        let mut warm_up = WarmUp::new(chains, sampling.method, sampling.counts, &observer);
        sampling.tune(&mut warm_up)?;
        Ok(warm_up.trajectory())
    })?;
    Ok((chains, trajectory))
}

/// Runs `work` on the hardware that suits the job, or on that of the bookmark.
fn with_chains<T: Send>(
    context: &Context,
    mut bookmark: Option<Bookmark>,
    work: impl Fn(&Sampling, &mut Chains, Option<Bookmark>) -> Attempt<T> + Sync,
) -> Result<(T, Chains)> {
    let Context { model, settings, seed, .. } = *context;
    let mut method = Method::new(model, settings, true)?;
    let (mut hardware, mut is_small) =
        (settings.hardware.clone(), plan::is_small(&method.target, settings));
    if let Some(Bookmark { run, tuned, .. }) = &bookmark {
        is_small = run.backend == BackendChoice::Cpu;
        if run.precision == Precision::F64 {
            hardware = Hardware {
                threads: hardware.threads,
                ..Hardware::new(BackendChoice::Cpu, Precision::F64)
            };
        }
        method.anchor = tuned.anchor.clone().map_or_else(Default::default, Into::into);
    }
    let (method, fixed) = (&method, bookmark.as_ref().map(|bookmark| bookmark.tuned.counts));
    let counts = |on: &Processor| {
        fixed.unwrap_or_else(|| Counts::new(model, settings, on.is_hardware_gpu()))
    };
    let open = |on: &Processor| plan::chains(method, on, counts(on), seed);
    let (first, processor, note) = plan::open(&hardware, is_small, open)?;
    let (mut first, mut abandoned) = (Some(first), 0);
    context.widening(processor, Vec::from_iter(note), |processor, notes| {
        let mut chains = first.take().map_or_else(|| open(processor), Ok)?;
        let seconds = Seconds { compile: context.seconds(), ..Seconds::default() };
        let sampling =
            Sampling { context, method, counts: counts(processor), notes, seconds, abandoned };
        let result = work(&sampling, &mut chains, bookmark.take());
        abandoned = chains.gradient_evaluations;
        Ok((result?, chains))
    })
}

struct Sampling<'a, 'h> {
    context: &'a Context<'a, 'h>,
    method: &'a Method<'a>,
    counts: Counts,
    notes: Vec<String>,
    seconds: Seconds,
    /// The gradients of an attempt in f32.
    abandoned: u64,
}

impl Sampling<'_, '_> {
    fn tune(&self, warm_up: &mut WarmUp) -> Attempt<()> {
        let Self { context, method, counts, .. } = *self;
        if !start::start(warm_up.chains, method, counts.searching, context.seed, |_| 1.0)? {
            return Err(context.no_start());
        }
        context.record(|recorder| recorder.open())?;
        warm_up.arrive()?;
        context.guard(warm_up.chains)?;
        warm_up.settle()?;
        context.guard(warm_up.chains)
    }

    fn draw(&self, mut warm_up: WarmUp, bookmark: Option<Bookmark>) -> Attempt<Run> {
        let (context, settings) = (self.context, self.context.settings);
        let mut resumed = match bookmark {
            Some(bookmark) => Some(self.restore(&mut warm_up, bookmark)?),
            None => self.tune(&mut warm_up).map(|()| None)?,
        };
        let is_free = settings.adapts()
            && settings.is_kinetic()
            && settings.warmup.is_none()
            && settings.draws.is_none();
        let (heading, mut drawn) = loop {
            let patience = PATIENCE.get(warm_up.retunes).copied().filter(|_| is_free);
            let (heading, evidence) = match resumed.take() {
                Some(resumed) => resumed,
                None => {
                    let heading = self.heading(&warm_up);
                    context.record(|recorder| recorder.begin(&heading))?;
                    (heading, Evidence::new(context.model, settings, self.counts))
                }
            };
            let tuned = warm_up.tuned();
            let drawn = Drawing {
                trajectory: warm_up.trajectory(),
                chains: warm_up.chains,
                context,
                group: self.counts.group,
                lost_mode: tuned.lost_mode.as_deref(),
                patience,
                commit: &|chains, evidence| self.commit(&heading, &tuned, chains, evidence),
            }
            .run(evidence)?;
            match patience {
                Some(steps) if drawn.lost_patience => warm_up.retune(steps)?,
                _ => break (heading, drawn),
            }
            context.guard(warm_up.chains)?;
        };

        let (trajectory, is_exact) = (warm_up.trajectory(), settings.sampler.is_exact());
        let mut fault = precision::rounding_fault(warm_up.chains, is_exact)?;
        if is_exact && fault.is_none() && drawn.evidence.invalid > 0.0 {
            fault = precision::validity_fault(warm_up.chains, &trajectory)?;
        }
        drawn.problems.extend(fault.map(|why| context.too_coarse(&why)).transpose()?);
        let Drawn { evidence, variables, problems, .. } = drawn;
        let mut run = self.so_far(&heading, warm_up.chains, &evidence);
        run.notes.extend(notes(&evidence, is_exact));
        Ok(Run { converged: problems.is_empty(), problems, variables, held: evidence.draws, ..run })
    }

    fn restore(&self, warm_up: &mut WarmUp, bookmark: Bookmark) -> Result<(Run, Evidence)> {
        let Bookmark { run, tuned, steps, ensemble, evidence } = bookmark;
        warm_up.restore(tuned, &ensemble)?;
        (warm_up.chains.steps, warm_up.chains.gradient_evaluations) =
            (steps, run.gradient_evaluations);
        let Run { backend, adapter, layout, precision, variances, .. } =
            self.context.heading(warm_up.chains);
        let (seconds, history) =
            (Seconds { earlier: run.seconds.total, ..run.seconds }, warm_up.history.clone());
        Ok((
            Run { backend, adapter, layout, precision, variances, seconds, history, ..run },
            evidence,
        ))
    }

    /// The result as far as warm-up settles it.
    fn heading(&self, warm_up: &WarmUp) -> Run {
        let (settings, trajectory) = (self.context.settings, warm_up.trajectory());
        Run {
            sampler: match settings.method() {
                Sampler::Auto if trajectory.leaps == [1, 1] => Sampler::Mala,
                Sampler::Auto => Sampler::Hmc,
                named => named,
            },
            exact: settings.sampler.is_exact(),
            warmup: warm_up.steps(),
            step_size: trajectory.step_size,
            seconds: Seconds {
                warmup: self.context.seconds() - self.seconds.compile,
                ..self.seconds
            },
            notes: self.notes.clone(),
            history: warm_up.history.clone(),
            ..self.context.heading(warm_up.chains)
        }
    }

    fn so_far(&self, heading: &Run, chains: &Chains, evidence: &Evidence) -> Run {
        let total = heading.seconds.earlier + self.context.seconds();
        Run {
            draws: evidence.draws.len(),
            leapfrog_steps: evidence.leaps / evidence.proposals(),
            acceptance: evidence.acceptance / evidence.proposals(),
            invalid_proposals: evidence.invalid as u64,
            gradient_evaluations: chains.gradient_evaluations + self.abandoned,
            seconds: Seconds { sampling: evidence.seconds, total, ..heading.seconds },
            ..heading.clone()
        }
    }

    fn commit(
        &self,
        heading: &Run,
        tuned: &Tuned,
        chains: &mut Chains,
        evidence: &Evidence,
    ) -> Result<()> {
        self.context.record(|recorder| {
            recorder.commit(&Bookmark {
                run: self.so_far(heading, chains, evidence),
                tuned: tuned.clone(),
                steps: chains.steps,
                ensemble: chains.read()?,
                evidence: evidence.without(&recorder.stored()),
            })
        })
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
