//! The tile interpreter: each step runs over some rows of a table and all chains of a tile.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::code::{Action, Code, Operand, Step};
use crate::ir::{Address, Op, Run};
use crate::math::row::{Float, Row, TILE, splat};
use crate::math::{product, vector};

impl<T: Float> Code<T> {
    /// An array to run in. The program's slots come first.
    pub fn memory(&self) -> Vec<Row<T>> {
        let mut memory = vec![Row::default(); self.rows];
        for &(row, value) in &self.literals {
            memory[row] = Row::splat(value);
        }
        memory
    }

    /// Runs the whole program.
    pub fn evaluate(&self, memory: &mut [Row<T>]) {
        for &row in &self.compensations {
            memory[row] = Row::default();
        }
        self.run(&self.runs, memory);
    }

    #[inline(never)]
    pub fn run(&self, runs: &[Run], memory: &mut [Row<T>]) {
        dispatch!(Level::new(), simd => {
            for run in runs {
                let routine = &self.routines[run.table];
                let mut first = run.rows.start;
                while first < run.rows.end {
                    let end = run.rows.end.min(first + routine.rows_at_once);
                    for step in &routine.steps {
                        execute(simd, step, first..end, memory);
                    }
                    first = end;
                }
            }
        });
    }
}

/// Walks the rows of an operand.
struct Cursor {
    at: usize,
    stride: isize,
}

impl Cursor {
    #[inline(always)]
    fn new(operand: Operand, first: usize) -> Self {
        Self {
            at: operand.start.wrapping_add_signed(operand.advance * first as isize),
            stride: operand.stride,
        }
    }

    #[inline(always)]
    fn next(&mut self) -> usize {
        let at = self.at;
        self.at = at.wrapping_add_signed(self.stride);
        at
    }
}

/// Sets the first output to an expression in the named inputs, vector by vector.
macro_rules! elementwise {
    ($simd:ident, $step:ident, $rows:ident, $memory:ident, [$($input:ident $index:literal),*] $value:expr) => {{
        let mut output = Cursor::new($step.outputs[0], $rows.start);
        $(let mut $input = Cursor::new($step.inputs[$index], $rows.start);)*
        for _ in $rows {
            let output = output.next();
            $(let $input = $input.next();)*
            for part in T::PARTS {
                $(let $input = $memory[$input].get($simd, part);)*
                $memory[output].set(part, $value);
            }
        }
    }};
}

#[inline(always)]
fn execute<S: Simd, T: Float>(simd: S, step: &Step<T>, rows: Range<usize>, memory: &mut [Row<T>]) {
    let mut input = Cursor::new(step.inputs[0], rows.start);
    let mut output = Cursor::new(step.outputs[0], rows.start);
    match &step.action {
        Action::Copy => elementwise!(simd, step, rows, memory, [a 0] a),
        Action::MulAdd => elementwise!(simd, step, rows, memory, [a 0, b 1, c 2] a.mul_add(b, c)),
        Action::Apply(op) => apply(simd, *op, step, rows, memory),
        Action::SoftplusAndLogistic => {
            let mut slope = Cursor::new(step.outputs[1], rows.start);
            for _ in rows {
                let (input, output, slope) = (input.next(), output.next(), slope.next());
                for part in T::PARTS {
                    let both = vector::softplus_and_logistic::<S, T>(memory[input].get(simd, part));
                    memory[output].set(part, both[0]);
                    memory[slope].set(part, both[1]);
                }
            }
        }
        Action::Spread(values) => {
            for &value in &values[rows] {
                memory[output.next()] = Row::splat(value);
            }
        }
        Action::Gather(address) => {
            for row in rows {
                memory[output.next()] = memory[address.at(row) as usize];
            }
        }
        Action::Scatter(address) => {
            for row in rows {
                memory[address.at(row) as usize] = memory[input.next()];
            }
        }
        Action::ScatterAdd(address) => {
            for row in rows {
                let (slot, input) = (address.at(row) as usize, input.next());
                for part in T::PARTS {
                    let sum = memory[slot].get(simd, part) + memory[input].get(simd, part);
                    memory[slot].set(part, sum);
                }
            }
        }
        Action::Total => total(simd, step, rows, memory),
        Action::Dot { matrix, columns, vector } => {
            let (slots, registers) = memory.split_at_mut(output.at);
            for (slot, group) in Groups::new(vector, rows.clone()) {
                let results = &mut registers[group.start - rows.start..][..group.len()];
                let matrix = &matrix[group.start * columns..];
                product::multiply(simd, matrix, &slots[slot..][..*columns], results);
            }
        }
        Action::AddRow { matrix, columns, vector } => {
            let (slots, registers) = memory.split_at_mut(input.at);
            for (slot, group) in Groups::new(vector, rows.clone()) {
                let values = &registers[group.start - rows.start..][..group.len()];
                let matrix = &matrix[group.start * columns..];
                product::add_transposed(simd, matrix, values, &mut slots[slot..][..*columns]);
            }
        }
    }
}

#[inline(always)]
fn apply<S: Simd, T: Float>(
    simd: S,
    op: Op,
    step: &Step<T>,
    rows: Range<usize>,
    memory: &mut [Row<T>],
) {
    let (zero, one) = (splat::<S, T>(simd, 0.0), splat::<S, T>(simd, 1.0));
    let nan = splat::<S, T>(simd, f64::NAN);
    macro_rules! each {
        ($($rest:tt)*) => { elementwise!(simd, step, rows, memory, $($rest)*) };
    }
    match op {
        Op::Neg => each!([a 0] -a),
        Op::Abs => each!([a 0] a.abs()),
        Op::Floor => each!([a 0] a.floor()),
        Op::Square => each!([a 0] a * a),
        Op::Sqrt => each!([a 0] a.sqrt()),
        Op::Exp => each!([a 0] vector::exp::<S, T>(a)),
        Op::Log => each!([a 0] vector::log::<S, T>(a)),
        Op::Log1p => each!([a 0] vector::log1p::<S, T>(a)),
        Op::Softplus => each!([a 0] vector::softplus_and_logistic::<S, T>(a)[0]),
        Op::Logistic => each!([a 0] vector::softplus_and_logistic::<S, T>(a)[1]),
        Op::Detach => each!([a 0] a),
        Op::Add => each!([a 0, b 1] a + b),
        Op::Sub => each!([a 0, b 1] a - b),
        Op::Mul => each!([a 0, b 1] a * b),
        Op::Div => each!([a 0, b 1] a / b),
        Op::Max => each!([a 0, b 1] (a.simd_lt(b) | b.is_nan()).select(b, a)),
        Op::Less => each!([a 0, b 1] a.simd_lt(b).select(one, zero)),
        Op::LessEqual => each!([a 0, b 1] a.simd_le(b).select(one, zero)),
        Op::Equal => each!([a 0, b 1] a.simd_eq(b).select(one, zero)),
        Op::When => each!([a 0, b 1] b.simd_eq(zero).select(zero, a)),
        Op::Unless => each!([a 0, b 1] b.simd_eq(zero).select(a, zero)),
        Op::Provided => each!([a 0, b 1] b.simd_eq(zero).select(nan, a)),
        Op::Expm1
        | Op::Tanh
        | Op::Sin
        | Op::Cos
        | Op::Atan
        | Op::Lgamma
        | Op::Digamma
        | Op::LogPhi => {
            lane_by_lane(op, step, rows, memory);
        }
    }
}

/// A unary primitive that has no vector form.
#[inline(never)]
fn lane_by_lane<T: Float>(op: Op, step: &Step<T>, rows: Range<usize>, memory: &mut [Row<T>]) {
    let mut input = Cursor::new(step.inputs[0], rows.start);
    let mut output = Cursor::new(step.outputs[0], rows.start);
    for _ in rows {
        let values: [T; TILE] = memory[input.next()].0;
        memory[output.next()] = Row(values.map(|value| T::of(op.apply(value.to_f64(), 0.0))));
    }
}

/// Sums one block of rows, then adds the block to its slot without losing the low bits: a plain
/// f32 sum over a million rows is wrong by tens.
#[inline(always)]
fn total<S: Simd, T: Float>(simd: S, step: &Step<T>, rows: Range<usize>, memory: &mut [Row<T>]) {
    let (slot, lost) = (step.outputs[0].start, step.outputs[1].start);
    let zero = splat::<S, T>(simd, 0.0);
    let mut a = Cursor::new(step.inputs[0], rows.start);
    let mut b = Cursor::new(step.inputs[1], rows.start);
    let mut blocks = [zero; 4];
    for _ in rows {
        let (a, b) = (&memory[a.next()], &memory[b.next()]);
        for part in T::PARTS {
            blocks[part] = a.get(simd, part).mul_add(b.get(simd, part), blocks[part]);
        }
    }
    for part in T::PARTS {
        let (old, block) =
            (memory[slot].get(simd, part), blocks[part] + memory[lost].get(simd, part));
        let new = old + block;
        memory[slot].set(part, new);
        memory[lost].set(part, new.is_finite().select(block - (new - old), zero));
    }
}

/// The stretches of rows that share a vector, each with the vector's first slot.
struct Groups<'a> {
    vector: &'a Address,
    rows: Range<usize>,
}

impl<'a> Groups<'a> {
    fn new(vector: &'a Address, rows: Range<usize>) -> Self {
        Self { vector, rows }
    }
}

impl Iterator for Groups<'_> {
    type Item = (usize, Range<usize>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let first = self.rows.next()?;
        let slot = self.vector.at(first);
        let end = match self.vector {
            Address::Fixed(_) => None,
            vector => self.rows.clone().find(|&row| vector.at(row) != slot),
        };
        self.rows.start = end.unwrap_or(self.rows.end);
        Some((slot as usize, first..self.rows.start))
    }
}
