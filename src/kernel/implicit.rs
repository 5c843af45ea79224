//! The θ-method (Hodgkinson, Salomone and Roosta 2021). The move is biased, but for θ = ½ on a Gaussian.
//!
//! With h = ε²/2, the shift s solves s = h[θ g(x + s) + (1 − θ) g(x)] + ε z. On a log-concave target the
//! residual is the gradient of a convex function, so each leap descends along it, at the rate of
//! Barzilai and Borwein (1988). `Spare` holds the last residual. A solve that fails makes the proposal
//! invalid. The twin is `shaders/kernel/implicit.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use super::state::Kept::Gradient;
use super::trajectory::MAX_LEAPS;
use crate::math::row::Float;

const RATE: usize = 1;
const TOLERANCE: usize = 2;

/// The squared residual must fall below this share of ε², plus the second of its own first value.
pub const NOISE_SHARE: f64 = 1e-6;
pub const RESIDUAL_SHARE: f64 = 1e-10;

#[inline(always)]
fn residual<S: Simd, T: Float>(
    chain: &Chain<S, T>,
    i: usize,
    shift: T::Vector<S>,
    latest: T::Vector<S>,
) -> T::Vector<S> {
    let old = chain.recall(Gradient, i);
    let mean = (latest - old).mul_add(T::of(chain.kernel.theta), old);
    shift - chain.step_size * (chain.step_size * T::of(0.5)).mul_add(mean, chain.load(Noise, i))
}

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    if chain.leap > 0 {
        return;
    }
    // This rate solves a standard normal at once.
    let area = chain.step_size * chain.step_size;
    let rate = chain.of(1.0) / area.mul_add(T::of(0.5 * chain.kernel.theta), T::of(1.0));
    let mut square = chain.of(0.0);
    for i in 0..chain.dim {
        let residual = residual(chain, i, chain.of(0.0), chain.recall(Gradient, i));
        square = residual.mul_add(residual, square);
        chain.store(Spare, i, residual);
        chain.store(Shift, i, -rate * residual);
    }
    chain.set_local(RATE, rate);
    chain.set_local(TOLERANCE, area.mul_add(T::of(NOISE_SHARE), square * T::of(RESIDUAL_SHARE)));
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let [mut square, mut along, mut change] = [chain.of(0.0); 3];
    for i in 0..chain.dim {
        let (last, now) =
            (chain.load(Spare, i), residual(chain, i, chain.load(Shift, i), chain.load(Latest, i)));
        square = now.mul_add(now, square);
        along = last.mul_add(last - now, along);
        change = (last - now).mul_add(last - now, change);
    }
    let (is_valid, old_rate) = (square.is_finite() & chain.rise.is_finite(), chain.local(RATE));
    let is_solved = is_valid & square.simd_le(chain.local(TOLERANCE));
    chain.set_local(GAIN, is_solved.select(chain.slope(), chain.of(f64::NAN)));
    // From an invalid point it goes half the way back.
    let secant = old_rate * along / change;
    let is_sound = is_valid & secant.is_finite() & secant.simd_gt(T::of(0.0));
    let rate = is_sound.select(secant, old_rate * T::of(0.5));
    chain.set_local(RATE, rate);
    for i in 0..chain.dim {
        let (shift, last) = (chain.load(Shift, i), chain.load(Spare, i));
        let now = is_valid.select(residual(chain, i, shift, chain.load(Latest, i)), last);
        chain.store(Spare, i, now);
        chain.store(
            Shift,
            i,
            is_solved.select(shift, is_valid.select(-rate, rate).mul_add(now, shift)),
        );
    }
    is_solved.all_true() || chain.is_settling || chain.leap + 1 == MAX_LEAPS
}
