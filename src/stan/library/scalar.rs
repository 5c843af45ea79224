//! Constants, and functions of a few numbers, most of which apply to containers element by element.

use std::cell::Cell;
use std::f64::consts::{E, LN_2, LN_10, PI, SQRT_2};

use super::Result;
use super::argument::{constant, ensure, narrow};
use super::elementwise::{array, map, map_keeping_ints, zip};
use super::operator::truth;
use super::table::Table;
use crate::ir::{Real, graph};
use crate::model::reduce::log_sum_exp;
use crate::model::special::{self, Tail, log_incomplete_beta, log_incomplete_gamma, pow};
use crate::stan::value::Value;

const CONSTANTS: &[(&str, f64)] = &[
    ("pi", PI),
    ("e", E),
    ("sqrt2", SQRT_2),
    ("log2", LN_2),
    ("log10", LN_10),
    ("not_a_number", f64::NAN),
    ("positive_infinity", f64::INFINITY),
    ("negative_infinity", f64::NEG_INFINITY),
    ("machine_precision", f64::EPSILON),
];

type Unary = fn(Real) -> Real;

const UNARY: &[(&str, Unary)] = &[
    ("fabs", |x| x.abs()),
    ("floor", |x| x.floor()),
    ("ceil", special::ceil),
    ("round", special::round),
    ("trunc", special::trunc),
    ("square", |x| x.square()),
    ("sqrt", |x| x.sqrt()),
    ("cbrt", special::cbrt),
    ("inv", |x| 1.0 / x),
    ("inv_sqrt", |x| 1.0 / x.sqrt()),
    ("inv_square", |x| 1.0 / x.square()),
    ("exp", |x| x.exp()),
    ("exp2", |x| pow(2.0.into(), x)),
    ("expm1", |x| x.exp_m1()),
    ("log", |x| x.ln()),
    // Exact powers must give whole numbers, since programs take their floor or ceiling.
    ("log2", |x| x.value().map_or_else(|| x.ln() / LN_2, |x| x.log2().into())),
    ("log10", |x| x.value().map_or_else(|| x.ln() / LN_10, |x| x.log10().into())),
    ("log1p", |x| x.ln_1p()),
    ("log1m", |x| (-x).ln_1p()),
    ("log1p_exp", |x| x.softplus()),
    ("log1m_exp", special::log1m_exp),
    ("sin", |x| x.sin()),
    ("cos", |x| x.cos()),
    ("tan", |x| x.sin() / x.cos()),
    ("asin", special::asin),
    ("acos", special::acos),
    ("atan", |x| x.atan()),
    ("sinh", special::sinh),
    ("cosh", special::cosh),
    ("tanh", |x| x.tanh()),
    ("asinh", special::asinh),
    ("acosh", special::acosh),
    ("atanh", special::atanh),
    ("logit", special::logit),
    ("inv_logit", |x| x.logistic()),
    ("log_inv_logit", special::log_logistic),
    ("log1m_inv_logit", |x| -x.softplus()),
    ("inv_cloglog", |x| -(-x.exp()).exp_m1()),
    ("erf", special::erf),
    ("erfc", special::erfc),
    ("inv_erfc", special::inverse_erfc),
    ("Phi", special::phi),
    ("Phi_approx", |x| (x * (0.07056 * x.square() + 1.5976)).logistic()),
    ("inv_Phi", special::inverse_phi),
    ("std_normal_qf", special::inverse_phi),
    ("std_normal_log_qf", special::inverse_log_phi),
    ("tgamma", special::gamma),
    ("lgamma", |x| x.ln_gamma()),
    ("digamma", special::digamma),
    ("trigamma", special::trigamma),
    ("lambert_w0", special::lambert_w0),
    ("lambert_wm1", special::lambert_wm1),
];

type Binary = fn(Real, Real) -> Real;

const BINARY: &[(&str, Binary)] = &[
    ("fmax", |a, b| skipping_nan(a, b, |a, b| a.max(b))),
    ("fmin", |a, b| skipping_nan(a, b, |a, b| a.min(b))),
    ("fdim", |a, b| (a - b).max(0.0)),
    ("fmod", special::fmod),
    ("hypot", |a, b| special::norm_from_squares(a.square() + b.square())),
    ("atan2", special::atan2),
    ("ldexp", |x, exponent| x * pow(2.0.into(), exponent)),
    ("lmultiply", multiply_log),
    ("multiply_log", multiply_log),
    ("log_sum_exp", |a, b| log_sum_exp(&[a, b])),
    ("log_diff_exp", special::log_diff_exp),
    ("log_inv_logit_diff", special::log_logistic_diff),
    ("binary_log_loss", |n, p| n.branch(|| -p.ln(), || -(-p).ln_1p())),
    ("beta", |a, b| special::log_beta(a, b).exp()),
    ("lbeta", special::log_beta),
    ("lchoose", special::log_choose),
    ("binomial_coefficient_log", special::log_choose),
    ("log_rising_factorial", log_rising_factorial),
    ("log_falling_factorial", |x, n| log_rising_factorial(x - n + 1.0, n)),
    ("gamma_p", |a, x| log_incomplete_gamma(Tail::Lower, a, x).exp()),
    ("gamma_q", |a, x| log_incomplete_gamma(Tail::Upper, a, x).exp()),
    ("owens_t", special::owens_t),
    ("log_modified_bessel_first_kind", special::log_bessel_i),
];

/// A function of an `int` and a `real`, whose `int` sets how much work it does.
type Counted = fn(i32, Real) -> Result<Real>;

const COUNTED: &[(&str, Counted)] = &[
    ("lmgamma", |size, x| Ok(special::log_multivariate_gamma(terms(size)?, x))),
    ("bessel_first_kind", |order, x| bessel(libm::jn, order, x)),
    ("bessel_second_kind", |order, x| bessel(libm::yn, order, x)),
    ("modified_bessel_first_kind", |order, x| Ok(special::bessel_i(order, x))),
    ("modified_bessel_second_kind", |order, x| Ok(special::bessel_k(order, x))),
];

fn skipping_nan(a: Real, b: Real, function: Binary) -> Real {
    let missing = |x: Real| x.value().is_some_and(f64::is_nan);
    match (missing(a), missing(b)) {
        (true, _) => b,
        (_, true) => a,
        _ => {
            let result = function(a, b);
            if result.value().is_none() {
                // Only a constant can be skipped.
                graph::check(|| result.equals(result));
            }
            result
        }
    }
}

fn multiply_log(a: Real, x: Real) -> Real {
    a * (x + a.equals(0.0) * x.equals(0.0)).ln()
}

fn log_rising_factorial(x: Real, n: Real) -> Real {
    let falling = || -special::log_rising_factorial(x + n, -n);
    n.lt(0.0).branch(falling, || special::log_rising_factorial(x, n))
}

fn terms(count: i32) -> Result<usize> {
    const MOST: i32 = 100_000;
    ensure((0..=MOST).contains(&count), || format!("the int is {count}; it must be 0 to {MOST}"))?;
    Ok(count as usize)
}

fn bessel(function: fn(i32, f64) -> f64, order: i32, x: Real) -> Result<Real> {
    terms(order.saturating_abs())?;
    Ok(function(order, constant(x)?).into())
}

/// x (x + step) (x + 2 step) …, to `count` factors.
fn factorial(x: Real, count: i32, step: f64) -> Result<Real> {
    let factors: Vec<Real> = (0..terms(count)?).map(|k| x + step * k as f64).collect();
    Ok(crate::model::reduce::product(&factors))
}

/// Applies a [`Counted`] function element by element.
fn counted(counts: &Value, x: &Value, function: Counted) -> Result<Value> {
    let failure = Cell::new(None);
    let value = zip(counts, x, &|count, x| {
        to_int(count).and_then(|count| function(count, x)).unwrap_or_else(|cause| {
            failure.set(Some(cause));
            Real::ZERO
        })
    });
    failure.take().map_or(value, Err)
}

fn to_int(x: Real) -> Result<i32> {
    let x = constant(x)?;
    let fits = x.trunc() == f64::from(x as i32);
    ensure(fits, || format!("{x} does not fit in an int")).map(|()| x as i32)
}

/// Turns every number in `x`, or in its nested arrays, into an `int`.
fn to_ints(x: &Value) -> Result<Value> {
    match (x, x.scalar()) {
        (Value::Array(items), _) => array(items.iter().map(to_ints)),
        (_, Some(x)) => to_int(x).map(Value::Int),
        _ => Err(format!("the argument is a {}; it must be a number or an array", x.type_name())),
    }
}

fn choose(n: i32, k: Real) -> Result<Real> {
    let (n, k) = (i64::from(n), i64::from(to_int(k)?));
    ensure(n >= 0 && k >= 0, || format!("the arguments are {n} and {k}; neither may be negative"))?;
    let mut steps = 1..=k.min(n - k);
    let ways =
        steps.try_fold(i32::from(k <= n), |ways, i| narrow(i64::from(ways) * (n - i + 1) / i));
    ways.map(|ways| f64::from(ways).into())
}

pub fn register(table: &mut Table) {
    for &(name, value) in CONSTANTS {
        table.add(name, move || Real::constant(value));
    }
    for &(name, function) in UNARY {
        table.add(name, move |x: Value| map(&x, &function));
    }
    for &(name, function) in BINARY {
        table.add(name, move |a: Value, b: Value| zip(&a, &b, &function));
    }
    for &(name, function) in COUNTED {
        table.add(name, move |count: Value, x: Value| counted(&count, &x, function));
    }
    table
        .add("rising_factorial", |x: Value, n: Value| counted(&n, &x, |n, x| factorial(x, n, 1.0)));
    table.add("falling_factorial", |x: Value, n: Value| {
        counted(&n, &x, |n, x| factorial(x, n, -1.0))
    });
    table.add("choose", |n: Value, k: Value| to_ints(&counted(&n, &k, choose)?));
    table.add("abs", |x: Value| map_keeping_ints(&x, |x| narrow(i64::from(x).abs()), |x| x.abs()));
    table.add("to_int", |x: Value| to_ints(&x));
    table.add("min", |a: i32, b: i32| a.min(b));
    table.add("max", |a: i32, b: i32| a.max(b));
    table.add("step", |x: Real| 1.0 - x.lt(0.0));
    table.add("int_step", |x: Real| truth(x.gt(0.0)));
    table.add("is_nan", |x: Real| truth(1.0 - x.equals(x)));
    table.add("is_inf", |x: Real| truth(x.abs().equals(f64::INFINITY)));
    table.add("fma", |a: Value, b: Value, c: Value| {
        zip(&zip(&a, &b, &|a, b| a * b)?, &c, &|product, c| product + c)
    });
    table.add("log_mix", special::log_mix);
    table.add("inc_beta", |a: Real, b: Real, x: Real| {
        log_incomplete_beta(Tail::Lower, a, b, special::logit(x)).exp()
    });
    table.add("inv_inc_beta", special::inverse_incomplete_beta);
}
