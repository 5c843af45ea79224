//! The jobs that move a population of particles, and take one draw from each.
//!
//! `anneal` and `rare` reweigh and resample it between exact Langevin moves. `bridge` and `diffuse` send
//! each particle along a path of its own. `finish` judges and reports what any of them leaves.

mod anneal;
mod bridge;
mod diffuse;
mod event;
mod finish;
mod funnel;
mod jumps;
mod population;
mod rare;
mod rays;
mod reference;

pub use anneal::anneal;
pub use bridge::{Bridge, bridge};
pub use diffuse::{Diffusion, Process, diffuse};
pub use event::Event;
#[cfg(feature = "store")]
pub use population::summarise;
pub use rare::rare;
