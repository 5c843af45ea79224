//! The summary of a stored run, from its draws, and the verdict on all of its shards together.

use ndarray::Array1;

use super::arrays;
use super::manifest::{Manifest, State};
use super::reader::{Part, Stored};
use super::writer::{LEFT_OUT, SETTINGS};
use super::{Field, folder};
use crate::error::Result;
use crate::sampler::checks::across_shards;
use crate::sampler::evidence::room_for_draws;
use crate::sampler::particles::summarise;
use crate::sampler::{Run, Settings};

impl Stored {
    /// The result of the run, with the statistics of its stored variables worked out again.
    pub fn summary(&self) -> Result<Run> {
        let mut run = self.verdict();
        if let Some(first) = self.started().next() {
            (run.history, run.variances) = arrays::tuning(&first.path)?;
            self.add_statistics(first, &mut run)?;
        }
        if self.started().count() > 1 {
            run.problems.extend(self.joint_problems(&run)?);
        }
        Ok(Run { converged: run.problems.is_empty(), ..run })
    }

    /// What is wrong with the shards together, and with none alone.
    fn joint_problems(&self, run: &Run) -> Result<Vec<String>> {
        let Manifest { checked, settings, shard, .. } = self.manifest();
        let checked =
            self.fields().iter().filter(|field| field.first < *checked).map(Field::len).sum();
        let (variables, mut left_out, mut least) = (&run.variables[..checked], Vec::new(), 0.0);
        for part in self.started() {
            let own: Option<Vec<(String, [f64; 3])>> = folder::load(&part.path, LEFT_OUT)?;
            left_out.extend(own);
            let own: Settings = folder::load(&part.path, SETTINGS)?.unwrap_or_default();
            least = f64::max(least, own.least_ess() / shard.map_or(1, |shard| shard.count) as f64);
        }
        let unstored = left_out.iter().take(1).flatten().enumerate().map(|(index, (name, _))| {
            let quantiles = left_out.iter().filter_map(|own| Some(own.get(index)?.1));
            (name.as_str(), rhat_of_quantiles(&Vec::from_iter(quantiles)))
        });
        let rhats = variables.iter().map(|own| (own.name.as_str(), own.rhat)).chain(unstored);
        let steps = run.draws * settings["thin"].as_u64().unwrap_or(1) as usize;
        let mut problems = Vec::from_iter(across_shards(rhats, steps));
        let ess = variables.iter().map(|own| own.ess_bulk.min(own.ess_tail)).fold(least, f64::min);
        // A shard is cut to the length of the shortest, which may be left from a lesser run.
        if ess < least
            && problems.is_empty()
            && run.problems.is_empty()
            && !run.sampler.is_population()
        {
            problems.push(format!(
                "together the shards have an effective sample size of {ess:.0}, less than one was asked for. \
                 Lengthen them with `langevin resume --draws`"
            ));
        }
        Ok(problems)
    }

    /// Why the draws cannot be trusted, if they cannot. Only shards need their draws to be read for that.
    pub fn problems(&self) -> Result<Vec<String>> {
        Ok(if self.parts.len() > 1 { self.summary()? } else { self.verdict() }.problems)
    }

    /// What the parts say of themselves.
    fn verdict(&self) -> Run {
        let runs = || self.parts.iter().map(|part| &part.manifest.run);
        let mut run = Run {
            chains: self.chains(),
            draws: self.draws(),
            gradient_evaluations: runs().map(|run| run.gradient_evaluations).sum(),
            invalid_proposals: runs().map(|run| run.invalid_proposals).sum(),
            problems: Vec::new(),
            ..self.manifest().run.clone()
        };
        let count = self.manifest().shard.map_or(1, |shard| shard.count);
        for Part { manifest, .. } in &self.parts {
            let whose =
                manifest.shard.map_or(String::new(), |shard| format!("in shard {}, ", shard.rank));
            match manifest.state {
                State::Finished => run.problems.extend(
                    manifest.run.problems.iter().map(|problem| format!("{whose}{problem}")),
                ),
                State::Unfinished => run.problems.push(format!(
                    "{whose}the run has not finished. `langevin resume` carries it on"
                )),
            }
        }
        // One shard's own folder is a run too.
        let is_whole = self.parts[0].path.parent().is_some_and(|parent| parent == self.path);
        if is_whole && self.parts.len() < count {
            run.problems.push(format!(
                "only {} of {count} shards are here. `langevin resume` makes the rest",
                self.parts.len()
            ));
        }
        if self.parts.len() > 1 {
            let longest = runs().map(|run| run.draws).max().unwrap_or(0);
            let length = if longest > run.draws {
                format!(", each cut to {} of up to {longest} draws", run.draws)
            } else {
                String::new()
            };
            run.notes.push(format!(
                "this joins {} shards{length}; the tuning and the times are those of the first",
                self.parts.len()
            ));
            join_estimates(
                &mut run,
                &Vec::from_iter(self.started().map(|part| &part.manifest.run)),
            );
        }
        run
    }

    fn add_statistics(&self, first: &Part, run: &mut Run) -> Result<()> {
        let (names, chains, is_population) =
            (self.variable_names(), run.chains, run.sampler.is_population());
        let settings: Settings = folder::load(&first.path, SETTINGS)?.unwrap_or_default();
        let memory = if is_population { Some(usize::MAX) } else { settings.memory };
        run.held = room_for_draws(&names, chains, &Settings { memory, ..settings });
        // Chains are dropped from the end to save memory, so the shards take turns.
        let counts: Vec<usize> = self.started().map(|part| part.manifest.run.chains).collect();
        let place = |part: usize, chain: usize| {
            counts
                .iter()
                .enumerate()
                .map(|(other, &count)| count.min(chain + usize::from(other < part)))
                .sum()
        };
        let places: Vec<Vec<usize>> = counts
            .iter()
            .enumerate()
            .map(|(part, &count)| (0..count).map(|chain| place(part, chain)).collect())
            .collect();
        let mut cursors =
            self.started().map(|part| part.cursor(run.draws)).collect::<Result<Vec<_>>>()?;
        let (mut rows, mut families) = (vec![0.0; cursors[0].width() * chains], Vec::new());
        for draw in 0..run.draws {
            for (cursor, places) in cursors.iter_mut().zip(&places) {
                cursor.gather(draw, places, &mut rows, chains)?;
            }
            run.held.append(&rows[..names.len() * chains]);
            if is_population {
                // Families of one number in different shards are as one, larger, family.
                families.extend(
                    rows[rows.len() - chains..].iter().map(|&family| u32::from(family as u8)),
                );
            }
        }
        run.variables = match is_population {
            true => summarise(
                &names,
                &Vec::from_iter((0..names.len()).filter_map(|i| run.held.get_index(i))).concat(),
                &families,
            ),
            false => run.held.summarise(),
        };
        Ok(())
    }
}

/// About the R-hat of shards with these 5%, 50% and 95% quantiles, by their places and their widths.
fn rhat_of_quantiles(shards: &[[f64; 3]]) -> f64 {
    let of = |pick: fn(&[f64; 3]) -> f64| Array1::from_iter(shards.iter().map(pick));
    let (places, sds) = (of(|own| own[1]), of(|own| (own[2] - own[0]) / 3.29));
    let within = sds.dot(&sds) / shards.len() as f64;
    (1.0 + (places.var(0.0) + sds.var(0.0)) / within).sqrt()
}

/// Each shard's evidence or probability is unbiased, so their mean is.
fn join_estimates(joint: &mut Run, runs: &[&Run]) {
    let count = runs.len() as f64;
    let mean = |estimates: Vec<(f64, f64)>| {
        let squares: f64 = estimates.iter().map(|(_, error)| error * error).sum();
        (estimates.iter().map(|(value, _)| value).sum::<f64>() / count, squares.sqrt() / count)
    };
    if let Some(base) = joint.log_evidence {
        let own = |run: &&Run| {
            run.log_evidence
                .zip(run.log_evidence_se)
                .map(|(log, error)| ((log - base).exp(), (log - base).exp() * error))
        };
        let (value, error) = mean(runs.iter().filter_map(own).collect());
        (joint.log_evidence, joint.log_evidence_se) =
            (Some(base + value.ln()), Some(error / value));
        joint.weight_ess = runs.iter().map(|run| run.weight_ess).sum();
    }
    if joint.probability.is_some() {
        let (value, error) =
            mean(runs.iter().filter_map(|run| run.probability.zip(run.probability_se)).collect());
        (joint.probability, joint.probability_se) = (Some(value), Some(error));
    }
    // Draws of a population have no R-hat, so their estimates must agree instead.
    let logs = runs.iter().filter_map(|run| match run.probability.zip(run.probability_se) {
        Some((value, error)) => Some((value.ln(), error / value)),
        None => run.log_evidence.zip(run.log_evidence_se),
    });
    let (low, high) = logs.fold((f64::NEG_INFINITY, f64::INFINITY), |(low, high), (log, error)| {
        (low.max(log - 5.0 * error), high.min(log + 5.0 * error))
    });
    if low > high + 1e-3 {
        joint.problems.push(
            "the shards' estimates disagree beyond their errors, so some have missed a mode".into(),
        );
    }
}
