//! Numerical building blocks that know nothing of models or chains.

pub mod scalar;
