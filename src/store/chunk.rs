//! The memory of a chunk that is being filled. It starts on a page, so that it can go to the disk with no copy.

use std::io;
use std::sync::Arc;

use memmap2::MmapMut;
use rayon::prelude::*;

/// The chains that are transposed together, so that each cache line is read once.
const STRIPE: usize = 16;

/// Numbers by chain, draw and element. Clones share them, and are held only while it is written.
#[derive(Clone)]
pub struct Chunk(Arc<MmapMut>);

impl Chunk {
    pub fn new(numbers: usize) -> io::Result<Self> {
        let memory = MmapMut::map_anon(numbers * size_of::<f64>())?;
        // A draw touches every chain's part, and so as many small pages. It is only advice.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self(memory.into()))
    }

    pub fn numbers(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(Arc::get_mut(&mut self.0).expect("its write has ended"))
    }

    /// Puts `rows`, by element and then chain, at one `draw` of so many `draws`.
    pub fn put(&mut self, rows: &[f64], chains: usize, draws: usize, draw: usize) {
        let width = rows.len() / chains;
        let stripe = |(index, stripe): (usize, &mut [f64])| {
            let columns = |element: usize| &rows[element * chains + index * STRIPE..];
            // Each chain gets a whole cache line at a time.
            for first in (0..width / 8).map(|line| 8 * line) {
                let lines: [&[f64]; 8] = std::array::from_fn(|i| columns(first + i));
                for (own, chain) in stripe.chunks_exact_mut(draws * width).enumerate() {
                    chain[draw * width + first..][..8]
                        .copy_from_slice(&lines.map(|line| line[own]));
                }
            }
            for element in width / 8 * 8..width {
                for (chain, &value) in stripe.chunks_exact_mut(draws * width).zip(columns(element))
                {
                    chain[draw * width + element] = value;
                }
            }
        };
        let stripes = self.numbers().par_chunks_mut(STRIPE * draws * width).enumerate();
        stripes.with_min_len((1 << 16) / (STRIPE * width) + 1).for_each(stripe);
    }
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
