//! Metropolis-adjusted Langevin trajectories (Riou-Durand and Vogrinc 2022). The move is exact.
//!
//! A step draws a momentum, takes leaps (leapfrog steps) in whitened coordinates, and accepts on the
//! energy that the leaps lost. Friction between leaps keeps the momentum's law, so it costs nothing
//! in the ratio; without friction this is HMC. One leap is MALA (Roberts and Tweedie 1996): with step
//! size ε and metric Σ = AAᵀ the proposal is x + (ε²/2) Σ ∇log π + ε A z, and the log ratio of its two
//! densities is the loss of kinetic energy. The twin is `shaders/kernel/kinetic.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift};
use super::chain::{Chain, GAIN};
use super::state::Kept::Gradient;
use crate::math::row::Float;

/// Adds half a leap of the gradient to the momentum, and returns the gain in kinetic energy.
#[inline(always)]
fn kick<S: Simd, T: Float>(
    chain: &mut Chain<S, T>,
    i: usize,
    gradient: T::Vector<S>,
) -> T::Vector<S> {
    let (kick, momentum) = (chain.step_size * T::of(0.5) * gradient, chain.load(Noise, i));
    chain.store(Noise, i, momentum + kick);
    // ½(p′² − p²) as a difference times a mean: the two squares would cancel.
    kick * kick.mul_add(T::of(0.5), momentum)
}

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    let (is_first, mut gain) = (chain.leap == 0, chain.of(0.0));
    for i in 0..chain.dim {
        let gradient = if is_first { chain.recall(Gradient, i) } else { chain.load(Latest, i) };
        gain += kick(chain, i, gradient);
        let shift = if is_first { chain.of(0.0) } else { chain.load(Shift, i) };
        chain.store(Shift, i, chain.step_size.mul_add(chain.load(Noise, i), shift));
    }
    chain.set_local(GAIN, chain.local(GAIN) + gain);
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let mut gain = chain.of(0.0);
    for i in 0..chain.dim {
        gain += kick(chain, i, chain.load(Latest, i));
    }
    chain.set_local(GAIN, chain.local(GAIN) + gain);
    chain.leap + 1 == chain.trajectory.leaps_at(chain.step)
}
