//! Diagnostics from each chain's mean, which need many chains and no stored draws.
//!
//! Nested R-hat is from Margossian, Hoffman, Sountsov, Riou-Durand, Vehtari and Gelman, "Nested
//! R-hat: assessing the convergence of Markov chain Monte Carlo when running many short chains".

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Sums over the draws of each group of consecutive chains, for the first few variables of a draw. A
/// last, short group is left out.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChainSums {
    chains: usize,
    group: usize,
    draws: usize,
    columns: Vec<Column>,
}

/// Sums of the powers of a variable's distance from `centre`.
#[derive(Clone, Serialize, Deserialize)]
struct Column {
    centre: f64,
    first: Vec<f64>,
    second: Vec<f64>,
    fourth: Vec<f64>,
}

/// NaN where undefined.
pub struct Between {
    /// The variance of the draws over that of the groups' means, times the groups: the lesser of
    /// that for the variable and for its centred square.
    pub ess: f64,
    /// The spread of groups that shared a start, against the spread within them.
    pub nested_rhat: f64,
}

impl ChainSums {
    pub fn new(variables: usize, chains: usize, group: usize) -> Self {
        let zeros = vec![0.0; chains / group];
        let column =
            Column { centre: 0.0, first: zeros.clone(), second: zeros.clone(), fourth: zeros };
        Self { chains, group, draws: 0, columns: vec![column; variables] }
    }

    /// Adds `draws` draws, laid out `[draw][variable][chain]`.
    pub fn push(&mut self, values: &[f64], draws: usize) {
        let (chains, is_first) = (self.chains, self.draws == 0);
        let least = (1 << 16) / (draws * chains) + 1;
        self.columns.par_iter_mut().with_min_len(least).enumerate().for_each(|(index, column)| {
            if is_first {
                column.centre = mean(&values[index * chains..][..chains]);
            }
            for draw in values.chunks(values.len() / draws) {
                let sums = column.first.iter_mut().zip(&mut column.second).zip(&mut column.fourth);
                let add = |((first, second), fourth): ((&mut f64, &mut f64), &mut f64),
                           value: f64| {
                    let distance = value - column.centre;
                    *first += distance;
                    *second += distance.powi(2);
                    *fourth += distance.powi(4);
                };
                let row = &draw[index * chains..];
                if self.group == 1 {
                    sums.zip(row).for_each(|(sums, &value)| add(sums, value));
                } else {
                    for (((first, second), fourth), values) in sums.zip(row.chunks(self.group)) {
                        values.iter().for_each(|&value| add(((first, second), fourth), value));
                    }
                }
            }
        });
        self.draws += draws;
    }

    pub fn summarise(&self) -> Vec<Between> {
        let count = (self.draws * self.group) as f64;
        let summarise = |column: &Column| {
            let [first, second, fourth] = [&column.first, &column.second, &column.fourth]
                .map(|sums| Vec::from_iter(sums.iter().map(|sum| sum / count)));
            let ess = |means: &[f64], squares: &[f64]| {
                means.len() as f64 * (mean(squares) - mean(means).powi(2)) / variance(means)
            };
            let within = Vec::from_iter(first.iter().zip(&second).map(|(a, b)| b - a * a));
            Between {
                ess: ess(&first, &second).min(ess(&second, &fourth)),
                nested_rhat: (1.0 + variance(&first) / mean(&within)).sqrt(),
            }
        };
        self.columns.iter().map(summarise).collect()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() as f64 - 1.0)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_distr::StandardNormal;

    use super::*;

    /// 4,096 chains of 20 independent normal draws, each chain shifted by `shift`.
    fn between(shift: impl Fn(usize) -> f64) -> Between {
        let mut rng = StdRng::seed_from_u64(1);
        let draw = |i: usize| 1e6 + rng.sample::<f64, _>(StandardNormal) + shift(i % 4096);
        let mut sums = ChainSums::new(1, 4096, 16);
        sums.push(&(0..20 * 4096).map(draw).collect::<Vec<_>>(), 20);
        sums.summarise().remove(0)
    }

    #[test]
    fn independent_draws_count_in_full() {
        let Between { ess, nested_rhat } = between(|_| 0.0);
        // The variance of 256 groups' means has a standard error of 9%.
        assert!((ess / (20.0 * 4096.0) - 1.0).abs() < 0.27, "{ess}");
        assert!((nested_rhat - (1.0 + 1.0 / 320f64).sqrt()).abs() < 5e-4, "{nested_rhat}");
    }

    #[test]
    fn only_shifts_that_follow_the_groups_raise_nested_rhat() {
        let [by_group, by_chain] = [16, 1].map(|run| between(|chain| (chain / run % 2) as f64));
        assert!((by_group.nested_rhat - 1.25f64.sqrt()).abs() < 0.01, "{}", by_group.nested_rhat);
        assert!(by_chain.nested_rhat < 1.003, "{}", by_chain.nested_rhat);
        assert!((by_group.ess / (256.0 * 1.25 / 0.253) - 1.0).abs() < 0.1, "{}", by_group.ess);
    }
}
