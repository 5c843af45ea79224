//! `langevin eval`, `shader` and `devices`.

use std::path::Path;

use langevin::diagnostics::significant;
use langevin::{Adapter, BackendChoice, ChainState, Hardware, Precision, Processor, Result};
use serde_json::json;

use super::args::{JobArgs, SampleArgs};
use super::table::table;
use super::{Printed, files};

pub fn eval(job: &JobArgs, at: Option<&Path>) -> Result<Printed> {
    let model = job.source.model()?;
    let mut hardware = job.hardware().for_model(&model)?;
    if hardware.backend != BackendChoice::Gpu && hardware.adapter.is_none() {
        hardware.backend = BackendChoice::Cpu;
        if hardware.precision == Precision::Auto {
            hardware.precision = Precision::F64;
        }
    }
    let points = at.map_or_else(|| Ok(vec![vec![0.0; model.dim()]]), files::points)?;
    let states = langevin::evaluate(&model, &Processor::open(&hardware)?, &points)?;
    let value = json!({
        "dim": model.dim(),
        "log_density": Vec::from_iter(states.iter().map(|state| state.log_density)),
        "gradient": Vec::from_iter(states.iter().map(|state| &state.gradient)),
    });
    let lines = |ChainState { log_density, gradient, .. }: &ChainState| {
        let gradient: Vec<_> = gradient.iter().map(|&slope| significant(slope, 8)).collect();
        format!("log density  {log_density}\ngradient     {}\n", gradient.join(" "))
    };
    Ok(Printed::of(job.json, &value, || states.iter().map(lines).collect()))
}

pub fn shader(args: &SampleArgs) -> Result<Printed> {
    let source = langevin::shader(&args.job.source.model()?, &args.settings()?)?;
    Ok(Printed::of(args.job.json, &json!({ "wgsl": source }), || source.clone()))
}

pub fn devices(json: bool) -> Result<Printed> {
    let adapters = langevin::adapters();
    let auto = Hardware::default().choose_adapter()?.map(|adapter| adapter.name);
    let row = |(index, adapter): (usize, &Adapter)| {
        [
            index.to_string(),
            adapter.name.clone(),
            if adapter.is_software { "software" } else { "hardware" }.into(),
            adapter.api.clone(),
            adapter.driver.clone(),
            format!("{} MiB", adapter.max_buffer_bytes >> 20),
            adapter.max_workgroup_threads.to_string(),
            format!("{} KiB", adapter.max_workgroup_bytes >> 10),
        ]
    };
    let text = || {
        let header = ["", "name", "kind", "api", "driver", "buffer", "threads", "shared memory"];
        let list = match adapters.is_empty() {
            true => "No adapter was found.\n".into(),
            false => table(header, 5, adapters.iter().enumerate().map(row)),
        };
        format!(
            "{list}\nFor a large job, `--backend auto` takes {}.\n",
            auto.as_deref().unwrap_or("the CPU")
        )
    };
    Ok(Printed::of(json, &json!({ "adapters": adapters, "auto": auto }), text))
}
