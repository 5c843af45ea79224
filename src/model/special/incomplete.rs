//! The regularised incomplete gamma and beta functions, on the log scale.
//!
//! The tail that lies away from the mode is integrated, and the other is its complement. So a small
//! probability keeps its relative accuracy, however far out it is.

use super::quadrature::integrate_tail;
use super::{NEG_INFINITY, digamma, log_beta, log1m_exp, newton, trigamma};
use crate::ir::Real;

/// One side of a point in a distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// The probability of the point or less.
    Lower,
    /// The probability of more than the point.
    Upper,
}

impl Tail {
    /// The other tail.
    pub fn opposite(self) -> Self {
        self.choose(Self::Upper, Self::Lower)
    }

    pub(crate) fn choose<T>(self, lower: T, upper: T) -> T {
        if self == Self::Lower { lower } else { upper }
    }

    /// The log probability of this tail, given that of the `known` one.
    pub(crate) fn given(self, known: Self, log_probability: Real) -> Real {
        if self == known { log_probability } else { log1m_exp(log_probability) }
    }

    /// The log probability of this tail when the `empty` one has probability 0.
    pub(crate) fn given_empty(self, empty: Self) -> Real {
        if self == empty { NEG_INFINITY } else { Real::ZERO }
    }
}

/// The log probability of a `tail` at `x` under the gamma distribution of shape `a` and rate 1.
pub fn log_incomplete_gamma(tail: Tail, a: Real, x: Real) -> Real {
    if x.value() == Some(0.0) {
        return tail.given_empty(Tail::Lower);
    } else if x.value() == Some(f64::INFINITY) {
        return tail.given_empty(Tail::Upper);
    }
    let front = a * x.ln() - x - a.provided(a.gt(0.0)).ln_gamma();
    // One integration by parts raises the shape to a + 1, so the integrand falls fast for small a.
    let lower = || {
        let next = a + 1.0;
        let rest = integrate_tail(next - x + x.sqrt(), |u| -next * u - x * (-u).exp_m1());
        tail.given(Tail::Lower, front + (x * rest).ln_1p() - a.ln())
    };
    let upper = || {
        let integral = integrate_tail(x - a + a.sqrt(), |u| (a - 1.0) * u.ln_1p() - x * u);
        tail.given(Tail::Upper, front + integral.ln())
    };
    x.lt(a + 1.0).branch(lower, upper)
}

/// The log probability of a `tail` under the beta distribution of shapes `a` and `b`, at the point
/// with the given `log_odds`, which unlike the point itself is accurate at both ends.
pub fn log_incomplete_beta(tail: Tail, a: Real, b: Real, log_odds: Real) -> Real {
    if let Some(infinite) = log_odds.value().filter(|x| x.is_infinite()) {
        return tail.given_empty(if infinite < 0.0 { Tail::Lower } else { Tail::Upper });
    }
    let front = -a * (-log_odds).softplus() - b * log_odds.softplus() - log_beta(a, b);
    let below = log_odds.lt(((a + 1.0) / (b + 1.0)).ln());
    let (a, b) = (below.select(a, b), below.select(b, a));
    let odds = below.select(log_odds, -log_odds).exp();
    // As for the gamma function, this is what remains after one integration by parts.
    let next = a + 1.0;
    let rate = next - b * odds + (b * odds * (1.0 + odds)).sqrt();
    let rest = integrate_tail(rate, |u| (b - 1.0) * (-odds * (-u).exp_m1()).ln_1p() - next * u);
    let far = front + ((a + b) * odds * rest).ln_1p() - a.ln();
    below.branch(|| tail.given(Tail::Lower, far), || tail.given(Tail::Upper, far))
}

/// The quantile `p` of the beta distribution of shapes `a` and `b`.
pub fn inverse_incomplete_beta(a: Real, b: Real, p: Real) -> Real {
    if let Some(0.0 | 1.0) = p.value() {
        return p;
    }
    // In the log odds the log of the lower tail is concave, so Newton's method converges from any
    // start. Solving for the smaller tail keeps the steps long.
    let lower = p.le(0.5);
    let (a, b) = (lower.select(a, b), lower.select(b, a));
    let wanted = lower.select(p, 1.0 - p).ln();
    let start = digamma(a) - digamma(b) - (trigamma(a) + trigamma(b)).sqrt();
    let correction = |z: Real| {
        let log_tail = log_incomplete_beta(Tail::Lower, a, b, z);
        let log_density = -a * (-z).softplus() - b * z.softplus() - log_beta(a, b);
        (log_tail - wanted) * (log_tail - log_density).exp()
    };
    let log_odds = newton(start, 12, correction);
    lower.select(log_odds, -log_odds).logistic()
}
