//! Turning a program into steps for the tile interpreter.
//!
//! Slots, literals and registers share one array of rows, so an operand is only a start and a
//! stride, and evenly spaced slots are used where they lie.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::batch::{self, BATCH_ROWS, Picked};
use super::registers::{NOWHERE, Place, allot_registers, take_data_directly};
use crate::ir::graph::Site;
use crate::ir::{Address, Effect, Instr, Op, Program, Run, Stage, Table, UserCall, Value, peel};
use crate::math::row::Float;

pub struct Code<T> {
    pub routines: Vec<Routine<T>>,
    /// Every stage's runs, in order; `table` is an index into `routines`.
    pub runs: Vec<Run>,
    /// Rows that hold one value for ever.
    pub literals: Vec<(usize, T)>,
    /// Rows that must start each evaluation at zero.
    pub compensations: Vec<usize>,
    /// The length of the array.
    pub rows: usize,
}

/// The steps of one table.
pub struct Routine<T> {
    pub steps: Vec<Step<T>>,
    pub rows_at_once: usize,
    pub site: Site,
    /// For a minibatch, the rows of the whole table.
    pub population: Option<u32>,
}

pub struct Step<T, Place = Operand> {
    pub action: Action<T>,
    pub inputs: [Place; 3],
    pub outputs: [Place; 2],
}

pub enum Action<T> {
    Copy,
    Apply(Op),
    MulAdd,
    /// The second input of `Softplus` and `Logistic`. As a step of its own it serves both, and the
    /// processor overlaps more rows.
    Decay,
    /// Arithmetic whose second operand is each row's constant.
    WithData(DataForm, Arc<[T]>),
    /// Repeats each row's constant for all chains.
    Spread(Arc<[T]>),
    /// An action of a minibatch whose data or slots differ from chain to chain.
    Picked(Picked),
    Call(UserCall),
    Gather(Address),
    Scatter(Address),
    ScatterAdd(Address),
    /// Adds the products of two inputs to one slot, with Kahan's compensation in the second output.
    Total,
    /// These two need a register, not any operand, for their output and input.
    Dot {
        matrix: Arc<[T]>,
        columns: usize,
        vector: Address,
    },
    AddRow {
        matrix: Arc<[T]>,
        columns: usize,
        vector: Address,
    },
}

/// For inputs a and c, and the constant b: a + b, a − b, b − a, a b, and a b + c.
#[derive(Clone, Copy)]
pub enum DataForm {
    Sum,
    Excess,
    Shortfall,
    Product,
    MulAdd,
}

/// Row `i` of a batch that starts at table row `first` is at `start + advance × first + stride × i`.
#[derive(Clone, Copy, PartialEq)]
pub struct Operand {
    pub start: u32,
    pub advance: i32,
    pub stride: i32,
}

impl<T: Float> Code<T> {
    pub fn new(program: &Program) -> Self {
        let mut slots = program.slots;
        let peeled: Vec<_> = program.stages.iter().map(|stage| peel(stage, &mut slots)).collect();
        let stages = (program.stages.iter().zip(&peeled))
            .flat_map(|(stage, peeled)| peeled.as_deref().unwrap_or(std::slice::from_ref(stage)));
        let (routines, runs, literals, compensations) = Default::default();
        let mut compiler = Compiler {
            code: Self { routines, runs, literals, compensations, rows: slots },
            literals: FxHashMap::default(),
            constants: FxHashMap::default(),
        };
        let one_row = Table { rows: 1, body: Vec::new(), effects: Vec::new(), site: 0 };
        let mut drafts = Vec::new();
        for stage in stages {
            let (first, runs) = (drafts.len(), &mut compiler.code.runs);
            match stage {
                Stage::Map(table) => runs.push(Run { table: first, rows: 0..table.rows }),
                &Stage::Batch { count, first: pick, .. } => {
                    runs.push(Run { table: first, rows: pick..pick + count })
                }
                Stage::Call(call) => {
                    runs.push(Run { table: first, rows: 0..1 });
                    let action = Action::Call(call.clone());
                    drafts.push((
                        vec![Step { action, inputs: [NOWHERE; 3], outputs: [NOWHERE; 2] }],
                        &one_row,
                        None,
                    ));
                }
                Stage::Sweep { runs: own, .. } => {
                    runs.extend(
                        own.iter().map(|run| Run { table: first + run.table, ..run.clone() }),
                    );
                }
            }
            for table in stage.tables() {
                let steps = compiler.steps(table, !matches!(stage, Stage::Sweep { .. }));
                drafts.push(match stage {
                    Stage::Batch { .. } => (
                        batch::picking(steps, table.rows, &mut compiler.code.rows),
                        table,
                        Some(table.rows as u32),
                    ),
                    _ => (take_data_directly(steps), table, None),
                });
            }
        }
        let mut code = compiler.code;
        let registers = code.rows;
        for (steps, table, population) in drafts {
            let (routine, end) = allot_registers(steps, table, registers);
            let most = if population.is_some() { BATCH_ROWS } else { usize::MAX };
            code.routines.push(Routine {
                population,
                rows_at_once: routine.rows_at_once.min(most),
                ..routine
            });
            code.rows = code.rows.max(end);
        }
        code
    }
}

struct Compiler<T> {
    code: Code<T>,
    literals: FxHashMap<u64, usize>,
    /// Converted constants by their address, so that forward and reverse tables share a copy.
    constants: FxHashMap<*const f64, Arc<[T]>>,
}

impl<T: Float> Compiler<T> {
    fn steps(&mut self, table: &Table, is_map: bool) -> Vec<Step<T, Place>> {
        let fused = fused_products(table);
        let mut places = vec![None; table.body.len()];
        let mut steps = Vec::new();
        for value in 0..table.body.len() {
            if !fused[value] {
                self.instruction(table, value, &fused, &mut places, &mut steps);
            }
            for effect in table.effects.iter().filter(|effect| effect.value() == value) {
                self.effect(table, effect, is_map, &places, &mut steps);
            }
        }
        steps
    }

    fn instruction(
        &mut self,
        table: &Table,
        value: Value,
        fused: &[bool],
        places: &mut [Option<Place>],
        steps: &mut Vec<Step<T, Place>>,
    ) {
        let place = |value: Value| places[value].expect("operands come first");
        let mut outputs = [Place::Register(value), NOWHERE];
        let mut inputs = [NOWHERE; 3];
        let action = match &table.body[value] {
            Instr::Literal(literal) => {
                places[value] = Some(self.literal(*literal));
                return;
            }
            Instr::Load(address) if in_place(address).is_some() => {
                places[value] = in_place(address);
                return;
            }
            Instr::Load(address) => Action::Gather(address.clone()),
            Instr::Data(values) => Action::Spread(self.constants(values)),
            Instr::Dot(matrix, vector) => {
                let (columns, matrix) = (matrix.columns, self.constants(&matrix.values));
                Action::Dot { matrix, columns, vector: vector.clone() }
            }
            &Instr::Apply(Op::Add, a, b) if fused[a] || fused[b] => {
                let (product, rest) = if fused[a] { (a, b) } else { (b, a) };
                let [x, y] = factors(&table.body[product]).expect("only products are fused");
                inputs = [place(x), place(y), place(rest)];
                Action::MulAdd
            }
            &Instr::Apply(op @ (Op::Softplus | Op::Logistic), a, _) => {
                let decay = Place::Register(table.body.len() + a);
                if !steps.iter().any(|step| step.outputs[0] == decay) {
                    let (inputs, outputs) = ([place(a), NOWHERE, NOWHERE], [decay, NOWHERE]);
                    steps.push(Step { action: Action::Decay, inputs, outputs });
                }
                inputs = [place(a), decay, NOWHERE];
                Action::Apply(op)
            }
            &Instr::Apply(op, a, b) => {
                inputs = [place(a), place(b), NOWHERE];
                Action::Apply(op)
            }
        };
        let stored = table.effects.iter().find_map(|effect| match effect {
            Effect::Store(address, stored) if *stored == value => in_place(address),
            _ => None,
        });
        if !matches!(action, Action::Dot { .. }) {
            outputs[0] = stored.unwrap_or(outputs[0]);
        }
        places[value] = Some(outputs[0]);
        steps.push(Step { action, inputs, outputs });
    }

    fn effect(
        &mut self,
        table: &Table,
        effect: &Effect,
        is_map: bool,
        places: &[Option<Place>],
        steps: &mut Vec<Step<T, Place>>,
    ) {
        let value = effect.value();
        let [a, b] = match places[value] {
            Some(place) => [place, self.literal(1.0)],
            None => {
                let factors = factors(&table.body[value]).expect("only products are fused");
                factors.map(|factor| places[factor].expect("operands come first"))
            }
        };
        let mut step = |action, inputs, outputs| steps.push(Step { action, inputs, outputs });
        match (effect, in_place(effect.address())) {
            (Effect::AddRow(matrix, vector, _), _) => {
                let register = Place::Register(value);
                if let Place::Memory(_) = a {
                    step(Action::Copy, [a; 3], [register, NOWHERE]);
                }
                let (columns, matrix) = (matrix.columns, self.constants(&matrix.values));
                let action = Action::AddRow { matrix, columns, vector: vector.clone() };
                step(action, [register; 3], [NOWHERE; 2]);
            }
            (Effect::Store(address, _), None) => {
                step(Action::Scatter(address.clone()), [a; 3], [NOWHERE; 2])
            }
            (Effect::Add(address, _), None) => {
                step(Action::ScatterAdd(address.clone()), [a; 3], [NOWHERE; 2])
            }
            (Effect::Store(..), Some(slots)) => {
                if !matches!((a, slots), (Place::Memory(a), Place::Memory(b)) if a.start == b.start)
                {
                    step(Action::Copy, [a; 3], [slots, NOWHERE]);
                }
            }
            (Effect::Add(Address::Fixed(_), _), Some(slot)) if is_map && table.rows > 1 => {
                let compensation = self.new_row();
                self.code.compensations.push(compensation);
                step(Action::Total, [a, b, NOWHERE], [slot, fixed(compensation)]);
            }
            (Effect::Add(..), Some(slots)) => step(Action::MulAdd, [a, b, slots], [slots, NOWHERE]),
        }
    }

    fn new_row(&mut self) -> usize {
        self.code.rows += 1;
        self.code.rows - 1
    }

    fn literal(&mut self, value: f64) -> Place {
        if !self.literals.contains_key(&value.to_bits()) {
            let row = self.new_row();
            self.literals.insert(value.to_bits(), row);
            self.code.literals.push((row, T::of(value)));
        }
        fixed(self.literals[&value.to_bits()])
    }

    fn constants(&mut self, values: &Arc<[f64]>) -> Arc<[T]> {
        let convert = || values.iter().map(|&value| T::of(value)).collect();
        self.constants.entry(values.as_ptr()).or_insert_with(convert).clone()
    }
}

fn fixed(row: usize) -> Place {
    Place::Memory(Operand { start: row as u32, advance: 0, stride: 0 })
}

/// The operand for slots that need no gathering.
fn in_place(address: &Address) -> Option<Place> {
    match *address {
        Address::Fixed(slot) => Some(fixed(slot as usize)),
        Address::Strided { first, stride } => {
            Some(Place::Memory(Operand { start: first, advance: stride, stride }))
        }
        Address::Listed { .. } => None,
    }
}

fn factors(instr: &Instr) -> Option<[Value; 2]> {
    match *instr {
        Instr::Apply(Op::Mul | Op::Square, a, b) => Some([a, b]),
        _ => None,
    }
}

/// The products whose one use is an addition, which does both in one step.
fn fused_products(table: &Table) -> Vec<bool> {
    let mut uses = vec![0; table.body.len()];
    for instr in &table.body {
        if let &Instr::Apply(_, a, b) = instr {
            uses[a] += 1;
            uses[b] += 1;
        }
    }
    table.effects.iter().for_each(|effect| uses[effect.value()] += 1);
    let can_fuse = |&value: &Value| uses[value] == 1 && factors(&table.body[value]).is_some();
    let in_sums = table.body.iter().filter_map(|instr| match *instr {
        Instr::Apply(Op::Add, a, b) => [b, a].into_iter().find(can_fuse),
        _ => None,
    });
    let in_effects = table.effects.iter().filter_map(|effect| match effect {
        Effect::Add(address, value) if in_place(address).is_some() => Some(*value).filter(can_fuse),
        _ => None,
    });
    let mut fused = vec![false; table.body.len()];
    in_sums.chain(in_effects).for_each(|value| fused[value] = true);
    fused
}
