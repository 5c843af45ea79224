//! autoMALA (Biron-Lattes, Surjanovic, Syed, Campbell and Bouchard-Côté 2024). The move is exact.
//!
//! A step doubles or halves ε until the size of the log ratio lies between two random bounds, which is
//! the symmetric rule of Liu et al. (2024), "AutoStep". It then makes the same search back from the
//! proposal, and may accept only if that picks the same size. Each leap is one trial from a base: the
//! position, and then the proposal. `Spare` holds the bounds' uniforms, the base's shift and its gradient.
//! The twin is `shaders/kernel/automala.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use super::state::Kept::Gradient;
use crate::math::row::Float;
use crate::math::vector::log_of_positive;

const PHASE: usize = 1;
/// The multiple of ε on trial, and what the next trial multiplies it by: 0 at the start of a search.
const FACTOR: usize = 2;
const TREND: usize = 3;
/// The forward search's factor.
const CHOSEN: usize = 4;
const BASE_RISE: usize = 5;

/// The phases after the forward search: the leap of the chosen size, the search back, evaluating the
/// proposal again, and the end.
pub const LANDING: f64 = 1.0;
pub const RETURNING: f64 = 2.0;
pub const CLOSING: f64 = 3.0;
pub const ENDED: f64 = 4.0;

/// A search stops at this factor, or its reciprocal.
pub const MOST_FACTOR: f64 = 16_777_216.0;

/// The gain that rejects a step whose searches disagree.
pub const VETO: f64 = 1e30;

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    if chain.leap == 0 {
        chain.set_local(FACTOR, chain.of(1.0));
        for i in 0..chain.dim {
            chain.store(Spare, 2 + i, chain.of(0.0));
            chain.store(Spare, 2 + chain.dim + i, chain.recall(Gradient, i));
        }
    }
    let (size, is_trial) =
        (chain.step_size * chain.local(FACTOR), chain.local(PHASE).simd_lt(T::of(CLOSING)));
    for i in 0..chain.dim {
        let (base, gradient) = (chain.load(Spare, 2 + i), chain.load(Spare, 2 + chain.dim + i));
        let momentum = (size * T::of(0.5)).mul_add(gradient, chain.load(Noise, i));
        chain.store(Shift, i, is_trial.select(size.mul_add(momentum, base), base));
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let (phase, factor, trend) = (chain.local(PHASE), chain.local(FACTOR), chain.local(TREND));
    let (half, mut gain) = (chain.step_size * factor * T::of(0.5), chain.of(0.0));
    for i in 0..chain.dim {
        let kick = half * (chain.load(Spare, 2 + chain.dim + i) + chain.load(Latest, i));
        gain = kick.mul_add(kick.mul_add(T::of(0.5), chain.load(Noise, i)), gain);
    }
    let error = (chain.rise - chain.local(BASE_RISE) - gain).abs();
    let (a, b) = (
        -log_of_positive::<S, T>(chain.load(Spare, 0)),
        -log_of_positive::<S, T>(chain.load(Spare, 1)),
    );
    let (is_short, is_long) = (error.simd_lt(a.min(b)), !error.simd_le(a.max(b)));
    let grows = is_short & !trend.simd_eq(T::of(0.5)) & factor.simd_lt(T::of(MOST_FACTOR));
    let shrinks = is_long & !trend.simd_eq(T::of(2.0)) & factor.simd_gt(T::of(1.0 / MOST_FACTOR));
    let goes_on = grows | shrinks;
    let trend_now = grows.select(chain.of(2.0), chain.of(0.5));
    // A search that grew has gone one trial too far.
    let overshot = trend.simd_eq(T::of(2.0));
    let found = overshot.select(factor * T::of(0.5), factor);

    let is_out = phase.simd_eq(T::of(0.0));
    let lands = phase.simd_eq(T::of(LANDING)) | (is_out & !goes_on & !overshot);
    let is_back = phase.simd_eq(T::of(RETURNING)) & !goes_on;
    let is_vetoed = is_back & !found.simd_eq(chain.local(CHOSEN));
    for i in 0..chain.dim {
        let (at, latest, momentum) =
            (2 + chain.dim + i, chain.load(Latest, i), chain.load(Noise, i));
        let reversed = -half.mul_add(chain.load(Spare, at) + latest, momentum);
        chain.store(Noise, i, lands.select(reversed, momentum));
        chain.store(Spare, 2 + i, lands.select(chain.load(Shift, i), chain.load(Spare, 2 + i)));
        chain.store(Spare, at, lands.select(latest, chain.load(Spare, at)));
    }
    chain.set_local(GAIN, lands.select(gain, is_vetoed.select(chain.of(VETO), chain.local(GAIN))));
    chain.set_local(CHOSEN, lands.select(factor, chain.local(CHOSEN)));
    chain.set_local(BASE_RISE, lands.select(chain.rise, chain.local(BASE_RISE)));
    chain.set_local(FACTOR, lands.select(chain.of(1.0), goes_on.select(factor * trend_now, found)));
    chain.set_local(TREND, lands.select(chain.of(0.0), trend_now));
    let mut next = (is_out & !goes_on).select(chain.of(LANDING), phase);
    next = lands.select(chain.of(RETURNING), is_back.select(chain.of(CLOSING), next));
    next = (is_vetoed | phase.simd_ge(T::of(CLOSING))).select(chain.of(ENDED), next);
    chain.set_local(PHASE, next);
    next.simd_eq(T::of(ENDED)).all_true() || chain.is_settling
}
