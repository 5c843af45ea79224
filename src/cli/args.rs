//! The commands and their flags.

use std::path::{Path, PathBuf};

use clap::{Args, Parser};
use langevin::{
    BackendChoice, Data, Error, Hardware, Init, Layout, MetricChoice, Model, Precision, Result,
    Settings,
};

use super::files;
use super::method::MethodArgs;

/// Many-chain Langevin sampling of Stan programs, on any GPU or on the CPU.
#[derive(Parser)]
#[command(version, after_help = STATUSES)]
pub enum Command {
    /// Run many chains and print a summary.
    #[command(after_help = STATUSES)]
    Sample(SampleArgs),
    /// Print the log density and its gradient at unconstrained points (by default in f64).
    Eval {
        #[command(flatten)]
        job: JobArgs,
        /// A JSON list of points, such as [[0, 1], [2, 3]] [default: the origin]
        #[arg(long, value_name = "FILE")]
        at: Option<PathBuf>,
    },
    /// Hold this machine's GPU to the f64 CPU reference on a model.
    Verify {
        #[command(flatten)]
        job: JobArgs,
        /// Picks the points and the steps that are compared.
        #[arg(long, default_value_t = 1)]
        seed: u64,
        #[command(flatten)]
        method: MethodArgs,
    },
    /// Time fixed-step MALA, or another sampler, on the CPU and the GPU, over a sweep of chain counts.
    Bench {
        #[command(flatten)]
        job: JobArgs,
        /// Chain counts, separated by commas [default: a sweep]
        #[arg(long, value_delimiter = ',')]
        chains: Vec<usize>,
        /// Picks the starts and the steps.
        #[arg(long, default_value_t = 1)]
        seed: u64,
        #[command(flatten)]
        method: MethodArgs,
    },
    /// Print the complete WGSL that `sample` would run.
    Shader(SampleArgs),
    /// List the adapters, their limits, and the one that `auto` takes.
    Devices {
        /// Print one JSON object.
        #[arg(long)]
        json: bool,
    },
}

const STATUSES: &str = "Exit status: 0 done and checked; 2 bad flags, model or data; 3 the result \
                        cannot be trusted; 1 anything else.";

/// A model, and where to run it.
#[derive(Args)]
pub struct JobArgs {
    /// A .stan file, or a built-in target (normal, funnel, banana, mixture) such as normal:dim=100.
    pub model: String,
    /// The model's data, as Stan JSON. Repeat it to merge files.
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// Print one JSON object in place of the table.
    #[arg(long)]
    pub json: bool,
    /// Where to run.
    #[arg(long, value_enum, default_value_t, help_heading = "Hardware")]
    backend: BackendChoice,
    /// The chains' arithmetic.
    #[arg(long, value_enum, default_value_t, help_heading = "Hardware")]
    precision: Precision,
    /// An adapter's number in `langevin devices`, or a part of its name.
    #[arg(long, help_heading = "Hardware")]
    adapter: Option<String>,
    /// CPU threads [default: one a core]
    #[arg(long, help_heading = "Hardware")]
    threads: Option<usize>,
    /// How a GPU's threads share a step [default: from the model and the adapter]
    #[arg(long, value_enum, help_heading = "Hardware")]
    layout: Option<Layout>,
}

#[derive(Args)]
pub struct SampleArgs {
    #[command(flatten)]
    pub job: JobArgs,
    /// How many chains [default: 64, or up to 4096 on a hardware GPU]
    #[arg(long)]
    chains: Option<usize>,
    /// Warm-up steps a chain [default: until the tuning settles]
    #[arg(long)]
    warmup: Option<usize>,
    /// Kept draws a chain [default: until the checks pass]
    #[arg(long)]
    draws: Option<usize>,
    /// Steps a kept draw.
    #[arg(long, default_value_t = 1)]
    thin: usize,
    /// The least effective sample size that passes [default: 4000, or 400 with --draws]
    #[arg(long)]
    min_ess: Option<f64>,
    /// Give up after this long, in place of the default budget of work.
    #[arg(long)]
    max_seconds: Option<f64>,
    /// Fix the step ε: the proposal has mean x + (ε²/2)∇log π and covariance ε²I.
    #[arg(long, allow_negative_numbers = true)]
    step_size: Option<f64>,
    /// Fix the step as an Euler-Maruyama time h = ε²/2.
    #[arg(long, allow_negative_numbers = true, conflicts_with = "step_size")]
    time_step: Option<f64>,
    /// auto, unit, diag, dense, low-rank, or a JSON file whose "inv_metric" holds variances or a covariance.
    #[arg(long, default_value = "auto")]
    metric: String,
    /// A radius around 0 on the unconstrained scale, or a Stan JSON file of constrained values.
    #[arg(long, default_value = "2", allow_negative_numbers = true, value_name = "R|FILE")]
    init: String,
    /// Fixes every random number [default: drawn, and printed]
    #[arg(long)]
    seed: Option<u64>,
    /// Mebibytes for the draws behind quantiles, ESS and R-hat [default: 128, or 16 KiB a variable]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory: Option<u32>,
    #[command(flatten)]
    method: MethodArgs,
}

impl JobArgs {
    pub fn model(&self) -> Result<Model> {
        let path = Path::new(&self.model);
        let name = self.model.split(':').next().unwrap_or_default();
        if path.is_file() || name.contains(['.', '/', '\\']) {
            let mut files = self.data.iter().map(Data::from_json_file);
            let data = files.try_fold(Data::default(), |all, file| all.merge(file?))?;
            return Model::from_stan_file(path, &data);
        }
        let model = Model::from_target(&self.model)?;
        self.data.is_empty().then_some(model).ok_or_else(|| {
            Error::input(
                format!("the built-in target `{name}` takes no data"),
                "leave out `--data`",
            )
        })
    }

    pub fn hardware(&self) -> Hardware {
        Hardware {
            adapter: self.adapter.clone(),
            threads: self.threads,
            layout: self.layout,
            ..Hardware::new(self.backend, self.precision)
        }
    }
}

impl SampleArgs {
    pub fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            hardware: self.job.hardware(),
            chains: self.chains,
            warmup: self.warmup,
            draws: self.draws,
            thin: self.thin,
            min_ess: self.min_ess,
            max_seconds: self.max_seconds,
            // The sign is kept, so that a negative step is refused as one.
            step_size: self
                .step_size
                .or(self.time_step.map(|h| (2.0 * h).abs().sqrt().copysign(h))),
            metric: match self.metric.as_str() {
                "auto" => MetricChoice::Auto,
                "unit" => MetricChoice::Unit,
                "diag" => MetricChoice::Diagonal,
                "low-rank" => MetricChoice::LowRank,
                "dense" => MetricChoice::Dense,
                path => MetricChoice::Given(files::metric(Path::new(path))?),
            },
            init: match self.init.parse() {
                Ok(radius) => Init::Radius(radius),
                Err(_) => Init::Values(Data::from_json_file(&self.init)?),
            },
            memory: self.memory.map(|mebibytes| (mebibytes as usize) << 20),
            ..self.method.settings(self.seed)?
        })
    }
}
