//! The steps of a minibatch that cannot run on whole rows, as each chain has picked its own.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::code::{Action, Step};
use super::registers::Place;
use crate::math::row::{Float, Row, TILE};
use crate::rng::Stream;

/// A row of the table for each chain.
pub type Picks = [u32; TILE];

/// Independent partial sums, which let the compiler vectorise a product.
const WIDTH: usize = 8;

/// Marks the steps that read a table's data or lists of slots.
pub fn picking<T>(steps: Vec<Step<T, Place>>) -> Vec<Step<T, Place>> {
    use Action::{AddRow, Dot, Gather, ScatterAdd, Spread};
    let mark = |step: Step<T, Place>| match step.action {
        Spread(_) | Gather(_) | ScatterAdd(_) | Dot { .. } | AddRow { .. } => {
            Step { action: Action::Picked(step.action.into()), ..step }
        }
        _ => step,
    };
    steps.into_iter().map(mark).collect()
}

/// Sets `picks` to the step's random rows with these `numbers`.
#[inline(never)]
pub fn pick<S: Simd>(
    simd: S,
    stream: Stream,
    numbers: Range<usize>,
    population: u32,
    picks: &mut Vec<Picks>,
) {
    picks.clear();
    simd.vectorize(
        #[inline(always)]
        || {
            for block in numbers.start / 4..numbers.end.div_ceil(4) {
                let rows = stream.rows(simd, block as u32, population);
                picks.extend(
                    &rows[numbers.start.saturating_sub(4 * block)..4.min(numbers.end - 4 * block)],
                );
            }
        },
    );
}

/// Runs `action` on a row of its operands for each of `picks`.
#[inline(never)]
pub fn execute<S: Simd, T: Float>(
    simd: S,
    action: &Action<T>,
    step: &Step<T>,
    picks: &[Picks],
    memory: &mut [Row<T>],
) {
    let [input, output] = [step.inputs[0], step.outputs[0]].map(|operand| {
        (0..).map(move |i: usize| operand.start as usize + operand.stride as usize * i)
    });
    simd.vectorize(
        #[inline(always)]
        || match action {
            Action::Spread(values) => {
                for (picks, output) in picks.iter().zip(output) {
                    memory[output] = Row(picks.map(|row| values[row as usize]));
                }
            }
            Action::Gather(address) => {
                for (picks, output) in picks.iter().zip(output) {
                    for (lane, &row) in picks.iter().enumerate() {
                        memory[output].0[lane] = memory[address.at(row as usize) as usize].0[lane];
                    }
                }
            }
            Action::ScatterAdd(address) => {
                for (picks, input) in picks.iter().zip(input) {
                    for (lane, &row) in picks.iter().enumerate() {
                        let value = memory[input].0[lane];
                        memory[address.at(row as usize) as usize].0[lane] += value;
                    }
                }
            }
            // A chain's vector is copied out of its lane, to lie as a row of the matrix does.
            Action::Dot { matrix, columns, vector } => {
                let mut own = vec![T::default(); *columns];
                for lane in 0..TILE {
                    let mut held = None;
                    for (picks, output) in picks.iter().zip(output.clone()) {
                        let (row, first) =
                            (picks[lane] as usize, vector.at(picks[lane] as usize) as usize);
                        if held.replace(first) != Some(first) {
                            own.iter_mut()
                                .zip(&memory[first..])
                                .for_each(|(x, slot)| *x = slot.0[lane]);
                        }
                        memory[output].0[lane] = dot(&matrix[row * columns..][..*columns], &own);
                    }
                }
            }
            Action::AddRow { matrix, columns, vector } => {
                let mut sums = vec![T::default(); *columns];
                for lane in 0..TILE {
                    let slot = |picks: &Picks| vector.at(picks[lane] as usize) as usize;
                    for (index, (own, input)) in picks.iter().zip(input.clone()).enumerate() {
                        let (row, value) = (
                            &matrix[own[lane] as usize * columns..][..*columns],
                            memory[input].0[lane],
                        );
                        add_scaled(&mut sums, row, value);
                        if picks.get(index + 1).map(slot) != Some(slot(own)) {
                            for (slot, sum) in memory[slot(own)..].iter_mut().zip(&mut sums) {
                                slot.0[lane] += std::mem::take(sum);
                            }
                        }
                    }
                }
            }
            _ => unreachable!("`picking` marks no other action"),
        },
    );
}

#[inline(always)]
fn dot<T: Float>(a: &[T], b: &[T]) -> T {
    let ((whole_a, rest_a), (whole_b, rest_b)) = (a.as_chunks::<WIDTH>(), b.as_chunks::<WIDTH>());
    let (mut sums, mut sum) = ([T::default(); WIDTH], T::default());
    for (a, b) in whole_a.iter().zip(whole_b) {
        sums = std::array::from_fn(|k| sums[k] + a[k] * b[k]);
    }
    for (&a, &b) in rest_a.iter().zip(rest_b) {
        sum += a * b;
    }
    let halved: [T; 4] = std::array::from_fn(|k| sums[k] + sums[k + 4]);
    sum + ((halved[0] + halved[2]) + (halved[1] + halved[3]))
}

#[inline(always)]
fn add_scaled<T: Float>(sums: &mut [T], row: &[T], factor: T) {
    let ((whole_sums, rest_sums), (whole, rest)) =
        (sums.as_chunks_mut::<WIDTH>(), row.as_chunks::<WIDTH>());
    for (sums, row) in whole_sums.iter_mut().zip(whole) {
        *sums = std::array::from_fn(|k| sums[k] + row[k] * factor);
    }
    for (sum, &x) in rest_sums.iter_mut().zip(rest) {
        *sum += x * factor;
    }
}
