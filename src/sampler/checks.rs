//! Whether draws can be trusted. Each problem names its variables and a remedy.

use super::settings::Settings;
use crate::adapt::quantile;
use crate::diagnostics::Variable;

/// R-hat is about 1 + 1/(effective draws a chain), so the usual 1.01 is a false alarm for many short
/// chains. A run that chooses its own length is held to the tighter limit.
const RHAT_LIMIT: f64 = 1.02;
const FIXED_LENGTH_RHAT_LIMIT: f64 = 1.05;

/// The limit on the 99.9th percentile of the squared whitened gradient, over its typical size.
const GRADIENT_TAIL_LIMIT: f64 = 50.0;

/// In fewer steps a healthy chain may by chance never move.
const LEAST_STEPS_TO_STICK: usize = 50;

/// What the sampling phase saw of its chains.
pub struct Evidence {
    pub steps: usize,
    /// Accepted proposals, for each chain.
    pub moves: Vec<f64>,
    /// The sum of all acceptance probabilities.
    pub acceptance: f64,
    pub invalid: f64,
    /// Squared whitened gradients, from regular snapshots.
    pub gradients: Vec<f64>,
}

pub struct Verdict {
    pub problems: Vec<String>,
    /// How many times as long the run should be to mend what length can; at most 1 if nothing.
    pub shortfall: f64,
}

/// `variables` leaves out generated quantities, which may be constant or rare by design.
pub fn judge(variables: &[Variable], evidence: &Evidence, settings: &Settings) -> Verdict {
    let least_ess = settings.least_ess();
    let rhat_limit = if settings.draws.is_some() { FIXED_LENGTH_RHAT_LIMIT } else { RHAT_LIMIT };
    let ess = |variable: &Variable| variable.ess_bulk.min(variable.ess_tail);
    let mut verdict = Verdict { problems: Vec::new(), shortfall: 0.0 };

    if let Some((worst, names)) = offenders(variables, |v| (v.rhat - 1.0) / (rhat_limit - 1.0)) {
        verdict.shortfall = (worst.rhat - 1.0) / (rhat_limit - 1.0);
        verdict.problems.push(format!(
            "the chains disagree: R-hat is above {rhat_limit} for {names}, up to {:.3}. Take more \
             draws; if it stays high, the target has several modes or needs reparameterising",
            worst.rhat
        ));
    }
    if let Some((worst, names)) = offenders(variables, |variable| least_ess / ess(variable)) {
        verdict.shortfall = verdict.shortfall.max(least_ess / ess(worst));
        verdict.problems.push(format!(
            "the effective sample size is below {least_ess} for {names}, down to {:.0}. Take more \
             draws or chains",
            ess(worst)
        ));
    }
    if variables.iter().all(|variable| ess(variable).is_nan()) {
        verdict.problems.push(
            "convergence cannot be judged: no variable has four draws a chain and any spread. Take \
             more draws"
                .into(),
        );
    }
    let stuck = evidence.moves.iter().filter(|&&moves| moves == 0.0).count();
    if stuck > 0 && evidence.steps >= LEAST_STEPS_TO_STICK {
        // Running on helps a few chains out of a steep place, but not a step that is far too long.
        if 2 * stuck < evidence.moves.len() {
            verdict.shortfall = verdict.shortfall.max(2.0);
        }
        verdict.problems.push(format!(
            "{stuck} of {} chains never moved. Use a smaller step, a longer warm-up or closer starts",
            evidence.moves.len()
        ));
    }
    let tail = gradient_tail(&evidence.gradients);
    if tail > GRADIENT_TAIL_LIMIT {
        verdict.problems.push(format!(
            "the target is far steeper in some places than in most (gradient tail {tail:.0}, limit \
             {GRADIENT_TAIL_LIMIT}), as in a funnel, and one step size cannot explore both. Write \
             hierarchical parameters in non-centred form, or tighten the priors on scales"
        ));
    }
    verdict
}

/// The worst variable whose `excess` is above 1, and a list of the worst few.
fn offenders(
    variables: &[Variable],
    excess: impl Fn(&Variable) -> f64,
) -> Option<(&Variable, String)> {
    const NAMED: usize = 3;
    let mut found: Vec<&Variable> = variables.iter().filter(|v| excess(v) > 1.0).collect();
    found.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
    let names: Vec<&str> = found.iter().take(NAMED).map(|v| v.name.as_str()).collect();
    let rest = found.len() - names.len();
    let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
    Some((found.first()?, names.join(", ") + &more))
}

/// The typical size is the upper quartile: in one dimension the median is too near zero.
fn gradient_tail(squares: &[f64]) -> f64 {
    let share = |share| quantile(squares.iter().copied(), share);
    if squares.is_empty() { 0.0 } else { share(0.999) / share(0.75) }
}
