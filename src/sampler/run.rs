//! What a run reports.

use serde::Serialize;

use super::family::Sampler;
use super::processor::{BackendChoice, Precision};
use crate::adapt::MetricForm;
use crate::diagnostics::{Draws, Variable};
use crate::wgsl::Layout;

/// The result of [`sample`](crate::sample). It serialises as the JSON of `langevin sample`.
#[derive(Clone, Debug, Serialize)]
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
    pub step_size: f64,
    /// The mean number of gradients in a step: for HMC and MALT, of leapfrog steps.
    pub leapfrog_steps: f64,
    /// The mean probability of acceptance, after warm-up.
    pub acceptance: f64,
    /// Proposals after warm-up that were rejected as their log density or gradient was not finite.
    pub invalid_proposals: u64,
    /// Over all chains, warm-up included.
    pub gradient_evaluations: u64,
    /// Where the time went.
    pub seconds: Seconds,
    /// Whether every check passed. If not, do not use the draws.
    pub converged: bool,
    /// Why the draws cannot be trusted.
    pub problems: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// Parameters, transformed parameters and generated quantities.
    pub variables: Vec<Variable>,
    /// The draws themselves, within [`Settings::memory`](crate::Settings::memory).
    #[serde(skip)]
    pub held: Draws,
}

/// Wall-clock time.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Seconds {
    /// Opening the hardware and compiling for it.
    pub compile: f64,
    /// Starts and warm-up.
    pub warmup: f64,
    /// Steps after warm-up and their draws, without the summary.
    pub sampling: f64,
    /// All of the work.
    pub total: f64,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Warm-up has taken this many steps.
    WarmUp(usize),
    /// Draws a chain so far, and how many there will be when the checks next run.
    Sampling(usize, usize),
}
