//! The univariate continuous distributions, one entry each.

use std::f64::consts::PI;

use super::domain::Domain::{
    Above, Finite, NonNegative, Number, Positive, Probability, Proportion,
};
use super::domain::Parameter;
use super::random::{self, chi_square, exponential, gamma, log_odds, normal, uniform};
use super::table::Table;
use crate::ir::Real;
use crate::model::distribution::{self as density, cdf};

const MU: Parameter = ("mu", Finite);
const SIGMA: Parameter = ("sigma", Positive);
const NU: Parameter = ("nu", Positive);
const ALPHA: Parameter = ("alpha", Positive);
const BETA: Parameter = ("beta", Positive);
const LAMBDA: Parameter = ("lambda", Positive);
const HALF: Real = Real::constant(0.5);

pub fn register(table: &mut Table) {
    on_the_line(table);
    on_a_half_line(table);
    on_an_interval(table);
}

#[rustfmt::skip]
fn on_the_line(table: &mut Table) {
    table.distribution("std_normal", Number, [], |y, []| density::std_normal(y))
        .tails(|tail, y, []| cdf::normal(tail, y, Real::ZERO, Real::ONE))
        .random(|rng, []| normal(rng));
    table.distribution("normal", Number, [MU, SIGMA], |y, [m, s]| density::normal(y, m, s))
        .tails(|tail, y, [m, s]| cdf::normal(tail, y, m, s))
        .random(|rng, [m, s]| m + s * normal(rng));
    table.distribution("student_t", Number, [NU, MU, SIGMA],
            |y, [nu, m, s]| density::student_t(y, nu, m, s))
        .tails(|tail, y, [nu, m, s]| cdf::student_t(tail, y, nu, m, s))
        .random(|rng, [nu, m, s]| m + s * normal(rng) * (nu / chi_square(rng, nu)).sqrt());
    table.distribution("cauchy", Number, [MU, SIGMA], |y, [m, s]| density::cauchy(y, m, s))
        .tails(|tail, y, [m, s]| cdf::cauchy(tail, y, m, s))
        .random(|rng, [m, s]| m + s * (PI * (uniform(rng) - 0.5)).tan());
    table.distribution("double_exponential", Number, [MU, SIGMA],
            |y, [m, s]| density::double_exponential(y, m, s))
        .tails(|tail, y, [m, s]| cdf::double_exponential(tail, y, m, s))
        .random(|rng, [m, s]| m + s * (exponential(rng) - exponential(rng)));
    table.distribution("skew_double_exponential", Number, [MU, SIGMA, ("tau", Probability)],
            |y, [m, s, tau]| density::skew_double_exponential(y, m, s, tau))
        .tails(|tail, y, [m, s, tau]| cdf::skew_double_exponential(tail, y, m, s, tau))
        .random(|rng, [m, s, tau]| {
            m + 0.5 * s * (exponential(rng) / tau - exponential(rng) / (1.0 - tau))
        });
    table.distribution("logistic", Number, [MU, SIGMA], |y, [m, s]| density::logistic(y, m, s))
        .tails(|tail, y, [m, s]| cdf::logistic(tail, y, m, s))
        .random(|rng, [m, s]| m + s * log_odds(rng));
    table.distribution("gumbel", Number, [MU, BETA], |y, [m, b]| density::gumbel(y, m, b))
        .tails(|tail, y, [m, b]| cdf::gumbel(tail, y, m, b))
        .random(|rng, [m, b]| m - b * exponential(rng).ln());
    table.distribution("skew_normal", Number,
            [("xi", Finite), ("omega", Positive), ("alpha", Finite)],
            |y, [m, s, a]| density::skew_normal(y, m, s, a))
        .tails(|tail, y, [m, s, a]| cdf::skew_normal(tail, y, m, s, a))
        .random(|rng, [m, s, a]| m + s * (a * normal(rng).abs() + normal(rng)) / a.hypot(1.0));
    table.distribution("exp_mod_normal", Number, [MU, SIGMA, LAMBDA],
            |y, [m, s, rate]| density::exp_mod_normal(y, m, s, rate))
        .tails(|tail, y, [m, s, rate]| cdf::exp_mod_normal(tail, y, m, s, rate))
        .random(|rng, [m, s, rate]| m + s * normal(rng) + exponential(rng) / rate);
}

#[rustfmt::skip]
fn on_a_half_line(table: &mut Table) {
    table.distribution("lognormal", NonNegative, [MU, SIGMA],
            |y, [m, s]| density::lognormal(y, m, s))
        .tails(|tail, y, [m, s]| cdf::lognormal(tail, y, m, s))
        .random(|rng, [m, s]| (m + s * normal(rng)).exp());
    table.distribution("exponential", NonNegative, [BETA], |y, [b]| density::exponential(y, b))
        .tails(|tail, y, [b]| cdf::exponential(tail, y, b))
        .random(|rng, [b]| exponential(rng) / b);
    table.distribution("gamma", NonNegative, [ALPHA, BETA], |y, [a, b]| density::gamma(y, a, b))
        .tails(|tail, y, [a, b]| cdf::gamma(tail, y, a, b))
        .random(|rng, [a, b]| gamma(rng, a) / b);
    table.distribution("inv_gamma", Number, [ALPHA, BETA], |y, [a, b]| density::inv_gamma(y, a, b))
        .tails(|tail, y, [a, b]| cdf::inv_gamma(tail, y, a, b))
        .random(|rng, [a, b]| b / gamma(rng, a));
    table.distribution("chi_square", NonNegative, [NU], |y, [nu]| density::chi_square(y, nu))
        .tails(|tail, y, [nu]| cdf::gamma(tail, y, 0.5 * nu, HALF))
        .random(|rng, [nu]| chi_square(rng, nu));
    table.distribution("inv_chi_square", Number, [NU], |y, [nu]| density::inv_chi_square(y, nu))
        .tails(|tail, y, [nu]| cdf::inv_gamma(tail, y, 0.5 * nu, HALF))
        .random(|rng, [nu]| 1.0 / chi_square(rng, nu));
    table.distribution("scaled_inv_chi_square", Number, [NU, ("s", Positive)],
            |y, [nu, s]| density::scaled_inv_chi_square(y, nu, s))
        .tails(|tail, y, [nu, s]| cdf::inv_gamma(tail, y, 0.5 * nu, 0.5 * nu * s * s.abs()))
        .random(|rng, [nu, s]| nu * s * s / chi_square(rng, nu));
    table.distribution("weibull", Number, [ALPHA, SIGMA], |y, [a, s]| density::weibull(y, a, s))
        .tails(|tail, y, [a, s]| cdf::weibull(tail, y, a, s))
        .random(|rng, [a, s]| s * exponential(rng).powf(1.0 / a));
    table.distribution("frechet", Positive, [ALPHA, SIGMA], |y, [a, s]| density::frechet(y, a, s))
        .tails(|tail, y, [a, s]| cdf::frechet(tail, y, a, s))
        .random(|rng, [a, s]| s * exponential(rng).powf(-1.0 / a));
    table.distribution("rayleigh", NonNegative, [SIGMA], |y, [s]| density::rayleigh(y, s))
        .tails(|tail, y, [s]| cdf::rayleigh(tail, y, s))
        .random(|rng, [s]| s * (2.0 * exponential(rng)).sqrt());
    table.distribution("loglogistic", Positive, [ALPHA, BETA],
            |y, [a, b]| density::loglogistic(y, a, b))
        .tails(|tail, y, [a, b]| cdf::loglogistic(tail, y, a, b))
        .random(|rng, [a, b]| a * (log_odds(rng) / b).exp());
    table.distribution("pareto", Number, [("y_min", Positive), ALPHA],
            |y, [least, a]| density::pareto(y, least, a))
        .tails(|tail, y, [least, a]| cdf::pareto(tail, y, least, a))
        .random(|rng, [least, a]| least * (exponential(rng) / a).exp());
    table.distribution("pareto_type_2", Number, [MU, LAMBDA, ALPHA],
            |y, [m, s, a]| density::pareto_type_2(y, m, s, a))
        .tails(|tail, y, [m, s, a]| cdf::pareto_type_2(tail, y, m, s, a))
        .random(|rng, [m, s, a]| m + s * (exponential(rng) / a).exp_m1());
    table.distribution("wiener", Above(1),
        [ALPHA, ("tau", NonNegative), ("beta", Proportion), ("delta", Finite)],
        |y, [a, tau, b, drift]| density::wiener(y, a, tau, b, drift));
}

#[rustfmt::skip]
fn on_an_interval(table: &mut Table) {
    table.distribution("beta", Probability, [ALPHA, BETA], |y, [a, b]| density::beta(y, a, b))
        .tails(|tail, y, [a, b]| cdf::beta(tail, y, a, b))
        .random(|rng, [a, b]| random::beta(rng, a, b));
    table.distribution("beta_proportion", Probability, [("mu", Proportion), ("kappa", Positive)],
            |y, [m, k]| density::beta_proportion(y, m, k))
        .tails(|tail, y, [m, k]| cdf::beta(tail, y, m * k, (1.0 - m) * k))
        .random(|rng, [m, k]| random::beta(rng, m * k, (1.0 - m) * k));
    table.distribution("uniform", Number, [("alpha", Finite), ("beta", Above(0))],
            |y, [a, b]| density::uniform(y, a, b))
        .tails(|tail, y, [a, b]| cdf::uniform(tail, y, a, b))
        .random(|rng, [a, b]| a + (b - a) * uniform(rng));
    table.distribution("von_mises", Finite, [MU, ("kappa", NonNegative)],
            |y, [m, k]| density::von_mises(y, m, k))
        .tails(|tail, y, [m, k]| cdf::von_mises(tail, y, m, k))
        .random(|rng, [m, k]| (m + random::von_mises(rng, k) + PI).rem_euclid(2.0 * PI) - PI);
}
