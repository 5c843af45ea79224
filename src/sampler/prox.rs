//! Terms that are not smooth, taken through their proximal maps (Pereyra 2016; Durmus, Moulines and
//! Pereyra 2018).
//!
//! The drift is always that of a term's Moreau envelope, (prox(x) − x)/λ. An exact sampler accepts on the
//! term itself, and so stays exact whatever λ is. A biased one samples the envelope.

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::settings::{Settings, check_positive};
use crate::error::{Error, Result};
use crate::ir::{Program, Real};
use crate::model::{Builder, Model};

/// By default an envelope lies within this of its term, in each coordinate.
const GAP: f64 = 0.02;

/// By default the envelope of a box falls off over this share of its width, or of 1 if that is less.
const BOX_EDGE: f64 = 0.01;

const DUAL_STEPS: usize = 12;

/// A term on a parameter that has no constraint. As text: `l1:NAME,weight=W`, `tv:NAME,weight=W` or
/// `box:NAME,lower=A,upper=B`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prox {
    /// The parameter's name.
    pub variable: String,
    /// The term.
    pub term: Term,
}

/// A convex function that is not smooth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Term {
    /// This weight times the sum of absolute values.
    L1(f64),
    /// This weight times the total variation of a vector, or the isotropic one of a matrix.
    TotalVariation(f64),
    /// Zero from the first bound to the second, and infinite outside.
    Box(f64, f64),
}

impl FromStr for Prox {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = || {
            let remedy = "write l1:NAME,weight=W or tv:NAME,weight=W or box:NAME,lower=A,upper=B";
            Error::input(format!("`{text}` is not a term"), remedy)
        };
        let (kind, rest) = text.split_once(':').ok_or_else(refuse)?;
        let (variable, rest) = rest.split_once(',').ok_or_else(refuse)?;
        let (mut weight, mut bounds) = (None, [f64::NEG_INFINITY, f64::INFINITY]);
        for setting in rest.split(',') {
            let (key, value) = setting.split_once('=').ok_or_else(refuse)?;
            match (kind, key.trim(), value.trim().parse().map_err(|_| refuse())?) {
                ("l1" | "tv", "weight", value) => weight = Some(value),
                ("box", "lower", value) => bounds[0] = value,
                ("box", "upper", value) => bounds[1] = value,
                _ => return Err(refuse()),
            }
        }
        let term = match weight {
            Some(weight) if kind == "l1" => Term::L1(weight),
            Some(weight) => Term::TotalVariation(weight),
            None => Term::Box(bounds[0], bounds[1]),
        };
        Ok(Self { variable: variable.trim().into(), term })
    }
}

/// All the terms of a run.
pub struct Penalty {
    /// Their negated sum.
    pub program: Arc<Program>,
    /// The box of each coordinate.
    pub bounds: Vec<[f64; 2]>,
}

impl Penalty {
    pub fn new(model: &Model, settings: &Settings) -> Result<Option<Self>> {
        if settings.prox.is_empty() {
            return Ok(None);
        }
        let (mut bounds, mut terms) =
            (vec![[f64::NEG_INFINITY, f64::INFINITY]; model.dim()], Vec::new());
        for Prox { variable, term } in &settings.prox {
            let parts = model.unconstrained(variable).ok_or_else(|| {
                let cause =
                    format!("`{variable}` in `--prox` is not a parameter without constraints");
                Error::input(
                    cause,
                    format!("name one of these that has none: {}", model.parameter_names()),
                )
            })?;
            match *term {
                Term::L1(weight) | Term::TotalVariation(weight) => {
                    check_positive("the weight of `--prox`", Some(weight))?
                }
                Term::Box(lower, upper) if lower < upper => {
                    parts.iter().for_each(|&(_, i)| bounds[i] = [lower, upper])
                }
                Term::Box(..) => {
                    return Err(Error::input(
                        "the box of `--prox` is empty",
                        "put `lower` below `upper`",
                    ));
                }
            }
            // The last name's last index is the length of a row.
            let last = parts[parts.len() - 1].0.trim_end_matches(']').rsplit([',', '[']).next();
            let columns = last.and_then(|index| index.parse().ok()).unwrap_or(1);
            terms.push((*term, parts, columns));
        }
        let time_step =
            settings.step_size.filter(|_| !settings.adapts()).map(|size| size * size / 2.0);
        let sum = Model::build(|builder| {
            let all = builder.coordinates("", model.dim());
            for (term, parts, columns) in terms {
                let x: Vec<Real> = parts.iter().map(|&(_, i)| all[i]).collect();
                let smoothing = settings.smoothing.or(time_step).unwrap_or(term.smoothing());
                term.add(builder, &x, columns, smoothing, settings.sampler.is_exact());
            }
        });
        Ok(Some(Self { program: sum?.density, bounds }))
    }
}

impl Term {
    fn smoothing(self) -> f64 {
        match self {
            Self::L1(weight) => 2.0 * GAP / weight.powi(2),
            Self::TotalVariation(weight) => GAP / (2.0 * weight.powi(2)),
            Self::Box(lower, upper) => (BOX_EDGE * (upper - lower).min(1.0)).powi(2),
        }
    }

    /// Adds a value that is the term or its envelope, and a gradient that is the envelope's.
    fn add(
        self,
        builder: &mut Builder,
        x: &[Real],
        columns: usize,
        smoothing: f64,
        is_exact: bool,
    ) {
        let fixed: Vec<Real> = x.iter().map(|x| x.detach()).collect();
        let slopes: Vec<Real> = match self {
            Self::L1(weight) => {
                fixed.iter().map(|&x| (x / smoothing).max(-weight).min(weight)).collect()
            }
            Self::Box(lower, upper) => {
                fixed.iter().map(|&x| (x - x.max(lower).min(upper)) / smoothing).collect()
            }
            Self::TotalVariation(weight) => variation_slopes(&fixed, columns, weight, smoothing),
        };
        let nearest: Vec<Real> =
            fixed.iter().zip(&slopes).map(|(&x, &slope)| x - smoothing * slope).collect();
        let at = if is_exact { &fixed } else { &nearest };
        for i in 0..x.len() {
            let value = match self {
                Self::L1(weight) => weight * at[i].abs(),
                Self::Box(lower, upper) if is_exact => {
                    Real::ZERO.provided(at[i].ge(lower) * at[i].le(upper))
                }
                Self::Box(..) => Real::ZERO,
                Self::TotalVariation(weight) => weight * length(differences(at, columns, i)),
            };
            let distance = if is_exact { Real::ZERO } else { 0.5 * smoothing * slopes[i].square() };
            builder.add(-(value + distance).detach() - (x[i] - fixed[i]) * slopes[i].detach());
        }
    }
}

/// The rise to the next element in the row and in the column, or 0 at an edge.
fn differences(x: &[Real], columns: usize, i: usize) -> [Real; 2] {
    let across = if (i + 1).is_multiple_of(columns) { Real::ZERO } else { x[i + 1] - x[i] };
    [across, x.get(i + columns).map_or(Real::ZERO, |&below| below - x[i])]
}

fn length([a, b]: [Real; 2]) -> Real {
    (a.square() + b.square()).sqrt()
}

/// The gradient of total variation's envelope, by projected ascent on its dual (Chambolle 2004).
fn variation_slopes(x: &[Real], columns: usize, weight: f64, smoothing: f64) -> Vec<Real> {
    let (mut dual, mut slopes) = (vec![[Real::ZERO; 2]; x.len()], vec![Real::ZERO; x.len()]);
    let rate = if columns == x.len() { 0.25 } else { 0.125 } / smoothing;
    for _ in 0..DUAL_STEPS {
        let nearest: Vec<Real> =
            x.iter().zip(&slopes).map(|(&x, &slope)| x - smoothing * slope).collect();
        for (i, pair) in dual.iter_mut().enumerate() {
            let rise = differences(&nearest, columns, i);
            let moved = [0, 1].map(|k| pair[k] + rate * rise[k]);
            let shrink = weight / length(moved).max(weight);
            *pair = moved.map(|part| if part.is(Real::ZERO) { part } else { part * shrink });
        }
        for (i, slope) in slopes.iter_mut().enumerate() {
            let before =
                |back: usize, k: usize| i.checked_sub(back).map_or(Real::ZERO, |j| dual[j][k]);
            *slope = before(1, 0) + before(columns, 1) - dual[i][0] - dual[i][1];
        }
    }
    slopes
}
