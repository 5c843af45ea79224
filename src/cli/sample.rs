//! `langevin sample`.

use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use langevin::diagnostics::Variable;
use langevin::{MetricForm, Progress, Result, Run};

use super::Output;
use super::args::SampleArgs;
use super::table::{fixed, name, significant, table};

pub fn sample(args: &SampleArgs) -> Result<Output> {
    let start = Instant::now();
    let (settings, model) = (args.settings()?, args.job.model()?);
    let tracing = start.elapsed().as_secs_f64();

    // It draws only on a terminal.
    let bar = ProgressBar::no_length();
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let warming = style("warm-up: {pos} steps, {elapsed}");
    let sampling = style("sampling {wide_bar} {pos}/{len} draws a chain, {elapsed}");
    let run = langevin::sample_with_progress(&model, &settings, |progress| {
        let (style, done, planned) = match progress {
            Progress::WarmUp(steps) => (&warming, steps, 0),
            Progress::Sampling(done, planned) => (&sampling, done, planned),
        };
        if bar.length() != Some(planned as u64) {
            bar.set_style(style.clone());
            bar.set_length(planned as u64);
        }
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    let mut run = run?;
    run.seconds.compile += tracing;
    run.seconds.total += tracing;

    run.notes.iter().for_each(|note| eprintln!("note: {note}"));
    if args.job.json {
        run.problems.iter().for_each(|problem| eprintln!("problem: {problem}"));
    }
    Ok(Output { is_trusted: run.converged, ..Output::of(args.job.json, &run, || report(&run)) })
}

fn report(run: &Run) -> String {
    let Run { chains, warmup, draws, seed, .. } = run;
    let place = run.adapter.as_deref().unwrap_or("the CPU");
    let header = ["", "mean", "sd", "mcse", "5%", "50%", "95%", "ess_bulk", "ess_tail", "r_hat"];
    let problems = run.problems.iter().map(|problem| format!("  - {problem}.\n"));
    format!(
        "{} on {place} in {}, seed {seed}\n\
         {chains} chains, each {warmup} warm-up steps and {draws} draws, in {} s\n\
         step size {}, {} gradients a step, {} metric, acceptance {:.2}\n\n{}\n{}\n{}",
        name(run.sampler),
        name(run.precision),
        significant(run.seconds.total, 2),
        significant(run.step_size, 3),
        significant(run.leapfrog_steps, 2),
        match run.metric {
            MetricForm::Diagonal => "diagonal",
            MetricForm::LowRank => "low-rank",
            MetricForm::Dense => "dense",
        },
        run.acceptance,
        table(header, 1, run.variables.iter().map(row)),
        match (run.converged, run.exact) {
            (true, true) => "All checks passed.",
            (true, false) =>
                "The chains have mixed, but this sampler is biased: its law is not exactly the target.",
            (false, true) => "These draws cannot be trusted:",
            (false, false) =>
                "This sampler is biased, and these draws cannot be trusted even as its own law:",
        },
        problems.collect::<String>(),
    )
}

fn row(variable: &Variable) -> [String; 10] {
    // A large mean with a small spread needs more digits to show it.
    let extra = (variable.mean.abs() / variable.sd).log10().ceil();
    let digits = 3 + if extra.is_finite() { extra.clamp(0.0, 12.0) as usize } else { 1 };
    [
        variable.name.clone(),
        significant(variable.mean, digits),
        significant(variable.sd, 3),
        significant(variable.mcse_mean, 2),
        significant(variable.q5, digits),
        significant(variable.q50, digits),
        significant(variable.q95, digits),
        fixed(variable.ess_bulk, 0),
        fixed(variable.ess_tail, 0),
        fixed(variable.rhat, 3),
    ]
}
