//! Joining generated constants and model code to the files of `shaders/`.

use std::fmt::Debug;

use super::SUM_BLOCK;
use super::layout::{CHAIN_GROUP, Layout, Shape};
use super::phase::Phases;
use super::table::{block, literal};
use crate::adapt::{MAX_DENSE_DIM, MAX_RANK, MetricForm};
use crate::backend::Engine;
use crate::ir::Program;
use crate::kernel::{
    GAIN, Kept, Kernel, LEAP_STRIDE, Law, MAX_LEAPS, Mode, Move, SCALARS, Scalar, Slots,
};
use crate::kernel::{automala, bridge, diffusion, implicit, manifold, metropolis, noise, rms};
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

pub fn sampler_source(engine: &Engine, shape: Shape, phases: &mut Phases) -> String {
    let blocks = phases.pool.indices.len();
    phases.pool.indices.extend(&engine.kernel.blocks);
    let is_tiled = shape.layout == Layout::Tiled;
    [
        format!("// Langevin chains, in the {:?} layout.\n", shape.layout).as_str(),
        &shared_constants(),
        &model_constants(&engine.program, shape),
        &kernel_constants(&engine.kernel, blocks),
        &transport_constants(&engine.kernel),
        &COMMON.join("\n"),
        if shape.lanes == 1 { shader!("layout/thread") } else { shader!("layout/workgroup") },
        if shape.is_local { shader!("memory/local") } else { shader!("memory/storage") },
        shader!("lib/slots"),
        shader!("lib/metric"),
        "// The model's log density and gradient, from the proposal in the first DIM slots.",
        &phases.functions.join("\n"),
        &if is_tiled { run_phase(phases) } else { evaluate(phases) }.join("\n"),
        "",
        shader!("kernel/noise"),
        match shape.kind {
            Move::Kinetic => shader!("kernel/kinetic"),
            Move::Overdamped => shader!("kernel/overdamped"),
            Move::Barker => shader!("kernel/barker"),
            Move::Implicit => shader!("kernel/implicit"),
            Move::Automala => shader!("kernel/automala"),
            Move::Manifold => shader!("kernel/manifold"),
            Move::Rms => shader!("kernel/rms"),
            Move::Inertial => shader!("kernel/inertial"),
            Move::Bridge => shader!("kernel/bridge"),
            Move::Diffusion => shader!("kernel/diffusion"),
        },
        shader!("kernel/metropolis"),
        shader!("driver"),
        if is_tiled { shader!("entry/tiled") } else { shader!("entry/fused") },
        shader!("entry/positions"),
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
        ("LEAP_STRIDE", LEAP_STRIDE as usize),
    ];
    [
        integers.map(integer).concat(),
        Mode::ALL.map(|mode| variant("MODE_", mode, mode as usize)).concat(),
        Scalar::ALL.map(|scalar| variant("SCALAR_", scalar, scalar as usize)).concat(),
        Purpose::ALL.map(|purpose| variant("PURPOSE_", purpose, purpose as usize)).concat(),
    ]
    .concat()
}

fn model_constants(program: &Program, shape: Shape) -> String {
    let (dim, needs) = (program.dim, shape.kind.needs(program.dim));
    let integers = [
        ("DIM", dim),
        ("DENSE_SIZE", dim.min(MAX_DENSE_DIM).pow(2)),
        ("LANES", shape.lanes),
        ("WORKGROUP_SIZE", shape.lanes * shape.group_chains()),
        ("SLOTS", shape.slots),
        ("LOG_DENSITY", program.log_density() as usize),
        ("RESULTS", program.results as usize),
        ("UNIFORMS", needs.uniforms),
        ("LOCALS", needs.locals),
        ("SAVED_LOCALS", program.slots + Slots::Spare as usize * dim + needs.spare),
        ("MOST_RANK", if shape.room == MetricForm::LowRank { MAX_RANK } else { 1 }),
        ("VECTORS", shape.vectors),
        ("LOCAL_SLOTS", if shape.is_local { shape.slots } else { 1 }),
        ("LOCAL_VECTORS", if shape.is_local { shape.vectors } else { 1 }),
    ];
    let flags = [
        ("IS_CHAIN_MAJOR", shape.is_chain_major()),
        ("IS_LOCAL", shape.is_local),
        ("IS_DENSE", shape.room == MetricForm::Dense),
        ("IS_LOW_RANK", shape.room == MetricForm::LowRank),
    ];
    [
        integers.map(integer).concat(),
        flags.map(flag).concat(),
        Slots::ALL.map(|slots| variant("", slots, program.slots + slots as usize * dim)).concat(),
        Kept::ALL.map(|kept| variant("", kept, kept as usize * dim)).concat(),
    ]
    .concat()
}

/// `blocks` is where the kernel's blocks lie among the indices.
fn kernel_constants(kernel: &Kernel, blocks: usize) -> String {
    macro_rules! named {
        ($($module:ident::{$($name:ident),*}),*) => { [$($((stringify!($name), $module::$name)),*),*] };
    }
    let fixed = named![
        metropolis::{JITTER_LEAST, JITTER_WIDTH, SEARCH_RATE, SEARCH_TARGET, GREAT_RISE, DECAY_STEPS},
        noise::{LEAST_FACTOR},
        implicit::{NOISE_SHARE, RESIDUAL_SHARE},
        automala::{LANDING, RETURNING, CLOSING, ENDED, MOST_FACTOR, VETO},
        manifold::{PROBE, PIVOT_SHARE, LEAST_PIVOT},
        rms::{RMS_RATE, RMS_FLOOR}
    ];
    let shape = if let Law::Student(shape) | Law::Stable(shape) = kernel.law { shape } else { 2.0 };
    let options = [
        ("SHAPE", shape),
        ("DRIFT", kernel.drift),
        ("THETA", kernel.theta),
        ("DECAY", kernel.decay),
    ];
    let integers = [
        ("GAIN", GAIN),
        ("MAX_LEAPS", MAX_LEAPS as usize),
        ("BLOCKS", blocks),
        ("TURNS", kernel.turns as usize),
    ];
    let flags = [
        ("HAS_FRICTION", matches!(kernel.kind, Move::Kinetic | Move::Bridge)),
        ("IS_ADJUSTED", kernel.is_adjusted),
        ("IS_TAMED", kernel.is_tamed),
        ("IS_STUDENT", matches!(kernel.law, Law::Student(_))),
        ("IS_STABLE", matches!(kernel.law, Law::Stable(_))),
        ("HAS_BLOCKS", !kernel.blocks.is_empty()),
    ];

    [
        fixed.map(real).concat(),
        options.map(real).concat(),
        integers.map(integer).concat(),
        flags.map(flag).concat(),
    ]
    .concat()
}

/// The constants of a bridge or a diffusion.
fn transport_constants(Kernel { kind, path, descent, .. }: &Kernel) -> String {
    use diffusion::*;
    match kind {
        Move::Bridge => [
            [("TIMES", path.times as usize), ("PROBES", path.probes as usize)]
                .map(integer)
                .concat(),
            [("STIFFNESS", path.stiffness), ("LEAST_TOP", bridge::LEAST_TOP)].map(real).concat(),
        ]
        .concat(),
        Move::Diffusion => {
            let Descent { solver, scale, span, end, levels, period, rate, tolerance, .. } =
                *descent;
            #[rustfmt::skip]
            let integers = [
                ("LEFT", LEFT), ("STRIDE", STRIDE), ("CALLS", CALLS), ("SOLVER", solver as usize),
                ("LEVELS", levels as usize), ("PERIOD", period as usize), ("STEP_LEAPS", descent.leaps() as usize),
            ];
            #[rustfmt::skip]
            let reals = [
                ("SCALE", scale), ("SPAN", span), ("END", end), ("RATE", rate), ("TOLERANCE", tolerance),
                ("VP_LINEAR", VP_LINEAR), ("VP_SQUARE", VP_SQUARE), ("SAFETY", SAFETY), 
                ("LEAST_GROWTH", LEAST_GROWTH), ("MOST_GROWTH", MOST_GROWTH),
            ];
            let solvers = [Solver::Annealed, Solver::Adaptive, Solver::Ode];
            [
                solvers.map(|solver| variant("SOLVER_", solver, solver as usize)).concat(),
                integers.map(integer).concat(),
                reals.map(real).concat(),
                flag(("IS_PRESERVING", descent.is_preserving)),
            ]
            .concat()
        }
        _ => String::new(),
    }
}

fn real((name, value): (&str, f64)) -> String {
    format!("const {name} = {};\n", literal(value))
}

fn flag((name, value): (&str, bool)) -> String {
    format!("const {name} = {value};\n")
}

fn integer((name, value): (&str, usize)) -> String {
    format!("const {name} = {value}u;\n")
}

/// The constant for an enum's variant: `Scalar::StepSize` is `SCALAR_STEP_SIZE`.
fn variant(prefix: &str, variant: impl Debug, value: usize) -> String {
    let mut name = prefix.to_owned();
    for (index, letter) in format!("{variant:?}").char_indices() {
        name.extend((index > 0 && letter.is_uppercase()).then_some('_'));
        name.push(letter.to_ascii_uppercase());
    }
    integer((&name, value))
}
