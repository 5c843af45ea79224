//! Finding a valid point for each chain to start from.

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use super::chains::Chains;
use super::method::Method;
use super::settings::Init;
use crate::backend::Ensemble;
use crate::cpu::points::{Fault, find_fault};
use crate::error::{Error, Result};

/// Draws for each chain before it is given up.
const ATTEMPTS: usize = 100;

/// Places `count` chains, each within `widening` times the radius. False if starts are valid only in f64.
pub fn start(
    chains: &mut Chains,
    method: &Method,
    count: usize,
    seed: u64,
    widening: impl Fn(usize) -> f64,
) -> Result<bool> {
    let model = chains.model.clone();
    let (given, radius) = match &method.settings.init {
        Init::Radius(radius) => (vec![None; model.dim()], *radius),
        Init::Values(values) => (model.frontend.unconstrain(values)?, Init::RADIUS),
        Init::Points(points) => (points.iter().flatten().copied().map(Some).collect(), 0.0),
    };
    let is_random = radius > 0.0 && given.contains(&None);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut positions = vec![0.0; count * model.dim()];
    let mut invalid: Vec<usize> = (0..count).collect();
    let mut ensemble = Ensemble::default();
    for _ in 0..if is_random { ATTEMPTS } else { 1 } {
        for &chain in &invalid {
            let (first, dim) = (chain * model.dim(), model.dim());
            for (i, x) in positions[first..][..dim].iter_mut().enumerate() {
                let [lower, upper] = method
                    .penalty
                    .as_ref()
                    .map_or([f64::NEG_INFINITY, f64::INFINITY], |penalty| penalty.bounds[i]);
                // The range of starts shrinks and moves to fit a box.
                let radius = (radius * widening(chain)).min((upper - lower) / 2.0);
                let centre = 0f64.max(lower + radius).min(upper - radius);
                *x = given[(first + i) % given.len()]
                    .unwrap_or_else(|| centre + radius * rng.random_range(-1.0..1.0));
            }
        }
        chains.place(&positions, &vec![0.0; count])?;
        ensemble = chains.read()?;
        invalid.retain(|&chain| !ensemble.is_valid(chain));
        if invalid.is_empty() {
            break;
        }
    }
    // A constant that is not finite spoils every point, though the chains never see it.
    if !model.density.offset.is_finite() {
        let cause = format!("no start is valid: a constant term is {}", model.density.offset);
        return Err(Error::input(cause, "look for data outside the support of its distribution"));
    }
    if invalid.len() < count {
        let valid = (0..count).filter(|&chain| ensemble.is_valid(chain)).cycle();
        if !invalid.is_empty() {
            chains.restore(&ensemble.select(valid.take(count)))?;
        }
        return Ok(true);
    }
    let fault = match model.density.user_shader() {
        Some(_) => Some(Fault::LogDensity(0)),
        None => find_fault::<f64>(&model.density, &positions[..model.dim()]),
    };
    let (site, what) = match fault {
        None => return Ok(false),
        Some(Fault::LogDensity(site)) => (site, "the log density".into()),
        Some(Fault::Gradient(site, i)) => {
            (site, format!("the derivative in `{}`", model.describe(i)))
        }
    };
    let tried =
        if is_random { format!("{} random starts", ATTEMPTS * count) } else { "the start".into() };
    Err(model.frontend.blame(
        site,
        format!("no valid start: {what} is not finite at {tried}"),
        "declare bounds that keep each argument in its domain, check the data against the support, \
         or give valid values with `--init`"
            .into(),
    ))
}
