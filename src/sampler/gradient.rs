//! Holding a gradient to finite differences of its log density.

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use super::chains::evaluate;
use super::processor::{Precision, Processor};
use super::settings::Init;
use super::verify::Comparison;
use crate::error::{Error, Result};
use crate::model::Model;

const POINTS: usize = 8;
const TRIED_POINTS: usize = 256;

/// At each point, at most so many coordinates.
const COORDINATES: usize = 256;

/// The steps of the central differences. The best for each derivative counts, as rounding spoils small
/// steps and curvature large ones.
const STEPS: [f64; 9] =
    [1.0, 0.25, 0.0625, 1.0 / 64.0, 1.0 / 256.0, 1.0 / 1024.0, 1e-4, 1e-5, 1e-6];

/// Compares the gradient with finite differences, at valid random points within 2 of the origin. The
/// error is relative, and that of the worst derivative, whose variable [`Comparison::name`] gives.
pub fn check_gradient(model: &Model, processor: &Processor, seed: u64) -> Result<Comparison> {
    let (dim, mut random) = (model.dim(), Xoshiro256PlusPlus::seed_from_u64(seed));
    let mut point = |_| {
        Vec::from_iter((0..dim).map(|_| f64::from(random.random_range(-1f32..1.0)) * Init::RADIUS))
    };
    let mut states =
        evaluate(model, processor, &Vec::from_iter((0..TRIED_POINTS).map(&mut point)))?;
    states.retain(|state| state.log_density.is_finite());
    if states.is_empty() {
        return Err(Error::input(
            "the log density is not finite at any point within 2 of the origin",
            "centre and scale its parameters",
        ));
    }
    states.sort_by(|a, b| b.log_density.total_cmp(&a.log_density));
    let is_single = processor.precision() == Precision::F32;
    let (mut cases, mut worst) = (0, (0.0, 0));
    for (number, state) in states.iter().take(POINTS).enumerate() {
        let size = state.gradient.iter().map(|g| g * g).sum::<f64>().sqrt() / (dim as f64).sqrt();
        let spacing = dim.div_ceil(COORDINATES);
        for i in (number % spacing..dim).step_by(spacing) {
            let moved = STEPS.iter().flat_map(|step| [*step, -step]).map(|step| {
                let mut point = state.position.clone();
                point[i] += step;
                point
            });
            let ends = evaluate(model, processor, &moved.collect::<Vec<_>>())?;
            let slopes = ends.chunks(2).map(|pair| {
                (pair[0].log_density - pair[1].log_density)
                    / (pair[0].position[i] - pair[1].position[i])
            });
            let gap =
                slopes.map(|slope| (slope - state.gradient[i]).abs()).fold(f64::INFINITY, f64::min);
            let error =
                if gap == 0.0 { 0.0 } else { gap / state.gradient[i].abs().max(0.1 * size) };
            cases += 1;
            if error.is_nan() || error > worst.0 {
                worst = (if error.is_nan() { f64::INFINITY } else { error }, i);
            }
        }
    }
    let (error, tolerance) = (worst.0, if is_single { 0.02 } else { 1e-4 });
    let name = format!("finite differences, worst at {}", model.describe(worst.1));
    Ok(Comparison { name, cases, error, tolerance, passed: error <= tolerance })
}
