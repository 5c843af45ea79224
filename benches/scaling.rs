//! The optimal scaling of MALA and the random walk (Roberts and Rosenthal 1998), for `benches/compare.sh`.
//!
//! On a standard normal a coordinate's lag-one autocorrelation ρ is 1 less half its mean squared jump,
//! and an effective draw takes about (1 + ρ)/(1 − ρ) steps.

use langevin::{Chains, Hardware, Metric, Model, Processor, Sampler, Settings, Trajectory};
use rand::prelude::*;
use rand_distr::StandardNormal;
use serde_json::json;

const CHAINS: usize = 1024;
const STEPS: usize = 4;

fn main() -> langevin::Result<()> {
    let (processor, mut rng) = (Processor::open(&Hardware::default())?, StdRng::seed_from_u64(1));
    let mut rows = Vec::new();
    for dim in [16, 64, 256, 1024, 4096] {
        let model = Model::from_target(&format!("normal:dim={dim}"))?;
        let mut draw = |_| (0..dim).map(|_| rng.sample(StandardNormal)).collect();
        let starts: Vec<Vec<f64>> = (0..CHAINS).map(&mut draw).collect();
        for (sampler, power) in [(Sampler::Mala, 1.0 / 6.0), (Sampler::Rwm, 0.5)] {
            let settings = Settings { sampler, seed: Some(1), ..Settings::default() };
            // Each step size gets the same random numbers, so the curve is smooth.
            for length in (0..14).map(|i| {
                if sampler == Sampler::Mala {
                    0.9 + 0.1 * f64::from(i)
                } else {
                    0.8 + 0.25 * f64::from(i)
                }
            }) {
                let mut chains = Chains::with_settings(
                    &model,
                    &processor,
                    &starts,
                    &Metric::unit(dim),
                    &settings,
                )?;
                let trajectory = Trajectory::mala(length / (dim as f64).powf(power));
                let (mut acceptance, mut rho, mut last) = (0.0, 1.0, starts.concat());
                for _ in 0..STEPS {
                    acceptance += chains.advance(1, &trajectory)? / STEPS as f64;
                    let next = chains.state()?.into_iter().flat_map(|chain| chain.position);
                    for (last, next) in last.iter_mut().zip(next) {
                        rho -= (next - std::mem::replace(last, next)).powi(2)
                            / (2 * STEPS * CHAINS * dim) as f64;
                    }
                }
                rows.push(json!({ "sampler": sampler, "dim": dim, "acceptance": acceptance, "steps": (1.0 + rho) / (1.0 - rho) }));
            }
        }
    }
    println!("{}", json!({ "rows": rows }));
    Ok(())
}
