//! The jobs: sampling, and comparing the back ends. Each runs `Chains` on a `Processor`.

mod bench;
mod chains;
mod checks;
mod draw;
mod evidence;
mod family;
mod halves;
mod job;
mod method;
mod plan;
mod precision;
mod processor;
mod prox;
mod run;
mod settings;
mod start;
mod verify;
mod warmup;

pub use bench::{Throughput, bench};
pub use chains::{ChainState, Chains, evaluate};
pub use family::Sampler;
pub use job::{sample, sample_with_progress};
pub use plan::shader;
pub use processor::{BackendChoice, Hardware, Precision, Processor};
pub use prox::{Prox, Term};
pub use run::{Progress, Run, Seconds};
pub use settings::{Init, MetricChoice, Settings};
pub use verify::{Comparison, verify};
