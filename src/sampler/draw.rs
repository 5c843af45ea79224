//! The sampling phase: all tuning frozen, in rounds that each end with the checks.

use std::time::{Duration, Instant};

use super::chains::Chains;
use super::checks::{Checks, Verdict};
use super::evidence::Evidence;
use super::processor::Precision;
use super::settings::{MOST_RUN_STEPS, Settings};
use crate::cpu::Variables;
use crate::diagnostics::{Draws, Variable};
use crate::error::Result;
use crate::kernel::{Mode, Trajectory};

const FIRST_ROUND: usize = 50;

/// No round makes a run more than this many times as long.
const MOST_GROWTH: f64 = 8.0;

/// A run with no set length gives up after this many operations: under a minute of two cores.
const WORK_BUDGET: f64 = 1e12;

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

/// The bytes for held draws, unless that leaves a variable fewer values than the second.
const MEMORY: usize = 128 << 20;
const LEAST_HELD: usize = 2048;

/// Thinned chains keep this many draws for each effective one that they must show.
const DRAWS_AN_EFFECTIVE: f64 = 3.0;

/// A chain that needs more draws than this mixes so slowly that thinning them loses nothing.
const AMPLE_DRAWS: usize = 4096;

pub struct Drawing<'a> {
    pub chains: &'a mut Chains,
    pub settings: &'a Settings,
    pub trajectory: Trajectory,
    pub seed: u64,
    pub group: usize,
    /// A mode that the chains leave out. No number of draws mends that.
    pub lost_mode: Option<&'a [f64]>,
    /// Gives up once this many draws still fall far short, so that warm-up can try again.
    pub patience: Option<usize>,
    /// Hears of the draws so far and those planned, and says whether there is time for more.
    pub observer: &'a (dyn Fn(usize, usize) -> bool + Sync),
}

pub struct Drawn {
    pub evidence: Evidence,
    pub variables: Vec<Variable>,
    pub problems: Vec<String>,
    pub lost_patience: bool,
    /// The time spent on steps and their draws, without the summaries.
    pub sampling: Duration,
}

/// A run that needs this many budgets stops at once. Short runs understate the need.
const HOPELESS: f64 = 3.0;

/// A shortfall past this is worth tuning again for.
const FAR_SHORT: f64 = 4.0;

impl Drawing<'_> {
    /// Samples until the checks pass or the budget ends.
    pub fn run(&mut self) -> Result<Drawn> {
        let (model, settings, group) = (&self.chains.model.clone(), self.settings, self.group);
        let mut evidence = Evidence::new(model, self.store(), group);
        let report = Variables::new(model, self.chains.count, self.seed);
        let most = settings.draws.unwrap_or_else(|| self.budget());
        let (mut goal, mut sampling) = (settings.draws.unwrap_or(FIRST_ROUND), Duration::ZERO);
        loop {
            let start = Instant::now();
            self.round(goal, &report, &mut evidence)?;
            sampling += start.elapsed();
            let mut variables = evidence.draws.summarise_some(0..model.reported);
            let checks =
                Checks { model, settings, evidence: &evidence, variables: &variables, group };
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
                variables.extend(evidence.draws.summarise_some(model.reported..end));
                return Ok(Drawn { evidence, variables, problems, lost_patience, sampling });
            }
            goal = most.min((goal as f64 * (1.1 * shortfall).clamp(1.2, MOST_GROWTH)) as usize);
        }
    }

    fn store(&self) -> Draws {
        let (names, count) = (self.chains.model.variable_names(), self.chains.count);
        let least = (DRAWS_AN_EFFECTIVE * self.settings.least_ess() / count as f64) as usize;
        let row = size_of::<f64>() * names.len();
        let ample =
            self.settings.draws.unwrap_or(AMPLE_DRAWS.max(2 * least)).saturating_mul(row * count);
        let memory = ample.min(MEMORY).max(row * LEAST_HELD.max(8 * least));
        Draws::new(names.to_vec(), count, self.settings.memory.unwrap_or(memory)).keeping(least)
    }

    /// The most draws a chain, after what the chains have already done. A limit on time takes the
    /// place of the one on work.
    fn budget(&self) -> usize {
        let chains = &*self.chains;
        let slowdown = match chains.processor.precision() {
            Precision::F64 => 2.0,
            _ if chains.processor.is_software_gpu() => SOFTWARE_SLOWDOWN,
            _ => 1.0,
        };
        let (leap, leaps) =
            (slowdown * chains.leap_work() as f64, chains.step_leaps(&self.trajectory));
        let draw =
            VARIABLE_WORK * chains.model.variable_names().len() + 2 * chains.model.draw_work();
        let storing = (chains.count * draw) as f64 / self.settings.thin as f64;
        let spent = leap * chains.gradient_evaluations as f64 / chains.count as f64;
        let steps =
            ((WORK_BUDGET - spent) / (leap * leaps + storing)).max(LEAST_BUDGET_LEAPS / leaps);
        let steps =
            if self.settings.max_seconds.is_some() { MOST_RUN_STEPS } else { steps as usize };
        (steps.min(MOST_RUN_STEPS) / self.settings.thin).max(FIRST_ROUND)
    }

    /// Draws until there are `goal` draws a chain, or time runs out.
    fn round(&mut self, goal: usize, report: &Variables, evidence: &mut Evidence) -> Result<()> {
        let (count, thin, model) = (self.chains.count, self.settings.thin, &self.chains.model);
        let width = count.next_multiple_of(64) * model.dim().max(model.variable_names().len());
        let stretch = (self.chains.stretch(&self.trajectory) / thin).min(MOST_KEPT / width).max(1);
        let watched = count.min(GRADIENTS_A_ROUND).min((MOST_KEPT / model.dim()).max(64));
        let mut done = evidence.draws.len();
        let spacing = (goal - done).div_ceil(GRADIENTS_A_ROUND.div_ceil(count));
        let (mut snapshot, mut pending) = (goal.min(done + spacing), None);
        // The host takes in each stretch while the chains run the next, if there is room for both.
        let overlaps = width <= 4 * MOST_KEPT;
        while done < goal {
            let draws = stretch.min(snapshot - done);
            let (outcome, taken) = rayon::join(
                || self.chains.run(Mode::Sample, draws * thin, &self.trajectory, thin),
                || evidence.add_stretch(report, pending.take(), thin),
            );
            pending = Some((taken.and(outcome)?, draws));
            if !overlaps {
                evidence.add_stretch(report, pending.take(), thin)?;
            }
            done += draws;
            if done == snapshot {
                evidence.add_snapshot(&self.chains.read_first(watched)?);
                snapshot = goal.min(done + spacing);
            }
            if !(self.observer)(done, goal) {
                break;
            }
        }
        evidence.add_stretch(report, pending, thin)
    }
}
