//! The effects of statements.

use super::branch::Flow;
use super::expression::mismatch;
use super::{Machine, STEP, with_stack};
use crate::ir::Real;
use crate::stan::ast::{Expr, Statement, StatementKind};
use crate::stan::source::{Checked, Span};
use crate::stan::types::Type;
use crate::stan::value::Value;

/// The most times that a `while` loop may go round. It ends an endless one well before the limit
/// on work would.
const MAX_WHILE_TURNS: usize = 10_000_000;

impl Machine<'_> {
    /// Runs `statements`, and then forgets the variables that they declared.
    pub(super) fn block(&mut self, statements: &[Statement]) -> Checked<Flow> {
        let outer = self.stack.len();
        let flow = with_stack(|| self.sequence(statements));
        self.stack.truncate(outer);
        flow
    }

    fn sequence(&mut self, statements: &[Statement]) -> Checked<Flow> {
        for (position, statement) in statements.iter().enumerate() {
            let flow = self.statement(statement)?;
            if !flow.goes_on() {
                let rest = &statements[position + 1..];
                if rest.is_empty() {
                    return Ok(flow);
                }
                return self.unless_left(flow, statement.span, |machine| machine.block(rest));
            }
        }
        Ok(Flow::NEXT)
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Checked<Flow> {
        let span = statement.span;
        self.spend(STEP, span)?;
        match &statement.kind {
            StatementKind::Declare(declaration) => drop(self.declare(declaration)?),
            StatementKind::Assign(destination, value) => {
                let value = self.evaluate(value)?;
                self.assign(destination, value, span)?;
            }
            StatementKind::Increment(term) => self.increment(term, span)?,
            StatementKind::Truncated(truncated) => self.truncated(truncated, span)?,
            StatementKind::Call(call) => drop(self.evaluate(call)?),
            StatementKind::If(test, yes, no) => return self.branch(test, yes, no),
            StatementKind::While(test, body) => return self.repeat(test, body),
            StatementKind::For(first, last, body) => {
                let role = "the bound of a loop";
                let range = self.int(first, role)?..=self.int(last, role)?;
                return self.iterate(range.map(Value::Int), body, span);
            }
            StatementKind::Foreach(container, body) => return self.foreach(container, body, span),
            StatementKind::Block(body) => return self.block(body),
            StatementKind::Break => return Ok(Flow { broke: Real::ONE, ..Flow::NEXT }),
            StatementKind::Continue => return Ok(Flow { continued: Real::ONE, ..Flow::NEXT }),
            StatementKind::Return(None) => return Ok(Flow { returned: Real::ONE, ..Flow::NEXT }),
            StatementKind::Return(Some(value)) => return self.evaluate(value).map(Flow::returning),
            StatementKind::Print(items) => self.print(items, span)?,
            StatementKind::Reject(items) => {
                let cause = format!("the program rejects: {}", self.format(items)?);
                return Err(span.fault(cause, "check the values that lead here").rejection());
            }
        }
        Ok(Flow::NEXT)
    }

    fn increment(&mut self, term: &Expr, span: Span) -> Checked<()> {
        let value = self.evaluate(term)?;
        self.spend(value.extent(), span)?;
        self.enter(span);
        self.add(value.scalar().unwrap_or_else(|| Real::sum(value.numbers())));
        Ok(())
    }

    fn branch(&mut self, test: &Expr, yes: &[Statement], no: &[Statement]) -> Checked<Flow> {
        let condition = self.scalar(test)?;
        let side = |holds| if holds { yes } else { no };
        match condition.value() {
            Some(known) => self.block(side(known != 0.0)),
            None => {
                self.fork(condition, test.span, &mut |machine, holds| machine.block(side(holds)))
            }
        }
    }

    fn repeat(&mut self, test: &Expr, body: &[Statement]) -> Checked<Flow> {
        let refusal = || {
            test.span.fault(
                "a `while` loop whose end depends on a parameter is not supported",
                "write a `for` loop with a fixed greatest number of turns, and leave it with `break`",
            )
        };
        for _ in 0..MAX_WHILE_TURNS {
            self.spend(STEP, test.span)?;
            if self.scalar(test)?.value().ok_or_else(refusal)? == 0.0 {
                return Ok(Flow::NEXT);
            }
            let flow = Flow { continued: Real::ZERO, ..self.block(body)? };
            if flow.has_left() {
                return Ok(Flow { broke: Real::ZERO, ..flow });
            } else if !flow.goes_on() {
                return Err(refusal());
            }
        }
        let cause = format!("this loop has gone round the limit of {MAX_WHILE_TURNS} times");
        Err(test.span.fault(cause, "check that its condition becomes false"))
    }

    fn foreach(&mut self, container: &Expr, body: &[Statement], span: Span) -> Checked<Flow> {
        match self.evaluate(container)? {
            Value::Array(items) => self.iterate(items.iter().cloned(), body, span),
            Value::Vector(elements) | Value::RowVector(elements) => {
                self.iterate(elements.iter().map(|&x| x.into()), body, span)
            }
            Value::Matrix(matrix) => {
                // CmdStan 2.39 goes row by row, although it stores a matrix by columns.
                self.iterate(matrix.elements().iter().map(|&x| x.into()), body, span)
            }
            other => Err(mismatch(&other, &Type::Unknown.in_array(1), container.span)),
        }
    }

    fn iterate(
        &mut self,
        items: impl Iterator<Item = Value>,
        body: &[Statement],
        span: Span,
    ) -> Checked<Flow> {
        let mut flow = Flow::NEXT;
        for item in items {
            self.spend(STEP, span)?;
            self.stack.push(item);
            flow = self.unless_left(flow, span, |machine| machine.block(body))?;
            self.stack.pop();
            flow.continued = Real::ZERO;
            if flow.has_left() {
                break;
            }
        }
        Ok(Flow { broke: Real::ZERO, ..flow })
    }
}
