//! Calls: which function a name and its arguments mean, and what it returns.

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::Parser;
use super::scope::{Context, Privilege};
use super::typing::{binary, node, promote};
use crate::stan::ast::{Callee, Cost, Expr, ExprKind};
use crate::stan::lexer::Token;
use crate::stan::library;
use crate::stan::priors::Prior;
use crate::stan::source::{Checked, Fault, Span, suggest};
use crate::stan::types::{self, Type};
use crate::stan::value::Value;

/// The built-in functions that read only a part of an argument, or only its size.
#[rustfmt::skip]
const PARTIAL_READERS: [&str; 14] = [
    "size", "rows", "cols", "num_elements", "dims", "head", "tail", "segment", "row", "col",
    "block", "sub_row", "sub_col", "diagonal",
];

/// Parts of the names of the built-in functions whose work is cubic in the side of a matrix.
#[rustfmt::skip]
const CUBIC: [&str; 21] = [
    "cholesky_decompose", "chol2inv", "inverse", "determinant", "mdivide", "crossprod", "qr_",
    "eigen", "svd", "singular", "matrix_exp", "matrix_power", "wishart", "lkj_corr_l",
    "self_transpose", "quad_form_sym", "multi_normal_lpdf", "multi_normal_rng",
    "multi_normal_prec", "multi_student_t_lpdf", "multi_student_t_rng",
];

/// The suffixes of the functions whose first argument is followed by `|`.
const CONDITIONED: [&str; 7] = ["_lpdf", "_lupdf", "_lpmf", "_lupmf", "_cdf", "_lcdf", "_lccdf"];

/// A function, with the types that it takes, if they are declared, and returns.
pub struct Resolved {
    pub callee: Callee,
    parameters: Vec<Type>,
    result: Type,
}

impl Resolved {
    /// `arguments`, promoted to the types that the function takes.
    pub fn pass(&self, arguments: Vec<Expr>) -> Checked<Vec<Expr>> {
        let types = self.parameters.iter().chain(std::iter::repeat(&Type::Unknown));
        arguments.into_iter().zip(types).map(|(x, ty)| promote(x, ty, "this argument")).collect()
    }

    pub fn call(self, arguments: Vec<Expr>, span: Span) -> Checked<Expr> {
        let arguments = self.pass(arguments)?;
        node(ExprKind::Call(self.callee, arguments), self.result, span)
    }
}

pub fn types_of(arguments: &[Expr]) -> Vec<Type> {
    arguments.iter().map(|argument| argument.ty.clone()).collect()
}

/// A call of the built-in function that an operator stands for.
pub fn builtin(name: &str, arguments: Vec<Expr>, span: Span) -> Checked<Expr> {
    resolve_builtin(name, &types_of(&arguments), span)?.call(arguments, span)
}

/// The library declares no signatures, so the result's type is found by a call on specimens.
fn resolve_builtin(name: &str, types: &[Type], span: Span) -> Checked<Resolved> {
    let function = library::lookup(name).ok_or_else(|| unknown(name, [], span))?;
    let mut result = Type::Unknown;
    if let Some(specimens) = types.iter().map(Type::specimen).collect::<Option<Vec<Value>>>() {
        let rng = &mut SmallRng::seed_from_u64(0);
        match function.call(&specimens, rng) {
            Ok(value) => result = Type::of(&value),
            Err(cause) if cause.contains("cannot take") => {
                let remedy = match (name, types.len()) {
                    ("min" | "max", 2) => format!("for two reals, write `f{name}`"),
                    _ => "check the order and the types of the arguments".into(),
                };
                return Err(span.fault(cause, remedy));
            }
            Err(_) => result = function.declared_result(types),
        }
    }
    if CONDITIONED.iter().any(|suffix| name.ends_with(suffix)) {
        result = Type::Real;
    }
    let mut callee = Callee::Builtin { function, cost: cost(name) };
    if name.ends_with("_jacobian") {
        (callee, result) =
            (Callee::Transform { function, cost: cost(name) }, function.declared_result(types));
    }
    Ok(Resolved { callee, parameters: Vec::new(), result })
}

fn cost(name: &str) -> Cost {
    match name {
        "multiply" => Cost::Product,
        _ if PARTIAL_READERS.contains(&name) => Cost::Partial,
        _ if name.starts_with("corr_matrix_") || name.starts_with("cov_matrix_") => Cost::Packed,
        _ if CUBIC.iter().any(|part| name.contains(part)) => Cost::Cubic,
        _ => Cost::Linear,
    }
}

/// The refusal of `name`, if it is one of Stan's functions that are not supported.
pub fn unsupported(name: &str, span: Span) -> Option<Box<Fault>> {
    let (cause, remedy) = library::refusal(name)?.split_once("; ")?;
    Some(span.fault(format!("`{name}` is not supported: {cause}"), remedy))
}

fn unknown<'a>(name: &str, own: impl IntoIterator<Item = &'a str>, span: Span) -> Box<Fault> {
    if let Some(fault) = unsupported(name, span) {
        return fault;
    }
    let renamed = [
        ("_cdf_log", "_lcdf"),
        ("_ccdf_log", "_lccdf"),
        ("_log", "_lpdf"),
        ("_log", "_lpmf"),
        ("_lpdf", "_lpmf"),
        ("_lpmf", "_lpdf"),
    ]
    .iter()
    .filter_map(|(old, new)| Some(format!("{}{new}", name.strip_suffix(old)?)))
    .find(|new| library::lookup(new).is_some());
    let known = own.into_iter().chain(library::names().map(|name| name as &str));
    let remedy = match renamed {
        Some(new) => format!("write `{new}(y | ...)`"),
        None => suggest(name, known, "define it in the `functions` block"),
    };
    span.fault(format!("there is no function `{name}`"), remedy)
}

/// The name under which a function is defined: `_lupdf` is `_lpdf`, constants and all.
fn defined_name(name: &str) -> String {
    match name.rsplit_once('_') {
        Some((law, "lupdf")) => format!("{law}_lpdf"),
        Some((law, "lupmf")) => format!("{law}_lpmf"),
        _ => name.into(),
    }
}

impl Parser<'_> {
    pub(super) fn is_function(&self, name: &str) -> bool {
        self.overloads.contains_key(name) || library::lookup(name).is_some()
    }

    /// The names of all functions.
    pub(super) fn function_names(&self) -> impl Iterator<Item = &str> {
        self.overloads.keys().map(|name| &**name).chain(library::names().map(|name| name as &str))
    }

    /// The call of the function `name`, whose parenthesis comes next.
    pub(super) fn call(&mut self, name: &Token) -> Checked<Expr> {
        let starts_statement = self.statement_start + 1 == self.at;
        self.expect("(")?;
        if matches!(&*name.text, "reduce_sum" | "reduce_sum_static" | "map_rect") {
            return self.higher_order(name);
        }
        let defined = self.callable(name)?;
        let arguments = self.arguments(name)?;
        let span = self.since(name.span);
        if let ("divide" | "elt_divide", [a, b]) = (&*defined, &arguments[..])
            && [&a.ty, &b.ty] == [&Type::Int; 2]
        {
            // Only the operator rounds an int that depends on a parameter.
            return binary("/", a.clone(), b.clone());
        }
        self.note_prior(&defined, &arguments, false);
        let call = self.resolve(&defined, &types_of(&arguments), span)?.call(arguments, span)?;
        if call.ty == Type::Void && !(starts_statement && self.sees(";")) {
            let cause = format!("`{}` returns no value", name.text);
            return Err(span.fault(cause, "call it as a statement of its own"));
        }
        Ok(call)
    }

    /// Remembers a call that may be a prior.
    pub(super) fn note_prior(&mut self, function: &str, arguments: &[Expr], is_truncated: bool) {
        if matches!(self.context, Context::Model | Context::TransformedParameters) {
            let is_trusted = is_truncated || self.overloads.contains_key(function);
            self.program.priors.extend(Prior::of(function, arguments, is_trusted));
        }
    }

    /// The defined name of a function that exists and may be called here.
    fn callable(&self, name: &Token) -> Checked<String> {
        let defined = defined_name(&name.text);
        if !self.is_function(&defined) {
            return Err(unknown(&name.text, self.overloads.keys().map(|own| &**own), name.span));
        }
        let privilege = match name.text.rsplit_once('_').map(|(_, suffix)| suffix) {
            Some("rng") => Privilege::Draw,
            Some("lp") => Privilege::Target,
            Some("jacobian") => Privilege::Jacobian,
            Some("lupdf" | "lupmf") => Privilege::Unnormalized,
            _ => return Ok(defined),
        };
        self.require(privilege, &format!("`{}`", name.text), name.span).map(|()| defined)
    }

    fn arguments(&mut self, name: &Token) -> Checked<Vec<Expr>> {
        if self.sees(")") || !CONDITIONED.iter().any(|suffix| name.text.ends_with(suffix)) {
            return self.list(")", Self::expression);
        }
        let variate = self.expression()?;
        if !self.eat("|") && !self.sees(")") {
            return Err(self.unexpected("`|`", &format!("write `{}(y | ...)`", name.text)));
        }
        let mut arguments = self.list(")", Self::expression)?;
        arguments.insert(0, variate);
        Ok(arguments)
    }

    /// The program's own overload that needs the fewest promotions, or else the built-in function.
    pub(super) fn resolve(&self, name: &str, types: &[Type], span: Span) -> Checked<Resolved> {
        let functions = &self.program.functions;
        let overloads = self.overloads.get(name).map_or(&[][..], Vec::as_slice);
        let cost = |index: usize| -> Option<usize> {
            let taken =
                Some(&functions[index].arguments).filter(|taken| taken.len() == types.len())?;
            types.iter().zip(taken).map(|(given, taken)| given.promotions(taken)).sum()
        };
        let mut fits: Vec<_> = overloads.iter().filter_map(|&f| Some((cost(f)?, f))).collect();
        fits.sort_unstable();
        let unfit = |verb: &str| {
            let taken =
                overloads.iter().map(|&f| format!("({})", types::list(&functions[f].arguments)));
            span.fault(
                format!("{verb} `{name}` takes ({})", types::list(types)),
                format!("give it {}", taken.collect::<Vec<_>>().join(" or ")),
            )
        };
        // A built-in function that gives an int takes its ints as they are, so it fits better.
        if let [(1.., _), ..] = fits[..]
            && types.iter().all(Type::is_discrete)
            && let Ok(builtin) = resolve_builtin(name, types, span)
            && builtin.result.is_discrete()
        {
            return Ok(builtin);
        }
        match fits[..] {
            [(best, _), (next, _), ..] if best == next => Err(unfit("more than one function")),
            [(_, index), ..] => Ok(Resolved {
                callee: Callee::User(index),
                parameters: functions[index].arguments.clone(),
                result: functions[index].result.clone(),
            }),
            [] if overloads.is_empty() => resolve_builtin(name, types, span),
            [] => resolve_builtin(name, types, span).map_err(|_| unfit("no function")),
        }
    }

    /// `reduce_sum` or `map_rect`, after its parenthesis.
    fn higher_order(&mut self, name: &Token) -> Checked<Expr> {
        let function = self.new_name()?;
        let defined = self.callable(function)?;
        self.expect(",")?;
        let mut arguments = self.list(")", Self::expression)?;
        let span = self.since(name.span);
        let mapping = &*name.text == "map_rect";
        let (result, usage) = if mapping {
            (Type::Vector, "write `map_rect(f, phi, theta, x_r, x_i)`, where `f` returns vector")
        } else {
            (Type::Real, "write `reduce_sum(f, x, grainsize, ...)`, where `f` returns real")
        };
        let misuse = || span.fault(format!("`{}` cannot take these arguments", name.text), usage);
        let mut types = types_of(&arguments);
        match &types.clone()[..] {
            [shared, Type::Array(a), Type::Array(b), Type::Array(c)] if mapping => {
                types = [shared, a, b, c].map(Type::clone).into();
            }
            [Type::Array(_), Type::Int, ..] if !mapping => types.insert(1, Type::Int),
            _ => return Err(misuse()),
        }
        let mut resolved = self.resolve(&defined, &types, span)?;
        let (Callee::User(index), true) = (&resolved.callee, resolved.result == result) else {
            return Err(misuse());
        };
        let index = *index;
        let kind = if mapping {
            resolved.parameters[1..].iter_mut().for_each(|ty| *ty = ty.clone().in_array(1));
            ExprKind::MapRect(index, resolved.pass(arguments)?)
        } else {
            if resolved.parameters.drain(1..3).any(|end| end != Type::Int) {
                return Err(misuse());
            }
            arguments.remove(1);
            ExprKind::ReduceSum(index, resolved.pass(arguments)?)
        };
        node(kind, result, span)
    }

    /// `target()`.
    pub(super) fn target(&mut self) -> Checked<Expr> {
        let start = self.advance().span;
        self.expect("(")?;
        self.expect(")")?;
        self.require(Privilege::Target, "`target()`", start)?;
        self.program.reads_target = true;
        node(ExprKind::Target, Type::Real, self.since(start))
    }
}
