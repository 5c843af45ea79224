//! The directions in which an event lies, from the centre of the target. They only guide proposals.
//!
//! A system that can fail in several ways has a direction for each. They are found as in first-order
//! reliability analysis (Hasofer and Lind 1974), from points of a much wider law that fall in the event.

use faer::{Col, Mat};
use rand::prelude::*;
use rand_distr::StandardNormal;

use super::population::Random;
use crate::adapt::Metric;

/// Points are drawn at up to so many times the target's width.
const PROBES: usize = 4096;
const WIDEST: f64 = 1000.0;

const MOST_SCOUTS: usize = 64;
const MOST_RAYS: usize = 8;
const REFINEMENTS: usize = 3;

/// Directions with a greater cosine are the same.
const SAME: f64 = 0.9;

/// A region that is this many sds farther than the nearest has no weight.
const TOO_FAR: f64 = 3.0;

/// The event's variable, with its sign, at points that lie one after another.
pub type Scores<'a> = &'a dyn Fn(&[f64]) -> Vec<f64>;

pub struct Ray {
    /// One sd along it.
    pub along: Col<f64>,
    /// Its product with an offset from the centre is the distance along it.
    pub across: Col<f64>,
}

pub struct Rays<'a> {
    pub centre: Col<f64>,
    /// The nearest to the event first.
    all: Vec<Ray>,
    scores: Scores<'a>,
}

/// The whitened direction, of length 1, in which the score rises fastest at `point`. NaN where it is flat.
pub fn ascent(metric: &Metric, point: &Col<f64>, scores: Scores) -> Mat<f64> {
    const AT_ONCE: usize = 64;
    let steps =
        Vec::from_iter(metric.variances().iter().map(|variance| variance.sqrt() / 2.0).enumerate());
    let mut slopes = Vec::new();
    for steps in steps.chunks(AT_ONCE) {
        let moved = |(i, step): (usize, f64)| {
            point.iter().enumerate().map(move |(j, x)| x + step * f64::from(i == j))
        };
        let both = steps.iter().flat_map(|&(i, step)| [(i, step), (i, -step)]);
        let ends = scores(&Vec::from_iter(both.flat_map(moved)));
        slopes
            .extend(ends.chunks(2).zip(steps).map(|(ends, (_, step))| (ends[0] - ends[1]) / step));
    }
    let way = metric.whiten_gradients(metric.columns(&slopes));
    &way / way.norm_l2()
}

impl<'a> Rays<'a> {
    /// The ways from `centre` to a score above `level`.
    pub fn find(
        centre: Col<f64>,
        metric: &Metric,
        scores: Scores<'a>,
        level: f64,
        random: &mut Random,
    ) -> Self {
        let dim = metric.dim();
        let count = ((1 << 22) / dim).clamp(2, PROBES);
        let width = |probe: usize| WIDEST.powf(probe as f64 / count as f64);
        let noise = Mat::from_fn(dim, count, |_, probe| {
            width(probe) * random.sample::<f64, _>(StandardNormal)
        });
        let probes = Vec::from_iter(metric.colour(noise).col_iter().map(|offset| offset + &centre));
        let found = scores(&Vec::from_iter(probes.iter().flat_map(Col::iter).copied()));
        let inside = probes
            .into_iter()
            .zip(found)
            .filter(|(_, score)| *score > level)
            .map(|(probe, _)| probe);
        let scouts =
            inside.take(((1 << 18) / dim / dim).clamp(2, MOST_SCOUTS)).chain([centre.clone()]);

        let mut rays = Self { centre, all: Vec::new(), scores };
        let mut candidates =
            Vec::from_iter(scouts.filter_map(|scout| rays.refine(metric, scout, level)));
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        let farthest = candidates.first().map_or(0.0, |nearest| nearest.0) + TOO_FAR;
        for (_, ray) in candidates.into_iter().filter(|(reach, _)| *reach <= farthest) {
            let is_new = rays.all.iter().all(|known| known.across.transpose() * &ray.along < SAME);
            rays.all.extend((is_new && rays.all.len() < MOST_RAYS).then_some(ray));
        }
        rays
    }

    /// The ray that the slopes lead to from `point`, after its reach.
    fn refine(&self, metric: &Metric, mut point: Col<f64>, level: f64) -> Option<(f64, Ray)> {
        let mut best: Option<(f64, Ray)> = None;
        for _ in 0..REFINEMENTS {
            let way = ascent(metric, &point, self.scores);
            let along = metric.colour(way.clone()).col(0).to_owned();
            let ray = Ray { along, across: metric.raw_gradients(way).col(0).to_owned() };
            let reach = self
                .reach(&ray, level)
                .filter(|&reach| best.as_ref().is_none_or(|best| reach < best.0));
            let Some(reach) = reach else { break };
            point = &self.centre + reach * &ray.along;
            best = Some((reach, ray));
        }
        best
    }

    /// The rays that pass `level`, and where.
    pub fn reaching(&self, level: f64) -> Vec<(&Ray, f64)> {
        self.all.iter().filter_map(|ray| Some((ray, self.reach(ray, level)?))).collect()
    }

    /// How far along `ray` the score first passes `level`.
    fn reach(&self, ray: &Ray, level: f64) -> Option<f64> {
        let first_past = |distances: &[f64]| {
            let point = |&distance: &f64| {
                self.centre.iter().zip(ray.along.iter()).map(move |(x, step)| x + distance * step)
            };
            (self.scores)(&Vec::from_iter(distances.iter().flat_map(point)))
                .iter()
                .position(|&score| score > level)
        };
        let coarse = Vec::from_iter((-4..60).map(|power| 2f64.powi(power)));
        let past = coarse[first_past(&coarse).filter(|_| ray.along.is_all_finite())?];
        let fine = Vec::from_iter((129..=256).map(|part| past * f64::from(part) / 256.0));
        Some(fine[first_past(&fine)?])
    }
}
