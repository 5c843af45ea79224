//! The covariance matrices of Gaussian processes, among one set of points or between two.

use std::sync::Arc;

use super::Result;
use super::argument::{Argument, List, Reals, fits, same_size};
use super::domain::Domain;
use super::table::Table;
use crate::ir::Real;
use crate::model::{Matrix, gaussian_process as kernel};
use crate::stan::value::Value;

struct Points(Vec<List>);

impl Argument for Points {
    const TYPE: &'static str = "array[] real | array[] vector";

    fn take(value: &Value) -> Option<Self> {
        let on_a_line = |x: Vec<Real>| x.into_iter().map(|x| List(Arc::new(vec![x]))).collect();
        <Vec<List>>::take(value).or_else(|| Argument::take(value).map(on_a_line)).map(Self)
    }
}

type Between<'a> = &'a dyn Fn(&[Real], &[Real]) -> Real;

fn covariance(Points(x): &Points, other: Option<&Points>, between: Between) -> Result<Matrix> {
    let y = other.map_or(x, |other| &other.0);
    fits(x.len(), y.len())?;
    x.iter().chain(y).try_for_each(|point| Domain::Number.check_all("a point", point))?;
    if let Some((a, b)) = x.first().zip(y.first()) {
        same_size(("a point of the first set", a.len()), ("one of the second", b.len()))?;
    }
    let element = |i: usize, j: usize| between(&x[i], &y[j]);
    Ok(match other {
        None => Matrix::symmetric(x.len(), element),
        Some(_) => Matrix::from_fn(x.len(), y.len(), element),
    })
}

type Stationary = fn(&[Real], &[Real], Real, &[Real]) -> Real;

fn stationary(
    function: Stationary,
    (x, other): (&Points, Option<&Points>),
    sigma: Real,
    lengths: &Reals,
) -> Result<Matrix> {
    Domain::Positive.check("sigma", sigma, &[])?;
    Domain::Positive.check_all("the length scale", lengths.items())?;
    if let Some((point, count)) = x.0.first().zip(lengths.rows()) {
        same_size(("a point", point.len()), ("the array of length scales", count))?;
    }
    covariance(x, other, &|a, b| function(a, b, sigma, lengths.items()))
}

fn periodic(
    x: &Points,
    other: Option<&Points>,
    [sigma, length, period]: [Real; 3],
) -> Result<Matrix> {
    for (name, value) in [("sigma", sigma), ("the length scale", length), ("the period", period)] {
        Domain::Positive.check(name, value, &[])?;
    }
    covariance(x, other, &|a, b| kernel::periodic(a, b, sigma, length, period))
}

fn dot_product(x: &Points, other: Option<&Points>, sigma: Real) -> Result<Matrix> {
    Domain::NonNegative.check("sigma", sigma, &[])?;
    covariance(x, other, &|a, b| kernel::dot_product(a, b, sigma))
}

pub fn register(table: &mut Table) {
    let functions: [(&str, Stationary); 4] = [
        ("gp_exp_quad_cov", kernel::exp_quad),
        ("gp_exponential_cov", kernel::exponential),
        ("gp_matern32_cov", kernel::matern32),
        ("gp_matern52_cov", kernel::matern52),
    ];
    for (name, function) in functions {
        table.add(name, move |x: Points, sigma: Real, lengths: Reals| {
            stationary(function, (&x, None), sigma, &lengths)
        });
        table.add(name, move |x: Points, y: Points, sigma: Real, lengths: Reals| {
            stationary(function, (&x, Some(&y)), sigma, &lengths)
        });
    }
    table.add("gp_periodic_cov", |x: Points, s: Real, l: Real, p: Real| {
        periodic(&x, None, [s, l, p])
    });
    table.add("gp_periodic_cov", |x: Points, y: Points, s: Real, l: Real, p: Real| {
        periodic(&x, Some(&y), [s, l, p])
    });
    table.add("gp_dot_prod_cov", |x: Points, sigma: Real| dot_product(&x, None, sigma));
    table.add("gp_dot_prod_cov", |x: Points, y: Points, sigma: Real| {
        dot_product(&x, Some(&y), sigma)
    });
}
