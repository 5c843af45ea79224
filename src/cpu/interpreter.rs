//! The tile interpreter: each step runs over some rows of a table and all chains of a tile.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::STACK;
use super::batch::{self, Picks};
use super::code::{Action, Code, DataForm, Operand, Step};
use crate::ir::{Address, Callee, Op, Run, UserCall};
use crate::math::row::{Float, Row, TILE, splat};
use crate::math::{product, special, vector};
use crate::rng::Stream;

impl<T: Float> Code<T> {
    /// An array to run in. The program's slots come first.
    pub fn memory(&self) -> Vec<Row<T>> {
        let mut memory = vec![Row::default(); self.rows];
        self.prepare(&mut memory);
        memory
    }

    /// Makes an array of at least `rows` rows fit to run in, whatever ran there before.
    pub fn prepare(&self, memory: &mut [Row<T>]) {
        for &(row, value) in &self.literals {
            memory[row] = Row::splat(value);
        }
    }

    /// Runs the whole program.
    pub fn evaluate(&self, memory: &mut [Row<T>]) {
        self.evaluate_batch(memory, Stream::default());
    }

    /// Runs the whole program, with any minibatches drawn from `stream`.
    pub fn evaluate_batch(&self, memory: &mut [Row<T>], stream: Stream) {
        for &row in &self.compensations {
            memory[row] = Row::default();
        }
        self.run(&self.runs, memory, stream);
    }

    /// The thread may be the caller's own, with little stack.
    pub fn run(&self, runs: &[Run], memory: &mut [Row<T>], stream: Stream) {
        let needed = if cfg!(debug_assertions) { STACK / 2 } else { 0 };
        stacker::maybe_grow(needed, STACK, || self.interpret(runs, memory, stream));
    }

    #[inline(never)]
    fn interpret(&self, runs: &[Run], memory: &mut [Row<T>], stream: Stream) {
        let mut picks = Vec::new();
        dispatch!(Level::new(), simd => {
            for run in runs {
                let routine = &self.routines[run.table];
                let mut first = run.rows.start;
                while first < run.rows.end {
                    let end = run.rows.end.min(first + routine.rows_at_once);
                    if let Some(population) = routine.population {
                        batch::pick(simd, stream, first..end, population, &mut picks);
                    }
                    for step in &routine.steps {
                        execute(simd, step, first..end, &picks, memory);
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
        let at =
            (operand.start as usize).wrapping_add_signed(operand.advance as isize * first as isize);
        Self { at, stride: operand.stride as isize }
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
    ($simd:ident, $step:ident, $rows:ident, $memory:ident, $(let $name:ident = $each:expr;)? [$($input:ident $index:literal),*] $value:expr) => {{
        let mut output = Cursor::new($step.outputs[0], $rows.start);
        $(let mut $input = Cursor::new($step.inputs[$index], $rows.start);)*
        for _ in $rows {
            let output = output.next();
            $(let $name = $each;)?
            $(let $input = $input.next();)*
            for part in T::PARTS {
                $(let $input = $memory[$input].get($simd, part);)*
                $memory[output].set(part, $value);
            }
        }
    }};
}

#[inline(always)]
fn execute<S: Simd, T: Float>(
    simd: S,
    step: &Step<T>,
    rows: Range<usize>,
    picks: &[Picks],
    memory: &mut [Row<T>],
) {
    let first = rows.start;
    let ends = || (Cursor::new(step.inputs[0], first), Cursor::new(step.outputs[0], first));
    match &step.action {
        Action::Copy => elementwise!(simd, step, rows, memory, [a 0] a),
        Action::MulAdd => elementwise!(simd, step, rows, memory, [a 0, b 1, c 2] a.mul_add(b, c)),
        Action::WithData(form, data) => {
            let mut data = data[rows.clone()].iter();
            macro_rules! each {
                ($b:ident, $($rest:tt)*) => {
                    elementwise!(simd, step, rows, memory, let $b = T::Vector::splat(simd, data.next().copied().unwrap_or_default()); $($rest)*)
                };
            }
            match form {
                DataForm::Sum => each!(b, [a 0] a + b),
                DataForm::Excess => each!(b, [a 0] a - b),
                DataForm::Shortfall => each!(b, [a 0] b - a),
                DataForm::Product => each!(b, [a 0] a * b),
                DataForm::MulAdd => each!(b, [a 0, c 2] a.mul_add(b, c)),
            }
        }
        Action::Apply(op) => apply(simd, *op, step, rows, memory),
        Action::Decay => elementwise!(simd, step, rows, memory, [a 0] vector::decay::<S, T>(a)),
        Action::Spread(values) => {
            let (_, mut output) = ends();
            for &value in &values[rows] {
                memory[output.next()] = Row::splat(value);
            }
        }
        Action::Gather(address) => {
            let (_, mut output) = ends();
            for row in rows {
                memory[output.next()] = memory[address.at(row) as usize];
            }
        }
        Action::Scatter(address) => {
            let (mut input, _) = ends();
            for row in rows {
                memory[address.at(row) as usize] = memory[input.next()];
            }
        }
        Action::ScatterAdd(address) => {
            let (mut input, _) = ends();
            for row in rows {
                let (slot, input) = (address.at(row) as usize, input.next());
                for part in T::PARTS {
                    let sum = memory[slot].get(simd, part) + memory[input].get(simd, part);
                    memory[slot].set(part, sum);
                }
            }
        }
        Action::Picked(action) => batch::execute(simd, action, step, picks, memory),
        Action::Call(call) => call_user(call, memory),
        Action::Total => total(simd, step, rows, memory),
        Action::Dot { matrix, columns, vector } => {
            let (_, output) = ends();
            let (slots, registers) = memory.split_at_mut(output.at);
            for (slot, group) in Groups::new(vector, rows.clone()) {
                let results = &mut registers[group.start - rows.start..][..group.len()];
                let matrix = &matrix[group.start * columns..];
                product::multiply(simd, matrix, &slots[slot..][..*columns], results);
            }
        }
        Action::AddRow { matrix, columns, vector } => {
            let (input, _) = ends();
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
        Op::Softplus => each!([a 0, b 1] vector::softplus::<S, T>(a, b)),
        Op::Logistic => each!([a 0, b 1] vector::logistic::<S, T>(a, b)),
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
        Op::Expm1 => each!([a 0] special::expm1::<S, T>(a)),
        Op::Tanh => each!([a 0] special::tanh::<S, T>(a)),
        Op::Sin | Op::Cos | Op::Atan | Op::Lgamma | Op::Digamma | Op::LogPhi => {
            apply_special(simd, op, step, rows, memory);
        }
    }
}

/// A unary primitive whose vector form covers a part of its domain at most. Other lanes go one by one.
#[inline(never)]
fn apply_special<S: Simd, T: Float>(
    simd: S,
    op: Op,
    step: &Step<T>,
    rows: Range<usize>,
    memory: &mut [Row<T>],
) {
    let mut input = Cursor::new(step.inputs[0], rows.start);
    let mut output = Cursor::new(step.outputs[0], rows.start);
    let [least, most] = match op {
        Op::Lgamma | Op::Digamma => [1e-30, 1e30],
        Op::Sin | Op::Cos | Op::LogPhi if T::IS_SINGLE => [-1e4, 1e4],
        _ => [f64::NAN; 2],
    };
    simd.vectorize(
        #[inline(always)]
        || {
            for _ in rows {
                let (arguments, results) = (memory[input.next()], &mut memory[output.next()]);
                let mut is_covered = true;
                for part in T::PARTS {
                    let x = arguments.get(simd, part);
                    is_covered &= (x.simd_gt(T::of(least)) & x.simd_lt(T::of(most))).all_true();
                    let result = match op {
                        Op::Lgamma => special::lgamma_of_positive::<S, T>(x),
                        Op::Digamma => special::digamma_of_positive::<S, T>(x),
                        Op::LogPhi if T::IS_SINGLE => special::log_phi::<S, T>(x),
                        Op::Sin if T::IS_SINGLE => special::sin_cos_of_any::<S, T>(x)[0],
                        Op::Cos if T::IS_SINGLE => special::sin_cos_of_any::<S, T>(x)[1],
                        _ => x,
                    };
                    results.set(part, result);
                }
                for (result, x) in results.0.iter_mut().zip(arguments.0).take_while(|_| !is_covered)
                {
                    if !(x > T::of(least) && x < T::of(most)) {
                        *result = T::of(op.apply(x.to_f64(), 0.0));
                    }
                }
            }
        },
    );
}

/// Calls the user's function for each chain of the tile.
#[inline(never)]
fn call_user<T: Float>(call: &UserCall, memory: &mut [Row<T>]) {
    let Callee::Rust(density) = &call.callee else { unreachable!("WGSL is refused on the CPU") };
    let (inputs, outputs) = memory[call.first as usize..].split_at_mut(call.dim);
    let mut values = vec![0.0; 2 * call.dim];
    let (position, gradient) = values.split_at_mut(call.dim);
    for lane in 0..TILE {
        position.iter_mut().zip(&*inputs).for_each(|(x, row)| *x = row.0[lane].to_f64());
        gradient.fill(0.0);
        outputs[0].0[lane] = T::of(density.log_density(position, gradient));
        outputs[1..].iter_mut().zip(&*gradient).for_each(|(row, &g)| row.0[lane] = T::of(g));
    }
}

/// Sums one block of rows, then adds the block to its slot without losing the low bits: a plain
/// f32 sum over a million rows is wrong by tens.
#[inline(always)]
fn total<S: Simd, T: Float>(simd: S, step: &Step<T>, rows: Range<usize>, memory: &mut [Row<T>]) {
    let (slot, lost) = (step.outputs[0].start as usize, step.outputs[1].start as usize);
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
