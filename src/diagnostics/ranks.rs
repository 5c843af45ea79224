//! One sort of a variable, which yields its order statistics, its ranks and its folded ranks
//! (Vehtari et al. 2021, section 4).
//!
//! A rejected proposal repeats a draw, so the things sorted are runs of repeats. No value is NaN.

use std::hint::select_unpredictable;
use std::iter;

use bytemuck::{Pod, Zeroable};

use super::scores::NormalScores;
use super::split::Split;

const REPEAT_BITS: u32 = 3;
const MAX_REPEATS: u32 = (1 << REPEAT_BITS) - 1;
/// The most values that a run's index can address.
pub const MAX_VALUES: usize = 1 << (u32::BITS - REPEAT_BITS);

/// Consecutive equal draws of one half-chain.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
struct Run {
    /// Never decreases with the value: a coarse image of it until the runs are sorted, and then
    /// the number of draws in this run and those before it.
    key: u32,
    /// The index of the last draw in `[half][draw][chain]`, above the number of repeats.
    place: u32,
}

impl Run {
    fn index(self) -> usize {
        (self.place >> REPEAT_BITS) as usize
    }

    fn draws(self) -> usize {
        (self.place & MAX_REPEATS) as usize + 1
    }
}

/// The values of a variable in ascending order. Only the two halves are ranked.
pub struct Ranking<'a> {
    split: Split<'a>,
    runs: Vec<Run>,
    /// The value of each run.
    values: Vec<f64>,
    middle: Vec<f64>,
}

impl<'a> Ranking<'a> {
    pub fn new(split: Split<'a>) -> Self {
        let half = split.size() / 2;
        let value = |run: &Run| {
            let second = usize::from(run.index() >= half);
            split.halves[second][run.index() - second * half]
        };
        let mut unsorted = find_runs(split);
        let mut runs = radix_sort(&mut unsorted);
        // The sort's spare buffer is already in cache.
        let mut values: Vec<f64> = bytemuck::cast_vec(unsorted);
        values.iter_mut().zip(&runs).for_each(|(out, run)| *out = value(run));

        // Runs with equal keys are still in any order.
        let mut i = 1;
        while i < runs.len() {
            if values[i - 1] > values[i] {
                let same = |run: &&Run| run.key == runs[i].key;
                let start = i - runs[..i].iter().rev().take_while(same).count();
                i += runs[i..].iter().take_while(same).count();
                runs[start..i].sort_unstable_by(|a, b| value(a).total_cmp(&value(b)));
                (start..i).for_each(|j| values[j] = value(&runs[j]));
            }
            i += 1;
        }
        let mut total = 0;
        for run in &mut runs {
            total += run.draws() as u32;
            run.key = total;
        }
        let mut middle = split.middle.to_vec();
        middle.sort_unstable_by(f64::total_cmp);
        Self { split, runs, values, middle }
    }

    /// The value with `position` others before it, the middle draw included.
    pub fn order_statistic(&self, position: usize) -> f64 {
        let from_halves = |taken: usize| self.in_halves(position - taken);
        let (mut taken, mut limit) = (0, self.middle.len().min(position));
        // Bisects for how many of the middle draw's values come earlier.
        while taken < limit {
            let guess = (taken + limit) / 2;
            if self.middle[guess] < from_halves(guess + 1) {
                taken = guess + 1;
            } else {
                limit = guess;
            }
        }
        self.middle.get(taken).map_or(from_halves(taken), |next| next.min(from_halves(taken)))
    }

    /// The value with `position` others of the halves before it, or infinity past the last.
    fn in_halves(&self, position: usize) -> f64 {
        let run = self.runs.partition_point(|run| run.key as usize <= position);
        self.values.get(run).copied().unwrap_or(f64::INFINITY)
    }

    /// Writes each draw's normal score to `series`, laid out `[half][draw][chain]`.
    pub fn bulk_scores(&self, scores: &NormalScores, series: &mut [f64]) {
        self.score(self.values.iter().copied().zip(self.runs.iter().copied()), scores, series);
    }

    /// Writes the normal scores of the draws' closeness to their median.
    pub fn folded_scores(&self, scores: &NormalScores, series: &mut [f64]) {
        let half = self.split.size() / 2;
        let median = self.in_halves(half - 1).midpoint(self.in_halves(half));
        // The farthest run left is always at one end, so this order needs no second sort.
        let (mut low, mut high) = (0, self.runs.len());
        let inwards = iter::from_fn(move || {
            (low < high).then(|| {
                let (below, above) = (median - self.values[low], self.values[high - 1] - median);
                let lower = below > above;
                let run = self.runs[select_unpredictable(lower, low, high - 1)];
                low += usize::from(lower);
                high -= usize::from(!lower);
                (if lower { below } else { above }, run)
            })
        });
        self.score(inwards, scores, series);
    }

    /// Scores runs by their place in `order`, where neighbours with equal numbers are tied.
    fn score(
        &self,
        mut order: impl Iterator<Item = (f64, Run)> + Clone,
        scores: &NormalScores,
        series: &mut [f64],
    ) {
        let mut below = 0;
        let mut next = order.next();
        while let Some((number, first)) = next {
            let followers = order.clone();
            let (mut tied, mut count) = (first.draws(), 0);
            next = order.next();
            while let Some((_, run)) = next.filter(|&(other, _)| other == number) {
                tied += run.draws();
                count += 1;
                next = order.next();
            }
            let score = scores.get(below, tied);
            series[first.index()] = score;
            followers.take(count).for_each(|(_, run)| series[run.index()] = score);
            below += tied;
        }
        for (values, series) in self.split.halves.iter().zip(series.chunks_mut(below / 2)) {
            copy_to_repeats(values, self.split.chains, series);
        }
    }
}

fn find_runs(split: Split) -> Vec<Run> {
    // Keys have single precision, which a large common offset would use up.
    let origin = split.halves[1].iter().copied().rfind(|value| value.is_finite()).unwrap_or(0.0);
    let mut runs = vec![Run::zeroed(); split.size()];
    let mut repeats = vec![0; split.chains];
    let unequal = vec![f64::NAN; split.chains];
    let (mut index, mut count) = (0u32, 0);
    for half in split.halves {
        let rows = half.chunks_exact(split.chains);
        for (row, next_row) in rows.clone().zip(rows.skip(1).chain([&unequal[..]])) {
            for ((value, next), repeats) in row.iter().zip(next_row).zip(&mut repeats) {
                // Acceptance is a coin toss, so writing every time is cheaper than a branch.
                let place = index << REPEAT_BITS | *repeats;
                runs[count] = Run { key: ordered_bits((value - origin) as f32), place };
                *repeats = select_unpredictable(value == next, *repeats + 1, 0) & MAX_REPEATS;
                count += usize::from(*repeats == 0);
                index += 1;
            }
        }
    }
    runs.truncate(count);
    runs
}

/// An integer that sorts as `value` does.
fn ordered_bits(value: f32) -> u32 {
    let bits = value.to_bits();
    bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31)
}

/// Sorts by key, least significant digit first, leaving `runs` in no useful order.
fn radix_sort(runs: &mut [Run]) -> Vec<Run> {
    const BITS: usize = 11;
    let digit = |run: &Run, pass: usize| (run.key as usize >> (BITS * pass)) % (1 << BITS);
    let mut counts = [[0u32; 1 << BITS]; 3];
    for run in &*runs {
        (0..3).for_each(|pass| counts[pass][digit(run, pass)] += 1);
    }
    let mut distribute = |pass: usize, from: &[Run], to: &mut [Run]| {
        let (slots, mut total) = (&mut counts[pass], 0);
        for slot in slots.iter_mut() {
            (*slot, total) = (total, total + *slot);
        }
        for run in from {
            let slot = &mut slots[digit(run, pass)];
            to[*slot as usize] = *run;
            *slot += 1;
        }
    };
    let mut sorted = vec![Run::zeroed(); runs.len()];
    distribute(0, runs, &mut sorted);
    distribute(1, &sorted, runs);
    distribute(2, runs, &mut sorted);
    sorted
}

/// Copies the score of each run's last draw to its earlier ones.
fn copy_to_repeats(values: &[f64], chains: usize, series: &mut [f64]) {
    let mut rows = values.chunks_exact(chains).zip(series.chunks_exact_mut(chains)).rev();
    let Some((mut later_values, mut later_scores)) = rows.next() else { return };
    for (values, scores) in rows {
        for chain in 0..chains {
            let repeated = values[chain] == later_values[chain];
            scores[chain] = select_unpredictable(repeated, later_scores[chain], scores[chain]);
        }
        (later_values, later_scores) = (values, scores);
    }
}
