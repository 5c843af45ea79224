//! The sampling phase: all tuning frozen, in rounds that each end with the checks.

use std::time::{Duration, Instant};

use super::chains::Chains;
use super::checks::{self, Evidence};
use super::settings::{MOST_RUN_STEPS, Settings};
use crate::cpu::Variables;
use crate::diagnostics::{Draws, Variable};
use crate::error::Result;
use crate::kernel::Mode;

const FIRST_ROUND: usize = 100;

/// A run with no set length gives up after this many operations: under a minute of two cores.
const WORK_BUDGET: usize = 200_000_000_000;

/// A software adapter is about this many times slower than the CPU path.
const SOFTWARE_SLOWDOWN: usize = 20;

/// However costly the model, the budget allows this many steps a chain.
const LEAST_BUDGET_STEPS: usize = 10_000;

/// What reporting and storing one number costs, in operations.
const VARIABLE_WORK: usize = 30;

/// The most numbers that one stretch of steps hands to the host, unless one draw has more.
const MOST_KEPT: usize = 1 << 20;

/// Gradients looked at in each round.
const GRADIENTS_A_ROUND: usize = 4096;

const MEMORY: usize = 256 << 20;

const AMPLE_DRAWS: usize = 8192;

/// Hears of the draws so far and those planned, and says whether there is time for more.
pub type Observer<'a> = &'a (dyn Fn(usize, usize) -> bool + Sync);

pub struct Drawing<'a> {
    pub chains: &'a mut Chains,
    pub settings: &'a Settings,
    pub step_size: f64,
    pub seed: u64,
    pub observer: Observer<'a>,
}

pub struct Drawn {
    pub draws: Draws,
    pub variables: Vec<Variable>,
    pub evidence: Evidence,
    pub problems: Vec<String>,
    /// The time spent on steps and their draws, without the summaries.
    pub sampling: Duration,
}

impl Drawing<'_> {
    /// Samples until the checks pass; if `is_hopeless`, for one round only.
    pub fn run(&mut self, is_hopeless: bool) -> Result<Drawn> {
        let (model, settings) = (self.chains.model.clone(), self.settings);
        let names = model.variable_names();
        let memory = settings.memory.unwrap_or_else(|| self.default_memory());
        let mut drawn = Drawn {
            draws: Draws::new(names.to_vec(), self.chains.count, memory),
            variables: Vec::new(),
            evidence: Evidence {
                steps: 0,
                moves: vec![0.0; self.chains.count],
                acceptance: 0.0,
                invalid: 0.0,
                gradients: Vec::new(),
            },
            problems: Vec::new(),
            sampling: Duration::ZERO,
        };
        let variables = Variables::new(&model, self.chains.count, self.seed);
        let most = settings.draws.unwrap_or_else(|| self.budget());
        let mut goal = settings.draws.unwrap_or(FIRST_ROUND);
        loop {
            let start = Instant::now();
            self.round(goal, &variables, &mut drawn)?;
            drawn.sampling += start.elapsed();
            drawn.variables = drawn.draws.summarise();
            let verdict =
                checks::judge(&drawn.variables[..model.reported], &drawn.evidence, settings);
            drawn.problems = verdict.problems;
            if drawn.draws.len() < goal && (settings.draws.is_some() || verdict.shortfall > 1.0) {
                drawn.problems.push("time ran out first. Raise `--max-seconds`".into());
                return Ok(drawn);
            }
            if verdict.shortfall <= 1.0 || goal >= most || is_hopeless {
                return Ok(drawn);
            }
            goal = most.min((goal as f64 * (1.1 * verdict.shortfall).clamp(1.25, 8.0)) as usize);
        }
    }

    fn default_memory(&self) -> usize {
        let row = size_of::<f64>() * self.chains.model.variable_names().len();
        let needed = (4.0 * self.settings.least_ess() * row as f64) as usize;
        // A run that needs more draws than this mixes so slowly that thinning loses nothing.
        let ample = row * AMPLE_DRAWS * self.chains.count;
        needed.max(if self.settings.draws.is_some() { MEMORY } else { MEMORY.min(ample) })
    }

    /// The most draws a chain. A limit on time takes the place of the one on work.
    fn budget(&self) -> usize {
        let chains = &*self.chains;
        let is_software = chains.processor.is_software_gpu();
        let step = chains.step_work() * if is_software { SOFTWARE_SLOWDOWN } else { 1 };
        let storing = VARIABLE_WORK * chains.count * chains.model.variable_names().len();
        let steps = match self.settings.max_seconds {
            Some(_) => MOST_RUN_STEPS,
            None => (WORK_BUDGET / (step + storing)).clamp(LEAST_BUDGET_STEPS, MOST_RUN_STEPS),
        };
        (steps / self.settings.thin).max(FIRST_ROUND)
    }

    /// Draws until there are `goal` draws a chain, or time runs out.
    fn round(&mut self, goal: usize, variables: &Variables, drawn: &mut Drawn) -> Result<()> {
        let Drawn { draws, evidence, .. } = drawn;
        let (count, thin) = (self.chains.count, self.settings.thin);
        let width = count.next_multiple_of(64) * self.chains.model.dim().max(draws.names().len());
        let spacing = (goal - draws.len()).div_ceil(GRADIENTS_A_ROUND.div_ceil(count));
        let stretch = (self.chains.stretch() / thin).min(MOST_KEPT / width).max(1);
        while draws.len() < goal {
            let snapshot = goal.min(draws.len() + spacing);
            while draws.len() < snapshot {
                let length = stretch.min(snapshot - draws.len());
                let outcome = self.chains.run(Mode::Sample, length * thin, self.step_size, thin)?;
                draws.push(&variables.of(&outcome.kept, draws.len(), length)?);
                evidence.steps += length * thin;
                for (moves, tally) in evidence.moves.iter_mut().zip(&outcome.tallies) {
                    *moves += tally.moves;
                    evidence.acceptance += tally.acceptance;
                    evidence.invalid += tally.invalid;
                }
                if !(self.observer)(draws.len(), goal) {
                    return Ok(());
                }
            }
            let ensemble = self.chains.read()?;
            evidence.gradients.extend((0..count).map(|chain| ensemble.squared_gradient(chain)));
        }
        Ok(())
    }
}
