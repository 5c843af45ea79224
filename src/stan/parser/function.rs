//! The `functions` block.

use super::Parser;
use super::scope::Context;
use crate::stan::ast::{ExprKind, Function, Statement, StatementKind};
use crate::stan::lexer::{Kind, Token};
use crate::stan::source::Checked;
use crate::stan::types::Type;

/// How many functions may share a name.
const MAX_OVERLOADS: usize = 256;

/// A function's body, found but not yet read.
struct Body<'a> {
    function: usize,
    names: Vec<&'a Token>,
    start: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn functions(&mut self) -> Checked<()> {
        self.expect("{")?;
        let mut bodies = Vec::new();
        let mut defined = Vec::new();
        while !self.eat("}") {
            let (function, names) = self.signature()?;
            defined.resize(self.program.functions.len(), false);
            if self.eat(";") {
                continue;
            }
            if std::mem::replace(&mut defined[function], true) {
                let cause = format!("`{}` is defined twice", self.program.functions[function].name);
                return Err(self
                    .previous()
                    .fault(cause, "overloads must differ in their arguments"));
            }
            bodies.push(Body { function, names, start: self.at });
            if !self.skip_body() {
                // Reading the body finds the place where the braces go wrong.
                break;
            }
        }
        let end = self.at;
        bodies.into_iter().try_for_each(|body| self.scoped(|parser| parser.body(body)))?;
        self.at = end;
        match self.program.functions.iter().zip(defined).find(|&(_, defined)| !defined) {
            Some((Function { name, span, .. }, _)) => Err(span.fault(
                format!("`{name}` is declared but never defined"),
                "write its body in Stan: external C++ cannot be used",
            )),
            None => Ok(()),
        }
    }

    /// Reads a signature, and returns the function's position and the names of its arguments.
    fn signature(&mut self) -> Checked<(usize, Vec<&'a Token>)> {
        let result = if self.eat("void") { Type::Void } else { self.unsized_type()? };
        let name = self.new_name()?;
        self.expect("(")?;
        let arguments = self.list(")", |parser| {
            parser.eat("data");
            Ok((parser.unsized_type()?, parser.new_name()?))
        })?;
        let (arguments, names): (Vec<Type>, _) = arguments.into_iter().unzip();
        check_density(name, &arguments, &result)?;

        let functions = &mut self.program.functions;
        let overloads = self.overloads.entry(name.text.clone()).or_default();
        if let Some(&same) = overloads.iter().find(|&&f| functions[f].arguments == arguments) {
            if functions[same].result != result {
                let cause = format!("`{}` already returns {}", name.text, functions[same].result);
                return Err(name.span.fault(cause, "overloads must differ in their arguments"));
            }
            return Ok((same, names));
        }
        if overloads.len() == MAX_OVERLOADS {
            let cause = format!("`{}` has more than {MAX_OVERLOADS} overloads", name.text);
            return Err(name.span.fault(cause, "give some of them other names"));
        }
        overloads.push(functions.len());
        let (name, span) = (name.text.clone(), name.span);
        functions.push(Function { name, span, arguments, result, body: Vec::new() });
        Ok((functions.len() - 1, names))
    }

    /// Moves past one statement or block, and says whether it ended before the program did.
    fn skip_body(&mut self) -> bool {
        let braced = self.sees("{");
        let mut open = 0;
        while self.peek().kind != Kind::End {
            let text = &*self.advance().text;
            open += i32::from(text == "{") - i32::from(text == "}");
            if open == 0 && (braced || text == ";") {
                return true;
            }
        }
        false
    }

    fn body(&mut self, Body { function, names, start }: Body) -> Checked<()> {
        (self.at, self.context) = (start, Context::Function(function));
        for (name, ty) in names.into_iter().zip(&self.program.functions[function].arguments) {
            self.scope.declare(name, ty.clone(), None)?;
        }
        let body = self.substatement()?;
        let function = &mut self.program.functions[function];
        if !function.returns_nothing() && !always_leaves(&body) {
            let cause = format!("`{}` can end without returning a value", function.name);
            return Err(function.span.fault(cause, "end every path with `return` or `reject`"));
        }
        function.body = body;
        Ok(())
    }
}

/// Checks what the suffix of a probability function promises.
fn check_density(name: &Token, arguments: &[Type], result: &Type) -> Checked<()> {
    let counts = arguments.first().map(Type::is_discrete);
    let remedy = match name.text.rsplit_once('_').map(|(_, suffix)| suffix) {
        Some("lupdf" | "lupmf") => "define the `_lpdf` or `_lpmf` form, which serves for both",
        Some("lpdf") if counts != Some(false) => "make its first argument real, or name it `_lpmf`",
        Some("lpmf") if counts != Some(true) => "make its first argument int, or name it `_lpdf`",
        Some("lpdf" | "lpmf" | "lcdf" | "lccdf") if *result != Type::Real => "make it return real",
        _ => return Ok(()),
    };
    Err(name.span.fault(format!("`{}` is not a valid probability function", name.text), remedy))
}

/// Whether control leaves `block` by `return` or `reject`, given that its loops run.
fn always_leaves(block: &[Statement]) -> bool {
    block.iter().any(|statement| match &statement.kind {
        StatementKind::Return(_) | StatementKind::Reject(_) => true,
        StatementKind::If(_, yes, no) => always_leaves(yes) && always_leaves(no),
        StatementKind::While(condition, _) if matches!(*condition.kind, ExprKind::Int(1..)) => true,
        StatementKind::Block(body)
        | StatementKind::While(_, body)
        | StatementKind::For(_, _, body)
        | StatementKind::Foreach(_, body) => always_leaves(body),
        _ => false,
    })
}
