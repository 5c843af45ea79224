//! Cutting the graph into rows: which values are stored in slots, and which stay inside a row.
//!
//! A value needs a slot if two rows use it, or if its row would grow too long, as in a recurrence.
//! If one node of a class needs a slot, all get one.

use super::graph::{ClassId, Graph, Kind, Node};
use super::real::Real;

/// The most operations in one row. It bounds registers on the CPU and code size on the GPU.
const LONGEST_ROW: u16 = 160;

/// The longest sum that is written out inside a row.
const LONGEST_UNROLLED_SUM: usize = 16;

/// The same, for a class of sums of unequal length: each length is another table.
const LONGEST_RAGGED_SUM: usize = 4;

/// What becomes of the nodes of a class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Computed inside the one row that uses it.
    Inline,
    /// Computed by a row of its own.
    Stored,
    /// A list with a row for each item.
    Spread,
}

pub struct Cut {
    fates: Vec<Fate>,
    /// The row that uses each node.
    owners: Vec<u32>,
}

const UNUSED: u32 = u32::MAX;
const SHARED: u32 = u32::MAX - 1;

impl Cut {
    /// A cut in which no class is below `least`. Call `settle` before using it.
    pub fn new(graph: &Graph, least: Fate) -> Self {
        let mut fates = vec![least; graph.sites.len()];
        let mut lengths = vec![None; fates.len()];
        for node in graph.nodes.iter().filter(|node| matches!(node.kind, Kind::Sum | Kind::Vector))
        {
            let length = graph.operands(node).len();
            let usual = *lengths[node.class as usize].get_or_insert(length);
            let longest = if length == usual { LONGEST_UNROLLED_SUM } else { LONGEST_RAGGED_SUM };
            if node.kind == Kind::Vector || length.max(usual) > longest {
                fates[node.class as usize] = Fate::Spread;
            }
        }
        Self { fates, owners: Vec::new() }
    }

    pub fn fate(&self, node: &Node) -> Fate {
        self.fates[node.class as usize]
    }

    pub fn is_used(&self, id: usize) -> bool {
        self.owners[id] != UNUSED
    }

    /// Raises the fate of `class`, and says whether that changed it.
    pub fn raise(&mut self, class: ClassId, fate: Fate) -> bool {
        let old = self.fates[class as usize];
        self.fates[class as usize] = old.max(fate);
        old < fate
    }

    /// Stores classes until every inline node that `roots` need belongs to exactly one short row.
    pub fn settle(&mut self, graph: &Graph, roots: impl Iterator<Item = Real> + Clone) {
        while !self.sweep(graph, roots.clone()) {}
    }

    /// One pass from the roots down. False if it stored a class after inlining some of its nodes.
    fn sweep(&mut self, graph: &Graph, roots: impl Iterator<Item = Real>) -> bool {
        self.owners.clear();
        self.owners.resize(graph.nodes.len(), UNUSED);
        let mut inlined = vec![false; self.fates.len()];
        let mut lengths: Vec<u16> = Vec::new();
        let mut settled = true;
        for root in roots {
            self.claim(root, new_row(&mut lengths));
        }
        for (id, node) in graph.nodes.iter().enumerate().rev() {
            let (owner, class) = (self.owners[id], node.class as usize);
            if owner == UNUSED || node.kind == Kind::Input {
                continue;
            }
            if owner == SHARED || lengths[owner as usize] >= LONGEST_ROW {
                settled &= !(self.raise(node.class, Fate::Stored) && inlined[class]);
            }
            let operands = graph.operands(node);
            let row = match self.fates[class] {
                Fate::Inline => owner,
                Fate::Stored => new_row(&mut lengths),
                Fate::Spread => {
                    operands.iter().for_each(|&item| self.claim(item, new_row(&mut lengths)));
                    continue;
                }
            };
            inlined[class] |= row == owner;
            lengths[row as usize] += operands.len().max(2) as u16 - 1;
            operands.iter().for_each(|&operand| self.claim(operand, row));
        }
        settled
    }

    fn claim(&mut self, value: Real, row: u32) {
        if let Some(id) = value.node() {
            let owner = &mut self.owners[id as usize];
            *owner = if *owner == UNUSED || *owner == row { row } else { SHARED };
        }
    }
}

fn new_row(lengths: &mut Vec<u16>) -> u32 {
    lengths.push(0);
    lengths.len() as u32 - 1
}
