//! Log probabilities of categories, which count from 0, and of the counts in each.

use super::required;
use crate::ir::Real;
use crate::model::condition::{is_ordered, is_simplex};
use crate::model::reduce::log_sum_exp;
use crate::model::special::{log_diff_exp, log_factorial, log_rising_factorial};

/// How often each of `size` categories occurs.
fn tally(categories: &[usize], size: usize) -> Vec<Real> {
    let mut counts = vec![Real::ZERO; size];
    categories.iter().for_each(|&category| counts[category] += 1.0);
    counts
}

/// The log of the number of sequences that have these `counts`.
fn log_arrangements(counts: &[Real]) -> Real {
    log_factorial(Real::sum(counts.iter().copied()))
        - Real::sum(counts.iter().map(|&count| log_factorial(count)))
}

/// One sequence with these `counts`.
fn sequence(counts: &[Real], theta: &[Real]) -> Real {
    let seen = counts.iter().zip(theta).filter(|(count, _)| !count.is(Real::ZERO));
    Real::sum(seen.map(|(&count, theta)| count * theta.ln()).chain([required(is_simplex(theta))]))
}

fn sequence_logit(counts: &[Real], beta: &[Real]) -> Real {
    // The terms with a count of 0 stay, so that the rows of a regression are alike.
    Real::sum(counts.iter().zip(beta).map(|(&count, &beta)| count * beta))
        - Real::sum(counts.iter().copied()) * log_sum_exp(beta)
}

/// Independent `categories`, whose probabilities are the simplex `theta`.
pub fn categorical(categories: &[usize], theta: &[Real]) -> Real {
    sequence(&tally(categories, theta.len()), theta)
}

/// Independent `categories`, whose probabilities are the softmax of `beta`.
pub fn categorical_logit(categories: &[usize], beta: &[Real]) -> Real {
    sequence_logit(&tally(categories, beta.len()), beta)
}

/// The `counts` of categories whose probabilities are the simplex `theta`.
pub fn multinomial(counts: &[Real], theta: &[Real]) -> Real {
    sequence(counts, theta) + log_arrangements(counts)
}

/// The `counts` of categories whose probabilities are the softmax of `beta`.
pub fn multinomial_logit(counts: &[Real], beta: &[Real]) -> Real {
    sequence_logit(counts, beta) + log_arrangements(counts)
}

/// The `counts` of categories whose probabilities are drawn once from dirichlet(`alpha`).
pub fn dirichlet_multinomial(counts: &[Real], alpha: &[Real]) -> Real {
    let total = |x: &[Real]| Real::sum(x.iter().copied());
    Real::sum(alpha.iter().zip(counts).map(|(&alpha, &count)| log_rising_factorial(alpha, count)))
        - log_rising_factorial(total(alpha), total(counts))
        + log_arrangements(counts)
}

/// The cut points below and above `category`.
fn edges(category: usize, cuts: &[Real]) -> (Option<Real>, Option<Real>) {
    (category.checked_sub(1).map(|below| cuts[below]), cuts.get(category).copied())
}

/// The intervals between increasing `cuts` in which independent logistic(`eta`, 1) variables fall.
pub fn ordered_logistic(categories: &[usize], eta: &[Real], cuts: &[Real]) -> Real {
    // σ(b) − σ(a) is σ(b) σ(−a) (1 − eᵃ⁻ᵇ), and the last factor does not depend on eta.
    let rows = categories.iter().zip(eta).map(|(&category, &eta)| {
        let (lower, upper) = edges(category, cuts);
        let gaps = lower.map(|cut| cut - eta).into_iter().chain(upper.map(|cut| eta - cut));
        -Real::sum(gaps.map(|gap| gap.softplus()))
    });
    let counts = tally(categories, cuts.len() + 1);
    let seen = cuts.windows(2).zip(&counts[1..]).filter(|(_, count)| !count.is(Real::ZERO));
    let widths = seen.map(|(ends, &count)| count * (-(ends[0] - ends[1]).exp_m1()).ln());
    Real::sum(rows.chain(widths).chain([required(is_ordered(cuts))]))
}

/// The intervals between increasing `cuts` in which independent normal(`eta`, 1) variables fall.
pub fn ordered_probit(categories: &[usize], eta: &[Real], cuts: &[Real]) -> Real {
    let row = |(&category, &eta): (&usize, &Real)| match edges(category, cuts) {
        (None, None) => Real::ZERO,
        (None, Some(upper)) => (upper - eta).ln_phi(),
        (Some(lower), None) => (eta - lower).ln_phi(),
        (Some(lower), Some(upper)) => {
            // Far to the right both probabilities round to 1, so the interval is mirrored.
            let (lower, upper) = (lower - eta, upper - eta);
            let left = (lower + upper).lt(0.0);
            let (lower, upper) = (left.select(lower, -upper), left.select(upper, -lower));
            log_diff_exp(upper.ln_phi(), lower.ln_phi())
        }
    };
    Real::sum(categories.iter().zip(eta).map(row).chain([required(is_ordered(cuts))]))
}
