//! `y ~ law(...) T[lower, upper]`.

use super::Machine;
use super::expression::mismatch;
use crate::ir::Real;
use crate::model::special::log_diff_exp;
use crate::stan::ast::{Callee, Expr, Truncated};
use crate::stan::source::{Checked, Span};
use crate::stan::types::Type;
use crate::stan::value::Value;

impl Machine<'_> {
    pub(super) fn truncated(&mut self, statement: &Truncated, span: Span) -> Checked<()> {
        let arguments = self.each(&statement.arguments)?;
        let mut bound = |bound: &Option<Expr>| bound.as_ref().map(|x| self.scalar(x)).transpose();
        let (lower, upper) = (bound(&statement.lower)?, bound(&statement.upper)?);
        let density = self.log_probability(&statement.density, arguments.clone(), span)?;
        self.add(density);

        let (variates, parameters) = (arguments[0].numbers(), &arguments[1..]);
        for &y in &variates {
            let inside =
                lower.map_or(Real::ONE, |end| y.ge(end)) * upper.map_or(Real::ONE, |end| y.le(end));
            if inside.value() == Some(0.0) {
                let cause = format!("the outcome {y:?} is outside the truncation points");
                return Err(span.fault(cause, "widen `T[...]`, or correct the data").rejection());
            }
            self.require(inside);
        }

        let shared = parameters.iter().all(|parameter| parameter.scalar().is_some());
        let vectorised = matches!(statement.tail, Callee::Builtin { .. });
        if shared || (!vectorised && arguments[0].scalar().is_some()) {
            if !variates.is_empty() {
                let mass = self.log_mass(statement, [lower, upper], parameters, span)?;
                self.add(-(variates.len() as f64) * mass);
            }
            return Ok(());
        } else if !vectorised {
            let cause = "this truncation cannot tell which parameters belong to which outcome";
            return Err(span.fault(cause, "truncate one outcome at a time, in a loop"));
        }
        let rows = parameters.iter().find_map(|parameter| parameter.sizes().first().copied());
        for row in 0..rows.unwrap_or(0) {
            let element = |parameter: &Value| match parameter {
                Value::Array(items) => items[row].clone(),
                Value::Vector(x) | Value::RowVector(x) => x[row].into(),
                scalar => scalar.clone(),
            };
            let parameters: Vec<Value> = parameters.iter().map(element).collect();
            let mass = self.log_mass(statement, [lower, upper], &parameters, span)?;
            self.add(-mass);
        }
        Ok(())
    }

    /// The log of the probability that one outcome lies between the `ends`, which are included.
    fn log_mass(
        &mut self,
        statement: &Truncated,
        [lower, upper]: [Option<Real>; 2],
        parameters: &[Value],
        span: Span,
    ) -> Checked<Real> {
        let mut tail = |end: Real| {
            let end = match end.value() {
                Some(whole) if statement.discrete => Value::Int(whole as i32),
                _ => end.into(),
            };
            self.log_probability(&statement.tail, [&[end], parameters].concat(), span)
        };
        let below = lower.map(|end| if statement.discrete { end - 1.0 } else { end });
        match (below, upper) {
            (Some(below), Some(upper)) => Ok(log_diff_exp(tail(upper)?, tail(below)?)),
            (Some(end), None) | (None, Some(end)) => tail(end),
            (None, None) => Ok(Real::ZERO),
        }
    }

    fn log_probability(&mut self, callee: &Callee, given: Vec<Value>, span: Span) -> Checked<Real> {
        let result = self.call_with(callee, given, span)?;
        self.enter(span);
        result.scalar().ok_or_else(|| mismatch(&result, &Type::Real, span))
    }
}
