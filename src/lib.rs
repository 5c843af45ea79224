//! Many-chain Langevin sampling of Stan programs and Rust models, on any GPU or on the CPU.
//!
//! ```
//! use langevin::{Data, Model, Settings};
//!
//! let program = "
//!     data { int N; array[N] int y; }
//!     parameters { real<lower=0, upper=1> p; }
//!     model { y ~ bernoulli(p); }";
//! let data = Data::default().with_int("N", 4).with_ints("y", [1, 0, 0, 0]);
//! let model = Model::from_stan(program, &data)?;
//!
//! let run = langevin::sample(&model, &Settings { seed: Some(1), ..Settings::default() })?;
//! assert!(run.converged, "{:?}", run.problems);
//! assert!((run.variables[0].mean - 1.0 / 3.0).abs() < 0.01);
//! # Ok::<(), langevin::Error>(())
//! ```
//!
//! [`Model::build`] takes a log density written in Rust. [`Chains`] takes steps under the caller's
//! control. [`verify`] and [`bench()`] compare a GPU with the CPU.

#![warn(missing_docs)]

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod adapt;
mod backend;
mod cpu;
mod data;
pub mod diagnostics;
mod error;
mod gpu;
mod ir;
mod kernel;
mod math;
pub mod model;
mod rng;
mod sampler;
mod stan;
mod targets;
mod wgsl;

pub use adapt::{Metric, MetricForm};
pub use data::Data;
pub use error::{Error, InputError, Result};
pub use gpu::{Adapter, adapters};
pub use ir::Real;
pub use kernel::Trajectory;
pub use model::{Builder, Model};
pub use sampler::*;
pub use wgsl::Layout;
