//! Control flow that depends on a parameter.
//!
//! Both sides of such a branch are run, each under its guard and from the same state. Whatever
//! either wrote is then chosen by the condition. So is the way that it ended, which lets `return`,
//! `break` and `continue` depend on a parameter too.

use std::sync::Arc;

use super::Machine;
use super::index::{self, Pick};
use crate::ir::Real;
use crate::model::Matrix;
use crate::stan::source::{Checked, Fault, Span};
use crate::stan::value::Value;

/// How deep branches on parameters may nest. What follows an early exit is inside its branch.
const MAX_OPEN_BRANCHES: usize = 1_000;

/// How a statement ended. Each flag is 1 or 0, and at most one is 1 at any point.
#[derive(Clone)]
pub struct Flow {
    pub continued: Real,
    pub broke: Real,
    pub returned: Real,
    /// The result where `returned` is 1.
    pub value: Option<Value>,
}

impl Flow {
    pub const NEXT: Self =
        Self { continued: Real::ZERO, broke: Real::ZERO, returned: Real::ZERO, value: None };

    pub fn returning(value: Value) -> Self {
        Self { returned: Real::ONE, value: Some(value), ..Self::NEXT }
    }

    fn flags(&self) -> [Real; 3] {
        [self.continued, self.broke, self.returned]
    }

    /// Whether the next statement runs at every point.
    #[inline]
    pub fn goes_on(&self) -> bool {
        self.flags().iter().all(|flag| flag.is(Real::ZERO))
    }

    /// Whether the next statement runs at no point.
    #[inline]
    pub fn has_left(&self) -> bool {
        self.flags().iter().any(|flag| flag.is(Real::ONE))
    }
}

/// The writes made inside open branches to variables that are older than them.
#[derive(Default)]
pub struct Journal {
    open: usize,
    /// The height of the stack when the innermost open branch began.
    floor: usize,
    writes: Vec<Write>,
}

/// A part of a variable, and the value that it does not hold at present.
struct Write {
    position: usize,
    picks: Vec<Pick>,
    other: Value,
}

impl Write {
    fn read(&self, stack: &[Value]) -> Value {
        index::read(&stack[self.position], &self.picks).expect("this place was written before")
    }

    /// Undoes the write, or redoes it.
    fn swap(&mut self, stack: &mut [Value]) {
        let present = self.read(stack);
        let other = std::mem::replace(&mut self.other, present);
        index::write(&mut stack[self.position], &self.picks, other)
            .expect("this place was written before");
    }
}

impl Journal {
    /// Notes that a part of the variable at `position` of the stack is about to be written.
    #[inline]
    pub fn note(&mut self, stack: &[Value], position: usize, picks: &[Pick]) {
        if position < self.floor
            && let Ok(other) = index::read(&stack[position], picks)
        {
            self.writes.push(Write { position, picks: picks.to_vec(), other });
        }
    }
}

/// What one side of a branch did. Its writes have been undone.
struct Side {
    flow: Checked<Flow>,
    writes: Vec<Write>,
    target: Real,
}

/// Runs the side of a branch on which the condition is true, or false.
type Sides<'a, 'm> = dyn FnMut(&mut Machine<'m>, bool) -> Checked<Flow> + 'a;

impl<'m> Machine<'m> {
    /// Runs `next` at the points where the code that ended in `flow` goes on.
    #[inline]
    pub(super) fn unless_left(
        &mut self,
        mut flow: Flow,
        span: Span,
        mut next: impl FnMut(&mut Self) -> Checked<Flow>,
    ) -> Checked<Flow> {
        if flow.goes_on() {
            return next(self);
        } else if flow.has_left() {
            return Ok(flow);
        }
        self.enter(span);
        let left = Real::sum(flow.flags());
        for flag in [&mut flow.continued, &mut flow.broke, &mut flow.returned] {
            if flag.is(left) {
                *flag = Real::ONE;
            }
        }
        self.fork(left, span, &mut |machine, left| {
            if left { Ok(flow.clone()) } else { next(machine) }
        })
    }

    pub(super) fn fork(
        &mut self,
        condition: Real,
        span: Span,
        sides: &mut Sides<'_, 'm>,
    ) -> Checked<Flow> {
        if self.journal.open == MAX_OPEN_BRANCHES {
            return Err(span.fault(
                format!("branches on parameters nest deeper than the limit of {MAX_OPEN_BRANCHES}"),
                "a recursion must end on a condition that depends on data alone",
            ));
        }
        self.enter(span);
        let opposite = condition.equals(0.0);
        let mut yes = self.side(condition, true, sides)?;
        self.enter(span);
        let mut no = self.side(opposite, false, sides)?;
        self.enter(span);

        let places: Vec<(usize, Vec<Pick>)> = (yes.writes.iter().chain(&no.writes))
            .map(|write| (write.position, write.picks.clone()))
            .collect();
        let mut values = [&mut yes, &mut no].map(|side| self.values_after(side, &places));
        let (flow, values) = match (yes.flow, no.flow) {
            (Err(rejection), Err(_)) => return Err(rejection),
            (Ok(flow), Err(_)) => {
                self.target = yes.target;
                self.require(condition);
                (flow, std::mem::take(&mut values[0]))
            }
            (Err(_), Ok(flow)) => {
                self.target = no.target;
                self.require(opposite);
                (flow, std::mem::take(&mut values[1]))
            }
            (Ok(a), Ok(b)) => {
                self.target = condition.select(yes.target, no.target);
                let chosen = values[0].iter().zip(&values[1]).map(|(a, b)| choose(condition, a, b));
                let chosen = chosen.collect::<Option<_>>();
                choose_flow(condition, a, b).zip(chosen).ok_or_else(|| uneven(span))?
            }
        };
        self.spend(flow.value.iter().chain(&values).map(Value::extent).sum(), span)?;
        for ((position, picks), value) in places.into_iter().zip(values) {
            self.journal.note(&self.stack, position, &picks);
            index::write(&mut self.stack[position], &picks, value).map_err(|_| uneven(span))?;
        }
        Ok(flow)
    }

    /// Runs one side and puts the state back. Any fault but a rejection ends the program.
    fn side(&mut self, guard: Real, holds: bool, sides: &mut Sides<'_, 'm>) -> Checked<Side> {
        let (height, picks, target) = (self.stack.len(), self.picks.len(), self.target);
        let inner = Journal { open: self.journal.open + 1, floor: height, writes: Vec::new() };
        let outer = std::mem::replace(&mut self.journal, inner);
        let flow = guard.guard(|| sides(self, holds));
        let mut writes = std::mem::replace(&mut self.journal, outer).writes;
        match flow {
            Err(fault) if !fault.is_rejection() => return Err(fault),
            _ => {}
        }
        self.stack.truncate(height);
        self.picks.truncate(picks);
        writes.iter_mut().rev().for_each(|write| write.swap(&mut self.stack));
        Ok(Side { flow, writes, target: std::mem::replace(&mut self.target, target) })
    }

    /// What `places` held at the end of `side`.
    fn values_after(&mut self, side: &mut Side, places: &[(usize, Vec<Pick>)]) -> Vec<Value> {
        side.writes.iter_mut().for_each(|write| write.swap(&mut self.stack));
        let read = |(position, picks): &(usize, Vec<Pick>)| {
            index::read(&self.stack[*position], picks).expect("this place was written before")
        };
        let values = places.iter().map(read).collect();
        side.writes.iter_mut().rev().for_each(|write| write.swap(&mut self.stack));
        values
    }
}

fn uneven(span: Span) -> Box<Fault> {
    span.fault(
        "a size that depends on a parameter is not supported",
        "give both sides of this branch results of one size",
    )
}

fn choose_flow(condition: Real, yes: Flow, no: Flow) -> Option<Flow> {
    Some(Flow {
        continued: condition.select(yes.continued, no.continued),
        broke: condition.select(yes.broke, no.broke),
        returned: condition.select(yes.returned, no.returned),
        value: match (yes.value, no.value) {
            (Some(yes), Some(no)) => Some(choose(condition, &yes, &no)?),
            (yes, no) => yes.or(no),
        },
    })
}

/// `yes` where `condition` holds and `no` elsewhere, if the two are of one size.
pub fn choose(condition: Real, yes: &Value, no: &Value) -> Option<Value> {
    let numbers = |a: &[Real], b: &[Real]| -> Vec<Real> {
        a.iter().zip(b).map(|(&a, &b)| condition.select(a, b)).collect()
    };
    let parts = |a: &[Value], b: &[Value]| -> Option<Arc<Vec<Value>>> {
        a.iter().zip(b).map(|(a, b)| choose(condition, a, b)).collect::<Option<_>>().map(Arc::new)
    };
    Some(match (yes, no) {
        _ if !yes.same_sizes(no) => return None,
        (Value::Int(a), Value::Int(b)) if a == b => Value::Int(*a),
        (Value::Vector(a), Value::Vector(b)) => Value::vector(numbers(a, b)),
        (Value::RowVector(a), Value::RowVector(b)) => Value::row_vector(numbers(a, b)),
        (Value::Matrix(a), Value::Matrix(b)) => {
            Value::matrix(Matrix::new(a.rows(), a.cols(), numbers(a.elements(), b.elements())))
        }
        (Value::Array(a), Value::Array(b)) => Value::Array(parts(a, b)?),
        (Value::Tuple(a), Value::Tuple(b)) => Value::Tuple(parts(a, b)?),
        _ => condition.select(yes.scalar()?, no.scalar()?).into(),
    })
}
