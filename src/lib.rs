//! Many-chain Langevin sampling, on any GPU or on the CPU.

mod adapt;
mod backend;
mod cpu;
mod data;
pub mod diagnostics;
mod error;
mod ir;
mod kernel;
mod math;
pub mod model;
mod rng;
mod stan;

pub use data::Data;
pub use error::{Error, InputError, Result};
pub use ir::Real;
pub use model::{Builder, Model};
