//! Particles, their resampling, and the errors of what they estimate.
//!
//! The particles start as independent families, which lie one after another. Systematic resampling keeps
//! that order, and gives each family its due to within one particle. So each family is a run of its own,
//! whose size is its estimate, and the spread among them is the error (Chan and Lai 2013).

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use crate::backend::Ensemble;
use crate::diagnostics::{Draws, Variable};

pub const FAMILIES: usize = 64;

pub type Random = Xoshiro256PlusPlus;

pub struct Population {
    pub dim: usize,
    pub positions: Vec<f64>,
    pub log_densities: Vec<f64>,
    pub families: Vec<u32>,
    /// The log of the product of all mean weights.
    pub log_mass: f64,
    /// What each family has added to that, apart from its size.
    gains: [f64; FAMILIES],
}

/// The weights over the greatest, and the log of that. A log weight that is not finite counts as none.
fn scaled(log_weights: impl Iterator<Item = f64> + Clone) -> (Vec<f64>, f64) {
    let top = log_weights.clone().filter(|x| x.is_finite()).fold(f64::NEG_INFINITY, f64::max);
    (log_weights.map(|x| if x.is_finite() { (x - top).exp() } else { 0.0 }).collect(), top)
}

/// Kish's effective sample size.
pub fn weight_ess(log_weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let (weights, _) = scaled(log_weights);
    let (sum, squares) =
        weights.iter().fold((0.0, 0.0), |(sum, squares), w| (sum + w, squares + w * w));
    if sum > 0.0 { sum * sum / squares } else { 0.0 }
}

impl Population {
    pub fn new(dim: usize, positions: Vec<f64>) -> Self {
        let count = positions.len() / dim;
        let families = (0..count).map(|particle| (particle * FAMILIES / count) as u32).collect();
        Self {
            dim,
            positions,
            log_densities: vec![f64::NAN; count],
            families,
            log_mass: 0.0,
            gains: [0.0; FAMILIES],
        }
    }

    pub fn len(&self) -> usize {
        self.families.len()
    }

    /// Takes the places of chains whose program has this `offset`.
    pub fn follow(&mut self, ensemble: Ensemble, offset: f64) {
        self.log_densities =
            ensemble.tallies.iter().map(|tally| tally.log_density + offset).collect();
        self.positions = ensemble.positions;
    }

    /// Resamples by these weights. False, with nothing changed, if all are zero.
    pub fn resample(
        &mut self,
        log_weights: impl Iterator<Item = f64> + Clone,
        random: &mut Random,
    ) -> bool {
        let ((weights, top), count) = (scaled(log_weights), self.len());
        let mean = weights.iter().sum::<f64>() / count as f64;
        let Some(last) = weights.iter().rposition(|&weight| weight > 0.0) else { return false };
        let (mut chosen, mut due) = (Vec::with_capacity(count), random.random::<f64>());
        for (particle, weight) in weights.iter().enumerate() {
            due += weight / mean;
            chosen.resize((due as usize).min(count), particle);
        }
        chosen.resize(count, last);
        self.positions = chosen
            .iter()
            .flat_map(|&i| &self.positions[i * self.dim..][..self.dim])
            .copied()
            .collect();
        self.log_densities = chosen.iter().map(|&i| self.log_densities[i]).collect();
        self.families = chosen.iter().map(|&i| self.families[i]).collect();
        self.log_mass += top + mean.ln();
        true
    }

    /// Corrects the mass by a region whose own is right: which particles were in it, and which are after
    /// exact moves.
    pub fn rescale(&mut self, before: &[bool], after: &[bool]) {
        for (sign, inside) in [(1.0, before), (-1.0, after)] {
            let families = || self.families.iter().zip(inside).filter(|(_, is_in)| **is_in);
            let count = families().count() as f64;
            families().for_each(|(&family, _)| self.gains[family as usize] += sign / count);
            self.log_mass += sign * count.ln();
        }
    }

    /// The standard error of `log_mass`, which is the relative one of the mass.
    pub fn error(&self) -> f64 {
        let (mut gains, share) = (self.gains, (self.len() as f64).recip());
        for (particle, &family) in self.families.iter().enumerate() {
            gains[family as usize] += share;
            gains[particle * FAMILIES / self.len()] -= share;
        }
        spread(&gains)
    }
}

/// The standard error of the sum of independent `totals`, which have been centred.
fn spread(totals: &[f64]) -> f64 {
    let count = totals.len() as f64;
    (totals.iter().map(|total| total * total).sum::<f64>() * count / (count - 1.0)).sqrt()
}

/// The statistics of `values`, which lie by variable and then particle. Errors come from the families.
pub fn summarise(names: &[String], values: &[f64], families: &[u32]) -> Vec<Variable> {
    let mut draws = Draws::empty(names.to_vec(), families.len(), usize::MAX);
    draws.append(values);
    let count = families.iter().max().map_or(0, |&last| last as usize + 1).max(FAMILIES);
    let with_errors = |(variable, values): (Variable, &[f64])| {
        let mut totals = vec![0.0; count];
        values
            .iter()
            .zip(families)
            .for_each(|(x, &family)| totals[family as usize] += x - variable.mean);
        let mcse_mean =
            if variable.sd == 0.0 { 0.0 } else { spread(&totals) / values.len() as f64 };
        // One family that has become the whole population has no spread to show.
        let most = if families.iter().all(|&family| family == families[0]) {
            1.0
        } else {
            values.len() as f64
        };
        let ess_bulk = (variable.sd / mcse_mean).powi(2);
        Variable { mcse_mean, ess_bulk: if ess_bulk > most { most } else { ess_bulk }, ..variable }
    };
    draws.summarise().into_iter().zip(values.chunks(families.len())).map(with_errors).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_particle_gets_its_due_to_within_one() {
        for seed in 0..50 {
            let random = &mut Random::seed_from_u64(seed);
            let weights: Vec<f64> =
                (0..200).map(|_| (random.random::<f64>() - 0.3).max(0.0).powi(4)).collect();
            let mut population = Population::new(1, (0..200).map(f64::from).collect());
            assert!(population.resample(weights.iter().map(|weight| weight.ln()), random));
            let mean = weights.iter().sum::<f64>() / 200.0;
            assert!((population.log_mass - mean.ln()).abs() < 1e-12);
            for (particle, weight) in (0..).zip(&weights) {
                let copies =
                    population.positions.iter().filter(|&&x| x == f64::from(particle)).count();
                assert!((copies as f64 - weight / mean).abs() < 1.0);
            }
        }
    }
}
