//! A compiled model, and the mathematics that models are written in.

mod builder;
pub(crate) mod condition;
pub mod constraint;
pub mod distribution;
pub mod linalg;
mod matrix;
pub mod reduce;
pub mod special;

use std::sync::Arc;

pub use builder::Builder;
pub use matrix::Matrix;

use crate::data::Data;
use crate::error::{Error, Result};
use crate::ir::graph::Site;

/// The most unconstrained parameters that a model may have.
pub const MAX_DIM: usize = 1_000_000;

/// What a model's source language does on the host, outside the compiled density.
pub(crate) trait Frontend: Send + Sync {
    /// An error that shows the source at `site`.
    fn blame(&self, site: Site, cause: String, remedy: String) -> Error;

    /// The unconstrained point for constrained `values`; `None` for coordinates that they omit.
    fn unconstrain(&self, values: &Data) -> Result<Vec<Option<f64>>>;

    /// The names of the generated quantities' scalars, which follow the reported variables.
    fn generated_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Fills `generated` for one draw from its `reported` variables, drawing from `seed` alone.
    fn generate(&self, _reported: &[f64], _seed: u64, _generated: &mut [f64]) -> Result<()> {
        Ok(())
    }
}

/// A log density with its gradient, ready for either back end. Cloning is cheap.
#[derive(Clone)]
pub struct Model {
    frontend: Arc<dyn Frontend>,
}

impl Model {
    /// Compiles what `trace` does to a builder. `trace` returns the model's front end.
    pub(crate) fn trace(
        trace: impl FnOnce(&mut Builder) -> Result<Arc<dyn Frontend>>,
    ) -> Result<Self> {
        let mut builder = Builder::default();
        let (_graph, frontend) = crate::ir::graph::record(|| trace(&mut builder));
        Ok(Self { frontend: frontend? })
    }
}
