//! The Metropolis-adjusted Langevin move (Roberts and Tweedie 1996). It is exact.
//!
//! With step size ε and metric Σ = AAᵀ the proposal is x + (ε²/2) Σ ∇log π + ε A z. It is computed as
//! one leapfrog step in whitened coordinates, where the log ratio of the two proposal densities is
//! the loss of kinetic energy. The twin is `shaders/kernel/overdamped.wgsl`.

use fearless_simd::prelude::*;

use super::state::{Mode, Scalar, Step};
use crate::math::row::{Float, Row, splat};
use crate::math::vector;
use crate::rng::Purpose;

/// In a search each step is this much, plus a uniform times `JITTER_WIDTH`, of the chain's size.
pub const JITTER_LEAST: f64 = 0.6;
pub const JITTER_WIDTH: f64 = 0.6;

/// In a search the log of a chain's step size gains `SEARCH_RATE × (acceptance − SEARCH_TARGET)`.
pub const SEARCH_RATE: f64 = 1.5;
pub const SEARCH_TARGET: f64 = 0.65;

/// A search takes any rise in log density of more than the dimension plus this. Far from the mode
/// the reverse proposal is hopeless, and the exact rule would hold the chain there.
pub const GREAT_RISE: f64 = 10.0;

/// The size of this step, for each chain.
#[inline(always)]
pub fn begin<S: Simd, T: Float>(simd: S, step: &Step<T>) -> Row<T> {
    if step.mode != Mode::Search {
        return Row::splat(T::of(step.shared_step_size));
    }
    let mut sizes = step.stream.uniform::<S, T>(simd, Purpose::Jitter);
    for part in T::PARTS {
        let jitter = sizes.get(simd, part) * T::of(JITTER_WIDTH) + T::of(JITTER_LEAST);
        sizes.set(part, jitter * step.tile.scalars[Scalar::StepSize as usize].get(simd, part));
    }
    sizes
}

/// Draws the momentum, gives it half a kick, and writes the proposal.
#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(
    simd: S,
    step: &mut Step<T>,
    step_size: &Row<T>,
    proposal: &mut [Row<T>],
) {
    for (block, momenta) in step.momentum.chunks_mut(4).enumerate() {
        let normals = step.stream.normals(simd, block);
        for (i, momentum) in momenta.iter_mut().enumerate() {
            let (normal, gradient) = (normals[i].cast::<T>(), &step.tile.gradient[4 * block + i]);
            for part in T::PARTS {
                let half = step_size.get(simd, part) * T::of(0.5);
                momentum.set(part, half.mul_add(gradient.get(simd, part), normal.get(simd, part)));
            }
        }
    }
    step.metric.apply(simd, false, step.momentum, proposal);
    for (proposal, position) in proposal.iter_mut().zip(&step.tile.position) {
        for part in T::PARTS {
            let drift = proposal.get(simd, part);
            proposal.set(part, step_size.get(simd, part).mul_add(drift, position.get(simd, part)));
        }
    }
}

/// Whitens the proposal's gradient into `scratch`, and returns the gain in kinetic energy.
#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(
    simd: S,
    step: &mut Step<T>,
    step_size: &Row<T>,
    gradient: &[Row<T>],
) -> Row<T> {
    step.metric.apply(simd, true, gradient, step.scratch);
    let mut gain = Row::default();
    for part in T::PARTS {
        let half = step_size.get(simd, part) * T::of(0.5);
        let mut sum = splat::<S, T>(simd, 0.0);
        for ((momentum, old), new) in
            step.momentum.iter().zip(&step.tile.gradient).zip(&*step.scratch)
        {
            let (old, new) = (old.get(simd, part), new.get(simd, part));
            // ½(p′² − p²) as a difference times a mean: the two squares would cancel.
            let mean = (half * T::of(0.5)).mul_add(new - old, momentum.get(simd, part));
            sum = (old + new).mul_add(mean, sum);
        }
        gain.set(part, half * sum);
    }
    gain
}

/// Accepts or rejects.
#[inline(always)]
pub fn finish<S: Simd, T: Float>(
    simd: S,
    step: &mut Step<T>,
    proposal: &[Row<T>],
    log_density: &Row<T>,
    kinetic_gain: &Row<T>,
) {
    let uniform = step.stream.uniform::<S, T>(simd, Purpose::Accept);
    let (zero, one) = (splat::<S, T>(simd, 0.0), splat::<S, T>(simd, 1.0));
    let tile = &mut *step.tile;
    let mut accepted = Row::default();
    for part in T::PARTS {
        let [current, own_step_size, last_ratio, acceptances, moves, invalid] = &mut tile.scalars;
        let log_density = log_density.get(simd, part);
        let rise = log_density - current.get(simd, part);
        let log_ratio = rise - kinetic_gain.get(simd, part);
        let valid = log_ratio.is_finite();
        let mut acceptance = valid.select(vector::exp::<S, T>(log_ratio.min(zero)), zero);
        let mut accept =
            valid & vector::log_of_positive::<S, T>(uniform.get(simd, part)).simd_lt(log_ratio);
        if step.mode == Mode::Search {
            let is_great = valid & rise.simd_gt(T::of(proposal.len() as f64 + GREAT_RISE));
            accept |= is_great;
            acceptance = is_great.select(one, acceptance);
            let growth =
                vector::exp::<S, T>((acceptance - T::of(SEARCH_TARGET)) * T::of(SEARCH_RATE));
            own_step_size.set(part, own_step_size.get(simd, part) * growth);
        }
        if step.mode == Mode::Settle {
            accept = SimdMask::splat(simd, true);
        }
        current.set(part, accept.select(log_density, current.get(simd, part)));
        last_ratio.set(part, log_ratio);
        acceptances.set(part, acceptances.get(simd, part) + acceptance);
        moves.set(part, moves.get(simd, part) + accept.select(one, zero));
        invalid.set(part, invalid.get(simd, part) + valid.select(zero, one));
        accepted.set(part, accept.select(one, zero));
    }
    for (old, new) in [(&mut tile.position, proposal), (&mut tile.gradient, &*step.scratch)] {
        for (old, new) in old.iter_mut().zip(new) {
            for part in T::PARTS {
                let accept = accepted.get(simd, part).simd_gt(zero);
                old.set(part, accept.select(new.get(simd, part), old.get(simd, part)));
            }
        }
    }
}
