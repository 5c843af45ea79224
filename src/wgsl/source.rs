//! Joining generated constants and model code to the files of `shaders/`.

use std::fmt::Debug;

use super::SUM_BLOCK;
use super::layout::{CHAIN_GROUP, Layout, Shape};
use super::phase::Phases;
use super::table::{block, literal};
use crate::adapt::{MAX_DENSE_DIM, MAX_RANK, MetricForm};
use crate::ir::Program;
use crate::kernel::{GOLDEN, Mode, SCALARS, Scalar, kinetic};
use crate::math::row::TILE;
use crate::rng::Purpose;

macro_rules! shader {
    ($path:literal) => {
        include_str!(concat!("../../shaders/", $path, ".wgsl"))
    };
}

const COMMON: [&str; 3] = [shader!("bindings"), shader!("lib/math"), shader!("lib/rng")];

/// The shader that asks an adapter how it behaves.
pub fn probe_source() -> String {
    [&shared_constants(), &COMMON.join("\n"), shader!("entry/probe")].join("\n")
}

pub fn sampler_source(program: &Program, shape: Shape, phases: &Phases) -> String {
    let is_tiled = shape.layout == Layout::Tiled;
    [
        format!("// Langevin chains, in the {:?} layout.\n", shape.layout).as_str(),
        &shared_constants(),
        &model_constants(program, shape),
        &COMMON.join("\n"),
        if shape.lanes == 1 { shader!("layout/thread") } else { shader!("layout/workgroup") },
        if shape.is_local { shader!("memory/local") } else { shader!("memory/storage") },
        shader!("lib/slots"),
        shader!("lib/metric"),
        "// The model's log density and gradient, from the proposal in the first DIM slots.",
        &phases.functions.join("\n"),
        &if is_tiled { run_phase(phases) } else { evaluate(phases) }.join("\n"),
        "",
        shader!("kernel/kinetic"),
        shader!("driver"),
        if is_tiled { shader!("entry/tiled") } else { shader!("entry/fused") },
    ]
    .join("\n")
}

fn evaluate(phases: &Phases) -> Vec<String> {
    let mut lines = vec!["let tile = lane;".into()];
    for phase in &phases.phases {
        lines.extend(block(&format!("if tile < {}u", phase.tiles), phase.calls.clone()));
        lines.push("chain_sync();".into());
    }
    block("\nfn evaluate()", lines)
}

fn run_phase(phases: &Phases) -> Vec<String> {
    let cases = (phases.phases.iter().enumerate())
        .flat_map(|(index, phase)| block(&format!("case {index}u:"), phase.calls.clone()))
        .chain(["default: {}".into()]);
    block("\nfn run_phase(phase: u32, tile: u32)", block("switch phase", cases.collect()))
}

fn shared_constants() -> String {
    let integers = [
        ("TILE", TILE),
        ("SCALARS", SCALARS),
        ("FIRST_COUNTER", Scalar::COUNTERS.start),
        ("SUM_BLOCK", SUM_BLOCK),
        ("CHAIN_GROUP", CHAIN_GROUP),
        ("GOLDEN", GOLDEN as usize),
    ];
    let reals = [
        ("JITTER_LEAST", kinetic::JITTER_LEAST),
        ("JITTER_WIDTH", kinetic::JITTER_WIDTH),
        ("SEARCH_RATE", kinetic::SEARCH_RATE),
        ("SEARCH_TARGET", kinetic::SEARCH_TARGET),
        ("GREAT_RISE", kinetic::GREAT_RISE),
    ];
    [
        integers.map(integer).concat(),
        reals.map(|(name, value)| format!("const {name} = {};\n", literal(value))).concat(),
        Mode::ALL.map(|mode| variant("MODE", mode, mode as usize)).concat(),
        Scalar::ALL.map(|scalar| variant("SCALAR", scalar, scalar as usize)).concat(),
        Purpose::ALL.map(|purpose| variant("PURPOSE", purpose, purpose as usize)).concat(),
    ]
    .concat()
}

fn model_constants(program: &Program, shape: Shape) -> String {
    let dim = program.dim;
    let integers = [
        ("DIM", dim),
        ("DENSE_SIZE", dim.min(MAX_DENSE_DIM).pow(2)),
        ("LANES", shape.lanes),
        ("WORKGROUP_SIZE", shape.lanes * shape.group_chains()),
        ("SLOTS", shape.slots),
        ("LOG_DENSITY", program.log_density() as usize),
        ("RESULTS", program.results as usize),
        ("MOMENTUM", program.slots),
        ("LATEST", program.slots + dim),
        ("GAIN", program.slots + 2 * dim),
        ("MOST_RANK", if shape.room == MetricForm::LowRank { MAX_RANK } else { 1 }),
        ("VECTORS", 2 * dim),
        ("LOCAL_SLOTS", if shape.is_local { shape.slots } else { 1 }),
        ("LOCAL_VECTORS", if shape.is_local { 2 * dim } else { 1 }),
        ("POSITION", 0),
        ("GRADIENT", dim),
    ];
    let flags = [
        ("IS_CHAIN_MAJOR", shape.is_chain_major()),
        ("IS_LOCAL", shape.is_local),
        ("IS_DENSE", shape.room == MetricForm::Dense),
        ("IS_LOW_RANK", shape.room == MetricForm::LowRank),
    ];
    integers.map(integer).concat()
        + &flags.map(|(name, is)| format!("const {name} = {is};\n")).concat()
}

fn integer((name, value): (&str, usize)) -> String {
    format!("const {name} = {value}u;\n")
}

/// The constant for an enum's variant: `Scalar::StepSize` is `SCALAR_STEP_SIZE`.
fn variant(prefix: &str, variant: impl Debug, value: usize) -> String {
    let mut name = prefix.to_owned();
    for letter in format!("{variant:?}").chars() {
        name.extend(letter.is_uppercase().then_some('_'));
        name.push(letter.to_ascii_uppercase());
    }
    integer((&name, value))
}
