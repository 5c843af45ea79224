//! The host's side of the Schrödinger-Föllmer sampler, whose move is `src/kernel/bridge.rs`.
//!
//! The paths run in coordinates that whiten all modes together. Their weights take away the bias of the
//! discrete steps and of the estimated drift, and their mean is the evidence.
//!
//! Paths have Gaussian tails, so in a heavier one the weights are too wild to show its mass. They are trusted
//! only within a ball. Exact moves then fill the tails, and show what share of the mass that holds.

use std::f64::consts::TAU;

use faer::Col;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::finish::{Outcome, Size};
use super::jumps::jump;
use super::population::{Population, Random, weight_ess};

use super::anneal::{LAST_LEAPS, check};
use crate::adapt::{Metric, MetricForm, cloud, quantile};
use crate::backend::Engine;
use crate::error::Result;
use crate::kernel::bridge::Path;
use crate::kernel::{Kernel, Mode, Move, Trajectory};
use crate::sampler::chains::Chains;
use crate::sampler::context::{Attempt, Context};
use crate::sampler::family::Sampler;
use crate::sampler::method::Method;
use crate::sampler::plan::Counts;
use crate::sampler::processor::Processor;
use crate::sampler::run::{Progress, Run};
use crate::sampler::settings::{check_count, check_positive};
use crate::sampler::warmup::{Peak, Survey, WarmUp};
use crate::sampler::{plan, precision};

const SIZE: Size = Size { particles: 8192, leaps: 500, ess: Some(4000.0) };

/// The most time steps, and the most probes in one.
const MOST: usize = 2048;

/// A mode that seems to hold the first share of the mass must get at least the second of what it is due.
const WEIGHTY: f64 = 0.02;
const LEAST_DUE: f64 = 0.05;

/// The share of the paths that end in the ball where weights are trusted.
const TRUSTED: f64 = 0.97;

/// The options of [`Job::bridge`](crate::Job::bridge).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bridge {
    /// Time steps; by default, enough for the narrowness of the modes.
    pub steps: Option<usize>,
    /// Evaluations of the model behind each step's drift; by default 8, or 64 for a target far from Gaussian.
    pub probes: Option<usize>,
    /// The variance of the free path's end, over that of the target; by default 1.5.
    pub temperature: f64,
}

impl Default for Bridge {
    fn default() -> Self {
        Self { steps: None, probes: None, temperature: 1.5 }
    }
}

struct Paths<'a, 'h> {
    context: &'a Context<'a, 'h>,
    survey: &'a Survey,
    origin: Col<f64>,
    metric: Metric,
    path: Path,
    temperature: f64,
}

pub fn bridge(context: &Context, &Bridge { steps, probes, temperature }: &Bridge) -> Result<Run> {
    check_count("--steps", steps.unwrap_or(1), 1, MOST)?;
    check_count("--probes", probes.unwrap_or(1), 1, MOST)?;
    check_positive("`--temperature`", Some(temperature))?;
    context.surveying(SIZE, |processor, survey, before| {
        let (random, dim) = (&mut Random::seed_from_u64(context.seed), context.model.dim());
        let (origin, metric) = survey.cover(random)?;
        let curvatures = survey.modes.iter().map(|Peak { metric: own, ensemble, .. }| {
            let gradients =
                metric.whiten_gradients(own.raw_gradients(own.columns(&ensemble.gradients)));
            gradients.squared_norm_l2() / ensemble.gradients.len() as f64
        });
        let stiffness =
            (temperature * curvatures.sum::<f64>() / survey.modes.len() as f64 - 1.0).max(0.0);
        let times = steps.unwrap_or(((dim as f64 * stiffness) as usize).clamp(32, MOST / 4));
        let probes = probes.unwrap_or(if stiffness < 2.0 * temperature { 8 } else { 64 });
        let path = Path { times: times as u32, probes: probes as u32, stiffness };
        let paths = Paths { context, survey, origin, metric, path, temperature };
        let size = Size { leaps: times * probes, ..SIZE };
        context.populate(processor, size, before, |count, seed| paths.run(processor, count, seed))
    })
}

impl Paths<'_, '_> {
    fn run(&self, processor: &Processor, count: usize, seed: u64) -> Attempt<Outcome> {
        let Self { context, ref metric, path, temperature, .. } = *self;
        let (model, dim) = (context.model, context.model.dim());
        // The host looks up between batches.
        let work = if processor.is_hardware_gpu() { 1e12 } else { 1e10 };
        let batch =
            (work / f64::from(path.leaps()) / plan::leap_work(&model.density) as f64) as usize;
        let batch = batch.max(1).next_multiple_of(64).min(count);
        let engine = Engine::of(
            &model.density,
            Kernel { kind: Move::Bridge, is_adjusted: false, path, ..Kernel::default() },
        );
        let room = if metric.form() == MetricForm::Dense {
            MetricForm::Dense
        } else {
            context.pilot_settings().room(model)
        };
        let mut chains = Chains::unplaced(model, engine, processor, batch, room, seed)?;
        chains.metric = metric.clone();
        let (origin, at_origin) = self.origin(&mut chains)?;
        let volume = metric.log_determinant() + dim as f64 / 2.0 * (TAU * temperature).ln();
        let trajectory = Trajectory {
            step_size: temperature.sqrt(),
            leaps: [path.leaps(); 2],
            friction: f64::INFINITY,
        };
        let (mut population, mut log_weights) =
            (Population::new(dim, origin.repeat(count)), Vec::new());
        let mut problems = Vec::new();
        while log_weights.len() < count {
            let (done, size) = (log_weights.len(), batch.min(count - log_weights.len()));
            if !context.report(Progress::Sampling(done, count)) && done > 0 {
                problems.push("time ran out first. Raise `--max-seconds`".into());
                log_weights.resize(count, f64::NAN);
                break;
            }
            chains.place(&origin.repeat(size), &vec![0.0; size])?;
            chains.step(Mode::Sample, 1, &trajectory)?;
            let ends = chains.read()?;
            population.positions[done * dim..][..size * dim].copy_from_slice(&ends.positions);
            for (to, tally) in population.log_densities[done..].iter_mut().zip(&ends.tallies) {
                *to = tally.log_density + model.density.offset;
                log_weights.push(tally.log_ratio + at_origin + volume);
            }
        }
        let radius = quantile(self.radii(&population), TRUSTED);
        let random = &mut Random::seed_from_u64(seed);
        let is_whole =
            population.resample(log_weights.iter().copied(), random) && problems.is_empty();
        problems.extend(self.missed_mode(&population));
        let settings = &context.pilot_settings();
        let (method, observer) =
            (&Method::new(model, settings, true)?, |steps| context.report(Progress::WarmUp(steps)));
        chains.retarget(&model.density, count)?;
        let mut mover = WarmUp::new(&mut chains, method, Counts::all(count), &observer);
        if is_whole {
            let inside = |population: &Population| {
                Vec::from_iter(self.radii(population).into_iter().map(|own| own <= radius))
            };
            let before = inside(&population);
            jump(
                mover.chains,
                &mut population.positions,
                &self.origin,
                &[],
                &metric.variances(),
                random,
            )?;
            mover.refit(&population.positions)?;
            let stirred = mover.stir(&population.positions, LAST_LEAPS)?;
            context.unless_cancelled()?;
            problems.extend(check(context, &mut mover, &stirred)?);
            population.log_mass += precision::shortfall(mover.chains)?;
            problems.extend(self.survey.funnel(&mut mover, &stirred.ensemble)?);
            population.follow(stirred.ensemble, model.density.offset);
            population.rescale(&before, &inside(&population));
        }
        let estimate = |value: f64| Some(if is_whole { value } else { f64::NAN });
        let run = Run {
            sampler: Sampler::Bridge,
            exact: true,
            stages: Some(path.times as usize),
            log_evidence: estimate(population.log_mass),
            log_evidence_se: estimate(population.error()),
            weight_ess: Some(weight_ess(log_weights.iter().copied())),
            problems,
            ..context.heading(&chains)
        };
        Ok(Outcome { population, run })
    }

    /// Each particle's whitened distance from the centre.
    fn radii(&self, population: &Population) -> Vec<f64> {
        let offsets = cloud::centred(self.metric.columns(&population.positions), &self.origin);
        self.metric.whiten(offsets).col_iter().map(|offset| offset.norm_l2()).collect()
    }

    /// Where paths start, and the log density there. Log ratios are taken from it, so it must be valid.
    fn origin(&self, chains: &mut Chains) -> Result<(Vec<f64>, f64)> {
        let inside = self.survey.modes[0].ensemble.position(0).iter().copied();
        chains.place(&Vec::from_iter(self.origin.iter().copied().chain(inside)), &[0.0; 2])?;
        let both = chains.read()?;
        // Far below the modes, f32 would round the ratios away.
        let [centre, inside] = [0, 1].map(|chain| both.tallies[chain].log_density);
        let chain = usize::from(!both.is_valid(0) || centre < inside - 1e4);
        Ok((
            both.position(chain).to_vec(),
            both.tallies[chain].log_density + self.context.model.density.offset,
        ))
    }

    /// Paths can all miss a narrow mode, and leave their weights content.
    fn missed_mode(&self, population: &Population) -> Option<String> {
        let owners = self.survey.owners(&population.positions);
        let found = |index: usize| {
            owners.iter().filter(|&&owner| owner == index).count() as f64 / owners.len() as f64
        };
        let mut shares = self.survey.shares().into_iter().enumerate();
        let (_, share) =
            shares.find(|&(index, share)| share > WEIGHTY && found(index) < LEAST_DUE * share)?;
        Some(format!(
            "the paths missed a mode that seems to hold {:.0}% of the mass. Use `anneal`",
            100.0 * share
        ))
    }
}
