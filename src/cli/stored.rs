//! `langevin summary`, `report`, `export` and `resume`.

use std::path::Path;
use std::time::Instant;

use langevin::{Error, Format, Hardware, Output, Result, Sampler, Settings, Shard, Stored};

use super::args::{FileArgs, ResumeArgs, interval};
use super::source::Source;
use super::{Printed, jobs, terminal};

pub fn summary(path: &Path, json: bool) -> Result<Printed> {
    Ok(jobs::print(&Stored::open(path)?.summary()?, json))
}

pub fn report(path: &Path, to: &FileArgs) -> Result<Printed> {
    Ok(written(to, &open_for(path, to)?.report(&to.output, to.overwrite)?.problems))
}

pub fn export(path: &Path, format: Format, to: &FileArgs) -> Result<Printed> {
    let stored = open_for(path, to)?;
    stored.export(format, &to.output, to.overwrite)?;
    Ok(written(to, &stored.problems()?))
}

fn source(stored: &Stored) -> Source {
    serde_json::from_value(stored.source().clone()).unwrap_or_default()
}

/// Opens a run, unless what is to be written would replace its model or its data.
fn open_for(path: &Path, to: &FileArgs) -> Result<Stored> {
    let stored = Stored::open(path)?;
    let Source { model, data, .. } = source(&stored);
    let mut inputs =
        data.into_iter().chain([model.into()]).filter_map(|file| file.canonicalize().ok());
    if to.output.canonicalize().is_ok_and(|output| inputs.any(|input| input == output)) {
        let cause = format!("{} is the run's own model or data", to.output.display());
        return Err(Error::input(cause, "name another `--output`"));
    }
    Ok(stored)
}

fn written(to: &FileArgs, problems: &[String]) -> Printed {
    terminal::say(format!("note: {} was written", to.output.display()));
    problems.iter().for_each(|problem| terminal::say(format!("problem: {problem}")));
    Printed { text: String::new(), is_trusted: problems.is_empty() }
}

pub fn resume(args: &ResumeArgs) -> Result<Printed> {
    let ResumeArgs { ref run, draws, min_ess, max_seconds, backend, threads, .. } = *args;
    let (start, stored) = (Instant::now(), Stored::open(run)?);
    let mut source = source(&stored);
    source.model = args.model.clone().unwrap_or(source.model);
    if !args.data.is_empty() {
        source.data = args.data.clone();
    }
    if !args.bind.is_empty() {
        source.bind = args.bind.clone();
    }
    if source.model.is_empty() {
        return Err(Error::input(
            "a program made this run, and it names no model",
            "give `--model` and any `--data`",
        ));
    }
    let hardware =
        Hardware { backend, threads, adapter: args.adapter.clone(), ..Hardware::default() };
    let settings = Settings {
        draws,
        min_ess,
        max_seconds,
        hardware,
        shard: Shard::from_environment(),
        ..Settings::default()
    };
    let output = Some(Output { interval: interval(args.checkpoint_seconds)?, ..Output::new(run) });
    let moved = |error| match error {
        Error::Input(mut error) if error.cause.starts_with("cannot read") => {
            error.remedy = "if it has moved, give `--model` or `--data`".into();
            Error::Input(error)
        }
        other => other,
    };
    if stored.sampler() == Sampler::Diffuse {
        let score = source.score().map_err(moved)?;
        return jobs::watch(&settings, output, args.json, start, |job| {
            job.resume_diffusion(&score, run)
        });
    }
    // Data that has been saved as JSON needs no bindings.
    let unbound =
        |error| Source { bind: Vec::new(), ..source.clone() }.model().or(Err(moved(error)));
    let model = source.model().or_else(unbound)?;
    jobs::watch(&settings, output, args.json, start, |job| job.resume(&model, run))
}
