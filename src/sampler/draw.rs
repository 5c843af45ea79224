//! The sampling phase: all tuning frozen, in rounds that each end with the checks.

use std::time::Instant;

use super::chains::Chains;
use super::checks::{Checks, Verdict};
use super::context::Context;
use super::evidence::{Evidence, Round, Stretch};
use super::processor::Precision;
use super::run::Progress;
use super::settings::MOST_RUN_STEPS;
use crate::cpu::Variables;
use crate::diagnostics::Variable;
use crate::error::{Error, Result};
use crate::kernel::{Mode, Trajectory};

const FIRST_ROUND: usize = 50;

/// No round makes a run more than this many times as long.
const MOST_GROWTH: f64 = 8.0;

/// A run with no set length gives up after this many operations: under a minute of two cores.
pub const WORK_BUDGET: f64 = 1e12;

/// A software adapter is about this many times slower than the CPU path.
const SOFTWARE_SLOWDOWN: f64 = 20.0;

/// However costly the model, the budget allows this many gradients a chain.
const LEAST_BUDGET_LEAPS: f64 = 20_000.0;

/// What reporting and storing one number costs, in operations.
const VARIABLE_WORK: usize = 200;

/// The most numbers that one stretch of steps hands to the host, unless one draw has more.
const MOST_KEPT: usize = 1 << 18;

/// Gradients looked at in each round.
const GRADIENTS_A_ROUND: usize = 4096;

pub struct Drawing<'a, 'h> {
    pub chains: &'a mut Chains,
    pub context: &'a Context<'a, 'h>,
    pub trajectory: Trajectory,
    pub group: usize,
    /// A mode that the chains leave out. No number of draws mends that.
    pub lost_mode: Option<&'a [f64]>,
    /// Gives up once this many draws still fall far short, so that warm-up can try again.
    pub patience: Option<usize>,
    /// Makes a checkpoint, if the run is stored.
    pub commit: &'a (dyn Fn(&mut Chains, &Evidence) -> Result<()> + Sync),
}

pub struct Drawn {
    pub evidence: Evidence,
    pub variables: Vec<Variable>,
    pub problems: Vec<String>,
    pub lost_patience: bool,
}

/// A run that needs this many budgets stops at once. Short runs understate the need.
const HOPELESS: f64 = 3.0;

/// A shortfall past this is worth tuning again for.
const FAR_SHORT: f64 = 4.0;

impl Drawing<'_, '_> {
    /// Samples until the checks pass or the budget ends.
    pub fn run(&mut self, mut evidence: Evidence) -> Result<Drawn> {
        let (model, settings, group) =
            (&self.chains.model.clone(), self.context.settings, self.group);
        let (report, done) =
            (Variables::new(model, self.chains.count, self.context.seed), evidence.draws.len());
        if done == 0 {
            (self.commit)(self.chains, &evidence)?;
        }
        let mut round = evidence.round.unwrap_or_else(|| {
            let least = evidence.least_draws;
            let most = settings.draws.unwrap_or_else(|| least + self.budget(least > 0));
            self.plan(done, settings.draws.unwrap_or(FIRST_ROUND.max(least)), most)
        });
        loop {
            let Round { goal, most, .. } = round;
            self.round(round, &report, &mut evidence)?;
            let mut variables = evidence.draws.summarise_some(0..model.reported);
            let metric = &self.chains.metric;
            let checks = Checks {
                model,
                settings,
                metric,
                evidence: &evidence,
                variables: &variables,
                group,
            };
            let Verdict { mut problems, shortfall, is_final } = checks.judge();
            problems.splice(..0, self.lost_mode.map(|position| checks.lost_mode(position)));
            let is_late = evidence.draws.len() < goal;
            if is_late && (settings.draws.is_some() || shortfall > 1.0) {
                problems.push("time ran out first. Raise `--max-seconds`".into());
            }
            let is_hopeless =
                self.patience.is_none() && goal as f64 * shortfall > HOPELESS * most as f64;
            let is_spent = goal >= most || is_hopeless && goal > FIRST_ROUND;
            if is_spent && shortfall > 1.0 && settings.draws.is_none() {
                problems.push(
                    "that needs more than the default budget of work. `--max-seconds` replaces it"
                        .into(),
                );
            }

            let is_over =
                is_final || is_late || shortfall <= 1.0 || is_spent || self.lost_mode.is_some();
            let lost_patience = !is_over
                && shortfall > FAR_SHORT
                && self.patience.is_some_and(|draws| goal >= draws);
            if is_over || lost_patience {
                let end = if is_over { model.variable_names().len() } else { model.reported };
                (self.commit)(self.chains, &evidence)?;
                variables.extend(evidence.draws.summarise_some(model.reported..end));
                return Ok(Drawn { evidence, variables, problems, lost_patience });
            }
            let growth = (1.1 * shortfall).clamp(1.2, MOST_GROWTH);
            round = self.plan(goal, most.min((goal as f64 * growth) as usize), most);
        }
    }

    fn plan(&self, done: usize, goal: usize, most: usize) -> Round {
        let spacing =
            goal.saturating_sub(done).div_ceil(GRADIENTS_A_ROUND.div_ceil(self.chains.count));
        Round { goal, most, snapshot: goal.min(done + spacing), spacing }
    }

    /// The most draws a chain, after what the chains have already done, unless the budget `is_renewed`.
    /// A limit on time takes the place of the one on work.
    fn budget(&self, is_renewed: bool) -> usize {
        let (chains, settings) = (&*self.chains, self.context.settings);
        let slowdown = match chains.processor.precision() {
            Precision::F64 => 2.0,
            _ if chains.processor.is_software_gpu() => SOFTWARE_SLOWDOWN,
            _ => 1.0,
        };
        let (leap, leaps) =
            (slowdown * chains.leap_work() as f64, chains.step_leaps(&self.trajectory));
        let draw =
            VARIABLE_WORK * chains.model.variable_names().len() + 2 * chains.model.draw_work();
        let storing = (chains.count * draw) as f64 / settings.thin as f64;
        let spent = f64::from(!is_renewed) * leap * chains.gradient_evaluations as f64
            / chains.count as f64;
        let steps =
            ((WORK_BUDGET - spent) / (leap * leaps + storing)).max(LEAST_BUDGET_LEAPS / leaps);
        let steps = if settings.max_seconds.is_some() { MOST_RUN_STEPS } else { steps as usize };
        (steps.min(MOST_RUN_STEPS) / settings.thin).max(FIRST_ROUND)
    }

    /// Draws to the end of the `round`, or until time runs out.
    fn round(
        &mut self,
        mut round: Round,
        report: &Variables,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let (context, count, model) = (self.context, self.chains.count, &self.chains.model);
        let (thin, offset) = (context.settings.thin, self.chains.engine.program.offset);
        let width = count.next_multiple_of(64) * model.dim().max(model.variable_names().len());
        let stretch = (self.chains.stretch(&self.trajectory) / thin).min(MOST_KEPT / width).max(1);
        let watched = count.min(GRADIENTS_A_ROUND).min((MOST_KEPT / model.dim()).max(64));
        let (mut done, mut pending) = (evidence.draws.len(), None);
        let (started, earlier) = (Instant::now(), evidence.seconds);
        // The host takes in each stretch while the chains run the next, if there is room for both.
        let overlaps = width <= 4 * MOST_KEPT;
        while done < round.goal {
            let draws = stretch.min(round.snapshot - done);
            let (outcome, taken) = rayon::join(
                || self.chains.run(Mode::Sample, draws * thin, &self.trajectory, thin),
                || evidence.add_stretch(context, report, pending.take()),
            );
            pending = Some(Stretch { outcome: taken.and(outcome)?, draws, offset });
            done += draws;
            if done == round.snapshot {
                evidence.add_snapshot(&self.chains.read_first(watched)?);
                round.snapshot = round.goal.min(done + round.spacing);
            }
            let goes_on = context.report(Progress::Sampling(done, round.goal));
            let is_cancelled = context.is_cancelled();
            let is_due = is_cancelled || context.record(|recorder| Ok(recorder.is_due()))?;
            if !overlaps || is_due || !goes_on || done == round.goal {
                evidence.add_stretch(context, report, pending.take())?;
                (evidence.round, evidence.seconds) =
                    (Some(round), earlier + started.elapsed().as_secs_f64());
            }
            if is_due {
                (self.commit)(self.chains, evidence)?;
            }
            if is_cancelled {
                return Err(Error::Cancelled);
            } else if !goes_on {
                break;
            }
        }
        Ok(())
    }
}
