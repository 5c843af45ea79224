//! A result in words, for the terminal and the report.

use serde::Serialize;

use super::family::Sampler;
use super::run::Run;
use crate::adapt::MetricForm;
use crate::diagnostics::{fixed, significant};

/// The name of a variant, as a flag or JSON has it.
fn name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

impl Run {
    /// A few lines on what ran, and on what it estimates.
    pub fn heading(&self) -> Vec<String> {
        let Self { chains, warmup, draws, seed, .. } = *self;
        if chains == 0 {
            return vec![format!("{}, seed {seed}, with no draws yet", name(self.sampler))];
        }
        let (place, seconds) =
            (self.adapter.as_deref().unwrap_or("the CPU"), significant(self.seconds.total, 2));
        let mut lines = vec![format!(
            "{} on {place} in {}, seed {seed}",
            name(self.sampler),
            name(self.precision)
        )];
        lines.push(match (self.stages, self.sampler) {
            (None, _) => format!(
                "{chains} chains, each {warmup} warm-up steps and {draws} draws, in {seconds} s"
            ),
            (Some(stages), Sampler::Anneal | Sampler::Rare) => {
                format!("{} particles, stages: {stages}, in {seconds} s", chains * draws)
            }
            (Some(steps), _) => {
                format!("{} paths of {steps} steps, in {seconds} s", chains * draws)
            }
        });
        if !self.step_size.is_nan() {
            let metric = if self.metric == MetricForm::Diagonal {
                "diagonal".into()
            } else {
                name(self.metric)
            };
            let (step_size, leaps) =
                (significant(self.step_size, 3), significant(self.leapfrog_steps, 2));
            lines.push(format!("step size {step_size}, {leaps} gradients a step, {metric} metric, acceptance {:.2}", self.acceptance));
        }
        lines.extend(self.weight_ess.map(|ess| format!("the weights are worth {ess:.0} paths")));
        lines.extend(self.score_calls.map(|calls| format!("{calls:.0} calls of the score a path")));
        if let Some((value, error)) = self.log_evidence.zip(self.log_evidence_se) {
            let places = (1.0 - error.log10().floor()).clamp(1.0, 6.0) as usize;
            lines.push(format!("log evidence {} ± {}", fixed(value, places), fixed(error, places)));
        }
        if let Some((value, error)) = self.probability.zip(self.probability_se) {
            lines.push(format!(
                "probability {} ± {}; the draws are conditional on the event",
                significant(value, 4),
                significant(error, 2)
            ));
        }
        lines
    }

    /// One sentence on whether the draws can be trusted. [`Run::problems`] follow from it.
    pub fn verdict(&self) -> &'static str {
        match (self.converged, self.exact || self.chains == 0) {
            (true, true) => "All checks passed.",
            (true, false) if self.sampler == Sampler::Diffuse => {
                "A finer solver agrees, but no accept step makes these draws exact, and they are only as right as the score."
            }
            (true, false) => {
                "The chains have mixed, but this sampler is biased: its law is not exactly the target."
            }
            (false, true) => "These draws cannot be trusted:",
            (false, false) => {
                "This sampler is biased, and these draws cannot be trusted even as its own law:"
            }
        }
    }
}
