//! Whether a population has missed the narrow part of its target.

use faer::Mat;

use crate::adapt::quantile;
use crate::backend::Ensemble;
use crate::error::Result;
use crate::sampler::chains::Chains;
use crate::sampler::checks::{GRADIENT_TAIL_LIMIT, allowing_for_cliffs, gradient_tail};
use crate::sampler::evidence::STEEPEST;
use crate::sampler::warmup::{Peak, Survey, WarmUp};

/// The particles whose gradients are looked at, and the fewest that tell anything of a mode.
const MOST_JUDGED: usize = 16_384;
const LEAST_JUDGED: usize = 32;

/// The share of a probe that may be steeper than all but a thousandth of the population. Chance allows
/// the share of so many particles more.
const MOST_BEYOND: f64 = 0.008;
const BY_CHANCE: f64 = 4.0;

struct Steepness {
    /// The squared whitened gradient of each particle.
    squares: Vec<f64>,
    /// The worst gradient tail of a mode, under its own metric.
    within_modes: f64,
}

/// No Gaussian has a gradient tail above this.
fn suspect_tail(dim: usize) -> f64 {
    3.0 + 9.0 / (dim as f64).sqrt()
}

impl Survey {
    /// The problem, if any, of a funnel among the particles of `ensemble`.
    ///
    /// Modes may differ in steepness by right, but the survey may also have cut a funnel into several. A
    /// probe tells which: only in a funnel does it find steeper places than the population has.
    pub(super) fn funnel(&self, mover: &mut WarmUp, ensemble: &Ensemble) -> Result<Option<String>> {
        let found = self.steepness(ensemble, mover.chains);
        let mut is_funnel = found.within_modes > GRADIENT_TAIL_LIMIT;
        let tail = gradient_tail(&found.squares).max(found.within_modes);
        if !is_funnel && tail > suspect_tail(ensemble.dim) {
            let probed = self.steepness(&mover.probe(ensemble)?, mover.chains);
            let edge = quantile(found.squares.iter().copied(), 0.999);
            let beyond = probed.squares.iter().filter(|&&square| square > edge).count();
            let allowed = MOST_BEYOND + BY_CHANCE / found.squares.len() as f64;
            is_funnel = probed.within_modes > GRADIENT_TAIL_LIMIT
                || beyond as f64 > allowed * probed.squares.len() as f64;
        }
        Ok(is_funnel.then(|| {
            "the target is far steeper in some places than in others, as in a funnel, so its narrow part is \
             missed. Write hierarchical parameters in non-centred form"
                .into()
        }))
    }

    fn steepness(&self, ensemble: &Ensemble, Chains { model, metric, .. }: &Chains) -> Steepness {
        let ensemble = ensemble
            .select((0..ensemble.chains()).step_by(ensemble.chains().div_ceil(MOST_JUDGED)));
        let owners = self.owners(&ensemble.positions);
        let gradients = metric.raw_gradients(metric.columns(&ensemble.gradients));
        let tail = |(index, mode): (usize, &Peak)| {
            let own =
                Vec::from_iter((0..owners.len()).filter(|&particle| owners[particle] == index));
            let own = Mat::from_fn(ensemble.dim, own.len(), |i, j| gradients[(i, own[j])]);
            let own = mode.metric.whiten_gradients(own);
            let squares = Vec::from_iter(own.col_iter().map(|gradient| gradient.squared_norm_l2()));
            if squares.len() < LEAST_JUDGED { 0.0 } else { gradient_tail(&squares) }
        };
        let worst = self.modes.iter().enumerate().map(tail).fold(0.0, f64::max);
        let squares = Vec::from_iter(
            (0..ensemble.chains()).map(|particle| ensemble.squared_gradient(particle)),
        );
        let mut order = Vec::from_iter(0..squares.len());
        order.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        let steepest = order.iter().take(STEEPEST).map(|&particle| ensemble.position(particle));
        Steepness { within_modes: allowing_for_cliffs(worst, model, metric, steepest), squares }
    }
}
