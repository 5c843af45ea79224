//! Arithmetic on whole log densities, with their gradients.

use super::body::Body;
use super::op::Op;
use super::program::{Address, Effect, Instr, Program, Slot, Stage, Value};

impl Program {
    /// The log density times `factor`. The factor is data, so one shader serves for any.
    pub fn scaled(mut self, factor: f64) -> Self {
        for (first, rows) in self.outputs() {
            self.append(rows, Effect::Store, first, |body| {
                let factor = body.push(Instr::Data(vec![factor; rows].into()));
                let loaded = load_scaled(body, first, 1.0);
                body.apply(Op::Mul, loaded, factor)
            });
        }
        Self { offset: factor * self.offset, ..self }
    }

    /// The sum of two log densities of the same coordinates.
    pub fn plus(self, other: &Self) -> Self {
        self.with(other, 1.0, |body| load_scaled(body, 0, 1.0))
    }

    /// The log density where `sign` times result `index` of `values` is above `level`, and NaN elsewhere.
    /// The level is data, so one shader serves for any.
    pub fn above(mut self, values: &Self, index: usize, sign: f64, level: f64) -> Self {
        let shift = self.include(values, |body| load_scaled(body, 0, 1.0));
        self.append(1, Effect::Add, self.log_density(), |body| {
            let value = load_scaled(body, shift + values.results + index as Slot, sign);
            let (level, zero) = (body.push(Instr::Data([level].into())), body.literal(0.0));
            let is_above = body.apply(Op::Less, level, value);
            body.apply(Op::Provided, zero, is_above)
        });
        self
    }

    /// A minibatch's estimate less that from the same rows at `anchor`, plus the true `gradient` there
    /// (Baker, Fearnhead, Fox and Nemeth 2019).
    pub fn anchored(&self, anchor: &[f64], gradient: &[f64]) -> Self {
        let mut program = self.clone().with(self, -1.0, |body| body.data(anchor.to_vec()));
        program.append(self.dim, Effect::Add, self.results, |body| body.data(gradient.to_vec()));
        program
    }

    /// Adds `weight` times `other`, from the position that `input` gives.
    fn with(mut self, other: &Self, weight: f64, input: impl FnOnce(&mut Body) -> Value) -> Self {
        let shift = self.include(other, input);
        for ((to, rows), (from, _)) in self.outputs().into_iter().zip(other.outputs()) {
            self.append(rows, Effect::Add, to, |body| load_scaled(body, shift + from, weight));
        }
        Self { offset: self.offset + weight * other.offset, ..self }
    }

    /// Runs `other` too, in slots of its own, and returns the first of them.
    fn include(&mut self, other: &Self, input: impl FnOnce(&mut Body) -> Value) -> Slot {
        let shift = self.slots as Slot;
        self.append(self.dim, Effect::Store, shift, input);
        for mut stage in other.stages.iter().cloned() {
            for table in stage.tables_mut() {
                table.readdress(|address| address.shifted(shift));
                table.site = 0;
            }
            if let Stage::Call(call) = &mut stage {
                call.first += shift;
            }
            self.stages.push(stage);
        }
        self.slots += other.slots;
        shift
    }

    /// The first slot and the length of the log density, and of the gradient.
    fn outputs(&self) -> [(Slot, usize); 2] {
        [(self.log_density(), 1), (self.results, self.dim)]
    }

    /// A last stage, with this `effect` on consecutive slots.
    fn append(
        &mut self,
        rows: usize,
        effect: fn(Address, Value) -> Effect,
        first: Slot,
        value: impl FnOnce(&mut Body) -> Value,
    ) {
        let mut body = Body::new(rows, true);
        let effects = vec![effect(Address::Strided { first, stride: 1 }, value(&mut body))];
        self.stages.push(Stage::Map(body.finish(effects, 0)));
    }
}

fn load_scaled(body: &mut Body, first: Slot, factor: f64) -> Value {
    let loaded = body.push(Instr::Load(Address::Strided { first, stride: 1 }));
    body.scale(loaded, factor)
}
