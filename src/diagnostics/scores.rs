//! The normal score of every possible rank, tabulated once for all variables.
//!
//! Rank r of S has the score Φ⁻¹((r − 3/8) / (S + 1/4)), as in Vehtari et al. (2021). Ties share
//! their average rank, so ranks come in halves.

use rayon::prelude::*;

pub struct NormalScores {
    /// Entry i is the score of rank (i + 1) / 2, up to the middle rank. The rest mirror these.
    lower: Vec<f64>,
}

impl NormalScores {
    pub fn new(size: usize) -> Self {
        let score = |i| lower_quantile((0.5 * i as f64 + 0.125) / (size as f64 + 0.25));
        Self { lower: (0..size + 1).into_par_iter().with_min_len(1 << 14).map(score).collect() }
    }

    /// The score shared by `tied` equal values that have `below` smaller ones.
    #[inline]
    pub fn get(&self, below: usize, tied: usize) -> f64 {
        let (i, middle) = (2 * below + tied, self.lower.len() - 1);
        if i <= middle { self.lower[i] } else { -self.lower[2 * middle - i] }
    }
}

/// Φ⁻¹(p) for 1.4e-11 < p ≤ 1/2, which covers the ranks of any trace.
///
/// The rational approximations are those of Wichura (1988), Algorithm AS 241.
#[expect(clippy::excessive_precision, reason = "the coefficients are given as published")]
fn lower_quantile(p: f64) -> f64 {
    // Pairs of numerator and denominator coefficients, highest power first.
    const CENTRE: [[f64; 2]; 8] = [
        [2509.0809287301226727, 5226.495278852545925],
        [33430.575583588128105, 28729.085735721942674],
        [67265.770927008700853, 39307.89580009271061],
        [45921.953931549871457, 21213.794301586595867],
        [13731.693765509461125, 5394.1960214247511077],
        [1971.5909503065514427, 687.1870074920579083],
        [133.14166789178437745, 42.313330701600911252],
        [3.387132872796366608, 1.0],
    ];
    const TAIL: [[f64; 2]; 8] = [
        [7.7454501427834140764e-4, 1.05075007164441684324e-9],
        [0.0227238449892691845833, 5.475938084995344946e-4],
        [0.24178072517745061177, 0.0151986665636164571966],
        [1.27045825245236838258, 0.14810397642748007459],
        [3.64784832476320460504, 0.68976733498510000455],
        [5.7694972214606914055, 1.6763848301838038494],
        [4.6303378461565452959, 2.05319162663775882187],
        [1.42343711074968357734, 1.0],
    ];
    let q = p - 0.5;
    if q >= -0.425 {
        q * rational(&CENTRE, 0.180625 - q * q)
    } else {
        -rational(&TAIL, (-p.ln()).sqrt() - 1.6)
    }
}

fn rational(coefficients: &[[f64; 2]; 8], x: f64) -> f64 {
    let horner = |[above, below]: [f64; 2], [a, b]: &[f64; 2]| [above * x + a, below * x + b];
    let [numerator, denominator] = coefficients[1..].iter().fold(coefficients[0], horner);
    numerator / denominator
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{SQRT_2, TAU};

    use super::*;

    #[test]
    fn quantile_inverts_the_normal_distribution_function() {
        for step in 0..=2400 {
            let p = 0.5 * (-0.01 * f64::from(step)).exp();
            let z = lower_quantile(p);
            let density = (-0.5 * z * z).exp() / TAU.sqrt();
            let error = (0.5 * libm::erfc(-z / SQRT_2) - p) / density;
            assert!(error.abs() < 2e-15 * z.abs().max(1.0), "off by {error:e} at {p:e}");
        }
    }
}
