//! `langevin verify` and `bench`: the GPU beside the CPU.

use langevin::diagnostics::{fixed, significant};
use langevin::{
    BackendChoice, Comparison, Hardware, Precision, Processor, Result, Settings, Throughput,
};
use serde_json::json;

use super::Printed;
use super::args::JobArgs;
use super::table::{name, table};

/// With `--backend cpu`, it is the CPU's f32 that is held to its f64.
pub fn verify(job: &JobArgs, settings: &Settings) -> Result<Printed> {
    let model = job.source.model()?;
    let mut hardware = job.hardware().for_model(&model)?;
    let is_handwritten = Hardware::default().for_model(&model)?.backend != BackendChoice::Auto;
    if hardware.backend == BackendChoice::Auto {
        hardware.backend = BackendChoice::Gpu;
    }
    let processor = Processor::open(&hardware)?;
    let checks = langevin::verify(&model, &processor, settings)?;
    let passed = checks.iter().all(|check| check.passed);
    let adapter = processor.adapter().map(|adapter| adapter.name.as_str());
    let row = |check: &Comparison| {
        let result = if check.passed { "ok" } else { "FAILED" };
        let [error, tolerance] = [check.error, check.tolerance].map(|value| significant(value, 2));
        [check.name.clone(), result.into(), check.cases.to_string(), error, tolerance]
    };
    let text = || {
        let lines = table(["", "", "cases", "worst error", "tolerance"], 2, checks.iter().map(row));
        let verdict = match passed {
            true if is_handwritten => "The gradient agrees with the log density.",
            false if is_handwritten => "The gradient does not agree with the log density.",
            true => "It agrees with the reference.",
            false => {
                "It does not agree with the reference: sample this model with `--precision f64`."
            }
        };
        let reference = if is_handwritten { "finite differences" } else { "the CPU in f64" };
        format!("{} against {reference}\n\n{lines}\n{verdict}\n", adapter.unwrap_or("The CPU"))
    };
    let value = json!({ "adapter": adapter, "passed": passed, "checks": checks });
    Ok(Printed { is_trusted: passed, ..Printed::of(job.json, &value, text) })
}

pub fn bench(job: &JobArgs, chains: &[usize], settings: &Settings) -> Result<Printed> {
    let model = job.source.model()?;
    let rows =
        langevin::bench(&model, &processors(job.hardware().for_model(&model)?)?, chains, settings)?;
    if rows.iter().any(|row| row.software_adapter) {
        super::terminal::say(
            "note: a software adapter runs on the CPU; its speed says nothing of a GPU's",
        );
    }
    let row = |row: &Throughput| {
        [
            name(row.backend),
            row.adapter.clone().unwrap_or_default(),
            name(row.precision),
            row.chains.to_string(),
            fixed(row.chain_steps_per_second, 0),
        ]
    };
    let header = ["backend", "adapter", "precision", "chains", "chain-steps/s"];
    Ok(Printed::of(job.json, &json!({ "rows": rows }), || table(header, 3, rows.iter().map(row))))
}

/// The CPU in both precisions and the best adapter, less what the flags rule out.
fn processors(mut hardware: Hardware) -> Result<Vec<Processor>> {
    let (backend, precision) = (hardware.backend, hardware.precision);
    if backend == BackendChoice::Auto && precision != Precision::F64 {
        match langevin::adapters().is_empty() {
            true => super::terminal::say("note: no adapter was found, so only the CPU is timed"),
            false => hardware.backend = BackendChoice::Gpu,
        }
    }
    let chosen = Processor::open(&hardware)?;
    let is_wanted = |&each: &Precision| {
        backend != BackendChoice::Gpu && [Precision::Auto, each].contains(&precision)
    };
    let cpus = [Precision::F32, Precision::F64].into_iter().filter(is_wanted);
    Ok(cpus.map(|each| chosen.cpu(each)).chain(chosen.adapter().map(|_| chosen.clone())).collect())
}
