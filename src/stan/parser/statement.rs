//! The grammar and the rules of statements.

use super::Parser;
use super::call::{types_of, unsupported};
use super::declaration::is_type;
use super::expression::Precedence;
use super::scope::{Context, Privilege};
use super::typing::{binary, condition, promote};
use crate::stan::ast::{
    Destination, Expr, ExprKind, Printable, Statement, StatementKind, Truncated,
};
use crate::stan::lexer::{Kind, Token};
use crate::stan::source::{Checked, Span, suggest};
use crate::stan::types::Type;

impl Parser<'_> {
    /// Statements between braces. At the `top` of a block, declarations may be constrained.
    pub(super) fn braced(&mut self, top: bool) -> Checked<Vec<Statement>> {
        let open = self.peek().span;
        self.expect("{")?;
        let mut block = Vec::new();
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return Err(open.fault("this brace is never closed", "add a `}`"));
            }
            self.statement(top, &mut block)?;
        }
        Ok(block)
    }

    /// The body of a loop, a branch or a function.
    pub(super) fn substatement(&mut self) -> Checked<Vec<Statement>> {
        self.nested(|parser| {
            parser.scoped(|parser| {
                if parser.sees_block() {
                    return parser.braced(false);
                }
                let mut block = Vec::new();
                parser.statement(false, &mut block).map(|()| block)
            })
        })
    }

    fn statement(&mut self, top: bool, block: &mut Vec<Statement>) -> Checked<()> {
        let Token { text, span: start, .. } = self.peek();
        if self.eat(";") {
            return Ok(());
        } else if is_type(text) {
            return self.declaration(top, block);
        } else if matches!(self.context, Context::Data | Context::Parameters) {
            return Err(self.unexpected("a type", "this block holds declarations only"));
        }
        let kind = match &**text {
            "{" if self.sees_block() => StatementKind::Block(self.substatement()?),
            "if" => self.conditional()?,
            "while" => StatementKind::While(self.test()?, self.loop_body()?),
            "for" => self.for_loop()?,
            "profile" => self.profile()?,
            _ => {
                let kind = self.simple()?;
                self.expect(";")?;
                kind
            }
        };
        block.push(Statement { kind, span: self.since(*start) });
        Ok(())
    }

    /// Whether a brace comes next that does not open the array in `{a, b} ~ law(...)`.
    fn sees_block(&self) -> bool {
        let mut open = 0;
        let last = self.tokens[self.at..].iter().position(|token| {
            open += i32::from(&*token.text == "{") - i32::from(&*token.text == "}");
            open == 0 || &*token.text == ";"
        });
        self.sees("{") && (open > 0 || last.is_none_or(|last| &*self.ahead(last + 1).text != "~"))
    }

    /// A keyword and the condition after it.
    fn test(&mut self) -> Checked<Expr> {
        self.advance();
        self.expect("(")?;
        let test = condition(self.expression()?)?;
        self.expect(")").map(|()| test)
    }

    fn conditional(&mut self) -> Checked<StatementKind> {
        let (test, yes) = (self.test()?, self.substatement()?);
        let no = if self.eat("else") { self.substatement()? } else { Vec::new() };
        Ok(StatementKind::If(test, yes, no))
    }

    fn loop_body(&mut self) -> Checked<Vec<Statement>> {
        self.loops += 1;
        let body = self.substatement();
        self.loops -= 1;
        body
    }

    fn for_loop(&mut self) -> Checked<StatementKind> {
        self.advance();
        self.expect("(")?;
        let name = self.new_name()?;
        self.expect("in")?;
        let first = self.expression()?;
        let last = if self.eat(":") { Some(self.expression()?) } else { None };
        self.expect(")")?;
        let ty = match (&first.ty, &last) {
            (_, Some(_)) => Type::Int,
            (Type::Array(element), None) => Type::clone(element),
            (Type::Vector | Type::RowVector | Type::Matrix, None) => Type::Real,
            (Type::Unknown, None) => Type::Unknown,
            (other, None) => {
                let remedy = "loop over a range such as `1 : N`, or over a container";
                return Err(first.span.fault(format!("a loop cannot run over {other}"), remedy));
            }
        };
        let end = |end| promote(end, &Type::Int, "the bound of a loop");
        self.scoped(|parser| {
            parser.scope.declare(name, ty, None)?;
            Ok(match last {
                Some(last) => StatementKind::For(end(first)?, end(last)?, parser.loop_body()?),
                None => StatementKind::Foreach(first, parser.loop_body()?),
            })
        })
    }

    fn profile(&mut self) -> Checked<StatementKind> {
        self.advance();
        self.expect("(")?;
        if self.peek().kind != Kind::Text {
            return Err(self.unexpected("a string", "write `profile(\"name\") { ... }`"));
        }
        self.advance();
        self.expect(")")?;
        self.substatement().map(StatementKind::Block)
    }

    /// A statement that ends in a semicolon, up to that.
    fn simple(&mut self) -> Checked<StatementKind> {
        let Token { text, span, .. } = self.peek();
        let increments = &*self.ahead(1).text == "+=";
        match &**text {
            "break" | "continue" if self.loops == 0 => {
                Err(span.fault(format!("`{text}` is not inside a loop"), "remove it"))
            }
            "break" => self.expect(text).map(|()| StatementKind::Break),
            "continue" => self.expect(text).map(|()| StatementKind::Continue),
            "return" => self.return_statement(),
            "print" => self.printables().map(StatementKind::Print),
            "reject" | "fatal_error" => self.printables().map(StatementKind::Reject),
            "target" if increments => self.increment(Privilege::Increment),
            "jacobian" if increments && !self.scope.has(text) => {
                self.increment(Privilege::Jacobian)
            }
            _ => self.starting_with_expression(),
        }
    }

    fn return_statement(&mut self) -> Checked<StatementKind> {
        let span = self.advance().span;
        let Context::Function(index) = self.context else {
            return Err(span.fault("`return` is not inside a function", "remove it"));
        };
        let result = self.program.functions[index].result.clone();
        match (result == Type::Void, self.sees(";")) {
            (true, true) => Ok(None),
            (false, false) => promote(self.expression()?, &result, "the result").map(Some),
            _ => Err(span.fault(format!("this function returns {result}"), "make the two agree")),
        }
        .map(StatementKind::Return)
    }

    fn printables(&mut self) -> Checked<Vec<Printable>> {
        self.advance();
        self.expect("(")?;
        self.list(")", |parser| match parser.peek().kind {
            Kind::Text => Ok(Printable::Text(parser.advance().text.trim_matches('"').into())),
            _ => parser.expression().map(Printable::Value),
        })
    }

    fn increment(&mut self, privilege: Privilege) -> Checked<StatementKind> {
        let name = self.advance();
        self.advance();
        self.require(privilege, &format!("`{} +=`", name.text), self.since(name.span))?;
        let term = self.expression()?;
        if let Type::Tuple(_) = term.ty.innermost() {
            return Err(term.span.fault("a tuple cannot be added to the target", "add its fields"));
        }
        Ok(StatementKind::Increment(term))
    }

    pub(super) fn refuse_arrow(&self) -> Checked<()> {
        let (less, minus) = (self.peek(), self.ahead(1));
        if &*less.text == "<" && &*minus.text == "-" && less.span.end == minus.span.start {
            let cause = "`<-` is the old assignment, which Stan has dropped";
            return Err(less.span.to(minus.span).fault(cause, "write `=`"));
        }
        Ok(())
    }

    fn starting_with_expression(&mut self) -> Checked<StatementKind> {
        self.statement_start = self.at;
        let left = self.nested(Self::operand)?;
        self.refuse_arrow()?;
        let left = self.extend(left, Precedence::Conditional)?;
        match &*self.peek().text {
            "~" => self.tilde(left),
            "=" | "+=" | "-=" | "*=" | "/=" | ".*=" | "./=" => self.assignment(left),
            ";" if left.ty == Type::Void => Ok(StatementKind::Call(left)),
            ";" => Err(left
                .span
                .fault("this value is never used", "assign it, or add it with `target +=`")),
            _ => Err(self.unexpected("`=` or `~`", "is an operator or a semicolon missing?")),
        }
    }

    fn assignment(&mut self, left: Expr) -> Checked<StatementKind> {
        let destination = self.destination(&left)?;
        let symbol = self.advance().text.trim_end_matches('=');
        let mut value = self.expression()?;
        let ty = left.ty.clone();
        if !symbol.is_empty() {
            value = binary(symbol, left, value)?;
        }
        let receiver = match &destination {
            Destination::Variable { name, .. } => format!("the value assigned to `{name}`"),
            Destination::Unpack(_) => "the value assigned".into(),
        };
        Ok(StatementKind::Assign(destination, promote(value, &ty, &receiver)?))
    }

    fn destination(&self, left: &Expr) -> Checked<Destination> {
        let (base, indices) = match &*left.kind {
            ExprKind::Tuple(parts) => {
                let parts = parts.iter().map(|part| self.destination(part));
                return parts.collect::<Checked<_>>().map(Destination::Unpack);
            }
            ExprKind::Index(base, indices) => (base, indices.clone()),
            _ => (left, Vec::new()),
        };
        let ExprKind::Variable(name, slot) = &*base.kind else {
            let remedy = "assign to a variable, with any ranges in its last pair of brackets";
            return Err(left.span.fault("this cannot be assigned to", remedy));
        };
        let reason = match self.scope.at(*slot).owner {
            Some(owner) if owner == self.context => {
                return Ok(Destination::Variable { name: name.clone(), slot: *slot, indices });
            }
            Some(Context::Data | Context::TransformedData) => "it is data",
            Some(_) => "it belongs to an earlier block",
            None => "it is an argument or the variable of a loop",
        };
        let cause = format!("`{name}` cannot be assigned here: {reason}");
        Err(left.span.fault(cause, "copy it to a new variable, and change that"))
    }

    fn tilde(&mut self, variate: Expr) -> Checked<StatementKind> {
        let tilde = self.advance().span;
        self.require(Privilege::Increment, "`~`", tilde)?;
        let law = self.new_name()?;
        let name = self.density_name(law, &variate.ty)?;
        self.expect("(")?;
        let mut arguments = self.list(")", Self::expression)?;
        let span = self.since(variate.span);
        arguments.insert(0, variate);
        self.note_prior(&name, &arguments, self.sees("T"));
        if self.eat("T") {
            return self.truncated(&law.text, &name, arguments, span);
        }
        let density = self.resolve(&name, &types_of(&arguments), span)?;
        density.call(arguments, span).map(StatementKind::Increment)
    }

    fn density_name(&self, law: &Token, variate: &Type) -> Checked<String> {
        let mut names = ["_lpdf", "_lpmf"].map(|suffix| format!("{}{suffix}", law.text));
        if variate.is_discrete() {
            names.reverse();
        }
        names.iter().find(|name| self.is_function(name)).cloned().ok_or_else(|| {
            if let Some(fault) = names.iter().find_map(|name| unsupported(name, law.span)) {
                return fault;
            }
            fn law_of(name: &str) -> Option<&str> {
                name.strip_suffix("_lpdf").or(name.strip_suffix("_lpmf"))
            }
            let laws = self.function_names().filter_map(law_of);
            let remedy = match law_of(&law.text) {
                Some(bare) => format!("write `~ {bare}(...)`"),
                None => suggest(&law.text, laws, &format!("define a function `{}_lpdf`", law.text)),
            };
            law.span.fault(format!("there is no distribution `{}`", law.text), remedy)
        })
    }

    /// The rest of a `~` statement, after its `T`.
    fn truncated(
        &mut self,
        law: &str,
        density: &str,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Checked<StatementKind> {
        let discrete = density.ends_with("_lpmf");
        let ty = if discrete { Type::Int } else { Type::Real };
        self.expect("[")?;
        let mut bound = |close| {
            let bound = self.optional()?.map(|bound| promote(bound, &ty, "a truncation point"));
            self.expect(close).and(bound.transpose())
        };
        let (lower, upper) = (bound(",")?, bound("]")?);
        let mut types = types_of(&arguments);
        let density = self.resolve(density, &types, span)?;
        if lower.is_none() && upper.is_none() {
            return density.call(arguments, span).map(StatementKind::Increment);
        }
        let tail = format!("{law}{}", if upper.is_some() { "_lcdf" } else { "_lccdf" });
        if !self.is_function(&tail) {
            let cause = format!("`{law}` cannot be truncated, as there is no `{tail}`");
            return Err(span.fault(cause, "define that function, or drop the `T[...]`"));
        }
        let arguments = density.pass(arguments)?;
        types = types_of(&arguments);
        types[0] = ty;
        let (density, tail) = (density.callee, self.resolve(&tail, &types, span)?.callee);
        let truncated = Truncated { arguments, density, discrete, lower, upper, tail };
        Ok(StatementKind::Truncated(Box::new(truncated)))
    }
}
