//! The built-in targets, written with the Rust builder.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::ir::Real;
use crate::model::distribution::{normal, std_normal};
use crate::model::reduce::log_sum_exp;
use crate::model::{MAX_DIM, Model};

struct Target {
    name: &'static str,
    /// Each key with its default. The first gives the size, and the rest the shape.
    keys: &'static [(&'static str, f64)],
    sizes: RangeInclusive<usize>,
    log_density: fn(&[Real], &[f64]) -> Real,
}

#[rustfmt::skip]
const TARGETS: [Target; 5] = [
    Target { name: "normal", keys: &[("dim", 1.0), ("condition", 1.0)], sizes: 1..=MAX_DIM, log_density: |x, shape| scaled_normal(x, shape[0]) },
    Target { name: "funnel", keys: &[("dim", 10.0), ("scale", 3.0)], sizes: 2..=MAX_DIM, log_density: |x, shape| funnel(x, shape[0]) },
    Target { name: "banana", keys: &[("dim", 2.0), ("curvature", 0.25)], sizes: 2..=MAX_DIM, log_density: |x, shape| banana(x, shape[0]) },
    Target { name: "mixture", keys: &[("dim", 2.0), ("separation", 10.0)], sizes: 1..=MAX_DIM, log_density: |x, shape| mixture(x, shape[0]) },
    Target { name: "lattice", keys: &[("side", 32.0), ("mass2", 0.1), ("coupling", 0.0)], sizes: 2..=MAX_DIM.isqrt(), log_density: |x, shape| lattice(x, shape[0], shape[1]) },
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
    /// | `lattice:side=32,mass2=0.1,coupling=0` | A periodic square field, row by row, with action ½Σ(∇x)² + ½`mass2` Σx² + ¼`coupling` Σx⁴. It alone is not normalised. |
    pub fn from_target(spec: &str) -> Result<Self> {
        let (name, settings) = spec.split_once(':').unwrap_or((spec, ""));
        let Some(target) = TARGETS.iter().find(|target| target.name == name) else {
            let names = TARGETS.map(|target| target.name).join(", ");
            let remedy = format!("give a `.stan` file, or one of: {names}");
            return Err(Error::input(format!("`{name}` is not a built-in target"), remedy));
        };
        let values = target.read(settings)?;
        let (size, shape) = (values[0] as usize, &values[1..]);
        Self::build(|model| {
            let x = model.vector("x", if target.keys[0].0 == "side" { size * size } else { size });
            model.add((target.log_density)(&x, shape));
        })
    }
}

impl Target {
    fn read(&self, settings: &str) -> Result<Vec<f64>> {
        let Self { name, keys, sizes, .. } = self;
        let refuse = |setting: &str| {
            let shapes = match *name {
                "lattice" => {
                    "`mass2` and `coupling`; that is not negative, and one of them is positive"
                        .into()
                }
                _ => format!("`{}`, a positive number", keys[1].0),
            };
            let remedy = format!(
                "it takes `{}`, a whole number from {} to {}, and {shapes}",
                keys[0].0,
                sizes.start(),
                sizes.end()
            );
            Error::input(format!("`{name}` cannot take `{setting}`"), remedy)
        };
        let mut values: Vec<f64> = keys.iter().map(|(_, default)| *default).collect();
        for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            match (keys.iter().position(|known| known.0 == key.trim()), value.trim().parse::<f64>())
            {
                (Some(0), Ok(size)) if size.fract() == 0.0 && sizes.contains(&(size as usize)) => {
                    values[0] = size
                }
                (Some(index @ 1..), Ok(value)) if value.is_finite() => values[index] = value,
                _ => return Err(refuse(setting)),
            }
        }
        // The highest power that is there must confine the field.
        let leading = values[1..].iter().rev().find(|&&value| value != 0.0);
        if leading.is_some_and(|&value| value > 0.0) { Ok(values) } else { Err(refuse(settings)) }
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

fn lattice(x: &[Real], mass2: f64, coupling: f64) -> Real {
    let side = x.len().isqrt();
    let site = |i: usize| {
        let (right, below) = (i - i % side + (i + 1) % side, (i + side) % x.len());
        let (links, square) =
            ((x[right] - x[i]).square() + (x[below] - x[i]).square(), x[i].square());
        -0.5 * links
            - square
                * if coupling == 0.0 {
                    (0.5 * mass2).into()
                } else {
                    0.5 * mass2 + 0.25 * coupling * square
                }
    };
    Real::sum((0..x.len()).map(site))
}
