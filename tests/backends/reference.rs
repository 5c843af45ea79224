//! The example models against long runs and gradients of CmdStan 2.39, recorded in `reference/`.
//!
//! The slow cases read the data that is not in the repository from the folder `LANGEVIN_DATA`.

use std::path::{Path, PathBuf};

use langevin::{BackendChoice, Data, Hardware, Model, Settings};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{assert_near, by_precision, converged, gpu, open, settings};

#[derive(Deserialize)]
struct Moments {
    mean: Vec<f64>,
    sd: Vec<f64>,
}

#[derive(Deserialize)]
struct Gradients {
    points: Vec<Vec<f64>>,
    log_density: Vec<f64>,
    gradient: Vec<Vec<f64>>,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn recorded<T: DeserializeOwned>(file: &str) -> T {
    let text = std::fs::read_to_string(root().join("tests/backends/reference").join(file));
    serde_json::from_str(&text.unwrap()).unwrap()
}

pub fn model(name: &str) -> Model {
    let program = root().join(format!("examples/models/{name}.stan"));
    let mut data = program.with_extension("json");
    if !data.exists() {
        let folder = std::env::var_os("LANGEVIN_DATA").expect("`tests/slow.sh` sets LANGEVIN_DATA");
        data = PathBuf::from(folder).join(format!("{name}.json"));
    }
    Model::from_stan_file(program, &Data::from_json_file(data).unwrap()).unwrap()
}

fn assert_gradients(model: &Model, hardware: &Hardware, expected: &Gradients) {
    let found = langevin::evaluate(model, &open(hardware), &expected.points).unwrap();
    let share = by_precision(hardware, 1e-4, 1e-8);
    for (i, state) in found.iter().enumerate() {
        // Stan drops constants.
        let rise = expected.log_density[i] - expected.log_density[0];
        let tolerance = share * expected.log_density[i].abs();
        assert_near("log density", state.log_density - found[0].log_density, rise, tolerance);
        let size = expected.gradient[i].iter().fold(0.0, |size, slope| slope.abs().max(size));
        for (&found, &slope) in state.gradient.iter().zip(&expected.gradient[i]) {
            assert_near(
                "gradient",
                found,
                slope,
                share * by_precision(hardware, size, slope.abs()),
            );
        }
    }
}

/// At an ESS of 10,000, 0.05 sd is five standard errors of a mean. The sd of a variable with long
/// tails needs ten times that to be as sure.
fn assert_moments(name: &str, model: &Model, settings: Settings) {
    let min_ess = Some(if name == "schools" { 100_000.0 } else { 10_000.0 });
    let expected: Moments = recorded(&format!("{name}.json"));
    let run = converged(model, &Settings { min_ess, ..settings });
    assert_eq!(run.variables.len(), expected.mean.len());
    for ((variable, &mean), &sd) in run.variables.iter().zip(&expected.mean).zip(&expected.sd) {
        assert_near(&format!("mean of {}", variable.name), variable.mean, mean, 0.05 * sd);
        assert_near(&format!("sd of {}", variable.name), variable.sd, sd, 0.05 * sd);
    }
}

fn check(name: &str, hardware: &Hardware) {
    let model = model(name);
    assert_gradients(&model, hardware, &recorded(&format!("{name}.gradient.json")));
    assert_moments(name, &model, settings(hardware));
}

pub fn gauss(hardware: &Hardware) {
    check("gauss", hardware);
}

pub fn schools(hardware: &Hardware) {
    check("schools", hardware);
}

pub fn logistic(hardware: &Hardware) {
    check("logistic", hardware);
}

pub fn multilevel(hardware: &Hardware) {
    check("multilevel", hardware);
}

pub fn garch(hardware: &Hardware) {
    check("garch", hardware);
}

/// A software adapter would take hours to sample it.
pub fn biglogistic(hardware: &Hardware) {
    if hardware.backend == BackendChoice::Cpu {
        return check("biglogistic", hardware);
    }
    let model = model("biglogistic");
    assert_gradients(&model, hardware, &recorded("biglogistic.gradient.json"));
    gpu::assert_verified(&model, hardware);
}

/// Its gradient is held to Richardson's extrapolation of differences in f64.
pub fn pima(hardware: &Hardware) {
    let (model, moments) = (model("pima"), recorded::<Moments>("pima.json"));
    let point: Vec<f64> =
        moments.mean.iter().zip(&moments.sd).map(|(mean, sd)| mean + sd).collect();
    let slope = |i: usize| {
        let value = |by: f64| {
            let mut moved = point.clone();
            moved[i] += by;
            model.evaluate(&moved).unwrap().0
        };
        let step = 2e-3 * moments.sd[i];
        (8.0 * (value(step) - value(-step)) - value(2.0 * step) + value(-2.0 * step))
            / (12.0 * step)
    };
    let gradient = vec![(0..point.len()).map(slope).collect()];
    let log_density = vec![model.evaluate(&point).unwrap().0];
    assert_gradients(&model, hardware, &Gradients { points: vec![point], log_density, gradient });
    let sampler = langevin::Sampler::Mala;
    assert_moments("pima", &model, Settings { chains: Some(4096), sampler, ..settings(hardware) });
}
