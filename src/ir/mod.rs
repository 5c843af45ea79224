//! From scalar arithmetic to row tables.

pub mod graph;
mod op;
mod real;

pub use op::Op;
pub use real::Real;
