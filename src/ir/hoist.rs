//! Taking out of a table what does not vary with the row.
//!
//! Work on shared values moves to a one-row table before it. Constant summands of the log density
//! leave the program, and shared ones are added once: both also keep f32 sums small.

use super::body::Body;
use super::op::Op;
use super::program::{Address, Effect, Instr, Program, Slot, Stage, Table, Value};
use super::terms::body_summands;

pub fn hoist(program: &mut Program) {
    for mut stage in std::mem::take(&mut program.stages) {
        for table in stage.tables_mut() {
            let (once, each_row) = Splitter::new(table, program).split();
            program.stages.extend((!once.effects.is_empty()).then_some(Stage::Map(once)));
            *table = each_row;
        }
        if stage.tables().iter().any(|table| !table.effects.is_empty()) {
            program.stages.push(stage);
        }
    }
}

struct Splitter<'a> {
    table: &'a Table,
    program: &'a mut Program,
    once: Body,
    once_effects: Vec<Effect>,
    each_row: Body,
    places: Vec<Place>,
}

/// Where a value of the old table is computed.
#[derive(Clone, Copy)]
enum Place {
    Once(Value),
    EachRow(Value),
}

impl<'a> Splitter<'a> {
    fn new(table: &'a Table, program: &'a mut Program) -> Self {
        let (once, each_row) = (Body::new(1, true), Body::new(table.rows, true));
        Self { table, program, once, once_effects: Vec::new(), each_row, places: Vec::new() }
    }

    fn split(mut self) -> (Table, Table) {
        let table = self.table;
        for instr in &table.body {
            let place = self.place(instr);
            self.places.push(place);
        }
        let log_density = Address::Fixed(self.program.log_density());
        let effects = table.effects.iter().filter_map(|effect| {
            let value = if *effect.address() == log_density {
                self.varying_summands(effect.value())?
            } else {
                self.in_rows(effect.value())
            };
            Some(effect.of(value))
        });
        let effects = effects.collect();
        (self.once.finish(self.once_effects, table.site), self.each_row.finish(effects, table.site))
    }

    fn place(&mut self, instr: &Instr) -> Place {
        match *instr {
            Instr::Literal(_) | Instr::Load(Address::Fixed(_)) if self.table.rows > 1 => {
                Place::Once(self.once.push(instr.clone()))
            }
            Instr::Apply(op, a, b) => match (op, self.places[a], self.places[b]) {
                (_, Place::Once(a), Place::Once(b)) => Place::Once(self.once.apply(op, a, b)),
                (Op::Div, Place::EachRow(a), Place::Once(b)) => {
                    let one = self.once.literal(1.0);
                    let reciprocal = self.once.apply(Op::Div, one, b);
                    let reciprocal = self.hand_over(reciprocal);
                    Place::EachRow(self.each_row.apply(Op::Mul, a, reciprocal))
                }
                _ => {
                    let (a, b) = (self.in_rows(a), self.in_rows(b));
                    Place::EachRow(self.each_row.apply(op, a, b))
                }
            },
            _ => Place::EachRow(self.each_row.push(instr.clone())),
        }
    }

    fn in_rows(&mut self, value: Value) -> Value {
        match self.places[value] {
            Place::Once(value) => self.hand_over(value),
            Place::EachRow(value) => value,
        }
    }

    /// Makes a value of the one-row table known to the rows.
    fn hand_over(&mut self, value: Value) -> Value {
        let stored = self.once_effects.iter().find_map(|effect| match effect {
            Effect::Store(address, stored) if *stored == value => Some(address.clone()),
            _ => None,
        });
        let instr = match (self.once.instr(value), stored) {
            (_, Some(address)) => Instr::Load(address),
            (Instr::Apply(..), None) => {
                let address = Address::Fixed(self.program.slots as Slot);
                self.program.slots += 1;
                self.once_effects.push(Effect::Store(address.clone(), value));
                Instr::Load(address)
            }
            (leaf, None) => leaf.clone(),
        };
        self.each_row.push(instr)
    }

    /// What is left of a term of the log density once its constant and shared summands are gone.
    fn varying_summands(&mut self, term: Value) -> Option<Value> {
        let rows = self.table.rows as f64;
        let (mut shared, mut varying) = (None, None);
        for (value, weight) in body_summands(&self.table.body, term) {
            let constant = match &self.table.body[value] {
                Instr::Literal(literal) => weight * literal * rows,
                Instr::Data(values) => weight * values.iter().sum::<f64>(),
                _ => f64::NAN,
            };
            match self.places[value] {
                _ if constant.is_finite() => self.program.offset += constant,
                Place::Once(value) => {
                    let total = self.once.scale(value, weight * rows);
                    self.once.accumulate(&mut shared, total);
                }
                Place::EachRow(value) => {
                    let scaled = self.each_row.scale(value, weight);
                    self.each_row.accumulate(&mut varying, scaled);
                }
            }
        }
        let log_density = Address::Fixed(self.program.log_density());
        self.once_effects.extend(shared.map(|shared| Effect::Add(log_density, shared)));
        varying
    }
}
