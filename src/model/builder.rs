//! Writing a model in Rust.

use crate::ir::{Real, graph};

/// Collects a model's parameters, log density and reported variables.
#[derive(Default)]
pub struct Builder {
    pub(super) names: Vec<String>,
    pub(super) reported: Vec<Real>,
}

impl Builder {
    /// The next `count` unconstrained coordinates. They are not reported.
    pub(crate) fn coordinates(&mut self, count: usize) -> Vec<Real> {
        (0..count).map(|_| graph::input()).collect()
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
}
