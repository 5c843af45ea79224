//! Replacing chains can delete a real mode and leave R-hat content. So the replaced chains search
//! again on their own, to see where they would have settled.

use faer::{Col, Mat};

use super::search::{level, margin};
use super::{LEAST_CHAINS, WarmUp};
use crate::adapt::{Metric, cloud, quantile};
use crate::backend::Ensemble;
use crate::error::Result;

/// Another mode lies this many times farther from the centre than nine in ten chains.
const FAR: f64 = 3.0;

/// In another mode, at least this share of the chains stay apart.
const STAYING: f64 = 0.9;

const SEARCHES: usize = 3;

/// A mode matters unless its log mass is this much lower.
const NEGLIGIBLE: f64 = 10.0;

/// The region that the main chains cover.
struct Bulk {
    metric: Metric,
    centre: Col<f64>,
    /// The greatest whitened distance, in all coordinates together and in any one.
    limits: [f64; 2],
    greatest_log_density: f64,
}

impl Bulk {
    fn of(ensemble: &Ensemble, metric: &Metric) -> Self {
        let whitened = metric.whiten(metric.columns(&ensemble.positions));
        let centre = cloud::centre(&whitened);
        let distances = distances(whitened, &centre);
        let limits =
            [0, 1].map(|norm| FAR * quantile(distances.iter().map(|both| both[norm]), 0.9));
        let greatest_log_density = level(ensemble, 1.0) + margin(ensemble);
        Self { metric: metric.clone(), centre, limits, greatest_log_density }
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

fn distances(points: Mat<f64>, centre: &Col<f64>) -> Vec<[f64; 2]> {
    cloud::centred(points, centre).col_iter().map(|x| [x.norm_l2(), x.norm_max()]).collect()
}

impl WarmUp<'_> {
    /// Looks for a mode that matters among the discards. The chains end as they began.
    pub fn audit(&mut self) -> Result<()> {
        let discards = std::mem::take(&mut self.discards);
        if discards.chains() == 0 || self.lost_mode.is_some() {
            return Ok(());
        }
        let main = self.chains.read()?;
        let bulk = Bulk::of(&main, &self.chains.metric);
        let least_mass = level(&main, 1.0) + bulk.metric.log_determinant() - NEGLIGIBLE;
        let mut suspects = bulk.apart(&discards);
        // A chain in a tail comes back, and so do its copies. Those in another mode all stay, and
        // then the metric that they fit gives its volume.
        for _ in 0..SEARCHES {
            if suspects.chains() == 0 {
                break;
            }
            let settled = self.search_from(&suspects)?;
            suspects = bulk.apart(&settled);
            if suspects.chains() as f64 >= STAYING * settled.chains() as f64 {
                let mass = level(&suspects, 1.0) + self.chains.metric.log_determinant();
                let best = suspects.best_first()[0];
                self.lost_mode = (mass > least_mass).then(|| suspects.position(best).to_vec());
                break;
            }
        }
        self.chains.metric = bulk.metric;
        self.chains.restore(&main)
    }

    /// Searches from the best of `starts` that there is room for, repeated if they are few.
    fn search_from(&mut self, starts: &Ensemble) -> Result<Ensemble> {
        let count = starts.chains().max(LEAST_CHAINS).min(self.chains.capacity);
        self.chains.restore(&starts.select(starts.best_first().into_iter().cycle().take(count)))?;
        self.search(None)
    }
}
