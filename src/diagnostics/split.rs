//! R-hat and effective sample size of chains cut in half (Vehtari et al. 2021, section 3).

use super::autocovariance;
use super::trace::Trace;

/// About as many lags as can be summed directly for the price of the Fourier transforms.
const DIRECT_LAGS: usize = 96;
/// About where a decaying autocorrelation is lost in noise, which ends the sum.
const NOISE: f64 = 0.003;

/// The two halves of every chain, each laid out `[draw][chain]`, and the draw left between them
/// when the length is odd.
#[derive(Clone, Copy)]
pub struct Split<'a> {
    pub halves: [&'a [f64]; 2],
    pub middle: &'a [f64],
    pub chains: usize,
}

impl<'a> Split<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let (values, chains) = (trace.values(), trace.chains());
        let (first, rest) = values.split_at(trace.draws() / 2 * chains);
        let (middle, second) = rest.split_at(rest.len() - first.len());
        Self { halves: [first, second], middle, chains }
    }

    /// The number of values in the two halves.
    pub fn size(&self) -> usize {
        2 * self.halves[0].len()
    }

    /// Writes a function of each value to `series`, laid out `[half][draw][chain]`.
    pub fn map(&self, series: &mut [f64], function: impl Fn(f64) -> f64) {
        for (half, series) in self.halves.iter().zip(series.chunks_exact_mut(self.size() / 2)) {
            series.iter_mut().zip(*half).for_each(|(out, &value)| *out = function(value));
        }
    }
}

/// A series with the mean of each half-chain removed.
pub struct Centred<'a> {
    series: &'a [f64],
    chains: usize,
    /// The length of a half-chain, at least 2.
    draws: usize,
    /// The variance of the half-chains' means.
    between: f64,
    /// The average of the half-chains' variances.
    within: f64,
}

impl<'a> Centred<'a> {
    /// Centres, in place, a series laid out `[half][draw][chain]`.
    pub fn new(series: &'a mut [f64], chains: usize) -> Self {
        let draws = series.len() / (2 * chains);
        let (mut means, mut squares) = (vec![0.0; 2 * chains], vec![0.0; chains]);
        for (half, means) in series.chunks_mut(draws * chains).zip(means.chunks_mut(chains)) {
            for row in half.chunks_exact(chains) {
                means.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            means.iter_mut().for_each(|sum| *sum /= draws as f64);
            for row in half.chunks_exact_mut(chains) {
                for ((value, mean), square) in row.iter_mut().zip(&*means).zip(&mut squares) {
                    *value -= mean;
                    *square += *value * *value;
                }
            }
        }
        let count = means.len() as f64;
        let overall = means.iter().sum::<f64>() / count;
        let between =
            means.iter().map(|mean| (mean - overall).powi(2)).sum::<f64>() / (count - 1.0);
        let within = squares.iter().sum::<f64>() / (count * (draws - 1) as f64);
        Self { series, chains, draws, between, within }
    }

    /// The estimate of the target's variance that errs high until the chains have mixed.
    fn variance(&self) -> f64 {
        self.within * (self.draws - 1) as f64 / self.draws as f64 + self.between
    }

    pub fn rhat(&self) -> f64 {
        (self.variance() / self.within).sqrt()
    }

    /// The effective sample size, by Geyer's initial monotone sequence.
    pub fn ess(&self) -> f64 {
        let size = self.series.len() as f64;
        if !self.variance().is_finite() {
            return f64::NAN;
        }
        // The tail indicator of a discrete variable may never change, through no fault of mixing.
        if self.variance() == 0.0 {
            return size;
        }
        let mut correlations = Vec::new();
        let (mut time, mut ceiling, mut lag) = (-1.0, f64::INFINITY, 0);
        loop {
            if lag == correlations.len() {
                self.extend(&mut correlations);
            }
            let even = if lag == 0 { 1.0 } else { correlations[lag] };
            let pair = even + correlations[lag + 1];
            if pair <= 0.0 || lag + 4 >= self.draws {
                // Counting half of the last pair steadies the estimate for antithetic chains.
                time += if pair >= 0.0 { even } else { even.max(0.0) };
                return size / time.max(1.0 / size.log10());
            }
            ceiling = ceiling.min(pair);
            time += 2.0 * ceiling;
            lag += 2;
        }
    }

    /// Appends the next few autocorrelations, or all the rest if their decay so far says that many
    /// will be needed.
    fn extend(&self, correlations: &mut Vec<f64>) {
        let (known, size, variance) = (correlations.len(), self.series.len(), self.variance());
        let correlation = |sum: &f64| 1.0 - (self.within - sum / size as f64) / variance;
        let on_course = NOISE.powf(known as f64 / DIRECT_LAGS as f64);
        let slow =
            known >= DIRECT_LAGS || correlations.last().is_some_and(|&last| last > on_course);
        if slow && self.draws > DIRECT_LAGS {
            let sums = autocovariance::all_lags(self.series, self.chains);
            correlations.extend(sums[known..].iter().map(correlation));
        } else {
            let sums = autocovariance::next_lags(self.series, self.chains, known);
            correlations.extend(sums.iter().map(correlation));
        }
    }
}
