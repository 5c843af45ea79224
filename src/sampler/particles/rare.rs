//! Subset simulation (Au and Beck 2001).
//!
//! Each level keeps the particles nearest to the event, and they then take exact jumps and Langevin steps in the
//! target cut off at that level. The probability is the product of the shares kept.

use rand::SeedableRng;

use super::anneal::{LAST_LEAPS, STAGE_LEAPS, check, ladder};
use super::event::Event;
use super::finish::{Outcome, Size};
use super::jumps::jump;
use super::population::{FAMILIES, Population, Random};
use super::rays::{Rays, Scores, ascent};
use crate::adapt::{Metric, MetricForm, cloud, quantile};
use crate::backend::{Engine, Ensemble};
use crate::cpu::points;
use crate::error::Result;
use crate::ir::Program;
use crate::sampler::chains::Chains;
use crate::sampler::context::{Attempt, Context};
use crate::sampler::family::Sampler;
use crate::sampler::markov::sample;
use crate::sampler::method::Method;
use crate::sampler::plan::Counts;
use crate::sampler::processor::{Hardware, Precision, Processor};
use crate::sampler::run::{Progress, Run};
use crate::sampler::settings::Settings;
use crate::sampler::warmup::WarmUp;

const SIZE: Size = Size { particles: 8192, leaps: 300, ess: Some(400.0) };

/// The share of particles that a level keeps.
const KEPT: f64 = 0.25;

/// They reach a probability of 10⁻⁷².
const MOST_LEVELS: usize = 120;

const PILOT_ESS: f64 = 1000.0;

/// Chains in the whole target, one for each family.
struct Pilot {
    ensemble: Ensemble,
    metric: Metric,
}

pub fn rare(context: &Context, event: &Event) -> Result<Run> {
    let (index, (processor, notes)) = (event.index(context.model)?, context.processor(SIZE)?);
    context.widening(processor, notes, |processor, mut notes| {
        let precision = if processor.precision() == Precision::F64 {
            Precision::F64
        } else {
            context.settings.hardware.precision
        };
        let hardware = Hardware {
            backend: processor.backend(),
            precision,
            ..context.settings.hardware.clone()
        };
        let settings = &Settings {
            hardware,
            chains: Some(FAMILIES),
            min_ess: Some(PILOT_ESS),
            ..context.pilot_settings()
        };
        let (mut before, mut chains) =
            sample(&Context { settings, is_pilot: true, ..*context }, None)?;
        context.record(|recorder| recorder.open())?;
        before.problems.iter_mut().for_each(|problem| problem.insert_str(0, "before any level, "));
        notes.append(&mut before.notes);
        let (pilot, processor) =
            (Pilot { ensemble: chains.read()?, metric: chains.metric }, &chains.processor);
        context.populate(processor, SIZE, Run { notes, ..before }, |count, seed| {
            descend(context, processor, &pilot, (event, index), count, seed)
        })
    })
}

fn descend(
    context: &Context,
    processor: &Processor,
    pilot: &Pilot,
    (event, index): (&Event, usize),
    count: usize,
    seed: u64,
) -> Attempt<Outcome> {
    let (model, settings, random) =
        (context.model, &context.pilot_settings(), &mut Random::seed_from_u64(seed));
    let (target, method) = (&model.density, &Method::new(model, settings, true)?);
    let room = if pilot.metric.form() == MetricForm::Dense {
        MetricForm::Dense
    } else {
        MetricForm::LowRank
    };
    let mut chains =
        Chains::unplaced(model, Engine::kinetic(target), processor, count, room, seed)?;
    chains.metric = pilot.metric.clone();
    let observer = |steps| context.report(Progress::WarmUp(steps));
    let mut mover = WarmUp::new(&mut chains, method, Counts::all(count), &observer);
    let copies =
        (0..count).flat_map(|particle| pilot.ensemble.position(particle * FAMILIES / count));
    let mut population = Population::new(model.dim(), copies.copied().collect());
    let scores_at = |positions: &[f64]| {
        Vec::from_iter(
            points::results(&model.report, positions, index).iter().map(|x| event.sign * x),
        )
    };
    let scores = |population: &Population| scores_at(&population.positions);
    population.follow(mover.stir(&population.positions, LAST_LEAPS)?.ensemble, target.offset);
    let (centre, variances) =
        (cloud::centre(&pilot.metric.columns(&population.positions)), pilot.metric.variances());
    let rays = Rays::find(centre, &pilot.metric, &scores_at, event.level, random);
    jump(mover.chains, &mut population.positions, &rays.centre, &[], &variances, random)?;
    population.follow(mover.stir(&population.positions, LAST_LEAPS)?.ensemble, target.offset);
    let keep = |population: &mut Population,
                scores: &[f64],
                holds: &dyn Fn(f64) -> bool,
                random: &mut Random| {
        population.resample(scores.iter().map(|&score| f64::from(holds(score)).ln()), random)
    };
    let (mut levels, mut problems, mut is_reached) = (0, Vec::new(), false);
    while !is_reached {
        let scores = scores(&population);
        let next = next_level(&scores)
            .filter(|_| levels < MOST_LEVELS && context.is_within_budget(mover.chains));
        let inside = scores.iter().filter(|&&score| event.holds(score)).count();
        is_reached = inside as f64 >= KEPT * count as f64
            || inside > 0 && next.is_some_and(|level| level >= event.level);
        let level = match next {
            // A variable with ties at the level must stay inside in f32 too.
            _ if is_reached && !event.is_strict => {
                event.level - 1e-6 * event.level.abs().max(1e-30)
            }
            _ if is_reached => event.level,
            Some(level) => level,
            None => {
                problems.push(format!(
                    "the event was never reached: {levels} levels came to {}, with a probability of {:.1e}. \
                     Check that it can happen, and that its variable varies smoothly on the way",
                    event.describe(scores.iter().copied().fold(f64::NEG_INFINITY, f64::max)),
                    population.log_mass.exp()
                ));
                break;
            }
        };
        keep(&mut population, &scores, &|score| score > level, random);
        levels += 1;
        mover.chains.retarget(
            &Program::clone(target).above(&model.report, index, event.sign, level).into(),
            count,
        )?;
        jump(
            mover.chains,
            &mut population.positions,
            &rays.centre,
            &rays.reaching(level),
            &variances,
            random,
        )?;
        mover.chains.metric = squeezed(&pilot.metric, &population.positions, &scores_at);
        let stirred =
            mover.stir(&population.positions, if is_reached { LAST_LEAPS } else { STAGE_LEAPS })?;
        context.unless_cancelled()?;
        if is_reached {
            problems.extend(check(context, &mut mover, &stirred)?);
        }
        population.follow(stirred.ensemble, target.offset);
    }
    let last = scores(&population);
    // Rounding may have let a particle over the edge.
    if is_reached && !keep(&mut population, &last, &|score| event.holds(score), random) {
        problems.push(context.too_coarse("the edge of the event is lost in rounding")?);
    }
    let probability = if is_reached { population.log_mass.exp() } else { f64::NAN };
    let run = Run {
        sampler: Sampler::Rare,
        probability: Some(probability),
        probability_se: Some(probability * population.error()),
        problems,
        ..ladder(context, mover, levels)
    };
    Ok(Outcome { population, run })
}

/// A level between two scores, with about the set share above it. None if all are tied.
fn next_level(scores: &[f64]) -> Option<f64> {
    let ordered =
        || scores.iter().map(|&score| if score.is_nan() { f64::NEG_INFINITY } else { score });
    let edge = quantile(ordered(), 1.0 - KEPT);
    let above = ordered().filter(|&score| score > edge).reduce(f64::min);
    let other = above.or_else(|| ordered().filter(|&score| score < edge).reduce(f64::max))?;
    Some(edge.midpoint(other)).filter(|level| level.is_finite() && *level < edge.max(other))
}

/// The metric with the width that `positions` have across the cut. A cut makes the target thin there, and
/// leaves no trace in its gradients.
///
/// The direction is the variable's own slope. One taken from the particles would lean towards each of them,
/// which in 100 dimensions raises a probability of 10⁻⁹ by 5%.
fn squeezed(metric: &Metric, positions: &[f64], scores: Scores) -> Metric {
    let points = metric.columns(positions);
    let direction = ascent(metric, &cloud::mean(&points), scores);
    let along = metric.raw_gradients(direction.clone()).transpose() * points;
    let squares = cloud::centred(along.clone(), &cloud::mean(&along)).squared_norm_l2();
    let size = (squares / along.ncols() as f64).sqrt();
    if size.is_normal() { metric.stretched(direction, size) } else { metric.clone() }
}
