//! What the `data` block asks of a table.

use super::ast::{Base, Declaration, Expr, ExprKind, Limits, SizedType};
use super::types::Type;
use crate::data::{Number, Wanted};

pub fn wanted(Declaration { name, sized, .. }: &Declaration) -> Wanted {
    let (mut sizes, mut element) = (Vec::new(), &**sized);
    while let SizedType::Array(size, inner) = element {
        sizes.push(size);
        element = inner;
    }
    match element {
        SizedType::Plain(Base::Vector(length) | Base::RowVector(length), _)
        | SizedType::Vector(_, length) => sizes.push(length),
        SizedType::Plain(Base::Matrix(rows, columns), _) | SizedType::Matrix(_, rows, columns) => {
            sizes.extend([rows, columns])
        }
        _ => {}
    }
    let bounds = match element {
        SizedType::Plain(_, Limits::Bounds(bounds)) => bounds.each_ref().map(Option::as_ref),
        _ => [None; 2],
    };
    Wanted {
        name: name.to_string(),
        is_int: element.ty() == Type::Int,
        sizes: sizes.into_iter().map(number).collect(),
        bounds: bounds.map(|bound| bound.map_or(Number::Unknown, number)),
    }
}

fn number(expr: &Expr) -> Number {
    match &*expr.kind {
        ExprKind::Int(value) => Number::Literal(*value),
        ExprKind::Variable(name, _) if expr.ty == Type::Int => Number::Named(name.to_string()),
        ExprKind::Promote(inner) => number(inner),
        _ => Number::Unknown,
    }
}
