//! Finding the modes that the starts reach, and a Gaussian for each.
//!
//! The best chain that no mode explains is copied and warmed up on its own. A mode explains a chain if
//! the chain's gradient points at its centre as its Gaussian would have it. That tells modes apart in
//! any dimension, where distances do not.

use faer::{Col, Mat};

use super::search::{level, margin};
use super::{Tuner, WarmUp};
use crate::adapt::{Metric, cloud, median, quantile};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::sampler::settings::{Init, Settings};
use crate::sampler::start::start;

/// Past this many modes, the rest are only covered.
const MOST_MODES: usize = 32;

/// The survey ends after so many chains have led to nothing new.
const MOST_FRUITLESS: usize = 8;

/// A mode matters unless its log mass is this much lower, and the root of the dimension.
const NEGLIGIBLE: f64 = 15.0;

/// The second set of starts lies within these multiples of the radius.
const WIDENINGS: [f64; 9] = [0.01, 2.0, 2.0, 4.0, 4.0, 8.0, 8.0, 16.0, 16.0];

#[derive(Clone)]
pub struct Peak {
    pub centre: Col<f64>,
    pub metric: Metric,
    /// Laplace's approximation, but for a constant.
    pub log_mass: f64,
    pub ensemble: Ensemble,
    /// Where its own chains are, and those that it explains. Over low ridges they reach past its Gaussian.
    pub members: Vec<Col<f64>>,
}

pub struct Survey {
    /// The heaviest first.
    pub modes: Vec<Peak>,
    /// Where there are too many modes to fit, a point in each of the others.
    pub crowd: Vec<Col<f64>>,
}

/// A chain that has settled somewhere.
struct Scout {
    position: Col<f64>,
    gradient: Col<f64>,
    log_density: f64,
}

impl Peak {
    fn of(ensemble: Ensemble, metric: &Metric) -> Self {
        let [positions, gradients] =
            [&ensemble.positions, &ensemble.gradients].map(|all| metric.columns(all));
        // The mean gradient is zero, and cancels most of the noise in the mean position.
        let centre = cloud::mean(&(positions + metric.colour(gradients)));
        let log_mass = level(&ensemble, 0.5) + metric.log_determinant();
        let members =
            ensemble.positions.chunks(ensemble.dim).map(|point| point.iter().copied().collect());
        Self { centre, metric: metric.clone(), log_mass, members: members.collect(), ensemble }
    }

    /// How far each scout's gradient is from that of the Gaussian.
    fn misfits(&self, scouts: &[Scout]) -> Vec<f64> {
        let matrix = |entry: &dyn Fn(&Scout, usize) -> f64| {
            Mat::from_fn(self.centre.nrows(), scouts.len(), |i, j| entry(&scouts[j], i))
        };
        let misfits = self.metric.whiten(matrix(&|scout, i| scout.position[i] - self.centre[i]))
            + self.metric.whiten_gradients(matrix(&|scout, i| scout.gradient[i]));
        misfits.col_iter().map(|misfit| misfit.norm_l2()).collect()
    }

    /// The greatest misfit of a chain that belongs to it.
    fn tolerance(&self) -> f64 {
        1.0 + 2.0 * quantile(self.misfits(&scouts(&self.ensemble, &self.metric)), 0.9)
    }

    fn is_same(&self, other: &Self) -> bool {
        let is_near = |mode: &Self| {
            let distance =
                mode.metric.whiten((&self.centre - &other.centre).as_mat().to_owned()).norm_l2();
            distance < 2.0 + (self.centre.nrows() as f64 / 8.0).sqrt()
        };
        let stretch = (self.metric.log_determinant() - other.metric.log_determinant()).abs();
        is_near(self) && is_near(other) && stretch < 0.5 * self.centre.nrows() as f64
    }
}

fn scouts(ensemble: &Ensemble, metric: &Metric) -> Vec<Scout> {
    let gradients = metric.raw_gradients(metric.columns(&ensemble.gradients));
    let scout = |chain: usize| Scout {
        position: ensemble.position(chain).iter().copied().collect(),
        gradient: gradients.col(chain).to_owned(),
        log_density: ensemble.tallies[chain].log_density,
    };
    (0..ensemble.chains()).map(scout).collect()
}

impl WarmUp<'_> {
    /// A peak at the centre of `mode` that is far higher than its Gaussian. Its basin may be too small for any start.
    fn spike(&mut self, mode: &Peak) -> Result<Option<Scout>> {
        self.chains.place(&Vec::from_iter(mode.centre.iter().copied()), &[0.0])?;
        let expected = level(&mode.ensemble, 0.5)
            + mode.ensemble.dim as f64 / 2.0
            + margin(&mode.ensemble) / 2.0;
        let scout = scouts(&self.chains.read()?, &self.chains.metric).pop();
        Ok(scout.filter(|scout| scout.log_density.is_finite() && scout.log_density > expected))
    }

    /// Surveys from chains that stand at their starts, and leaves them in the heaviest mode.
    pub fn survey(&mut self, seed: u64) -> Result<Survey> {
        let first = self.chains.metric.clone();
        let near = self.search(None)?;
        let metric = std::mem::replace(&mut self.chains.metric, first);
        let mut pending = scouts(&near, &metric);
        let widening = |chain: usize| WIDENINGS[chain % WIDENINGS.len()];
        if matches!(self.settings.init, Init::Radius(_))
            && matches!(start(self.chains, self.method, near.chains(), !seed, widening), Ok(true))
        {
            pending.extend(scouts(&self.search(None)?, &self.chains.metric));
        }
        pending.sort_by(|a, b| a.log_density.total_cmp(&b.log_density));
        let least = pending.last().map_or(0.0, |best| best.log_density) - margin(&near);
        let negligible = NEGLIGIBLE + (near.dim as f64).sqrt();
        let (mut modes, mut fruitless) = (Vec::<Peak>::new(), 0);
        while let Some(leader) = pending.last() {
            let count = self.counts.tuning;
            self.chains.metric = metric.clone();
            self.chains.place(
                &Vec::from_iter(leader.position.iter().copied()).repeat(count),
                &vec![0.0; count],
            )?;
            let mut mode = Peak::of(self.search(None)?, &self.chains.metric);
            let is_new = |mode: &Peak| {
                modes.iter().all(|known| {
                    !known.is_same(mode) && mode.log_mass > known.log_mass - negligible
                })
            };
            if is_new(&mode) {
                self.tuner = Tuner::new(&Settings::default(), median(mode.ensemble.step_sizes()));
                self.tune(None)?;
                mode = Peak::of(self.chains.read()?, &self.chains.metric);
            }
            let mut misfits = mode.misfits(&pending);
            let (own, is_new) = (misfits.pop().unwrap_or_default(), is_new(&mode));
            let tolerance = if is_new { mode.tolerance() } else { mode.tolerance().max(own) };
            pending.pop();
            let (mut misfits, floor) = (misfits.into_iter(), level(&mode.ensemble, 0.0));
            let explained = pending
                .extract_if(.., |_| misfits.next().is_some_and(|misfit| misfit <= tolerance));
            mode.members.extend(
                explained.filter(|scout| scout.log_density >= floor).map(|scout| scout.position),
            );
            if is_new {
                pending.extend(self.spike(&mode)?);
            }
            fruitless += usize::from(!is_new);
            modes.extend(is_new.then_some(mode));
            let is_promising = pending.last().is_some_and(|next| next.log_density > least);
            let patience = MOST_FRUITLESS + if is_promising { MOST_MODES } else { 0 };
            if fruitless >= patience || modes.len() == MOST_MODES || !self.has_time() {
                break;
            }
        }
        pending.retain(|scout| modes.len() == MOST_MODES && scout.log_density > least);
        modes.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        let heaviest = modes[0].log_mass;
        modes.truncate(1.max(modes.partition_point(|mode| mode.log_mass > heaviest - negligible)));
        self.chains.metric = modes[0].metric.clone();
        self.chains.restore(&modes[0].ensemble)?;
        Ok(Survey { modes, crowd: pending.into_iter().map(|scout| scout.position).collect() })
    }
}
