//! The CPU back end: the reference that the GPU is held to, and a fast path in its own right.

mod code;
mod interpreter;
pub mod points;

pub use code::Code;
