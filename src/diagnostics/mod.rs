//! Summary statistics of many chains, within a memory budget.
//!
//! The estimators are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021),
//! "Rank-normalization, folding, and localization: an improved R-hat for assessing convergence of
//! MCMC", Bayesian Analysis 16(2). They agree with ArviZ to rounding error.
//!
//! ```
//! use langevin::diagnostics::Draws;
//!
//! let mut draws = Draws::new(vec!["mu".into()], 2, 1 << 20)?;
//! draws.push(&[1.0, 2.0])?;
//! draws.push(&[3.0, 4.0, 5.0, 6.0])?;
//! assert_eq!(draws.len(), 3);
//! assert_eq!(draws.summarise()[0].q50, 3.5);
//! # Ok::<(), langevin::Error>(())
//! ```

mod autocovariance;
mod between;
mod digits;
mod draws;
mod moments;
mod ranks;
mod scores;
mod split;
mod trace;
mod variable;

pub(crate) use between::ChainSums;
pub use digits::{fixed, significant};
pub use draws::Draws;
pub use variable::Variable;
