//! Carrying a stored run on.
//!
//! Sampling goes on from its last checkpoint. Warm-up and the jobs of a population have none: they run
//! again from the seed, and come to the same.

use std::path::Path;
use std::sync::Mutex;

use super::folder::{self, Folder, ROOT, damaged};
use super::manifest::{State, readable};
use super::reader::{Part, Stored};
use super::writer::{LATEST, SETTINGS, START, Writer};
use super::{Field, Output, arrays};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::sampler::bookmark::{Bookmark, Recorder};
use crate::sampler::evidence::room_for_draws;
use crate::sampler::job::Task;
use crate::sampler::{BackendChoice, Hardware, Job, Processor, Run, Settings, Shard};
use crate::score::Score;

impl Job<'_> {
    /// Carries on the run of `model` at `path`. On the same back end it comes to the same draws as if it
    /// had never stopped.
    ///
    /// The run keeps its own settings, but for these if the job sets them: `draws`, `min_ess` and
    /// `max_seconds`, which lengthen it, and the back end, adapter, device and threads. With a `shard` the
    /// job resumes that one, and otherwise all in turn. Of an [`Output`] it takes the interval.
    pub fn resume(mut self, model: &Model, path: impl AsRef<Path>) -> Result<Run> {
        let (path, own) = (path.as_ref(), self.settings.shard);
        let stored = Stored::open(path)?;
        let count = stored.parts[0]
            .manifest
            .shard
            .filter(|_| stored.parts[0].path != path)
            .map(|shard| shard.count);
        match (own, count) {
            (None, None) => self.resume_part(model, &stored, None),
            (Some(own), Some(count)) if own.count == count => {
                self.resume_part(model, &stored, Some(own))
            }
            (None, Some(count)) => {
                for rank in 0..count {
                    self.resume_part(model, &stored, Some(Shard { rank, count, local_rank: 0 }))?;
                }
                Stored::open(path)?.summary()
            }
            (Some(own), _) => {
                let cause =
                    format!("{} ranks cannot resume a run of {}", own.count, count.unwrap_or(1));
                Err(Error::input(cause, "launch as many as it had, or a single process"))
            }
        }
    }

    /// [`Job::resume`] for a run of [`Job::diffuse`].
    pub fn resume_diffusion(self, score: &Score, path: impl AsRef<Path>) -> Result<Run> {
        self.resume(&score.model, path)
    }

    fn resume_part(&mut self, model: &Model, stored: &Stored, shard: Option<Shard>) -> Result<Run> {
        let (sibling, path) = (&stored.parts[0], &folder::part(&stored.path, shard));
        sibling.manifest.check(model)?;
        let interval =
            self.output.as_ref().map_or(Output::new(path).interval, |output| output.interval);
        let output = Output { interval, ..Output::new(&stored.path) };
        let load = |path: &Path| {
            folder::load::<Settings>(path, SETTINGS)?
                .ok_or_else(|| damaged(path, "its settings are missing"))
        };
        if !path.join(ROOT).exists() {
            // The rank died before it wrote anything.
            let (manifest, settings) =
                (&sibling.manifest, self.amend(Settings { shard, ..load(&sibling.path)? }));
            let keep = manifest.variables.iter().map(|field| field.name.clone()).collect();
            let output =
                Output { keep, overwrite: true, source: manifest.source.clone(), ..output };
            let writer = Writer::new(output, &manifest.task, model, &settings)?;
            return self.carry_on_with(writer, settings, &manifest.task, model, None);
        }
        let folder = Folder::lock(path)?;
        let (mut part, old) = (Part::open(path)?, load(path)?);
        let mut settings = self.amend(Settings { shard: shard.or(old.shard), ..old.clone() });
        let is_longer = (settings.draws, settings.min_ess) != (old.draws, old.min_ess)
            || self.settings.max_seconds.is_some();
        let (task, shown) = (part.manifest.task.clone(), part.manifest.run.draws);
        if !is_longer && part.manifest.state == State::Finished {
            return Stored::open(path)?.summary();
        } else if is_longer && !matches!(task, Task::Sample) {
            return Err(Error::input(
                "only a run of `sample` can be lengthened",
                "make a new run with more particles",
            ));
        }
        // Nothing is changed for a request that cannot be met.
        let own = settings.own_share()?.0;
        own.check(model)?;
        Processor::open(&own.hardware.for_model(model)?)?;
        let mut bookmark = match folder::load::<Bookmark>(path, LATEST)? {
            _ if part.manifest.run.chains == 0 => None,
            None => folder::load(path, START)?,
            latest => latest,
        };
        let draws = bookmark.as_ref().map_or(shown, |bookmark| bookmark.run.draws.max(shown));
        if bookmark.is_none() && shown > 0 {
            return Err(damaged(path, "its checkpoints are missing"));
        } else if settings.draws.is_some_and(|wanted| wanted < draws)
            && matches!(task, Task::Sample)
        {
            return Err(Error::input(
                format!("the run has {draws} draws a chain already"),
                "give `--draws` as the new total",
            ));
        }
        if part.manifest.run.chains > 0 {
            (part.manifest.run.history, part.manifest.run.variances) = arrays::tuning(path)?;
        }
        if let Some(bookmark) = &mut bookmark {
            let Bookmark { evidence, tuned, run, .. } = bookmark;
            let is_finished = part.manifest.state == State::Finished;
            if is_longer
                || shown > run.draws
                || evidence
                    .round
                    .is_some_and(|round| settings.draws.is_some_and(|wanted| wanted != round.most))
            {
                (evidence.round, evidence.least_draws) = (None, draws);
            }
            // Tuning again, or a move to f64, would throw away draws that the user has been given.
            if is_finished || shown > run.draws {
                (tuned.retunes, settings.hardware.precision) = (usize::MAX, run.precision);
            }
            (run.history, run.variances) =
                (part.manifest.run.history.clone(), part.manifest.run.variances.clone());
        }
        (part.manifest.state, part.manifest.settings) = (State::Unfinished, readable(&settings));
        folder.save(SETTINGS, &settings)?;
        arrays::describe(&folder, &part.manifest, Some(shown))?;
        let mut writer =
            Writer::reopen(output, folder, part.manifest.clone(), &settings, model, draws)?;
        if let Some(bookmark) = &mut bookmark {
            writer.commit(bookmark)?;
            refill(&part, model, &settings.own_share()?.0, bookmark)?;
        }
        self.carry_on_with(writer, settings, &task, model, bookmark)
    }

    fn carry_on_with(
        &mut self,
        writer: Writer,
        settings: Settings,
        task: &Task,
        model: &Model,
        bookmark: Option<Bookmark>,
    ) -> Result<Run> {
        self.hooks.recorder = Some(Mutex::new(Box::new(writer)));
        let run = self.hooks.run(&settings, task, model, bookmark);
        self.hooks.recorder = None;
        run
    }

    /// The stored settings, with what this job sets.
    fn amend(&self, stored: Settings) -> Settings {
        let Settings { draws, min_ess, max_seconds, hardware: ref own, .. } = self.settings;
        let is_chosen =
            own.backend != BackendChoice::Auto || own.adapter.is_some() || own.device.is_some();
        let (backend, adapter) = if is_chosen {
            (own.backend, own.adapter.clone())
        } else {
            (stored.hardware.backend, stored.hardware.adapter.clone())
        };
        Settings {
            draws: draws.or(stored.draws.filter(|_| min_ess.is_none())),
            min_ess: min_ess.or(stored.min_ess),
            max_seconds: max_seconds.or(stored.max_seconds),
            hardware: Hardware {
                backend,
                adapter,
                device: own.device.clone(),
                threads: own.threads,
                ..stored.hardware
            },
            ..stored
        }
    }
}

/// Gives a bookmark the draws that it left to the store.
fn refill(
    part: &Part,
    model: &Model,
    settings: &Settings,
    Bookmark { run, evidence, .. }: &mut Bookmark,
) -> Result<()> {
    let (fields, chains, names) = (&part.manifest.variables, run.chains, model.variable_names());
    // A longer run may hold more, unless some variables have been thinned for a shorter one.
    if run.draws == 0 || fields.iter().map(Field::len).sum::<usize>() == names.len() {
        evidence.draws = room_for_draws(names, chains, settings);
    }
    let (mut cursor, places) = (part.cursor(run.draws)?, Vec::from_iter(0..chains));
    let mut rows = vec![0.0; cursor.width() * chains];
    for draw in 0..run.draws {
        cursor.gather(draw, &places, &mut rows, chains)?;
        let mut rest = &rows[..];
        for field in fields {
            let own;
            (own, rest) = rest.split_at(field.len() * chains);
            evidence.draws.fill(field.range(), draw, own);
        }
    }
    Ok(())
}
