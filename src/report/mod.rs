//! One HTML page on a stored run, with no scripts and nothing to fetch.
//!
//! Its size does not grow with the run: tables and plots are of a few variables, the worst first, and
//! pictures are binned. Users' text enters only through `maud`, which escapes it.

mod picture;
mod plots;

use std::io::Write;
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::diagnostics::{Variable, fixed, significant};
use crate::error::Result;
use crate::sampler::Run;
use crate::store::{Field, Stored, check_unused, unwritable, write_whole};

const MOST_ROWS: usize = 100;
const MOST_PLOTTED: usize = 12;
const MOST_PAIRED: usize = 5;
const MOST_MAPS: usize = 6;
const LONGEST_NOTE: usize = 2000;

/// So many of the variables with the lowest ESS are shown, and as many with the highest R-hat.
const WORST: usize = 2;

impl Stored {
    /// Writes the report to `path`, and returns the summary that it shows.
    pub fn report(&self, path: impl AsRef<Path>, overwrite: bool) -> Result<Run> {
        let path = path.as_ref();
        check_unused(path, overwrite)?;
        let run = self.summary()?;
        let page = page(&run, self.fields()).into_string();
        write_whole(path, |file| {
            file.write_all(page.as_bytes()).map_err(|error| unwritable(path, error))
        })?;
        Ok(run)
    }
}

fn page(run: &Run, fields: &[Field]) -> Markup {
    let chosen = |most| chosen(&run.variables, fields, most);
    let mut paired = chosen(MOST_PLOTTED);
    paired.retain(|&index| run.variables[index].sd > 0.0);
    paired.truncate(MOST_PAIRED);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
                title { "langevin report" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                (verdict(run))
                @if !run.variables.is_empty() {
                    (table(run, &chosen(MOST_ROWS)))
                    (marginals(run, &chosen(MOST_PLOTTED)))
                    @if paired.len() > 1 { (pairs(run, &paired)) }
                    @if !run.history.is_empty() { (history(run)) }
                    (maps(run, fields))
                }
            }
        }
    }
}

/// Up to `most` variables, in their own order: the worst, and then some of each array in turn.
fn chosen(variables: &[Variable], fields: &[Field], most: usize) -> Vec<usize> {
    let mut picks = Vec::new();
    for badness in [|v: &Variable| v.rhat, |v: &Variable| -v.ess_bulk.min(v.ess_tail)] {
        let mut order: Vec<usize> =
            (0..variables.len()).filter(|&i| !badness(&variables[i]).is_nan()).collect();
        order.sort_by(|&a, &b| badness(&variables[b]).total_cmp(&badness(&variables[a])));
        picks.extend(order.into_iter().take(WORST * most / MOST_PLOTTED));
    }
    let turns = fields.iter().flat_map(|field| 0..field.len()).zip(0..variables.len());
    let mut turns: Vec<(usize, usize)> = turns.filter(|(turn, _)| *turn < most).collect();
    turns.sort();
    let mut seen = std::collections::BTreeSet::new();
    for index in picks.into_iter().chain(turns.into_iter().map(|(_, index)| index)) {
        if seen.len() < most {
            seen.insert(index);
        }
    }
    seen.into_iter().collect()
}

fn verdict(run: &Run) -> Markup {
    html! {
        header #verdict class=(if run.converged { "passed" } else { "failed" }) {
            h1 { (run.verdict()) }
            ul { @for problem in &run.problems { li { (problem) "." } } }
        }
        @for line in run.heading() { p.heading { (line) } }
        @for note in &run.notes { p.note { "Note: " (note.chars().take(LONGEST_NOTE).collect::<String>()) @if note.chars().count() > LONGEST_NOTE { "…" } @else { "." } } }
    }
}

fn shown(count: usize, run: &Run) -> Markup {
    html! { @if count < run.variables.len() {
        p.note { (count) " of " (run.variables.len()) " variables: those that mixed worst, and the first of each array. " code { "langevin summary" } " lists all." }
    } }
}

fn table(run: &Run, chosen: &[usize]) -> Markup {
    html! { section #summary {
        h2 { "Summary" }
        (shown(chosen.len(), run))
        div.scroll { table {
            thead { tr { @for heading in Variable::HEADINGS { th { (heading) } } } }
            tbody { @for &index in chosen { tr { @for cell in run.variables[index].cells() { td { (cell) } } } } }
        } }
    } }
}

fn marginals(run: &Run, chosen: &[usize]) -> Markup {
    let has_chains = !run.sampler.is_population() && run.held.held_draws() > 1;
    html! { section #marginals {
        h2 { "Marginals" @if has_chains { ", ranks and traces" } }
        (shown(chosen.len(), run))
        @if has_chains { p.note {
            "Ranks: a row for each of up to " (plots::RANKED) " chains, from the lowest rank to the highest. Mixed chains are pale; red is an \
             excess and blue a lack. Traces: the middle 90% of all chains, and " (plots::TRACED) " of them. Both take the chains with the lowest and the highest mean, and some evenly between."
        } }
        div class=(if has_chains { "stack" } else { "row" }) { @for &index in chosen {
            @let (variable, values) = (&run.variables[index], run.held.get_index(index).unwrap_or_default());
            figure {
                figcaption { b { (variable.name) } " ESS " (fixed(variable.ess_bulk, 0)) @if has_chains { ", R-hat " (fixed(variable.rhat, 3)) } }
                div.row {
                    (plots::histogram(values))
                    @if has_chains {
                        (plots::ranks(values, run.held.held_chains()))
                        (plots::traces(values, run.held.held_chains(), run.held.thinning()))
                    }
                }
            }
        } }
    } }
}

fn pairs(run: &Run, chosen: &[usize]) -> Markup {
    let (values, name) = (
        |index| run.held.get_index(index).unwrap_or_default(),
        |index: usize| &run.variables[index].name,
    );
    html! { section #pairs {
        h2 { "Pairs" }
        div.scroll { table.pairs {
            @for (row, &up) in chosen.iter().enumerate().skip(1) {
                tr { th { (name(up)) } @for &across in &chosen[..row] { td { (plots::pair(values(across), values(up))) } } }
            }
            tr { th {} @for &across in &chosen[..chosen.len() - 1] { th { (name(across)) } } }
        } }
    } }
}

fn history(run: &Run) -> Markup {
    let course = |value: fn(&crate::sampler::run::Moment) -> f64| {
        plots::course(&Vec::from_iter(
            run.history.iter().map(|moment| (moment.step, value(moment))),
        ))
    };
    let top = run.history.iter().map(|moment| moment.log_density).fold(f64::NEG_INFINITY, f64::max);
    let gaps = Vec::from_iter(run.history.iter().map(|moment| {
        (moment.step, -(top - moment.log_density).ln_1p() / std::f64::consts::LN_10)
    }));
    html! { section #warmup {
        h2 { @if run.sampler.is_population() { "Moves" } @else { "Warm-up" } ", by step" }
        div.row {
            figure { figcaption { "Median log density: −log₁₀(1 + the gap to its best)" } (plots::course(&gaps)) }
            figure { figcaption { "log₁₀ of the step size" } (course(|moment| moment.step_size.log10())) }
            figure { figcaption { "Acceptance" } (course(|moment| moment.acceptance)) }
        }
    } }
}

fn maps(run: &Run, fields: &[Field]) -> Markup {
    let firsts =
        fields.iter().scan(0, |next, field| Some(std::mem::replace(next, *next + field.len())));
    let matrices: Vec<_> =
        fields.iter().zip(firsts).filter(|(field, _)| field.shape.len() == 2).collect();
    html! { @if !matrices.is_empty() { section #maps {
        h2 { "Maps" }
        @if matrices.len() > MOST_MAPS { p.note { "The first " (MOST_MAPS) " of " (matrices.len()) " matrices." } }
        @for (field, first) in matrices.into_iter().take(MOST_MAPS) { div.row {
            @for (what, is_mean) in [("mean", true), ("sd", false)] {
                @let values = Vec::from_iter(run.variables[first..][..field.len()].iter().map(|v| if is_mean { v.mean } else { v.sd }));
                @let [low, high] = picture::extent(&values, 0.0);
                figure {
                    figcaption { b { (field.name) } " " (what) ", from " (significant(low, 3)) " (dark) to " (significant(high, 3)) " (light)" }
                    (plots::map(&values, field.shape[1]))
                }
            }
        } }
    } } }
}
