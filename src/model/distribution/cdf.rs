//! The log probability of either [`Tail`] of each univariate distribution.
//!
//! Parameters are as for the density of the same name. A point at an end of the support gives
//! exactly 0 or −∞, with a zero gradient, because truncation often asks for one. Beyond the end it
//! gives NaN where Stan rejects it, which is for the continuous distributions on a half-line or on
//! a fixed interval.

use std::f64::consts::{LN_2, PI, TAU};

use super::positive;
use crate::ir::Real;
use crate::model::reduce::log_sum_exp;
pub use crate::model::special::Tail;
use crate::model::special::Tail::{Lower, Upper};
use crate::model::special::{acos, atan2, integrate_from_zero, log_diff_exp, log_logistic, logit};
use crate::model::special::{log_beta, log_incomplete_beta, log_incomplete_gamma};
use crate::model::special::{log_rising_factorial, log1m_exp, owens_t, sign};

/// `inside`, unless the point is `below` or `above` the support.
fn within(tail: Tail, below: Real, above: Real, inside: impl FnOnce() -> Real) -> Real {
    let outside = || below.select(tail.given_empty(Lower), tail.given_empty(Upper));
    below.max(above).branch(outside, inside)
}

/// Only a constant is taken to be infinite, so a point that varies needs no branch for it.
fn is_constant(y: Real, value: f64) -> Real {
    f64::from(y.value() == Some(value)).into()
}

fn located(tail: Tail, y: Real, mu: Real, scale: Real, inside: impl FnOnce(Real) -> Real) -> Real {
    let (below, above) = (is_constant(y, f64::NEG_INFINITY), is_constant(y, f64::INFINITY));
    within(tail, below, above, || inside((y - mu) / positive(scale)))
}

fn from(tail: Tail, y: Real, least: impl Into<Real>, inside: impl FnOnce() -> Real) -> Real {
    within(tail, y.le(least), is_constant(y, f64::INFINITY), inside)
}

/// Like [`from`], but NaN below the support.
fn only_from(tail: Tail, y: Real, least: impl Into<Real>, inside: impl FnOnce() -> Real) -> Real {
    let least = least.into();
    from(tail, y, least, inside).provided(y.ge(least))
}

/// Like [`within`], from `lower` to `upper`, but NaN outside.
fn only_within(tail: Tail, y: Real, lower: f64, upper: f64, inside: impl FnOnce() -> Real) -> Real {
    within(tail, y.le(lower), y.ge(upper), inside).provided(y.ge(lower) * y.le(upper))
}

/// The point whose lower tail, in a distribution symmetric about 0, is this `tail` at `z`.
fn mirrored(tail: Tail, z: Real) -> Real {
    if tail == Lower { z } else { -z }
}

/// A `tail` of the extreme-value form in which the `known` one is exp(−exp(`log_hazard`)).
fn extreme(tail: Tail, known: Tail, log_hazard: Real) -> Real {
    if tail == known {
        return -log_hazard.exp();
    }
    // 1 − exp(−h) is h to within rounding well before h underflows.
    log_hazard.lt(-40.0).branch(|| log_hazard, || tail.given(known, -log_hazard.exp()))
}

/// See [`super::normal`].
pub fn normal(tail: Tail, y: Real, mu: Real, sigma: Real) -> Real {
    located(tail, y, mu, sigma, |z| mirrored(tail, z).ln_phi())
}

/// See [`super::student_t`].
pub fn student_t(tail: Tail, y: Real, nu: Real, mu: Real, sigma: Real) -> Real {
    located(tail, y, mu, sigma, |z| {
        let (z, half) = (mirrored(tail, z), Real::constant(0.5));
        // The beta function's argument is not differentiable at the centre, where a line will do.
        let centre = || {
            let slope = 2.0 * (-log_beta(0.5 * nu, half)).exp() / nu.sqrt();
            (slope * z).ln_1p() - LN_2
        };
        let away = || {
            let log_odds = nu.ln() - 2.0 * z.abs().ln();
            let beyond = log_incomplete_beta(Lower, 0.5 * nu, half, log_odds) - LN_2;
            z.lt(0.0).select(beyond, (-beyond.exp()).ln_1p())
        };
        z.abs().lt(1e-6).branch(centre, away)
    })
}

/// See [`super::cauchy`].
pub fn cauchy(tail: Tail, y: Real, mu: Real, sigma: Real) -> Real {
    located(tail, y, mu, sigma, |z| {
        let z = mirrored(tail, z);
        let beyond = atan2(Real::ONE, sign(z) * z) / PI;
        z.lt(0.0).branch(|| beyond.ln(), || (-beyond).ln_1p())
    })
}

/// See [`super::double_exponential`].
pub fn double_exponential(tail: Tail, y: Real, mu: Real, sigma: Real) -> Real {
    skew_double_exponential(tail, y, mu, sigma, 0.5.into())
}

/// See [`super::skew_double_exponential`].
pub fn skew_double_exponential(tail: Tail, y: Real, mu: Real, sigma: Real, tau: Real) -> Real {
    let tau = tau.provided(tau.ge(0.0) * tau.le(1.0));
    located(tail, y, mu, sigma, |z| {
        z.lt(0.0).branch(
            || tail.given(Lower, tau.ln() + 2.0 * (1.0 - tau) * z),
            || tail.given(Upper, (-tau).ln_1p() - 2.0 * tau * z),
        )
    })
}

/// See [`super::logistic`].
pub fn logistic(tail: Tail, y: Real, mu: Real, sigma: Real) -> Real {
    located(tail, y, mu, sigma, |z| log_logistic(mirrored(tail, z)))
}

/// See [`super::gumbel`].
pub fn gumbel(tail: Tail, y: Real, mu: Real, beta: Real) -> Real {
    located(tail, y, mu, beta, |z| extreme(tail, Lower, -z))
}

/// See [`super::skew_normal`].
pub fn skew_normal(tail: Tail, y: Real, xi: Real, omega: Real, alpha: Real) -> Real {
    located(tail, y, xi, omega, |z| {
        // What is computed is the mass beyond the point, on its side of `xi`.
        let (left, side) = (mirrored(tail, z).lt(0.0), -sign(mirrored(tail, z)));
        let (z, alpha) = (side * mirrored(tail, z), side * mirrored(tail, alpha));
        // In the thin tail Φ − 2T cancels. Its integral from α on has no subtraction.
        let thin = || {
            let end = ((alpha.square() + 80.0 / z.square()).sqrt() - alpha).detach();
            let integrand = |u: Real| {
                (-0.5 * z.square() * u * (u + 2.0 * alpha)).exp() / (1.0 + (alpha + u).square())
            };
            (integrate_from_zero(end, integrand) / PI).ln()
                - 0.5 * z.square() * (1.0 + alpha.square())
        };
        let direct = || (z.ln_phi().exp() - 2.0 * owens_t(z, alpha)).ln();
        let beyond = (alpha * z).lt(-1.0).branch(thin, direct);
        left.branch(|| beyond, || log1m_exp(beyond))
    })
}

/// See [`super::exp_mod_normal`].
pub fn exp_mod_normal(tail: Tail, y: Real, mu: Real, sigma: Real, lambda: Real) -> Real {
    located(tail, y, mu, sigma, |z| {
        let shift = positive(lambda) * sigma;
        let carried = shift * (0.5 * shift - z) + (z - shift).ln_phi();
        let lower = || log_diff_exp(z.ln_phi(), carried);
        match tail {
            Lower => lower(),
            Upper => {
                let upper = || log_sum_exp(&[(-z).ln_phi(), carried]);
                z.lt(0.0).branch(|| log1m_exp(lower()), upper)
            }
        }
    })
}

/// See [`super::lognormal`].
pub fn lognormal(tail: Tail, y: Real, mu: Real, sigma: Real) -> Real {
    only_from(tail, y, 0.0, || normal(tail, y.ln(), mu, sigma))
}

/// See [`super::exponential`].
pub fn exponential(tail: Tail, y: Real, beta: Real) -> Real {
    only_from(tail, y, 0.0, || tail.given(Upper, -positive(beta) * y))
}

/// See [`super::gamma`].
pub fn gamma(tail: Tail, y: Real, alpha: Real, beta: Real) -> Real {
    only_from(tail, y, 0.0, || log_incomplete_gamma(tail, alpha, beta * y))
}

/// See [`super::inv_gamma`].
pub fn inv_gamma(tail: Tail, y: Real, alpha: Real, beta: Real) -> Real {
    only_from(tail, y, 0.0, || log_incomplete_gamma(tail.opposite(), alpha, beta / y))
}

/// See [`super::weibull`].
pub fn weibull(tail: Tail, y: Real, alpha: Real, sigma: Real) -> Real {
    only_from(tail, y, 0.0, || extreme(tail, Upper, positive(alpha) * (y.ln() - sigma.ln())))
}

/// See [`super::frechet`].
pub fn frechet(tail: Tail, y: Real, alpha: Real, sigma: Real) -> Real {
    only_from(tail, y, 0.0, || extreme(tail, Lower, positive(alpha) * (sigma.ln() - y.ln())))
}

/// See [`super::rayleigh`].
pub fn rayleigh(tail: Tail, y: Real, sigma: Real) -> Real {
    only_from(tail, y, 0.0, || tail.given(Upper, -0.5 * (y / positive(sigma)).square()))
}

/// See [`super::loglogistic`].
pub fn loglogistic(tail: Tail, y: Real, alpha: Real, beta: Real) -> Real {
    only_from(tail, y, 0.0, || logistic(tail, y.ln(), alpha.ln(), 1.0 / beta))
}

/// See [`super::pareto`].
pub fn pareto(tail: Tail, y: Real, y_min: Real, alpha: Real) -> Real {
    from(tail, y, y_min, || tail.given(Upper, positive(alpha) * (y_min.ln() - y.ln())))
        .provided(y.ge(0.0))
}

/// See [`super::pareto_type_2`].
pub fn pareto_type_2(tail: Tail, y: Real, mu: Real, lambda: Real, alpha: Real) -> Real {
    let survival = || -positive(alpha) * ((y - mu) / positive(lambda)).ln_1p();
    only_from(tail, y, mu, || tail.given(Upper, survival()))
}

/// See [`super::beta`].
pub fn beta(tail: Tail, y: Real, alpha: Real, beta: Real) -> Real {
    only_within(tail, y, 0.0, 1.0, || log_incomplete_beta(tail, alpha, beta, logit(y)))
}

/// See [`super::uniform`].
pub fn uniform(tail: Tail, y: Real, alpha: Real, beta: Real) -> Real {
    let part = || if tail == Lower { y - alpha } else { beta - y };
    within(tail, y.le(alpha), y.ge(beta), || (part() / (beta - alpha)).ln())
        .provided(alpha.lt(beta))
}

/// See [`super::von_mises`]. The circle is cut at ±π, wherever `mu` is.
pub fn von_mises(tail: Tail, y: Real, mu: Real, kappa: Real) -> Real {
    let kappa = kappa.provided(kappa.ge(0.0));
    let wrapped = |angle: Real| angle - TAU * (angle / TAU + 0.5).floor();
    let below = |angle: Real| centred_von_mises(angle, kappa);
    only_within(tail, y, -PI, PI, || {
        let (point, cut) = (wrapped(y - mu), wrapped(PI - mu));
        let (start, end) = tail.choose((cut, point), (point, cut));
        // An arc and its mirror image have one mass, and the left one does not cancel.
        let left = (start + end).lt(0.0);
        let (start, end) = (left.select(start, -end), left.select(end, -start));
        let (to_start, to_end) = (below(-sign(start) * start), below(end));
        let around = || {
            let beyond = start.lt(0.0).branch(|| log1m_exp(to_start), || to_start);
            log_sum_exp(&[beyond, to_end])
        };
        start.lt(end).branch(|| log_diff_exp(to_end, to_start), around)
    })
}

/// The log probability from −π to `angle` under the von Mises distribution with direction 0.
fn centred_von_mises(angle: Real, kappa: Real) -> Real {
    // The mass from `start` to π, over the part in which the integrand falls by e⁴⁰ or less.
    let log_mass = |start: Real| {
        let drop = (start.cos() - 40.0 / kappa).detach();
        let end = drop.le(-1.0).branch(|| PI.into(), || acos(drop));
        let integrand = |u: Real| (kappa * ((start + u).cos() - start.cos())).exp();
        integrate_from_zero(end - start, integrand).ln() + kappa * start.cos()
    };
    within(Lower, angle.le(-PI), angle.ge(PI), || {
        let beyond = log_mass(sign(angle) * angle) - log_mass(Real::ZERO) - LN_2;
        angle.lt(0.0).select(beyond, (-beyond.exp()).ln_1p())
    })
}

/// See [`super::bernoulli`].
pub fn bernoulli(tail: Tail, n: Real, theta: Real) -> Real {
    within(tail, n.lt(0.0), n.ge(1.0), || super::bernoulli(tail.choose(0.0, 1.0).into(), theta))
}

/// See [`super::binomial`].
pub fn binomial(tail: Tail, n: Real, trials: Real, theta: Real) -> Real {
    within(tail, n.lt(0.0), n.ge(trials), || {
        log_incomplete_beta(tail.opposite(), n + 1.0, trials - n, logit(theta))
    })
}

/// The log of the total probability of the counts from `first` to `last`, which are constants.
fn total(first: Real, last: Real, log_mass: impl FnMut(Real) -> Real) -> Real {
    let counts = (0..).map(|k| first + f64::from(k)).take_while(|n| n.le(last).is(Real::ONE));
    log_sum_exp(&counts.map(log_mass).collect::<Vec<_>>())
}

/// See [`super::beta_binomial`]. It takes one term for each trial.
pub fn beta_binomial(tail: Tail, n: Real, trials: Real, alpha: Real, beta: Real) -> Real {
    let log_mass = |n| super::beta_binomial(n, trials, alpha, beta);
    within(tail, n.lt(0.0), n.ge(trials), || {
        // The odds keep their accuracy when the tail is nearly certain.
        let log_odds = total(Real::ZERO, n, log_mass) - total(n + 1.0, trials, log_mass);
        log_logistic(mirrored(tail, log_odds))
    })
}

/// See [`super::discrete_range`].
pub fn discrete_range(tail: Tail, n: Real, lower: Real, upper: Real) -> Real {
    uniform(tail, n, lower - 1.0, upper)
}

/// See [`super::poisson`].
pub fn poisson(tail: Tail, n: Real, lambda: Real) -> Real {
    from(tail, n, -1.0, || log_incomplete_gamma(tail.opposite(), n + 1.0, lambda))
}

/// See [`super::neg_binomial`].
pub fn neg_binomial(tail: Tail, n: Real, alpha: Real, beta: Real) -> Real {
    from(tail, n, -1.0, || {
        // Truncation at 1 and hurdle models ask for this on every row.
        let at_zero = || tail.given(Lower, -positive(alpha) * (1.0 / positive(beta)).ln_1p());
        n.branch(|| log_incomplete_beta(tail, alpha, n + 1.0, beta.ln()), at_zero)
    })
}

/// See [`super::beta_neg_binomial`]. It takes one term for each count up to `n`.
pub fn beta_neg_binomial(tail: Tail, n: Real, r: Real, alpha: Real, beta: Real) -> Real {
    let [r, alpha, beta] = [r, alpha, beta].map(positive);
    from(tail, n, -1.0, || {
        // Each mass is a ratio times the one before, which costs a log and no log gamma.
        let mut log_ratio = Real::ZERO;
        let sum = total(Real::ZERO, n, |k| {
            let present = log_ratio;
            log_ratio += ((r + k) / (k + 1.0) * ((beta + k) / (r + alpha + beta + k))).ln();
            present
        });
        let at_zero = log_rising_factorial(alpha, r) - log_rising_factorial(alpha + beta, r);
        tail.given(Lower, at_zero + sum)
    })
}

/// See [`super::yule_simon`].
pub fn yule_simon(tail: Tail, n: Real, alpha: Real) -> Real {
    from(tail, n, 0.0, || tail.given(Upper, n.ln() + log_beta(n, positive(alpha) + 1.0)))
}
