//! Reductions of a list, and the softmax that is built on them.

use crate::ir::Real;

/// Combines `x` pairwise, so that the depth is logarithmic and each level can run in parallel.
fn tree(x: &[Real], empty: f64, combine: impl Fn(Real, Real) -> Real + Copy) -> Real {
    match x {
        [] => empty.into(),
        [only] => *only,
        _ => {
            let (left, right) = x.split_at(x.len() / 2);
            combine(tree(left, empty, combine), tree(right, empty, combine))
        }
    }
}

/// The largest element, or −∞ if there is none.
pub fn max(x: &[Real]) -> Real {
    tree(x, f64::NEG_INFINITY, |a, b| a.max(b))
}

/// The smallest element, or ∞ if there is none.
pub fn min(x: &[Real]) -> Real {
    tree(x, f64::INFINITY, |a, b| a.min(b))
}

/// The product of the elements.
pub fn product(x: &[Real]) -> Real {
    tree(x, 1.0, |a, b| a * b)
}

/// The arithmetic mean.
pub fn mean(x: &[Real]) -> Real {
    Real::sum(x.iter().copied()) / x.len() as f64
}

/// The sample variance, with n − 1 in the denominator. It is 0 for one element.
pub fn variance(x: &[Real]) -> Real {
    let mean = mean(x);
    Real::sum(x.iter().map(|&x| (x - mean).square())) / (x.len().max(2) - 1) as f64
}

/// What to subtract before exponentiating. It stays finite when every element is −∞.
fn shift(x: &[Real]) -> Real {
    let largest = max(x);
    match largest.value() {
        Some(value) => value.clamp(f64::MIN, f64::MAX).into(),
        None => largest.max(f64::from(f32::MIN)).detach(),
    }
}

/// log Σ eˣ, without overflow.
pub fn log_sum_exp(x: &[Real]) -> Real {
    if let [only] = x {
        return *only;
    }
    let shift = shift(x);
    let total = Real::sum(x.iter().map(|&x| (x - shift).exp()));
    // An impossible state of a mixture or a hidden Markov model has total 0. The guard keeps the
    // 0/0 of its derivative out of the gradient.
    shift + total.unless(total.equals(0.0)).ln()
}

/// eˣ scaled to sum to 1.
pub fn softmax(x: &[Real]) -> Vec<Real> {
    let shift = shift(x);
    let weights: Vec<Real> = x.iter().map(|&x| (x - shift).exp()).collect();
    let total = Real::sum(weights.iter().copied());
    weights.into_iter().map(|weight| weight / total).collect()
}

/// The log of the softmax.
pub fn log_softmax(x: &[Real]) -> Vec<Real> {
    let total = log_sum_exp(x);
    x.iter().map(|&x| x - total).collect()
}
