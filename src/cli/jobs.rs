//! The commands that make draws.

use std::time::Instant;

use langevin::diagnostics::Variable;
use langevin::{Diffusion, Job, Model, Output, Result, Run, Settings};

use super::args::{DiffuseArgs, JobArgs, PopulationArgs, RunArgs};
use super::table::table;
use super::{Printed, terminal};

impl PopulationArgs {
    pub fn run(&self, work: impl FnOnce(Job, &Model) -> Result<Run>) -> Result<Printed> {
        run(&self.job, &self.run, self.start.apply(self.run.settings(&self.job))?, work)
    }
}

pub fn run(
    job: &JobArgs,
    args: &RunArgs,
    settings: Settings,
    work: impl FnOnce(Job, &Model) -> Result<Run>,
) -> Result<Printed> {
    let start = Instant::now();
    let model = job.source.model()?;
    watch(&settings, args.output(job)?, job.json, start, |job| work(job, &model))
}

pub fn diffuse(args: &DiffuseArgs) -> Result<Printed> {
    let DiffuseArgs {
        ref job,
        ref run,
        solver,
        process,
        steps,
        correctors,
        tolerance,
        sigma_min,
        sigma_max,
    } = *args;
    let diffusion =
        Diffusion { solver, process, steps, correctors, tolerance, sigma_min, sigma_max };
    let start = Instant::now();
    let score = job.source.score()?;
    watch(&run.settings(job), run.output(job)?, job.json, start, |job| {
        job.diffuse(&score, &diffusion)
    })
}

/// Does the `work` of a command that began at `start`, with its progress on the terminal.
pub fn watch(
    settings: &Settings,
    output: Option<Output>,
    json: bool,
    start: Instant,
    work: impl FnOnce(Job) -> Result<Run>,
) -> Result<Printed> {
    let tracing = start.elapsed().as_secs_f64();
    let (mut job, path) = (
        Job::new(settings).on_progress(terminal::show),
        output.as_ref().map(|output| output.path.clone()),
    );
    if let Some(output) = output {
        job = job.store(output).cancel_by(&terminal::defer_interruption());
    }
    let run = work(job);
    terminal::clear();
    if let (Err(langevin::Error::Cancelled | langevin::Error::Device(_)), Some(path)) =
        (&run, path.filter(|path| path.exists()))
    {
        terminal::say(format!("note: `langevin resume {}` carries this run on", path.display()));
    }
    let mut run = run?;
    run.seconds.compile += tracing;
    run.seconds.total += tracing;
    Ok(print(&run, json))
}

pub fn print(run: &Run, json: bool) -> Printed {
    run.notes.iter().for_each(|note| terminal::note(note));
    if json {
        run.problems.iter().for_each(|problem| terminal::say(format!("problem: {problem}")));
    }
    let text = || {
        let problems: String =
            run.problems.iter().map(|problem| format!("  - {problem}.\n")).collect();
        let table = table(Variable::HEADINGS, 1, run.variables.iter().map(Variable::cells));
        format!("{}\n\n{table}\n{}\n{problems}", run.heading().join("\n"), run.verdict())
    };
    Printed { is_trusted: run.converged, ..Printed::of(json, run, text) }
}
