//! What a run reports.

use serde::{Deserialize, Deserializer, Serialize};

use super::family::Sampler;
use super::processor::{BackendChoice, Precision};
use crate::adapt::MetricForm;
use crate::diagnostics::{Draws, Variable};
use crate::wgsl::Layout;

/// The result of a [`Job`](crate::Job). It serialises as the JSON of the command. A number that does not
/// apply is NaN.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The method that ran.
    pub sampler: Sampler,
    /// Whether its stationary law is the target.
    pub exact: bool,
    /// Where it ran.
    pub backend: BackendChoice,
    /// The adapter's name, on a GPU.
    pub adapter: Option<String>,
    /// The layout, on a GPU.
    pub layout: Option<Layout>,
    /// The chains' arithmetic.
    pub precision: Precision,
    /// The seed that repeats the run.
    pub seed: u64,
    /// The number of chains.
    pub chains: usize,
    /// Warm-up steps a chain.
    pub warmup: usize,
    /// Kept draws a chain.
    pub draws: usize,
    /// The form of the metric.
    pub metric: MetricForm,
    /// The step size ε.
    #[serde(deserialize_with = "or_nan")]
    pub step_size: f64,
    /// The mean number of gradients in a step: for HMC and MALT, of leapfrog steps.
    #[serde(deserialize_with = "or_nan")]
    pub leapfrog_steps: f64,
    /// The mean probability of acceptance, after warm-up.
    #[serde(deserialize_with = "or_nan")]
    pub acceptance: f64,
    /// Proposals after warm-up that were rejected as their log density or gradient was not finite.
    pub invalid_proposals: u64,
    /// Over all chains, warm-up included.
    pub gradient_evaluations: u64,
    /// The rungs of a ladder, or the time steps of a bridge or a diffusion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stages: Option<usize>,
    /// From `anneal` and `bridge`: the log of the integral of the density as it is written.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "some_or_nan")]
    pub log_evidence: Option<f64>,
    /// Its standard error.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "some_or_nan")]
    pub log_evidence_se: Option<f64>,
    /// From `rare`: the probability of the event.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "some_or_nan")]
    pub probability: Option<f64>,
    /// Its standard error.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "some_or_nan")]
    pub probability_se: Option<f64>,
    /// From `bridge`: the effective number of paths, by their weights.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "some_or_nan")]
    pub weight_ess: Option<f64>,
    /// From `diffuse`: the mean number of calls of the score that a draw needed.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "some_or_nan")]
    pub score_calls: Option<f64>,
    /// Where the time went.
    pub seconds: Seconds,
    /// Whether every check passed. If not, do not use the draws.
    pub converged: bool,
    /// Why the draws cannot be trusted.
    pub problems: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// Parameters, transformed parameters and generated quantities.
    #[serde(skip_deserializing)]
    pub variables: Vec<Variable>,
    /// The draws themselves, within [`Settings::memory`](crate::Settings::memory).
    #[serde(skip)]
    pub held: Draws,
    /// The course of warm-up, or of a ladder.
    #[serde(skip)]
    #[cfg_attr(not(feature = "store"), allow(dead_code, reason = "only stored runs show it"))]
    pub(crate) history: Vec<Moment>,
    /// The diagonal of the metric.
    #[serde(skip)]
    pub(crate) variances: Vec<f64>,
    /// In a population, the family of each draw, by chain and then draw.
    #[serde(skip)]
    pub(crate) families: Vec<u32>,
}

/// How the chains stood at one step of tuning.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Moment {
    pub step: f64,
    pub step_size: f64,
    pub acceptance: f64,
    /// The median, less the model's constant.
    pub log_density: f64,
}

#[cfg(feature = "store")]
impl Run {
    /// A copy without the draws or their statistics.
    pub(crate) fn bare(&self) -> Self {
        Self {
            adapter: self.adapter.clone(),
            problems: self.problems.clone(),
            notes: self.notes.clone(),
            history: self.history.clone(),
            variances: self.variances.clone(),
            variables: Vec::new(),
            held: Draws::default(),
            families: Vec::new(),
            ..*self
        }
    }
}

impl Default for Run {
    fn default() -> Self {
        Self {
            sampler: Sampler::Auto,
            exact: false,
            backend: BackendChoice::Auto,
            adapter: None,
            layout: None,
            precision: Precision::Auto,
            seed: 0,
            chains: 0,
            warmup: 0,
            draws: 0,
            metric: MetricForm::Diagonal,
            step_size: f64::NAN,
            leapfrog_steps: f64::NAN,
            acceptance: f64::NAN,
            invalid_proposals: 0,
            gradient_evaluations: 0,
            stages: None,
            log_evidence: None,
            log_evidence_se: None,
            probability: None,
            probability_se: None,
            weight_ess: None,
            score_calls: None,
            seconds: Seconds::default(),
            converged: false,
            problems: Vec::new(),
            notes: Vec::new(),
            variables: Vec::new(),
            held: Draws::default(),
            history: Vec::new(),
            variances: Vec::new(),
            families: Vec::new(),
        }
    }
}

/// JSON has NaN as `null`.
fn or_nan<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(f64::NAN))
}

fn some_or_nan<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    or_nan(from).map(Some)
}

/// Wall-clock time.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Seconds {
    /// Opening the hardware and compiling for it.
    pub compile: f64,
    /// Starts and warm-up.
    pub warmup: f64,
    /// Steps after warm-up and their draws, without the summary.
    pub sampling: f64,
    /// All of the work.
    pub total: f64,
    /// The part of that which came before a run was resumed.
    #[serde(skip)]
    pub(crate) earlier: f64,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Warm-up, or a ladder or a diffusion, has taken this many steps.
    WarmUp(usize),
    /// Draws a chain so far, and how many there will be when the checks next run; or the same of paths.
    Sampling(usize, usize),
}
