//! A scalar field on a periodic lattice: free, and with a φ⁴ term near its critical point.
//!
//!     cargo run --release --example lattice -- [SIDE] [gpu]

mod pictures;

use std::f64::consts::TAU;

use langevin::ndarray::{ArrayView1, s};
use langevin::{Job, Model, Settings};

fn main() -> pictures::Outcome {
    let (side, settings) = pictures::arguments(32);
    let free = Field::sample(side, 0.1, 0.0, &settings)?;
    let wave = |k: usize| 2.0 - 2.0 * (TAU * k as f64 / side as f64).cos();
    let modes = (0..side * side).map(|k| 1.0 / (0.1 + wave(k / side) + wave(k % side)));
    let exact = modes.sum::<f64>() / (side * side) as f64;
    println!(
        "free field: site variance {:.5}, exactly {exact:.5}",
        free.correlation[side / 2 * (side + 1)]
    );
    assert!((free.correlation[side / 2 * (side + 1)] / exact - 1.0).abs() < 0.03);

    // Integration by parts gives E[φ ∂S/∂φ] = 1 at each site, whatever the action S.
    let interacting = Field::sample(side, -1.0, 1.0, &settings)?;
    println!("φ⁴ field: E[φ ∂S/∂φ] = {:.4}, exactly 1", interacting.virial);
    assert!((interacting.virial - 1.0).abs() < 0.01);

    pictures::save(
        "lattice",
        &[
            ("Free field: one draw", &free.last),
            ("Its covariance with the centre", &free.correlation),
            ("φ⁴ field: one draw", &interacting.last),
            ("Its covariance with the centre", &interacting.correlation),
        ],
    )
}

/// Averages over all draws, which are taken in as they are made.
#[derive(Default)]
struct Field {
    count: f64,
    virial: f64,
    correlation: Vec<f64>,
    last: Vec<f64>,
}

impl Field {
    fn sample(
        side: usize,
        mass2: f64,
        coupling: f64,
        settings: &Settings,
    ) -> langevin::Result<Self> {
        let model =
            Model::from_target(&format!("lattice:side={side},mass2={mass2},coupling={coupling}"))?;
        let mut field = Self::default();
        let job = Job::new(settings).on_draws(|batch| {
            if batch.first_draw == 0 {
                field = Self { correlation: vec![0.0; side * side], ..Self::default() };
            }
            batch.values.rows().into_iter().for_each(|draw| field.add(draw, side, mass2, coupling));
            field.last = batch.values.slice(s![0, -1, ..]).to_vec();
        });
        let run = job.sample(&model)?;
        assert!(run.converged, "{:?}", run.problems);
        field.virial /= field.count;
        field.correlation.iter_mut().for_each(|sum| *sum /= field.count);
        Ok(field)
    }

    fn add(&mut self, draw: ArrayView1<f64>, side: usize, mass2: f64, coupling: f64) {
        let (x, sites) = (draw.to_vec(), side * side);
        // Each draw is seen from another site, as all are alike.
        let origin = self.count as usize * 37 % sites;
        let from = |site: usize, down: usize, across: usize| {
            x[(site / side + down) % side * side + (site + across) % side]
        };
        for i in 0..sites {
            let links = (from(i, 1, 0) - x[i]).powi(2) + (from(i, 0, 1) - x[i]).powi(2);
            self.virial += (links + mass2 * x[i].powi(2) + coupling * x[i].powi(4)) / sites as f64;
            let shift = |step: usize| step + side - side / 2;
            self.correlation[i] += x[origin] * from(origin, shift(i / side), shift(i % side));
        }
        self.correlation[side / 2 * (side + 1)] +=
            x.iter().map(|x| x * x).sum::<f64>() / sites as f64 - x[origin].powi(2);
        self.count += 1.0;
    }
}
