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
//! | For | See |
//! |---|---|
//! | A model in Rust, with a derived or a hand-written gradient, or in WGSL | [`Model::build`], [`Model::from_density`], [`Model::from_wgsl`] |
//! | Modes, evidence, rare events and diffusions; callbacks, cancelling, futures and storing | [`Job`] |
//! | Steps under your own control, or on your own device | [`Chains`], [`Hardware::device`] |
//! | A GPU beside the CPU | [`verify`], [`bench()`] |

#![deny(missing_docs)]
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr, clippy::exit))]

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod adapt;
mod backend;
mod cpu;
mod custom;
mod data;
pub mod diagnostics;
mod error;
mod gpu;
mod ir;
mod kernel;
mod math;
pub mod model;
#[cfg(feature = "report")]
mod report;
mod rng;
mod sampler;
mod score;
mod stan;
#[cfg(feature = "store")]
mod store;
mod targets;
mod text;
mod wgsl;

pub use adapt::{Metric, MetricForm};
pub use data::Data;
pub use error::{Error, InputError, Result};
pub use gpu::{Adapter, adapters};
pub use ir::{Density, Real};
pub use kernel::Trajectory;
pub use kernel::diffusion::Solver;
pub use model::{Builder, Model};
pub use sampler::*;
pub use score::Score;
#[cfg(feature = "store")]
pub use store::{Format, Output, Stored};
pub use wgsl::Layout;
pub use {ndarray, wgpu};
