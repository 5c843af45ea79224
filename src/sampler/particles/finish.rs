//! The size of a population, and from its last state to a judged summary.

use super::population::{FAMILIES, Population, summarise};
use crate::cpu::Variables;
use crate::diagnostics::Draws;
use crate::error::Result;
use crate::sampler::chains::Chains;
use crate::sampler::checks::list_names;
use crate::sampler::context::{Attempt, Context};
use crate::sampler::draw::WORK_BUDGET;
use crate::sampler::plan;
use crate::sampler::processor::Processor;
use crate::sampler::run::{Run, Seconds};
use crate::sampler::settings::{Settings, check_count, check_positive, most_chains};

/// Fewer particles make families too small to be runs of their own.
const LEAST_PARTICLES: usize = 2 * FAMILIES;

/// By default a costly model gets as few as this, and a hardware GPU this many times the usual.
const FEW_PARTICLES: usize = 1024;
const GPU_FACTOR: usize = 8;

/// The least ESS of a population whose size was given.
const LEAST_ESS: f64 = 100.0;

/// A population with no set size grows until its log mass has this error. Past the second, too few
/// families are left to trust the error itself.
const WANTED_ERROR: f64 = 0.1;
const MOST_ERROR: f64 = 0.35;

const MOST_GROWTH: f64 = 8.0;
const MOST_ATTEMPTS: u64 = 3;

/// However costly the model, the budget allows this many gradients a particle.
const LEAST_BUDGET_LEAPS: f64 = 2000.0;

/// What one population came to.
pub struct Outcome {
    pub population: Population,
    /// It lacks the draws. Its problems are those that no size can mend.
    pub run: Run,
}

/// How a method is sized by default.
#[derive(Clone, Copy)]
pub struct Size {
    pub particles: usize,
    /// About the gradients of a particle.
    pub leaps: usize,
    /// The least ESS that passes; none for draws that are independent.
    pub ess: Option<f64>,
}

impl Context<'_, '_> {
    /// The settings of chains that only explore for a population.
    pub(super) fn pilot_settings(&self) -> Settings {
        let Settings { hardware, init, metric, seed, max_seconds, .. } = self.settings.clone();
        Settings { hardware, init, metric, seed, max_seconds, ..Settings::default() }
    }

    fn given_particles(&self) -> Option<usize> {
        let Settings { chains, draws, .. } = *self.settings;
        chains.or(draws).map(|_| chains.unwrap_or(1).saturating_mul(draws.unwrap_or(1)))
    }

    fn particle_work(&self, size: Size) -> f64 {
        size.leaps as f64 * plan::leap_work(&self.model.density) as f64
    }

    /// Checks the settings, and opens the hardware that suits so large a job. It may come with a note.
    pub(super) fn processor(&self, size: Size) -> Result<(Processor, Vec<String>)> {
        let least = if size.ess.is_some() { LEAST_PARTICLES } else { 1 };
        let given = self.given_particles();
        self.pilot_settings().check(self.model)?;
        check_count(
            "--chains times --draws",
            given.unwrap_or(least),
            least,
            most_chains(self.model),
        )?;
        check_positive("`--min-ess`", self.settings.min_ess)?;
        let work = given.unwrap_or(size.particles) as f64 * self.particle_work(size);
        let ((), processor, note) =
            plan::open(&self.settings.hardware, work < plan::GPU_START_WORK, |_| Ok(()))?;
        Ok((processor, Vec::from_iter(note)))
    }

    /// Whether a ladder may go on, after what its `chains` have done.
    pub(super) fn is_within_budget(&self, chains: &Chains) -> bool {
        let leaps = chains.gradient_evaluations as f64 / chains.count as f64;
        let budget = (WORK_BUDGET / chains.leap_work() as f64).max(LEAST_BUDGET_LEAPS);
        self.settings.max_seconds.map_or(leaps < budget, |most| self.seconds() < most)
    }

    /// Makes an `attempt` with so many particles and a seed, and larger ones while that may mend it.
    /// `before` tells of the work so far.
    pub(super) fn populate(
        &self,
        processor: &Processor,
        size: Size,
        before: Run,
        mut attempt: impl FnMut(usize, u64) -> Attempt<Outcome>,
    ) -> Attempt<Run> {
        let (given, most, warmup) =
            (self.given_particles(), most_chains(self.model), self.seconds());
        let factor = if processor.is_hardware_gpu() { GPU_FACTOR } else { 1 };
        let affordable = ((WORK_BUDGET / 5.0 / self.particle_work(size)) as usize).min(most / 8);
        // Fewer seldom pass, so they are tried only if no more fit the whole budget.
        let least =
            ((1.6 * size.ess.unwrap_or(0.0)) as usize).min(5 * affordable).max(FEW_PARTICLES);
        let mut count =
            given.unwrap_or((factor * affordable.clamp(least, size.particles)).min(most));
        let mut gradients = before.gradient_evaluations;
        for number in 1.. {
            let Outcome { population, mut run } =
                attempt(count, self.seed.wrapping_add(number << 40))?;
            self.unless_cancelled()?;
            gradients += run.gradient_evaluations;
            let values = Variables::new(self.model, count, self.seed).at(&population.positions)?;
            let sampling = self.seconds() - warmup;
            run.variables = summarise(self.model.variable_names(), &values, &population.families);
            run.problems.splice(..0, before.problems.clone());
            let is_final = !run.problems.is_empty();
            let shortfall = size.ess.map_or(0.0, |ess| self.judge(&mut run, &population, ess));
            let affordable = match self.settings.max_seconds {
                Some(seconds) => (seconds - self.seconds()) / sampling,
                None => {
                    let work = gradients as f64 * plan::leap_work(&self.model.density) as f64;
                    factor as f64 * WORK_BUDGET
                        / work
                        / if processor.is_software_gpu() { 20.0 } else { 1.0 }
                }
            };
            let growth = (1.5 * shortfall)
                .clamp(2.0, MOST_GROWTH)
                .min((most / count) as f64)
                .min(affordable);
            if given.is_none()
                && !is_final
                && shortfall > 1.0
                && growth >= 2.0
                && number < MOST_ATTEMPTS
            {
                count = (growth * count as f64) as usize;
                continue;
            }
            run.notes.splice(..0, before.notes);
            run.seconds =
                Seconds { warmup: warmup - before.seconds.compile, sampling, ..before.seconds };
            (run.warmup, run.gradient_evaluations) = (before.warmup, gradients);
            return Ok(self.report_draws(run, population, values)?);
        }
        unreachable!("the population stops growing after its last attempt")
    }

    /// Adds the problems of too few particles, and says how many times as many there should be.
    fn judge(&self, run: &mut Run, population: &Population, default_ess: f64) -> f64 {
        let usual = if self.given_particles().is_some() { LEAST_ESS } else { default_ess };
        let (least, error) = (self.settings.min_ess.unwrap_or(usual), population.error());
        const REMEDY: &str = "Use more particles, with `--chains`, or reparameterise the model";
        if error > MOST_ERROR || run.weight_ess.is_some_and(|ess| ess < least) {
            let ess = run.weight_ess.unwrap_or(error.powi(-2));
            run.problems.push(format!(
                "the weights have collapsed: they are worth {ess:.0} particles. {REMEDY}"
            ));
        }
        let variables = &run.variables[..self.model.reported];
        let mut low: Vec<_> =
            variables.iter().filter(|variable| variable.ess_bulk < least).collect();
        low.sort_by(|a, b| a.ess_bulk.total_cmp(&b.ess_bulk));
        let worst = low.first().map_or(least, |variable| variable.ess_bulk);
        if !low.is_empty() {
            let names = list_names(low.iter().map(|variable| variable.name.as_str()));
            run.problems.push(format!("the effective sample size is below {least} for {names}, down to {worst:.0}. {REMEDY}"));
        }
        (least / worst.min(run.weight_ess.unwrap_or(least))).max((error / WANTED_ERROR).powi(2))
    }

    /// Lays the particles out as chains and draws, and hands them over.
    fn report_draws(&self, mut run: Run, population: Population, values: Vec<f64>) -> Result<Run> {
        let (names, draws) = (self.model.variable_names(), self.settings.draws.unwrap_or(1));
        let chains = population.len() / draws;
        let by_draw = |values: Vec<f64>| match draws {
            1 => values,
            _ => {
                (0..draws).flat_map(|draw| values[draw..].iter().step_by(draws)).copied().collect()
            }
        };
        let (values, log_densities) = (by_draw(values), by_draw(population.log_densities));
        (run.chains, run.draws, run.families) = (chains, draws, population.families);
        run.converged = run.problems.is_empty();
        self.record(|recorder| recorder.begin(&run))?;
        self.deliver(0, chains, &values, &log_densities)?;
        run.held = Draws::empty(names.to_vec(), chains, usize::MAX);
        run.held.append(&values);
        Ok(run)
    }
}
