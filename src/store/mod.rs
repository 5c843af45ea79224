//! Stored runs: Zarr v3 in ArviZ's layout, with checkpoints. `docs/output.md` gives the format.
//!
//! Every file is written aside and then renamed. Chunks go first, then the checkpoint, and last the root's
//! metadata, which alone says how many draws there are. So a run that is killed at any moment is whole.

mod arrays;
mod chunk;
mod export;
mod fields;
mod folder;
mod manifest;
mod reader;
mod resume;
mod stan_csv;
mod summary;
mod writer;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

pub use export::Format;
pub(crate) use fields::Field;
pub use reader::Stored;
#[cfg(feature = "report")]
pub(crate) use {export::check_unused, folder::unwritable, folder::write_whole};

use crate::error::Result;
use crate::model::Model;
use crate::sampler::Job;
use crate::sampler::job::Task;

/// Where and how a job is stored.
#[derive(Clone, Debug)]
pub struct Output {
    /// The folder of the store. Each shard writes one of its own inside it.
    pub path: PathBuf,
    /// The variables to store, by name without indices; all if there are none.
    pub keep: Vec<String>,
    /// Whether to replace a run that is there. Nothing else is ever replaced.
    pub overwrite: bool,
    /// The least time between checkpoints; by default five seconds. They take at most about 5% of a run.
    pub interval: Duration,
    /// Whatever the host needs to make the model again: see [`Stored::source`].
    pub source: serde_json::Value,
}

impl Output {
    /// The defaults, for a store at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let (interval, source) = (Duration::from_secs(5), serde_json::Value::Null);
        Self { path: path.into(), keep: Vec::new(), overwrite: false, interval, source }
    }
}

impl Job<'_> {
    /// Stores the draws as they are made, with checkpoints that [`Job::resume`] carries on from.
    ///
    /// ```
    /// use langevin::{Job, Model, Output, Settings, Stored};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("run.zarr");
    /// let model = Model::from_target("normal:dim=3")?;
    /// let run = Job::new(&Settings::default()).store(Output::new(&path)).sample(&model)?;
    /// assert_eq!(Stored::open(&path)?.read("x")?.shape(), [run.chains, run.draws, 3]);
    /// # Ok::<(), langevin::Error>(())
    /// ```
    pub fn store(mut self, output: Output) -> Self {
        self.output = Some(output);
        self
    }

    /// The job with a recorder for its output, if it has any.
    pub(crate) fn recording(mut self, task: &Task, model: &Model) -> Result<Self> {
        if let Some(output) = self.output.take() {
            let writer = writer::Writer::new(output, task, model, &self.settings)?;
            self.hooks.recorder = Some(Mutex::new(Box::new(writer)));
        }
        Ok(self)
    }
}
