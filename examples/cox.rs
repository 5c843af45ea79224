//! A log-Gaussian Cox process: the intensity behind counts on a grid, from a Stan program.
//!
//!     cargo run --release --example cox -- [SIDE] [gpu]
//!
//! The data are simulated from the model, so nine in ten of the true values must lie in their 90% intervals.

mod pictures;

use langevin::{Data, Model};
use rand::prelude::*;
use rand_distr::{Normal, Poisson};

const LEVEL: f64 = 0.7;
const KAPPA2: f64 = 0.15;
const NOISE: f64 = 1.2;

fn main() -> pictures::Outcome {
    let ((n, settings), mut rng) = (pictures::arguments(64), StdRng::seed_from_u64(1));
    let truth = simulate(n, &mut rng)?;
    let mut counts = Vec::new();
    for value in &truth {
        counts.push(Poisson::new((LEVEL + value).exp())?.sample(&mut rng));
    }
    let data = Data::default()
        .with_int("n", n as i32)
        .with_real("level", LEVEL)
        .with_real("kappa2", KAPPA2)
        .with_real("noise", NOISE)
        .with_int_array("count", &[n, n], counts.iter().map(|&count| count as i32))?;
    let run =
        langevin::sample(&Model::from_stan(include_str!("models/cox.stan"), &data)?, &settings)?;
    assert!(run.converged, "{:?}", run.problems);

    let covered = run
        .variables
        .iter()
        .zip(&truth)
        .filter(|(cell, truth)| (cell.q5..cell.q95).contains(truth));
    let share = covered.count() as f64 / truth.len() as f64;
    println!("{share:.3} of the 90% intervals hold the truth, after {:.1} s", run.seconds.total);
    // Neighbours err together, so about a third of the cells count.
    assert!((share - 0.9).abs() < 4.0 * (0.09 * 3.0 / truth.len() as f64).sqrt());

    let (means, sds): (Vec<f64>, Vec<f64>) =
        run.variables.iter().map(|cell| (cell.mean, cell.sd)).unzip();
    pictures::save(
        "cox",
        &[
            ("True field", &truth),
            ("Counts", &counts),
            ("Posterior mean", &means),
            ("Posterior sd", &sds),
        ],
    )
}

/// Solves (κ² − Δ) field = noise, by Gauss and Seidel's sweeps.
fn simulate(n: usize, rng: &mut StdRng) -> Result<Vec<f64>, rand_distr::NormalError> {
    let noise: Vec<f64> = Normal::new(0.0, NOISE)?.sample_iter(rng).take(n * n).collect();
    let mut field = vec![0.0; n * n];
    for at in (0..n * n).cycle().take(1000 * n * n) {
        let (i, j) = (at / n, at % n);
        let around = [(i + 1, j), (i + n - 1, j), (i, j + 1), (i, j + n - 1)]
            .map(|(i, j)| field[i % n * n + j % n]);
        field[at] = (noise[at] + around.iter().sum::<f64>()) / (4.0 + KAPPA2);
    }
    Ok(field)
}
