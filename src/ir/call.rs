//! A log density that the user wrote out with its gradient, as one stage of a program.

use std::fmt;
use std::sync::Arc;

use super::program::{Program, Slot, Stage};

/// A log density with a hand-written gradient. It runs on the CPU: see [`Model::from_density`](crate::Model::from_density).
pub trait Density: Send + Sync + 'static {
    /// The number of coordinates.
    fn dim(&self) -> usize;

    /// Returns the log density at `position`, and fills `gradient`, which starts as zeros. A value that
    /// is not finite rejects the point.
    fn log_density(&self, position: &[f64], gradient: &mut [f64]) -> f64;
}

/// The user's shader, with its names made apart from ours.
pub struct UserShader {
    pub source: String,
    /// As the user wrote it.
    #[cfg_attr(not(feature = "store"), allow(dead_code, reason = "only stored runs hash it"))]
    pub text: String,
    /// The words of each buffer that it reads, in the order of their bindings.
    pub buffers: Vec<Vec<u32>>,
    /// Whether it gives a score, whose last coordinate is the noise level.
    pub is_score: bool,
}

#[derive(Clone)]
pub enum Callee {
    Rust(Arc<dyn Density>),
    Wgsl(Arc<UserShader>),
}

/// Reads `dim` slots from `first` on, and writes the log density and the gradient after them.
#[derive(Clone, Debug)]
pub struct UserCall {
    pub callee: Callee,
    pub first: Slot,
    pub dim: usize,
}

impl UserCall {
    /// A guess at its operations.
    pub fn work(&self) -> usize {
        match &self.callee {
            Callee::Rust(_) => 1000 + 100 * self.dim,
            Callee::Wgsl(user) => {
                20 * self.dim + 4 * user.buffers.iter().map(Vec::len).sum::<usize>()
            }
        }
    }
}

impl Program {
    /// The program that only calls `callee`.
    pub fn calling(callee: Callee, dim: usize) -> Self {
        let stages = vec![Stage::Call(UserCall { callee, first: 0, dim })];
        Self { dim, slots: 2 * dim + 1, results: dim as Slot + 1, offset: 0.0, stages, draft: None }
    }

    /// The user's own code, if it runs any.
    pub fn callee(&self) -> Option<&Callee> {
        self.stages.iter().find_map(|stage| match stage {
            Stage::Call(call) => Some(&call.callee),
            _ => None,
        })
    }

    pub fn user_shader(&self) -> Option<&Arc<UserShader>> {
        if let Some(Callee::Wgsl(user)) = self.callee() { Some(user) } else { None }
    }
}

impl fmt::Debug for Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Rust(_) = self { "Rust" } else { "Wgsl" })
    }
}
