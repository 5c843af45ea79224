//! The draws that the `_rng` functions are made from. Parameters that allow no draw give NaN.

use std::f64::consts::PI;

use rand::distr::Open01;
use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Gamma, Hypergeometric, Poisson, StandardNormal};

use crate::math::scalar::logistic;

/// Strictly between 0 and 1.
pub fn uniform(rng: &mut dyn Rng) -> f64 {
    rng.sample(Open01)
}

pub fn normal(rng: &mut dyn Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// Of rate 1.
pub fn exponential(rng: &mut dyn Rng) -> f64 {
    -uniform(rng).ln()
}

/// A standard logistic draw.
pub fn log_odds(rng: &mut dyn Rng) -> f64 {
    (exponential(rng) / exponential(rng)).ln()
}

/// Of rate 1.
pub fn gamma(rng: &mut dyn Rng, shape: f64) -> f64 {
    Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| gamma.sample(rng))
}

/// The log of a gamma draw, which for a small shape is finite where the draw would be 0.
pub fn log_gamma(rng: &mut dyn Rng, shape: f64) -> f64 {
    gamma(rng, shape + 1.0).ln() - exponential(rng) / shape
}

pub fn chi_square(rng: &mut dyn Rng, degrees: f64) -> f64 {
    2.0 * gamma(rng, 0.5 * degrees)
}

pub fn beta(rng: &mut dyn Rng, a: f64, b: f64) -> f64 {
    logistic(log_gamma(rng, a) - log_gamma(rng, b))
}

pub fn bernoulli(rng: &mut dyn Rng, chance: f64) -> f64 {
    f64::from(uniform(rng) < chance)
}

pub fn binomial(rng: &mut dyn Rng, trials: f64, chance: f64) -> f64 {
    Binomial::new(trials as u64, chance).map_or(f64::NAN, |binomial| binomial.sample(rng) as f64)
}

/// Infinite if the mean is too large for a draw.
pub fn poisson(rng: &mut dyn Rng, mean: f64) -> f64 {
    if mean == 0.0 {
        return 0.0;
    }
    Poisson::new(mean).map_or(f64::INFINITY, |poisson| poisson.sample(rng))
}

/// A Poisson draw whose mean is a gamma draw of this `shape` and `scale`.
pub fn gamma_poisson(rng: &mut dyn Rng, shape: f64, scale: f64) -> f64 {
    let mean = gamma(rng, shape) * scale;
    poisson(rng, mean)
}

pub fn hypergeometric(rng: &mut dyn Rng, draws: f64, successes: f64, failures: f64) -> f64 {
    Hypergeometric::new((successes + failures) as u64, successes as u64, draws as u64)
        .map_or(f64::NAN, |hypergeometric| hypergeometric.sample(rng) as f64)
}

/// An angle about 0, by rejection from a wrapped Cauchy distribution (Best and Fisher, 1979).
pub fn von_mises(rng: &mut dyn Rng, kappa: f64) -> f64 {
    // At either extreme the envelope's constants lose their precision, and the limit is as good.
    if kappa < 1e-8 {
        return PI * (2.0 * uniform(rng) - 1.0);
    } else if kappa > 1e7 {
        return normal(rng) / kappa.sqrt();
    }
    let r = 0.5 / kappa + (1.0 + 0.25 / (kappa * kappa)).sqrt();
    loop {
        let angle = PI * (2.0 * uniform(rng) - 1.0);
        let cosine = (1.0 + r * angle.cos()) / (r + angle.cos());
        let c = kappa * (r - cosine);
        if c * (1.0 - c).exp() >= uniform(rng) {
            return cosine.clamp(-1.0, 1.0).acos().copysign(angle);
        }
    }
}

/// An index, from 0, with a chance in proportion to its weight.
pub fn category(rng: &mut dyn Rng, weights: &[f64]) -> usize {
    let mut left = uniform(rng) * weights.iter().sum::<f64>();
    let reached = weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    });
    // Rounding can leave a little over, which must not go to a category of weight 0.
    reached.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}

/// The counts of categories with these `weights`, each binomial given those before it.
pub fn multinomial(rng: &mut dyn Rng, weights: &[f64], mut trials: i32) -> Vec<i32> {
    let mut remaining = weights.to_vec();
    (1..weights.len()).rev().for_each(|k| remaining[k - 1] += remaining[k]);
    let count = |(weight, remaining): (&f64, f64)| {
        let count = binomial(rng, trials.into(), (weight / remaining).min(1.0)) as i32;
        trials -= count;
        count
    };
    weights.iter().zip(remaining).map(count).collect()
}
