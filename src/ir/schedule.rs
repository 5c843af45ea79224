//! Putting batches in an order that writes each slot before it is read.
//!
//! Batches that feed each other become one sweep, whose rows run level by level.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;

use super::graph::ClassId;
use super::program::{Run, Slot, Stage};
use super::rows::{Batch, Batches, NO_CLASS};

/// The forward stages. `classes` is the number of classes in the graph.
pub fn stages(gathered: &Batches, classes: usize, simplify: bool) -> Vec<Stage> {
    let Batches { batches, producers, .. } = gathered;
    // Vertices are the batches, then the classes; an edge leads to what must come first.
    let mut needs = DiGraph::<(), ()>::new();
    (0..batches.len() + classes).for_each(|_| _ = needs.add_node(()));
    let vertex = |class: ClassId| NodeIndex::new(batches.len() + class as usize);
    for (index, batch) in batches.iter().enumerate() {
        let written = producers[batch.written() as usize];
        if written != NO_CLASS {
            needs.add_edge(vertex(written), NodeIndex::new(index), ());
        }
        let read: FxHashSet<ClassId> = batch.reads().map(|slot| producers[slot as usize]).collect();
        for class in read.into_iter().filter(|&class| class != NO_CLASS) {
            needs.add_edge(NodeIndex::new(index), vertex(class), ());
        }
    }
    let stage = |component: Vec<NodeIndex>| {
        let members: Vec<&Batch> =
            component.iter().filter_map(|v| batches.get(v.index())).collect();
        match members[..] {
            [] => None,
            [batch] if component.len() == 1 => {
                let order: Vec<usize> = (0..batch.levels.len()).collect();
                Some(Stage::Map(batch.table(&order, |_| true, simplify)))
            }
            _ => {
                let class = |slot: Slot| producers[slot as usize];
                let written: FxHashSet<_> = members.iter().map(|b| class(b.written())).collect();
                Some(sweep(&members, |slot| !written.contains(&class(slot)), simplify))
            }
        }
    };
    kosaraju_scc(&needs).into_iter().filter_map(stage).collect()
}

fn sweep(batches: &[&Batch], is_outside: impl Fn(Slot) -> bool, simplify: bool) -> Stage {
    let mut tables = Vec::new();
    let mut runs = Vec::new();
    for (table, batch) in batches.iter().enumerate() {
        let mut order: Vec<usize> = (0..batch.levels.len()).collect();
        order.sort_by_key(|&row| batch.levels[row]);
        tables.push(batch.table(&order, &is_outside, simplify));
        let mut start = 0;
        for level in order.chunk_by(|&a, &b| batch.levels[a] == batch.levels[b]) {
            runs.push((batch.levels[level[0]], Run { table, rows: start..start + level.len() }));
            start += level.len();
        }
    }
    runs.sort_by_key(|&(level, _)| level);
    Stage::Sweep { tables, runs: runs.into_iter().map(|(_, run)| run).collect() }
}
