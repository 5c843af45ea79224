//! Preconditioned SGLD (Li, Chen, Carlson and Carin 2016). The move is biased.
//!
//! Each coordinate's time step h = ε²/2 is divided by the root of a running mean of its squared
//! gradient, which is the chain's memory. As in the paper, the drift from that mean's own change is left
//! out; a long memory keeps it small. The twin is `shaders/kernel/rms.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use super::state::Kept::{Gradient, Memory};
use crate::math::row::Float;

/// The weight of the newest square in the mean, and a floor under its root.
pub const RMS_RATE: f64 = 0.001;
pub const RMS_FLOOR: f64 = 1e-5;

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    for i in 0..chain.dim {
        let size = chain.step_size / (chain.recall(Memory, i).sqrt() + T::of(RMS_FLOOR)).sqrt();
        let velocity = (size * T::of(0.5)).mul_add(chain.recall(Gradient, i), chain.load(Noise, i));
        chain.store(Shift, i, size * velocity);
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    for i in 0..chain.dim {
        let (mean, square) =
            (chain.recall(Memory, i), chain.load(Latest, i) * chain.load(Latest, i));
        let next = (square - mean).mul_add(T::of(RMS_RATE), mean);
        chain.store(Spare, i, if chain.is_settling { square + T::of(1.0) } else { next });
    }
    chain.set_local(GAIN, chain.slope());
    true
}
