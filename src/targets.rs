//! The built-in targets, written with the Rust builder.

use crate::error::{Error, Result};
use crate::ir::Real;
use crate::model::distribution::{normal, std_normal};
use crate::model::reduce::log_sum_exp;
use crate::model::{MAX_DIM, Model};

struct Target {
    name: &'static str,
    least_dim: usize,
    /// Each key with its default. The first is `dim`.
    keys: [(&'static str, f64); 2],
    /// The normalised log density, given the second key's value.
    log_density: fn(&[Real], f64) -> Real,
}

#[rustfmt::skip]
const TARGETS: [Target; 4] = [
    Target { name: "normal", least_dim: 1, keys: [("dim", 1.0), ("condition", 1.0)], log_density: scaled_normal },
    Target { name: "funnel", least_dim: 2, keys: [("dim", 10.0), ("scale", 3.0)], log_density: funnel },
    Target { name: "banana", least_dim: 2, keys: [("dim", 2.0), ("curvature", 0.25)], log_density: banana },
    Target { name: "mixture", least_dim: 1, keys: [("dim", 2.0), ("separation", 10.0)], log_density: mixture },
];

impl Model {
    /// A built-in target, written `name` or `name:key=value,...`. Coordinates are `x[1]`, `x[2]`, ...
    ///
    /// | Target and defaults | Law |
    /// |---|---|
    /// | `normal:dim=1,condition=1` | Independent, with variances in geometric steps from 1 to `condition` |
    /// | `funnel:dim=10,scale=3` | x₁ ~ N(0, `scale`²), and the rest N(0, exp x₁) |
    /// | `banana:dim=2,curvature=0.25` | x₂ ~ N(`curvature` (x₁² − 1), 1), and the rest N(0, 1) |
    /// | `mixture:dim=2,separation=10` | Two equal unit normals, at x₁ = ±`separation`/2 |
    pub fn from_target(spec: &str) -> Result<Self> {
        let (name, settings) = spec.split_once(':').unwrap_or((spec, ""));
        let Some(target) = TARGETS.iter().find(|target| target.name == name) else {
            let names = TARGETS.map(|target| target.name).join(", ");
            let remedy = format!("give a `.stan` file, or one of: {names}");
            return Err(Error::input(format!("`{name}` is not a built-in target"), remedy));
        };
        let [dim, shape] = target.read(settings)?;
        Self::build(|model| {
            let x = model.vector("x", dim as usize);
            model.add((target.log_density)(&x, shape));
        })
    }
}

impl Target {
    fn read(&self, settings: &str) -> Result<[f64; 2]> {
        let Self { name, least_dim, keys: [_, (shape, _)], .. } = self;
        let mut values = self.keys.map(|(_, default)| default);
        for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            match (key.trim(), value.trim().parse::<f64>()) {
                ("dim", Ok(dim))
                    if dim.fract() == 0.0 && (*least_dim..=MAX_DIM).contains(&(dim as usize)) =>
                {
                    values[0] = dim;
                }
                (key, Ok(value)) if key == *shape && value.is_finite() && value > 0.0 => {
                    values[1] = value
                }
                _ => {
                    let remedy = format!(
                        "it takes `dim`, a whole number from {least_dim} to {MAX_DIM}, and `{shape}`, \
                         a positive number"
                    );
                    return Err(Error::input(format!("`{name}` cannot take `{setting}`"), remedy));
                }
            }
        }
        Ok(values)
    }
}

fn standard(x: &[Real]) -> Real {
    Real::sum(x.iter().map(|&x| std_normal(x)))
}

fn scaled_normal(x: &[Real], condition: f64) -> Real {
    let scale = |i: usize| condition.powf(0.5 * i as f64 / (x.len() - 1).max(1) as f64);
    Real::sum(x.iter().enumerate().map(|(i, &x)| normal(x, Real::ZERO, scale(i).into())))
}

fn funnel(x: &[Real], scale: f64) -> Real {
    let width = (0.5 * x[0]).exp();
    let rest = Real::sum(x[1..].iter().map(|&x| normal(x, Real::ZERO, width)));
    normal(x[0], Real::ZERO, scale.into()) + rest
}

fn banana(x: &[Real], curvature: f64) -> Real {
    std_normal(x[0]) + std_normal(x[1] - curvature * (x[0].square() - 1.0)) + standard(&x[2..])
}

fn mixture(x: &[Real], separation: f64) -> Real {
    let sides = [-0.5, 0.5].map(|side| std_normal(x[0] - side * separation));
    log_sum_exp(&sides) - std::f64::consts::LN_2 + standard(&x[1..])
}
