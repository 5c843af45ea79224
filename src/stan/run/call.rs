//! Calls of built-in functions, of the program's own, and of those that take a function.

use super::branch::Flow;
use super::expression::{depends_on_parameter, too_large, typed};
use super::{Machine, STEP, UNASSIGNED};
use crate::ir::Real;
use crate::stan::ast::{Callee, Cost, Expr};
use crate::stan::library::{Builtin, is_outside_domain};
use crate::stan::source::{Checked, Span};
use crate::stan::types::Type;
use crate::stan::value::{MAX_ELEMENTS, Value};

/// How deep calls of the program's own functions may nest.
const MAX_CALL_DEPTH: usize = 1_000;

impl Cost {
    /// The work of a call on `arguments`, apart from making its result.
    fn of(self, arguments: &[Value]) -> usize {
        let read = || arguments.iter().map(Value::extent).sum::<usize>();
        match (self, arguments) {
            (Self::Partial, _) => 0,
            (Self::Linear, _) => read(),
            (Self::Product, [Value::Matrix(a), Value::Matrix(b)]) => {
                a.elements().len().saturating_mul(b.cols())
            }
            (Self::Product, _) => read(),
            (Self::Packed, _) => {
                let last = arguments.first().and_then(|x| x.sizes().pop()).unwrap_or(0);
                let side = if let [_, Value::Int(_)] = arguments { last.isqrt() } else { last };
                (read() / 2).saturating_mul(side)
            }
            (Self::Cubic, _) => {
                let side = |value: &Value| match value {
                    Value::Matrix(matrix) => matrix.rows().min(matrix.cols()),
                    _ => 1,
                };
                (read() / 4).saturating_mul(arguments.iter().map(side).max().unwrap_or(1))
            }
        }
    }
}

impl Machine<'_> {
    pub(super) fn call(&mut self, callee: &Callee, given: &[Expr], call: &Expr) -> Checked<Value> {
        let start = self.stack.len();
        for argument in given {
            let value = self.evaluate(argument)?;
            self.stack.push(value);
        }
        if let Callee::Builtin { function, .. } = *callee
            && self.draws.is_some()
            && function.is_random()
        {
            return self.defer(function, given, start, call);
        }
        // A function that needs a known int finds a real in the place of one that is not known.
        let varying_int = given
            .iter()
            .zip(&self.stack[start..])
            .find(|(argument, value)| matches!((&argument.ty, value), (Type::Int, Value::Real(_))));
        let varying_int = varying_int.filter(|_| matches!(callee, Callee::Builtin { .. }));
        let varying_int = varying_int.map(|(argument, _)| argument.span);
        let result = self.call_from(start, callee, call.span).map_err(|fault| {
            varying_int.map_or(fault, |span| depends_on_parameter("an int argument", span))
        })?;
        // An empty array has no type, so a function of one can confuse `int` with `real`.
        match result.scalar() {
            Some(number) if call.ty.is_scalar() => typed(number, call),
            _ => Ok(result),
        }
    }

    pub(super) fn call_with(
        &mut self,
        callee: &Callee,
        arguments: impl IntoIterator<Item = Value>,
        span: Span,
    ) -> Checked<Value> {
        let start = self.stack.len();
        self.stack.extend(arguments);
        self.call_from(start, callee, span)
    }

    /// Calls `callee` on the values from `start` to the top of the stack, and removes them.
    #[inline]
    fn call_from(&mut self, start: usize, callee: &Callee, span: Span) -> Checked<Value> {
        let result = match *callee {
            Callee::Builtin { function, cost } => self.builtin(function, cost, start, span),
            Callee::Transform { function, cost } => self.transform(function, cost, start, span),
            Callee::User(function) => self.user(function, start, span),
        };
        self.stack.truncate(start);
        result
    }

    fn builtin(
        &mut self,
        function: Builtin,
        cost: Cost,
        start: usize,
        span: Span,
    ) -> Checked<Value> {
        self.spend(cost.of(&self.stack[start..]).saturating_add(2 * STEP), span)?;
        self.enter(span);
        let result = function.call(&self.stack[start..], &mut self.rng);
        // A trace that has overflowed gives NaN, which must not be blamed on the arguments.
        self.spend(result.as_ref().map_or(0, Value::extent), span)?;
        result.map_err(|cause| {
            let (cause, remedy) =
                cause.rsplit_once("; ").unwrap_or((&cause, "check the arguments"));
            let hint = if cause.contains(" is NaN") { UNASSIGNED } else { "" };
            let fault = span.fault(cause, format!("{remedy}{hint}"));
            if is_outside_domain(cause) { fault.rejection() } else { fault.about_values() }
        })
    }

    fn transform(
        &mut self,
        function: Builtin,
        cost: Cost,
        start: usize,
        span: Span,
    ) -> Checked<Value> {
        let Value::Tuple(pair) = self.builtin(function, cost, start, span)? else {
            unreachable!("a `_jacobian` function gives a pair")
        };
        self.add(pair[1].scalar().expect("a log Jacobian is a number"));
        Ok(pair[0].clone())
    }

    fn user(&mut self, index: usize, start: usize, span: Span) -> Checked<Value> {
        let function = &self.program.functions[index];
        if self.calls.len() == MAX_CALL_DEPTH {
            return Err(span.fault(
                format!(
                    "calls of `{}` nest deeper than the limit of {MAX_CALL_DEPTH}",
                    function.name
                ),
                "end the recursion on a condition that depends on data alone, or write a loop",
            ));
        }
        // A recursion keeps the sites of its first call, so that its rows stay alike.
        let caller =
            (self.sites.is_some() && !self.calls.contains(&index)).then(|| self.enter(span));
        let swap = |machine: &mut Self, caller: Option<_>| {
            Some(std::mem::replace(&mut machine.sites.as_mut()?.caller, caller?))
        };
        let outer_caller = swap(self, caller);
        let outer_base = std::mem::replace(&mut self.base, self.shared.len() + start);
        self.calls.push(index);
        let flow = self.block(&function.body);
        self.calls.pop();
        self.base = outer_base;
        swap(self, outer_caller);
        let Flow { returned, value, .. } = flow?;
        if function.returns_nothing() {
            return Ok(Value::tuple(Vec::new()));
        }
        let Some(value) = value else {
            let cause = format!("`{}` ended without returning a value", function.name);
            return Err(span.fault(cause, "add a `return` after its loops").rejection());
        };
        self.require(returned);
        Ok(value)
    }

    /// The whole array as one slice, which is one of the partitions that Stan may choose.
    pub(super) fn reduce_sum(
        &mut self,
        function: usize,
        given: &[Expr],
        span: Span,
    ) -> Checked<Value> {
        let mut arguments = self.each(given)?;
        let length = arguments[0].sizes().first().copied().unwrap_or(0);
        if length == 0 {
            return Ok(Real::ZERO.into());
        }
        arguments.splice(1..1, [Value::Int(1), Value::Int(length as i32)]);
        self.call_with(&Callee::User(function), arguments, span)
    }

    pub(super) fn map_rect(
        &mut self,
        function: usize,
        given: &[Expr],
        span: Span,
    ) -> Checked<Value> {
        let arguments = self.each(given)?;
        let (shared, jobs) = match &arguments[..] {
            [shared, Value::Array(a), Value::Array(b), Value::Array(c)]
                if a.len() == b.len() && a.len() == c.len() =>
            {
                (shared, a.iter().zip(b.iter()).zip(c.iter()))
            }
            _ => {
                let cause = "the three arrays given to `map_rect` differ in size";
                return Err(span.fault(cause, "give each of them one element for each job"));
            }
        };
        let mut results = Vec::new();
        for ((own, reals), ints) in jobs {
            let arguments = [shared, own, reals, ints].map(Value::clone);
            let result = self.call_with(&Callee::User(function), arguments, span)?;
            self.spend(result.extent(), span)?;
            results.extend(result.numbers());
            if results.len() > MAX_ELEMENTS {
                return Err(too_large(span));
            }
        }
        Ok(Value::vector(results))
    }
}
