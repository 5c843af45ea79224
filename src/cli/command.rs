//! The commands.

use std::path::PathBuf;

use clap::Parser;
use langevin::{Bridge, Format};

use super::args::{DiffuseArgs, FileArgs, JobArgs, PopulationArgs, ResumeArgs, SampleArgs};
use super::method::MethodArgs;

/// Many-chain Langevin sampling of Stan programs, on any GPU or on the CPU.
#[derive(Parser)]
#[command(version, after_help = STATUSES)]
pub enum Command {
    /// Run many chains and print a summary.
    #[command(after_help = STATUSES)]
    Sample(SampleArgs),
    /// Weigh separate modes and find the log evidence, by tempered SMC.
    Anneal(PopulationArgs),
    /// The same by the Schrödinger-Föllmer sampler, for a few parameters.
    Bridge {
        #[command(flatten)]
        args: PopulationArgs,
        /// Time steps [default: from the narrowness of the modes]
        #[arg(long, help_heading = "Bridge")]
        steps: Option<usize>,
        /// Evaluations behind each step's drift [default: 8, or 64 far from a Gaussian]
        #[arg(long, help_heading = "Bridge")]
        probes: Option<usize>,
        /// The variance of the free path's end, over that of the target.
        #[arg(long, default_value_t = Bridge::default().temperature, help_heading = "Bridge")]
        temperature: f64,
    },
    /// Draw from a noise-conditional score, by annealed Langevin or reverse diffusion.
    Diffuse(DiffuseArgs),
    /// Find the probability of a rare event, and draws conditional on it.
    Rare {
        /// A parameter or transformed parameter against a number, such as "s > 6".
        #[arg(long)]
        event: String,
        #[command(flatten)]
        args: PopulationArgs,
    },
    /// Print the summary of a stored run.
    Summary {
        /// The folder that --output made.
        run: PathBuf,
        /// Print one JSON object in place of the table.
        #[arg(long)]
        json: bool,
    },
    /// Write one HTML page on a stored run.
    Report {
        /// The folder that --output made.
        run: PathBuf,
        #[command(flatten)]
        to: FileArgs,
    },
    /// Write the draws of a stored run as CSV.
    Export {
        /// The folder that --output made.
        run: PathBuf,
        /// The form of the files.
        #[arg(long, value_enum, default_value = "csv")]
        format: Format,
        #[command(flatten)]
        to: FileArgs,
    },
    /// Carry on a stored run that stopped, or lengthen one that finished.
    Resume(ResumeArgs),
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
    /// Print a script that completes commands and flags in a shell.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

const STATUSES: &str = "Exit status: 0 done and checked; 2 bad flags, model or data; 3 the result \
                        cannot be trusted; 130 interrupted; 1 anything else.";
