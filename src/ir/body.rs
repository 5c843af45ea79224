//! Building a table's body, with constants folded, repeats shared and dead code dropped.

use super::graph::Site;
use super::op::Op;
use super::program::{Effect, Instr, Matrix, Table, Value};

pub struct Body {
    rows: usize,
    instrs: Vec<Instr>,
    /// Whether to use identities that can change the last bit of a result.
    simplify: bool,
}

impl Body {
    pub fn new(rows: usize, simplify: bool) -> Self {
        Self { rows, instrs: Vec::new(), simplify }
    }

    /// The body of `table` as it is, with the same numbering.
    pub fn of(table: &Table) -> Self {
        Self { rows: table.rows, instrs: table.body.clone(), simplify: false }
    }

    pub fn instr(&self, value: Value) -> &Instr {
        &self.instrs[value]
    }

    /// Adds an instruction whose operands, if it has any, are in this body.
    pub fn push(&mut self, instr: Instr) -> Value {
        self.instrs.iter().position(|known| same(known, &instr)).unwrap_or_else(|| {
            self.instrs.push(instr);
            self.instrs.len() - 1
        })
    }

    /// Adds an instruction of another body, whose values are at `moved` in this one.
    pub fn copy(&mut self, instr: &Instr, moved: &[Value]) -> Value {
        match *instr {
            Instr::Apply(op, a, b) => self.apply(op, moved[a], moved[b]),
            _ => self.push(instr.clone()),
        }
    }

    /// Adds all of `table`'s body, for these of its `rows`, and returns where its values are.
    pub fn copy_rows(&mut self, table: &Table, rows: &[usize]) -> Vec<Value> {
        let mut moved = Vec::new();
        for instr in &table.body {
            moved.push(match instr {
                Instr::Data(values) => self.data(rows.iter().map(|&row| values[row]).collect()),
                Instr::Load(address) => self.push(Instr::Load(address.select(rows))),
                Instr::Dot(matrix, vector) => {
                    let values = rows.iter().flat_map(|&row| matrix.row(row)).copied().collect();
                    self.push(Instr::Dot(Matrix { values, ..*matrix }, vector.select(rows)))
                }
                _ => self.copy(instr, &moved),
            });
        }
        moved
    }

    pub fn literal(&mut self, value: f64) -> Value {
        self.push(Instr::Literal(value))
    }

    /// A constant for each row.
    pub fn data(&mut self, values: Vec<f64>) -> Value {
        if values.iter().all(|value| value.to_bits() == values[0].to_bits()) {
            self.literal(values[0])
        } else {
            self.push(Instr::Data(values.into()))
        }
    }

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.apply(op, a, a)
    }

    pub fn scale(&mut self, a: Value, factor: f64) -> Value {
        let factor = self.literal(factor);
        self.apply(Op::Mul, a, factor)
    }

    /// `sum + term`, where no sum is zero.
    pub fn accumulate(&mut self, sum: &mut Option<Value>, term: Value) {
        *sum = Some(sum.map_or(term, |sum| self.apply(Op::Add, sum, term)));
    }

    pub fn apply(&mut self, op: Op, a: Value, b: Value) -> Value {
        if self.is_constant(a) && self.is_constant(b) {
            let varies = self.as_literal(a).is_none() || self.as_literal(b).is_none();
            let rows = if varies { self.rows } else { 1 };
            let folded = (0..rows).map(|row| op.apply(self.at(a, row), self.at(b, row))).collect();
            return self.data(folded);
        }
        let swap = matches!(op, Op::Add | Op::Mul) && self.is_constant(a);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let simpler = if self.simplify { self.simpler(op, a, b) } else { None };
        simpler.unwrap_or_else(|| self.push(Instr::Apply(op, a, b)))
    }

    /// The table that has `effects`, with only the instructions that they need.
    pub fn finish(self, effects: Vec<Effect>, site: Site) -> Table {
        let live = needed(&self.instrs, effects.iter().map(Effect::value));
        let mut body = Vec::new();
        let mut moved = Vec::new();
        for (instr, live) in self.instrs.into_iter().zip(live) {
            moved.push(body.len());
            body.extend(live.then(|| match instr {
                Instr::Apply(op, a, b) => Instr::Apply(op, moved[a], moved[b]),
                other => other,
            }));
        }
        let effects = effects.iter().map(|effect| effect.of(moved[effect.value()])).collect();
        Table { rows: self.rows, body, effects, site }
    }

    /// No rule here drops an operand that varies: `x * 0` must still be NaN when `x` is.
    fn simpler(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let (negated_a, negated_b) = (self.as_negation(a), self.as_negation(b));
        Some(match (op, self.as_literal(b), self.as_scaled(a)) {
            (Op::Add | Op::Sub, Some(0.0), _) | (Op::Mul, Some(1.0), _) => a,
            (Op::Mul, Some(-1.0), _) => self.unary(Op::Neg, a),
            (Op::Sub, ..) if self.as_literal(a) == Some(0.0) => self.unary(Op::Neg, b),
            (Op::Add, ..) => match (negated_a, negated_b) {
                (_, Some(b)) => self.apply(Op::Sub, a, b),
                (Some(a), None) => self.apply(Op::Sub, b, a),
                (None, None) => return None,
            },
            (Op::Sub, ..) => self.apply(Op::Add, a, negated_b?),
            (Op::Neg, _, Some((x, factor))) => {
                let factor = self.unary(Op::Neg, factor);
                self.apply(Op::Mul, x, factor)
            }
            (Op::Neg, ..) => negated_a?,
            (Op::Square | Op::Abs, ..) => self.unary(op, negated_a?),
            (Op::Mul, _, Some((x, factor))) if self.is_moderate(b) && self.is_moderate(factor) => {
                let factor = self.apply(Op::Mul, factor, b);
                self.apply(Op::Mul, x, factor)
            }
            (Op::Mul, ..) if self.is_constant(b) => {
                let (a, b) = (negated_a?, self.unary(Op::Neg, b));
                self.apply(Op::Mul, a, b)
            }
            (Op::Div, ..) if self.is_moderate(b) => {
                let one = self.literal(1.0);
                let reciprocal = self.apply(Op::Div, one, b);
                self.apply(Op::Mul, a, reciprocal)
            }
            _ => return None,
        })
    }

    fn is_constant(&self, value: Value) -> bool {
        matches!(self.instrs[value], Instr::Literal(_) | Instr::Data(_))
    }

    /// Whether `value` is a constant whose reciprocal and products stay within the range of f32.
    fn is_moderate(&self, value: Value) -> bool {
        let moderate = |x: &f64| *x == 0.0 || (1e-15..1e15).contains(&x.abs());
        match &self.instrs[value] {
            Instr::Literal(x) => moderate(x),
            Instr::Data(values) => values.iter().all(moderate),
            _ => false,
        }
    }

    fn at(&self, constant: Value, row: usize) -> f64 {
        self.instrs[constant].constant(row).expect("it is a constant")
    }

    fn as_literal(&self, value: Value) -> Option<f64> {
        if let Instr::Literal(literal) = self.instrs[value] { Some(literal) } else { None }
    }

    fn as_negation(&self, value: Value) -> Option<Value> {
        if let Instr::Apply(Op::Neg, a, _) = self.instrs[value] { Some(a) } else { None }
    }

    fn as_scaled(&self, value: Value) -> Option<(Value, Value)> {
        match self.instrs[value] {
            Instr::Apply(Op::Mul, a, b) if self.is_constant(b) => Some((a, b)),
            _ => None,
        }
    }
}

/// For each value of a body, whether one of `roots` is computed from it, or is it.
pub fn needed(body: &[Instr], roots: impl IntoIterator<Item = Value>) -> Vec<bool> {
    let mut live = vec![false; body.len()];
    roots.into_iter().for_each(|root| live[root] = true);
    for (index, instr) in body.iter().enumerate().rev() {
        if let (true, &Instr::Apply(_, a, b)) = (live[index], instr) {
            (live[a], live[b]) = (true, true);
        }
    }
    live
}

/// Equality that tells 0 from −0.
fn same(a: &Instr, b: &Instr) -> bool {
    match (a, b) {
        (Instr::Literal(a), Instr::Literal(b)) => a.to_bits() == b.to_bits(),
        _ => a == b,
    }
}
