//! Lagged products of a centred series, summed over all half-chains.
//!
//! A series is laid out `[half][draw][chain]`. The effective sample size of Vehtari et al. (2021)
//! needs only the sum over chains, so a lag is one dot product of a half with its shifted self, and
//! the chains' power spectra can share one inverse transform.

use fearless_simd::{Level, dispatch, f64x4, prelude::*};
use realfft::RealFftPlanner;

/// The lags summed in one pass over the series: as many as leave their sums in registers.
const BATCH: usize = 8;
/// Fixed, rather than the machine's own width, so that every machine rounds alike.
const LANES: usize = 4;

/// The sums at a batch of lags, from `first` on.
pub fn next_lags(series: &[f64], chains: usize, first: usize) -> [f64; BATCH] {
    let mut sums = [0.0; BATCH];
    for half in series.chunks_exact(series.len() / 2) {
        let shifted = std::array::from_fn(|i| half.get((first + i) * chains..).unwrap_or(&[]));
        dispatch!(Level::new(), simd => add_dot_products(simd, half, shifted, &mut sums));
    }
    sums
}

/// Adds the dot product of `half` with each of `shifted`, of which the last is the shortest.
#[inline(always)]
fn add_dot_products<S: Simd>(simd: S, half: &[f64], shifted: [&[f64]; BATCH], sums: &mut [f64]) {
    let common = shifted[BATCH - 1].len() / LANES;
    let left = &half.as_chunks::<LANES>().0[..common];
    let mut right = [left; BATCH];
    for lag in 0..BATCH {
        right[lag] = &shifted[lag].as_chunks().0[..common];
    }
    let mut partial = [f64x4::splat(simd, 0.0); BATCH];
    for i in 0..common {
        let early = f64x4::from_slice(simd, &left[i]);
        for lag in 0..BATCH {
            partial[lag] += early * f64x4::from_slice(simd, &right[lag][i]);
        }
    }
    for lag in 0..BATCH {
        let (early, _) = half[common * LANES..].as_chunks::<LANES>();
        let (late, rest) = shifted[lag][common * LANES..].as_chunks::<LANES>();
        for (early, late) in early.iter().zip(late) {
            partial[lag] += f64x4::from_slice(simd, early) * f64x4::from_slice(simd, late);
        }
        let rest = rest.iter().zip(&half[shifted[lag].len() - rest.len()..]);
        sums[lag] += partial[lag].as_slice().iter().sum::<f64>();
        sums[lag] += rest.map(|(late, early)| late * early).sum::<f64>();
    }
}

/// The sums at every lag, by Fourier transform.
pub fn all_lags(series: &[f64], chains: usize) -> Vec<f64> {
    let draws = series.len() / (2 * chains);
    // Padding to twice the length keeps the ends of a chain from wrapping into each other.
    let length = 2 * fast_length(draws);
    let fft = RealFftPlanner::new().plan_fft_forward(length);
    let (mut signal, mut spectrum) = (fft.make_input_vec(), fft.make_output_vec());
    let mut scratch = fft.make_scratch_vec();
    let mut power = vec![0.0; spectrum.len()];
    let mut transform = |signal: &mut [f64], spectrum: &mut [_]| {
        fft.process_with_scratch(signal, spectrum, &mut scratch).expect("the plan made the buffers")
    };
    for half in series.chunks_exact(draws * chains) {
        for chain in 0..chains {
            signal.iter_mut().zip(half.chunks_exact(chains)).for_each(|(x, row)| *x = row[chain]);
            signal[draws..].fill(0.0);
            transform(&mut signal, &mut spectrum);
            power.iter_mut().zip(&spectrum).for_each(|(sum, term)| *sum += term.norm_sqr());
        }
    }
    // The power is real and even, so the forward transform inverts it and no second plan is needed.
    signal.iter_mut().enumerate().for_each(|(i, x)| *x = power[i.min(length - i)]);
    transform(&mut signal, &mut spectrum);
    power.clear();
    power.extend(spectrum[..draws].iter().map(|term| term.re / length as f64));
    power
}

/// The least length, from `minimum` up, that is a power of two times 1, 3, 5 or 9.
fn fast_length(minimum: usize) -> usize {
    let lengths = [1, 3, 5, 9].map(|odd| odd * minimum.div_ceil(odd).next_power_of_two());
    lengths.into_iter().fold(usize::MAX, usize::min)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_methods_match_the_definition(
            chains in 1..7usize,
            draws in 2..40usize,
            values in prop::collection::vec(-1.0..1.0, 480),
        ) {
            let series = &values[..2 * draws * chains];
            let transformed = all_lags(series, chains);
            for lag in 0..draws {
                let expected: f64 = (0..series.len())
                    .filter(|i| i / chains % draws + lag < draws)
                    .map(|i| series[i] * series[i + lag * chains])
                    .sum();
                let direct = next_lags(series, chains, lag - lag % BATCH)[lag % BATCH];
                prop_assert!((direct - expected).abs() < 1e-12);
                prop_assert!((transformed[lag] - expected).abs() < 1e-12);
            }
        }
    }
}
