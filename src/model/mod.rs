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
use std::iter::repeat_n;
use std::panic::{AssertUnwindSafe, catch_unwind};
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

    /// A note on the parameters whose priors do not integrate to 1, if it knows of any.
    fn unnormalised_priors(&self) -> Option<String> {
        None
    }

    /// Its source text and the numbers of its data, if it has them.
    #[cfg(feature = "store")]
    fn origin(&self, _number: &mut dyn FnMut(f64)) -> Option<Vec<&str>> {
        None
    }
}

/// Runs a user's code over `Real`. Sizes that do not fit each other panic there, as slices do.
pub(crate) fn catching<T>(define: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(define)).map_err(|panic| {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        let cause = format!("the model's code failed: {}", message.unwrap_or("it panicked"));
        Error::input(cause, "check the sizes of its vectors and matrices")
    })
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
    /// The name of each parameter with the number of its coordinates, and for each reported variable
    /// the coordinate that it is, if any.
    parameters: Arc<[(String, usize)]>,
    coordinates: Arc<[Option<usize>]>,
    pub(crate) frontend: Arc<dyn Frontend>,
    pub(crate) notes: Arc<[String]>,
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
        let Builder { mut names, reported, passes, parameters, notes } = builder;
        names.extend(frontend.generated_names());
        let is_worth_tracing = passes != Passes::None && names.len() > reported.len();
        Ok(Self {
            traced: Arc::new(if is_worth_tracing { OnceLock::new() } else { None.into() }),
            density: lower_density(&graph, passes).into(),
            report: lower_values(&graph, &reported, &[], passes).into(),
            names: names.into(),
            parameters: parameters.0.into(),
            coordinates: reported.iter().map(|&value| graph.coordinate(value)).collect(),
            reported: reported.len(),
            notes: notes.into(),
            frontend,
        })
    }

    /// The generated quantities as a trace, unless they must be interpreted.
    pub(crate) fn traced(&self) -> Option<&Traced> {
        self.traced.get_or_init(|| self.frontend.trace_generated()).as_ref()
    }

    /// The coordinates of the parameter `name`, or of an element that has no constraint.
    pub(crate) fn coordinates_of(&self, name: &str) -> Option<Vec<usize>> {
        let Some(index) = self.parameters.iter().position(|(known, _)| known == name) else {
            return Some(self.unconstrained(name)?.into_iter().map(|(_, i)| i).collect());
        };
        let first: usize = self.parameters[..index].iter().map(|(_, count)| count).sum();
        Some((first..first + self.parameters[index].1).collect())
    }

    /// The name and coordinate of each scalar of the variable `name`, if all of them are coordinates.
    pub(crate) fn unconstrained(&self, name: &str) -> Option<Vec<(&str, usize)>> {
        let is_part = |whole: &str| {
            whole.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
        };
        let parts = self.names.iter().zip(&*self.coordinates).filter(|(whole, _)| is_part(whole));
        let parts: Option<Vec<_>> =
            parts.map(|(name, &coordinate)| Some((name.as_str(), coordinate?))).collect();
        parts.filter(|parts| !parts.is_empty())
    }

    /// The element that `coordinate` is, or else the parameter that it belongs to, for a message.
    pub(crate) fn describe(&self, coordinate: usize) -> &str {
        if let Some(index) = self.coordinates.iter().position(|&own| own == Some(coordinate)) {
            return &self.names[index];
        }
        let mut owners = self.parameters.iter().flat_map(|(name, count)| repeat_n(name, *count));
        owners.nth(coordinate).map_or("a parameter", String::as_str)
    }

    /// The names of the parameters, for a message.
    pub(crate) fn parameter_names(&self) -> String {
        Vec::from_iter(self.parameters.iter().take(20).map(|(name, _)| name.as_str())).join(", ")
    }

    /// The number of unconstrained coordinates.
    pub fn dim(&self) -> usize {
        self.density.dim
    }

    /// What was inferred from tables: sizes, and the numbers that labels were given.
    pub fn notes(&self) -> &[String] {
        &self.notes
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
