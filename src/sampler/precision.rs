//! Whether single precision can be trusted with a model, judged against f64 where the chains are.

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use super::chains::{ChainState, Chains, evaluate};
use super::processor::Precision;
use crate::adapt::median;
use crate::error::Result;
use crate::kernel::Trajectory;

/// The chains that are compared.
const POINTS: usize = 64;

/// Rounding noise in the log density with this standard deviation is harmless; 0.7 is ruinous.
const MOST_NOISE: f64 = 0.1;

/// The greatest gap between f32 positions, as a share of the coordinate's conditional sd.
const MOST_GRAIN: f64 = 0.3;

/// Why the chains' precision changes the answer, if it does. Only a sampler that `is_exact` uses the log
/// density.
pub fn rounding_fault(chains: &mut Chains, is_exact: bool) -> Result<Option<String>> {
    if chains.processor.precision() == Precision::F64 {
        return Ok(None);
    }
    let chosen = chains.read_first(POINTS)?;
    let reference = chains.processor.reference(&chains.model);
    let exact = evaluate(&chains.model, &reference, &chosen.points())?;
    let errors = exact.iter().zip(&chosen.tallies).map(|(e, t)| e.log_density - t.log_density);
    let noise = match reference.precision() {
        Precision::F64 => deviation(errors.collect()),
        // With nothing to compare, the noise is at least that of the last bits.
        _ => 2.0 * f64::from(f32::EPSILON) * median(chosen.log_densities()).abs(),
    };
    if is_exact && (noise.is_nan() || noise > MOST_NOISE) {
        return Ok(Some(format!("rounding puts noise of {noise:.2} in the log density")));
    }
    // The spread of the chains is no guide to a coordinate's width, as rounding may have frozen it.
    // Its curvature is: random signs make the other coordinates' share average out.
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut nudge =
        |x: &f64| x + x * f64::from(f32::EPSILON) * if rng.random() { 1.0 } else { -1.0 };
    let nudged: Vec<Vec<f64>> =
        exact.iter().map(|e| e.position.iter().map(&mut nudge).collect()).collect();
    let nudged = evaluate(&chains.model, &reference, &nudged)?;
    for i in 0..chosen.dim {
        let bend = |(a, b): (&ChainState, &ChainState)| {
            (a.gradient[i] - b.gradient[i]) * (b.position[i] - a.position[i])
        };
        if median(exact.iter().zip(&nudged).map(bend)) > MOST_GRAIN * MOST_GRAIN {
            let (name, size) = (chains.model.describe(i), exact[0].position[i]);
            return Ok(Some(format!(
                "`{name}` is too narrow for its unconstrained size, {size:.3e}"
            )));
        }
    }
    Ok(None)
}

/// How far the chains' log densities fall short of those in f64, on average. An evidence is off by as much.
pub fn shortfall(chains: &mut Chains) -> Result<f64> {
    let (chosen, model) = (chains.read_first(4 * POINTS)?, &chains.model);
    let exact = evaluate(model, &chains.processor.reference(model), &chosen.points())?;
    let gaps = exact
        .iter()
        .zip(chosen.log_densities())
        .map(|(e, own)| e.log_density - model.density.offset - own);
    Ok(gaps.filter(|gap| gap.is_finite()).sum::<f64>() / exact.len() as f64)
}

/// Whether the chains' precision rejects points that chains in f64 go to. The chains lose their place.
pub fn validity_fault(chains: &mut Chains, trajectory: &Trajectory) -> Result<Option<String>> {
    const ROUNDS: usize = 8;
    let processor = chains.processor.reference(&chains.model);
    if chains.processor.precision() == processor.precision() {
        return Ok(None);
    }
    let starts = chains.read_first(POINTS)?.points();

    let mut exact = Chains::new(&chains.model, &processor, &starts, &chains.metric, 0)?;
    let mut refused = 0;
    for _ in 0..ROUNDS {
        exact.advance(2, trajectory)?;
        chains.restore(&exact.read()?)?;
        let seen = chains.read()?;
        refused += (0..seen.chains()).filter(|&chain| !seen.is_valid(chain)).count();
    }
    let tried = ROUNDS * starts.len();
    Ok((refused > 0).then(|| format!("{refused} of {tried} valid points are not finite in it")))
}

fn deviation(values: Vec<f64>) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}
