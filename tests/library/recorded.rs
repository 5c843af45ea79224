//! Values and gradients against those in cases/*.txt, whose format record.py describes.
//!
//! Constants take other paths through the library than parameters do. So a case runs with all of
//! its arguments as parameters, with each one alone, and with none. The first runs in f32 too.

use std::fmt::Debug;

use langevin::{BackendChoice, Hardware, Model, Precision, Processor};

use crate::{compile, report};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "f"];

struct Case {
    text: &'static str,
    fixture: &'static str,
    point: Vec<f64>,
    /// The value and then the gradient, unless the point is to be rejected.
    expected: Option<Vec<f64>>,
}

fn cases(file: &'static str) -> impl Iterator<Item = Case> {
    let numbers = |text: &str| text.split_whitespace().map(|x| x.parse().unwrap()).collect();
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(move |line| {
        let (case, result) = line.split_once(" => ").expect("record.py fills in new cases");
        let (text, point, fixture) = match case.split_once(" @ ") {
            Some((text, point)) => (text, numbers(point), ""),
            None => (case, vec![0.0], include_str!("fixture.stan")),
        };
        Case { text, fixture, point, expected: (result != "rejected").then(|| numbers(result)) }
    })
}

/// Whether a value is right to 1e-9, and a gradient to 1e-8 in each element that is not tiny beside
/// the largest. Both are relative, so that a tail probability of 1e-80 has to be right too.
fn agree((value, gradient): &(f64, Vec<f64>), expected: &[f64], varying: &[usize]) -> bool {
    let near = |x: f64, wanted: f64, scale: f64| (x - wanted).abs() <= scale.max(1e-300);
    let slack = |wanted: f64| if wanted == 0.0 { 1e-14 } else { 0.0 };
    let largest = expected[1..].iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    near(*value, expected[0], 1e-9 * expected[0].abs() + slack(expected[0]))
        && varying.iter().zip(gradient).all(|(k, &slope)| {
            let wanted = expected[k + 1];
            near(slope, wanted, 1e-8 * wanted.abs().max(1e-3 * largest) + slack(wanted))
        })
}

/// The same for f32, by what a sampler needs: the error beside 1 and beside what rounding the point
/// does to the value, and the gradient for a relative change in each coordinate.
fn roughly_agree((value, gradient): &(f64, Vec<f64>), expected: &[f64], point: &[f64]) -> bool {
    let sizes = || point.iter().map(|&x| if x == 0.0 { 1.0 } else { x.abs() });
    let scale = 1.0 + sizes().zip(&expected[1..]).map(|(x, slope)| x * slope.abs()).sum::<f64>();
    let mut errors = gradient.iter().zip(&expected[1..]).map(|(slope, wanted)| slope - wanted);
    (value - expected[0]).abs() <= 1e-4 * (scale + expected[0].abs())
        && sizes().all(|x| x * errors.next().unwrap().abs() <= 1e-3 * scale)
}

fn open(backend: BackendChoice) -> Processor {
    Processor::open(&Hardware::new(backend, Precision::F32)).unwrap()
}

fn in_f32(model: &Model, single: &Processor, point: &[f64]) -> (f64, Vec<f64>) {
    let state = langevin::evaluate(model, single, &[point.to_vec()]).unwrap().remove(0);
    (state.log_density, state.gradient)
}

impl Case {
    /// What is wrong with the program of `blocks`, whose parameters are the `varying` coordinates.
    fn problem(&self, blocks: &str, varying: &[usize], single: &Processor) -> Option<String> {
        let Self { text, point, expected, .. } = self;
        let complain = |found: &dyn Debug| {
            Some(format!("{text} @ {point:?} in {varying:?}: {found:?}, not {expected:?}"))
        };
        let all_vary = varying.len() == point.len();
        let model = match compile(blocks).map_err(|error| error.to_string()) {
            Ok(model) => model,
            // Only a constant can be found wrong before the program runs.
            Err(error) if expected.is_none() && !all_vary && error.contains("must") => return None,
            Err(error) => return complain(&error),
        };
        let mut at: Vec<f64> = varying.iter().map(|&k| point[k]).collect();
        at.resize(model.dim(), 0.0);
        let result = model.evaluate(&at).unwrap();
        let rounded = all_vary.then(|| in_f32(&model, single, &at));
        let rejects = |(value, _): &(f64, _)| value.is_nan() || *value == f64::NEG_INFINITY;
        if !expected.as_ref().map_or(rejects(&result), |wanted| agree(&result, wanted, varying)) {
            return complain(&result);
        }
        let wrong = |x: &_| !expected.as_ref().map_or(rejects(x), |to| roughly_agree(x, to, point));
        complain(&("in f32", rounded.filter(wrong)?))
    }

    /// Runs an expression in which only the `varying` coordinates are parameters.
    fn run(&self, varying: &[usize], single: &Processor) -> Option<String> {
        let (mut constants, mut parameters) = (String::new(), String::new());
        for (k, (name, x)) in NAMES.iter().zip(&self.point).enumerate() {
            match varying.contains(&k) {
                true => parameters += &format!("real {name};"),
                false => constants += &format!("real {name} = {x:e};"),
            }
        }
        let Self { fixture, text, .. } = self;
        let blocks = format!(
            "transformed data {{ {constants} }} parameters {{ {parameters} real unused; }}
             model {{\n{fixture} target += digest({text}); }}"
        );
        self.problem(&blocks, varying, single)
    }
}

fn check(file: &'static str) {
    let single = open(BackendChoice::Cpu);
    report(cases(file).filter_map(|case| {
        let count = case.point.len();
        let mut choices = vec![(0..count).collect::<Vec<_>>()];
        choices.extend((0..count).map(|k| vec![k]).chain([vec![]]));
        choices.dedup();
        choices.iter().find_map(|varying| case.run(varying, &single))
    }));
}

#[test]
fn scalar_functions() {
    check(include_str!("cases/scalar.txt"));
}

#[test]
fn univariate_distributions() {
    check(include_str!("cases/univariate.txt"));
}

#[test]
fn edges_of_domains() {
    check(include_str!("cases/edge.txt"));
}

#[test]
fn container_functions() {
    check(include_str!("cases/container.txt"));
}

#[test]
fn matrix_functions() {
    check(include_str!("cases/matrix.txt"));
}

#[test]
fn multivariate_distributions() {
    check(include_str!("cases/multivariate.txt"));
}

fn constraint_problems(single: &Processor) -> impl Iterator<Item = String> {
    cases(include_str!("cases/constraint.txt")).filter_map(|case| {
        let blocks = format!("parameters {{ {}; }} model {{ target += digest(x); }}", case.text);
        case.problem(&blocks, &Vec::from_iter(0..case.point.len()), single)
    })
}

#[test]
fn constraints() {
    report(constraint_problems(&open(BackendChoice::Cpu)));
}

#[test]
#[ignore = "slow, and needs a GPU adapter: a shader for each case"]
fn every_case_as_a_shader() {
    let files = [
        include_str!("cases/scalar.txt"),
        include_str!("cases/univariate.txt"),
        include_str!("cases/edge.txt"),
        include_str!("cases/container.txt"),
        include_str!("cases/matrix.txt"),
        include_str!("cases/multivariate.txt"),
    ];
    let gpu = open(BackendChoice::Gpu);
    let run = |case: Case| case.run(&Vec::from_iter(0..case.point.len()), &gpu);
    report(files.into_iter().flat_map(cases).filter_map(run).chain(constraint_problems(&gpu)));
}
