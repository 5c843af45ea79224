//! Powers, rounding, inverse and hyperbolic trigonometry, and arithmetic on the log scale.

use std::f64::consts::{E, FRAC_PI_2, LN_2, PI};

use super::{INFINITY, NEG_INFINITY, newton, polynomial};
use crate::ir::Real;
use crate::model::reduce::log_sum_exp;

/// −1 for a negative number and 1 for any other.
pub fn sign(x: Real) -> Real {
    1.0 - 2.0 * x.lt(0.0)
}

/// `base` to the power `exponent`. A negative base needs a whole exponent.
pub fn pow(base: Real, exponent: Real) -> Real {
    match (base.value(), exponent.value()) {
        (Some(base), Some(exponent)) => base.powf(exponent).into(),
        (None, Some(0.5)) => base.sqrt(),
        (None, Some(whole)) if whole == f64::from(whole as i32) => {
            let power = whole_power(base, (whole as i32).unsigned_abs());
            if whole < 0.0 { 1.0 / power } else { power }
        }
        (None, Some(_)) => real_power(base, exponent),
        (_, None) => {
            let parity = || {
                let odd = exponent - 2.0 * (0.5 * exponent).floor();
                (1.0 - 2.0 * odd.detach()).provided(odd.equals(odd.floor()))
            };
            base.lt(0.0).branch(parity, || Real::ONE) * real_power(base.abs(), exponent)
        }
    }
}

fn real_power(base: Real, exponent: Real) -> Real {
    // A base of exactly 0 is common, as in (dose / k)ʰ, and must leave the gradient finite.
    let zero = base.equals(0.0);
    let at_zero = INFINITY.when(exponent.lt(0.0)) + exponent.equals(0.0);
    zero.select(at_zero, (exponent * (base + zero).ln()).exp())
}

fn whole_power(base: Real, exponent: u32) -> Real {
    match exponent {
        0 => Real::ONE,
        1 => base,
        _ if exponent.is_multiple_of(2) => whole_power(base, exponent / 2).square(),
        _ => whole_power(base, exponent - 1) * base,
    }
}

/// The real cube root.
pub fn cbrt(x: Real) -> Real {
    x.value().map_or_else(|| sign(x) * pow(x.abs(), (1.0 / 3.0).into()), |x| x.cbrt().into())
}

/// The square root of a sum of squares, with derivative 0 in place of ∞ where the sum is 0.
pub fn norm_from_squares(sum: Real) -> Real {
    sum.unless(sum.equals(0.0)).sqrt()
}

/// The smallest whole number that is not less.
pub fn ceil(x: Real) -> Real {
    -(-x).floor()
}

/// The whole part, toward zero.
pub fn trunc(x: Real) -> Real {
    sign(x) * x.abs().floor()
}

/// The nearest whole number, with halves away from zero.
pub fn round(x: Real) -> Real {
    let whole = x.abs().floor();
    sign(x) * (whole + (x.abs() - whole).ge(0.5))
}

/// The remainder of `x / y`, with the sign of `x`.
pub fn fmod(x: Real, y: Real) -> Real {
    x.value().zip(y.value()).map_or_else(|| x - trunc(x / y) * y, |(x, y)| (x % y).into())
}

/// The angle of the point (`x`, `y`), in [−π, π].
pub fn atan2(y: Real, x: Real) -> Real {
    if let Some((y, x)) = y.value().zip(x.value()) {
        return y.atan2(x).into();
    }
    x.abs().lt(y.abs()).branch(
        || sign(y) * FRAC_PI_2 - (x / y).atan(),
        || (y / x).atan() + (sign(y) * PI).when(x.lt(0.0)),
    )
}

/// The arcsine.
pub fn asin(x: Real) -> Real {
    2.0 * (x / (1.0 + ((1.0 - x) * (1.0 + x)).sqrt())).atan()
}

/// The arccosine.
pub fn acos(x: Real) -> Real {
    2.0 * ((1.0 - x) / (1.0 + x)).sqrt().atan()
}

/// The hyperbolic sine.
pub fn sinh(x: Real) -> Real {
    0.5 * (x.exp_m1() - (-x).exp_m1())
}

/// The hyperbolic cosine.
pub fn cosh(x: Real) -> Real {
    // In this form the derivative does not cancel near 0.
    1.0 - 0.5 * x.exp_m1() * (-x).exp_m1()
}

/// The inverse hyperbolic sine.
pub fn asinh(x: Real) -> Real {
    // Not `abs`, whose derivative at 0 would hide that of the result.
    let size = sign(x) * x;
    let positive = size.gt(1e8).branch(
        || size.ln() + LN_2,
        || (size + size.square() / (1.0 + (1.0 + size.square()).sqrt())).ln_1p(),
    );
    sign(x) * positive
}

/// The inverse hyperbolic cosine.
pub fn acosh(x: Real) -> Real {
    (x - 1.0 + (x - 1.0).sqrt() * (x + 1.0).sqrt()).ln_1p()
}

/// The inverse hyperbolic tangent.
pub fn atanh(x: Real) -> Real {
    0.5 * (x.ln_1p() - (-x).ln_1p())
}

/// log(p / (1 − p)).
pub fn logit(p: Real) -> Real {
    p.ln() - (-p).ln_1p()
}

/// The log of the logistic function.
pub fn log_logistic(x: Real) -> Real {
    -(-x).softplus()
}

/// log(1 − eˣ), accurate for every x ≤ 0.
pub fn log1m_exp(x: Real) -> Real {
    x.gt(-LN_2).branch(|| (-x.exp_m1()).ln(), || (-x.exp()).ln_1p())
}

/// log(eᵃ − eᵇ), for a ≥ b.
pub fn log_diff_exp(a: Real, b: Real) -> Real {
    if b.is(NEG_INFINITY) { a } else { a + log1m_exp(b - a) }
}

/// log(logistic(a) − logistic(b)), for a ≥ b.
pub fn log_logistic_diff(a: Real, b: Real) -> Real {
    (-(b - a).exp_m1()).ln() - (-a).softplus() - b.softplus()
}

/// The log of a mixture of two log densities, with `weight` on the first.
pub fn log_mix(weight: Real, first: Real, second: Real) -> Real {
    log_sum_exp(&[weight.ln() + first, (-weight).ln_1p() + second])
}

/// a log x, which for a constant a of 0 is 0 even at x = 0.
pub fn multiply_log(a: Real, x: Real) -> Real {
    if a.value() == Some(0.0) { Real::ZERO.provided(x.ge(0.0)) } else { a * x.ln() }
}

/// a log(1 − x), which for a constant a of 0 is 0 even at x = 1.
pub fn multiply_log1m(a: Real, x: Real) -> Real {
    if a.value() == Some(0.0) { Real::ZERO.provided(x.le(1.0)) } else { a * (-x).ln_1p() }
}

/// The solution w ≥ −1 of w eʷ = x.
pub fn lambert_w0(x: Real) -> Real {
    let far = || {
        let log = x.ln_1p();
        log * (1.0 - log.ln_1p() / (2.0 + log))
    };
    lambert(x, 1.0, far)
}

/// The solution w ≤ −1 of w eʷ = x, for −1/e ≤ x < 0.
pub fn lambert_wm1(x: Real) -> Real {
    let far = || {
        let log = (-x).ln();
        log - (-log).ln() * (1.0 - 1.0 / log)
    };
    lambert(x, -1.0, far)
}

/// Polishes the series about the branch point, on the given `side` of it, or else the `far` guess.
fn lambert(x: Real, side: f64, far: impl FnOnce() -> Real) -> Real {
    let distance = 2.0 * (E * x + 1.0);
    let near = || polynomial(side * distance.sqrt(), &[-1.0, 1.0, -1.0 / 3.0, 11.0 / 72.0]);
    let solve = || {
        let start = x.lt(-0.25).branch(near, far);
        newton(start, 6, |w| (w - x * (-w).exp()) / (w + 1.0))
    };
    distance.equals(0.0).branch(|| (-1.0).into(), solve)
}
