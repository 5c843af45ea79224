//! Estimating a gradient from a minibatch of the observations.
//!
//! The observations are the rows of the sums in the log density that read data. A sum whose rows each
//! have a parameter of their own is a prior, and stays whole, as does all that the rows share.

use super::body::Body;
use super::program::{Address, Effect, Instr, Program, Stage, Table};

impl Program {
    /// The program that draws about `size` observations with replacement, or why there is none.
    pub fn minibatched(&self, size: usize) -> Result<Self, &'static str> {
        let mut program = self
            .draft
            .as_ref()
            .ok_or("a hand-written gradient shows no observations")?
            .gradient(false);
        let rows: Vec<usize> =
            program.stages.iter().map(|stage| program.observations(stage)).collect();
        let total: usize = rows.iter().sum();
        let is_long = |stage: &Stage| match stage {
            Stage::Sweep { runs, .. } => {
                2 * runs.iter().map(|run| run.rows.len()).sum::<usize>() > total
            }
            _ => false,
        };
        if program.stages.iter().any(is_long) {
            return Err(
                "the model has a recurrence, in which each observation needs all those before it",
            );
        } else if total == 0 {
            return Err("the model has no sum over observations");
        }
        let mut first = 0;
        for (stage, rows) in program.stages.iter_mut().zip(rows) {
            // A small sum beside the main one costs little, and would add much noise.
            if rows > size || 10 * rows >= total {
                let count = (size * rows).div_ceil(total);
                *stage = Stage::Batch {
                    table: scaled(&stage.tables()[0], rows as f64 / count as f64),
                    count,
                    first,
                };
                first += count;
            }
        }
        Ok(program)
    }

    /// The rows of `stage`, if they are observations.
    fn observations(&self, stage: &Stage) -> usize {
        let Stage::Map(table) = stage else { return 0 };
        let is_term = |effect: &Effect| *effect.address() == Address::Fixed(self.log_density());
        let is_data = |instr: &Instr| {
            matches!(instr, Instr::Data(_) | Instr::Dot(..) | Instr::Load(Address::Listed { .. }))
        };
        let is_own = |instr: &Instr| matches!(instr, Instr::Load(Address::Strided { first, .. }) if (*first as usize) < self.dim);
        let counts = table.effects.iter().any(is_term)
            && table.body.iter().any(is_data)
            && !table.body.iter().any(is_own);
        if counts && table.rows > 1 { table.rows } else { 0 }
    }
}

/// The table with all that it adds times `factor`, and its strides listed.
fn scaled(table: &Table, factor: f64) -> Table {
    let mut body = Body::of(table);
    let effects =
        table.effects.iter().map(|effect| effect.of(body.scale(effect.value(), factor))).collect();
    let mut scaled = body.finish(effects, table.site);
    scaled.readdress(|address| match address {
        Address::Strided { .. } => Address::Listed {
            offset: 0,
            slots: (0..table.rows).map(|row| address.at(row)).collect(),
        },
        other => other.clone(),
    });
    scaled
}
