//! The values of expressions.

use super::branch::Flow;
use super::{Machine, STEP, with_stack};
use crate::ir::{Real, graph};
use crate::model::Matrix;
use crate::stan::ast::{Expr, ExprKind, Operator};
use crate::stan::source::{Checked, Fault, Span};
use crate::stan::types::Type;
use crate::stan::value::{MAX_ELEMENTS, Value};

/// The stack is checked at one level of an expression in this many.
const LEVELS_PER_CHECK: usize = 16;

impl Machine<'_> {
    #[inline]
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Checked<Value> {
        match *expr.kind {
            ExprKind::Int(int) => Ok(Value::Int(int)),
            ExprKind::Real(real) => Ok(Value::Real(real.into())),
            ExprKind::Variable(_, slot) => Ok(self.variable(slot).clone()),
            _ if expr.height.is_multiple_of(LEVELS_PER_CHECK) => with_stack(|| self.compound(expr)),
            _ => self.compound(expr),
        }
    }

    fn compound(&mut self, expr: &Expr) -> Checked<Value> {
        self.work += STEP;
        match &*expr.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Variable(..) => self.evaluate(expr),
            ExprKind::Promote(inner) => self.promote(inner, &expr.ty),
            ExprKind::Not(inner) => {
                let inner = self.scalar(inner)?;
                self.arithmetic(Operator::Equal, inner, Real::ZERO, expr)
            }
            ExprKind::Negate(inner) => {
                let inner = self.scalar(inner)?;
                self.enter(expr.span);
                typed(-inner, expr)
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.scalar(left)?, self.scalar(right)?);
                self.arithmetic(*operator, left, right, expr)
            }
            ExprKind::Conditional(test, yes, no) => self.conditional(test, yes, no, expr.span),
            ExprKind::Index(base, indices) => self.index(base, indices, expr.span),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr),
            ExprKind::ReduceSum(function, rest) => self.reduce_sum(*function, rest, expr.span),
            ExprKind::MapRect(function, rest) => self.map_rect(*function, rest, expr.span),
            ExprKind::Array(items) => self.alike(items, expr.span).map(Value::array),
            ExprKind::Row(items) => self.row(items, expr.span),
            ExprKind::Tuple(fields) => self.each(fields).map(Value::tuple),
            ExprKind::Target => Ok(self.target.into()),
        }
    }

    pub(super) fn each(&mut self, exprs: &[Expr]) -> Checked<Vec<Value>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    /// The value of an expression of type `int` or `real`.
    #[inline]
    pub(super) fn scalar(&mut self, expr: &Expr) -> Checked<Real> {
        let value = self.evaluate(expr)?;
        value.scalar().ok_or_else(|| mismatch(&value, &Type::Real, expr.span))
    }

    /// The value of an `int` that serves as `role`, and so must not depend on a parameter.
    #[inline]
    pub(super) fn int(&mut self, expr: &Expr, role: &str) -> Checked<i32> {
        known_int(&self.evaluate(expr)?, role, expr.span)
    }

    fn promote(&mut self, expr: &Expr, ty: &Type) -> Checked<Value> {
        let value = self.evaluate(expr)?;
        if let Value::Array(_) | Value::Tuple(_) = value {
            self.spend(value.extent(), expr.span)?;
        }
        ty.promote(&value).ok_or_else(|| mismatch(&value, ty, expr.span))
    }

    /// Ints go through f64 too: a result that is not exact there does not fit in an int.
    #[inline]
    fn arithmetic(&mut self, operator: Operator, a: Real, b: Real, expr: &Expr) -> Checked<Value> {
        use Operator as O;
        if a.value().is_none() || b.value().is_none() {
            self.enter(expr.span);
        }
        let whole = matches!(expr.ty, Type::Int);
        let result = match operator {
            O::Add => a + b,
            O::Subtract => a - b,
            O::Multiply => a * b,
            O::Divide if !whole => a / b,
            O::Divide => quotient(a, b, expr.span)?,
            O::Modulo => a - b * quotient(a, b, expr.span)?,
            O::Equal => a.equals(b),
            O::NotEqual => 1.0 - a.equals(b),
            O::Less => a.lt(b),
            O::LessEqual => a.le(b),
            O::Greater => a.gt(b),
            O::GreaterEqual => a.ge(b),
        };
        if result.value().is_none()
            && !matches!(operator, O::Add | O::Subtract | O::Multiply | O::Divide | O::Modulo)
        {
            // A truth value needs no check.
            return Ok(result.into());
        }
        typed(result, expr).map_err(|fault| blame_unassigned(fault, [a, b]))
    }

    fn conditional(&mut self, test: &Expr, yes: &Expr, no: &Expr, span: Span) -> Checked<Value> {
        let condition = self.scalar(test)?;
        let side = |holds| if holds { yes } else { no };
        match condition.value() {
            Some(known) => self.evaluate(side(known != 0.0)),
            None => self
                .fork(condition, span, &mut |machine, holds| {
                    machine.evaluate(side(holds)).map(Flow::returning)
                })
                .map(|flow| flow.value.expect("a side that does not reject has a value")),
        }
    }

    /// The items of an array or a matrix, which must be of one size.
    fn alike(&mut self, items: &[Expr], span: Span) -> Checked<Vec<Value>> {
        let values = self.each(items)?;
        if let Some(odd) = values.iter().position(|value| !value.same_sizes(&values[0])) {
            let (odd, first) = (&values[odd], &values[0]);
            let cause = format!("the items have sizes {:?} and {:?}", first.sizes(), odd.sizes());
            return Err(span.fault(cause, "pad them to one size, or use a tuple"));
        }
        let extent = values.iter().map(Value::extent).sum();
        if extent > MAX_ELEMENTS {
            return Err(too_large(span));
        }
        self.spend(extent, span).map(|()| values)
    }

    fn row(&mut self, items: &[Expr], span: Span) -> Checked<Value> {
        let values = self.alike(items, span)?;
        let elements: Vec<Real> = values.iter().flat_map(Value::numbers).collect();
        if values.iter().all(|value| value.scalar().is_some()) {
            return Ok(Value::row_vector(elements));
        }
        match values.iter().find(|value| !matches!(value, Value::RowVector(_))) {
            Some(odd) => Err(mismatch(odd, &Type::RowVector, span)),
            None => {
                Ok(Value::matrix(Matrix::new(items.len(), elements.len() / items.len(), elements)))
            }
        }
    }
}

/// `number` as a value of the scalar type of `expr`.
#[inline]
pub fn typed(number: Real, expr: &Expr) -> Checked<Value> {
    match (&expr.ty, number.value()) {
        (Type::Int, Some(known)) if f64::from(known as i32) == known => {
            Ok(Value::Int(known as i32))
        }
        (Type::Int, Some(known)) => Err(expr
            .span
            .fault(
                format!("the result, {known}, does not fit in an int"),
                "compute it as a real, for example by starting with `1.0 *`",
            )
            .about_values()),
        (Type::Int, None) => {
            graph::check(|| number.abs().le(f64::from(i32::MAX)) * number.equals(number.floor()));
            Ok(Value::Real(number))
        }
        _ => Ok(Value::Real(number)),
    }
}

/// An int starts at the least value, so one that overflows from near there was likely never set.
#[cold]
fn blame_unassigned(mut fault: Box<Fault>, operands: [Real; 2]) -> Box<Fault> {
    if operands.iter().any(|x| x.value().is_some_and(|x| x < 0.999 * f64::from(i32::MIN))) {
        fault.remedy = format!("an int is {} until it is assigned: give it a value", i32::MIN);
    }
    fault
}

/// Division of whole numbers, rounded towards zero.
fn quotient(a: Real, b: Real, span: Span) -> Checked<Real> {
    if b.value() == Some(0.0) {
        return Err(span
            .fault("an int is divided by zero", "test the divisor first")
            .about_values());
    }
    // The half keeps an exact quotient from being rounded down by a GPU's inexact division.
    let size = ((a.abs() + 0.5) / b.abs()).floor();
    Ok((a * b).lt(0.0).select(-size, size))
}

#[inline]
pub fn known_int(value: &Value, role: &str, span: Span) -> Checked<i32> {
    match value {
        Value::Int(int) => Ok(*int),
        Value::Real(real) if real.value().is_none() => Err(depends_on_parameter(role, span)),
        _ => Err(mismatch(value, &Type::Int, span)),
    }
}

#[cold]
pub fn depends_on_parameter(role: &str, span: Span) -> Box<Fault> {
    span.fault(
        format!("{role} that depends on a parameter is not supported"),
        "loop over all the values that it can take, and pick one with `if` or `?:`",
    )
}

#[cold]
pub fn mismatch(value: &Value, wanted: &Type, span: Span) -> Box<Fault> {
    span.fault(
        format!("this must be {wanted}, but it is {}", value.type_name()),
        "change one of the two types, or convert with a function such as `to_vector`",
    )
}

#[cold]
pub fn too_large(span: Span) -> Box<Fault> {
    let cause = format!("this has more than the limit of {MAX_ELEMENTS} elements");
    span.fault(cause, "check its sizes, or work through it in parts")
}
