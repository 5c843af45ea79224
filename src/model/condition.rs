//! Conditions on whole vectors and matrices, as 1 or 0.

use super::Matrix;
use crate::ir::{Real, graph};

/// Whether no element depends on the parameters.
pub(crate) fn is_constant(x: &[Real]) -> bool {
    x.iter().all(|x| x.value().is_some())
}

/// Whether every one of `conditions` holds.
#[track_caller]
pub(crate) fn all(conditions: impl IntoIterator<Item = Real>) -> Real {
    let mut count = 0.0;
    Real::sum(conditions.into_iter().inspect(|_| count += 1.0)).equals(count)
}

/// Whether `difference` is zero, up to rounding in numbers of the size of `scale`.
///
/// Constants and checked traces get Stan's absolute tolerance. Anything else may be computed in f32,
/// where that tolerance would reject nearly every valid point.
pub(crate) fn negligible(difference: Real, scale: impl FnOnce() -> Real) -> Real {
    if difference.value().is_some() || graph::is_checked() {
        return difference.abs().le(1e-8);
    }
    difference.abs().le(1e-4 * scale() + 1e-8)
}

/// Whether `x` is 1, up to rounding.
pub(crate) fn is_one(x: Real) -> Real {
    negligible(x - 1.0, || Real::ONE)
}

/// Whether the elements are probabilities that sum to 1.
pub(crate) fn is_simplex(x: &[Real]) -> Real {
    all(x.iter().map(|x| x.ge(0.0))) * is_one(Real::sum(x.iter().copied()))
}

/// Whether the elements sum to 0.
pub(crate) fn sums_to_zero(x: &[Real]) -> Real {
    negligible(Real::sum(x.iter().copied()), || Real::sum(x.iter().map(|x| x.abs())))
}

/// Whether each element is greater than the one before.
pub(crate) fn is_ordered(x: &[Real]) -> Real {
    all(x.windows(2).map(|pair| pair[0].lt(pair[1])))
}

/// Whether a square matrix equals its transpose.
pub(crate) fn is_symmetric(x: &Matrix) -> Real {
    let below = (0..x.rows()).flat_map(|i| (0..i).map(move |j| (i, j)));
    all(below.filter(|&(i, j)| !x[(i, j)].is(x[(j, i)])).map(|(i, j)| {
        negligible(x[(i, j)] - x[(j, i)], || x[(i, i)].abs() + x[(j, j)].abs() + x[(i, j)].abs())
    }))
}

/// Whether all is zero above the diagonal.
pub(crate) fn is_lower_triangular(x: &Matrix) -> Real {
    all((0..x.rows()).flat_map(|i| x.row(i).iter().skip(i + 1)).map(|x| x.equals(0.0)))
}

/// Whether a matrix is lower triangular with a positive diagonal.
pub(crate) fn is_cholesky_factor(x: &Matrix) -> Real {
    is_lower_triangular(x) * all(x.diagonal().into_iter().map(|x| x.gt(0.0)))
}
