//! The CPU back end: the reference that the GPU is held to, and a fast path in its own right.

mod batch;
mod code;
mod draw;
mod driver;
mod generator;
mod interpreter;
pub mod points;
mod registers;
mod variables;

pub use driver::Cpu;
pub use variables::Variables;

/// The stack for a thread that runs SIMD code. In a host's unoptimised build, that code is inlined into
/// frames of several megabytes.
pub const STACK: usize = 16 << 20;
