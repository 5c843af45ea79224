//! The Markov moves on the CPU. Each has a twin of the same name in `shaders/kernel/`.
//!
//! A kernel never calls the gradient. For each leap the driver calls `before_gradient`, evaluates the
//! model at the proposal, and calls `after_gradient`; after the last it calls `finish`.

pub mod kinetic;
mod state;
mod trajectory;

pub use state::{Mode, Preconditioner, SCALARS, Scalar, Step, Tally, Tile};
pub use trajectory::{GOLDEN, MAX_LEAPS, Trajectory};
