//! From tokens to a checked program, in one pass.
//!
//! Stan declares each variable before its use, so names and types are settled as they are read.
//! Functions may be used earlier, so their signatures are read first.

mod call;
mod declaration;
mod expression;
mod function;
mod scope;
mod statement;
mod typing;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ast::{Program, Statement};
use super::lexer::{Kind, Token};
use super::source::{Checked, Fault, Span};
use scope::{Context, Scope};

/// How deep statements may nest, and expressions too.
const MAX_NESTING: usize = 500;

pub fn parse(tokens: &[Token]) -> Checked<Program> {
    let mut parser = Parser {
        tokens,
        at: 0,
        program: Program::default(),
        overloads: FxHashMap::default(),
        scope: Scope::default(),
        context: Context::Data,
        depth: 0,
        loops: 0,
        statement_start: 0,
        in_top_level_size: false,
    };
    parser.blocks()?;
    Ok(parser.program)
}

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    program: Program,
    /// The positions in `program.functions` of the functions of each name.
    overloads: FxHashMap<Arc<str>, Vec<usize>>,
    scope: Scope,
    context: Context,
    /// How deep the parser now is.
    depth: usize,
    /// How many loops are open.
    loops: usize,
    /// The first token of the latest statement.
    statement_start: usize,
    in_top_level_size: bool,
}

impl<'a> Parser<'a> {
    fn blocks(&mut self) -> Checked<()> {
        if self.eat("functions") {
            self.functions()?;
        }
        self.program.data = self.block(&["data"], Context::Data)?;
        self.program.transformed_data =
            self.block(&["transformed", "data"], Context::TransformedData)?;
        self.program.parameters = self.block(&["parameters"], Context::Parameters)?;
        self.program.transformed_parameters =
            self.block(&["transformed", "parameters"], Context::TransformedParameters)?;
        self.program.model = self.scoped(|parser| parser.block(&["model"], Context::Model))?;
        self.program.generated_quantities =
            self.block(&["generated", "quantities"], Context::GeneratedQuantities)?;
        if self.peek().kind == Kind::End {
            return Ok(());
        }
        Err(self.unexpected(
            "the next block",
            "the blocks are `functions`, `data`, `transformed data`, `parameters`, \
             `transformed parameters`, `model` and `generated quantities`, once each, in that order",
        ))
    }

    fn block(&mut self, name: &[&str], context: Context) -> Checked<Vec<Statement>> {
        if !name.iter().enumerate().all(|(ahead, word)| &*self.ahead(ahead).text == *word) {
            return Ok(Vec::new());
        }
        self.at += name.len();
        self.context = context;
        self.braced(context != Context::Model)
    }

    fn ahead(&self, count: usize) -> &'a Token {
        &self.tokens[(self.at + count).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &'a Token {
        self.ahead(0)
    }

    fn advance(&mut self) -> &'a Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn sees(&self, text: &str) -> bool {
        &*self.peek().text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        self.at += usize::from(seen);
        seen
    }

    fn expect(&mut self, text: &str) -> Checked<()> {
        if self.eat(text) {
            return Ok(());
        }
        let mut fault = self.unexpected(&format!("`{text}`"), &format!("is a `{text}` missing?"));
        if text == ";" {
            // The next token is usually on the next line, which is not the one at fault.
            fault.span = self.previous();
        }
        Err(fault)
    }

    fn unexpected(&self, wanted: &str, remedy: &str) -> Box<Fault> {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end of the program".into(),
            Kind::Text => "a string".into(),
            _ => format!("`{}`", token.text),
        };
        token.span.fault(format!("expected {wanted}, but found {found}"), remedy)
    }

    fn previous(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].span
    }

    /// From `start` to the end of the last token read.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous())
    }

    /// Items with commas between them, up to and including `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.unclosed(close));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn unclosed(&self, close: &str) -> Box<Fault> {
        self.unexpected(
            &format!("`,` or `{close}`"),
            &format!("is a `{close}` or a comma missing?"),
        )
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.depth == MAX_NESTING {
            return Err(too_deep(self.peek().span));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Runs `parse`, and then forgets the variables that it declared.
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = self.scope.len();
        let parsed = parse(self);
        self.scope.truncate(outer);
        parsed
    }
}

fn too_deep(span: Span) -> Box<Fault> {
    span.fault(
        format!("this nests deeper than the limit of {MAX_NESTING}"),
        "split it into several statements, or use a loop",
    )
}

fn complex_refusal(span: Span) -> Box<Fault> {
    span.fault(
        "complex numbers are not supported",
        "keep the real and imaginary parts as two reals",
    )
}
