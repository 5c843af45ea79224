//! Log probabilities of one count.

use super::{IMPOSSIBLE, positive, support};
use crate::ir::Real;
use crate::model::special::{log_beta, log_choose, log_factorial, log_rising_factorial};
use crate::model::special::{multiply_log, multiply_log1m};

/// One trial with chance of success `theta`.
pub fn bernoulli(n: Real, theta: Real) -> Real {
    let theta = theta.provided(theta.ge(0.0) * theta.le(1.0));
    n.branch(|| theta.ln(), || (-theta).ln_1p())
}

/// One trial with log odds of success `alpha`.
pub fn bernoulli_logit(n: Real, alpha: Real) -> Real {
    -((1.0 - 2.0 * n) * alpha).softplus()
}

/// The successes in `trials` trials, each with chance `theta`.
pub fn binomial(n: Real, trials: Real, theta: Real) -> Real {
    multiply_log(n, theta) + multiply_log1m(trials - n, theta) + log_choose(trials, n)
}

/// The successes in `trials` trials, each with log odds `alpha`.
pub fn binomial_logit(n: Real, trials: Real, alpha: Real) -> Real {
    // Counting the rarer outcome keeps the two terms from cancelling when the model fits.
    let flip = (2.0 * n).gt(trials);
    let (rare, alpha) = (flip.select(trials - n, n), (1.0 - 2.0 * flip) * alpha);
    rare * alpha - trials * alpha.softplus() + log_choose(trials, n)
}

/// The successes in `trials` trials that share a chance drawn from beta(`alpha`, `beta`).
pub fn beta_binomial(n: Real, trials: Real, alpha: Real, beta: Real) -> Real {
    if n.ge(0.0).is(Real::ZERO) || n.le(trials).is(Real::ZERO) {
        return IMPOSSIBLE;
    }
    log_rising_factorial(alpha, n) + log_rising_factorial(beta, trials - n)
        - log_rising_factorial(alpha + beta, trials)
        + log_choose(trials, n)
}

/// The successes in `draws` draws without replacement from `a` successes and `b` failures.
pub fn hypergeometric(n: Real, draws: Real, a: Real, b: Real) -> Real {
    let possible = n.ge(0.0) * n.le(a) * n.le(draws) * (draws - n).le(b);
    let ways = || log_choose(a, n) + log_choose(b, draws - n) - log_choose(a + b, draws);
    possible.branch(ways, || IMPOSSIBLE)
}

/// Each whole number from `lower` to `upper` alike.
pub fn discrete_range(n: Real, lower: Real, upper: Real) -> Real {
    support(n.ge(lower) * n.le(upper)) - (upper - lower).ln_1p()
}

/// The Poisson distribution with mean `lambda`.
pub fn poisson(n: Real, lambda: Real) -> Real {
    multiply_log(n, lambda) - lambda - log_factorial(n)
}

/// The Poisson distribution with log mean `alpha`.
pub fn poisson_log(n: Real, alpha: Real) -> Real {
    // An offset of log 0 is common for an exposure of 0, and makes a count of 0 certain.
    let linear = if alpha.is(IMPOSSIBLE) { alpha.when(n) } else { n * alpha };
    linear - alpha.exp() - log_factorial(n)
}

/// The Poisson distribution whose mean is drawn from gamma(`alpha`, `beta`).
pub fn neg_binomial(n: Real, alpha: Real, beta: Real) -> Real {
    failures(n, alpha, -beta.ln())
}

/// The negative binomial distribution with mean `mu` and variance `mu + mu² / phi`.
pub fn neg_binomial_2(n: Real, mu: Real, phi: Real) -> Real {
    failures(n, phi, (mu / phi).ln())
}

/// The negative binomial distribution with log mean `eta` and precision `phi`.
pub fn neg_binomial_2_log(n: Real, eta: Real, phi: Real) -> Real {
    failures(n, phi, eta - phi.ln())
}

/// The failures, each with the given `log_odds`, before so many `successes`.
fn failures(n: Real, successes: Real, log_odds: Real) -> Real {
    // For a large count the cheaper form is a difference of terms of size n log n.
    let ways = n.gt(200.0).branch(
        || -log_beta(n + 1.0, successes) - (n + successes).ln(),
        || log_rising_factorial(successes, n) - log_factorial(n),
    );
    // With one softplus, n log_odds would cancel against it when the mean is large.
    ways - n * (-log_odds).softplus() - successes * log_odds.softplus()
}

/// The failures before `r` successes, at a chance of success drawn from beta(`alpha`, `beta`).
pub fn beta_neg_binomial(n: Real, r: Real, alpha: Real, beta: Real) -> Real {
    log_rising_factorial(r, n) + log_beta(alpha + r, beta + n)
        - log_beta(alpha, beta)
        - log_factorial(n)
}

/// The Yule–Simon distribution on 1, 2, … with shape `alpha`.
pub fn yule_simon(n: Real, alpha: Real) -> Real {
    positive(alpha).ln() + log_beta(n, alpha + 1.0)
}
