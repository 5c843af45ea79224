//! A compiled model, and the mathematics that models are written in.

mod builder;
pub(crate) mod condition;
pub mod constraint;
pub mod distribution;
pub mod gaussian_process;
pub(crate) mod generated;
pub mod linalg;
mod matrix;
pub mod reduce;
pub mod special;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use builder::Builder;
use generated::Traced;
pub use matrix::Matrix;

use crate::data::Data;
use crate::error::{Error, Result};
use crate::ir::graph::{self, MAX_NODES, Site};
use crate::ir::{Passes, Program, lower_density, lower_values};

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

    /// How many steps [`Frontend::generate`] takes for these `reported` variables. It prints nothing.
    fn generating_steps(&self, _reported: &[f64]) -> usize {
        0
    }

    /// A faster form of [`Frontend::generate`], if there is one.
    fn trace_generated(&self) -> Option<Traced> {
        None
    }
}

/// A log density with its gradient, ready for either back end. Cloning is cheap.
#[derive(Clone)]
pub struct Model {
    pub(crate) density: Arc<Program>,
    /// Computes the reported variables from a position.
    pub(crate) report: Arc<Program>,
    /// The reported variables, then the generated quantities.
    names: Arc<[String]>,
    pub(crate) reported: usize,
    pub(crate) frontend: Arc<dyn Frontend>,
    /// Made when first wanted, so that it does not delay the first step.
    traced: Arc<OnceLock<Option<Traced>>>,
}

impl Model {
    /// Compiles what `trace` does to a builder. `trace` returns the model's front end.
    pub(crate) fn trace(
        trace: impl FnOnce(&mut Builder) -> Result<Arc<dyn Frontend>>,
    ) -> Result<Self> {
        let mut builder = Builder::default();
        let (graph, frontend) = graph::record(|| trace(&mut builder));
        let frontend = frontend?;
        if graph.overflowed || graph.inputs > MAX_DIM {
            return Err(Error::input(
                format!(
                    "the model is past the limit of {MAX_DIM} parameters or {MAX_NODES} operations"
                ),
                "use fewer parameters or rows, or write regressions as matrix products",
            ));
        }
        let Builder { mut names, reported, passes, .. } = builder;
        names.extend(frontend.generated_names());
        let is_worth_tracing = passes != Passes::None && names.len() > reported.len();
        Ok(Self {
            traced: Arc::new(if is_worth_tracing { OnceLock::new() } else { None.into() }),
            density: lower_density(&graph, passes).into(),
            report: lower_values(&graph, &reported, &[], passes).into(),
            names: names.into(),
            reported: reported.len(),
            frontend,
        })
    }

    /// The generated quantities as a trace, unless they must be interpreted.
    pub(crate) fn traced(&self) -> Option<&Traced> {
        self.traced.get_or_init(|| self.frontend.trace_generated()).as_ref()
    }

    /// The number of unconstrained coordinates.
    pub fn dim(&self) -> usize {
        self.density.dim
    }

    /// The names of the scalars in a draw.
    pub fn variable_names(&self) -> &[String] {
        &self.names
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("dim", &self.dim()).finish_non_exhaustive()
    }
}
