//! Storing draws as they come. A chunk holds all chains for some draws, and is written while the next fills.

use std::ops::Range;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Output;
use super::arrays::{self, POSTERIOR, STATS, Series, TUNING};
use super::chunk::Chunk;
use super::fields::{Field, fields, name_arrays};
use super::folder::{self, Folder, unwritable};
use super::manifest::{Manifest, State};
use crate::diagnostics::significant;
use crate::error::Result;
use crate::model::Model;
use crate::sampler::bookmark::{Bookmark, Recorder};
use crate::sampler::job::Task;
use crate::sampler::{Run, Settings};

/// The private files: the settings, the state at draw 0, and the latest state.
pub const SETTINGS: &str = "settings";
pub const START: &str = "start";
pub const LATEST: &str = "checkpoint";

/// In a finished shard, the name and the quantiles of each checked variable that is not stored.
pub const LEFT_OUT: &str = "left-out";

/// The chunks of all arrays for the same draws take at most this, unless one draw has more. Shards share
/// it, down to the second, since a reader holds a chunk of each.
const CHUNK_BYTES: usize = 32 << 20;
const LEAST_CHUNK_BYTES: usize = 1 << 20;

/// A chunk takes its full size on disk from its first draw on.
const USUAL_CHUNK_DRAWS: usize = 256;
const LEAST_CHUNK_DRAWS: usize = 64;

/// The time between checkpoints is at least this many times what one takes.
const SPACING: u32 = 20;

/// The chunk of each series.
type Chunks = Vec<Chunk>;

pub struct Writer {
    output: Output,
    settings: Settings,
    manifest: Manifest,
    /// The number of the model's variables.
    width: usize,
    folder: Option<Arc<Folder>>,
    series: Arc<[Series]>,
    chunks: Chunks,
    /// The draws that `chunks` reach. Earlier ones that come again are not written again.
    draws: usize,
    families: Vec<u32>,
    writing: Option<JoinHandle<Result<Chunks>>>,
    due: Instant,
}

impl Writer {
    /// For a new run. Nothing is written before `open`.
    pub fn new(output: Output, task: &Task, model: &Model, settings: &Settings) -> Result<Self> {
        folder::check_free(&output.path, settings.shard, output.overwrite)?;
        let variables = fields(model.variable_names(), &output.keep)?;
        let manifest = Manifest::new(task, model, settings, variables, output.source.clone())?;
        Ok(Self::of(output, settings, manifest, model))
    }

    fn of(output: Output, settings: &Settings, manifest: Manifest, model: &Model) -> Self {
        Self {
            due: Instant::now() + output.interval,
            output,
            settings: settings.clone(),
            manifest,
            width: model.variable_names().len(),
            folder: None,
            series: Arc::new([]),
            chunks: Vec::new(),
            draws: 0,
            families: Vec::new(),
            writing: None,
        }
    }

    /// For a run that has so many `draws` on disk.
    pub fn reopen(
        output: Output,
        folder: Folder,
        manifest: Manifest,
        settings: &Settings,
        model: &Model,
        draws: usize,
    ) -> Result<Self> {
        let mut writer = Self::of(output, settings, manifest, model);
        let (path, each) = (folder.path.clone(), writer.manifest.chunk_draws);
        (writer.folder, writer.draws) = (Some(folder.into()), draws);
        writer.prepare()?;
        if !draws.is_multiple_of(each) {
            let stored = arrays::series(&path, &writer.manifest, draws)?;
            for (chunk, series) in writer.chunks.iter_mut().zip(stored) {
                chunk.numbers().copy_from_slice(&series.read(&path, draws / each)?);
            }
        }
        Ok(writer)
    }

    fn folder(&self) -> &Arc<Folder> {
        self.folder.as_ref().expect("a run is opened before it is written")
    }

    fn prepare(&mut self) -> Result<()> {
        self.series = arrays::writable_series(self.folder(), &self.manifest)?.into();
        self.chunks = self.blank()?;
        Ok(())
    }

    fn blank(&self) -> Result<Chunks> {
        let rows = self.manifest.run.chains * self.manifest.chunk_draws;
        let chunks = self.series.iter().map(|series| Chunk::new(rows * series.width));
        chunks
            .collect::<std::io::Result<_>>()
            .map_err(|error| unwritable(&self.folder().path, error))
    }

    /// Waits for the chunks on their way to the disk, and returns their memory.
    fn settle(&mut self) -> Result<Option<Chunks>> {
        let writing = self.writing.take();
        writing
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .transpose()
    }

    fn write_full(&mut self) -> Result<()> {
        let spare = self.settle()?.map_or_else(|| self.blank(), Ok)?;
        let full = std::mem::replace(&mut self.chunks, spare);
        let (series, folder) = (self.series.clone(), self.folder().clone());
        let index = self.draws / self.manifest.chunk_draws - 1;
        self.writing = Some(std::thread::spawn(move || {
            series
                .iter()
                .zip(&full)
                .try_for_each(|(series, chunk)| series.write(&folder, index, chunk))?;
            Ok(full)
        }));
        Ok(())
    }

    /// Puts all draws so far on the disk.
    fn flush(&mut self) -> Result<()> {
        self.settle()?;
        let (each, folder) = (self.manifest.chunk_draws, self.folder().clone());
        let (index, filled) = (self.draws / each, self.draws % each);
        if filled == 0 || self.draws == self.manifest.run.draws {
            return Ok(());
        }
        self.series.par_iter().zip(&mut self.chunks).try_for_each(|(series, chunk)| {
            chunk
                .numbers()
                .chunks_mut(each * series.width)
                .for_each(|chain| chain[filled * series.width..].fill(f64::NAN));
            series.write(&folder, index, chunk)
        })
    }

    /// Shows `run`, whose draws are on the disk. With none `before`, its tuning is new.
    fn show(&mut self, run: &Run, state: State, before: Option<usize>) -> Result<()> {
        (self.manifest.run, self.manifest.state) = (run.bare(), state);
        arrays::describe(self.folder(), &self.manifest, before)
    }

    fn stored_width(&self) -> usize {
        self.manifest.variables.iter().map(Field::len).sum()
    }
}

impl Recorder for Writer {
    fn open(&mut self) -> Result<()> {
        if self.folder.is_none() {
            let Output { path, overwrite, .. } = &self.output;
            let folder = Folder::lock(&folder::part(path, self.settings.shard))?;
            if !overwrite {
                folder::check_free(path, self.settings.shard, false)?;
            }
            folder.clear()?;
            name_arrays(&mut self.manifest.variables, folder.private("LOCK").exists());
            folder.save(SETTINGS, &self.settings)?;
            arrays::describe(&folder, &self.manifest, None)?;
            self.folder = Some(folder.into());
        }
        Ok(())
    }

    fn begin(&mut self, run: &Run) -> Result<()> {
        self.settle()?;
        let (folder, is_first) = (self.folder().clone(), self.manifest.run.chains == 0);
        if !is_first {
            self.show(&Run { chains: 0, draws: 0, ..run.bare() }, State::Unfinished, Some(0))?;
        }
        let older = [LATEST, START].map(|name| folder.private(name));
        older
            .into_iter()
            .chain([POSTERIOR, STATS, TUNING].map(|name| folder.path.join(name)))
            .try_for_each(|old| folder.remove(&old))?;
        let bytes = size_of::<f64>() * run.chains * (self.stored_width() + 1);
        let room = (CHUNK_BYTES / self.settings.shard.map_or(1, |shard| shard.count))
            .max(LEAST_CHUNK_BYTES);
        let planned =
            if run.sampler.is_population() { Some(run.draws) } else { self.settings.draws };
        let least = if run.sampler.is_population() { 1 } else { LEAST_CHUNK_DRAWS };
        let most = (room / bytes).max(1);
        // Chunks of even length leave the least padding.
        self.manifest.chunk_draws = planned
            .map_or(USUAL_CHUNK_DRAWS, |draws| draws.div_ceil(draws.div_ceil(most)).max(least))
            .min(most);
        if is_first {
            let size = significant((bytes * planned.unwrap_or(1000)) as f64 / 1e6, 2);
            let scope = if planned.is_some() { "" } else { " for each 1,000 draws a chain" };
            log::info!("note: {} will take about {size} MB{scope}", folder.path.display());
        }
        (self.draws, self.families) = (0, run.families.clone());
        self.show(&Run { draws: 0, ..run.bare() }, State::Unfinished, None)?;
        self.prepare()
    }

    fn push(&mut self, first_draw: usize, values: &[f64], log_densities: &[f64]) -> Result<()> {
        let (chains, each) = (self.manifest.run.chains, self.manifest.chunk_draws);
        for (draw, log_densities) in
            log_densities.chunks(chains).enumerate().skip(self.draws.saturating_sub(first_draw))
        {
            let values = &values[draw * self.width * chains..];
            let families =
                self.families.iter().skip(draw).step_by((self.families.len() / chains).max(1));
            let families = Vec::from_iter(families.map(|&family| f64::from(family)));
            let variables = self
                .manifest
                .variables
                .iter()
                .map(|field| &values[field.first * chains..][..field.len() * chains]);
            for (chunk, rows) in
                self.chunks.iter_mut().zip(variables.chain([log_densities, &families]))
            {
                chunk.put(rows, chains, each, self.draws % each);
            }
            self.draws += 1;
            if self.draws.is_multiple_of(each) {
                self.write_full()?;
            }
        }
        Ok(())
    }

    fn stored(&self) -> Vec<Range<usize>> {
        self.manifest.variables.iter().map(Field::range).collect()
    }

    fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    fn commit(&mut self, bookmark: &Bookmark) -> Result<()> {
        self.settle()?;
        let (started, draws) = (Instant::now(), bookmark.run.draws);
        self.flush()?;
        self.folder().save(if draws == 0 { START } else { LATEST }, bookmark)?;
        if draws > self.manifest.run.draws {
            self.show(&bookmark.run, State::Unfinished, Some(self.manifest.run.draws))?;
        }
        let pause = if self.output.interval.is_zero() {
            Duration::ZERO
        } else {
            SPACING * started.elapsed()
        };
        self.due = Instant::now() + self.output.interval.max(pause);
        Ok(())
    }

    fn finish(&mut self, run: &Run) -> Result<()> {
        self.flush()?;
        if self.settings.shard.is_some() && self.stored_width() < self.width {
            let stored = self.stored();
            let checked = run.variables.iter().take(self.manifest.checked).enumerate();
            let left_out =
                checked.filter(|(index, _)| stored.iter().all(|range| !range.contains(index)));
            let quantiles = left_out.map(|(_, own)| (&own.name, [own.q5, own.q50, own.q95]));
            self.folder().save(LEFT_OUT, &Vec::from_iter(quantiles))?;
        }
        if run.draws >= self.manifest.run.draws {
            self.show(run, State::Finished, Some(self.manifest.run.draws))?;
        }
        // It holds draws of the variables that were left out, to save room.
        if self.stored_width() < self.width {
            self.folder().remove(&self.folder().private(LATEST))?;
        }
        self.folder().remove(&self.folder().staging())
    }
}

impl Drop for Writer {
    /// The lock must outlast the last write.
    fn drop(&mut self) {
        drop(self.settle());
    }
}
