//! The host's side of reverse diffusion, whose move is `src/kernel/diffusion.rs`.
//!
//! No accept step corrects these draws. So some more are made by a much finer solver, and must agree.

use rand::prelude::*;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::finish::{Outcome, Size};
use super::population::{Population, Random};
use crate::adapt::MetricForm;
use crate::backend::{Engine, Ensemble};
use crate::error::{Error, Result};
use crate::kernel::diffusion::{CALLS, Descent, LEFT, Solver, VP_LINEAR, VP_SQUARE};
use crate::kernel::{Kernel, Mode, Move, Trajectory};
use crate::math::scalar::log_phi;
use crate::sampler::chains::Chains;
use crate::sampler::context::{Attempt, Context};
use crate::sampler::family::Sampler;
use crate::sampler::processor::{Precision, Processor};
use crate::sampler::run::{Progress, Run, Seconds};
use crate::sampler::settings::{check_count, check_positive};

const SIZE: Size = Size { particles: 8192, leaps: 500, ess: None };

const MOST_STEPS: usize = 1_000_000;
const ODE_STEPS: usize = 100;
const TOLERANCE: f64 = 0.02;

/// A corrector's step is 2 (0.16 σ)², for Song's signal-to-noise ratio of 0.16.
const CORRECTOR_RATE: f64 = 0.0512;

/// In few dimensions any ratio of levels passes Song and Ermon's rule, but only a small one weighs modes.
const MOST_RATIO: f64 = 1.1;

/// The finer solver makes so many draws, and may differ by this many sds beyond chance.
const FINE_DRAWS: usize = 1024;
const MOST_BIAS: f64 = 0.05;

/// The first noise must be this many times as wide as the data.
const LEAST_COVER: f64 = 5.0;

/// How the noise of a diffusion grows with time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Process {
    /// Variance exploding: σ is geometric in time.
    #[default]
    Ve,
    /// Variance preserving, with β linear from 0.1 to 20.
    Vp,
}

/// The options of [`Job::diffuse`](crate::Job::diffuse).
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Diffusion {
    /// The solver.
    pub solver: Solver,
    /// The process. The annealed solver's ladder is always geometric.
    pub process: Process,
    /// All Langevin steps of `Annealed` (4,000), or the predictor's steps of `Pc` (500) or `Ode` (100).
    pub steps: Option<usize>,
    /// The Langevin steps after each of `Pc`'s predictor; by default 1. With 0 it is Euler-Maruyama.
    pub correctors: Option<usize>,
    /// The error of an `Adaptive` step, as a share of the noise level; by default 0.02.
    pub tolerance: Option<f64>,
    /// The last noise level; by default the score's own.
    pub sigma_min: Option<f64>,
    /// The first, likewise.
    pub sigma_max: Option<f64>,
}

impl Diffusion {
    pub(crate) fn with_levels(self, [least, most]: [f64; 2]) -> Self {
        Self {
            sigma_min: self.sigma_min.or(Some(least)),
            sigma_max: self.sigma_max.or(Some(most)),
            ..self
        }
    }

    /// A learned score gives the SDE and the ODE different laws, so each is checked by its own kind.
    fn finer(&self) -> Self {
        let tolerance = Some(self.tolerance.unwrap_or(TOLERANCE).min(TOLERANCE) / 3.0);
        let (solver, steps) = match self.solver {
            Solver::Ode => (Solver::Ode, Some(2 * self.steps.unwrap_or(0).max(ODE_STEPS))),
            _ => (Solver::Adaptive, None),
        };
        Self { solver, process: Process::Ve, steps, tolerance, ..*self }
    }

    fn levels(&self) -> [f64; 2] {
        [self.sigma_min, self.sigma_max].map(|sigma| sigma.unwrap_or(f64::NAN))
    }

    fn check(&self) -> Result<()> {
        let ([least, most], solver) = (self.levels(), self.solver);
        check_count("--steps", self.steps.unwrap_or(1), 1, MOST_STEPS)?;
        check_count("--correctors", self.correctors.unwrap_or(1), 0, 100)?;
        check_positive("`--tolerance`", self.tolerance)?;
        #[rustfmt::skip]
        let faults = [
            (!(1e-12 <= least && least < most && most <= 1e12), "the noise levels are out of order or of range", "keep 1e-12 ≤ `--sigma-min` < `--sigma-max` ≤ 1e12"),
            (self.steps.is_some() && solver == Solver::Adaptive, "the adaptive solver picks its own `--steps`", "set `--tolerance`, or use `--solver pc`, `ode` or `annealed`"),
            (self.tolerance.is_some() && solver != Solver::Adaptive, "this solver has no `--tolerance`", "use `--solver adaptive`"),
            (self.correctors.is_some() && solver != Solver::Pc, "this solver has no `--correctors`", "use `--solver pc`"),
        ];
        faults
            .into_iter()
            .find(|fault| fault.0)
            .map_or(Ok(()), |(_, cause, remedy)| Err(Error::input(cause, remedy)))
    }

    fn descent(&self, dim: usize) -> Descent {
        let ([least, most], solver) = (self.levels(), self.solver);
        let is_preserving = self.process == Process::Vp && solver != Solver::Annealed;
        let (mut scale, mut span, mut end) = (least, (most / least).ln(), 0.0);
        if is_preserving {
            scale = most / (VP_LINEAR + VP_SQUARE).exp_m1().sqrt();
            let area = (least / scale).powi(2).ln_1p();
            end = 2.0 * area / (VP_LINEAR + (VP_LINEAR.powi(2) + 4.0 * VP_SQUARE * area).sqrt());
            span = 1.0 - end;
        }
        let (levels, period, rate) = match solver {
            Solver::Annealed => ladder(dim, span, self.steps.unwrap_or(4000)),
            Solver::Pc => {
                (self.steps.unwrap_or(500), 1 + self.correctors.unwrap_or(1), CORRECTOR_RATE)
            }
            Solver::Adaptive | Solver::Ode => (self.steps.unwrap_or(ODE_STEPS), 1, 0.0),
        };
        let (levels, period, tolerance) =
            (levels as u32, period as u32, self.tolerance.unwrap_or(TOLERANCE));
        Descent { solver, is_preserving, scale, span, end, levels, period, rate, tolerance }
    }
}

/// The levels, the steps at each and their rate, by techniques 2 and 4 of Song and Ermon (2020).
fn ladder(dim: usize, span: f64, steps: usize) -> (usize, usize, f64) {
    let overlap = |ratio: f64| {
        let shift = (2.0 * dim as f64).sqrt() * (ratio - 1.0);
        log_phi(shift + 3.0 * ratio).exp() - log_phi(shift - 3.0 * ratio).exp()
    };
    let levels = ((span / MOST_RATIO.ln()).ceil() as usize..)
        .find(|&levels| overlap((span / levels as f64).exp()) >= 0.5);
    let levels = levels.unwrap_or(steps).min(steps);
    let (period, ratio) = (steps / levels, (span / levels as f64).exp());
    let excess = |rate: f64| {
        let lasting = (1.0 - rate / 2.0).recip();
        ((1.0 - rate).powi(2 * period as i32) * (ratio * ratio - lasting) + lasting - 1.0).abs()
    };
    let rates = (1..=200).map(|i| 1e-4f64.powf(f64::from(i) / 200.0));
    (
        levels,
        period,
        rates.min_by(|&a, &b| excess(a).total_cmp(&excess(b))).unwrap_or(CORRECTOR_RATE),
    )
}

pub fn diffuse(context: &Context, diffusion: &Diffusion) -> Result<Run> {
    diffusion.check()?;
    let (processor, notes) = context.processor(SIZE)?;
    context.record(|recorder| recorder.open())?;
    context.widening(processor, notes, |processor, notes| {
        let before = Run {
            notes,
            seconds: Seconds { compile: context.seconds(), ..Seconds::default() },
            ..Run::default()
        };
        context.populate(processor, SIZE, before, |count, seed| {
            let Outcome { population, mut run } =
                solve(context, processor, diffusion, count, seed)?;
            if run.problems.is_empty() {
                let fine = diffusion.finer();
                // Annealed steps cost the most, and err the most.
                let most =
                    if diffusion.solver == Solver::Annealed { SIZE.particles } else { FINE_DRAWS };
                let fine =
                    solve(context, processor, &fine, most.min(count.next_multiple_of(64)), !seed)?;
                run.gradient_evaluations += fine.run.gradient_evaluations;
                run.problems = fine.run.problems;
                run.problems.extend(compare(
                    context,
                    processor,
                    diffusion,
                    [&population, &fine.population],
                )?);
            }
            Ok(Outcome { population, run })
        })
    })
}

fn solve(
    context: &Context,
    processor: &Processor,
    diffusion: &Diffusion,
    count: usize,
    seed: u64,
) -> Result<Outcome> {
    let (model, last) = (context.model, context.model.dim() - 1);
    let descent = diffusion.descent(last);
    let kernel = Kernel { kind: Move::Diffusion, is_adjusted: false, descent, ..Kernel::default() };
    let mut chains = Chains::unplaced(
        model,
        Engine::of(&model.density, kernel),
        processor,
        count,
        MetricForm::Diagonal,
        seed,
    )?;
    scatter(&mut chains, count, diffusion.levels()[1], &mut Random::seed_from_u64(seed))?;
    let trajectory = Trajectory { leaps: [descent.leaps(); 2], ..Trajectory::mala(1.0) };
    let is_adaptive = descent.solver == Solver::Adaptive;
    let total = if is_adaptive { MOST_STEPS } else { (descent.levels * descent.period) as usize };
    let (mut done, mut invalid, mut problems) = (0, 0.0, Vec::new());
    let ensemble = loop {
        let stretch = if is_adaptive {
            64.max(done / 8) / if done > 0 { 4 } else { 1 }
        } else {
            total - done
        };
        let steps = chains.stretch(&trajectory).min(stretch);
        invalid += chains
            .step(Mode::Sample, steps, &trajectory)?
            .iter()
            .map(|tally| tally.invalid)
            .sum::<f64>();
        done += steps;
        let has_time = context.report(Progress::WarmUp(done))
            && (!is_adaptive || context.is_within_budget(&chains));
        if is_adaptive || done >= total || !has_time || invalid > 0.0 {
            let ensemble = chains.read()?;
            let is_over = done >= total && !is_adaptive
                || (0..count).all(|chain| ensemble.memory(chain)[LEFT] == 0.0);
            if invalid > 0.0 {
                problems.push(format!(
                    "the score was not finite in {invalid} steps. Check it, or take smaller steps"
                ));
            } else if !is_over && (!has_time || done >= total) {
                problems.push(format!("the solver had not ended after {done} steps. Raise `--max-seconds` or `--tolerance`"));
            } else if !is_over {
                continue;
            }
            break ensemble;
        }
    };
    let calls = (0..count).map(|chain| ensemble.memory(chain)[CALLS]).sum::<f64>() / count as f64;
    let run = Run {
        sampler: Sampler::Diffuse,
        stages: Some(done),
        score_calls: Some(calls),
        problems,
        ..context.heading(&chains)
    };
    Ok(Outcome { population: Population::new(last + 1, denoised(&ensemble)), run })
}

/// Places the chains in noise of level `sigma`, around where the score says that the data lie.
fn scatter(chains: &mut Chains, count: usize, sigma: f64, random: &mut Random) -> Result<()> {
    let dim = chains.model.dim();
    let mut draw = |centre: &[f64], count: usize| -> Vec<f64> {
        let coordinate = |i: usize| {
            if i == dim - 1 {
                sigma
            } else {
                centre[i] + sigma * random.sample::<f64, _>(StandardNormal)
            }
        };
        (0..dim).cycle().take(count * dim).map(coordinate).collect()
    };
    let some = count.min(FINE_DRAWS);
    chains.place(&draw(&vec![0.0; dim], some), &vec![0.0; some])?;
    let first = chains.read()?;
    let centre = Ensemble { positions: denoised(&first), ..first }.mean();
    chains.place(&draw(&centre, count), &vec![0.0; count])
}

/// The mean of the data at each position, by Tweedie's formula.
fn denoised(ensemble: &Ensemble) -> Vec<f64> {
    let point = |chain: usize| {
        let (position, score) = (ensemble.position(chain), ensemble.gradient(chain));
        position
            .iter()
            .zip(score)
            .map(|(y, score)| y + position[position.len() - 1].powi(2) * score)
    };
    (0..ensemble.chains()).flat_map(point).collect()
}

/// The mean of `values`, and their variance.
fn moments(values: &[f64]) -> (f64, f64) {
    let values = ndarray::aview1(values);
    (values.mean().unwrap_or(f64::NAN), values.var(0.0))
}

/// What is wrong with the draws, going by the first noise level and by those of the finer solver.
fn compare(
    context: &Context,
    processor: &Processor,
    diffusion: &Diffusion,
    both: [&Population; 2],
) -> Attempt<Option<String>> {
    let [least, most] = diffusion.levels();
    let unsettled = |what: &str| {
        let remedy = match diffusion.solver {
            Solver::Adaptive => "Lower `--tolerance`",
            _ => "Raise `--steps`, or use `--solver adaptive`",
        };
        Ok(Some(format!(
            "the solver has not converged: a finer one gives another law of {what}. {remedy}"
        )))
    };
    let names = context.model.variable_names();
    // Each draw's mean distance from the centre, in sds, shows what is too faint in any one coordinate.
    let mut distances = both.map(|population| vec![0.0; population.len()]);
    for (i, name) in names.iter().enumerate() {
        let values =
            both.map(|all| Vec::from_iter(all.positions[i..].iter().step_by(all.dim).copied()));
        let (centre, variance) = moments(&values[1]);
        let sd = variance.sqrt();
        if processor.precision() == Precision::F32
            && (centre.abs() + sd) * f64::from(f32::EPSILON) > least
        {
            return context
                .too_coarse(&format!("`{name}` is too large beside the last noise level"))
                .map(Some);
        } else if LEAST_COVER * sd > most {
            return Ok(Some(format!(
                "the first noise level, {most}, does not cover `{name}`, whose sd is {sd:.3}. Raise `--sigma-max`"
            )));
        }
        let unit = sd + least / MOST_BIAS;
        let offsets = values.map(|own| Vec::from_iter(own.iter().map(|x| (x - centre) / unit)));
        let sizes = offsets.each_ref().map(|own| Vec::from_iter(own.iter().map(|x| x.abs())));
        if differ(&offsets) || differ(&sizes) {
            return unsettled(&format!("`{name}`"));
        }
        let pairs = distances.iter_mut().flatten().zip(sizes.iter().flatten());
        pairs.for_each(|(distance, size)| *distance += size / names.len() as f64);
    }
    if differ(&distances) { unsettled("the distance from the centre") } else { Ok(None) }
}

/// Whether a statistic in sds has another mean among the draws than among those of the finer solver.
fn differ([own, fine]: &[Vec<f64>; 2]) -> bool {
    let [(mean, spread), (fine_mean, fine_spread)] = [moments(own), moments(fine)];
    let variance =
        fine_spread.max(spread.min(1.0)) / own.len() as f64 + fine_spread / fine.len() as f64;
    (mean - fine_mean).abs() > MOST_BIAS + 4.5 * variance.sqrt()
}
