//! Many-chain Langevin sampling, on any GPU or on the CPU.

mod cpu;
mod data;
mod error;
mod ir;
mod math;
pub mod model;
mod rng;
mod stan;

pub use data::Data;
pub use error::{Error, InputError, Result};
pub use ir::Real;
pub use model::{Builder, Model};
