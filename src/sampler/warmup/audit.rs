//! Replacing chains can delete a real mode and leave R-hat content. So the replaced chains search
//! again on their own, to see where they would have settled.

use super::search::level;
use super::{LEAST_CHAINS, WarmUp};
use crate::adapt::{median, quantile};
use crate::backend::Ensemble;
use crate::error::Result;

/// Another mode lies this many times farther from the centre than nine in ten chains.
const FAR: f64 = 3.0;

/// In another mode, at least this share of the chains stay so far.
const STAYING: f64 = 0.9;

const SEARCHES: usize = 3;

/// A mode matters unless its log mass is this much lower.
const NEGLIGIBLE: f64 = 10.0;

impl WarmUp<'_> {
    /// Whether the discards hold a mode that matters. The chains end as they began.
    pub(super) fn audit(&mut self) -> Result<bool> {
        let mut suspects = std::mem::take(&mut self.discards);
        if suspects.chains() == 0 {
            return Ok(false);
        }
        let (main, metric) = (self.chains.read()?, self.chains.metric.clone());
        let whitened = metric.whiten(&main.positions);
        let centre: Vec<f64> = whitened.row_iter().map(|row| median(row.iter().copied())).collect();
        let distances = |ensemble: &Ensemble| -> Vec<f64> {
            let distance =
                |point: faer::ColRef<f64>| (point - faer::ColRef::from_slice(&centre)).norm_l2();
            metric.whiten(&ensemble.positions).col_iter().map(distance).collect()
        };
        let limit = FAR * quantile(distances(&main), 0.9);
        let least_mass = level(&main, 0.5) + metric.log_determinant() - NEGLIGIBLE;
        let mut matters = false;
        // A chain in a tail comes back, and so do its copies. Those in another mode all stay, and
        // then the metric that they fit gives its volume.
        for _ in 0..SEARCHES {
            let settled = self.search_from(&suspects, main.chains())?;
            let far = distances(&settled);
            suspects = settled.select((0..settled.chains()).filter(|&chain| far[chain] > limit));
            if suspects.chains() == 0 {
                break;
            }
            if suspects.chains() as f64 >= STAYING * settled.chains() as f64 {
                matters = level(&suspects, 0.9) + self.chains.metric.log_determinant() > least_mass;
                break;
            }
        }
        self.chains.metric = metric;
        self.chains.restore(&main)?;
        Ok(matters)
    }

    /// Searches from the best of `starts` that fit in `room` chains, repeated if they are few.
    fn search_from(&mut self, starts: &Ensemble, room: usize) -> Result<Ensemble> {
        let mut order: Vec<usize> = (0..starts.chains()).collect();
        let log_density = |chain: usize| starts.tallies[chain].log_density;
        order.sort_by(|&a, &b| log_density(b).total_cmp(&log_density(a)));
        let count = starts.chains().max(LEAST_CHAINS).min(room);
        self.chains.restore(&starts.select(order.into_iter().cycle().take(count)))?;
        let placed = self.chains.read()?;
        self.search(placed, None)
    }
}
