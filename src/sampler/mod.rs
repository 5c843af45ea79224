//! The jobs: sampling, and comparing the back ends. Each runs `Chains` on a `Processor`.

mod bench;
mod chains;
mod checks;
mod draw;
mod precision;
mod processor;
mod run;
mod settings;
mod start;
mod verify;
mod warmup;

pub use bench::{Throughput, bench};
pub use chains::{ChainState, Chains, evaluate};
pub use processor::{BackendChoice, Hardware, Precision, Processor};
pub use run::{Progress, Run, Seconds, sample, sample_with_progress, shader};
pub use settings::{Init, MetricChoice, Sampler, Settings};
pub use verify::{Comparison, verify};
