//! Writing a model in Rust.

use std::sync::Arc;

use super::{Frontend, MAX_DIM, Matrix, Model, catching};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::ir::graph::{self, Site};
use crate::ir::{Passes, Real};

/// Collects a model's parameters, log density and reported variables. See [`Model::build`].
#[derive(Default)]
pub struct Builder {
    pub(super) names: Vec<String>,
    pub(super) reported: Vec<Real>,
    pub(super) passes: Passes,
    pub(super) parameters: Parameters,
    /// What was inferred from the data.
    pub(crate) notes: Vec<String>,
}

/// The name and length of each parameter, in the order of their coordinates.
#[derive(Clone, Default)]
pub(super) struct Parameters(pub Vec<(String, usize)>);

impl Model {
    /// Compiles a log density written in Rust. Its gradient is derived.
    ///
    /// ```
    /// use langevin::Model;
    ///
    /// let model = Model::build(|model| {
    ///     let x = model.scalar("x");
    ///     model.add(-0.5 * (x - 3.0).square());
    /// })?;
    /// assert_eq!(model.evaluate(&[1.0])?, (-2.0, vec![2.0]));
    /// # Ok::<(), langevin::Error>(())
    /// ```
    pub fn build(define: impl FnOnce(&mut Builder)) -> Result<Self> {
        Self::trace(|builder| {
            catching(|| define(builder))?;
            Ok(Arc::new(builder.parameters.clone()))
        })
    }
}

impl Builder {
    /// Declares and reports an unconstrained parameter.
    pub fn scalar(&mut self, name: &str) -> Real {
        let value = self.coordinates(name, 1)[0];
        self.report(name, value);
        value
    }

    /// Declares and reports unconstrained parameters `name[1]` to `name[length]`.
    pub fn vector(&mut self, name: &str, length: usize) -> Vec<Real> {
        let values = self.coordinates(name, length);
        for (index, &value) in values.iter().enumerate() {
            self.report(format!("{name}[{}]", index + 1), value);
        }
        values
    }

    /// Declares and reports unconstrained parameters `name[1,1]` to `name[rows,cols]`.
    pub fn matrix(&mut self, name: &str, rows: usize, cols: usize) -> Matrix {
        let values = self.coordinates(name, rows.saturating_mul(cols));
        for (index, &value) in values.iter().enumerate() {
            self.report(format!("{name}[{},{}]", index / cols + 1, index % cols + 1), value);
        }
        Matrix::new(rows, cols, values)
    }

    /// The next `count` unconstrained coordinates, of the parameter `name`. They are not reported.
    pub(crate) fn coordinates(&mut self, name: &str, count: usize) -> Vec<Real> {
        self.parameters.0.push((name.into(), count));
        // One past the limit is enough for the model to be refused.
        (0..count.min(MAX_DIM + 1)).map(|_| graph::input()).collect()
    }

    /// Adds `term` to the log density.
    #[track_caller]
    pub fn add(&mut self, term: Real) {
        graph::add_term(term);
    }

    /// Rejects every point at which `condition` is zero.
    #[track_caller]
    pub fn require(&mut self, condition: Real) {
        self.add(Real::ZERO.provided(condition));
    }

    /// Reports `value` in the draws and the summary.
    pub fn report(&mut self, name: impl Into<String>, value: Real) {
        self.names.push(name.into());
        self.reported.push(value);
    }

    /// Compiles each operation as it was written, and interprets generated quantities. The results
    /// are the same but for rounding, and much slower: this is the baseline that the optimiser is tested against.
    pub fn skip_optimisation(&mut self) {
        self.passes = Passes::None;
    }
}

impl Frontend for Parameters {
    fn blame(&self, _site: Site, cause: String, remedy: String) -> Error {
        Error::input(cause, remedy)
    }

    fn unconstrain(&self, values: &Data) -> Result<Vec<Option<f64>>> {
        let mut point = Vec::new();
        for (name, length) in &self.0 {
            match values.get(name).map(|entry| &entry.values) {
                None => point.extend(std::iter::repeat_n(None, *length)),
                Some(given) if given.len() == *length => {
                    point.extend(given.iter().map(|&x| Some(x)))
                }
                Some(given) => {
                    let cause = format!("`{name}` has {} starting values", given.len());
                    return Err(Error::input(cause, format!("give it {length}")));
                }
            }
        }
        if point.iter().all(Option::is_none) {
            let names: Vec<&str> = self.0.iter().map(|(name, _)| name.as_str()).collect();
            let remedy = format!("give values for any of: {}", names.join(", "));
            return Err(Error::input("the starting values name no parameter", remedy));
        }
        Ok(point)
    }
}
