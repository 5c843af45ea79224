//! Named arrays of numbers: a model's data, or starting values.

/// Named arrays of numbers.
#[derive(Clone, Debug, Default)]
pub struct Data {}
