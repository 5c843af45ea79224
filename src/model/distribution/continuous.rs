//! Log densities of one real number.

use std::f64::consts::{LN_2, PI, TAU};

use super::{IMPOSSIBLE, positive, support};
use crate::ir::Real;
use crate::math::scalar::HALF_LOG_TAU;
use crate::model::special::{log_bessel_i, log_beta, log_rising_factorial};
use crate::model::special::{multiply_log, multiply_log1m};

/// The standard normal distribution.
pub fn std_normal(y: Real) -> Real {
    -0.5 * y.square() - HALF_LOG_TAU
}

/// The normal distribution with mean `mu` and standard deviation `sigma`.
pub fn normal(y: Real, mu: Real, sigma: Real) -> Real {
    std_normal((y - mu) / sigma) - sigma.ln()
}

/// Student's t distribution with `nu` degrees of freedom, location `mu` and scale `sigma`.
pub fn student_t(y: Real, nu: Real, mu: Real, sigma: Real) -> Real {
    let normaliser = log_rising_factorial(0.5 * nu, 0.5.into()) - 0.5 * (PI * nu).ln();
    normaliser - sigma.ln() - (0.5 * nu + 0.5) * (((y - mu) / sigma).square() / nu).ln_1p()
}

/// The Cauchy distribution with location `mu` and scale `sigma`.
pub fn cauchy(y: Real, mu: Real, sigma: Real) -> Real {
    -((y - mu) / sigma).square().ln_1p() - sigma.ln() - PI.ln()
}

/// The Laplace distribution with location `mu` and scale `sigma`.
pub fn double_exponential(y: Real, mu: Real, sigma: Real) -> Real {
    -((y - mu).abs() / sigma) - sigma.ln() - LN_2
}

/// The asymmetric Laplace distribution whose quantile `tau` is `mu`, with scale `sigma`.
pub fn skew_double_exponential(y: Real, mu: Real, sigma: Real, tau: Real) -> Real {
    let z = (y - mu) / sigma;
    tau.ln() + (-tau).ln_1p() - sigma.ln() - 2.0 * z * (tau - z.lt(0.0)) + LN_2
}

/// The logistic distribution with location `mu` and scale `sigma`.
pub fn logistic(y: Real, mu: Real, sigma: Real) -> Real {
    let z = (y - mu) / sigma;
    z - 2.0 * z.softplus() - sigma.ln()
}

/// The Gumbel distribution with location `mu` and scale `beta`.
pub fn gumbel(y: Real, mu: Real, beta: Real) -> Real {
    let z = (mu - y) / beta;
    z - z.exp() - beta.ln()
}

/// The skew normal distribution with location `xi`, scale `omega` and shape `alpha`.
pub fn skew_normal(y: Real, xi: Real, omega: Real, alpha: Real) -> Real {
    let z = (y - xi) / omega;
    std_normal(z) + (alpha * z).ln_phi() - omega.ln() + LN_2
}

/// The sum of a normal variable and an exponential one of rate `lambda`.
pub fn exp_mod_normal(y: Real, mu: Real, sigma: Real, lambda: Real) -> Real {
    let (z, shift) = ((y - mu) / positive(sigma), lambda * sigma);
    lambda.ln() + shift * (0.5 * shift - z) + (z - shift).ln_phi()
}

/// Where the outcome is a constant that is not positive, the formulas would give NaN for −∞.
fn of_positive(y: Real, density: impl FnOnce(Real) -> Real) -> Real {
    if y.value().is_some_and(|y| y <= 0.0) { IMPOSSIBLE } else { density(y.ln()) }
}

/// The distribution whose log is normal with mean `mu` and standard deviation `sigma`.
pub fn lognormal(y: Real, mu: Real, sigma: Real) -> Real {
    of_positive(y, |log| normal(log, mu, sigma) - log)
}

/// The exponential distribution with rate `beta`.
pub fn exponential(y: Real, beta: Real) -> Real {
    beta.ln() - beta * y.provided(y.ge(0.0))
}

/// The gamma distribution with shape `alpha` and rate `beta`.
pub fn gamma(y: Real, alpha: Real, beta: Real) -> Real {
    alpha * beta.ln() - positive(alpha).ln_gamma() + multiply_log(alpha - 1.0, y) - beta * y
}

/// The inverse gamma distribution with shape `alpha` and scale `beta`.
pub fn inv_gamma(y: Real, alpha: Real, beta: Real) -> Real {
    of_positive(y, |log| {
        alpha * beta.ln() - positive(alpha).ln_gamma() - (alpha + 1.0) * log - beta / y
    })
}

/// The chi-square distribution with `nu` degrees of freedom.
pub fn chi_square(y: Real, nu: Real) -> Real {
    gamma(y, 0.5 * nu, 0.5.into())
}

/// The inverse chi-square distribution with `nu` degrees of freedom.
pub fn inv_chi_square(y: Real, nu: Real) -> Real {
    inv_gamma(y, 0.5 * nu, 0.5.into())
}

/// The inverse chi-square distribution with `nu` degrees of freedom and scale `s`.
pub fn scaled_inv_chi_square(y: Real, nu: Real, s: Real) -> Real {
    inv_gamma(y, 0.5 * nu, 0.5 * nu * positive(s).square())
}

/// The Weibull distribution with shape `alpha` and scale `sigma`.
pub fn weibull(y: Real, alpha: Real, sigma: Real) -> Real {
    if y.value() == Some(0.0) {
        return alpha.ln() - sigma.ln() + multiply_log(alpha - 1.0, y);
    }
    of_positive(y, |log| {
        let z = alpha * (log - sigma.ln());
        alpha.ln() + z - z.exp() - log
    })
}

/// The Fréchet distribution with shape `alpha` and scale `sigma`.
pub fn frechet(y: Real, alpha: Real, sigma: Real) -> Real {
    of_positive(y, |log| {
        let z = alpha * (sigma.ln() - log);
        alpha.ln() + z - z.exp() - log
    })
}

/// The Rayleigh distribution with scale `sigma`.
pub fn rayleigh(y: Real, sigma: Real) -> Real {
    y.ln() - 2.0 * sigma.ln() - 0.5 * (y / sigma).square()
}

/// The log-logistic distribution with scale `alpha` and shape `beta`.
pub fn loglogistic(y: Real, alpha: Real, beta: Real) -> Real {
    of_positive(y, |log| logistic(log, alpha.ln(), 1.0 / beta) - log)
}

/// The Pareto distribution with minimum `y_min` and shape `alpha`.
pub fn pareto(y: Real, y_min: Real, alpha: Real) -> Real {
    of_positive(y, |log| alpha.ln() + alpha * (y_min.ln() - log) - log + support(y.ge(y_min)))
}

/// The Lomax distribution with minimum `mu`, scale `lambda` and shape `alpha`.
pub fn pareto_type_2(y: Real, mu: Real, lambda: Real, alpha: Real) -> Real {
    let excess = (y - mu).provided(y.ge(mu));
    alpha.ln() - lambda.ln() - (alpha + 1.0) * (excess / lambda).ln_1p()
}

/// The beta distribution with shapes `alpha` and `beta`.
pub fn beta(y: Real, alpha: Real, beta: Real) -> Real {
    multiply_log(alpha - 1.0, y) + multiply_log1m(beta - 1.0, y) - log_beta(alpha, beta)
}

/// The beta distribution with mean `mu` and precision `kappa`.
pub fn beta_proportion(y: Real, mu: Real, kappa: Real) -> Real {
    beta(y, mu * kappa, (1.0 - mu) * kappa)
}

/// The uniform distribution from `alpha` to `beta`.
pub fn uniform(y: Real, alpha: Real, beta: Real) -> Real {
    support(y.ge(alpha) * y.le(beta)) - (beta - alpha).ln()
}

/// The von Mises distribution with direction `mu` and concentration `kappa`.
pub fn von_mises(y: Real, mu: Real, kappa: Real) -> Real {
    kappa * (y - mu).cos() - log_bessel_i(Real::ZERO, kappa) - TAU.ln()
}

/// The time at which a diffusion of drift `delta`, which starts a fraction `beta` of the way from 0
/// to `alpha` at time `tau`, first leaves that interval, and does so at `alpha`.
pub fn wiener(y: Real, alpha: Real, tau: Real, beta: Real, delta: Real) -> Real {
    let time = y - tau.provided(tau.ge(0.0));
    let (t, gap) = (time / alpha.square(), positive(1.0 - positive(beta)));
    // Feller's two series (Navarro and Fuss, 2009), each with its first term's exponent taken out.
    let early = || {
        let terms = (-3..=3).map(|k| {
            let image = gap + 2.0 * f64::from(k);
            image * ((gap.square() - image.square()) / (2.0 * t)).exp()
        });
        Real::sum(terms).ln() + std_normal(gap / t.sqrt()) - 1.5 * t.ln()
    };
    let late = || {
        let decay = 0.5 * PI * PI * t;
        let terms = (1..=4)
            .map(f64::from)
            .map(|k| k * ((1.0 - k * k) * decay).exp() * (k * PI * gap).sin());
        Real::sum(terms).ln() - decay + PI.ln()
    };
    t.lt(0.5).branch(early, late) + delta * (alpha * gap - 0.5 * delta * time) - 2.0 * alpha.ln()
}
