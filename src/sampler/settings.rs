//! What a user may set for a run, and the limits on it.

use serde::{Deserialize, Serialize};

use super::family::Sampler;
use super::processor::Hardware;
use super::prox::Prox;
use super::shard::Shard;
use crate::adapt::{MAX_DENSE_DIM, Metric, MetricForm};
use crate::backend::MOST_STEPS;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::model::Model;

const MOST_CHAINS: usize = 1 << 22;

/// The host holds a few copies of this many numbers: chains times coordinates or variables.
const MOST_NUMBERS: usize = 100_000_000;

/// Steps are numbered in 32 bits; warm-up and sampling each get a quarter of the range.
pub const MOST_RUN_STEPS: usize = 1_000_000_000;

/// `auto` may take a dense metric up to the first dimension, and to the second if that is cheap.
const ALWAYS_DENSE_DIM: usize = 128;
const MOST_AUTO_DENSE_DIM: usize = 256;

/// The preconditioner.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum MetricChoice {
    /// Learned: dense where that is cheap beside the gradient, else low-rank; diagonal if that fits.
    #[default]
    Auto,
    /// None.
    Unit,
    /// A learned scale for each coordinate.
    Diagonal,
    /// Learned scales, and a stretch along the few directions that they leave worst.
    LowRank,
    /// A learned covariance matrix.
    Dense,
    /// This one, never adapted.
    Given(Metric),
}

impl MetricChoice {
    pub(super) fn is_learned(&self) -> bool {
        !matches!(self, Self::Unit | Self::Given(_))
    }

    fn room(&self, model: &Model) -> MetricForm {
        let dim = model.dim();
        let is_cheap = dim <= ALWAYS_DENSE_DIM
            || dim <= MOST_AUTO_DENSE_DIM && dim * dim <= 4 * model.density.work();
        match self {
            Self::Auto if is_cheap => MetricForm::Dense,
            Self::Auto | Self::LowRank => MetricForm::LowRank,
            Self::Unit | Self::Diagonal => MetricForm::Diagonal,
            Self::Dense => MetricForm::Dense,
            Self::Given(metric) => metric.form(),
        }
    }
}

/// Where chains start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Init {
    /// Uniform within this distance of 0 in each unconstrained coordinate.
    Radius(f64),
    /// These constrained values. Parameters left out start as by default.
    Values(Data),
    /// These unconstrained points, one a chain, used again in turn if there are more chains.
    Points(Vec<Vec<f64>>),
}

impl Init {
    /// The default radius, which is Stan's.
    pub const RADIUS: f64 = 2.0;
}

/// How to sample. The defaults need no tuning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// Where to run.
    pub hardware: Hardware,
    /// The method.
    pub sampler: Sampler,
    /// By default 64, or on a hardware GPU up to 4,096.
    pub chains: Option<usize>,
    /// Steps a chain before the first draw; by default, until the tuning settles.
    pub warmup: Option<usize>,
    /// Kept draws a chain; by default, until the checks pass or the budget of work ends.
    pub draws: Option<usize>,
    /// Steps a kept draw.
    pub thin: usize,
    /// The least effective sample size that passes: by default 4,000, or 400 if `draws` is set.
    pub min_ess: Option<f64>,
    /// Ends the run after about this long. Such a run does not repeat exactly.
    pub max_seconds: Option<f64>,
    /// Fixes ε, for a proposal of mean x + (ε²/2)Σ∇log π and covariance ε²Σ. An Euler-Maruyama time
    /// step h is ε = √(2h).
    pub step_size: Option<f64>,
    /// Fixes the leapfrog steps of `Hmc` and `Malt`.
    pub leapfrog_steps: Option<u32>,
    /// Fixes the friction γ of `Malt` and `Sghmc`.
    pub friction: Option<f64>,
    /// The weight θ of the new gradient in `Implicit`; by default ½.
    pub theta: Option<f64>,
    /// The index α of `Levy`; by default 1.9.
    pub alpha: Option<f64>,
    /// Makes the noise of `Mala`, `TamedMala` or `Rwm` Student's t, with these degrees of freedom.
    pub student_noise: Option<f64>,
    /// Terms that are not smooth. The model is multiplied by exp(−term).
    pub prox: Vec<Prox>,
    /// The λ of their Moreau envelopes; by default a fixed time step, or else one that keeps the bias small.
    pub smoothing: Option<f64>,
    /// The observations in a minibatch; by default 100.
    pub batch_size: Option<usize>,
    /// Makes the time step of a minibatch sampler fall as (1 + steps/1,000) to minus this power.
    pub decay: Option<f64>,
    /// Parameters, or elements with no constraint, that move together; a step moves each block in turn.
    /// [`sample`](crate::sample) puts those not named in a last block, and [`Chains`](crate::Chains) leaves them still.
    pub blocks: Vec<Vec<String>>,
    /// Samples the unconstrained density to the power 1/T.
    pub temperature: Option<f64>,
    /// The preconditioner Σ.
    pub metric: MetricChoice,
    /// Where chains start.
    pub init: Init,
    /// By default one is drawn; [`Run::seed`](crate::Run::seed) tells which.
    pub seed: Option<u64>,
    /// The bytes that held draws may take: see [`Draws`](crate::diagnostics::Draws). By default
    /// 128 MiB, or room for 2,048 values of each variable if that is more.
    pub memory: Option<usize>,
    /// Makes this process one of several, with its own share of `chains`, random numbers and adapter.
    pub shard: Option<Shard>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hardware: Hardware::default(),
            sampler: Sampler::Auto,
            chains: None,
            warmup: None,
            draws: None,
            thin: 1,
            min_ess: None,
            max_seconds: None,
            step_size: None,
            leapfrog_steps: None,
            friction: None,
            theta: None,
            alpha: None,
            student_noise: None,
            prox: Vec::new(),
            smoothing: None,
            batch_size: None,
            decay: None,
            blocks: Vec::new(),
            temperature: None,
            metric: MetricChoice::Auto,
            init: Init::Radius(Init::RADIUS),
            seed: None,
            memory: None,
            shard: None,
        }
    }
}

impl Settings {
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        check_chains(model, self.chains.unwrap_or(1))?;
        check_count("--thin", self.thin, 1, MOST_STEPS)?;
        check_count("--warmup", self.warmup.unwrap_or(0), 0, MOST_RUN_STEPS)?;
        check_count("--draws", self.draws.unwrap_or(1), 1, MOST_RUN_STEPS / self.thin)?;
        check_positive("the step size", self.step_size)?;
        check_positive("`--min-ess`", self.min_ess)?;
        check_positive("`--max-seconds`", self.max_seconds)?;
        self.check_options()?;
        match &self.init {
            &Init::Radius(radius) if radius != 0.0 => {
                check_positive("the radius of `--init`", Some(radius))?
            }
            Init::Points(points) => check_points(model, points)?,
            _ => {}
        }
        match &self.metric {
            MetricChoice::Given(metric) => check_metric(model, metric),
            MetricChoice::Dense if model.dim() > MAX_DENSE_DIM => Err(Error::input(
                format!(
                    "a dense metric is limited to {MAX_DENSE_DIM} parameters, not {}",
                    model.dim()
                ),
                "use `--metric low-rank`",
            )),
            _ => Ok(()),
        }
    }

    /// The sampler, once what the other settings imply of `Auto` is taken in.
    pub(super) fn method(&self) -> Sampler {
        match self.sampler {
            Sampler::Auto if self.leapfrog_steps.is_some() => Sampler::Hmc,
            Sampler::Auto
                if self.step_size.is_some()
                    || self.student_noise.is_some()
                    || !self.blocks.is_empty() =>
            {
                Sampler::Mala
            }
            sampler => sampler,
        }
    }

    /// Whether the sampler is the one that warm-up runs.
    pub(super) fn is_kinetic(&self) -> bool {
        use Sampler::{Auto, Hmc, Mala, Malt, Proximal};
        matches!(self.method(), Auto | Mala | Hmc | Malt | Proximal)
            && self.student_noise.is_none()
            && self.blocks.is_empty()
    }

    /// The fullest form that the metric may take.
    pub(super) fn room(&self, model: &Model) -> MetricForm {
        match self.sampler {
            Sampler::Ensemble => MetricForm::Dense,
            _ if !self.blocks.is_empty() => MetricForm::Diagonal,
            _ => self.metric.room(model),
        }
    }

    /// The metric before any is learned.
    pub(super) fn first_metric(&self, model: &Model) -> Metric {
        match &self.metric {
            MetricChoice::Given(metric) => metric.clone(),
            _ => Metric::unit(model.dim()),
        }
    }

    /// With a fixed step and a fixed metric, the run is the textbook algorithm from its first step.
    pub(super) fn adapts(&self) -> bool {
        self.warmup != Some(0) && (self.step_size.is_none() || self.metric.is_learned())
    }

    pub(crate) fn least_ess(&self) -> f64 {
        self.min_ess.unwrap_or(if self.draws.is_some() { 400.0 } else { 4000.0 })
    }
}

/// Refuses a model with nothing to sample, and more chains than the limits allow.
pub fn check_chains(model: &Model, chains: usize) -> Result<()> {
    if model.dim() == 0 {
        return Err(Error::input("the model has no parameters", "declare at least one"));
    }
    check_count("--chains", chains, 1, most_chains(model))
}

pub fn most_chains(model: &Model) -> usize {
    (MOST_NUMBERS / model.dim().max(model.variable_names().len()).max(1)).clamp(1, MOST_CHAINS)
}

pub fn check_points(model: &Model, points: &[Vec<f64>]) -> Result<()> {
    let cause = match points.iter().position(|point| point.len() != model.dim()) {
        Some(index) => format!("point {} has {} coordinates", index + 1, points[index].len()),
        None if points.is_empty() => "there is no starting point".into(),
        None => return Ok(()),
    };
    Err(Error::input(cause, format!("give points of {} unconstrained coordinates", model.dim())))
}

pub fn check_metric(model: &Model, metric: &Metric) -> Result<()> {
    let (given, dim) = (metric.dim(), model.dim());
    (given == dim).then_some(()).ok_or_else(|| {
        let cause = format!("the metric has {given} coordinates, and the model has {dim}");
        Error::input(cause, "give one row for each unconstrained coordinate")
    })
}

pub fn check_positive(name: &str, value: Option<f64>) -> Result<()> {
    match value {
        Some(value) if !(value.is_finite() && value > 0.0) => {
            Err(Error::input(format!("{name} is {value}"), "give a positive, finite number"))
        }
        _ => Ok(()),
    }
}

pub fn check_count(flag: &str, value: usize, least: usize, most: usize) -> Result<()> {
    (least..=most).contains(&value).then_some(()).ok_or_else(|| {
        Error::input(format!("`{flag}` is {value}"), format!("give from {least} to {most}"))
    })
}
