//! Replacing chains can delete a real mode and leave R-hat content. So the replaced chains search
//! again on their own, to see where they would have settled.

use faer::{Col, Mat};

use super::search::{level, margin};
use super::{LEAST_CHAINS, Tuner, WarmUp};
use crate::adapt::{Metric, cloud, median, quantile};
use crate::backend::Ensemble;
use crate::error::Result;
use crate::sampler::settings::Settings;

/// Another mode lies this many times farther from the centre than nine in ten chains.
const FAR: f64 = 3.0;

/// In another mode, at least this share of the chains stay apart.
const STAYING: f64 = 0.9;

const SEARCHES: usize = 3;

/// The steps that tuned chains get to find their way back.
const TRIAL_STEPS: usize = 100;

/// A few chains show their bulk in snapshots this far apart.
const STEPS_APART: usize = 4;

/// A mode matters unless its log mass is this much lower.
const NEGLIGIBLE: f64 = 10.0;

/// The region that the main chains cover.
struct Bulk {
    metric: Metric,
    centre: Col<f64>,
    /// The greatest whitened distance, in all coordinates together and in any one.
    limits: [f64; 2],
    greatest_log_density: f64,
    log_mass: f64,
}

impl Bulk {
    fn of(ensemble: &Ensemble, metric: &Metric) -> Self {
        let whitened = metric.whiten(metric.columns(&ensemble.positions));
        let centre = cloud::centre(&whitened);
        let distances = distances(whitened, &centre);
        let limits =
            [0, 1].map(|norm| FAR * quantile(distances.iter().map(|both| both[norm]), 0.9));
        let greatest_log_density = level(ensemble, 1.0) + margin(ensemble);
        let log_mass = log_mass(ensemble, metric);
        Self { metric: metric.clone(), centre, limits, greatest_log_density, log_mass }
    }

    /// Whether the mode that `ensemble` lies in, and `metric` fits, is negligible beside this one.
    fn dwarfs(&self, ensemble: &Ensemble, metric: &Metric) -> bool {
        log_mass(ensemble, metric) < self.log_mass - NEGLIGIBLE
    }

    /// Those of `ensemble` that lie far away, or on a peak far above.
    fn apart(&self, ensemble: &Ensemble) -> Ensemble {
        let whitened = self.metric.whiten(self.metric.columns(&ensemble.positions));
        let distances = distances(whitened, &self.centre);
        ensemble.select((0..ensemble.chains()).filter(|&chain| {
            (0..2).any(|norm| distances[chain][norm] > self.limits[norm])
                || ensemble.tallies[chain].log_density > self.greatest_log_density
        }))
    }
}

/// Laplace's approximation, but for a constant.
fn log_mass(ensemble: &Ensemble, metric: &Metric) -> f64 {
    level(ensemble, 1.0) + metric.log_determinant()
}

fn distances(points: Mat<f64>, centre: &Col<f64>) -> Vec<[f64; 2]> {
    cloud::centred(points, centre).col_iter().map(|x| [x.norm_l2(), x.norm_max()]).collect()
}

impl WarmUp<'_> {
    /// Looks for a mode that matters among the discards. The chains end as they began.
    pub(super) fn audit(&mut self) -> Result<()> {
        let discards = std::mem::take(&mut self.discards);
        if discards.chains() == 0 || self.lost_mode.is_some() {
            return Ok(());
        }
        let (main, tuner, steps) = (self.chains.read()?, self.tuner, self.chains.steps);
        let mut seen = main.clone();
        while seen.chains() < LEAST_CHAINS {
            self.burn(STEPS_APART)?;
            seen.extend(&self.chains.read()?, 0..main.chains());
        }
        let bulk = Bulk::of(&seen, &self.chains.metric);
        let suspects = bulk.apart(&discards);
        if suspects.chains() > 0 {
            self.lost_mode = self.other_mode(&bulk, suspects)?;
            (self.chains.metric, self.tuner, self.discards) =
                (bulk.metric, tuner, Ensemble::default());
            self.chains.restore(&main)?;
        }
        self.audit_steps += (self.chains.steps - steps) as usize;
        Ok(())
    }

    /// A chain in a tail comes back, and so do its copies. Those in another mode all stay, and then
    /// the metric that they fit gives its volume. A search can also stall on a curved ridge, so the
    /// last word goes to tuned trajectories.
    fn other_mode(&mut self, bulk: &Bulk, mut suspects: Ensemble) -> Result<Option<Vec<f64>>> {
        for _ in 0..SEARCHES {
            let count = suspects.chains().clamp(self.counts.tuning, self.counts.searching);
            let starts = suspects.best_first().into_iter().cycle().take(count);
            self.chains.restore(&suspects.select(starts))?;
            let settled = self.search(None)?;
            suspects = bulk.apart(&settled);
            let stay = |suspects: &Ensemble| suspects.chains() as f64 >= STAYING * count as f64;
            if stay(&suspects) {
                if bulk.dwarfs(&suspects, &self.chains.metric) {
                    break;
                }
                self.tuner = Tuner::new(&Settings::default(), median(settled.step_sizes()));
                self.tune(None)?;
                self.window(TRIAL_STEPS)?;
                suspects = bulk.apart(&self.chains.read()?);
                if stay(&suspects) {
                    let matters = !bulk.dwarfs(&suspects, &self.chains.metric);
                    return Ok(
                        matters.then(|| suspects.position(suspects.best_first()[0]).to_vec())
                    );
                }
            }
            if suspects.chains() == 0 {
                break;
            }
        }
        Ok(None)
    }
}
