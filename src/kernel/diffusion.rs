//! Steps from noise towards data, along a score S(y, σ) = ∇log (p ∗ N(0, σ²))(y). All are biased.
//!
//! The last coordinate is σ, and the "gradient" is the score. A VP process runs in y = x/α, which
//! integrates its linear drift exactly, so it differs from VE only in how σ falls with time. With
//! Δ = σ² − σ′², the solvers take:
//!
//! - Langevin steps y + rσ²S + √(2r) σ z, at a level that now and then falls (Song and Ermon 2019);
//! - the predictor y + ΔS + √Δ z, with Langevin steps as its corrector (Song et al. 2021);
//! - Heun's step on dy/dσ = −σS, the probability flow of the same paper;
//! - the mean of the predictor and of its repeat with the new score, with a step set by their difference
//!   (Jolicoeur-Martineau, Li, Piché-Taillefer, Kachman and Mitliagkas 2021). That difference is measured
//!   against σ and per unit of noise, and it sets only the next step. The paper also rejects steps, but
//!   that selects among the noises: in two dimensions it turns a weight of 0.80 into 0.86 at any tolerance.
//!
//! The twin is `shaders/kernel/diffusion.wgsl`.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::chain::Slots::{Latest, Noise, Shift, Spare};
use super::chain::{Chain, GAIN};
use super::state::Kept::{Gradient, Memory, Position};
use crate::math::row::Float;
use crate::math::special::expm1;
use crate::math::vector::{exp, log};

/// A chain's memory: the share of time that is left, the share in its next step, and its score calls.
pub const LEFT: usize = 0;
pub const STRIDE: usize = 1;
pub const CALLS: usize = 2;
pub const MEMORIES: usize = 3;

/// Locals: the time left after this step, and its error over the tolerance.
const NEXT: usize = 1;
const ERROR: usize = 2;

/// VP has σ² ∝ exp(`VP_LINEAR` t + `VP_SQUARE` t²) − 1: β rises from 0.1 to 20.
pub const VP_LINEAR: f64 = 0.1;
pub const VP_SQUARE: f64 = 9.95;

/// An adaptive step is this share of the longest that its error allows, within these factors of the last.
pub const SAFETY: f64 = 0.8;
pub const LEAST_GROWTH: f64 = 0.5;
pub const MOST_GROWTH: f64 = 1.25;

/// How to follow a score from noise to data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Solver {
    /// Langevin steps at each of a ladder of noise levels.
    Annealed,
    /// The reverse SDE by Euler-Maruyama, with Langevin steps as its corrector.
    Pc,
    /// The reverse SDE, with a step that each draw adapts.
    #[default]
    Adaptive,
    /// The probability-flow ODE, by Heun's method.
    Ode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Descent {
    pub solver: Solver,
    /// With s of the time left, σ is `scale` exp(`span` s), or for VP it has t = `end` + `span` s.
    pub is_preserving: bool,
    pub scale: f64,
    pub span: f64,
    pub end: f64,
    /// σ falls `levels` times, at the first of each `period` steps.
    pub levels: u32,
    pub period: u32,
    /// The r of Langevin steps.
    pub rate: f64,
    pub tolerance: f64,
}

impl Descent {
    pub fn leaps(self) -> u32 {
        if matches!(self.solver, Solver::Adaptive | Solver::Ode) { 2 } else { 1 }
    }
}

#[inline(always)]
fn level<S: Simd, T: Float>(descent: &Descent, left: T::Vector<S>) -> T::Vector<S> {
    if !descent.is_preserving {
        return exp::<S, T>(left * T::of(descent.span)) * T::of(descent.scale);
    }
    let time = left.mul_add(T::of(descent.span), T::of(descent.end));
    expm1::<S, T>(time * time.mul_add(T::of(VP_SQUARE), T::of(VP_LINEAR))).sqrt()
        * T::of(descent.scale)
}

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    if chain.leap > 0 {
        return;
    }
    let (descent, last, left) = (&chain.kernel.descent, chain.dim - 1, chain.recall(Memory, LEFT));
    let sigma = chain.recall(Position, last);
    let next = match descent.solver {
        Solver::Adaptive => (left - chain.recall(Memory, STRIDE)).max(chain.of(0.0)),
        _ => chain.of(1.0 - f64::from(chain.step / descent.period + 1) / f64::from(descent.levels)),
    };
    let fall = (sigma - level::<S, T>(descent, next)).max(chain.of(0.0));
    let fall = match chain.step % descent.period {
        0 => next.simd_lt(left).select(fall, chain.of(0.0)),
        _ => chain.of(0.0),
    };
    let (variance, langevin) = (fall * (sigma + sigma - fall), sigma * sigma * T::of(descent.rate));
    let is_langevin =
        descent.solver == Solver::Annealed || !chain.step.is_multiple_of(descent.period);
    let (drift, noise) = match descent.solver {
        _ if chain.is_settling => (chain.of(0.0), chain.of(0.0)),
        _ if is_langevin => (langevin, (langevin + langevin).sqrt()),
        Solver::Ode => (fall * sigma, chain.of(0.0)),
        _ => (variance, variance.sqrt()),
    };
    for i in 0..last {
        chain.store(
            Shift,
            i,
            drift.mul_add(chain.recall(Gradient, i), noise * chain.load(Noise, i)),
        );
    }
    chain.store(Shift, last, -fall);
    chain.set_local(NEXT, next);
}

/// Turns the first leap's shift into that of the second.
#[inline(always)]
fn correct<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    let (descent, last) = (&chain.kernel.descent, chain.dim - 1);
    let (sigma, fall) = (chain.recall(Position, last), -chain.load(Shift, last));
    let variance = fall * (sigma + sigma - fall);
    let (old, new) = match descent.solver {
        Solver::Ode => (fall * sigma, fall * (sigma - fall)),
        _ => (variance, variance),
    };
    let (mut change, mut length) = (chain.of(0.0), chain.of(0.0));
    for i in 0..last {
        let (shift, before) = (chain.load(Shift, i), old * chain.recall(Gradient, i));
        let half = (new * chain.load(Latest, i) - before) * T::of(0.5);
        (change, length) = (half.mul_add(half, change), shift.mul_add(shift, length));
        chain.store(Shift, i, shift + half);
    }
    if descent.solver == Solver::Adaptive {
        let length = length.max(variance * T::of(0.1 * last as f64));
        let error =
            (change / length * variance).sqrt() / ((sigma - fall) * T::of(descent.tolerance));
        let error = variance.simd_gt(T::of(0.0)).select(error, chain.of(0.0));

        chain.set_local(ERROR, error);
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let descent = chain.kernel.descent;
    if !chain.is_settling && chain.leap + 1 < descent.leaps() {
        correct(chain);
        return false;
    }
    let (left, error) = (chain.recall(Memory, LEFT), chain.local(ERROR));
    let growth =
        exp::<S, T>(log::<S, T>(error.max(chain.of(1e-6))) * T::of(-2.0 / 3.0)) * T::of(SAFETY);
    let growth = growth.min(chain.of(MOST_GROWTH)).max(chain.of(LEAST_GROWTH));
    let calls = left.simd_gt(T::of(0.0)).select(chain.of(descent.leaps().into()), chain.of(0.0));
    let memory = match chain.is_settling {
        true => [1.0, f64::from(descent.levels).recip(), 1.0].map(|value| chain.of(value)),
        false => [
            chain.local(NEXT),
            (chain.recall(Memory, STRIDE) * growth).min(chain.of(1.0)),
            chain.recall(Memory, CALLS) + calls,
        ],
    };
    chain.set_local(GAIN, chain.slope());
    for (i, value) in memory.into_iter().enumerate() {
        chain.store(Spare, i, value);
    }
    true
}
