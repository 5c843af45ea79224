//! From scalar arithmetic to row tables, which both back ends run.
//!
//! 1. `graph` records what a model does to `Real`s.
//! 2. `terms` breaks the log density into its summands.
//! 3. `cut` decides which values get a slot in memory; the rest live inside one row.
//! 4. `rows` gathers rows of one shape, and `schedule` orders them into maps and sweeps.
//! 5. `squares` and `merge` shorten sums, and `hoist` moves what all rows share out of a table.
//! 6. `autodiff` adds the reverse pass.
//!
//! `rounds` first splits a trace that pauses for calls to the host. `batch` and `compose` make other
//! targets from finished programs, and `call` makes one of the user's own code.

mod autodiff;
mod batch;
mod body;
mod call;
mod compose;
mod cut;
pub mod graph;
mod hoist;
mod lower;
mod merge;
mod op;
mod peel;
mod program;
mod real;
mod rounds;
mod rows;
mod schedule;
mod squares;
mod terms;

pub use call::{Callee, Density, UserCall, UserShader};
pub use lower::{Passes, lower_density, lower_values};
pub use op::Op;
pub use peel::peel;
pub use program::{Address, Effect, Instr, Matrix, Program, Run, Slot, Stage, Table, Value};
pub use real::Real;
pub use rounds::{Call, Rounds, Source};
