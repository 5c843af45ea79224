//! What keeps a run: the state that it can carry on from, and what it asks of a store.
#![cfg_attr(not(feature = "store"), allow(dead_code, reason = "only stored runs read these"))]

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::run::Run;
use super::warmup::Tuned;
use crate::backend::Ensemble;
use crate::error::Result;

/// All that a run holds between two stretches of sampling. Its form is part of the stored format.
#[derive(Serialize, Deserialize)]
pub struct Bookmark {
    /// The result so far, without its variables.
    pub run: Run,
    pub tuned: Tuned,
    pub steps: u32,
    pub ensemble: Ensemble,
    /// It lacks the draws of the stored variables, which are read back.
    pub evidence: Evidence,
}

pub trait Recorder: Send {
    /// The job's input has proved good, so the store may take the place of an older one.
    fn open(&mut self) -> Result<()>;

    /// Draws start at 0, under this tuning. Any earlier ones have become warm-up.
    fn begin(&mut self, run: &Run) -> Result<()>;

    /// As `Context::deliver`.
    fn push(&mut self, first_draw: usize, values: &[f64], log_densities: &[f64]) -> Result<()>;

    /// The variables that it stores.
    fn stored(&self) -> Vec<Range<usize>>;

    /// Whether it is time for a `commit`.
    fn is_due(&self) -> bool;

    /// Makes the draws so far last, together with the state that follows them.
    fn commit(&mut self, bookmark: &Bookmark) -> Result<()>;

    fn finish(&mut self, run: &Run) -> Result<()>;
}
