//! Ordered, simplex, unit and sum-to-zero vectors.

use super::{Constrained, constrained};
use crate::ir::Real;
use crate::model::condition::{all, is_one, is_ordered, is_simplex, sums_to_zero};
use crate::model::linalg::{cumulative_sum, squared_norm};
use crate::model::reduce;

/// A constraint on a whole vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorConstraint {
    /// Strictly increasing.
    Ordered,
    /// Positive and strictly increasing.
    PositiveOrdered,
    /// Probabilities that sum to 1.
    Simplex,
    /// Of Euclidean length 1.
    UnitVector,
    /// Summing to 0.
    SumToZero,
}

impl VectorConstraint {
    /// How many coordinates a vector of this length takes, or `None` if there is no such vector.
    pub fn free_count(self, length: usize) -> Option<usize> {
        match self {
            Self::Ordered | Self::PositiveOrdered => Some(length),
            Self::UnitVector => (length > 0).then_some(length),
            Self::Simplex | Self::SumToZero => length.checked_sub(1),
        }
    }

    /// The vector at the coordinates `free`.
    pub fn constrain(self, free: &[Real]) -> Constrained<Vec<Real>> {
        match self {
            Self::Ordered | Self::PositiveOrdered => {
                let plain = usize::from(self == Self::Ordered).min(free.len());
                let (first, gaps) = free.split_at(plain);
                let steps = first.iter().copied().chain(gaps.iter().map(|gap| gap.exp()));
                constrained(cumulative_sum(steps), Real::sum(gaps.iter().copied()))
            }
            Self::Simplex => {
                let logits = from_helmert(free);
                let length = logits.len() as f64;
                let total = reduce::log_sum_exp(&logits);
                let value = logits.iter().map(|&logit| (logit - total).exp()).collect();
                // The logits sum to zero, which leaves this much of Σ log value.
                constrained(value, -length * total + 0.5 * length.ln())
            }
            Self::UnitVector => {
                let squared = squared_norm(free);
                let length = squared.sqrt();
                // The length is not identified; this term gives it a proper distribution.
                constrained(free.iter().map(|&x| x / length).collect(), -0.5 * squared)
            }
            Self::SumToZero => constrained(from_helmert(free), Real::ZERO),
        }
    }

    /// The coordinates of `value`, which must satisfy the constraint.
    pub fn unconstrain(self, value: &[Real]) -> Vec<Real> {
        match self {
            Self::Ordered | Self::PositiveOrdered => {
                let first = value.first().map(|&x| if self == Self::Ordered { x } else { x.ln() });
                let gaps = value.windows(2).map(|pair| (pair[1] - pair[0]).ln());
                first.into_iter().chain(gaps).collect()
            }
            Self::Simplex => to_helmert(&value.iter().map(|x| x.ln()).collect::<Vec<_>>()),
            Self::UnitVector => value.to_vec(),
            Self::SumToZero => to_helmert(value),
        }
    }

    /// Whether `value` satisfies the constraint, up to rounding.
    pub fn holds(self, value: &[Real]) -> Real {
        match self {
            Self::Ordered => is_ordered(value),
            Self::PositiveOrdered => is_ordered(value) * all(value.first().map(|x| x.ge(0.0))),
            Self::Simplex => is_simplex(value),
            Self::UnitVector => is_one(squared_norm(value)),
            Self::SumToZero => sums_to_zero(value),
        }
    }
}

/// The length of the Helmert contrast (1, …, 1, −n, 0, …, 0) that has `n` ones.
fn contrast_length(n: usize) -> f64 {
    (n as f64 * (n + 1) as f64).sqrt()
}

/// The vector, one longer, that has these coefficients in the orthonormal Helmert basis.
pub(super) fn from_helmert(free: &[Real]) -> Vec<Real> {
    let weights: Vec<Real> =
        free.iter().enumerate().map(|(i, &x)| x / contrast_length(i + 1)).collect();
    let mut value = cumulative_sum(weights.iter().rev().copied());
    value.reverse();
    value.push(Real::ZERO);
    for (i, &weight) in weights.iter().enumerate() {
        value[i + 1] -= weight * (i + 1) as f64;
    }
    value
}

/// The coefficients of `value` in the Helmert basis, which ignore its mean.
pub(super) fn to_helmert(value: &[Real]) -> Vec<Real> {
    let totals = cumulative_sum(value.iter().copied());
    (1..value.len()).map(|n| (totals[n - 1] - value[n] * n as f64) / contrast_length(n)).collect()
}
