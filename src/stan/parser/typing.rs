//! The type rules: each function here builds one kind of expression from checked parts.

use super::call::builtin;
use super::{MAX_NESTING, too_deep};
use crate::stan::ast::{Expr, ExprKind, Index, Operator};
use crate::stan::lexer::Token;
use crate::stan::source::{Checked, Span};
use crate::stan::types::Type;

/// The most parts that one type may have.
const MAX_TYPE_WEIGHT: usize = 128;

pub fn bounded(ty: Type, span: Span) -> Checked<Type> {
    if ty.weight() > MAX_TYPE_WEIGHT {
        let cause = format!("this type has more than the limit of {MAX_TYPE_WEIGHT} parts");
        return Err(span.fault(cause, "use several variables"));
    }
    Ok(ty)
}

pub fn node(kind: ExprKind, ty: Type, span: Span) -> Checked<Expr> {
    let index_height = |index: &Index| match index {
        Index::At(at) => at.height,
        Index::Range(from, to) => from.iter().chain(to).map(|end| end.height).max().unwrap_or(0),
    };
    let below = match &kind {
        ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Variable(..) | ExprKind::Target => 0,
        ExprKind::Promote(a) | ExprKind::Not(a) | ExprKind::Negate(a) => a.height,
        ExprKind::Binary(_, a, b) => a.height.max(b.height),
        ExprKind::Conditional(a, b, c) => a.height.max(b.height).max(c.height),
        ExprKind::Index(a, indices) => indices.iter().map(index_height).fold(a.height, usize::max),
        ExprKind::Call(_, items)
        | ExprKind::ReduceSum(_, items)
        | ExprKind::MapRect(_, items)
        | ExprKind::Array(items)
        | ExprKind::Row(items)
        | ExprKind::Tuple(items) => items.iter().map(|item| item.height).max().unwrap_or(0),
    };
    if below == MAX_NESTING {
        return Err(too_deep(span));
    }
    Ok(Expr { kind: Box::new(kind), ty: bounded(ty, span)?, span, height: below + 1 })
}

/// `expr` as a value of type `ty`, which is what `receiver` takes.
pub fn promote(expr: Expr, ty: &Type, receiver: &str) -> Checked<Expr> {
    if expr.ty == *ty || *ty == Type::Unknown {
        return Ok(expr);
    }
    if expr.ty.promotions(ty).is_none() {
        let remedy = match (expr.ty.innermost(), ty.innermost()) {
            (Type::Real, Type::Int) => {
                "a real never becomes an int by itself: use `to_int` or `%/%`"
            }
            (Type::Vector, Type::RowVector) | (Type::RowVector, Type::Vector) => {
                "transpose it with `'`"
            }
            _ => "change one of the two types, or convert with a function such as `to_vector`",
        };
        return Err(expr
            .span
            .fault(format!("{receiver} must be {ty}, but this is {}", expr.ty), remedy));
    }
    let span = expr.span;
    match *expr.kind {
        ExprKind::Int(int) => node(ExprKind::Real(int.into()), Type::Real, span),
        _ => node(ExprKind::Promote(expr), ty.clone(), span),
    }
}

/// `expr` as a condition, which is any scalar.
pub fn condition(expr: Expr) -> Checked<Expr> {
    if expr.ty.is_scalar() { Ok(expr) } else { promote(expr, &Type::Real, "a condition") }
}

pub fn prefix(symbol: &Token, operand: Expr) -> Checked<Expr> {
    let (span, ty) = (symbol.span.to(operand.span), operand.ty.clone());
    match &*symbol.text {
        "!" => node(ExprKind::Not(condition(operand)?), Type::Int, span),
        "+" => Ok(Expr { span, ..operand }),
        _ if ty.is_scalar() => node(ExprKind::Negate(operand), ty, span),
        _ => builtin("minus", vec![operand], span),
    }
}

pub fn transpose(operand: Expr, mark: Span) -> Checked<Expr> {
    let span = operand.span.to(mark);
    builtin("transpose", vec![operand], span)
}

pub fn binary(symbol: &str, left: Expr, right: Expr) -> Checked<Expr> {
    use Operator as O;
    let span = left.span.to(right.span);
    let operand = format!("an operand of `{symbol}`");
    let scalars = left.ty.is_scalar() && right.ty.is_scalar();
    let on_ints = |operator, left, right| {
        let int = |x| promote(x, &Type::Int, &operand);
        node(ExprKind::Binary(operator, int(left)?, int(right)?), Type::Int, span)
    };
    let compare = |operator, left, right| {
        let scalar =
            |x: Expr| if x.ty.is_scalar() { Ok(x) } else { promote(x, &Type::Real, &operand) };
        node(ExprKind::Binary(operator, scalar(left)?, scalar(right)?), Type::Int, span)
    };
    let (operator, function) = match symbol {
        "&&" | "||" => return logical(symbol, condition(left)?, condition(right)?),
        "==" => return compare(O::Equal, left, right),
        "!=" => return compare(O::NotEqual, left, right),
        "<" => return compare(O::Less, left, right),
        "<=" => return compare(O::LessEqual, left, right),
        ">" => return compare(O::Greater, left, right),
        ">=" => return compare(O::GreaterEqual, left, right),
        "%" => return on_ints(O::Modulo, left, right),
        "%/%" => return on_ints(O::Divide, left, right),
        "^" | ".^" => (None, "pow"),
        "+" => (Some(O::Add), "add"),
        "-" => (Some(O::Subtract), "subtract"),
        "*" => (Some(O::Multiply), "multiply"),
        ".*" => (Some(O::Multiply), "elt_multiply"),
        "/" => (Some(O::Divide), "divide"),
        "./" => (Some(O::Divide), "elt_divide"),
        _ => (None, "mdivide_left"),
    };
    if let (Some(operator), true) = (operator, scalars) {
        let ty = if left.ty == right.ty { left.ty.clone() } else { Type::Real };
        return node(ExprKind::Binary(operator, left, right), ty, span);
    }
    let types = [left.ty.clone(), right.ty.clone()];
    builtin(function, vec![left, right], span).map_err(|fault| match &types {
        _ if fault.cause.contains("limit") => fault,
        [left, right] => span.fault(
            format!("`{symbol}` is not defined for {left} and {right}"),
            match (symbol, left, right) {
                (_, Type::Array(_), _) | (_, _, Type::Array(_)) => {
                    "convert the array with `to_vector`"
                }
                ("*" | "/", ..) => "`.*` and `./` work element by element, and `'` transposes",
                _ => "give both sides one type; `'` transposes",
            },
        ),
    })
}

/// `&&` or `||`, as a conditional, so that the right side runs only if it is needed.
fn logical(symbol: &str, left: Expr, right: Expr) -> Checked<Expr> {
    let (span, right_span) = (left.span.to(right.span), right.span);
    let int = |value| node(ExprKind::Int(value), Type::Int, span);
    let right = node(ExprKind::Binary(Operator::NotEqual, right, int(0)?), Type::Int, right_span)?;
    let (yes, no) = if symbol == "&&" { (right, int(0)?) } else { (int(1)?, right) };
    node(ExprKind::Conditional(left, yes, no), Type::Int, span)
}

pub fn conditional(test: Expr, yes: Expr, no: Expr) -> Checked<Expr> {
    let span = test.span.to(no.span);
    let ty = yes.ty.join(&no.ty).ok_or_else(|| {
        let cause = format!("the two sides of `?:` are {} and {}", yes.ty, no.ty);
        span.fault(cause, "give both one type")
    })?;
    let side = |side| promote(side, &ty, "a side of `?:`");
    node(ExprKind::Conditional(condition(test)?, side(yes)?, side(no)?), ty, span)
}

pub fn array(items: Vec<Expr>, span: Span) -> Checked<Expr> {
    let empty = || span.fault("an array expression cannot be empty", "write `rep_array(0, 0)`");
    let first = items.first().ok_or_else(empty)?.ty.clone();
    let ty = items.iter().fold(first, |ty, item| ty.join(&item.ty).unwrap_or(ty));
    let items = items.into_iter().map(|item| promote(item, &ty, "an element of this array"));
    node(ExprKind::Array(items.collect::<Checked<_>>()?), ty.in_array(1), span)
}

pub fn row(items: Vec<Expr>, span: Span) -> Checked<Expr> {
    let (element, ty) = match items.iter().map(|item| &item.ty).find(|&ty| *ty != Type::Unknown) {
        Some(Type::RowVector) => (Type::RowVector, Type::Matrix),
        None if !items.is_empty() => (Type::Unknown, Type::Unknown),
        _ => (Type::Real, Type::RowVector),
    };
    let items = items.into_iter().map(|item| promote(item, &element, "an element of `[...]`"));
    node(ExprKind::Row(items.collect::<Checked<_>>()?), ty, span)
}

pub fn tuple(fields: Vec<Expr>, span: Span) -> Checked<Expr> {
    let ty = Type::Tuple(fields.iter().map(|field| field.ty.clone()).collect());
    node(ExprKind::Tuple(fields), ty, span)
}

pub fn field(base: Expr, digits: &str, at: Span) -> Checked<Expr> {
    let number: i32 = digits.parse().unwrap_or(0);
    let ty = match &base.ty {
        Type::Tuple(fields) => (number as usize).checked_sub(1).and_then(|k| fields.get(k)),
        Type::Unknown => Some(&Type::Unknown),
        _ => None,
    };
    let ty = ty.cloned().ok_or_else(|| {
        let cause = format!("{} has no field {digits}", base.ty);
        at.fault(cause, "only a tuple has fields, and they count from 1")
    })?;
    let span = base.span.to(at);
    indexed(base, vec![Index::At(node(ExprKind::Int(number), Type::Int, at)?)], ty, span)
}

pub fn index(base: Expr, indices: Vec<Index>, span: Span) -> Checked<Expr> {
    let end = |end: Option<Expr>| end.map(|x| promote(x, &Type::Int, "an index")).transpose();
    let checked = indices.into_iter().map(|index| match index {
        Index::At(at) => {
            let wanted = match at.ty {
                Type::Array(_) => Type::Int.in_array(1),
                Type::Unknown => Type::Unknown,
                _ => Type::Int,
            };
            promote(at, &wanted, "an index").map(Index::At)
        }
        Index::Range(from, to) => Ok(Index::Range(end(from)?, end(to)?)),
    });
    let indices: Vec<Index> = checked.collect::<Checked<_>>()?;
    let ty = indexed_type(&base.ty, &indices).ok_or_else(|| {
        let cause = format!("there are too many indices for {}", base.ty);
        span.fault(cause, "give at most one for each dimension")
    })?;
    indexed(base, indices, ty, span)
}

/// Joins `x[i][j]` into `x[i, j]`, which copies no row and can be assigned.
fn indexed(base: Expr, indices: Vec<Index>, ty: Type, span: Span) -> Checked<Expr> {
    match *base.kind {
        ExprKind::Index(inner, mut first) if first.iter().all(is_single) => {
            first.extend(indices);
            node(ExprKind::Index(inner, first), ty, span)
        }
        _ => node(ExprKind::Index(base, indices), ty, span),
    }
}

fn is_single(index: &Index) -> bool {
    matches!(index, Index::At(Expr { ty: Type::Int, .. }))
}

fn indexed_type(ty: &Type, indices: &[Index]) -> Option<Type> {
    let Some((first, rest)) = indices.split_first() else { return Some(ty.clone()) };
    let known = match (ty, rest) {
        (Type::Unknown, _) => Type::Unknown,
        (Type::Array(element), _) => {
            indexed_type(element, rest)?.in_array(usize::from(!is_single(first)))
        }
        (Type::Vector | Type::RowVector, []) if is_single(first) => Type::Real,
        (Type::Vector | Type::RowVector, []) => ty.clone(),
        (Type::Matrix, [] | [_]) => match (is_single(first), rest.iter().any(is_single)) {
            (true, true) => Type::Real,
            (true, false) => Type::RowVector,
            (false, true) => Type::Vector,
            (false, false) => Type::Matrix,
        },
        _ => return None,
    };
    let unknown = |index: &Index| matches!(index, Index::At(Expr { ty: Type::Unknown, .. }));
    Some(if indices.iter().any(unknown) { Type::Unknown } else { known })
}
