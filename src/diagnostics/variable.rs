//! The summary of one variable, with the diagnostics of Vehtari et al. (2021).

use serde::Serialize;

use super::digits::{fixed, significant};
use super::moments::Moments;
use super::ranks::Ranking;
use super::scores::NormalScores;
use super::split::{Centred, Split};
use super::trace::Trace;

/// Each half of a chain needs two draws to have a variance.
const MIN_DRAWS: usize = 4;

/// The summary of one variable. What is undefined is NaN, which JSON shows as `null`.
///
/// The effective sample sizes and R-hat are undefined for a constant, for chains of fewer than four
/// draws, and if any draw is NaN. Infinite draws have ranks, so they spoil only the moments.
#[derive(Clone, Debug, Serialize)]
pub struct Variable {
    /// The variable's name, such as `Sigma[1,2]`.
    pub name: String,
    /// The mean of all draws.
    pub mean: f64,
    /// The standard deviation of all draws, with divisor n − 1.
    pub sd: f64,
    /// The Monte Carlo standard error of the mean; zero for a constant.
    pub mcse_mean: f64,
    /// The 5% quantile. Quantiles interpolate linearly between draws.
    pub q5: f64,
    /// The median.
    pub q50: f64,
    /// The 95% quantile.
    pub q95: f64,
    /// The effective sample size of the rank-normalised draws.
    pub ess_bulk: f64,
    /// The smaller of the effective sample sizes of the 5% and 95% quantiles.
    pub ess_tail: f64,
    /// The larger of the rank-normalised and folded split R-hats; undefined for one chain.
    pub rhat: f64,
}

impl Variable {
    /// The headings of [`Variable::cells`].
    pub const HEADINGS: [&str; 10] =
        ["", "mean", "sd", "mcse", "5%", "50%", "95%", "ess_bulk", "ess_tail", "r_hat"];

    /// Its row of a table.
    pub fn cells(&self) -> [String; 10] {
        // A large mean with a small spread needs more digits to show it.
        let extra = (self.mean.abs() / self.sd).log10().ceil();
        let digits = 3 + if extra.is_finite() { extra.clamp(0.0, 12.0) as usize } else { 1 };
        [
            self.name.clone(),
            significant(self.mean, digits),
            significant(self.sd, 3),
            significant(self.mcse_mean, 2),
            significant(self.q5, digits),
            significant(self.q50, digits),
            significant(self.q95, digits),
            fixed(self.ess_bulk, 0),
            fixed(self.ess_tail, 0),
            fixed(self.rhat, 3),
        ]
    }

    /// The most that [`Self::new`] allocates: a series, and beside it either the sort's two buffers
    /// or those of a Fourier transform.
    pub(super) fn scratch_bytes(draws: usize, chains: usize) -> usize {
        size_of::<f64>() * draws * (chains + (2 * chains).max(7))
    }

    pub(super) fn new(name: &str, moments: &Moments, trace: &Trace, scores: &NormalScores) -> Self {
        let mut variable = Self {
            name: name.to_owned(),
            mean: moments.mean(),
            sd: moments.sd(),
            mcse_mean: if moments.sd() == 0.0 { 0.0 } else { f64::NAN },
            q5: f64::NAN,
            q50: f64::NAN,
            q95: f64::NAN,
            ess_bulk: f64::NAN,
            ess_tail: f64::NAN,
            rhat: f64::NAN,
        };
        // The mean is NaN with no draws or a NaN draw, but also with infinities of both signs.
        let unordered = variable.mean.is_nan() && trace.values().iter().any(|x| x.is_nan());
        if !unordered && trace.draws() > 0 {
            variable.add_held_statistics(trace, scores);
        }
        variable
    }

    /// The summary of `factor` times as many chains like those held.
    pub(super) fn times(self, factor: f64) -> Self {
        let (ess_bulk, ess_tail) = (self.ess_bulk * factor, self.ess_tail * factor);
        Self { ess_bulk, ess_tail, mcse_mean: self.mcse_mean / factor.sqrt(), ..self }
    }

    fn add_held_statistics(&mut self, trace: &Trace, scores: &NormalScores) {
        let (split, chains, size) = (Split::new(trace), trace.chains(), trace.values().len());
        let ranking = Ranking::new(split);
        let [lower, median, upper] = [0.05, 0.5, 0.95].map(|p| Quantile::new(&ranking, size, p));
        [self.q5, self.q50, self.q95] = [lower.value, median.value, upper.value];
        let constant = ranking.order_statistic(0) == ranking.order_statistic(size - 1);
        if constant || trace.draws() < MIN_DRAWS {
            return;
        }

        let series = &mut vec![0.0; split.size()];
        ranking.folded_scores(scores, series);
        let folded_rhat = Centred::new(series, chains).rhat();
        ranking.bulk_scores(scores, series);
        drop(ranking);
        let bulk = Centred::new(series, chains);
        self.ess_bulk = bulk.ess();
        if chains > 1 {
            self.rhat = bulk.rhat().max(folded_rhat);
        }

        let [lower_ess, upper_ess] = [lower, upper].map(|quantile| {
            split.map(series, |value| f64::from(value <= quantile.threshold));
            Centred::new(series, chains).ess()
        });
        self.ess_tail = lower_ess.min(upper_ess);

        // Without the offset, a large mean would round away the differences between chains.
        split.map(series, |value| value - median.value);
        self.mcse_mean = self.sd / Centred::new(series, chains).ess().sqrt();
    }
}

/// A quantile of Hyndman and Fan's type 7.
#[derive(Clone, Copy)]
struct Quantile {
    value: f64,
    /// The value as ArviZ rounds it. Between tied draws it may fall just short of them, which
    /// decides the side of the tail they count on.
    threshold: f64,
}

impl Quantile {
    fn new(ranking: &Ranking, size: usize, probability: f64) -> Self {
        let rank = size as f64 * probability + (1.0 - probability);
        let [below, above] =
            [rank.floor(), rank.ceil()].map(|rank| ranking.order_statistic(rank as usize - 1));
        let threshold = (1.0 - rank.fract()) * below + rank.fract() * above;
        Self { value: if below == above { below } else { threshold }, threshold }
    }
}
