//! Chain-steps a second on the CPU and on the best adapter, and the time from Stan text to a step.

use std::path::Path;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use langevin::{
    BackendChoice, Chains, Data, Hardware, Metric, Model, Precision, Processor, Trajectory,
};

/// Each model with a step size at which unpreconditioned MALA moves.
const MODELS: [(&str, f64); 5] =
    [("gauss", 0.12), ("schools", 1.0), ("logistic", 0.05), ("multilevel", 0.03), ("garch", 0.09)];

const CHAINS: usize = 1024;
const STEPS: usize = 20;

fn load(name: &str) -> Model {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("examples/models/{name}.stan"));
    let data = Data::from_json_file(path.with_extension("json")).expect("the example's data");
    Model::from_stan_file(path, &data).expect("the example's program")
}

fn at_origin(model: &Model, processor: &Processor) -> Chains {
    let (starts, metric) = (vec![vec![0.0; model.dim()]; CHAINS], Metric::unit(model.dim()));
    Chains::new(model, processor, &starts, &metric, 1).expect("chains")
}

fn cpu(precision: Precision) -> Processor {
    Processor::open(&Hardware::new(BackendChoice::Cpu, precision)).expect("the CPU")
}

fn steps(criterion: &mut Criterion) {
    let mut processors =
        vec![("cpu f32".into(), cpu(Precision::F32)), ("cpu f64".into(), cpu(Precision::F64))];
    match Processor::open(&Hardware::new(BackendChoice::Gpu, Precision::F32)) {
        Ok(gpu) => {
            processors.extend(gpu.adapter().map(|adapter| (adapter.name.clone(), gpu.clone())))
        }
        Err(error) => eprintln!("only the CPU is timed: {error}"),
    }
    for (name, step_size) in MODELS {
        let (model, mut group) = (load(name), criterion.benchmark_group(name));
        group.sample_size(10).throughput(Throughput::Elements((CHAINS * STEPS) as u64));
        for (place, processor) in &processors {
            let mut chains = at_origin(&model, processor);
            group.bench_function(place, |timer| {
                timer.iter(|| chains.advance(STEPS, &Trajectory::mala(step_size)).expect("steps"))
            });
        }
    }
}

fn first_step(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("text to first step");
    for (name, step_size) in MODELS {
        let start = || {
            at_origin(&load(name), &cpu(Precision::F32))
                .advance(1, &Trajectory::mala(step_size))
                .expect("a step")
        };
        group
            .sample_size(10)
            .bench_function(BenchmarkId::from_parameter(name), |timer| timer.iter(start));
    }
}

criterion_group!(benches, steps, first_step);
criterion_main!(benches);
