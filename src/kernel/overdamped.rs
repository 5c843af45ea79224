//! One Euler-Maruyama step of time h = ε²/2: x + h c ∇log π + ε z, with options.
//!
//! - Adjusted it is exact, and with c = 0 it is random-walk Metropolis. Unadjusted it is the biased ULA
//!   (Roberts and Tweedie 1996), or on minibatches SGLD (Welling and Teh 2011).
//! - Taming divides the drift by 1 + h‖∇log π‖ (Brosse, Durmus, Moulines and Sabanis 2019).
//! - Student's noise has its own density in the ratio. Stable noise of index α has none, is scaled by
//!   h^(1/α), and is never adjusted (Şimşekli 2017).
//! - With blocks, each step moves the coordinates of one (Tong, Morzfeld and Marzouk 2020).
//!
//! The twin is `shaders/kernel/overdamped.wgsl`.

use fearless_simd::prelude::*;

use super::chain::Slots::{Latest, Noise, Shift};
use super::chain::{Chain, GAIN};
use super::noise::Law;
use super::state::Kept::Gradient;
use crate::math::row::Float;
use crate::math::vector::{exp, log, log1p};

#[inline(always)]
fn is_moving<S: Simd, T: Float>(chain: &Chain<S, T>, i: usize) -> bool {
    chain.kernel.blocks.get(i).is_none_or(|&block| block == chain.step % chain.kernel.turns)
}

/// The drift over ε, as a multiple of the gradient at the position or at the proposal.
#[inline(always)]
fn pull<S: Simd, T: Float>(chain: &Chain<S, T>, at_proposal: bool) -> T::Vector<S> {
    let (half, mut square) = (chain.step_size * T::of(0.5), chain.of(0.0));
    for i in 0..if chain.kernel.is_tamed { chain.dim } else { 0 } {
        if is_moving(chain, i) {
            let gradient =
                if at_proposal { chain.load(Latest, i) } else { chain.recall(Gradient, i) };
            square = gradient.mul_add(gradient, square);
        }
    }
    half * T::of(chain.kernel.drift) / (half * chain.step_size).mul_add(square.sqrt(), T::of(1.0))
}

#[inline(always)]
pub fn before_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) {
    let (step_size, pull) = (chain.step_size, pull(chain, false));
    let scale = match chain.kernel.law {
        Law::Stable(alpha) => {
            exp::<S, T>(log::<S, T>(step_size * step_size * T::of(0.5)) / T::of(alpha))
        }
        _ => step_size,
    };
    for i in 0..chain.dim {
        let shift =
            (step_size * pull).mul_add(chain.recall(Gradient, i), scale * chain.load(Noise, i));
        chain.store(Shift, i, if is_moving(chain, i) { shift } else { chain.of(0.0) });
    }
}

#[inline(always)]
pub fn after_gradient<S: Simd, T: Float>(chain: &mut Chain<S, T>) -> bool {
    let (out, back, mut gain) = (pull(chain, false), pull(chain, true), chain.of(0.0));
    for i in 0..chain.dim {
        // The way back needs noise of −(noise + extra), whose square is greater by `growth`.
        let (noise, latest) = (chain.load(Noise, i), chain.load(Latest, i));
        let extra = out.mul_add(chain.recall(Gradient, i), back * latest);
        let growth = extra * noise.mul_add(T::of(2.0), extra);
        gain += match chain.kernel.law {
            _ if !is_moving(chain, i) => latest.is_finite().select(chain.of(0.0), latest),
            Law::Student(freedom) => {
                log1p::<S, T>(growth / noise.mul_add(noise, T::of(freedom))) * T::of(freedom + 1.0)
            }
            _ => growth,
        };
    }
    chain.set_local(GAIN, gain * T::of(0.5));
    true
}
