//! The buffers of constants that a shader reads, so that its text does not grow with the data.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::Matrix;

#[derive(Default)]
pub struct Pool {
    pub reals: Vec<f32>,
    pub quads: Vec<f32>,
    pub indices: Vec<u32>,
    /// Where each array starts, by its address: forward and reverse tables share a copy.
    starts: FxHashMap<usize, usize>,
    quad_starts: FxHashMap<usize, usize>,
    /// Keeps those addresses from being used again.
    lists: Vec<Arc<[u32]>>,
}

impl Pool {
    /// The start of `values` in `reals`. They belong to the program, which outlives the pool's use.
    pub fn reals(&mut self, values: &Arc<[f64]>) -> usize {
        *self.starts.entry(values.as_ptr().addr()).or_insert_with(|| {
            self.reals.extend(values.iter().map(|&value| value as f32));
            self.reals.len() - values.len()
        })
    }

    /// The first quad of `matrix`, whose rows are padded with zeros to whole quads.
    pub fn quads(&mut self, matrix: &Matrix) -> usize {
        *self.quad_starts.entry(matrix.values.as_ptr().addr()).or_insert_with(|| {
            let first = self.quads.len() / 4;
            for row in matrix.values.chunks(matrix.columns) {
                self.quads.extend(row.iter().map(|&value| value as f32));
                self.quads.resize(self.quads.len().next_multiple_of(4), 0.0);
            }
            first
        })
    }

    /// The start of `list` in `indices`.
    pub fn list(&mut self, list: &Arc<[u32]>) -> usize {
        *self.starts.entry(list.as_ptr().addr()).or_insert_with(|| {
            self.lists.push(list.clone());
            self.indices.extend_from_slice(list);
            self.indices.len() - list.len()
        })
    }
}
