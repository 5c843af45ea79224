//! The variables in scope, and what each block of a program may do.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Parser;
use super::declaration::is_type;
use crate::stan::ast::Slot;
use crate::stan::lexer::{Kind, Token};
use crate::stan::source::{Checked, Fault, Span, suggest};
use crate::stan::types::Type;

#[rustfmt::skip]
const KEYWORDS: [&str; 21] = [
    "for", "in", "while", "if", "else", "break", "continue", "return", "void", "target", "print",
    "reject", "fatal_error", "profile", "functions", "data", "parameters", "model", "transformed",
    "generated", "quantities",
];

pub fn is_reserved(word: &str) -> bool {
    KEYWORDS.contains(&word) || is_type(word)
}

/// Where code stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// A position in the program's functions.
    Function(usize),
    Data,
    TransformedData,
    Parameters,
    TransformedParameters,
    Model,
    GeneratedQuantities,
}

/// Something that only some blocks and some functions may do.
#[derive(Clone, Copy)]
pub enum Privilege {
    Draw,
    /// `~` and `target +=`.
    Increment,
    /// `target()` and `_lp` functions.
    Target,
    Jacobian,
    Unnormalized,
}

pub struct Variable {
    pub name: Arc<str>,
    pub ty: Type,
    /// The block that declares it, which alone may assign it. `None` for an argument or a loop's
    /// variable, which nothing may.
    pub owner: Option<Context>,
}

#[derive(Default)]
pub struct Scope {
    variables: Vec<Variable>,
    slots: FxHashMap<Arc<str>, Slot>,
}

impl Scope {
    pub fn len(&self) -> usize {
        self.variables.len()
    }

    pub fn truncate(&mut self, length: usize) {
        for variable in self.variables.drain(length..) {
            self.slots.remove(&variable.name);
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.slots.contains_key(name)
    }

    pub fn at(&self, slot: Slot) -> &Variable {
        &self.variables[slot]
    }

    pub fn find(&self, name: &Token) -> Checked<Slot> {
        self.slots.get(&name.text).copied().ok_or_else(|| {
            let known = self.variables.iter().map(|variable| &*variable.name);
            let otherwise = "declare it before this line, in a block that is still open";
            let cause = format!("`{}` is not declared", name.text);
            name.span.fault(cause, suggest(&name.text, known, otherwise))
        })
    }

    pub fn declare(&mut self, name: &Token, ty: Type, owner: Option<Context>) -> Checked<Slot> {
        let slot = self.len();
        if self.slots.insert(name.text.clone(), slot).is_some() {
            let cause = format!("`{}` is already declared", name.text);
            return Err(name.span.fault(cause, "give one of the two another name"));
        }
        self.variables.push(Variable { name: name.text.clone(), ty, owner });
        Ok(slot)
    }
}

impl<'a> Parser<'a> {
    /// The name of something being declared.
    pub(super) fn new_name(&mut self) -> Checked<&'a Token> {
        let token = self.peek();
        if token.kind != Kind::Word {
            return Err(self.unexpected("a name", "a name starts with a letter"));
        }
        if is_reserved(&token.text) || token.text.ends_with("__") {
            let cause = format!("the name `{}` is reserved", token.text);
            return Err(token.span.fault(cause, "choose another name"));
        }
        Ok(self.advance())
    }

    /// Refuses `what` unless the current block or function has `privilege`.
    pub(super) fn require(&self, privilege: Privilege, what: &str, span: Span) -> Checked<()> {
        use Context::{GeneratedQuantities, Model, TransformedData, TransformedParameters};
        let (blocks, places, suffixes): (&[Context], &str, &[&str]) = match privilege {
            Privilege::Draw => (
                &[TransformedData, GeneratedQuantities],
                "`transformed data`, `generated quantities`",
                &["_rng"],
            ),
            Privilege::Increment => (&[Model], "`model`", &["_lp"]),
            Privilege::Target => {
                (&[Model, TransformedParameters], "`model`, `transformed parameters`", &["_lp"])
            }
            Privilege::Jacobian => {
                (&[TransformedParameters], "`transformed parameters`", &["_jacobian"])
            }
            Privilege::Unnormalized => (&[Model], "`model`", &["_lpdf", "_lpmf", "_lp"]),
        };
        if self.in_top_level_size {
            return Err(not_a_size(what, span));
        }
        let allowed = match self.context {
            Context::Function(index) => {
                suffixes.iter().any(|suffix| self.program.functions[index].name.ends_with(suffix))
            }
            block => blocks.contains(&block),
        };
        if allowed {
            return Ok(());
        }
        Err(span.fault(
            format!("{what} is not allowed here"),
            format!("move it to {places} or a function whose name ends in `{}`", suffixes[0]),
        ))
    }
}

pub fn not_a_size(what: &str, span: Span) -> Box<Fault> {
    span.fault(
        format!("the size of a top-level variable must be data, and {what} is not"),
        "compute the size in `transformed data`",
    )
}
