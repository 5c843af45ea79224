//! Test draws, from the recurrence that record.py repeats bit for bit.

use langevin::diagnostics::{Draws, Variable};
use serde::Deserialize;

/// Autoregressive chains that sometimes stay put.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Recipe {
    pub chains: usize,
    pub draws: usize,
    pub correlation: f64,
    pub acceptance: f64,
    pub shape: Shape,
}

/// The function through which the chains are seen.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Plain,
    Integer,
    Binary,
    Rare,
    Narrow,
    Heavy,
    Clustered,
    Shifted,
    Scaled,
    Infinite,
    Unbounded,
    Nan,
}

impl Shape {
    fn apply(self, x: f64, chain: f64) -> f64 {
        match self {
            Self::Integer => (3.0 * x).floor(),
            Self::Binary => f64::from(x > 0.0),
            Self::Rare => f64::from(x > 0.9),
            Self::Narrow => 1e9 + x,
            Self::Heavy => 1.0 / (x * x * x),
            Self::Clustered => (2.0 * x).floor() + 1e-10 * x,
            Self::Shifted => x + chain,
            Self::Scaled => x * (1.0 + chain),
            Self::Infinite if x > 1.2 => f64::INFINITY,
            Self::Unbounded if x.abs() > 1.2 => x * f64::INFINITY,
            Self::Nan if x > 1.2 => f64::NAN,
            Self::Plain | Self::Infinite | Self::Unbounded | Self::Nan => x,
        }
    }
}

impl Recipe {
    pub fn new(chains: usize, draws: usize) -> Self {
        Self { chains, draws, correlation: 0.5, acceptance: 0.6, shape: Shape::Plain }
    }

    /// The draws, laid out `[draw][chain]`.
    pub fn generate(&self) -> Vec<f64> {
        let mut random = Random(1);
        let mut values = vec![0.0; self.draws * self.chains];
        for chain in 0..self.chains {
            let mut x = random.noise();
            for draw in 0..self.draws {
                if random.uniform() < self.acceptance {
                    x = self.correlation * x + random.noise();
                }
                values[draw * self.chains + chain] = self.shape.apply(x, chain as f64);
            }
        }
        values
    }
}

struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    fn noise(&mut self) -> f64 {
        self.uniform() + self.uniform() + self.uniform() - 1.5
    }
}

/// An empty store of variables named `x[1]`, `x[2]` and so on.
pub fn store(variables: usize, chains: usize, budget_bytes: usize) -> Draws {
    Draws::new((1..=variables).map(|i| format!("x[{i}]")).collect(), chains, budget_bytes).unwrap()
}

/// The summary of one variable, with all its draws held.
pub fn summarise(values: &[f64], chains: usize) -> Variable {
    let mut draws = store(1, chains, usize::MAX);
    draws.push(values).unwrap();
    draws.summarise().remove(0)
}

pub fn statistics(variable: &Variable) -> [(&'static str, f64); 9] {
    [
        ("mean", variable.mean),
        ("sd", variable.sd),
        ("mcse_mean", variable.mcse_mean),
        ("q5", variable.q5),
        ("q50", variable.q50),
        ("q95", variable.q95),
        ("ess_bulk", variable.ess_bulk),
        ("ess_tail", variable.ess_tail),
        ("rhat", variable.rhat),
    ]
}

/// Whether two numbers agree to rounding error, or are both undefined.
pub fn close(found: f64, expected: f64) -> bool {
    found == expected
        || (found.is_nan() && expected.is_nan())
        || (found / expected - 1.0).abs() < 1e-11
}
