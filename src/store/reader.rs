//! Opening a stored run, and reading its draws a chunk at a time.

use std::path::{Path, PathBuf};

use ndarray::{ArrayD, ArrayView3, s};
use rayon::prelude::*;

use super::arrays::{self, Series};
use super::fields::Field;
use super::folder::{self, ROOT};
use super::manifest::Manifest;
use crate::error::{Error, Result};
use crate::sampler::Sampler;

/// The settings that shards of one run need not share. With no `--seed`, each draws its own.
const MAY_DIFFER: [&str; 6] = ["hardware", "shard", "seed", "draws", "min_ess", "max_seconds"];

/// A run on disk, as it stood when it was opened. Its shards count as one run, of the draws that all have.
pub struct Stored {
    pub(super) path: PathBuf,
    pub(super) parts: Vec<Part>,
}

/// A whole run, or one shard.
pub(super) struct Part {
    pub path: PathBuf,
    pub manifest: Manifest,
}

/// Reads a part's draws, and keeps the last chunk of each series.
pub(super) struct Cursor<'a> {
    part: &'a Part,
    series: Vec<Series>,
    chunks: Vec<Vec<f64>>,
    index: Option<usize>,
}

impl Stored {
    /// Opens the run at `path`, whether it has finished or not.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut paths = folder::shards(path);
        paths.retain(|shard| shard.join(ROOT).exists());
        let first = Part::open(paths.first().map_or(path, PathBuf::as_path))?;
        // Ranks past the count are left from an earlier, larger run.
        let (count, mut parts) = (first.manifest.shard.map_or(1, |shard| shard.count), vec![first]);
        for path in paths.iter().skip(1) {
            let (part, first) = (Part::open(path)?, &parts[0].manifest);
            if part.manifest.shard.is_some_and(|shard| shard.rank >= count) {
                continue;
            }
            let identity = |own: &Manifest| {
                let kept = Vec::from_iter(own.variables.iter().map(|field| field.name.clone()));
                let mut target = own.settings.as_object().cloned().unwrap_or_default();
                target.retain(|key, _| !MAY_DIFFER.contains(&key.as_str()));
                (
                    own.model_sha256.clone(),
                    own.data_sha256.clone(),
                    own.shard.map(|shard| shard.count),
                    kept,
                    target,
                    serde_json::json!(own.task),
                )
            };
            let is_in_place = |part: &Part| {
                part.manifest.shard.map(|shard| shard.rank) == folder::rank(&part.path)
            };
            if identity(&part.manifest) != identity(first)
                || !is_in_place(&part)
                || !is_in_place(&parts[0])
            {
                let cause = format!(
                    "{} and {} are of different runs",
                    parts[0].path.display(),
                    path.display()
                );
                return Err(Error::input(cause, "keep only the shards of one"));
            }
            parts.push(part);
        }
        Ok(Self { path: path.into(), parts })
    }

    /// What [`Output::source`](crate::Output::source) was.
    pub fn source(&self) -> &serde_json::Value {
        &self.manifest().source
    }

    /// The method of the run.
    pub fn sampler(&self) -> Sampler {
        self.manifest().run.sampler
    }

    /// The number of chains. It is 0 during warm-up.
    pub fn chains(&self) -> usize {
        self.started().map(|part| part.manifest.run.chains).sum()
    }

    /// The number of draws a chain.
    pub fn draws(&self) -> usize {
        self.started().map(|part| part.manifest.run.draws).min().unwrap_or(0)
    }

    /// The names of the stored scalars.
    pub fn variable_names(&self) -> Vec<String> {
        self.fields().iter().flat_map(Field::names).collect()
    }

    /// Every draw of the variable `name`, by chain, draw and its own indices.
    pub fn read(&self, name: &str) -> Result<ArrayD<f64>> {
        let Some(index) = self.fields().iter().position(|field| field.name == name) else {
            return Err(Error::input(
                format!("the run has no variable `{name}`"),
                "name a stored one, without indices",
            ));
        };
        let (field, draws, mut first) = (&self.fields()[index], self.draws(), 0);
        let mut all = ndarray::Array3::zeros((self.chains(), draws, field.len()));
        for part in self.started() {
            let (mut cursor, chains) =
                (part.cursor(part.manifest.run.draws)?, part.manifest.run.chains);
            cursor.series = vec![cursor.series.swap_remove(index)];
            for start in (0..draws).step_by(part.manifest.chunk_draws) {
                let end = draws.min(start + part.manifest.chunk_draws);
                all.slice_mut(s![first..first + chains, start..end, ..])
                    .assign(&cursor.views(start..end)?[0]);
            }
            first += chains;
        }
        Ok(all
            .into_shape_with_order([&[first, draws], &field.shape[..]].concat())
            .expect("the sizes agree"))
    }

    pub(crate) fn fields(&self) -> &[Field] {
        &self.manifest().variables
    }

    pub(super) fn manifest(&self) -> &Manifest {
        &self.started().next().unwrap_or(&self.parts[0]).manifest
    }

    /// The parts that have draws.
    pub(super) fn started(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.manifest.run.draws > 0)
    }
}

impl Part {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), manifest: Manifest::read(path)? })
    }

    /// For its first so many `draws`.
    pub fn cursor(&self, draws: usize) -> Result<Cursor<'_>> {
        let series = arrays::series(&self.path, &self.manifest, draws)?;
        Ok(Cursor { part: self, series, chunks: Vec::new(), index: None })
    }
}

impl Cursor<'_> {
    /// Each series by chain, draw and element, for `draws` that lie within one chunk.
    pub fn views(&mut self, draws: std::ops::Range<usize>) -> Result<Vec<ArrayView3<'_, f64>>> {
        let Part { path, manifest: Manifest { run, chunk_draws: each, .. } } = self.part;
        let index = draws.start / each;
        if self.index != Some(index) {
            self.chunks.clear();
            self.chunks = self
                .series
                .par_iter()
                .map(|series| series.read(path, index))
                .collect::<Result<_>>()?;
            self.index = Some(index);
        }
        let within = draws.start - index * each..draws.end - index * each;
        let views = self.series.iter().zip(&self.chunks).map(|(series, chunk)| {
            let whole = ArrayView3::from_shape((run.chains, *each, series.width), chunk)
                .expect("zarrs checks a chunk's size");
            whole.slice_move(s![.., within.clone(), ..])
        });
        Ok(views.collect())
    }

    /// Puts one draw in `rows`, by element of each series and then chain. Chain `i` goes to `places[i]`.
    pub fn gather(
        &mut self,
        draw: usize,
        places: &[usize],
        rows: &mut [f64],
        chains: usize,
    ) -> Result<()> {
        const STRIPE: usize = 16;
        let mut rows = rows;
        for view in self.views(draw..draw + 1)? {
            let own;
            (own, rows) = rows.split_at_mut(view.dim().2 * chains);
            let lines: Vec<&[f64]> = (0..places.len())
                .map(|chain| {
                    view.slice_move(s![chain, 0, ..]).to_slice().expect("it is contiguous")
                })
                .collect();
            own.par_chunks_mut(STRIPE * chains)
                .enumerate()
                .with_min_len((1 << 16) / (STRIPE * chains) + 1)
                .for_each(|(index, stripe)| {
                    for (line, &place) in lines.iter().zip(places) {
                        stripe
                            .chunks_exact_mut(chains)
                            .zip(&line[index * STRIPE..])
                            .for_each(|(row, &value)| row[place] = value);
                    }
                });
        }
        Ok(())
    }

    /// The numbers that `gather` gives for each chain.
    pub fn width(&self) -> usize {
        self.series.iter().map(|series| series.width).sum()
    }
}
