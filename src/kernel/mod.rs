//! The Markov moves on the CPU. Each has a twin of the same name in `shaders/kernel/`.
//!
//! A kernel never calls the gradient. The driver calls `before_gradient`, evaluates the model at the
//! proposal, and calls `after_gradient` and `finish`.

pub mod overdamped;
mod state;

pub use state::{Mode, Preconditioner, SCALARS, Scalar, Step, Tally, Tile};
