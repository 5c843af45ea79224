//! Numerical building blocks that know nothing of models or chains.

pub mod product;
pub mod row;
pub mod scalar;
pub mod special;
pub mod vector;
