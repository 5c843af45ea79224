//! Every primitive and its derivative, against the standard library and `libm` in f64.

use langevin::{Hardware, Model, Real};

use crate::{by_precision, open};

type Function = fn(Real, Real) -> Real;

/// Each with the size below which its error is absolute: it has roots away from 0, or is computed
/// as a difference. Digamma is the slope of `ln_gamma`.
const PRIMITIVES: [(&str, Function, f64); 29] = [
    ("neg", |a, _| -a, 0.0),
    ("abs", |a, _| a.abs(), 0.0),
    ("floor", |a, _| a.floor(), 0.0),
    ("square", |a, _| a.square(), 0.0),
    ("sqrt", |a, _| a.sqrt(), 0.0),
    ("exp", |a, _| a.exp(), 0.0),
    ("exp_m1", |a, _| a.exp_m1(), 0.0),
    ("ln", |a, _| a.ln(), 0.0),
    ("ln_1p", |a, _| a.ln_1p(), 0.0),
    ("softplus", |a, _| a.softplus(), 0.0),
    ("logistic", |a, _| a.logistic(), 0.0),
    ("tanh", |a, _| a.tanh(), 0.0),
    ("sin", |a, _| a.sin(), 0.0),
    ("cos", |a, _| a.cos(), 0.2),
    ("atan", |a, _| a.atan(), 0.0),
    ("ln_gamma", |a, _| a.ln_gamma(), 2.0),
    ("ln_phi", |a, _| a.ln_phi(), 0.0),
    ("detach", |a, _| a.detach(), 0.0),
    ("add", |a, b| a + b, 0.0),
    ("sub", |a, b| a - b, 0.0),
    ("mul", |a, b| a * b, 0.0),
    ("div", |a, b| a / b, 0.0),
    ("max", |a, b| a.max(b), 0.0),
    ("lt", |a, b| a.lt(b), 0.0),
    ("le", |a, b| a.le(b), 0.0),
    ("equals", |a, b| a.equals(b), 0.0),
    ("when", |a, b| a.when(b), 0.0),
    ("unless", |a, b| a.unless(b), 0.0),
    ("provided", |a, b| a.provided(b), 0.0),
];

/// Both signs of: every size, a fine grid, the neighbourhood of 1, and what is not finite.
fn arguments() -> Vec<f64> {
    let sizes = (-120..=120).map(|k| 10f64.powf(f64::from(k) / 4.0));
    let grid = (0..800).map(|k| f64::from(k) / 8.0).chain((1..300).map(|k| f64::from(k) / 97.0));
    let near_one = (1..23).flat_map(|k| [1.0 - 0.5f64.powi(k), 1.0 + 0.5f64.powi(k)]);
    let all = sizes.chain(grid).chain(near_one).chain([f64::INFINITY, f64::NAN]);
    all.flat_map(|x| [x, 0.0 - x]).map(|x| f64::from(x as f32)).collect()
}

pub fn every_primitive_is_right_over_its_range(hardware: &Hardware) {
    let processor = open(hardware);
    let points: Vec<Vec<f64>> = (arguments().into_iter())
        .flat_map(|a| [a, 0.0, -0.75, 3e6, f64::NAN].map(|b| vec![a, b]))
        .collect();
    let (rounding, greatest) =
        (by_precision(hardware, 1e-6, 1e-14), by_precision(hardware, 1e38, 1e307));
    let least = by_precision(hardware, 1e-37, 1e-306);
    let mut faults = Vec::new();
    for (name, function, floor) in PRIMITIVES {
        let model = Model::build(|model| {
            let x = model.vector("x", 2);
            model.add(function(x[0], x[1]));
        });
        let truth = |a: f64, b: f64| function(a.into(), b.into()).value().unwrap();
        let states = langevin::evaluate(&model.unwrap(), &processor, &points).unwrap();
        for (point, state) in points.iter().zip(states) {
            let [a, b] = point[..] else { unreachable!() };
            let (expected, found) = (truth(a, b), state.log_density);
            let slope = |step: [f64; 2]| {
                (truth(a + step[0], b + step[1]) - truth(a - step[0], b - step[1])) / 2e-7
            };
            // A relative change in the argument of one rounding may move the value by this much.
            let shifts = [slope([1e-7 * a, 0.0]), slope([0.0, 1e-7 * b])];
            let is_periodic = matches!(name, "sin" | "cos");
            let is_smooth = !matches!(name, "floor" | "lt" | "le" | "equals");
            let shift = if is_periodic { a } else { shifts[0] * f64::from(is_smooth) };
            let tolerance = rounding
                * (expected.abs()
                    + floor
                    + if shift.is_nan() { 0.0 } else { shift.abs().min(f64::MAX) / 4.0 });
            let is_right = match expected {
                _ if expected.is_nan() => found.is_nan(),
                _ if expected.abs() > greatest => found * expected.signum() > greatest,
                _ => (found - expected).abs() <= tolerance + least,
            };
            // Slopes are checked where a difference quotient is a good guide.
            let is_moderate = (1e-3..20.0).contains(&a.abs()) && b == -0.75 && a != b;
            let has_slope = is_moderate && (8.0 * a).fract() != 0.0 && (a.abs() - 1.0).abs() > 1e-2;
            let slopes_are_right = || {
                [shifts[0] / a, shifts[1] / b].iter().zip(&state.gradient).all(|(slope, found)| {
                    let slope = if name == "detach" { 0.0 } else { *slope };
                    (found - slope).abs()
                        <= 1e-4 * (slope.abs() + 0.1 * floor + 0.02 * expected.abs()) + least
                })
            };
            if !is_right || has_slope && expected.is_finite() && !slopes_are_right() {
                faults.push(format!(
                    "{name}({a:e}, {b}) is {expected:e}, not {found:e} {:?}",
                    state.gradient
                ));
            }
        }
    }
    faults.dedup_by_key(|fault| fault.split(',').next().map(String::from));
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(40)].join("\n")
    );
}
