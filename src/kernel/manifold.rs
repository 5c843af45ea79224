//! Simplified manifold MALA (Girolami and Calderhead 2011). The move is exact.
//!
//! The proposal is x + (ε²/2) G⁻¹∇log π + ε L⁻ᵀz, for a local metric G = LLᵀ. G is the negative Hessian,
//! made positive definite by mending the pivots of its Cholesky factorisation (Kleppe 2016). A step's
//! first d leaps probe beside the proposal to find that by differences, and the last is at the proposal.
//! Any G that depends only on the point keeps the move exact. L is the chain's memory; `Spare` holds the
//! next one, and then the proposal's shift. The twin is `shaders/kernel/manifold.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use super::state::Kept::{Gradient, Memory};
use crate::math::row::Float;
use crate::math::vector::log;

/// A step costs the cube of the dimension.
pub const MAX_MANIFOLD_DIM: usize = 32;

/// The distance of a probe.
pub const PROBE: f64 = 0.01;

/// A pivot is at least this share of its diagonal entry, and at least the second, so that a flat or
/// inflected place does not throw proposals far away.
pub const PIVOT_SHARE: f64 = 0.02;
pub const LEAST_PIVOT: f64 = 0.01;

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    let (dim, step_size) = (chain.dim, chain.step_size);
    if chain.leap == 0 {
        for i in 0..dim {
            let mut rest = chain.recall(Gradient, i);
            for k in 0..i {
                rest -= chain.recall(Memory, i * dim + k) * chain.load(Shift, k);
            }
            chain.store(Shift, i, rest / chain.recall(Memory, i * dim + i));
        }
        for i in (0..dim).rev() {
            let mut rest = step_size
                * (step_size * T::of(0.5)).mul_add(chain.load(Shift, i), chain.load(Noise, i));
            for k in i + 1..dim {
                rest -= chain.recall(Memory, k * dim + i) * chain.load(Spare, dim * dim + k);
            }
            let shift = if chain.is_settling {
                chain.of(0.0)
            } else {
                rest / chain.recall(Memory, i * dim + i)
            };
            chain.store(Spare, dim * dim + i, shift);
        }
    }
    for i in 0..dim {
        let probe = if i == chain.leap as usize { PROBE } else { 0.0 };
        chain.store(Shift, i, chain.load(Spare, dim * dim + i) + T::of(probe));
    }
}

/// Turns the probes' gradients into the lower triangle of L.
#[inline(always)]
fn factorise<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    let dim = chain.dim;
    for i in 0..dim {
        for j in 0..i + 1 {
            let fall = (chain.load(Latest, j) - chain.load(Spare, i * dim + j))
                + (chain.load(Latest, i) - chain.load(Spare, j * dim + i));
            // A probe may have crossed a wall.
            let entry =
                fall.is_finite().select(fall * T::of(0.5 / PROBE), chain.of(f64::from(i == j)));
            let mut rest = entry;
            for k in 0..j {
                rest -= chain.load(Spare, i * dim + k) * chain.load(Spare, j * dim + k);
            }
            let value = if i == j {
                rest.abs().max(entry.abs() * T::of(PIVOT_SHARE)).max(T::of(LEAST_PIVOT)).sqrt()
            } else {
                rest / chain.load(Spare, j * dim + j)
            };
            chain.store(Spare, i * dim + j, value);
        }
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let (dim, step_size) = (chain.dim, chain.step_size);
    if (chain.leap as usize) < dim {
        for i in 0..dim {
            chain.store(Spare, chain.leap as usize * dim + i, chain.load(Latest, i));
        }
        return false;
    }
    factorise(chain);
    let mut gain = chain.of(0.0);
    for i in 0..dim {
        let (mut rest, mut way) = (chain.load(Latest, i), chain.of(0.0));
        for k in 0..i {
            rest -= chain.load(Spare, i * dim + k) * chain.load(Shift, k);
        }
        for k in i..dim {
            way += chain.load(Spare, k * dim + i) * chain.load(Spare, dim * dim + k);
        }
        let (pivot, noise) = (chain.load(Spare, i * dim + i), chain.load(Noise, i));
        chain.store(Shift, i, rest / pivot);
        let back = (step_size * T::of(0.5)).mul_add(rest / pivot, way / step_size);
        gain += (back - noise) * (back + noise) * T::of(0.5)
            + log::<S, T>(chain.recall(Memory, i * dim + i) / pivot);
    }
    chain.set_local(GAIN, gain);
    true
}
