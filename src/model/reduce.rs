//! Reductions of a list, and the sorting and softmax that go with them.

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

/// The smaller and the larger. Unlike `min` with `max`, a tie sends one derivative to each.
pub(super) fn sort_pair(a: Real, b: Real) -> (Real, Real) {
    let ordered = a.le(b);
    (ordered.select(a, b), ordered.select(b, a))
}

/// The elements in increasing order, by Batcher's merge exchange, whose steps do not depend on them.
pub fn sort(x: &[Real]) -> Vec<Real> {
    let mut x = x.to_vec();
    let strides = |largest: usize| (0..=largest.ilog2()).rev().map(|power| 1usize << power);
    for run in strides(x.len().max(2) - 1).rev() {
        for stride in strides(run) {
            for i in stride % run..x.len().saturating_sub(stride) {
                let starts_pair = ((i - stride % run) / stride).is_multiple_of(2);
                if starts_pair && i / (2 * run) == (i + stride) / (2 * run) {
                    (x[i], x[i + stride]) = sort_pair(x[i], x[i + stride]);
                }
            }
        }
    }
    x
}

/// The quantile `p` of a `sorted` list that is not empty, interpolating linearly (R's type 7).
pub fn quantile(sorted: &[Real], p: f64) -> Real {
    let place = p * (sorted.len() - 1) as f64;
    let below = sorted[place as usize];
    match place.fract() {
        0.0 => below,
        part => (1.0 - part) * below + part * sorted[place as usize + 1],
    }
}

/// eˣ divided by its largest element, and the log of that divisor, which is held constant.
pub(super) fn scaled_exp(x: &[Real]) -> (Vec<Real>, Real) {
    let largest = max(x);
    // The shift stays finite when every element is −∞.
    let shift = match largest.value() {
        Some(value) => value.clamp(f64::MIN, f64::MAX).into(),
        None => largest.max(f64::from(f32::MIN)).detach(),
    };
    (x.iter().map(|&x| (x - shift).exp()).collect(), shift)
}

/// The `weights` divided by their total, and that total.
pub(super) fn normalise(weights: &[Real]) -> (Vec<Real>, Real) {
    let total = Real::sum(weights.iter().copied());
    (weights.iter().map(|&weight| weight / total).collect(), total)
}

/// log Σ eˣ, without overflow.
pub fn log_sum_exp(x: &[Real]) -> Real {
    if let [only] = x {
        return *only;
    }
    let (weights, shift) = scaled_exp(x);
    let total = Real::sum(weights);
    // An impossible state of a mixture or a hidden Markov model has total 0. The guard keeps the
    // 0/0 of its derivative out of the gradient.
    shift + total.unless(total.equals(0.0)).ln()
}

/// The log density of a mixture, from the `weights` and log densities of its components.
pub fn log_mixture(weights: &[Real], log_densities: &[Real]) -> Real {
    let term = |(&weight, &log_density): (&Real, &Real)| {
        // The guard keeps the gradient finite at a weight that has underflowed.
        weight.unless(weight.equals(0.0)).provided(weight.le(1.0)).ln() + log_density
    };
    log_sum_exp(&weights.iter().zip(log_densities).map(term).collect::<Vec<_>>())
}

/// eˣ scaled to sum to 1.
pub fn softmax(x: &[Real]) -> Vec<Real> {
    normalise(&scaled_exp(x).0).0
}

/// The log of the softmax.
pub fn log_softmax(x: &[Real]) -> Vec<Real> {
    let total = log_sum_exp(x);
    x.iter().map(|&x| x - total).collect()
}
