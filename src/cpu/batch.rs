//! The steps of a minibatch, in which each chain has picked its own rows.
//!
//! A row's data is packed into whole cache lines. One step fetches the lines that the chains picked, and
//! transposes them into rows of the interpreter. Only lists of slots are then followed lane by lane.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use memmap2::MmapMut;

use super::code::{Action, Operand, Step};
use super::registers::{NOWHERE, Place};
use crate::ir::Address;
use crate::math::row::{Float, Row, TILE, splat};
use crate::rng::Stream;

/// A row of the table for each chain.
pub type Picks = [u32; TILE];

/// The rows of a batch that run at once.
pub const BATCH_ROWS: usize = 8;

/// Smaller tables stay in a cache.
const CACHED_BYTES: usize = 1 << 20;

pub enum Picked {
    /// The records, and the lines in each.
    Fetch(MmapMut, usize),
    Gather(Address),
    ScatterAdd(Address),
    /// With so many fetched columns, which are the second input.
    Dot(Address, usize),
    AddRow(Address, usize),
}

/// The numbers in a vector, which is also a cache line.
const fn line<T: Float>() -> usize {
    TILE / T::PARTS.end
}

/// The steps of a table of `population` rows, for a minibatch. It takes room from row `free` on.
pub fn picking<T: Float>(
    mut steps: Vec<Step<T, Place>>,
    population: usize,
    free: &mut usize,
) -> Vec<Step<T, Place>> {
    let data = |action: &Action<T>| match action {
        Action::Spread(data)
        | Action::Dot { matrix: data, .. }
        | Action::AddRow { matrix: data, .. } => Some(data.clone()),
        _ => None,
    };
    let (mut arrays, mut width) = (Vec::<(Arc<[T]>, usize)>::new(), 0);
    for array in steps.iter().filter_map(|step| data(&step.action)) {
        if !arrays.iter().any(|known| Arc::ptr_eq(&known.0, &array)) {
            arrays.push((array.clone(), width));
            width += array.len() / population;
        }
    }
    let (width, start) = (width.next_multiple_of(line::<T>()), *free);
    *free += BATCH_ROWS * width;
    let fetched = |column: usize| {
        Place::Memory(Operand { start: (start + column) as u32, advance: 0, stride: width as i32 })
    };
    for step in &mut steps {
        if let Some(array) = data(&step.action) {
            let place = arrays
                .iter()
                .find(|known| Arc::ptr_eq(&known.0, &array))
                .map_or(NOWHERE, |known| fetched(known.1));
            step.inputs[usize::from(!matches!(step.action, Action::Spread(_)))] = place;
        }
        step.action = match std::mem::replace(&mut step.action, Action::Copy) {
            Action::Spread(_) => Action::Copy,
            Action::Gather(address) => Action::Picked(Picked::Gather(address)),
            Action::ScatterAdd(address) => Action::Picked(Picked::ScatterAdd(address)),
            Action::Dot { columns, vector, .. } => Action::Picked(Picked::Dot(vector, columns)),
            Action::AddRow { columns, vector, .. } => {
                Action::Picked(Picked::AddRow(vector, columns))
            }
            other => other,
        };
    }
    let mut records =
        MmapMut::map_anon(population * width * size_of::<T>()).expect("memory for the data");
    // With small pages, most picks from a large table would wait for their address too. It is only advice.
    #[cfg(target_os = "linux")]
    let _ = records.advise(memmap2::Advice::HugePage);
    for (array, column) in arrays {
        let rows = bytemuck::cast_slice_mut::<u8, T>(&mut records).chunks_mut(width);
        for (record, values) in rows.zip(array.chunks(array.len() / population)) {
            record[column..][..values.len()].copy_from_slice(values);
        }
    }
    let action = Action::Picked(Picked::Fetch(records, width / line::<T>()));
    steps.insert(0, Step { action, inputs: [NOWHERE; 3], outputs: [fetched(0), NOWHERE] });
    steps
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
    action: &Picked,
    step: &Step<T>,
    picks: &[Picks],
    memory: &mut [Row<T>],
) {
    let operands = [step.inputs[0], step.inputs[1], step.outputs[0]];
    // Touching every record first lets the processor wait for them all at once.
    if let Picked::Fetch(records, lines) = action
        && records.len() > CACHED_BYTES
    {
        let first_byte = |&row: &u32| records[row as usize * lines * 64];
        std::hint::black_box(
            picks.as_flattened().iter().map(first_byte).fold(0, |all, byte| all ^ byte),
        );
    }
    simd.vectorize(
        #[inline(always)]
        || {
            for (index, picks) in picks.iter().enumerate() {
                let [input, data, output] =
                    operands.map(|at| at.start as usize + at.stride as usize * index);
                let slots = |address: &Address| {
                    picks.map(|row| address.at(row as usize) as usize).into_iter().enumerate()
                };
                match *action {
                    Picked::Fetch(ref records, lines) => fetch(
                        simd,
                        bytemuck::cast_slice(records),
                        lines,
                        picks,
                        &mut memory[output..],
                    ),
                    Picked::Gather(ref address) => {
                        slots(address)
                            .for_each(|(lane, slot)| memory[output].0[lane] = memory[slot].0[lane]);
                    }
                    Picked::ScatterAdd(ref address) => {
                        let values = memory[input].0;
                        slots(address)
                            .for_each(|(lane, slot)| memory[slot].0[lane] += values[lane]);
                    }
                    Picked::Dot(Address::Fixed(first), columns) => {
                        for part in T::PARTS {
                            let mut sum = splat::<S, T>(simd, 0.0);
                            for (x, slot) in
                                memory[data..][..columns].iter().zip(&memory[first as usize..])
                            {
                                sum = x.get(simd, part).mul_add(slot.get(simd, part), sum);
                            }
                            memory[output].set(part, sum);
                        }
                    }
                    Picked::AddRow(Address::Fixed(first), columns) => {
                        let (values, (slots, data)) = (memory[input], memory.split_at_mut(data));
                        for (x, slot) in data[..columns].iter().zip(&mut slots[first as usize..]) {
                            for part in T::PARTS {
                                slot.set(
                                    part,
                                    x.get(simd, part)
                                        .mul_add(values.get(simd, part), slot.get(simd, part)),
                                );
                            }
                        }
                    }
                    Picked::Dot(ref vector, columns) => {
                        for (lane, first) in slots(vector) {
                            let products = (0..columns)
                                .map(|k| memory[data + k].0[lane] * memory[first + k].0[lane]);
                            memory[output].0[lane] =
                                products.fold(T::default(), |sum, product| sum + product);
                        }
                    }
                    Picked::AddRow(ref vector, columns) => {
                        for (lane, first) in slots(vector) {
                            for k in 0..columns {
                                let product = memory[data + k].0[lane] * memory[input].0[lane];
                                memory[first + k].0[lane] += product;
                            }
                        }
                    }
                }
            }
        },
    );
}

/// Sets a row of `columns` for each number of a record. Each round of interleaving is a perfect shuffle,
/// and those transpose a square whose side is a power of two.
#[inline(always)]
fn fetch<S: Simd, T: Float>(
    simd: S,
    records: &[T],
    lines: usize,
    picks: &Picks,
    columns: &mut [Row<T>],
) {
    let side = line::<T>();
    for (line, columns) in columns[..lines * side].chunks_exact_mut(side).enumerate() {
        for part in T::PARTS {
            let mut square = [splat::<S, T>(simd, 0.0); 16];
            for lane in 0..side {
                let at = picks[part * side + lane] as usize * lines + line;
                square[lane] = T::Vector::from_slice(simd, &records[at * side..][..side]);
            }
            for _ in 0..side.ilog2() {
                let old = square;
                for i in 0..side / 2 {
                    (square[2 * i], square[2 * i + 1]) = old[i].interleave(old[i + side / 2]);
                }
            }
            for (column, vector) in columns.iter_mut().zip(square) {
                column.set(part, vector);
            }
        }
    }
}
