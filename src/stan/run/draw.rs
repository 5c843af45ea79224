//! Calls of `_rng` functions in traced generated quantities.
//!
//! Such a call is only noted, and its results become new inputs of the trace. For each draw the
//! function is then called as the interpreter would call it, at the points where it is reached.

use std::sync::Arc;

use super::Machine;
use crate::ir::{Call, Real, Source, graph};
use crate::math::row::Row;
use crate::model::Matrix;
use crate::model::generated::{Random, Stream};
use crate::stan::ast::Expr;
use crate::stan::library::Builtin;
use crate::stan::source::{Checked, Fault, Span};
use crate::stan::types::Type;
use crate::stan::value::Value;

/// The work allowed for a trace that the interpreter can do without.
const MAX_OPTIONAL_WORK: usize = 200_000_000;

#[derive(Default)]
pub struct Draws {
    /// How many inputs the trace has.
    inputs: usize,
    /// Each reads whether it is reached, and then the numbers of its varying arguments.
    calls: Vec<Call<Real>>,
    functions: Vec<Box<dyn Random>>,
}

struct Draw {
    function: Builtin,
    arguments: Vec<Value>,
    /// The position of each argument that differs between draws, and whether it holds ints.
    varying: Vec<(usize, bool)>,
}

/// Ends the attempt to trace generated quantities, which are then interpreted.
#[cold]
pub fn untraceable(span: Span) -> Box<Fault> {
    span.fault("this cannot be traced", "interpret it")
}

impl Machine<'_> {
    /// From now on, traces generated quantities from this many `inputs`, in a checked trace.
    pub fn start_tracing_draws(&mut self, inputs: usize) {
        self.start_tracing();
        self.most_work = MAX_OPTIONAL_WORK;
        self.draws = Some(Draws { inputs, ..Draws::default() });
    }

    /// The calls that were noted, and the function of each.
    pub fn into_draws(self) -> (Vec<Call<Real>>, Vec<Box<dyn Random>>) {
        let Draws { calls, functions, .. } = self.draws.unwrap_or_default();
        (calls, functions)
    }

    /// Notes a `call` on the values from `start` to the top of the stack, and removes them.
    pub(super) fn defer(
        &mut self,
        function: Builtin,
        given: &[Expr],
        start: usize,
        call: &Expr,
    ) -> Checked<Value> {
        let arguments = self.stack.split_off(start);
        self.spend(super::STEP * arguments.iter().map(Value::extent).sum::<usize>(), call.span)?;
        self.enter(call.span);
        let (mut reads, mut varying) = (vec![graph::reached()], Vec::new());
        for (position, (argument, expr)) in arguments.iter().zip(given).enumerate() {
            let numbers = argument.numbers();
            if numbers.iter().any(|number| number.value().is_none()) {
                let whole = holds_ints(&expr.ty).ok_or_else(|| untraceable(expr.span))?;
                varying.push((position, whole));
                reads.extend(numbers);
            }
        }
        let sizes = function.drawn_sizes(&arguments);
        self.spend(sizes.iter().fold(1, |count, &size| size.saturating_mul(count)), call.span)?;
        let result = unknown(&call.ty, &sizes).ok_or_else(|| untraceable(call.span))?;
        let draws = self.draws.as_mut().expect("generated quantities are being traced");
        let first = draws.inputs;
        result.for_each_number(&mut |_| draws.inputs += 1);
        draws.calls.push(Call { reads, writes: first..draws.inputs });
        draws.functions.push(Box::new(Draw { function, arguments, varying }));
        Ok(result)
    }
}

/// Whether the numbers in a value of this type are ints, if the type says.
fn holds_ints(ty: &Type) -> Option<bool> {
    match ty {
        Type::Array(element) => holds_ints(element),
        Type::Unknown | Type::Tuple(_) => None,
        _ => Some(*ty == Type::Int),
    }
}

/// A value of new inputs, whose sizes are the first of `sizes`.
fn unknown(ty: &Type, sizes: &[usize]) -> Option<Value> {
    let inputs = |count: usize| (0..count).map(|_| graph::input()).collect();
    Some(match (ty, sizes) {
        (Type::Int | Type::Real, _) => graph::input().into(),
        (Type::Vector, &[length]) => Value::vector(inputs(length)),
        (Type::Matrix, &[rows, cols]) => {
            Value::matrix(Matrix::new(rows, cols, inputs(rows * cols)))
        }
        (Type::Array(element), [length, rest @ ..]) => {
            Value::array((0..*length).map(|_| unknown(element, rest)).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Replaces the numbers of `value`, with the last index fastest.
fn refill(value: &mut Value, whole: bool, next: &mut impl FnMut() -> f64) {
    match value {
        Value::Int(_) | Value::Real(_) if whole => *value = Value::Int(next() as i32),
        Value::Int(_) | Value::Real(_) => *value = Value::Real(next().into()),
        Value::Vector(x) | Value::RowVector(x) => Arc::make_mut(x).fill_with(|| next().into()),
        Value::Matrix(x) => Arc::make_mut(x).elements_mut().fill_with(|| next().into()),
        Value::Array(parts) | Value::Tuple(parts) => {
            Arc::make_mut(parts).iter_mut().for_each(|part| refill(part, whole, next));
        }
    }
}

impl Random for Draw {
    fn call(&self, call: &Call, held: &mut [Row<f64>], streams: &mut [Option<Stream>]) {
        let mut arguments = self.arguments.clone();
        for (lane, stream) in streams.iter_mut().enumerate() {
            let Some(rng) = stream else { continue };
            let mut reads = call.reads.iter();
            let mut next = || match *reads.next().expect("the call reads each varying number") {
                Source::Constant(value) => value,
                Source::Held(place) => held[place].0[lane],
            };
            if next() == 0.0 {
                continue;
            }
            for &(position, whole) in &self.varying {
                refill(&mut arguments[position], whole, &mut next);
            }
            let mut place = call.writes.start;
            let result = self.function.call(&arguments, rng).map(|value| {
                value.for_each_number(&mut |number| {
                    if place < call.writes.end {
                        held[place].0[lane] = number.value().unwrap_or(f64::NAN);
                    }
                    place += 1;
                });
            });
            if result.is_err() || place != call.writes.end {
                *stream = None;
            }
        }
    }
}
