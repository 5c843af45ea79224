//! The grammar of expressions, by precedence climbing.

use super::scope::{Context, is_reserved, not_a_size};
use super::typing::{self, node};
use super::{Parser, complex_refusal};
use crate::stan::ast::{Expr, ExprKind, Index};
use crate::stan::lexer::{Kind, Token};
use crate::stan::source::Checked;
use crate::stan::types::Type;

/// From the loosest binding to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Conditional,
    Or,
    And,
    Equality,
    Order,
    Sum,
    Product,
    LeftDivision,
    /// Also the operand of a prefix operator, so that `-a ^ b` is `-(a ^ b)`.
    Power,
}

/// The precedence of the infix operator `symbol`, and that of its right operand.
fn infix(symbol: &str) -> Option<(Precedence, Precedence)> {
    use Precedence as P;
    Some(match symbol {
        "||" => (P::Or, P::And),
        "&&" => (P::And, P::Equality),
        "==" | "!=" => (P::Equality, P::Order),
        "<" | "<=" | ">" | ">=" => (P::Order, P::Sum),
        "+" | "-" => (P::Sum, P::Product),
        "*" | "/" | "%" | ".*" | "./" => (P::Product, P::LeftDivision),
        "\\" | "%/%" => (P::LeftDivision, P::Power),
        "^" | ".^" => (P::Power, P::Power),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Checked<Expr> {
        self.operation(Precedence::Conditional)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    pub(super) fn operation(&mut self, least: Precedence) -> Checked<Expr> {
        self.nested(|parser| {
            let left = parser.operand()?;
            parser.extend(left, least)
        })
    }

    /// The rest of an [`operation`](Self::operation) that starts with `left`.
    pub(super) fn extend(&mut self, mut left: Expr, least: Precedence) -> Checked<Expr> {
        while let Some((_, right)) =
            infix(&self.peek().text).filter(|&(precedence, _)| precedence >= least)
        {
            let symbol = self.advance();
            left = typing::binary(&symbol.text, left, self.operation(right)?)?;
        }
        if least == Precedence::Conditional && self.eat("?") {
            let yes = self.expression()?;
            self.expect(":")?;
            left = typing::conditional(left, yes, self.expression()?)?;
        }
        Ok(left)
    }

    /// An expression with no infix operator, except inside a prefix one's operand.
    pub(super) fn operand(&mut self) -> Checked<Expr> {
        if matches!(&*self.peek().text, "-" | "+" | "!") {
            let symbol = self.advance();
            return typing::prefix(symbol, self.operation(Precedence::Power)?);
        }
        let primary = self.primary()?;
        self.postfix(primary)
    }

    fn postfix(&mut self, mut expr: Expr) -> Checked<Expr> {
        loop {
            let token = self.peek();
            expr = if self.eat("'") {
                typing::transpose(expr, token.span)?
            } else if self.eat("[") {
                let indices = self.indices()?;
                let span = self.since(expr.span);
                typing::index(expr, indices, span)?
            } else if let (Kind::Real, Some(field)) = (token.kind, token.text.strip_prefix('.')) {
                typing::field(expr, field, self.advance().span)?
            } else {
                return Ok(expr);
            };
        }
    }

    fn indices(&mut self) -> Checked<Vec<Index>> {
        let mut indices = Vec::new();
        loop {
            let first = self.optional()?;
            indices.push(match (first, self.eat(":")) {
                (Some(index), false) => Index::At(index),
                (first, true) => Index::Range(first, self.optional()?),
                (None, false) => Index::Range(None, None),
            });
            if self.eat("]") {
                return Ok(indices);
            } else if !self.eat(",") {
                return Err(self.unclosed("]"));
            }
        }
    }

    /// An expression between brackets, which may be left out.
    pub(super) fn optional(&mut self) -> Checked<Option<Expr>> {
        let absent = matches!(&*self.peek().text, ":" | "," | "]");
        if absent { Ok(None) } else { self.expression().map(Some) }
    }

    fn primary(&mut self) -> Checked<Expr> {
        let token = self.peek();
        match (token.kind, &*token.text) {
            (Kind::Int | Kind::Real, _) => self.number(),
            (Kind::Word, word) if &*self.ahead(1).text == "(" && word == "target" => self.target(),
            (Kind::Word, word) if !is_reserved(word) => {
                self.advance();
                if self.sees("(") { self.call(token) } else { self.variable(token) }
            }
            (_, "(") => self.parenthesised(),
            (_, "{" | "[") => {
                let close = if &*self.advance().text == "{" { "}" } else { "]" };
                let items = self.list(close, Self::expression)?;
                let build = if close == "}" { typing::array } else { typing::row };
                build(items, self.since(token.span))
            }
            _ => Err(self.unexpected("an expression", "is something missing before it?")),
        }
    }

    fn parenthesised(&mut self) -> Checked<Expr> {
        let start = self.advance().span;
        let mut first = self.expression()?;
        if !self.eat(",") {
            self.expect(")")?;
            first.span = self.since(start);
            return Ok(first);
        }
        let mut fields = self.list(")", Self::expression)?;
        fields.insert(0, first);
        typing::tuple(fields, self.since(start))
    }

    fn number(&mut self) -> Checked<Expr> {
        let Token { kind, text, span } = self.advance();
        if self.sees("i") && self.peek().span.start == span.end {
            return Err(complex_refusal(*span));
        }
        let digits = text.replace('_', "");
        match (kind, digits.parse(), digits.parse()) {
            (Kind::Int, Ok(int), _) => node(ExprKind::Int(int), Type::Int, *span),
            (Kind::Real, _, Ok(real)) => node(ExprKind::Real(real), Type::Real, *span),
            _ => {
                Err(span
                    .fault(format!("{text} is too large for an int"), format!("write {text}.0")))
            }
        }
    }

    fn variable(&mut self, name: &Token) -> Checked<Expr> {
        let slot = self.scope.find(name)?;
        let variable = self.scope.at(slot);
        let data = matches!(variable.owner, Some(Context::Data | Context::TransformedData));
        if self.in_top_level_size && !data {
            return Err(not_a_size(&format!("`{}`", name.text), name.span));
        }
        node(ExprKind::Variable(name.text.clone(), slot), variable.ty.clone(), name.span)
    }
}
