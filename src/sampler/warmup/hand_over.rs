//! From tuned kinetic chains to another sampler, and its step size.

use super::{Tuner, WarmUp};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::sampler::family::Sampler;

/// A biased sampler's step inflates the variance of a Gaussian by about this share.
const BIAS: f64 = 0.03;

/// And it is at most this share of the kinetic step, which has felt the steep places.
const MARGIN: f64 = 0.7;

/// Steps that move the step size fast, and then steps that average it.
const TUNING_STEPS: [usize; 2] = [16, 48];

/// The step size for a standard normal. For the exact samplers these are the best in many dimensions
/// (Roberts and Rosenthal 2001).
pub fn first_step_size(sampler: Sampler, dim: usize) -> f64 {
    match sampler {
        Sampler::Rwm => 2.38 / (dim as f64).sqrt(),
        _ if sampler.is_exact() => 1.65 / (dim as f64).powf(1.0 / 6.0),
        _ => 2.0 * BIAS.sqrt(),
    }
}

impl WarmUp<'_> {
    /// Starts the run's own sampler from `tuned`.
    pub(super) fn hand_over(&mut self, tuned: &Ensemble) -> Result<()> {
        let (settings, sampler, kinetic) = (self.settings, self.settings.method(), self.tuner);
        self.take_over(tuned)?;
        let step_size = match (settings.step_size, sampler) {
            (Some(fixed), _) => fixed,
            (_, Sampler::Rwm) => kinetic.step_size * 2.38 / (tuned.dim as f64).powf(0.25) / 1.3,
            (_, Sampler::Ensemble | Sampler::Manifold) => first_step_size(sampler, tuned.dim),
            _ if sampler.is_exact() => kinetic.step_size,
            _ => self.biased_step_size(kinetic.step_size)?,
        };
        self.tuner = Tuner::new(settings, step_size);
        self.tuner.width = kinetic.width;
        if settings.step_size.is_some() || sampler.acceptance().is_none() {
            return Ok(());
        }
        let [fast, slow] =
            TUNING_STEPS.map(|steps| steps.min(self.steps_left().unwrap_or(usize::MAX) / 2));
        if settings.blocks.is_empty() {
            (0..fast).try_for_each(|_| self.step(2.0).map(drop))?;
            return self.fix_step_size(slow);
        }
        // The metric is diagonal, so it can hold each block's own step size.
        for gain in
            (0..fast + slow).map(|step| (2.0 * fast as f64 / (step + 1) as f64).min(2.0) / 2.0)
        {
            let rates = self.chains.step_by_block(&self.tuner.trajectory())?;
            let factor = |&block: &u32| {
                (gain * (rates[block as usize] - sampler.acceptance().unwrap_or(0.0))).exp()
            };
            let ensemble = self.chains.read()?;
            self.chains.metric =
                self.chains.metric.rescaled(self.method.kernel.blocks.iter().map(factor));
            self.chains.restore(&ensemble)?;
        }
        Ok(())
    }

    /// Places the chains of `ensemble` under the run's own sampler.
    pub(super) fn take_over(&mut self, ensemble: &Ensemble) -> Result<()> {
        let mut engine = self.method.engine(|| Ok(ensemble.mean()))?;
        // Stable noise jumps so far that no step size keeps a plain drift from overshooting.
        engine.kernel.is_tamed |=
            self.settings.sampler == Sampler::Levy && self.settings.step_size.is_none();
        self.chains.switch(engine, self.counts.most(), ensemble)
    }

    /// A step of size ε inflates a whitened variance by ε²/4 times the mean squared gradient, which is 1
    /// plus the noise of a minibatch.
    fn biased_step_size(&mut self, kinetic: f64) -> Result<f64> {
        let Ensemble { dim, gradients, tallies, .. } = self.chains.read()?;
        let square = |i| {
            gradients.iter().skip(i).step_by(dim).map(|g| g * g).sum::<f64>() / tallies.len() as f64
        };
        let square = (0..dim).map(square).fold(f64::MIN_POSITIVE, f64::max);
        let (plain, most) = (2.0 * (BIAS / square).sqrt(), MARGIN * kinetic);
        Ok(match self.settings.sampler {
            Sampler::Implicit => {
                (plain / (2.0 * self.method.kernel.theta - 1.0).abs().sqrt()).min(kinetic)
            }
            // Taming weakens the drift by h‖g‖, which adds as much to the variance.
            Sampler::TamedUla | Sampler::Levy => {
                (plain / (1.0 + 2.0 * (dim as f64 / square).sqrt()).sqrt()).min(most)
            }
            Sampler::Psgld => plain.min(most) * square.powf(0.25),
            // The noise heats the momentum by ε/2γ times its variance.
            Sampler::Sghmc => {
                let cool =
                    2.0 * BIAS * self.settings.friction.unwrap_or(1.0) / (square - 1.0).max(BIAS);
                cool.min(plain * square.sqrt()).min(most)
            }
            _ => plain.min(most),
        })
    }
}
