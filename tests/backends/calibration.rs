//! Whether default runs are as sure as they claim to be.

use langevin::{Data, Hardware, Model, Settings};
use rand::prelude::*;
use rand_distr::StandardNormal;

use crate::{assert_near, converged, reference, settings};

const HIERARCHY: &str = "
    data { vector[24] y; }
    parameters { real mu; real<lower=0> tau; real<lower=0> sigma; vector[6] z; }
    model {
      mu ~ normal(0, 2); tau ~ normal(0, 1); sigma ~ lognormal(0, 0.3); z ~ std_normal();
      for (n in 1:24) y[n] ~ normal(mu + tau * z[n % 6 + 1], sigma);
    }";

/// Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018): a draw from
/// the prior has a uniform rank among draws from the posterior of data made from it.
pub fn ranks_of_true_values_are_uniform(hardware: &Hardware) {
    const RUNS: u64 = 640;
    let mut counts = [[0.0; 16]; 9];
    for seed in 0..RUNS {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let mut truth = vec![2.0 * normal(), normal().abs(), (0.3 * normal()).exp()];
        truth.extend((0..6).map(|_| normal()));
        let y = (1..=24).map(|n| truth[0] + truth[1] * truth[3 + n % 6] + truth[2] * normal());
        let model = Model::from_stan(HIERARCHY, &Data::default().with_reals("y", y)).unwrap();
        let run = langevin::sample(&model, &Settings { seed: Some(seed), ..settings(hardware) });
        let draws = run.unwrap().held;
        for (index, (counts, truth)) in counts.iter_mut().zip(truth).enumerate() {
            // The last draws of 63 chains are independent.
            let last = draws.get_index(index).unwrap().iter().rev().take(63);
            counts[last.filter(|&&draw| draw < truth).count() / 4] += 1.0;
        }
    }
    for counts in counts {
        let expected = RUNS as f64 / 16.0;
        let chi_square: f64 =
            counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
        // With 15 degrees of freedom, one in a thousand is above this.
        assert!(chi_square < 37.7, "{chi_square}: {counts:?}");
    }
}

/// Over 400 seeds, a spread has a standard error of 3.5%.
pub fn standard_errors_match_the_spread_over_seeds(hardware: &Hardware) {
    for name in ["schools", "garch"] {
        let model = reference::model(name);
        let run = |seed| converged(&model, &Settings { seed: Some(seed), ..settings(hardware) });
        let runs: Vec<_> = (0..400).map(|seed| run(seed).variables).collect();
        for index in 0..runs[0].len() {
            let average = |of: &dyn Fn(&langevin::diagnostics::Variable) -> f64| {
                runs.iter().map(|variables| of(&variables[index])).sum::<f64>() / runs.len() as f64
            };
            let mean = average(&|variable| variable.mean);
            let spread = average(&|variable| (variable.mean - mean).powi(2)).sqrt();
            let claimed = average(&|variable| variable.mcse_mean.powi(2)).sqrt();
            assert_near(&runs[0][index].name, spread / claimed, 1.0, 0.2);
        }
    }
}
