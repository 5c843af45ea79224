//! The flags that choose a sampler and its options.

use clap::Args;
use langevin::{Error, Result, Sampler, Settings};

#[derive(Args)]
#[command(next_help_heading = "Sampler", allow_negative_numbers = true)]
pub struct MethodArgs {
    /// The method. Those not called biased are exact.
    #[arg(long, value_enum, default_value_t)]
    sampler: Sampler,
    /// hmc, malt: fix the leapfrog steps.
    #[arg(long, value_name = "L")]
    leapfrog_steps: Option<u32>,
    /// malt, sghmc: a step keeps exp(−γε) of the momentum.
    #[arg(long, value_name = "γ")]
    friction: Option<f64>,
    /// implicit: the weight of the new gradient [default: 0.5]
    #[arg(long)]
    theta: Option<f64>,
    /// levy: the index of the stable noise [default: 1.9]
    #[arg(long)]
    alpha: Option<f64>,
    /// mala, tamed-mala, rwm: normal or student-t:NU.
    #[arg(long, default_value = "normal")]
    noise: String,
    /// mala, tamed-mala, rwm: parameters that move together, such as "a,b;c".
    #[arg(long)]
    blocks: Option<String>,
    /// Multiply by exp(−term): l1:NAME,weight=W or tv:NAME,weight=W or box:NAME,lower=A,upper=B. Repeatable.
    #[arg(long, value_name = "TERM")]
    prox: Vec<String>,
    /// The λ of the terms' Moreau envelopes [default: a fixed time step, or from the term]
    #[arg(long, value_name = "λ")]
    smoothing: Option<f64>,
    /// sgld, sgld-cv, psgld, sghmc: observations in a minibatch [default: 100]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The same four: let the time step fall as (1 + steps/1000) to minus this power.
    #[arg(long)]
    decay: Option<f64>,
    /// Sample the unconstrained density to the power 1/T.
    #[arg(long, value_name = "T")]
    temperature: Option<f64>,
}

impl MethodArgs {
    /// The default settings with this `seed`, and these flags.
    pub fn settings(&self, seed: u64) -> Result<Settings> {
        self.apply(Settings { seed: Some(seed), ..Settings::default() })
    }

    pub fn apply(&self, settings: Settings) -> Result<Settings> {
        let Self {
            sampler,
            leapfrog_steps,
            friction,
            theta,
            alpha,
            smoothing,
            batch_size,
            decay,
            temperature,
            ..
        } = *self;
        let student_noise = self.noise.strip_prefix("student-t:").and_then(|nu| nu.parse().ok());
        if student_noise.is_none() && self.noise != "normal" {
            let cause = format!("`--noise {}` is not known", self.noise);
            return Err(Error::input(
                cause,
                "give normal or student-t:NU; `--sampler levy` has stable noise",
            ));
        }
        let blocks = self.blocks.iter().flat_map(|blocks| blocks.split(';')).map(names).collect();
        let prox = self.prox.iter().map(|term| term.parse()).collect::<Result<_>>()?;
        Ok(Settings {
            sampler,
            leapfrog_steps,
            friction,
            theta,
            alpha,
            student_noise,
            prox,
            smoothing,
            batch_size,
            decay,
            blocks,
            temperature,
            ..settings
        })
    }
}

/// Splits at the commas that are not between brackets.
fn names(block: &str) -> Vec<String> {
    let mut depth = 0;
    let is_break = |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    block
        .split(is_break)
        .map(|name| name.replace(' ', ""))
        .filter(|name| !name.is_empty())
        .collect()
}
