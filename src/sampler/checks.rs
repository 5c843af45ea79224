//! Whether draws can be trusted. Each problem names its variables and a remedy.

use super::evidence::Evidence;
use super::family::Sampler;
use super::settings::Settings;
use crate::adapt::{Metric, median, quantile};
use crate::diagnostics::Variable;
use crate::model::Model;

/// R-hat is about 1 + 1/(effective draws a chain), so the usual 1.01 is a false alarm for many short
/// chains. These ask for 50 such draws of a run that chooses its own length, and 20 of another.
const RHAT_EXCESS: f64 = 0.02;
const FIXED_LENGTH_RHAT_EXCESS: f64 = 0.05;

/// Where groups of chains share a start, nested R-hat asks that of each group. Then a short chain
/// need only take no more than this many steps an effective draw, up to this excess of R-hat.
const STEPS_A_DRAW: f64 = 20.0;
const SHORT_CHAIN_RHAT_EXCESS: f64 = 0.2;

/// The between-chain ESS is noisy, and covers squares too, so it need reach only this share.
const BETWEEN_SHARE: f64 = 0.25;
const LEAST_CHAINS_BETWEEN: usize = 32;

/// The limit on the 99.9th percentile of the squared whitened gradient, over its upper quartile. In
/// one dimension the median is too near zero to compare with.
pub const GRADIENT_TAIL_LIMIT: f64 = 50.0;

/// A funnel raises the quartile too, so it counts for at most this many medians.
const QUARTILE_OVER_MEDIAN: f64 = 2.5;

/// A short run sees only the mouth of a funnel. So past this, a fixed length earns no leniency.
const SUSPECT_GRADIENT_TAIL: f64 = 15.0;

/// The edge of a light tail may be this many times as steep as a funnel.
const CLIFF_ALLOWANCE: f64 = 5.0;

/// In fewer steps a healthy chain may by chance never move.
const LEAST_STEPS_TO_STICK: usize = 50;

/// Squared gradients that grow by this factor over a run are on their way to overflow.
const BLOW_UP: f64 = 1e4;

const NAMED: usize = 3;

pub struct Checks<'a> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    pub evidence: &'a Evidence,
    pub metric: &'a Metric,
    pub variables: &'a [Variable],
    /// Consecutive chains that shared a start.
    pub group: usize,
}

#[derive(Default)]
pub struct Verdict {
    pub problems: Vec<String>,
    /// How many times as long the run should be to mend what length can; at most 1 if nothing.
    pub shortfall: f64,
    /// Whether no length can mend it.
    pub is_final: bool,
}

impl Checks<'_> {
    pub fn judge(&self) -> Verdict {
        let mut verdict = Verdict::default();
        self.stability(&mut verdict);
        let Evidence { gradients, steepest, .. } = self.evidence;
        let is_judged = self.settings.minds_steepness() && !gradients.is_empty();
        let points = || steepest.iter().map(|(_, position)| &position[..]);
        let tail = if is_judged { gradient_tail(gradients) } else { 0.0 };
        let tail = allowing_for_cliffs(tail, self.model, self.metric, points());
        self.mixing(&mut verdict, tail);
        self.sticking(&mut verdict);
        if tail > GRADIENT_TAIL_LIMIT {
            verdict.problems.push(format!(
                "the target is far steeper at extreme {} than elsewhere (gradient tail {tail:.0}, \
                 limit {GRADIENT_TAIL_LIMIT}), as in a funnel, and one step size cannot explore both. \
                 Write hierarchical parameters in non-centred form, or tighten the priors on scales",
                self.most_extreme(points())
            ));
        }
        verdict
    }

    /// The problem of a mode at `position` that the draws leave out.
    pub fn lost_mode(&self, position: &[f64]) -> String {
        format!(
            "the target has several modes: warm-up found one, at other values of {}, that these draws \
             leave out. `langevin anneal` weighs modes; or identify the model with ordering \
             constraints or priors",
            self.most_extreme([position])
        )
    }

    fn mixing(&self, verdict: &mut Verdict, tail: f64) {
        let Self { settings, evidence, group, .. } = *self;
        let variables = &self.variables[..self.model.reported];
        let between = evidence.sums.summarise();
        let mut require =
            |values: Vec<f64>, excess: &dyn Fn(f64) -> f64, say: &dyn Fn(String, f64) -> String| {
                let mut order: Vec<usize> =
                    (0..values.len()).filter(|&i| excess(values[i]) > 1.0).collect();
                order.sort_by(|&a, &b| excess(values[b]).total_cmp(&excess(values[a])));
                if let Some(&worst) = order.first() {
                    verdict.shortfall = verdict.shortfall.max(excess(values[worst]));
                    verdict.problems.push(say(self.list(&order), values[worst]));
                }
            };
        const UNMIXED: &str = "Take more draws; if that does not help, the target has several modes \
                               (`langevin anneal` weighs them), is improper, or needs reparameterising";

        let is_lenient = settings.draws.is_some() && tail <= SUSPECT_GRADIENT_TAIL;
        let base = if is_lenient { FIXED_LENGTH_RHAT_EXCESS } else { RHAT_EXCESS };
        let short = (STEPS_A_DRAW / evidence.steps as f64).min(SHORT_CHAIN_RHAT_EXCESS);
        let allowed = if group > 1 { base.max(short) } else { base };
        require(
            variables.iter().map(|v| v.rhat).collect(),
            &|rhat| (rhat - 1.0) / allowed,
            &|names, worst| {
                let limit = 1.0 + allowed;
                format!(
                    "the chains disagree: R-hat is above {limit:.2} for {names}, up to {worst:.3}. {UNMIXED}"
                )
            },
        );
        if group > 1 {
            let excess = |rhat: f64| (rhat - 1.0) / (base / 2.0);
            require(between.iter().map(|b| b.nested_rhat).collect(), &excess, &|names, worst| {
                let limit = 1.0 + base / 2.0;
                format!(
                    "the chains remember their starts: nested R-hat is above {limit} for {names}, up to \
                     {worst:.3}. {UNMIXED}"
                )
            });
        }

        let least = settings.least_ess();
        let sizes: Vec<f64> = variables.iter().map(|v| v.ess_bulk.min(v.ess_tail)).collect();
        let is_undefined = sizes.iter().all(|ess| ess.is_nan());
        require(sizes, &|ess| least / ess, &|names, worst| {
            format!(
                "the effective sample size is below {least} for {names}, down to {worst:.0}. Take more \
                 draws or chains"
            )
        });
        // Stable noise leaves no variance to compare.
        let has_moments = settings.sampler != Sampler::Levy;
        if has_moments && evidence.moves.len() >= LEAST_CHAINS_BETWEEN {
            let least = BETWEEN_SHARE * least;
            require(
                between.iter().map(|b| b.ess).collect(),
                &|ess| least / ess,
                &|names, worst| {
                    format!(
                        "the chains' means or spreads differ too much: the between-chain ESS is below \
                     {least} for {names}, down to {worst:.0}. Take more draws"
                    )
                },
            );
        }
        if is_undefined {
            let cause = "no variable has four draws a chain and any spread";
            verdict
                .problems
                .push(format!("convergence cannot be judged: {cause}. Take more draws"));
        }
    }

    /// A sampler with no accept step cannot reject a proposal without changing its law.
    fn stability(&self, verdict: &mut Verdict) {
        let (sampler, Evidence { invalid, gradients, .. }) = (self.settings.sampler, self.evidence);
        let level = |some: &[f64]| median(some.iter().copied());
        let end = gradients.len().div_ceil(4);
        let grows = end > 0
            && level(&gradients[gradients.len() - end..]) > BLOW_UP * level(&gradients[..end]);
        let count = format!("in {invalid} of {} steps", self.evidence.proposals());
        let what = match sampler {
            _ if sampler.is_exact() => return,
            _ if grows => "the chains blew up".into(),
            _ if *invalid == 0.0 => return,
            Sampler::Implicit => format!("the inner solve failed {count}"),
            _ => format!("the chains blew up, or left the model's support, {count}"),
        };
        verdict.is_final = true;
        verdict.problems.push(format!("{what}. Use a smaller step, or an exact sampler"));
    }

    fn sticking(&self, verdict: &mut Verdict) {
        let Evidence { moves, steps, .. } = self.evidence;
        let stuck = moves.iter().filter(|&&moves| moves == 0.0).count();
        if stuck > 0 && *steps >= LEAST_STEPS_TO_STICK {
            // Running on helps a few chains out of a steep place, but not a step that is far too long.
            if 2 * stuck < moves.len() {
                verdict.shortfall = verdict.shortfall.max(2.0);
            }
            verdict.problems.push(format!(
                "{stuck} of {} chains never moved. Use a smaller step, a longer warm-up or closer starts",
                moves.len()
            ));
        }
    }

    /// The variables whose values at `positions` lie farthest into the tails of their draws.
    fn most_extreme<'a>(&self, positions: impl IntoIterator<Item = &'a [f64]>) -> String {
        let mut scores = vec![0.0; self.model.reported];
        for values in positions.into_iter().filter_map(|x| self.model.constrain(x, 0).ok()) {
            for (index, score) in scores.iter_mut().enumerate() {
                let draws = self.evidence.draws.get_index(index).unwrap_or_default();
                let (value, Variable { mean, sd, .. }) = (values[index], &self.variables[index]);
                let [below, above] =
                    [f64::le, f64::ge].map(|is| draws.iter().filter(|x| is(x, &value)).count());
                // Beyond all the draws, distance breaks the tie.
                *score += (1.0 + below.min(above) as f64).ln()
                    - 0.1 * ((value - mean) / sd).abs().max(1.0).ln();
            }
        }
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        self.list(&order[..order.len().min(NAMED)])
    }

    fn list(&self, order: &[usize]) -> String {
        list_names(order.iter().map(|&i| self.variables[i].name.as_str()))
    }
}

/// How much steeper the steepest places are than the usual, from squared whitened gradients.
pub fn gradient_tail(squares: &[f64]) -> f64 {
    let share = |share| quantile(squares.iter().copied(), share);
    share(0.999) / share(0.75).min(QUARTILE_OVER_MEDIAN * share(0.5))
}

/// A gradient `tail`, made less if the `steepest` points are all on cliffs.
///
/// On the log scale a half-normal ends in one, and it hides no mass. A whole sd up the gradient from there,
/// the density has barely begun to fall. In a funnel's neck or on a narrow ridge, it falls steeply.
pub fn allowing_for_cliffs<'a>(
    tail: f64,
    model: &Model,
    metric: &Metric,
    mut steepest: impl Iterator<Item = &'a [f64]>,
) -> f64 {
    let slope = |point: &[f64]| {
        Some(metric.whiten_gradients(metric.columns(&model.evaluate(point).ok()?.1)))
    };
    let rise = |point: &[f64]| {
        let first = slope(point)?;
        let above = metric.columns(point) + metric.colour(&first / first.norm_l2());
        Some(
            slope(above.col_as_slice(0))?.col(0).transpose() * first.col(0)
                / first.squared_norm_l2(),
        )
    };
    let is_cliff = tail > SUSPECT_GRADIENT_TAIL
        && steepest.all(|point| rise(point).is_some_and(|rise| rise > -0.15));
    if is_cliff { tail / CLIFF_ALLOWANCE } else { tail }
}

/// The first few names, and how many more there are.
pub fn list_names<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let rest = names.len().saturating_sub(NAMED);
    let first = Vec::from_iter(names.take(NAMED)).join(", ");
    if rest == 0 { first } else { format!("{first} and {rest} more") }
}

/// The problem of shards that each passed their checks after so many `steps`, but disagree.
#[cfg(feature = "store")]
pub fn across_shards<'a>(
    rhats: impl Iterator<Item = (&'a str, f64)>,
    steps: usize,
) -> Option<String> {
    let short = (STEPS_A_DRAW / steps as f64).min(SHORT_CHAIN_RHAT_EXCESS);
    let limit = 1.0 + FIXED_LENGTH_RHAT_EXCESS.max(short);
    let (names, high): (Vec<&str>, Vec<f64>) = rhats.filter(|&(_, rhat)| rhat > limit).unzip();
    let worst = high.into_iter().reduce(f64::max)?;
    Some(format!(
        "the shards disagree: R-hat across them is above {limit:.2} for {}, up to {worst:.3}. Take more \
         draws, or look for several modes with `langevin anneal`",
        list_names(names.into_iter())
    ))
}
