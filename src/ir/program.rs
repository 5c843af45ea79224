//! The lowered form: tables of like rows over one array of slots for each chain.
//!
//! A back end knows nothing of derivatives. It writes a position to the first `dim` slots, runs the
//! stages in order, and finds the results in slots.

use std::ops::Range;
use std::sync::Arc;

use super::call::UserCall;
use super::graph::Site;
use super::lower::Draft;
use super::op::Op;

/// An index into a chain's memory.
pub type Slot = u32;

/// An index into a table's body.
pub type Value = usize;

#[derive(Clone, Debug)]
pub struct Program {
    pub dim: usize,
    pub slots: usize,
    /// The first slot of the gradient, or of the reported values.
    pub results: Slot,
    /// The part of the log density that no parameter affects. It stays out of the slots, where it
    /// would only cost precision.
    pub offset: f64,
    pub stages: Vec<Stage>,
    /// For a log density, its form before any sum was shortened.
    pub draft: Option<Arc<Draft>>,
}

#[derive(Clone, Debug)]
pub enum Stage {
    /// Rows that do not depend on each other.
    Map(Table),
    /// A recurrence: runs that must go in order. The rows of one run are independent.
    Sweep { tables: Vec<Table>, runs: Vec<Run> },
    /// So many rows of the table, which each chain picks anew at each step. They take the step's random
    /// rows from number `first` on. No address is `Strided`.
    Batch { table: Table, count: usize, first: usize },
    /// The user's own code.
    Call(UserCall),
}

#[derive(Clone, Debug)]
pub struct Run {
    pub table: usize,
    pub rows: Range<usize>,
}

/// Straight-line code, done once for each row.
#[derive(Clone, Debug)]
pub struct Table {
    pub rows: usize,
    pub body: Vec<Instr>,
    pub effects: Vec<Effect>,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Instr {
    Literal(f64),
    /// A constant for each row.
    Data(Arc<[f64]>),
    Load(Address),
    /// A unary primitive repeats its operand.
    Apply(Op, Value, Value),
    /// This row of the matrix times the consecutive slots that start at the address.
    Dot(Matrix, Address),
}

#[derive(Clone, Debug)]
pub enum Effect {
    Store(Address, Value),
    Add(Address, Value),
    /// Adds the value times this row of the matrix to consecutive slots: `Dot` in reverse.
    AddRow(Matrix, Address, Value),
}

/// Row-major constants, one row for each row of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub columns: usize,
    pub values: Arc<[f64]>,
}

/// The slot that each row uses.
#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// One slot for all rows. No stage both reads and writes it, so it may live in a register.
    Fixed(Slot),
    Strided {
        first: Slot,
        stride: i32,
    },
    Listed {
        offset: Slot,
        slots: Arc<[Slot]>,
    },
}

impl Program {
    /// The slot of the log density, less `offset`.
    pub fn log_density(&self) -> Slot {
        self.dim as Slot
    }

    /// The number of scalar operations in one evaluation.
    pub fn work(&self) -> usize {
        self.stages.iter().map(Stage::work).sum()
    }
}

impl Stage {
    pub fn tables(&self) -> &[Table] {
        match self {
            Self::Map(table) | Self::Batch { table, .. } => std::slice::from_ref(table),
            Self::Call(_) => &[],
            Self::Sweep { tables, .. } => tables,
        }
    }

    pub(super) fn tables_mut(&mut self) -> &mut [Table] {
        match self {
            Self::Map(table) | Self::Batch { table, .. } => std::slice::from_mut(table),
            Self::Call(_) => &mut [],
            Self::Sweep { tables, .. } => tables,
        }
    }

    pub fn work(&self) -> usize {
        match self {
            // Each chain fetches its own data, which costs several operations a number.
            Self::Batch { table, count, .. } => count * (50 + 2 * table.row_work()),
            Self::Call(call) => call.work(),
            _ => self.tables().iter().map(|table| table.rows * table.row_work()).sum(),
        }
    }
}

impl Table {
    /// A table that sets `rows` slots to zero.
    pub(super) fn clear(address: Address, rows: usize) -> Self {
        let effects = vec![Effect::Store(address, 0)];
        Self { rows, body: vec![Instr::Literal(0.0)], effects, site: 0 }
    }

    /// The number of scalar operations in one row.
    pub fn row_work(&self) -> usize {
        self.body.len() + self.effects.len() + self.matrices().map(|m| m.columns).sum::<usize>()
    }

    /// Replaces every address.
    pub(super) fn readdress(&mut self, change: impl Fn(&Address) -> Address) {
        for instr in &mut self.body {
            if let Instr::Load(address) | Instr::Dot(_, address) = instr {
                *address = change(address);
            }
        }
        for Effect::Store(address, _) | Effect::Add(address, _) | Effect::AddRow(_, address, _) in
            &mut self.effects
        {
            *address = change(address);
        }
    }

    /// For each value, whether it is computed from an instruction that passes `test`, or is one.
    pub(super) fn reaches(&self, test: impl Fn(&Instr) -> bool) -> Vec<bool> {
        let mut reaches: Vec<bool> = Vec::new();
        for instr in &self.body {
            let inherits = matches!(*instr, Instr::Apply(_, a, b) if reaches[a] || reaches[b]);
            reaches.push(inherits || test(instr));
        }
        reaches
    }

    /// The matrix of each `Dot` and `AddRow`.
    pub fn matrices(&self) -> impl Iterator<Item = &Matrix> {
        let read = self.body.iter().filter_map(|instr| match instr {
            Instr::Dot(matrix, _) => Some(matrix),
            _ => None,
        });
        read.chain(self.effects.iter().filter_map(|effect| match effect {
            Effect::AddRow(matrix, ..) => Some(matrix),
            _ => None,
        }))
    }
}

impl Instr {
    /// The slots that it reads.
    pub fn address(&self) -> Option<&Address> {
        if let Self::Load(address) | Self::Dot(_, address) = self { Some(address) } else { None }
    }

    /// Its value in `row`, if no parameter affects that.
    #[inline]
    pub fn constant(&self, row: usize) -> Option<f64> {
        match self {
            Self::Literal(value) => Some(*value),
            Self::Data(values) => Some(values[row]),
            _ => None,
        }
    }
}

impl Matrix {
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }
}

impl Effect {
    pub fn address(&self) -> &Address {
        let (Self::Store(address, _) | Self::Add(address, _) | Self::AddRow(_, address, _)) = self;
        address
    }

    pub fn value(&self) -> Value {
        let (Self::Store(_, value) | Self::Add(_, value) | Self::AddRow(_, _, value)) = self;
        *value
    }

    /// How many consecutive slots one row writes.
    pub fn width(&self) -> usize {
        if let Self::AddRow(matrix, ..) = self { matrix.columns } else { 1 }
    }

    /// The same effect, of another value.
    pub(super) fn of(&self, value: Value) -> Self {
        let mut effect = self.clone();
        let (Self::Store(_, old) | Self::Add(_, old) | Self::AddRow(_, _, old)) = &mut effect;
        *old = value;
        effect
    }
}

impl Address {
    /// The most compact address that gives `slots`; never `Fixed`.
    pub fn of(slots: Vec<Slot>) -> Self {
        let step = |pair: &[Slot]| pair[1].wrapping_sub(pair[0]) as i32;
        let stride = slots.windows(2).next().map_or(0, step);
        if slots.windows(2).all(|pair| step(pair) == stride) {
            Self::Strided { first: slots[0], stride }
        } else {
            Self::Listed { offset: 0, slots: slots.into() }
        }
    }

    #[inline]
    pub fn at(&self, row: usize) -> Slot {
        match self {
            Self::Fixed(slot) => *slot,
            Self::Strided { first, stride } => first.wrapping_add_signed(stride * row as i32),
            Self::Listed { offset, slots } => offset + slots[row],
        }
    }

    /// Whether rows may differ in their slot.
    pub fn varies(&self) -> bool {
        !matches!(self, Self::Fixed(_))
    }

    /// The address of a table that has only these `rows`.
    pub(super) fn select(&self, rows: &[usize]) -> Self {
        if self.varies() {
            Self::of(rows.iter().map(|&row| self.at(row)).collect())
        } else {
            self.clone()
        }
    }

    pub fn shifted(&self, by: Slot) -> Self {
        let mut address = self.clone();
        let (Self::Fixed(base)
        | Self::Strided { first: base, .. }
        | Self::Listed { offset: base, .. }) = &mut address;
        *base += by;
        address
    }
}
