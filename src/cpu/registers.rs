//! Finding room for the values of a routine's steps.

use rustc_hash::FxHashMap;

use super::code::{Action, DataForm, Operand, Routine, Step};
use crate::ir::{Op, Table, Value};
use crate::math::product::BLOCK;
use crate::math::row::{Float, Row};

/// Registers should stay in the first-level cache, beside the slots and data in use.
const REGISTER_BYTES: usize = 20 << 10;

const MOST_ROWS_AT_ONCE: usize = 8 * BLOCK;

/// An operand before registers are allotted.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Memory(Operand),
    Register(Value),
}

pub const NOWHERE: Place = Place::Memory(Operand { start: 0, advance: 0, stride: 0 });

/// Lets arithmetic read a row's constant where it lies, and drops the spreads that no step then needs.
pub fn take_data_directly<T: Float>(mut steps: Vec<Step<T, Place>>) -> Vec<Step<T, Place>> {
    let mut spreads = FxHashMap::default();
    for Step { action, inputs, outputs } in &mut steps {
        let data = |place| {
            if let Place::Register(value) = place { spreads.get(&value).cloned() } else { None }
        };
        let [a, b, c] = *inputs;
        let (form, data, other) = match (&*action, data(a), data(b), outputs[0]) {
            (Action::Spread(values), .., Place::Register(value)) => {
                spreads.insert(value, values.clone());
                continue;
            }
            (Action::Apply(Op::Add), _, Some(data), _) => (DataForm::Sum, data, a),
            (Action::Apply(Op::Sub), _, Some(data), _) => (DataForm::Excess, data, a),
            (Action::Apply(Op::Sub), Some(data), ..) => (DataForm::Shortfall, data, b),
            (Action::Apply(Op::Mul), _, Some(data), _) => (DataForm::Product, data, a),
            (Action::MulAdd, _, Some(data), _) => (DataForm::MulAdd, data, a),
            _ => continue,
        };
        (*action, *inputs) = (Action::WithData(form, data), [other, NOWHERE, c]);
    }
    let read: Vec<Place> = steps.iter().flat_map(|step| step.inputs).collect();
    steps.retain(|step| match (&step.action, step.outputs[0]) {
        (Action::Spread(_), register @ Place::Register(_)) => read.contains(&register),
        _ => true,
    });
    steps
}

/// Gives each value a register from its first step to its last, among the rows from `first` on.
/// Returns the end of those too.
pub fn allot_registers<T: Float>(
    steps: Vec<Step<T, Place>>,
    table: &Table,
    first: usize,
) -> (Routine<T>, usize) {
    let values = |places: &[Place]| -> Vec<Value> {
        places
            .iter()
            .filter_map(|p| if let Place::Register(v) = p { Some(*v) } else { None })
            .collect()
    };
    let mut last_use = FxHashMap::default();
    for (index, step) in steps.iter().enumerate() {
        last_use.extend(values(&step.inputs).into_iter().map(|value| (value, index)));
    }
    let mut holders: Vec<Value> = Vec::new();
    let mut registers = FxHashMap::default();
    for (index, step) in steps.iter().enumerate() {
        for value in values(&step.outputs) {
            let free = holders.iter().position(|holder| last_use[holder] <= index);
            let register = free.unwrap_or(holders.len());
            holders.resize(holders.len().max(register + 1), value);
            holders[register] = value;
            registers.insert(value, register);
        }
    }
    let fit = REGISTER_BYTES / size_of::<Row<T>>() / holders.len().max(1);
    let rows_at_once = (fit.clamp(BLOCK, MOST_ROWS_AT_ONCE) / BLOCK * BLOCK).min(table.rows);
    let resolve = |place| match place {
        Place::Memory(operand) => operand,
        Place::Register(value) => Operand {
            start: (first + registers[&value] * rows_at_once) as u32,
            advance: 0,
            stride: 1,
        },
    };
    let resolved = steps.into_iter().map(|Step { action, inputs, outputs }| Step {
        action,
        inputs: inputs.map(resolve),
        outputs: outputs.map(resolve),
    });
    (
        Routine { steps: resolved.collect(), rows_at_once, site: table.site, population: None },
        first + holders.len() * rows_at_once,
    )
}
