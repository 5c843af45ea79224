//! Running a program at given points, outside any chain.

use rayon::prelude::*;

use super::code::Code;
use crate::error::{Error, Result};
use crate::ir::Program;
use crate::ir::graph::Site;
use crate::math::row::{Float, Row, TILE};
use crate::model::Model;

impl Model {
    /// The log density and its gradient at an unconstrained point, in f64.
    ///
    /// The density includes the Jacobian and every normalising constant. It is not finite where
    /// the model rejects the point. A WGSL model needs [`evaluate`](crate::evaluate), with a GPU.
    pub fn evaluate(&self, point: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.check_point(point)?;
        if self.density.user_shader().is_some() {
            return Err(Error::input("a WGSL model has no CPU form", "use `langevin::evaluate`"));
        }
        let (log_density, gradient) = evaluate::<f64>(&self.density, &[point]).remove(0);
        Ok((log_density + self.density.offset, gradient))
    }

    pub(super) fn check_point(&self, point: &[f64]) -> Result<()> {
        (point.len() == self.dim()).then_some(()).ok_or_else(|| {
            let cause = format!("the point has {} coordinates", point.len());
            Error::input(cause, format!("give {} unconstrained coordinates", self.dim()))
        })
    }
}

/// Result `index` of a program of values, at each of the points that lie one after another.
pub fn results(program: &Program, positions: &[f64], index: usize) -> Vec<f64> {
    let points: Vec<&[f64]> = positions.chunks(program.dim).collect();
    each::<f64, _>(program, &points, |memory, lane| {
        memory[program.results as usize + index].0[lane]
    })
}

/// The log density, less the program's offset, and the gradient at each point.
pub fn evaluate<T: Float>(program: &Program, points: &[&[f64]]) -> Vec<(f64, Vec<f64>)> {
    each::<T, _>(program, points, |memory, lane| {
        let gradient = &memory[program.results as usize..][..program.dim];
        let log_density = memory[program.log_density() as usize].0[lane].to_f64();
        (log_density, gradient.iter().map(|row| row.0[lane].to_f64()).collect())
    })
}

/// The whole log density at each of the points that lie one after another.
pub fn log_densities(program: &Program, positions: &[f64]) -> Vec<f64> {
    let (points, slot) = (Vec::from_iter(positions.chunks(program.dim)), program.log_density());
    each::<f64, _>(program, &points, |memory, lane| memory[slot as usize].0[lane] + program.offset)
}

/// What `read` finds in each point's lane, once the program has run.
fn each<T: Float, R: Send>(
    program: &Program,
    points: &[&[f64]],
    read: impl Fn(&[Row<T>], usize) -> R + Sync,
) -> Vec<R> {
    let code = Code::<T>::new(program);
    let tile = |memory: &mut Vec<Row<T>>, points: &[&[f64]]| {
        for (i, row) in memory[..program.dim].iter_mut().enumerate() {
            row.0.iter_mut().zip(points).for_each(|(lane, point)| *lane = T::of(point[i]));
        }
        code.evaluate(memory);
        (0..points.len()).map(|lane| read(memory, lane)).collect::<Vec<_>>()
    };
    points.par_chunks(TILE).map_init(|| code.memory(), tile).flatten_iter().collect()
}

/// What is first found not to be finite at a point.
pub enum Fault {
    LogDensity(Site),
    /// The derivative in this coordinate.
    Gradient(Site, usize),
}

/// Runs a log density's program table by table, to find the one that spoils `point`.
pub fn find_fault<T: Float>(program: &Program, point: &[f64]) -> Option<Fault> {
    let code = Code::<T>::new(program);
    let mut memory = code.memory();
    memory.iter_mut().zip(point).for_each(|(row, &x)| *row = Row::splat(T::of(x)));
    let is_spoilt = |row: &Row<T>| !row.0[0].to_f64().is_finite();
    let mut fault = None;
    for runs in code.runs.chunk_by(|a, b| a.table == b.table) {
        code.run(runs, &mut memory, Default::default());
        let site = code.routines[runs[0].table].site;
        if is_spoilt(&memory[program.log_density() as usize]) {
            return Some(Fault::LogDensity(site));
        }
        let gradient = &memory[program.results as usize..][..program.dim];
        fault = fault.or_else(|| Some(Fault::Gradient(site, gradient.iter().position(is_spoilt)?)));
    }
    fault
}
