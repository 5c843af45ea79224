//! The Schrödinger-Föllmer sampler (Huang, Jiao, Kang, Liao, Liu and Liu 2021). One step is a whole path,
//! from the position to a draw in unit time. With its weight the draw is exact.
//!
//! The path is Brownian with variance β = ε², plus the drift β∇log E f(X + √(βτ) Z), where τ is the time
//! left and f is the target over N(0, β). Each leap but the last probes one Z. The paper has two forms
//! of that drift: from the gradients of f, and by Stein's identity from Z. They are mixed so that their
//! noise cancels where f is Gaussian. `GAIN` gathers Girsanov's factor, so the log ratio is the log
//! weight but for a constant. `Spare` holds X, then the weighted sum of the probes. The twin is
//! `shaders/kernel/bridge.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use crate::math::row::Float;
use crate::math::vector::exp;

/// The greatest log weight among this time's probes, and the sum of their weights over that one.
const TOP: usize = 1;
const TOTAL: usize = 2;

/// Below any log weight.
pub const LEAST_TOP: f64 = -1e30;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Path {
    pub times: u32,
    pub probes: u32,
    /// β times the curvature of −log f.
    pub stiffness: f64,
}

impl Path {
    pub fn leaps(self) -> u32 {
        self.times * self.probes + 1
    }
}

#[inline(always)]
fn time_left<S: Simd, T: Float>(chain: &Chain<S, T>) -> f64 {
    let Path { times, probes, .. } = chain.kernel.path;
    f64::from(times - chain.leap / probes) / f64::from(times)
}

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    let (Path { times, probes, .. }, size, dim) = (chain.kernel.path, chain.step_size, chain.dim);
    if chain.leap.is_multiple_of(probes) {
        let (root, total) = (T::of(f64::from(times).sqrt().recip()), chain.local(TOTAL));
        let share =
            total.simd_gt(T::of(0.0)).select(chain.of(1.0) / (total * size) * root, chain.of(0.0));
        let mut gain = chain.of(0.0);
        for i in 0..dim {
            let (push, noise) = (share * chain.load(Spare, dim + i), chain.load(Noise, i));
            let next = (size * root).mul_add(push + noise, chain.load(Spare, i));
            if chain.leap > 0 {
                gain = push.mul_add(push.mul_add(T::of(0.5), noise), gain);
            }
            chain.store(Spare, i, if chain.leap > 0 { next } else { chain.of(0.0) });
            chain.store(Spare, dim + i, chain.of(0.0));
        }
        chain.set_local(GAIN, chain.local(GAIN) + gain);
        chain.set_local(TOP, chain.of(LEAST_TOP));
        chain.set_local(TOTAL, chain.of(0.0));
    }
    let reach = size * T::of(time_left(chain).sqrt());
    for i in 0..dim {
        chain.store(Shift, i, reach.mul_add(chain.load(Noise, i), chain.load(Spare, i)));
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let (size, dim, left) = (chain.step_size, chain.dim, time_left(chain));
    let mut square = chain.of(0.0);
    for i in 0..dim {
        square = chain.load(Shift, i).mul_add(chain.load(Shift, i), square);
    }
    let reference = square * T::of(0.5) / (size * size);
    if chain.is_settling || left == 0.0 {
        chain.set_local(GAIN, chain.local(GAIN) - reference);
        return true;
    }
    let log_weight = chain.rise + reference;
    let is_valid = (log_weight + chain.slope()).is_finite();
    let top = is_valid.select(log_weight.max(chain.local(TOP)), chain.local(TOP));
    let fading = exp::<S, T>(chain.local(TOP) - top);
    let weight = is_valid.select(exp::<S, T>(log_weight - top), chain.of(0.0));
    let stiffness = chain.kernel.path.stiffness;
    let by_gradient = 1.0 / (1.0 + stiffness * left);
    let by_noise = size * T::of(by_gradient * stiffness * left.sqrt());
    for i in 0..dim {
        let slope = (size * size).mul_add(chain.load(Latest, i), chain.load(Shift, i));
        let drift = by_noise.mul_add(chain.load(Noise, i), slope * T::of(by_gradient));
        let part = is_valid.select(weight * drift, chain.of(0.0));
        chain.store(Spare, dim + i, fading.mul_add(chain.load(Spare, dim + i), part));
    }
    chain.set_local(TOP, top);
    chain.set_local(TOTAL, fading.mul_add(chain.local(TOTAL), weight));
    false
}
