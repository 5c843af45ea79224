//! Functions of all the numbers in a container: sums, moments, norms, order and softmax.

use super::Result;
use super::argument::{Argument, position, same_size};
use super::argument::{Checked, Flat, List, Vector, constant, constants, ensure, narrow};
use super::container::like;
use super::domain::Domain;
use super::operator::truth;
use super::table::Table;
use crate::ir::Real;
use crate::model::special::norm_from_squares;
use crate::model::{linalg, reduce};
use crate::stan::value::Value;

/// An array that is known to be of `int`s, since it has some.
struct SomeInts(Vec<i32>);

impl Argument for SomeInts {
    const TYPE: &'static str = "array[] int";

    fn take(value: &Value) -> Option<Self> {
        <Vec<i32>>::take(value).filter(|x| !x.is_empty()).map(Self)
    }
}

type Reduction = fn(&[Real]) -> Real;

const OF_ANY_SIZE: &[(&str, Reduction)] = &[
    ("sum", |x| Real::sum(x.iter().copied())),
    ("prod", reduce::product),
    ("min", reduce::min),
    ("max", reduce::max),
    ("log_sum_exp", reduce::log_sum_exp),
];

const MOMENTS: &[(&str, Reduction)] = &[
    ("mean", reduce::mean),
    ("variance", reduce::variance),
    ("sd", |x| norm_from_squares(reduce::variance(x))),
];

const NORMS: &[(&str, Reduction)] = &[
    ("dot_self", linalg::squared_norm),
    ("norm1", |x| Real::sum(x.iter().map(|x| x.abs()))),
    ("norm2", |x| norm_from_squares(linalg::squared_norm(x))),
];

type Pairing = fn(&[Real], &[Real]) -> Real;

const PAIRINGS: &[(&str, Pairing)] = &[
    ("dot_product", |a, b| linalg::dot(a, b)),
    ("squared_distance", linalg::squared_distance),
    ("distance", linalg::distance),
];

fn some(x: &[Real]) -> Result<&[Real]> {
    ensure(!x.is_empty(), || "the argument is empty".into()).map(|()| x)
}

fn paired(a: &[Real], b: &[Real], function: Pairing) -> Result<Real> {
    same_size(("the first argument", a.len()), ("the second", b.len())).map(|()| function(a, b))
}

fn mixture(weights: &[Real], log_densities: &[Real]) -> Result<Real> {
    Domain::Probability.check_all("theta", weights)?;
    paired(weights, log_densities, reduce::log_mixture)
}

pub fn register(table: &mut Table) {
    table.add("sum", |x: Vec<i32>| narrow(x.into_iter().map(i64::from).sum()));
    table.add("prod", |x: Vec<i32>| {
        x.into_iter().try_fold(1, |a, b| narrow(i64::from(a) * i64::from(b)))
    });
    table.add("min", |x: SomeInts| x.0.into_iter().fold(i32::MAX, i32::min));
    table.add("max", |x: SomeInts| x.0.into_iter().fold(i32::MIN, i32::max));
    for &(name, function) in OF_ANY_SIZE {
        table.add(name, move |x: Flat| function(&x));
    }
    for &(name, function) in MOMENTS {
        table.add(name, move |x: Flat| some(&x).map(function));
    }
    for &(name, function) in NORMS {
        table.add(name, move |x: List| function(&x));
    }
    for &(name, function) in PAIRINGS {
        table.add(name, move |a: List, b: List| paired(&a, &b, function));
    }
    table.add("squared_distance", |a: Real, b: Real| (a - b).square());
    table.add("log_mix", |weights: List, x: List| mixture(&weights, &x));
    table.add("log_mix", |weights: List, rows: Vec<List>| {
        rows.iter().map(|x| mixture(&weights, x)).collect::<Result<Vec<_>>>().map(Real::sum)
    });
    table.add("softmax", |x: Vector| Value::vector(reduce::softmax(&x)));
    table.add("log_softmax", |x: Vector| some(&x).map(reduce::log_softmax).map(Value::vector));
    table.add("cumulative_sum", |x: Vec<i32>| {
        let mut total = 0;
        let running = x.into_iter().map(|x| {
            total += i64::from(x);
            narrow(total)
        });
        running.collect::<Result<Vec<_>>>()
    });
    table.add("cumulative_sum", |x: Checked<List>| {
        like(&x.value, linalg::cumulative_sum(x.taken.iter().copied()))
    });
    order(table);
}

/// The indices, from 1, that put constants in increasing order once multiplied by `direction`.
fn sort_indices(x: &[Real], direction: f64) -> Result<Vec<usize>> {
    Domain::Number.check_all("the argument", x)?;
    // Adding 0 turns −0 into 0, which `total_cmp` would tell apart.
    let keys: Vec<f64> = constants(x)?.into_iter().map(|x| direction * x + 0.0).collect();
    let mut indices: Vec<usize> = (1..=x.len()).collect();
    indices.sort_by(|&i, &j| keys[i - 1].total_cmp(&keys[j - 1]));
    Ok(indices)
}

fn sort(x: &[Real]) -> Result<Vec<Real>> {
    Domain::Number.check_all("the argument", x).map(|()| reduce::sort(x))
}

fn quantiles(x: &[Real], probabilities: &[Real]) -> Result<Vec<Real>> {
    Domain::Probability.check_all("p", probabilities)?;
    let sorted = sort(some(x)?)?;
    probabilities.iter().map(|&p| Ok(reduce::quantile(&sorted, constant(p)?))).collect()
}

fn order(table: &mut Table) {
    table.add("sort_asc", |x: Checked<List>| sort(&x.taken).map(|sorted| like(&x.value, sorted)));
    table.add("sort_desc", |x: Checked<List>| {
        sort(&x.taken).map(|sorted| like(&x.value, sorted.into_iter().rev().collect()))
    });
    table.add("sort_indices_asc", |x: List| sort_indices(&x, 1.0));
    table.add("sort_indices_desc", |x: List| sort_indices(&x, -1.0));
    table.add("rank", |x: List, s: i32| {
        position("the index", s, x.len()).map(|s| truth(Real::sum(x.iter().map(|y| y.lt(x[s])))))
    });
    table.add("quantile", |x: List, p: Real| quantiles(&x, &[p]).map(|only| only[0]));
    table.add("quantile", |x: List, p: Vec<Real>| quantiles(&x, &p));
}
