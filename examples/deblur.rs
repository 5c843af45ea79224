//! Deblurring an image, with a map of what stays uncertain. The model is written in Rust.
//!
//!     cargo run --release --example deblur -- [SIDE] [gpu]
//!
//! Under a Gaussian prior the posterior mean must be the Wiener filter. Total variation then keeps the edges.
//! Its corner is rounded over 2% of the range of brightness, which lets exact, long trajectories run.

mod pictures;

use std::f64::consts::TAU;
use std::ops::{Add, Mul};

use langevin::{Model, Real, Run, Settings};
use rand::prelude::*;
use rand_distr::StandardNormal;

const NOISE: f64 = 0.03;
const SMOOTHNESS: f64 = 60.0;
const VARIATION: f64 = 15.0;
const ROUNDING: f64 = 0.02;

fn main() -> pictures::Outcome {
    let ((n, settings), mut rng) = (pictures::arguments(128), StdRng::seed_from_u64(1));
    let settings = Settings { draws: Some(150), ..settings };
    let truth: Vec<f64> = (0..n * n)
        .map(|at| scene((at % n) as f64 / n as f64, (at / n) as f64 / n as f64))
        .collect();
    let seen: Vec<f64> =
        blur(&truth, n).iter().map(|x| x + NOISE * rng.sample::<f64, _>(StandardNormal)).collect();

    let smooth = restore(&seen, n, &settings, |squares| 0.5 * SMOOTHNESS * squares)?;
    let errors = smooth
        .variables
        .iter()
        .zip(wiener(&seen, n))
        .map(|(pixel, exact)| ((pixel.mean - exact) / pixel.mcse_mean).powi(2));
    let error = (errors.sum::<f64>() / (n * n) as f64).sqrt();
    println!(
        "Gaussian prior: the means are {error:.2} standard errors from the Wiener filter, after {:.1} s",
        smooth.seconds.total
    );
    assert!(error < 1.3);

    let sharp =
        restore(&seen, n, &settings, |squares| VARIATION * (squares + ROUNDING * ROUNDING).sqrt())?;
    let [smooth_means, means] =
        [&smooth, &sharp].map(|run| Vec::from_iter(run.variables.iter().map(|pixel| pixel.mean)));
    let miss = |image: &[f64]| {
        (image.iter().zip(&truth).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / (n * n) as f64)
            .sqrt()
    };
    println!(
        "rms error: blurred {:.3}, Gaussian prior {:.3}, total variation {:.3}, after {:.1} s",
        miss(&seen),
        miss(&smooth_means),
        miss(&means),
        sharp.seconds.total
    );
    assert!(miss(&means) < miss(&seen));

    let sds: Vec<f64> = sharp.variables.iter().map(|pixel| pixel.sd).collect();
    pictures::save(
        "deblur",
        &[
            ("Blurred and noisy", &seen),
            ("Gaussian prior: mean", &smooth_means),
            ("Total variation: mean", &means),
            ("Total variation: sd", &sds),
        ],
    )
}

/// A ring, a slab and some bars, on a dim ground.
fn scene(x: f64, y: f64) -> f64 {
    match ((x - 0.33).hypot(y - 0.35), x, y) {
        (0.1..0.22, ..) => 0.9,
        (_, 0.62..0.88, 0.15..0.55) => 0.55,
        (_, 0.12..0.88, 0.68..0.88) if (x * x * 9.0).fract() < 0.5 => 0.75,
        _ => 0.15,
    }
}

/// The mean of each 5 × 5 square, on a torus. It serves for numbers and for a model alike.
fn blur<T: Copy + Add<Output = T> + Mul<f64, Output = T>>(image: &[T], n: usize) -> Vec<T> {
    // Each pass blurs along the rows, and transposes.
    let pass = |image: &[T]| -> Vec<T> {
        let near = |at: usize, k: usize| image[at % n * n + (at / n + n + k - 2) % n];
        (0..n * n)
            .map(|at| (near(at, 0) + near(at, 1) + near(at, 2) + near(at, 3) + near(at, 4)) * 0.2)
            .collect()
    };
    pass(&pass(image))
}

/// `penalty` is that of a pixel, from the squared length of its gradient.
fn restore(
    seen: &[f64],
    n: usize,
    settings: &Settings,
    penalty: fn(Real) -> Real,
) -> langevin::Result<Run> {
    let model = Model::build(|model| {
        let image = model.matrix("image", n, n);
        for (at, (blurred, &seen)) in blur(image.elements(), n).into_iter().zip(seen).enumerate() {
            let (i, j) = (at / n, at % n);
            let (down, across) =
                (image[((i + 1) % n, j)] - image[(i, j)], image[(i, (j + 1) % n)] - image[(i, j)]);
            model.add(
                -0.5 * ((blurred - seen) / NOISE).square()
                    - penalty(down.square() + across.square()),
            );
        }
    })?;
    let run = langevin::sample(&model, settings)?;
    assert!(run.converged, "{:?}", run.problems);
    Ok(run)
}

/// The blur and the prior are even along each axis, so Hartley's transform diagonalises both.
fn wiener(seen: &[f64], n: usize) -> Vec<f64> {
    let angle = |k: usize| TAU * (k % n) as f64 / n as f64;
    let pass = |image: &[f64]| -> Vec<f64> {
        let term = |at: usize, j: usize| {
            image[at % n * n + j] * (angle(at / n * j).cos() + angle(at / n * j).sin())
        };
        (0..n * n).map(|at| (0..n).map(|j| term(at, j)).sum::<f64>() / (n as f64).sqrt()).collect()
    };
    let gain = |k: usize| (1.0 + 2.0 * angle(k).cos() + 2.0 * angle(2 * k).cos()) / 5.0;
    let filter = |(at, value): (usize, f64)| {
        let (gain, roughness) =
            (gain(at / n) * gain(at % n), 4.0 - 2.0 * angle(at / n).cos() - 2.0 * angle(at).cos());
        value * gain / (gain * gain + NOISE * NOISE * SMOOTHNESS * roughness)
    };
    pass(&pass(&Vec::from_iter(pass(&pass(seen)).into_iter().enumerate().map(filter))))
}
