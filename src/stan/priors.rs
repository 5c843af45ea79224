//! Which parameters have no prior that integrates to 1. With one of those, the integral of the density is
//! not a marginal likelihood.

use std::sync::Arc;

use super::ast::{Declaration, Expr, ExprKind, Limits, Program, SizedType, declarations};
use crate::model::constraint::VectorConstraint;

#[rustfmt::skip]
const POSITIVE: [&str; 11] = [
    "lognormal", "exponential", "gamma", "inv_gamma", "chi_square", "inv_chi_square",
    "scaled_inv_chi_square", "weibull", "frechet", "rayleigh", "loglogistic",
];

/// The use of a distribution on a variable, or on a part of one.
pub struct Prior {
    variable: Arc<str>,
    /// The ends of its support. Those of a truncated or a user's own law are taken on trust.
    support: Option<[End; 2]>,
    is_of_scalars: bool,
}

#[derive(Clone, PartialEq)]
enum End {
    At(f64),
    Named(Arc<str>),
    Other,
}

fn end(expr: &Expr) -> End {
    match &*expr.kind {
        ExprKind::Int(value) => End::At((*value).into()),
        ExprKind::Real(value) => End::At(*value),
        ExprKind::Variable(name, _) => End::Named(name.clone()),
        ExprKind::Promote(inner) => end(inner),
        ExprKind::Negate(inner) => {
            if let End::At(value) = end(inner) {
                End::At(-value)
            } else {
                End::Other
            }
        }
        _ => End::Other,
    }
}

fn variable(expr: &Expr) -> Option<&Arc<str>> {
    match &*expr.kind {
        ExprKind::Variable(name, _) => Some(name),
        ExprKind::Promote(inner) | ExprKind::Index(inner, _) => variable(inner),
        ExprKind::Call(_, arguments) if arguments.len() == 1 && !expr.ty.is_scalar() => {
            variable(&arguments[0])
        }
        _ => None,
    }
}

impl Prior {
    /// The prior that a call of `function` puts on its first argument, if it is one.
    pub fn of(function: &str, arguments: &[Expr], is_trusted: bool) -> Option<Self> {
        let (law, variable) =
            (function.strip_suffix("_lpdf")?, variable(arguments.first()?)?.clone());
        let (low, high) = (End::At(f64::NEG_INFINITY), End::At(f64::INFINITY));
        let support = match (law, &arguments[1..]) {
            ("uniform", [lower, upper]) => [end(lower), end(upper)],
            ("pareto" | "pareto_type_2", [least, ..]) => [end(least), high],
            ("beta" | "beta_proportion", _) => [End::At(0.0), End::At(1.0)],
            _ if POSITIVE.contains(&law) => [End::At(0.0), high],
            _ => [low, high],
        };
        let is_of_scalars = !["dirichlet", "lkj", "wishart"].iter().any(|part| law.contains(part));
        Some(Self { variable, support: (!is_trusted).then_some(support), is_of_scalars })
    }

    fn is_cut(&self, Declaration { sized, .. }: &Declaration) -> bool {
        let Some(support) = &self.support else { return false };
        let mut element = &**sized;
        while let SizedType::Array(_, inner) = element {
            element = inner;
        }
        match element {
            SizedType::Plain(_, Limits::Bounds(bounds)) => {
                (bounds.iter().zip(support).zip([1.0, -1.0])).any(|((bound, edge), sign)| {
                    bound.as_ref().is_some_and(|bound| match (end(bound), edge) {
                        (End::At(bound), End::At(edge)) => sign * bound > sign * edge,
                        (bound, edge) => bound != *edge,
                    })
                })
            }
            SizedType::Vector(VectorConstraint::UnitVector, _) => true,
            SizedType::Vector(..) | SizedType::Matrix(..) => self.is_of_scalars,
            _ => false,
        }
    }
}

/// A note that names such parameters, if there are any.
pub fn note(program: &Program) -> Option<String> {
    let (mut bare, mut cut) = (Vec::new(), Vec::new());
    for parameter in declarations(&program.parameters) {
        let mut priors =
            program.priors.iter().filter(|prior| prior.variable == parameter.name).peekable();
        if priors.peek().is_none() {
            bare.push(&*parameter.name);
        } else if priors.any(|prior| prior.is_cut(parameter)) {
            cut.push(&*parameter.name);
        }
    }
    let lists = [
        ("no distribution is put on", bare),
        ("a constraint with no `T[,]` cuts the prior of", cut),
    ];
    let found: Vec<String> = (lists.into_iter().filter(|(_, names)| !names.is_empty()))
        .map(|(what, names)| format!("{what} {}", names.join(", ")))
        .collect();
    (!found.is_empty()).then(|| {
        format!("the log evidence is that of the density as written, and may not be a marginal likelihood: {}", found.join("; "))
    })
}
