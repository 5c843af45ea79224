//! The summary statistics against ArviZ, closed forms, their own invariances and the memory budget.

mod budget;
mod chains;
mod known;
mod properties;
