//! The trace: every scalar operation that a model performed on its parameters, in order.
//!
//! Each node has a *class*, which stands for the instruction that made it: the front end's current
//! site and the Rust source position. Lowering decides by class and never by node, so the rows of
//! one loop stay alike. Classes affect speed only, never results.

use std::cell::RefCell;
use std::panic::Location;

use rustc_hash::FxHashMap;

use super::op::Op;
use super::real::Real;

pub type NodeId = u32;
pub type ClassId = u32;

/// A place in a model's source, numbered by its front end.
pub type Site = u32;

/// The most operations that a trace may hold, at 24 bytes each.
pub const MAX_NODES: usize = 60_000_000;

/// The same for a checked trace, which only saves time and so must not take long itself.
const MAX_CHECKED_NODES: usize = 4_000_000;

/// Shorter products gain nothing from the matrix kernels.
const SHORTEST_DOT: usize = 4;

/// Each length of product is a table of its own, so a class with more than this many, such as the
/// rows of a triangle, goes on as plain sums.
const MOST_DOT_LENGTHS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An unconstrained coordinate.
    Input,
    Apply(Op),
    /// The sum of a list.
    Sum,
    /// A list that must lie in consecutive slots.
    Vector,
    /// A row of constants times a `Vector`.
    Dot,
    /// Only a class is of this kind: that of a term of the log density.
    Term,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub kind: Kind,
    pub class: ClassId,
    /// `Input`: its index. `Sum` and `Vector`: a range of `lists`. `Dot`: the vector, and where the
    /// row starts in `rows`.
    pub operands: [Real; 2],
}

/// `weight × value`, added to the log density.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Real,
    pub weight: f64,
    pub class: ClassId,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub terms: Vec<Term>,
    /// The site of each class.
    pub sites: Vec<Site>,
    pub inputs: usize,
    /// Set once `MAX_NODES` is reached; everything recorded after that is NaN.
    pub overflowed: bool,
    is_checked: bool,
    lists: Vec<Real>,
    rows: Vec<f64>,
    classes: FxHashMap<(Site, usize, Kind), ClassId>,
    vectors: FxHashMap<Vec<u64>, Real>,
    dot_lengths: FxHashMap<ClassId, Vec<usize>>,
    site: Site,
    guard: Option<Guard>,
}

/// An open `if`. Nodes older than `first_node` were made outside it.
#[derive(Clone, Copy)]
struct Guard {
    condition: Real,
    first_node: NodeId,
}

type Caller = &'static Location<'static>;

thread_local! {
    static CURRENT: RefCell<Graph> = RefCell::default();
}

/// Runs `work`, and returns what it did to `Real`s.
pub fn record<T>(work: impl FnOnce() -> T) -> (Graph, T) {
    let outer = CURRENT.take();
    let result = work();
    (CURRENT.replace(outer), result)
}

/// Like [`record`], for a trace that stands in for a run on constants. Its terms are no density:
/// they are NaN wherever that run would fail a [`check`], and 0 elsewhere.
pub fn record_checked<T>(work: impl FnOnce() -> T) -> (Graph, T) {
    record(|| {
        CURRENT.with_borrow_mut(|graph| graph.is_checked = true);
        work()
    })
}

/// Whether [`record_checked`] is making the trace.
pub fn is_checked() -> bool {
    CURRENT.with_borrow(|graph| graph.is_checked)
}

/// Marks the points where `holds` is zero, in a checked trace. In any other it does nothing.
#[track_caller]
pub fn check(holds: impl FnOnce() -> Real) {
    if is_checked() {
        let term = Real::ZERO.provided(holds());
        if !term.is(Real::ZERO) {
            add_term(term);
        }
    }
}

/// Not zero at the points where every open [`guard`] holds.
pub fn reached() -> Real {
    CURRENT.with_borrow(|graph| graph.guard.map_or(Real::ONE, |guard| guard.condition))
}

/// Attributes what follows to `site`, and returns the site before.
pub fn enter(site: Site) -> Site {
    CURRENT.with_borrow_mut(|graph| std::mem::replace(&mut graph.site, site))
}

/// Whether the trace has passed `MAX_NODES`.
pub fn overflowed() -> bool {
    CURRENT.with_borrow(|graph| graph.overflowed)
}

/// The next unconstrained coordinate.
pub fn input() -> Real {
    CURRENT.with_borrow_mut(|graph| {
        graph.inputs += 1;
        graph.push(Kind::Input, [number(graph.inputs - 1), Real::ZERO], Location::caller())
    })
}

/// Adds `value` to the log density.
#[track_caller]
pub fn add_term(value: Real) {
    let caller = Location::caller();
    CURRENT.with_borrow_mut(|graph| {
        let value = match graph.guard {
            Some(guard) => graph.push(Kind::Apply(Op::When), [value, guard.condition], caller),
            None => value,
        };
        let class = graph.class(Kind::Term, caller);
        graph.overflowed |= graph.terms.len() >= MAX_NODES;
        if !graph.overflowed {
            graph.terms.push(Term { value, weight: 1.0, class });
        }
    });
}

#[track_caller]
pub fn apply(op: Op, a: Real, b: Real) -> Real {
    let caller = Location::caller();
    CURRENT.with_borrow_mut(|graph| {
        let operands = [graph.admit(a, caller), graph.admit(b, caller)];
        graph.push(Kind::Apply(op), operands, caller)
    })
}

#[track_caller]
pub fn sum(terms: &[Real]) -> Real {
    let caller = Location::caller();
    CURRENT.with_borrow_mut(|graph| {
        let terms: Vec<Real> = terms.iter().map(|&term| graph.admit(term, caller)).collect();
        graph.push_list(Kind::Sum, &terms, caller)
    })
}

/// A row of constants times a vector, if that suits the matrix kernels.
#[track_caller]
pub fn dot(row: &[Real], vector: &[Real]) -> Option<Real> {
    let caller = Location::caller();
    CURRENT.with_borrow_mut(|graph| {
        let class = graph.class(Kind::Dot, caller);
        let lengths = graph.dot_lengths.entry(class).or_default();
        if !lengths.contains(&row.len()) {
            if row.len() < SHORTEST_DOT || lengths.len() == MOST_DOT_LENGTHS {
                return None;
            }
            lengths.push(row.len());
        }
        // A product of outside values is guarded as a whole, so that its rows still share a vector.
        let outside = vector.iter().all(|&x| x.node().is_none() || graph.is_outside(x));
        let vector = if outside {
            graph.vector(vector, caller)
        } else {
            let admitted: Vec<Real> = vector.iter().map(|&x| graph.admit(x, caller)).collect();
            graph.vector(&admitted, caller)
        };
        let product = graph.push(Kind::Dot, [vector, number(graph.rows.len())], caller);
        graph.overflowed |= graph.rows.len() >= 4 * MAX_NODES;
        if !graph.overflowed {
            graph.rows.extend(row.iter().filter_map(|x| x.value()));
        }
        Some(match graph.guard {
            Some(guard) if outside => {
                graph.push(Kind::Apply(Op::When), [product, guard.condition], caller)
            }
            _ => product,
        })
    })
}

/// Runs `work` so that every outside value enters it through `When`. In the reverse pass that stops
/// whatever the body computed where `condition` is false, NaN included.
pub fn guard<T>(condition: Real, work: impl FnOnce() -> T) -> T {
    let outer = CURRENT.with_borrow_mut(|graph| {
        let condition = match graph.guard {
            Some(outer) => {
                graph.push(Kind::Apply(Op::When), [condition, outer.condition], Location::caller())
            }
            None => condition,
        };
        graph.guard.replace(Guard { condition, first_node: graph.nodes.len() as NodeId })
    });
    let result = work();
    CURRENT.with_borrow_mut(|graph| graph.guard = outer);
    result
}

fn number(index: usize) -> Real {
    Real::constant(index as f64)
}

fn index(number: Real) -> usize {
    f64::from_bits(number.bits()) as usize
}

impl Graph {
    /// The values that `node` is computed from, constants included.
    pub fn operands<'a>(&'a self, node: &'a Node) -> &'a [Real] {
        match node.kind {
            Kind::Input | Kind::Term => &[],
            Kind::Apply(op) if !op.is_unary() => &node.operands,
            Kind::Apply(_) | Kind::Dot => &node.operands[..1],
            Kind::Sum | Kind::Vector => {
                &self.lists[index(node.operands[0])..index(node.operands[1])]
            }
        }
    }

    /// The coordinate that `value` is, if it is one.
    pub fn coordinate(&self, value: Real) -> Option<usize> {
        let node = &self.nodes[value.node()? as usize];
        (node.kind == Kind::Input).then(|| index(node.operands[0]))
    }

    /// The constants of a `Dot` with a vector of this `length`.
    pub fn row(&self, dot: &Node, length: usize) -> &[f64] {
        &self.rows[index(dot.operands[1])..][..length]
    }

    /// A graph of `members` and `terms` alone, whose coordinates stand for the nodes `inputs`.
    /// `moved` is told where each of these nodes went.
    pub(super) fn part(
        &self,
        inputs: &[NodeId],
        members: &[NodeId],
        terms: &[Term],
        moved: &mut [NodeId],
    ) -> Self {
        let mut part = Self { inputs: inputs.len(), ..Self::default() };
        let mut classes = FxHashMap::default();
        let mut class = |old: ClassId| {
            *classes.entry(old).or_insert_with(|| {
                part.sites.push(self.sites[old as usize]);
                part.sites.len() as ClassId - 1
            })
        };
        for (new, &old) in inputs.iter().chain(members).enumerate() {
            moved[old as usize] = new as NodeId;
        }
        let follow = |x: Real| x.node().map_or(x, |id| Real::from_node(moved[id as usize]));
        for (new, &old) in inputs.iter().chain(members).enumerate() {
            let node = &self.nodes[old as usize];
            let kind = if new < inputs.len() { Kind::Input } else { node.kind };
            let operands = match kind {
                Kind::Input | Kind::Term => [number(new), Real::ZERO],
                Kind::Apply(_) => node.operands.map(follow),
                Kind::Sum | Kind::Vector => {
                    let start = part.lists.len();
                    part.lists.extend(self.operands(node).iter().map(|&x| follow(x)));
                    [number(start), number(part.lists.len())]
                }
                Kind::Dot => {
                    let vector = node.operands[0].node().expect("a dot product has a vector");
                    let length = self.operands(&self.nodes[vector as usize]).len();
                    part.rows.extend_from_slice(self.row(node, length));
                    [follow(node.operands[0]), number(part.rows.len() - length)]
                }
            };
            part.nodes.push(Node { kind, class: class(node.class), operands });
        }
        let term =
            |term: &Term| Term { value: follow(term.value), class: class(term.class), ..*term };
        part.terms = terms.iter().map(term).collect();
        part
    }

    fn class(&mut self, kind: Kind, caller: Caller) -> ClassId {
        let key = (self.site, std::ptr::from_ref(caller).addr(), kind);
        *self.classes.entry(key).or_insert_with(|| {
            self.sites.push(self.site);
            self.sites.len() as ClassId - 1
        })
    }

    fn push(&mut self, kind: Kind, operands: [Real; 2], caller: Caller) -> Real {
        let most = if self.is_checked { MAX_CHECKED_NODES } else { MAX_NODES };
        self.overflowed |= self.nodes.len() >= most;
        if self.overflowed {
            return Real::constant(f64::NAN);
        }
        let class = self.class(kind, caller);
        self.nodes.push(Node { kind, class, operands });
        Real::from_node(self.nodes.len() as NodeId - 1)
    }

    fn push_list(&mut self, kind: Kind, items: &[Real], caller: Caller) -> Real {
        let start = self.lists.len();
        self.overflowed |= start + items.len() > MAX_NODES;
        if !self.overflowed {
            self.lists.extend_from_slice(items);
        }
        self.push(kind, [number(start), number(self.lists.len())], caller)
    }

    fn vector(&mut self, items: &[Real], caller: Caller) -> Real {
        let key: Vec<u64> = items.iter().map(|item| item.bits()).collect();
        if let Some(&known) = self.vectors.get(&key) {
            return known;
        }
        let vector = self.push_list(Kind::Vector, items, caller);
        self.vectors.insert(key, vector);
        vector
    }

    fn is_outside(&self, value: Real) -> bool {
        self.guard.zip(value.node()).is_some_and(|(guard, node)| node < guard.first_node)
    }

    fn admit(&mut self, value: Real, caller: Caller) -> Real {
        match self.guard {
            Some(guard) if self.is_outside(value) => {
                self.push(Kind::Apply(Op::When), [value, guard.condition], caller)
            }
            _ => value,
        }
    }
}
