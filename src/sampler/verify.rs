//! Holding a processor to the f64 CPU reference, on one model.

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use serde::Serialize;

use super::chains::ChainState;
use super::family::Sampler;
use super::gradient::check_gradient;
use super::processor::{Precision, Processor};
use super::settings::Settings;
use super::warmup::Typical;
use crate::adapt::Metric;
use crate::error::Result;
use crate::gpu::Device;
use crate::kernel::Trajectory;
use crate::model::Model;
use crate::rng;

/// The first leap is MALA's, and the second has friction, so the step runs all of the kernel.
const LEAPS: u32 = 2;

const RANDOM_COUNTERS: usize = 1024;

/// A log density may be off by this share of its size, plus as much of the dimension: f32 rounds at
/// 6e-8, and sums and special functions lose a little more.
const LOG_DENSITY_SHARE: f64 = 1e-5;

/// Whitened by the tuned metric, gradients and moves are about 1 in each coordinate.
const WHITENED_ERROR: f64 = 1e-2;

/// One line of [`verify`].
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// What was compared.
    pub name: String,
    /// How many cases.
    pub cases: usize,
    /// The greatest difference among them.
    pub error: f64,
    /// The greatest that passes.
    pub tolerance: f64,
    /// Whether it passed.
    pub passed: bool,
}

/// Compares `processor` with the CPU in f64, where a short warm-up on the CPU leaves the chains:
/// random words, log densities, gradients, and one step with its log ratio and its decision. Of
/// `settings` it takes the sampler, its options and the seed.
///
/// A hand-written gradient runs on only one back end, so it is held to finite differences instead.
pub fn verify(
    model: &Model,
    processor: &Processor,
    settings: &Settings,
) -> Result<Vec<Comparison>> {
    let (reference, seed) = (processor.cpu(Precision::F64), settings.seed.unwrap_or(1));
    let mut comparisons = Vec::from_iter(processor.device().map(|d| words(d, seed)).transpose()?);
    if model.density.callee().is_some() {
        comparisons.push(check_gradient(model, processor, seed)?);
        return Ok(comparisons);
    }
    let mut typical = Typical::find(model, processor, settings, seed)?;
    typical.ensemble.positions.iter_mut().for_each(|x| *x = f64::from(*x as f32));
    let (metric, mut trajectory, points) =
        (&typical.metric, typical.trajectory, typical.ensemble.points());
    if settings.method() == Sampler::Auto {
        trajectory = Trajectory { leaps: [LEAPS; 2], friction: 1.0, ..trajectory };
    }
    let states = |processor: &Processor| -> Result<[Vec<ChainState>; 2]> {
        let mut chains = typical.on(processor, points.len(), seed)?;
        let before = chains.state()?;
        chains.advance(1, &trajectory)?;
        Ok([before, chains.state()?])
    };
    let ([expected, expected_next], [found, found_next]) =
        (states(&reference)?, states(processor)?);

    let size = |state: &ChainState| (state.log_density - typical.engine.program.offset).abs();
    let rounding =
        LOG_DENSITY_SHARE * (expected.iter().map(size).fold(1.0, f64::max) + model.dim() as f64);
    let ratio_tolerance = 2.0 * rounding + WHITENED_ERROR;
    let before = || expected.iter().zip(&found);
    let after = || expected_next.iter().zip(&found_next);
    // A decision may differ only where the ratios lie on either side of its uniform.
    let decisions = (0..points.len()).map(|chain| {
        let (a, b) = (&expected_next[chain], &found_next[chain]);
        let agree = (a.position == points[chain]) == (b.position == points[chain]);
        let log_uniform = rng::accept_uniform(seed, chain as u32, 0).ln();
        (agree, (a.log_ratio - log_uniform).abs() <= ratio_tolerance)
    });
    let decisions: Vec<(bool, bool)> = decisions.collect();
    let moves = after().zip(&decisions).filter(|(_, decision)| decision.0);

    comparisons.extend([
        compare("log density", rounding, before().map(|(a, b)| a.log_density - b.log_density)),
        compare("gradient", WHITENED_ERROR, before().map(|(a, b)| gradient_error(metric, a, b))),
        compare(
            "log ratio",
            ratio_tolerance,
            after().map(|(a, b)| ratio_error(a.log_ratio, b.log_ratio)),
        ),
        compare(
            "decision",
            0.0,
            decisions.iter().map(|&(agree, is_close)| f64::from(!agree && !is_close)),
        ),
        compare(
            "next position",
            WHITENED_ERROR,
            moves.map(|((a, b), _)| position_error(metric, a, b)),
        ),
    ]);
    Ok(comparisons)
}

fn compare(name: &'static str, tolerance: f64, errors: impl Iterator<Item = f64>) -> Comparison {
    let errors: Vec<f64> = errors.map(f64::abs).collect();
    let error = errors.iter().copied().max_by(f64::total_cmp).unwrap_or(f64::NAN);
    Comparison {
        name: name.into(),
        cases: errors.len(),
        error,
        tolerance,
        passed: error <= tolerance,
    }
}

/// The generator's published vectors, and random counters against the CPU's words.
fn words(device: &Device, seed: u64) -> Result<Comparison> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut cases = rng::PUBLISHED.to_vec();
    cases.extend((0..RANDOM_COUNTERS).map(|_| {
        let [counter, key] = random.random();
        [counter, key, rng::words(counter, key)]
    }));
    let inputs: Vec<_> = cases.iter().map(|&[counter, key, _]| [counter, key]).collect();
    let found = device.random_words(&inputs)?;
    let errors = cases.iter().zip(found).map(|(case, words)| f64::from(case[2] != words));
    Ok(compare("random words", 0.0, errors))
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn gradient_error(metric: &Metric, a: &ChainState, b: &ChainState) -> f64 {
    let whiten = |gradient: &[f64]| metric.whiten_gradients(metric.columns(gradient));
    let size = whiten(&a.gradient).norm_l2() / (a.gradient.len() as f64).sqrt();
    greatest(whiten(&difference(&a.gradient, &b.gradient)).col(0).iter()) / size.max(1.0)
}

fn position_error(metric: &Metric, a: &ChainState, b: &ChainState) -> f64 {
    greatest(metric.whiten(metric.columns(&difference(&a.position, &b.position))).col(0).iter())
}

/// The greatest magnitude, or NaN if any is.
fn greatest<'a>(values: impl Iterator<Item = &'a f64>) -> f64 {
    values.map(|value| value.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// Below the least uniform, all ratios mean the same: a sure rejection.
fn ratio_error(a: f64, b: f64) -> f64 {
    const SURE_REJECTION: f64 = -22.0;
    let [a, b] = [a, b].map(|x| if x.is_finite() { x.max(SURE_REJECTION) } else { SURE_REJECTION });
    a - b
}
