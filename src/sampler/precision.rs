//! Whether single precision can be trusted with a model, judged against f64 where the chains are.

use super::chains::{Chains, evaluate};
use super::processor::Precision;
use crate::error::Result;

/// The chains that are compared.
const POINTS: usize = 64;

/// Rounding noise in the log density with this standard deviation is harmless; 0.7 is ruinous.
const MOST_NOISE: f64 = 0.1;

/// The most that the log density may change from one f32 position to the next.
const MOST_GRAIN: f64 = 0.3;

/// Why the chains' precision changes the answer, if it does.
pub fn rounding_fault(chains: &mut Chains) -> Result<Option<String>> {
    if chains.processor.precision() == Precision::F64 {
        return Ok(None);
    }
    let ensemble = chains.read()?;
    let chosen = ensemble.select(0..ensemble.chains().min(POINTS));
    let exact = evaluate(&chains.model, &chains.processor.cpu(Precision::F64), &chosen.points())?;
    let errors = exact.iter().zip(&chosen.tallies).map(|(e, t)| e.log_density - t.log_density);
    let noise = deviation(errors.collect());
    if noise.is_nan() || noise > MOST_NOISE {
        return Ok(Some(format!("rounding puts noise of {noise:.2} in the log density")));
    }
    for i in 0..chosen.dim {
        let size =
            exact.iter().map(|state| state.position[i].abs()).sum::<f64>() / exact.len() as f64;
        let slope = deviation(exact.iter().map(|state| state.gradient[i]).collect());
        if f64::from(f32::EPSILON) * size * slope > MOST_GRAIN {
            return Ok(Some(format!(
                "coordinate {} is too narrow for its size, {size:.3e}",
                i + 1
            )));
        }
    }
    Ok(None)
}

/// Whether the chains' precision rejects points that chains in f64 go to. The chains lose their place.
pub fn validity_fault(chains: &mut Chains, step_size: f64) -> Result<Option<String>> {
    const ROUNDS: usize = 8;
    if chains.processor.precision() == Precision::F64 {
        return Ok(None);
    }
    let ensemble = chains.read()?;
    let starts = ensemble.select(0..ensemble.chains().min(POINTS)).points();
    let processor = chains.processor.cpu(Precision::F64);
    let mut exact = Chains::new(&chains.model, &processor, &starts, &chains.metric, 0)?;
    let mut refused = 0;
    for _ in 0..ROUNDS {
        exact.advance(2, step_size)?;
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
