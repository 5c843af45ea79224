//! Reverse-mode differentiation of row tables, with no tape.
//!
//! The adjoint of slot `s` is slot `s + slots`. Each table runs again in reverse order and
//! recomputes what it needs. A term of the log density has adjoint 1, so it runs only then.

use super::body::Body;
use super::op::Op;
use super::program::{Address, Effect, Instr, Program, Run, Slot, Stage, Table, Value};
use crate::math::scalar::HALF_LOG_TAU;

/// Makes `program` compute the gradient of its log density too.
pub fn differentiate(program: &mut Program, simplify: bool) {
    let shift = program.slots as Slot;
    let log_density = Address::Fixed(program.log_density());
    let reverse = |table: &Table| reverse(table, shift, &log_density, simplify);
    let mut backward = Vec::new();
    let mut forward = Vec::new();
    for stage in program.stages.drain(..) {
        match &stage {
            Stage::Map(table) => {
                backward.push(Stage::Map(reverse(table)));
                forward.push(Stage::Map(without_terms(table, &log_density)));
            }
            Stage::Batch { .. } | Stage::Call(_) => unreachable!("these come with their gradients"),
            Stage::Sweep { tables, runs } => {
                let tables: Vec<Table> = tables.iter().map(reverse).collect();
                let is_active = |run: &&Run| !tables[run.table].effects.is_empty();
                let runs = runs.iter().rev().filter(is_active).cloned().collect();
                backward.push(Stage::Sweep { tables, runs });
                forward.push(stage);
            }
        }
    }
    let adjoints = Address::Strided { first: shift, stride: 1 };
    forward.push(Stage::Map(Table::clear(adjoints, program.slots)));
    forward.extend(backward.into_iter().rev());
    forward.retain(|stage| stage.tables().iter().any(|table| !table.effects.is_empty()));
    program.stages = forward;
    program.results = shift;
    program.slots *= 2;
}

fn without_terms(table: &Table, log_density: &Address) -> Table {
    let effects = table.effects.iter().filter(|effect| effect.address() != log_density);
    Body::of(table).finish(effects.cloned().collect(), table.site)
}

fn reverse(table: &Table, shift: Slot, log_density: &Address, simplify: bool) -> Table {
    let mut body = Body::new(table.rows, simplify);
    let mut values = Vec::new();
    let active = table.reaches(|instr| instr.address().is_some());
    for (index, instr) in table.body.iter().enumerate() {
        let stored = table.effects.iter().find_map(|effect| match effect {
            Effect::Store(address, value) if *value == index => Some(Instr::Load(address.clone())),
            _ => None,
        });
        values.push(body.copy(stored.as_ref().unwrap_or(instr), &values));
    }

    let mut adjoints = vec![None; values.len()];
    let mut effects = Vec::new();
    for effect in &table.effects {
        let seed = if effect.address() == log_density {
            effects.push(effect.of(values[effect.value()]));
            body.literal(1.0)
        } else {
            body.push(Instr::Load(effect.address().shifted(shift)))
        };
        body.accumulate(&mut adjoints[effect.value()], seed);
    }
    for (index, instr) in table.body.iter().enumerate().rev() {
        let Some(adjoint) = adjoints[index] else { continue };
        match instr {
            Instr::Literal(_) | Instr::Data(_) => {}
            Instr::Load(address) => effects.push(Effect::Add(address.shifted(shift), adjoint)),
            Instr::Dot(matrix, address) => {
                effects.push(Effect::AddRow(matrix.clone(), address.shifted(shift), adjoint));
            }
            &Instr::Apply(op, a, b) => {
                let point = Point { a: values[a], b: values[b], result: values[index], adjoint };
                if let Some(Some(part)) = active[a].then(|| point.through_first(op, &mut body)) {
                    body.accumulate(&mut adjoints[a], part);
                }
                if let Some(Some(part)) = active[b].then(|| point.through_second(op, &mut body)) {
                    body.accumulate(&mut adjoints[b], part);
                }
            }
        }
    }
    let reversed = body.finish(effects, table.site);
    if simplify { sharing_reciprocals(&reversed) } else { reversed }
}

/// Derivatives divide by one value again and again, and a division costs several products.
fn sharing_reciprocals(table: &Table) -> Table {
    let uses = |divisor: Value| {
        table
            .body
            .iter()
            .filter(|instr| matches!(instr, Instr::Apply(Op::Div, _, b) if *b == divisor))
            .count()
    };
    let (mut body, mut moved) = (Body::new(table.rows, true), Vec::new());
    for instr in &table.body {
        moved.push(match *instr {
            Instr::Apply(Op::Div, a, b) if table.rows > 1 && uses(b) > 1 => {
                let one = body.literal(1.0);
                let reciprocal = body.apply(Op::Div, one, moved[b]);
                body.apply(Op::Mul, moved[a], reciprocal)
            }
            _ => body.copy(instr, &moved),
        });
    }
    body.finish(
        table.effects.iter().map(|effect| effect.of(moved[effect.value()])).collect(),
        table.site,
    )
}

/// One use of a primitive.
struct Point {
    a: Value,
    b: Value,
    result: Value,
    adjoint: Value,
}

impl Point {
    /// The adjoint times the derivative in the first operand; `None` where that is always zero.
    fn through_first(&self, op: Op, body: &mut Body) -> Option<Value> {
        let Self { a, b, result, adjoint } = *self;
        let (zero, one) = (body.literal(0.0), body.literal(1.0));
        let (how, operand) = match op {
            Op::Floor | Op::Detach | Op::Less | Op::LessEqual | Op::Equal => return None,
            Op::Add | Op::Sub | Op::Provided => return Some(adjoint),
            Op::Neg => (Op::Neg, adjoint),
            Op::Mul | Op::Div | Op::When | Op::Unless => (op, b),
            Op::Max => (Op::Unless, body.apply(Op::Less, a, b)),
            Op::Abs => {
                let sides = (body.apply(Op::Less, zero, a), body.apply(Op::Less, a, zero));
                (Op::Mul, body.apply(Op::Sub, sides.0, sides.1))
            }
            Op::Square => {
                let twice = body.scale(adjoint, 2.0);
                return Some(body.apply(Op::Mul, twice, a));
            }
            Op::Sqrt => {
                // A spectral density that underflows to 0 must not spoil the gradient, so the
                // slope at 0 is taken as 0.
                let half = body.scale(adjoint, 0.5);
                let slope = body.apply(Op::Div, half, result);
                return Some(body.apply(Op::When, slope, result));
            }
            Op::Exp => (Op::Mul, result),
            Op::Expm1 => (Op::Mul, body.unary(Op::Exp, a)),
            Op::Log => (Op::Div, a),
            Op::Log1p => (Op::Div, body.apply(Op::Add, a, one)),
            Op::Softplus => (Op::Mul, body.unary(Op::Logistic, a)),
            Op::Logistic => (Op::Mul, logistic_slope(body, a)),
            Op::Tanh => {
                let twice = body.scale(a, 2.0);
                let slope = logistic_slope(body, twice);
                (Op::Mul, body.scale(slope, 4.0))
            }
            Op::Sin => (Op::Mul, body.unary(Op::Cos, a)),
            Op::Cos => {
                let sine = body.unary(Op::Sin, a);
                (Op::Mul, body.unary(Op::Neg, sine))
            }
            Op::Atan => {
                let square = body.unary(Op::Square, a);
                (Op::Div, body.apply(Op::Add, square, one))
            }
            Op::Lgamma => (Op::Mul, body.unary(Op::Digamma, a)),
            Op::LogPhi => {
                let square = body.unary(Op::Square, a);
                let exponent = body.scale(square, -0.5);
                let ratio = body.apply(Op::Sub, exponent, result);
                let ratio = body.unary(Op::Exp, ratio);
                (Op::Mul, body.scale(ratio, (-HALF_LOG_TAU).exp()))
            }
            Op::Digamma => unreachable!("digamma arises only in a reverse pass"),
        };
        Some(body.apply(how, adjoint, operand))
    }

    fn through_second(&self, op: Op, body: &mut Body) -> Option<Value> {
        let Self { a, b, result, adjoint } = *self;
        Some(match op {
            Op::Add => adjoint,
            Op::Sub => body.unary(Op::Neg, adjoint),
            Op::Mul => body.apply(Op::Mul, adjoint, a),
            Op::Div => {
                let ratio = body.apply(Op::Div, adjoint, b);
                let product = body.apply(Op::Mul, ratio, result);
                body.unary(Op::Neg, product)
            }
            Op::Max => {
                let is_larger = body.apply(Op::Less, a, b);
                body.apply(Op::When, adjoint, is_larger)
            }
            _ => return None,
        })
    }
}

/// σ(x) σ(−x). The form σ(x)(1 − σ(x)) would round to zero in the upper tail.
fn logistic_slope(body: &mut Body, x: Value) -> Value {
    let negated = body.unary(Op::Neg, x);
    let sides = (body.unary(Op::Logistic, x), body.unary(Op::Logistic, negated));
    body.apply(Op::Mul, sides.0, sides.1)
}
