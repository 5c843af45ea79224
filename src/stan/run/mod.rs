//! The evaluator: runs a checked program with concrete integers over [`Real`].
//!
//! Loops, indices and calls vanish by being executed, and what is left is the arithmetic on
//! parameters, which `Real` records. On constants alone the same code is a plain interpreter, which
//! is how transformed data is computed, and generated quantities that cannot be traced.

mod branch;
mod call;
mod console;
mod constraint;
mod declaration;
mod draw;
mod expression;
mod index;
mod input;
mod lookup;
mod shape;
mod statement;
mod truncation;

use rand::SeedableRng;
use rustc_hash::FxHashMap;

pub use console::Console;
pub use shape::Shape;

use super::ast::{Program, Slot};
use super::source::{Checked, Fault, Span};
use super::value::Value;
use crate::ir::Real;
use crate::ir::graph::{self, MAX_NODES, Site};
use crate::model::generated::Stream;
use branch::Journal;
use draw::Draws;
use index::Pick;

/// The work allowed for tracing a program, and for each draw's generated quantities. Touching one
/// element of a container counts 1.
const MAX_WORK: usize = 4_000_000_000;

/// The work that one statement or expression counts for.
const STEP: usize = 20;

/// Past this many sites, calls of a function from different places are no longer told apart.
const MAX_SITES: usize = 100_000;

/// Ends the remedy for a NaN.
const UNASSIGNED: &str = " (a real is NaN until it is assigned)";

pub struct Machine<'a> {
    program: &'a Program,
    console: &'a Console,
    /// The oldest variables, which threads read without owning them.
    shared: &'a [Value],
    /// The variables after those, and arguments on their way to a call.
    stack: Vec<Value>,
    /// The position of the current function's slot 0, counting `shared` first.
    base: usize,
    /// The user functions that are running.
    calls: Vec<usize>,
    /// Indices on their way to being applied.
    picks: Vec<Pick>,
    rng: Stream,
    work: usize,
    most_work: usize,
    /// The log density so far, if the program ever reads it.
    target: Real,
    journal: Journal,
    sites: Option<Sites>,
    /// The calls of `_rng` functions, if generated quantities are being traced.
    draws: Option<Draws>,
}

/// Numbers each expression once for each chain of calls that reaches it.
struct Sites {
    numbers: FxHashMap<(Site, Span), Site>,
    spans: Vec<Span>,
    caller: Site,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, console: &'a Console, shared: &'a [Value], seed: u64) -> Self {
        Self {
            program,
            console,
            shared,
            stack: Vec::with_capacity(32),
            base: 0,
            calls: Vec::new(),
            picks: Vec::new(),
            rng: Stream::seed_from_u64(seed),
            work: 0,
            most_work: MAX_WORK,
            target: Real::ZERO,
            journal: Journal::default(),
            sites: None,
            draws: None,
        }
    }

    /// From now on, attributes what is recorded to places in the source.
    pub fn start_tracing(&mut self) {
        let spans = vec![Span::default()];
        self.sites = Some(Sites { numbers: FxHashMap::default(), spans, caller: 0 });
    }

    /// The place of each site. Site 0 has none.
    pub fn into_sites(self) -> Vec<Span> {
        self.sites.map(|sites| sites.spans).unwrap_or_default()
    }

    /// About how many statements and expressions have been run.
    pub fn steps(&self) -> usize {
        self.work / STEP
    }

    /// The variables declared so far, without the shared ones.
    pub fn variables(&self) -> &[Value] {
        &self.stack
    }

    /// Declares the next variable.
    pub fn push(&mut self, value: Value) {
        self.stack.push(value);
    }

    #[inline]
    fn variable(&self, slot: Slot) -> &Value {
        let position = self.base + slot;
        self.shared.get(position).unwrap_or_else(|| &self.stack[position - self.shared.len()])
    }

    /// Attributes the arithmetic that follows to `span`, and returns its site.
    #[inline]
    fn enter(&mut self, span: Span) -> Site {
        let Some(Sites { numbers, spans, caller }) = &mut self.sites else { return 0 };
        let caller = if spans.len() < MAX_SITES { *caller } else { 0 };
        let site = *numbers.entry((caller, span)).or_insert_with(|| {
            spans.push(span);
            spans.len() as Site - 1
        });
        graph::enter(site);
        site
    }

    /// Adds `term` to the log density, if one is being traced.
    #[track_caller]
    fn add(&mut self, term: Real) {
        if self.sites.is_some() && !term.is(Real::ZERO) {
            graph::add_term(term);
            if self.program.reads_target {
                self.target += term;
            }
        }
    }

    /// Rejects every point at which `condition` is zero.
    #[track_caller]
    fn require(&mut self, condition: Real) {
        self.add(Real::ZERO.provided(condition));
    }

    /// Counts `work` that is about to be done, and stops a program that is past a limit.
    #[inline]
    fn spend(&mut self, work: usize, span: Span) -> Checked<()> {
        self.work = self.work.saturating_add(work);
        if self.work > self.most_work || (self.sites.is_some() && graph::overflowed()) {
            return Err(exhausted(span));
        }
        Ok(())
    }
}

#[cold]
fn exhausted(span: Span) -> Box<Fault> {
    if graph::overflowed() {
        let cause = format!("the model is past the limit of {MAX_NODES} operations on parameters");
        return span.fault(cause, "use fewer rows, or write regressions as matrix products");
    }
    span.fault(
        format!("the program has run past the limit of {} steps", MAX_WORK / STEP),
        "check that its loops end, and do heavy preparation of the data beforehand",
    )
}

/// Runs `work` with room for a few more levels of nesting, whatever the thread's own stack.
#[inline]
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
