//! The pipeline from a graph to a program.

use std::sync::Arc;

use super::cut::Fate;
use super::graph::{Graph, Term};
use super::program::{Address, Program, Slot, Stage, Table};
use super::real::Real;
use super::rows::{self, Root};
use super::{autodiff, hoist, merge, schedule, squares, terms};

/// How hard lowering works. Results differ only by rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Passes {
    /// Every operation goes through memory, as it was written: the baseline for tests.
    None,
    /// Inline, but keep each operation, so that a quotient of whole numbers still ties with its equal.
    Inline,
    /// Split sums, inline, simplify, hoist and shorten sums.
    #[default]
    All,
}

/// The program for the graph's log density and its gradient.
pub fn lower_density(graph: &Graph, passes: Passes) -> Program {
    let terms = if passes == Passes::All { terms::summands(graph) } else { graph.terms.clone() };
    let roots: Vec<Root> = added(graph, &terms).collect();
    let draft = Arc::new(Draft::new(graph, &roots, 0, passes));
    Program { draft: Some(draft.clone()), ..draft.gradient(true) }
}

/// The program that computes `values`, and the sum of `terms` in the place of a log density.
pub fn lower_values(graph: &Graph, values: &[Real], terms: &[Term], passes: Passes) -> Program {
    let roots: Vec<Root> = (graph.inputs as Slot + 1..)
        .zip(values)
        .map(|(slot, &value)| Root { value, weight: 1.0, slot, adds: false, class: 0 })
        .chain(added(graph, terms))
        .collect();
    let draft = Draft::new(graph, &roots, values.len(), passes);
    let mut program = draft.forward(true);
    program.stages.insert(0, draft.clear);
    program
}

/// The rows that add `terms` to the log density.
fn added(graph: &Graph, terms: &[Term]) -> impl Iterator<Item = Root> {
    let slot = graph.inputs as Slot;
    terms.iter().map(move |&Term { value, weight, class }| Root {
        value,
        weight,
        slot,
        adds: true,
        class,
    })
}

/// The forward pass as it was gathered, and the stage that must clear its sums first.
#[derive(Debug)]
pub struct Draft {
    program: Program,
    clear: Stage,
    passes: Passes,
}

impl Draft {
    fn new(graph: &Graph, roots: &[Root], results: usize, passes: Passes) -> Self {
        let dim = graph.inputs;
        let least = if passes == Passes::None { Fate::Stored } else { Fate::Inline };
        let gathered = rows::gather(graph, roots, dim + 1 + results, least);
        let program = Program {
            dim,
            slots: gathered.producers.len(),
            results: dim as Slot + 1,
            offset: 0.0,
            stages: schedule::stages(&gathered, graph.sites.len(), passes == Passes::All),
            draft: None,
        };
        let mut sums = gathered.sums;
        sums.push(program.log_density());
        let rows = sums.len();
        Self { program, clear: Stage::Map(Table::clear(Address::of(sums), rows)), passes }
    }

    fn forward(&self, shortens: bool) -> Program {
        let mut program = self.program.clone();
        if self.passes == Passes::All {
            if shortens {
                program.stages = squares::reduce(program.stages);
            }
            hoist::hoist(&mut program);
        }
        if shortens && self.passes != Passes::None {
            merge::merge(&mut program.stages);
        }
        program
    }

    /// The program for the log density and its gradient. Unless it `shortens` sums, they keep their rows.
    pub(super) fn gradient(&self, shortens: bool) -> Program {
        let mut program = self.forward(shortens);
        autodiff::differentiate(&mut program, self.passes == Passes::All);
        program.stages.insert(0, self.clear.clone());
        program
    }
}
