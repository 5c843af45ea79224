//! Barker's proposal (Livingstone and Zanella 2022). The move is exact.
//!
//! Each coordinate draws a jump εz, and keeps its sign with probability logistic(εz ∂log π). The
//! gradient only skews the jump and never lengthens it, so steep places do no harm. The twin is
//! `shaders/kernel/barker.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use super::state::Kept::Gradient;
use crate::math::row::Float;
use crate::math::vector::{decay, logistic, softplus};

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    for i in 0..chain.dim {
        let jump = chain.step_size * chain.load(Noise, i);
        let skew = jump * chain.recall(Gradient, i);
        let keeps = chain.load(Spare, i).simd_lt(logistic::<S, T>(skew, decay::<S, T>(skew)));
        chain.store(Shift, i, keeps.select(jump, -jump));
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let mut gain = chain.of(0.0);
    for i in 0..chain.dim {
        let shift = chain.load(Shift, i);
        let (out, back) = (-shift * chain.recall(Gradient, i), shift * chain.load(Latest, i));
        gain +=
            softplus::<S, T>(back, decay::<S, T>(back)) - softplus::<S, T>(out, decay::<S, T>(out));
    }
    chain.set_local(GAIN, gain);
    true
}
