//! Breaking the log density into its summands.
//!
//! A summand needs no slot and has a known adjoint, so its value and gradient share one loop.

use super::graph::{Graph, Kind, Term};
use super::op::Op;
use super::program::{Instr, Value};
use super::real::Real;

/// The graph's terms, with every sum that nothing else uses replaced by its summands.
pub fn summands(graph: &Graph) -> Vec<Term> {
    let splits = splittable(graph);
    let mut summands = Vec::new();
    let mut pending: Vec<Term> = graph.terms.iter().rev().copied().collect();
    while let Some(term) = pending.pop() {
        let Some(id) = term.value.node().filter(|&id| splits[id as usize]) else {
            summands.push(term);
            continue;
        };
        let node = &graph.nodes[id as usize];
        let part =
            |(value, factor): (Real, f64)| Term { value, weight: term.weight * factor, ..term };
        match linear_parts(node.kind, node.operands) {
            Some(parts) => pending.extend(parts.into_iter().rev().map(part)),
            None => pending.extend(graph.operands(node).iter().rev().map(|&x| part((x, 1.0)))),
        }
    }
    summands
}

/// Marks sums, running totals, and what is linear in them. Other additions stay whole, since their
/// two sides often share work.
fn splittable(graph: &Graph) -> Vec<bool> {
    let uses = uses(graph);
    let mut splits = Vec::with_capacity(graph.nodes.len());
    for (node, uses) in graph.nodes.iter().zip(uses) {
        let continues_a_sum = |&(part, _): &(Real, f64)| {
            let is_total = |id| node.kind == Kind::Apply(Op::Add) && node.class == id;
            part.node()
                .is_some_and(|id| splits[id as usize] || is_total(graph.nodes[id as usize].class))
        };
        let is_sum = node.kind == Kind::Sum
            || linear_parts(node.kind, node.operands)
                .is_some_and(|parts| parts.iter().any(continues_a_sum));
        splits.push(uses == 1 && is_sum);
    }
    splits
}

/// How often the log density uses each node, up to 255.
fn uses(graph: &Graph) -> Vec<u8> {
    let mut uses = vec![0u8; graph.nodes.len()];
    let count = |uses: &mut [u8], value: Real| {
        if let Some(id) = value.node() {
            uses[id as usize] = uses[id as usize].saturating_add(1);
        }
    };
    for term in &graph.terms {
        count(&mut uses, term.value);
    }
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        if uses[id] > 0 {
            graph.operands(node).iter().for_each(|&operand| count(&mut uses, operand));
        }
    }
    uses
}

/// A primitive as a weighted sum of its operands, if it is one.
fn linear_parts(kind: Kind, [a, b]: [Real; 2]) -> Option<[(Real, f64); 2]> {
    let scaled = |x, factor| Some([(x, factor), (Real::ZERO, 1.0)]);
    match (kind, a.value(), b.value()) {
        (Kind::Apply(Op::Add), ..) => Some([(a, 1.0), (b, 1.0)]),
        (Kind::Apply(Op::Sub), ..) => Some([(a, 1.0), (b, -1.0)]),
        (Kind::Apply(Op::Neg), ..) => scaled(a, -1.0),
        (Kind::Apply(Op::Mul), Some(factor), _) => scaled(b, factor),
        (Kind::Apply(Op::Mul), _, Some(factor)) => scaled(a, factor),
        (Kind::Apply(Op::Div), _, Some(divisor)) => scaled(a, divisor.recip()),
        _ => None,
    }
}

/// A value of a table's body as a weighted sum of values that are not themselves sums.
pub fn body_summands(body: &[Instr], root: Value) -> Vec<(Value, f64)> {
    let mut weights = vec![None; root + 1];
    weights[root] = Some(1.0);
    let mut summands = Vec::new();
    for value in (0..=root).rev() {
        let Some(weight) = weights[value] else { continue };
        let mut pass = |to: Value, factor: f64| *weights[to].get_or_insert(0.0) += weight * factor;
        match body[value] {
            Instr::Apply(op @ (Op::Add | Op::Sub), a, b) => {
                pass(a, 1.0);
                pass(b, op.apply(0.0, 1.0));
            }
            Instr::Apply(Op::Neg, a, _) => pass(a, -1.0),
            Instr::Apply(Op::Mul, a, b) => match body[b] {
                Instr::Literal(factor) if factor.is_finite() => pass(a, factor),
                _ => summands.push((value, weight)),
            },
            _ => summands.push((value, weight)),
        }
    }
    summands
}
