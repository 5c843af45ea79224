//! Splitting a trace into programs, between which the host makes calls that the IR cannot express.
//!
//! A call's results are inputs of the graph. Calls keep the order in which they were traced, and
//! every other value is computed in the first round that has its operands. Whatever outlives its
//! round is *held* in one array, which starts with the graph's inputs.

use std::ops::Range;

use super::graph::{Graph, Kind, NodeId};
use super::lower::{Passes, lower_values};
use super::program::Program;
use super::real::Real;

/// Each round is a program to compile, however little it does.
const MOST_ROUNDS: usize = 20_000;

/// Where the host finds a value.
#[derive(Clone, Copy)]
pub enum Source {
    Constant(f64),
    Held(usize),
}

/// Work for the host, which `reads` values and `writes` inputs of the graph.
pub struct Call<T = Source> {
    pub reads: Vec<T>,
    pub writes: Range<usize>,
}

/// A program, and the calls to make after it.
pub struct Round {
    /// Its log density is the sum of this round's share of the graph's terms.
    pub program: Program,
    /// Where each of its coordinates is held.
    pub inputs: Vec<usize>,
    /// Where its results are to be held.
    pub results: Range<usize>,
    pub calls: Range<usize>,
}

pub struct Rounds {
    pub rounds: Vec<Round>,
    pub calls: Vec<Call>,
    /// Where the wanted values are after the last round.
    pub values: Vec<Source>,
    /// The length of the array of held values.
    pub held: usize,
}

impl Rounds {
    /// The rounds that compute `values` and the graph's terms, unless they would be too many.
    pub fn new(graph: &Graph, calls: &[Call<Real>], values: &[Real]) -> Option<Self> {
        let (of_node, of_call) = number(graph, calls);
        let count = of_call.last().map_or(1, |last| last + 2);
        if count > MOST_ROUNDS {
            return None;
        }
        let mut terms = vec![Vec::new(); count];
        let mut is_used = vec![false; graph.nodes.len()];
        for term in &graph.terms {
            terms[term.value.node().map_or(0, |id| of_node[id as usize])].push(*term);
            nodes([&term.value]).for_each(|id| is_used[id] = true);
        }
        let mut is_held = vec![false; graph.nodes.len()];
        nodes(calls.iter().flat_map(|call| &call.reads).chain(values))
            .for_each(|id| is_held[id] = true);
        let (mut members, mut inputs) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let mut places = vec![usize::MAX; graph.nodes.len()];
        for (id, node) in graph.nodes.iter().enumerate().rev() {
            let round = of_node[id];
            if let Some(coordinate) = graph.coordinate(Real::from_node(id as NodeId)) {
                places[id] = coordinate;
                inputs[round].extend(is_used[id].then_some(id as NodeId));
            } else if is_used[id] || is_held[id] {
                members[round].push(id as NodeId);
                for operand in nodes(graph.operands(node)) {
                    if of_node[operand] == round {
                        is_used[operand] = true;
                    } else {
                        is_held[operand] = true;
                        inputs[round].push(operand as NodeId);
                    }
                }
            }
        }

        let (mut rounds, mut held) = (Vec::new(), graph.inputs);
        let mut moved = vec![0; graph.nodes.len()];
        for (round, (mut members, mut inputs)) in members.into_iter().zip(inputs).enumerate() {
            members.reverse();
            inputs.sort_unstable();
            inputs.dedup();
            let part = graph.part(&inputs, &members, &terms[round], &mut moved);
            let mut results = Vec::new();
            for id in members.into_iter().map(|id| id as usize).filter(|&id| is_held[id]) {
                places[id] = held + results.len();
                results.push(Real::from_node(moved[id]));
            }
            let calls_before = |round| of_call.partition_point(|&own| own < round);
            rounds.push(Round {
                program: lower_values(&part, &results, &part.terms, Passes::Inline),
                inputs: inputs.iter().map(|&id| places[id as usize]).collect(),
                results: held..held + results.len(),
                calls: calls_before(round)..calls_before(round + 1),
            });
            held += results.len();
        }
        let source = |value: &Real| match value.node() {
            Some(id) => Source::Held(places[id as usize]),
            None => Source::Constant(f64::from_bits(value.bits())),
        };
        let call = |call: &Call<Real>| Call {
            reads: call.reads.iter().map(source).collect(),
            writes: call.writes.clone(),
        };
        let (calls, values) =
            (calls.iter().map(call).collect(), values.iter().map(source).collect());
        Some(Self { rounds, calls, values, held })
    }
}

/// The nodes among `values`.
fn nodes<'a>(values: impl IntoIterator<Item = &'a Real>) -> impl Iterator<Item = usize> {
    values.into_iter().filter_map(|value| value.node()).map(|id| id as usize)
}

/// The first round in which each node is known, and the round that each call follows.
fn number(graph: &Graph, calls: &[Call<Real>]) -> (Vec<usize>, Vec<usize>) {
    let (mut of_node, mut of_call) = (Vec::new(), Vec::<usize>::new());
    let latest = |values: &[Real], of_node: &[usize]| nodes(values).map(|id| of_node[id]).max();
    let mut call_up_to = |input: usize, of_node: &[usize]| {
        while let Some(call) = calls.get(of_call.len()).filter(|call| call.writes.start <= input) {
            of_call.push(latest(&call.reads, of_node).max(of_call.last().copied()).unwrap_or(0));
        }
        of_call.last().map(|round| round + 1)
    };
    let mut inputs = 0;
    for node in &graph.nodes {
        let round = match node.kind {
            Kind::Input => call_up_to(inputs, &of_node),
            _ => latest(graph.operands(node), &of_node),
        };
        inputs += usize::from(node.kind == Kind::Input);
        of_node.push(round.unwrap_or(0));
    }
    call_up_to(inputs, &of_node);
    (of_node, of_call)
}
