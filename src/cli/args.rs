//! The groups of flags, and the settings that they make.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use langevin::{
    BackendChoice, Data, Error, Hardware, Init, Layout, MetricChoice, Output, Precision, Process,
    Result, Settings, Shard, Solver,
};

use super::files;
use super::method::MethodArgs;
use super::source::Source;

/// A model, and where to run it.
#[derive(Args)]
pub struct JobArgs {
    #[command(flatten)]
    pub source: Source,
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

/// What every command that makes draws takes.
#[derive(Args)]
pub struct RunArgs {
    /// How many chains [default: 64, or up to 4096 on a hardware GPU]; or particles [default: 8192, and more if needed]
    #[arg(long, alias = "particles")]
    chains: Option<usize>,
    /// Kept draws a chain [default: until the checks pass]; a population has chains × draws particles.
    #[arg(long)]
    draws: Option<usize>,
    /// The least effective sample size that passes [default for sample: 4000, or 400 with --draws]
    #[arg(long)]
    min_ess: Option<f64>,
    /// Give up after this long, in place of the default budget of work.
    #[arg(long)]
    max_seconds: Option<f64>,
    /// Fixes every random number [default: drawn, and printed]
    #[arg(long)]
    seed: Option<u64>,
    /// Store the run in this folder, as Zarr.
    #[arg(long, value_name = "RUN", help_heading = "Storing")]
    output: Option<PathBuf>,
    /// Replace a run that is there.
    #[arg(long, requires = "output", help_heading = "Storing")]
    overwrite: bool,
    /// Store only these variables, separated by commas.
    #[arg(
        long,
        requires = "output",
        value_delimiter = ',',
        value_name = "NAMES",
        help_heading = "Storing"
    )]
    keep: Vec<String>,
    /// The least time between checkpoints.
    #[arg(
        long,
        requires = "output",
        default_value_t = 5.0,
        value_name = "S",
        help_heading = "Storing"
    )]
    checkpoint_seconds: f64,
}

#[derive(Args)]
pub struct StartArgs {
    /// auto, unit, diag, dense, low-rank, or a JSON file whose "inv_metric" holds variances or a covariance.
    #[arg(long, default_value = "auto")]
    metric: String,
    /// A radius around 0 on the unconstrained scale, or a Stan JSON file of constrained values.
    #[arg(long, default_value = "2", allow_negative_numbers = true, value_name = "R|FILE")]
    init: String,
}

#[derive(Args)]
pub struct SampleArgs {
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub run: RunArgs,
    /// Warm-up steps a chain [default: until the tuning settles]
    #[arg(long)]
    warmup: Option<usize>,
    /// Steps a kept draw.
    #[arg(long, default_value_t = 1)]
    thin: usize,
    /// Fix the step ε: the proposal has mean x + (ε²/2)∇log π and covariance ε²I.
    #[arg(long, allow_negative_numbers = true)]
    step_size: Option<f64>,
    /// Fix the step as an Euler-Maruyama time h = ε²/2.
    #[arg(long, allow_negative_numbers = true, conflicts_with = "step_size")]
    time_step: Option<f64>,
    #[command(flatten)]
    start: StartArgs,
    /// Mebibytes for the draws behind quantiles, ESS and R-hat [default: 128, or 16 KiB a variable]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory: Option<u32>,
    #[command(flatten)]
    method: MethodArgs,
}

#[derive(Args)]
pub struct PopulationArgs {
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub start: StartArgs,
}

#[derive(Args)]
pub struct DiffuseArgs {
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub run: RunArgs,
    /// The solver.
    #[arg(long, value_enum, default_value_t, help_heading = "Diffusion")]
    pub solver: Solver,
    /// How the noise grows with time.
    #[arg(long, value_enum, default_value_t, help_heading = "Diffusion")]
    pub process: Process,
    /// annealed, pc, ode: the steps [default: 4000, 500, 100]
    #[arg(long, help_heading = "Diffusion")]
    pub steps: Option<usize>,
    /// pc: Langevin steps after each predictor; 0 is Euler-Maruyama [default: 1]
    #[arg(long, help_heading = "Diffusion")]
    pub correctors: Option<usize>,
    /// adaptive: a step's error, as a share of the noise level [default: 0.02]
    #[arg(long, help_heading = "Diffusion")]
    pub tolerance: Option<f64>,
    /// The last noise level [default: the score's own, or 0.01]
    #[arg(long, help_heading = "Diffusion")]
    pub sigma_min: Option<f64>,
    /// The first noise level [default: the score's own, or 50]
    #[arg(long, help_heading = "Diffusion")]
    pub sigma_max: Option<f64>,
}

#[derive(Args)]
pub struct FileArgs {
    /// The file to write, or for stan-csv the folder.
    #[arg(long, value_name = "PATH")]
    pub output: PathBuf,
    /// Replace what is there.
    #[arg(long)]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct ResumeArgs {
    /// The folder that --output made.
    pub run: PathBuf,
    /// Lengthen the run to this many draws a chain in all.
    #[arg(long)]
    pub draws: Option<usize>,
    /// Lengthen it until the checks pass at this effective sample size.
    #[arg(long)]
    pub min_ess: Option<f64>,
    /// Give it this much more time.
    #[arg(long)]
    pub max_seconds: Option<f64>,
    /// The model's file, if it has moved.
    #[arg(long, value_name = "FILE")]
    pub model: Option<String>,
    /// The data's files, if they have moved.
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    /// The columns of variables, if they have changed.
    #[arg(long, value_name = "NAME=COLUMNS")]
    pub bind: Vec<String>,
    /// Print one JSON object in place of the table.
    #[arg(long)]
    pub json: bool,
    /// The least time between checkpoints.
    #[arg(long, default_value_t = 5.0, value_name = "S")]
    pub checkpoint_seconds: f64,
    /// Where to run; auto is where it ran before.
    #[arg(long, value_enum, default_value_t, help_heading = "Hardware")]
    pub backend: BackendChoice,
    /// An adapter's number in `langevin devices`, or a part of its name.
    #[arg(long, help_heading = "Hardware")]
    pub adapter: Option<String>,
    /// CPU threads [default: one a core]
    #[arg(long, help_heading = "Hardware")]
    pub threads: Option<usize>,
}

pub fn interval(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds.clamp(-1.0, 1e9))
        .map_err(|_| Error::input(format!("`--checkpoint-seconds` is {seconds}"), "give 0 or more"))
}

impl JobArgs {
    pub fn hardware(&self) -> Hardware {
        Hardware {
            adapter: self.adapter.clone(),
            threads: self.threads,
            layout: self.layout,
            ..Hardware::new(self.backend, self.precision)
        }
    }
}

impl RunArgs {
    pub fn settings(&self, job: &JobArgs) -> Settings {
        let Self { chains, draws, min_ess, max_seconds, seed, .. } = *self;
        let (hardware, shard) = (job.hardware(), Shard::from_environment());
        Settings {
            hardware,
            shard,
            chains,
            draws,
            min_ess,
            max_seconds,
            seed,
            ..Settings::default()
        }
    }

    pub fn output(&self, job: &JobArgs) -> Result<Option<Output>> {
        let (interval, keep) = (
            interval(self.checkpoint_seconds)?,
            self.keep.iter().map(|name| name.trim().into()).collect(),
        );
        let source = serde_json::to_value(job.source.absolute()).unwrap_or_default();
        Ok(self.output.clone().map(|path| Output {
            path,
            keep,
            overwrite: self.overwrite,
            interval,
            source,
        }))
    }
}

impl StartArgs {
    pub fn apply(&self, settings: Settings) -> Result<Settings> {
        let metric = match self.metric.as_str() {
            "auto" => MetricChoice::Auto,
            "unit" => MetricChoice::Unit,
            "diag" => MetricChoice::Diagonal,
            "low-rank" => MetricChoice::LowRank,
            "dense" => MetricChoice::Dense,
            path => MetricChoice::Given(files::metric(Path::new(path))?),
        };
        let init = match self.init.parse() {
            Ok(radius) => Init::Radius(radius),
            Err(_) => Init::Values(Data::from_json_file(&self.init)?),
        };
        Ok(Settings { metric, init, ..settings })
    }
}

impl SampleArgs {
    pub fn settings(&self) -> Result<Settings> {
        self.start.apply(self.method.apply(Settings {
            warmup: self.warmup,
            thin: self.thin,
            // The sign is kept, so that a negative step is refused as one.
            step_size:
                self.step_size.or(self.time_step.map(|h| (2.0 * h).abs().sqrt().copysign(h))),
            memory: self.memory.map(|mebibytes| (mebibytes as usize) << 20),
            ..self.run.settings(&self.job)
        })?)
    }
}
