//! Stochastic-gradient HMC (Chen, Fox and Guestrin 2014). The move is biased.
//!
//! The momentum is the chain's memory. A step keeps exp(−γε) of it, tops it up with noise, adds
//! ε∇log π, and moves by ε times the result. The twin is `shaders/kernel/inertial.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use super::state::Kept::{Gradient, Memory};
use crate::math::row::Float;

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    let [memory, noise] = chain.trajectory.refreshment();
    for i in 0..chain.dim {
        let kept =
            chain.recall(Memory, i).mul_add(T::of(memory), chain.load(Noise, i) * T::of(noise));
        let momentum = chain.step_size.mul_add(chain.recall(Gradient, i), kept);
        chain.store(Spare, i, momentum);
        chain.store(Shift, i, chain.step_size * momentum);
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    chain.set_local(GAIN, chain.slope());
    true
}
