//! The univariate discrete distributions whose parameters are numbers, one entry each.

use rand::RngExt;

use super::domain::Domain::{AtLeast, Binary, Finite, From, NonNegative, Number};
use super::domain::Domain::{Positive, Probability, UpTo, Whole};
use super::domain::{Domain, Parameter};
use super::random::{self, bernoulli, binomial, exponential, gamma_poisson, log_gamma, poisson};
use super::table::Table;
use crate::math::scalar::logistic;
use crate::model::distribution::{self as mass, cdf};

pub const COUNT: Domain = From(0);
pub const TRIALS: Parameter = ("N", COUNT);
pub const PHI: Parameter = ("phi", Positive);
const THETA: Parameter = ("theta", Probability);
const ALPHA: Parameter = ("alpha", Positive);
const BETA: Parameter = ("beta", Positive);

pub fn register(table: &mut Table) {
    bounded(table);
    unbounded(table);
}

#[rustfmt::skip]
fn bounded(table: &mut Table) {
    table.distribution("bernoulli", Binary, [THETA], |n, [p]| mass::bernoulli(n, p))
        .tails(|tail, n, [p]| cdf::bernoulli(tail, n, p))
        .random(|rng, [p]| bernoulli(rng, p));
    table.distribution("bernoulli_logit", Binary, [("alpha", Number)],
            |n, [a]| mass::bernoulli_logit(n, a))
        .random(|rng, [a]| bernoulli(rng, logistic(a)));
    table.distribution("binomial", UpTo(0), [TRIALS, THETA],
            |n, [trials, p]| mass::binomial(n, trials, p))
        .tails(|tail, n, [trials, p]| cdf::binomial(tail, n, trials, p))
        .random(|rng, [trials, p]| binomial(rng, trials, p));
    table.distribution("binomial_logit", UpTo(0), [TRIALS, ("alpha", Finite)],
        |n, [trials, a]| mass::binomial_logit(n, trials, a));
    table.distribution("beta_binomial", Whole, [TRIALS, ALPHA, BETA],
            |n, [trials, a, b]| mass::beta_binomial(n, trials, a, b))
        .summed_tails(|_, [trials, ..]| trials,
            |tail, n, [trials, a, b]| cdf::beta_binomial(tail, n, trials, a, b))
        .random(|rng, [trials, a, b]| {
            let chance = random::beta(rng, a, b);
            binomial(rng, trials, chance)
        });
    table.distribution("hypergeometric", UpTo(0), [TRIALS, ("a", COUNT), ("b", COUNT)],
            |n, [draws, a, b]| mass::hypergeometric(n, draws, a, b))
        .random(|rng, [draws, a, b]| random::hypergeometric(rng, draws, a, b));
    table.distribution("discrete_range", Whole, [("l", Whole), ("u", AtLeast(0))],
            |n, [lower, upper]| mass::discrete_range(n, lower, upper))
        .tails(|tail, n, [lower, upper]| cdf::discrete_range(tail, n, lower, upper))
        .random(|rng, [lower, upper]| rng.random_range(lower as i32..=upper as i32).into());
}

#[rustfmt::skip]
fn unbounded(table: &mut Table) {
    table.distribution("poisson", COUNT, [("lambda", NonNegative)], |n, [m]| mass::poisson(n, m))
        .tails(|tail, n, [m]| cdf::poisson(tail, n, m))
        .random(|rng, [m]| poisson(rng, m));
    table.distribution("poisson_log", COUNT, [("alpha", Number)], |n, [a]| mass::poisson_log(n, a))
        .random(|rng, [a]| poisson(rng, a.exp()));
    table.distribution("neg_binomial", COUNT, [ALPHA, BETA],
            |n, [a, b]| mass::neg_binomial(n, a, b))
        .tails(|tail, n, [a, b]| cdf::neg_binomial(tail, n, a, b))
        .random(|rng, [a, b]| gamma_poisson(rng, a, 1.0 / b));
    table.distribution("neg_binomial_2", COUNT, [("mu", Positive), PHI],
            |n, [m, phi]| mass::neg_binomial_2(n, m, phi))
        .tails(|tail, n, [m, phi]| cdf::neg_binomial(tail, n, phi, phi / m))
        .random(|rng, [m, phi]| gamma_poisson(rng, phi, m / phi));
    table.distribution("neg_binomial_2_log", COUNT, [("eta", Finite), PHI],
            |n, [eta, phi]| mass::neg_binomial_2_log(n, eta, phi))
        .random(|rng, [eta, phi]| gamma_poisson(rng, phi, eta.exp() / phi));
    table.distribution("beta_neg_binomial", COUNT, [("r", Positive), ALPHA, BETA],
            |n, [r, a, b]| mass::beta_neg_binomial(n, r, a, b))
        .summed_tails(|n, _| n, |tail, n, [r, a, b]| cdf::beta_neg_binomial(tail, n, r, a, b))
        .random(|rng, [r, a, b]| {
            let odds = (log_gamma(rng, b) - log_gamma(rng, a)).exp();
            gamma_poisson(rng, r, odds)
        });
    table.distribution("yule_simon", From(1), [ALPHA], |n, [a]| mass::yule_simon(n, a))
        .tails(|tail, n, [a]| cdf::yule_simon(tail, n, a))
        .random(|rng, [a]| {
            let odds = (exponential(rng) / a).exp_m1();
            1.0 + gamma_poisson(rng, 1.0, odds)
        });
}
