//! Walking each row of a cut graph, and gathering rows of one shape into a batch.

use rustc_hash::FxHashMap;

use super::body::Body;
use super::cut::{Cut, Fate};
use super::graph::{ClassId, Graph, Kind, Node, NodeId, Site};
use super::op::Op;
use super::program::{Address, Effect, Instr, Matrix, Slot, Table};
use super::real::Real;

/// With more shapes than this for one class, its rows are cut into smaller pieces.
const MOST_SHAPES: usize = 24;

/// The producer of a slot that no row of the graph's classes writes.
pub const NO_CLASS: ClassId = ClassId::MAX;

/// A row that the caller asks for: `weight × value`, sent to `slot`.
pub struct Root {
    pub value: Real,
    pub weight: f64,
    pub slot: Slot,
    pub adds: bool,
    pub class: ClassId,
}

/// An instruction with its constants and slots left out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Constant,
    Load,
    Apply(Op, u16, u16),
    Dot(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Origin {
    /// The class that the rows are for, and that of their value.
    classes: [ClassId; 2],
    adds: bool,
}

/// Rows of one origin and shape. The last step is the value, and a row's last slot is where it goes.
#[derive(Default)]
pub struct Batch {
    steps: Vec<Step>,
    constants: Vec<f64>,
    slots: Vec<Slot>,
    /// The length of the longest chain of rows that each row waits for.
    pub levels: Vec<u32>,
    /// The nodes of the first row.
    sample: Vec<NodeId>,
    adds: bool,
    site: Site,
}

pub struct Batches {
    pub batches: Vec<Batch>,
    /// The class that writes each slot.
    pub producers: Vec<ClassId>,
    /// The slots that rows add to, which must start at zero.
    pub sums: Vec<Slot>,
}

struct Walker<'a> {
    graph: &'a Graph,
    cut: &'a Cut,
    /// For a stored node its slot; for an inline node its step, once it has one.
    places: Vec<u32>,
    levels: Vec<u32>,
    row: Batch,
    level: u32,
    batches: Vec<Batch>,
    shapes: FxHashMap<Origin, Vec<usize>>,
    /// Classes to cut further, because rows had too many shapes.
    raises: Vec<(ClassId, Fate)>,
}

const NOWHERE: u32 = u32::MAX;

/// Batches every row that `roots` need. Slots below `reserved` are the caller's.
pub fn gather(graph: &Graph, roots: &[Root], reserved: usize, least: Fate) -> Batches {
    let mut cut = Cut::new(graph, least);
    loop {
        cut.settle(graph, roots.iter().map(|root| root.value));
        let (places, producers) = assign_slots(graph, &cut, reserved);
        let mut walker = Walker {
            graph,
            cut: &cut,
            places,
            levels: vec![0; producers.len()],
            row: Batch::default(),
            level: 0,
            batches: Vec::new(),
            shapes: FxHashMap::default(),
            raises: Vec::new(),
        };
        let sums = walker.walk(roots);
        let Walker { batches, raises, .. } = walker;
        if raises.is_empty() {
            return Batches { batches, producers, sums };
        }
        for (class, fate) in raises {
            cut.raise(class, fate);
        }
    }
}

/// Gives each class consecutive slots in the order of its nodes, so that loops get even strides.
fn assign_slots(graph: &Graph, cut: &Cut, reserved: usize) -> (Vec<u32>, Vec<ClassId>) {
    let mut places = vec![NOWHERE; graph.nodes.len()];
    let mut sizes = vec![0; graph.sites.len()];
    let mut stored = Vec::new();
    for (id, node) in graph.nodes.iter().enumerate().filter(|&(id, _)| cut.is_used(id)) {
        if let Some(coordinate) = first_coordinate(graph, id) {
            places[id] = coordinate as Slot;
        } else if cut.fate(node) != Fate::Inline {
            let size = &mut sizes[node.class as usize];
            places[id] = *size as Slot;
            *size += if node.kind == Kind::Vector { graph.operands(node).len() } else { 1 };
            stored.push(id as NodeId);
        }
    }
    let mut producers = vec![NO_CLASS; reserved];
    let mut firsts = Vec::new();
    for (class, size) in sizes.into_iter().enumerate() {
        firsts.push(producers.len() as Slot);
        producers.extend(std::iter::repeat_n(class as ClassId, size));
    }
    for id in stored {
        places[id as usize] += firsts[graph.nodes[id as usize].class as usize];
    }
    (places, producers)
}

/// Where a coordinate, or a vector of consecutive coordinates, already lies.
fn first_coordinate(graph: &Graph, id: usize) -> Option<usize> {
    let node = &graph.nodes[id];
    if node.kind != Kind::Vector {
        return graph.coordinate(Real::from_node(id as NodeId));
    }
    let items = graph.operands(node);
    let first = graph.coordinate(items[0])?;
    (first..).zip(items).all(|(i, &item)| graph.coordinate(item) == Some(i)).then_some(first)
}

impl Walker<'_> {
    /// Files all rows, each after those that it reads, and returns the slots of spread sums.
    fn walk(&mut self, roots: &[Root]) -> Vec<Slot> {
        let (graph, cut) = (self.graph, self.cut);
        let mut sums = Vec::new();
        for (id, node) in graph.nodes.iter().enumerate() {
            let (slot, class) = (self.places[id], node.class);
            if slot == NOWHERE || (slot as usize) < graph.inputs {
                continue;
            }
            if cut.fate(node) == Fate::Stored {
                self.compute(id as NodeId);
                self.file(Origin { classes: [class; 2], adds: false }, slot);
                continue;
            }
            let adds = node.kind == Kind::Sum;
            sums.extend(adds.then_some(slot));
            for (index, &value) in graph.operands(node).iter().enumerate() {
                let slot = if adds { slot } else { slot + index as Slot };
                self.root(&Root { value, weight: 1.0, slot, adds, class });
            }
        }
        roots.iter().for_each(|root| self.root(root));
        sums
    }

    fn root(&mut self, root: &Root) {
        let value = self.operand(root.value);
        if root.adds {
            let weight = self.operand(root.weight.into());
            self.step(Step::Apply(Op::Mul, value, weight));
        }
        // Plain copies share a batch whatever they copy.
        let computed = self.row.sample.last().map(|&id| self.graph.nodes[id as usize].class);
        let classes = [root.class, computed.unwrap_or(root.class)];
        self.file(Origin { classes, adds: root.adds }, root.slot);
    }

    fn step(&mut self, step: Step) -> u16 {
        self.row.steps.push(step);
        self.row.steps.len() as u16 - 1
    }

    fn read(&mut self, slot: Slot, length: usize) {
        self.row.slots.push(slot);
        self.level =
            self.levels[slot as usize..][..length].iter().fold(self.level, |a, &b| a.max(b));
    }

    fn operand(&mut self, value: Real) -> u16 {
        let Some(id) = value.node() else {
            self.row.constants.extend(value.value());
            return self.step(Step::Constant);
        };
        let (node, place) = (&self.graph.nodes[id as usize], self.places[id as usize]);
        if node.kind == Kind::Input || self.cut.fate(node) != Fate::Inline {
            self.read(place, 1);
            return self.step(Step::Load);
        }
        if place == NOWHERE {
            self.places[id as usize] = self.compute(id).into();
        }
        self.places[id as usize] as u16
    }

    fn compute(&mut self, id: NodeId) -> u16 {
        let graph = self.graph;
        let node = &graph.nodes[id as usize];
        let operands = graph.operands(node);
        let step = if node.kind == Kind::Dot {
            let vector = operands[0].node().expect("a dot product has a vector") as usize;
            let length = graph.operands(&graph.nodes[vector]).len();
            self.read(self.places[vector], length);
            self.row.constants.extend_from_slice(graph.row(node, length));
            self.step(Step::Dot(length as u32))
        } else {
            let op = if let Kind::Apply(op) = node.kind { op } else { Op::Add };
            let first = self.operand(operands[0]);
            if op.is_unary() {
                self.step(Step::Apply(op, first, first))
            } else {
                operands[1..].iter().fold(first, |left, &right| {
                    let right = self.operand(right);
                    self.step(Step::Apply(op, left, right))
                })
            }
        };
        self.row.sample.push(id);
        step
    }

    /// Moves the finished row to the batch of its shape.
    fn file(&mut self, origin: Origin, slot: Slot) {
        let Self { row, batches, .. } = self;
        let shapes = self.shapes.entry(origin).or_default();
        let known = shapes.iter().rev().copied().find(|&index| batches[index].steps == row.steps);
        let is_crowded = shapes.len() >= MOST_SHAPES;
        // Once a class must be cut further the batches are thrown away, so its rows need none.
        let is_doomed = is_crowded && !self.raises.is_empty();
        let index = known.or_else(|| {
            (!is_doomed || shapes.len() == MOST_SHAPES).then(|| {
                let (steps, sample) = (row.steps.clone(), row.sample.clone());
                // A graph of constants alone has no classes.
                let site = self.graph.sites.get(origin.classes[0] as usize).copied().unwrap_or(0);
                batches.push(Batch { steps, sample, site, adds: origin.adds, ..Batch::default() });
                shapes.push(batches.len() - 1);
                if is_crowded {
                    let samples = shapes.iter().map(|&index| &batches[index].sample[..]);
                    self.raises.extend(finer_cut(self.graph, self.cut, samples));
                }
                batches.len() - 1
            })
        });
        if let Some(index) = index {
            let batch = &mut batches[index];
            batch.constants.extend_from_slice(&row.constants);
            batch.slots.extend(row.slots.iter().chain([&slot]));
            batch.levels.push(self.level);
        }
        self.levels[slot as usize] = self.levels[slot as usize].max(self.level + 1);
        self.level = 0;
        row.steps.clear();
        row.constants.clear();
        row.slots.clear();
        row.sample.clear();
    }
}

/// The mildest further cut of these rows: spread their sums, or else store the classes that repeat
/// within a row, or else store all.
fn finer_cut<'a>(
    graph: &Graph,
    cut: &Cut,
    samples: impl Iterator<Item = &'a [NodeId]>,
) -> Vec<(ClassId, Fate)> {
    let mut choices: [Vec<(ClassId, Fate)>; 3] = Default::default();
    for sample in samples {
        let nodes: Vec<&Node> = sample.iter().map(|&id| &graph.nodes[id as usize]).collect();
        for (index, node) in nodes.iter().enumerate() {
            if node.kind == Kind::Sum {
                choices[0].push((node.class, Fate::Spread));
            } else if cut.fate(node) == Fate::Inline {
                let repeats = nodes[..index].iter().any(|earlier| earlier.class == node.class);
                choices[if repeats { 1 } else { 2 }].push((node.class, Fate::Stored));
            }
        }
    }
    choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default()
}

impl Batch {
    fn row_slots(&self) -> impl Iterator<Item = &[Slot]> {
        self.slots.chunks(self.slots.len() / self.levels.len())
    }

    /// The slots that the rows read; for a `Dot`, the first of its vector.
    pub fn reads(&self) -> impl Iterator<Item = Slot> {
        self.row_slots().flat_map(|slots| &slots[..slots.len() - 1]).copied()
    }

    /// A slot that the batch writes. All belong to one class.
    pub fn written(&self) -> Slot {
        self.slots[self.slots.len() - 1]
    }

    /// The table of the rows in `order`. `may_fix` says which slots may have a `Fixed` address.
    pub fn table(&self, order: &[usize], may_fix: impl Fn(Slot) -> bool, simplify: bool) -> Table {
        let rows = self.levels.len();
        let (constants, slots) = (self.constants.len() / rows, self.slots.len() / rows);
        let (mut constant, mut slot) = (0, 0);
        let mut next_constants = |count: usize| {
            let mut values = Vec::with_capacity(rows * count);
            for row in order {
                values.extend_from_slice(&self.constants[row * constants + constant..][..count]);
            }
            constant += count;
            values
        };
        let mut next_address = || {
            slot += 1;
            match Address::of(order.iter().map(|row| self.slots[row * slots + slot - 1]).collect())
            {
                Address::Strided { first, stride: 0 } if may_fix(first) => Address::Fixed(first),
                address => address,
            }
        };
        let mut body = Body::new(rows, simplify);
        let mut values = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            values.push(match *step {
                Step::Constant => body.data(next_constants(1)),
                Step::Load => body.push(Instr::Load(next_address())),
                Step::Apply(op, a, b) => body.apply(op, values[a as usize], values[b as usize]),
                Step::Dot(length) => {
                    let columns = length as usize;
                    let matrix = Matrix { columns, values: next_constants(columns).into() };
                    body.push(Instr::Dot(matrix, next_address()))
                }
            });
        }
        let effect = if self.adds { Effect::Add } else { Effect::Store };
        body.finish(vec![effect(next_address(), values[values.len() - 1])], self.site)
    }
}
