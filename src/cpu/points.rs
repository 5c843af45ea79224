//! Running a program at given points, outside any chain.

use rayon::prelude::*;

use super::code::Code;
use crate::ir::Program;
use crate::ir::graph::Site;
use crate::math::row::{Float, Row, TILE};
use crate::model::Model;

impl Model {
    /// The log density and its gradient at an unconstrained point, in f64.
    ///
    /// The density includes the Jacobian and every normalising constant. It is not finite where
    /// the model rejects the point.
    ///
    /// # Panics
    ///
    /// If `point` does not have [`Model::dim`] coordinates.
    pub fn evaluate(&self, point: &[f64]) -> (f64, Vec<f64>) {
        assert_eq!(point.len(), self.dim(), "the point has the wrong number of coordinates");
        let (log_density, gradient) = evaluate::<f64>(&self.density, &[point]).remove(0);
        (log_density + self.density.offset, gradient)
    }
}

/// The log density, less the program's offset, and the gradient at each point.
pub fn evaluate<T: Float>(program: &Program, points: &[&[f64]]) -> Vec<(f64, Vec<f64>)> {
    let code = Code::<T>::new(program);
    let tile = |memory: &mut Vec<Row<T>>, points: &[&[f64]]| {
        for (i, row) in memory[..program.dim].iter_mut().enumerate() {
            row.0.iter_mut().zip(points).for_each(|(lane, point)| *lane = T::of(point[i]));
        }
        code.evaluate(memory);
        let gradient = &memory[program.results as usize..][..program.dim];
        let result = |lane: usize| {
            let log_density = memory[program.log_density() as usize].0[lane].to_f64();
            (log_density, gradient.iter().map(|row| row.0[lane].to_f64()).collect())
        };
        (0..points.len()).map(result).collect::<Vec<_>>()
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
