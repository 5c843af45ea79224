//! The Stan front end.
//!
//! 1. `lexer` and `parser` turn text into an `ast` whose names and types are settled.
//! 2. `run` executes it with concrete integers over [`Real`](crate::Real), calling on `library`.
//! 3. `compile` runs the blocks in order, which traces the density, and keeps what generated
//!    quantities and starting values need later. Generated quantities get a trace of their own.

mod ast;
mod compile;
mod lexer;
mod library;
mod parser;
mod priors;
mod run;
mod source;
mod types;
mod value;
mod wanted;
