//! The running mean and standard deviation of one variable.
//!
//! This is Welford's update, taking one draw of every chain at a time. The unit of work is fixed,
//! so the rounding does not depend on how draws are batched.

use serde::{Deserialize, Serialize};

/// Independent partial sums, which let the compiler vectorise without reordering additions.
const LANES: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moments {
    count: f64,
    /// The first value. Working relative to it keeps a spread that is tiny beside the mean.
    origin: f64,
    /// The mean, less `origin`.
    offset: f64,
    /// The sum of squared deviations from the mean.
    squares: f64,
    /// The sum of the rows that are not finite, or zero. It would turn `offset` from ±∞ to NaN.
    non_finite: f64,
}

impl Moments {
    pub fn push(&mut self, row: &[f64]) {
        if self.count == 0.0 {
            self.origin = row[0];
        }
        let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
        let mut add = |values: &[f64]| {
            for ((sum, square), value) in sums.iter_mut().zip(&mut squares).zip(values) {
                let deviation = value - self.origin - self.offset;
                *sum += deviation;
                *square += deviation * deviation;
            }
        };
        let (groups, rest) = row.as_chunks::<LANES>();
        groups.iter().for_each(|group| add(group));
        add(rest);

        let sum: f64 = sums.iter().sum();
        if !sum.is_finite() {
            self.non_finite += row.iter().sum::<f64>();
        }
        self.count += row.len() as f64;
        let shift = sum / self.count;
        self.offset += shift;
        self.squares += squares.iter().sum::<f64>() - sum * shift;
    }

    pub fn mean(&self) -> f64 {
        if self.count == 0.0 {
            f64::NAN
        } else if self.non_finite == 0.0 {
            self.origin + self.offset
        } else {
            self.non_finite
        }
    }

    pub fn sd(&self) -> f64 {
        if self.count < 2.0 { f64::NAN } else { (self.squares / (self.count - 1.0)).sqrt() }
    }
}
