//! Metropolis-adjusted Langevin trajectories (Riou-Durand and Vogrinc 2022). The move is exact.
//!
//! A step draws a momentum, takes leaps (leapfrog steps) in whitened coordinates, and accepts on the
//! energy that the leaps lost. Friction between leaps keeps the momentum's law, so it costs nothing
//! in the ratio; without friction this is HMC. One leap is MALA (Roberts and Tweedie 1996): with step
//! size ε and metric Σ = AAᵀ the proposal is x + (ε²/2) Σ ∇log π + ε A z, and the log ratio of its two
//! densities is the loss of kinetic energy. The twin is `shaders/kernel/kinetic.wgsl`.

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
        return Row::splat(T::of(step.trajectory.step_size));
    }
    let mut sizes = step.stream.uniform::<S, T>(simd, Purpose::Jitter);
    for part in T::PARTS {
        let jitter = sizes.get(simd, part) * T::of(JITTER_WIDTH) + T::of(JITTER_LEAST);
        sizes.set(part, jitter * step.tile.scalars[Scalar::StepSize as usize].get(simd, part));
    }
    sizes
}

/// Brings the momentum to the middle of this leap, and moves the proposal.
#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(
    simd: S,
    step: &mut Step<T>,
    step_size: &Row<T>,
    proposal: &mut [Row<T>],
) {
    let is_first = step.leap == 0;
    let gradient: &[Row<T>] = if is_first { &step.tile.gradient } else { step.gradient };
    let [memory, noise] = if is_first { [0.0, 1.0] } else { step.trajectory.refreshment() };
    let mut normals = [Row::default(); 4];
    for (i, (momentum, gradient)) in step.momentum.iter_mut().zip(gradient).enumerate() {
        if i % 4 == 0 && noise != 0.0 {
            normals = step.stream.normals(simd, step.leap, i / 4);
        }
        let normal = normals[i % 4].cast::<T>();
        for part in T::PARTS {
            let kick = step_size.get(simd, part) * T::of(0.5) * gradient.get(simd, part);
            let mut value = normal.get(simd, part).mul_add(T::of(noise), kick);
            if !is_first {
                value = (momentum.get(simd, part) + kick).mul_add(T::of(memory), value);
            }
            momentum.set(part, value);
        }
    }
    step.metric.apply(simd, false, step.momentum, step.scratch);
    for ((proposal, position), velocity) in
        proposal.iter_mut().zip(&step.tile.position).zip(&*step.scratch)
    {
        for part in T::PARTS {
            let from = if is_first { position } else { &*proposal }.get(simd, part);
            proposal.set(part, step_size.get(simd, part).mul_add(velocity.get(simd, part), from));
        }
    }
}

/// Whitens the proposal's gradient, and adds this leap's gain in kinetic energy.
#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(
    simd: S,
    step: &mut Step<T>,
    step_size: &Row<T>,
    gradient: &[Row<T>],
    kinetic_gain: &mut Row<T>,
) {
    step.metric.apply(simd, true, gradient, step.scratch);
    let before: &[Row<T>] = if step.leap == 0 { &step.tile.gradient } else { step.gradient };
    for part in T::PARTS {
        let half = step_size.get(simd, part) * T::of(0.5);
        let mut sum = splat::<S, T>(simd, 0.0);
        for ((momentum, old), new) in step.momentum.iter().zip(before).zip(&*step.scratch) {
            let (old, new) = (old.get(simd, part), new.get(simd, part));
            // ½(p′² − p²) as a difference times a mean: the two squares would cancel.
            let mean = (half * T::of(0.5)).mul_add(new - old, momentum.get(simd, part));
            sum = (old + new).mul_add(mean, sum);
        }
        kinetic_gain.set(part, half.mul_add(sum, kinetic_gain.get(simd, part)));
    }
    std::mem::swap(&mut step.gradient, &mut step.scratch);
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
        let log_uniform = vector::log_of_positive::<S, T>(uniform.get(simd, part));
        let mut accept = valid & log_uniform.simd_lt(log_ratio);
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
    for (old, new) in [(&mut tile.position, proposal), (&mut tile.gradient, &*step.gradient)] {
        for (old, new) in old.iter_mut().zip(new) {
            for part in T::PARTS {
                let accept = accepted.get(simd, part).simd_gt(zero);
                old.set(part, accept.select(new.get(simd, part), old.get(simd, part)));
            }
        }
    }
}
