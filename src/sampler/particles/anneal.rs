//! Adaptive tempered SMC (Del Moral, Doucet and Jasra 2006; Zhou, Johansen and Aston 2016).
//!
//! The ladder is q^(1 − β) π^β, from the reference q. Each rise in β leaves the weights a set share of
//! their ESS, and after each resampling the particles take exact Langevin steps.

use rand::SeedableRng;

use super::finish::{Outcome, Size};
use super::population::{Population, Random, weight_ess};
use super::reference::Reference;
use crate::backend::Engine;
use crate::cpu::points;
use crate::error::Result;
use crate::ir::Program;
use crate::sampler::chains::Chains;

use crate::sampler::context::{Attempt, Context};
use crate::sampler::family::Sampler;
use crate::sampler::method::Method;
use crate::sampler::plan::Counts;
use crate::sampler::precision;
use crate::sampler::processor::Processor;
use crate::sampler::run::{Progress, Run};
use crate::sampler::warmup::{Stirred, Survey, WarmUp};

const SIZE: Size = Size { particles: 8192, leaps: 50, ess: Some(2000.0) };

const ESS_SHARE: f64 = 0.6;

const MOST_STAGES: usize = 1000;

/// The most leaps of a particle at one stage, and at the last.
pub const STAGE_LEAPS: usize = 256;
pub const LAST_LEAPS: usize = 2048;

pub fn anneal(context: &Context) -> Result<Run> {
    context.surveying(SIZE, |processor, survey, before| {
        let reference = Reference::new(survey, &mut Random::seed_from_u64(context.seed))?;
        context.populate(processor, SIZE, before, |count, seed| {
            climb(context, processor, survey, &reference, count, seed)
        })
    })
}

fn climb(
    context: &Context,
    processor: &Processor,
    survey: &Survey,
    reference: &Reference,
    count: usize,
    seed: u64,
) -> Attempt<Outcome> {
    let (model, settings, random) =
        (context.model, &context.pilot_settings(), &mut Random::seed_from_u64(seed));
    let (target, base, method) =
        (&model.density, reference.model()?.density, &Method::new(model, settings, true)?);
    let mut population = Population::new(model.dim(), reference.draw(count, random));
    let mut chains = Chains::unplaced(
        model,
        Engine::kinetic(target),
        processor,
        count,
        settings.room(model),
        seed,
    )?;
    chains.metric = survey.modes[0].metric.clone();
    let observer = |steps| context.report(Progress::WarmUp(steps));
    let mut mover = WarmUp::new(&mut chains, method, Counts::all(count), &observer);
    let (mut beta, mut stages, mut problems) = (0.0, 0, Vec::new());
    while beta < 1.0 {
        mover.chains.place(&population.positions, &vec![0.0; count])?;
        let ensemble = mover.chains.read()?;
        let of_base = points::log_densities(&base, &ensemble.positions);
        let ratio = |i: usize| match ensemble.is_valid(i) {
            true => ensemble.tallies[i].log_density + target.offset - of_base[i],
            false => f64::NAN,
        };
        let ratios: Vec<f64> = (0..count).map(ratio).collect();
        population.follow(ensemble, target.offset);
        let rise = next_rise(&ratios, 1.0 - beta);
        let may_go_on = stages < MOST_STAGES && context.is_within_budget(mover.chains);
        if !may_go_on || !population.resample(ratios.iter().map(|ratio| rise * ratio), random) {
            problems.push(format!(
                "the ladder stalled at β = {beta:.3e}, after {stages} stages. Check that the target is \
                 proper, or give it longer with `--max-seconds`"
            ));
            break;
        }
        (beta, stages) = (if rise == 1.0 - beta { 1.0 } else { beta + rise }, stages + 1);
        if beta < 1.0 {
            let tempered =
                Program::clone(target).scaled(beta).plus(&Program::clone(&base).scaled(1.0 - beta));
            mover.chains.retarget(&tempered.into(), count)?;
        }
        mover.refit(&population.positions)?;
        let stirred =
            mover.stir(&population.positions, if beta < 1.0 { STAGE_LEAPS } else { LAST_LEAPS })?;
        context.unless_cancelled()?;
        if beta < 1.0 {
            mover.chains.retarget(target, count)?;
        } else {
            problems.extend(check(context, &mut mover, &stirred)?);
            population.log_mass += precision::shortfall(mover.chains)?;
            problems.extend(survey.funnel(&mut mover, &stirred.ensemble)?);
        }
        population.follow(stirred.ensemble, target.offset);
    }
    let estimate = |value: f64| Some(if beta < 1.0 { f64::NAN } else { value });
    let run = Run {
        sampler: Sampler::Anneal,
        log_evidence: estimate(population.log_mass),
        log_evidence_se: estimate(population.error()),
        problems,
        ..ladder(context, mover, stages)
    };
    Ok(Outcome { population, run })
}

/// The rise in β, of up to `most`, that leaves the set share of the ESS of the valid particles.
fn next_rise(ratios: &[f64], most: f64) -> f64 {
    let ess = |rise: f64| weight_ess(ratios.iter().map(|ratio| rise * ratio));
    let wanted = ESS_SHARE * ess(0.0);
    if ess(most) >= wanted {
        return most;
    }
    let (mut low, mut high) = (1e-30 * most, most);
    while high > 1.05 * low {
        let middle = (low * high).sqrt();
        *(if ess(middle) >= wanted { &mut low } else { &mut high }) = middle;
    }
    low
}

/// What is wrong with the particles at the top of a ladder.
pub fn check(context: &Context, mover: &mut WarmUp, stirred: &Stirred) -> Attempt<Vec<String>> {
    let mut problems = Vec::new();
    let fault = precision::rounding_fault(mover.chains, true)?;
    problems.extend(fault.map(|why| context.too_coarse(&why)).transpose()?);
    problems.extend(stirred.spreading.map(|coordinate| {
        format!(
            "the particles did not settle: they were still spreading in `{}`. The target is improper, or \
             needs reparameterising",
            context.model.describe(coordinate)
        )
    }));
    Ok(problems)
}

/// The result that tells of a ladder's moves.
pub fn ladder(context: &Context, mover: WarmUp, stages: usize) -> Run {
    let trajectory = mover.trajectory();
    Run {
        exact: true,
        stages: Some(stages),
        step_size: trajectory.step_size,
        leapfrog_steps: trajectory.mean_leaps(),
        acceptance: mover.history.last().map_or(f64::NAN, |moment| moment.acceptance),
        history: mover.history.clone(),
        ..context.heading(mover.chains)
    }
}
