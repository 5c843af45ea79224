//! From a program to a complete shader. Nothing here needs a device.
//!
//! 1. `layout` decides how many threads share a chain.
//! 2. `phase` cuts the program into phases, within which tiles of rows run side by side.
//! 3. `scatter` gives partial sums to tiles that would add to the same slot.
//! 4. `table` writes each table's code, and `pool` gathers its constants into buffers.
//! 5. `source` splices that code among the files of `shaders/`.
//!
//! `user` takes in the user's own WGSL.

mod layout;
mod phase;
mod pool;
mod scatter;
mod source;
mod table;
pub mod user;

pub use layout::{CHAIN_GROUP, Job, Layout, Shader, Shape};
pub use phase::MOST_GROUPS;
pub use source::probe_source;

/// Long sums add blocks of this many terms, then the blocks: compilers remove Kahan's correction.
const SUM_BLOCK: usize = 64;
