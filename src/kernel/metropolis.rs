//! What all moves share: the size of a step, and its accept or reject (Hastings 1970). The twin is
//! `shaders/kernel/metropolis.wgsl`.

use fearless_simd::prelude::*;

use super::chain::{GAIN, Slots, Step};
use super::state::{Mode, Scalar};
use crate::math::row::{Float, Row, splat};
use crate::math::vector;
use crate::rng::Purpose;

/// A decaying time step is h (1 + t/`DECAY_STEPS`)^−γ after t steps (Welling and Teh 2011).
pub const DECAY_STEPS: f64 = 1000.0;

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
        let (age, decay) = (f64::from(step.stream.step) / DECAY_STEPS, step.kernel.decay);
        let share = if decay == 0.0 { 1.0 } else { (-0.5 * decay * age.ln_1p()).exp() };
        return Row::splat(T::of(share * step.trajectory.step_size));
    }
    let mut sizes = step.stream.uniform::<S, T>(simd, Purpose::Jitter);
    for part in T::PARTS {
        let jitter = sizes.get(simd, part) * T::of(JITTER_WIDTH) + T::of(JITTER_LEAST);
        sizes.set(part, jitter * step.tile.scalars[Scalar::StepSize as usize].get(simd, part));
    }
    sizes
}

/// Accepts or rejects.
#[inline(always)]
pub fn finish<S: Simd, T: Float>(simd: S, step: &mut Step<T>, proposal: &[Row<T>]) {
    let uniform = step.stream.uniform::<S, T>(simd, Purpose::Accept);
    let (zero, one) = (splat::<S, T>(simd, 0.0), splat::<S, T>(simd, 1.0));
    let tile = &mut *step.tile;
    let mut accepted = Row::default();
    for part in T::PARTS {
        let [current, own_step_size, last_ratio, acceptances, moves, invalid, leaps, ..] =
            &mut tile.scalars;
        let log_density = step.log_density.get(simd, part);
        let rise = log_density - current.get(simd, part);
        let log_ratio = rise - step.locals[GAIN].get(simd, part);
        let valid = log_ratio.is_finite();
        let mut acceptance = valid.select(vector::exp::<S, T>(log_ratio.min(zero)), zero);
        let log_uniform = vector::log_of_positive::<S, T>(uniform.get(simd, part));
        let mut accept = valid & log_uniform.simd_lt(log_ratio);
        if !step.kernel.is_adjusted {
            (accept, acceptance) = (valid, valid.select(one, zero));
        }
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
        leaps.set(part, leaps.get(simd, part) + T::of(step.leap.into()));
        accepted.set(part, accept.select(one, zero));
    }
    let (position, rest) = tile.vectors.split_at_mut(step.dim);
    for (old, new) in
        [(position, proposal), (rest, &step.slots[Slots::Latest as usize * step.dim..])]
    {
        for (old, new) in old.iter_mut().zip(new) {
            for part in T::PARTS {
                let accept = accepted.get(simd, part).simd_gt(zero);
                old.set(part, accept.select(new.get(simd, part), old.get(simd, part)));
            }
        }
    }
}
