//! A normalised density that covers a target's modes: a Student's t on each, and a wide one over all.
//!
//! With one wide law alone, tempering loses a mode that is much narrower than its rivals, and nothing
//! shows it. With a part on each mode, their masses are compared directly.

use std::f64::consts::PI;

use faer::{Col, Mat};
use rand::prelude::*;
use rand_distr::weighted::WeightedIndex;
use rand_distr::{ChiSquared, StandardNormal};

use super::finish::Size;
use super::population::Random;
use crate::adapt::{Metric, cloud};
use crate::backend::Engine;
use crate::error::{Error, Result};
use crate::ir::Real;
use crate::model::Model;
use crate::model::reduce::log_sum_exp;
use crate::sampler::chains::Chains;
use crate::sampler::context::{Attempt, Context};
use crate::sampler::method::Method;
use crate::sampler::plan::{Counts, STARTS};
use crate::sampler::processor::Processor;
use crate::sampler::run::{Progress, Run, Seconds};
use crate::sampler::settings::most_chains;
use crate::sampler::start::start;
use crate::sampler::warmup::{Peak, Survey, WarmUp};

/// The weight of the wide part, its width over that of all modes together, and its degrees of freedom.
const WIDE_WEIGHT: f64 = 0.1;
const WIDE_SCALE: f64 = 3.0;
const WIDE_FREEDOM: f64 = 2.0;

/// The width of the only part, where there are too many modes for one each.
const CROWD_SCALE: f64 = 1.3;

/// One mode is covered by its own Gaussian, unless its members spread this many times as far.
const MOST_OVERHANG: f64 = 1.5;

const MOST_DENSE_COVER: usize = 128;

struct Part {
    weight: f64,
    centre: Col<f64>,
    metric: Metric,
    scale: f64,
    freedom: f64,
}

pub struct Reference(Vec<Part>);

impl Context<'_, '_> {
    /// Surveys the model's modes on the hardware that suits a job of this `size`, and gives them to `work`
    /// with a result that tells of the survey.
    pub(super) fn surveying(
        &self,
        size: Size,
        work: impl Fn(&Processor, &Survey, Run) -> Attempt<Run> + Sync,
    ) -> Result<Run> {
        let ((processor, notes), settings) = (self.processor(size)?, self.pilot_settings());
        let (model, method) = (self.model, &Method::new(self.model, &settings, true)?);
        let counts = Counts::new(model, &settings, false);
        let counts =
            Counts { searching: counts.searching.max(STARTS).min(most_chains(model)), ..counts };
        self.widening(processor, notes, |processor, mut notes| {
            let engine = Engine::kinetic(&model.density);
            let mut chains = Chains::unplaced(
                model,
                engine,
                processor,
                counts.most(),
                settings.room(model),
                self.seed,
            )?;
            let seconds = Seconds { compile: self.seconds(), ..Seconds::default() };
            chains.metric = settings.first_metric(model);
            if !start(&mut chains, method, counts.searching, self.seed, |_| 1.0)? {
                return Err(self.no_start());
            }
            self.record(|recorder| recorder.open())?;
            let observer = |steps| self.report(Progress::WarmUp(steps));
            let survey = WarmUp::new(&mut chains, method, counts, &observer).survey(self.seed)?;
            self.guard(&mut chains)?;
            let found = survey.modes.len();
            notes
                .extend((found > 1).then(|| {
                    format!("the starts found {found} regions that need a Gaussian each")
                }));
            notes.extend(model.frontend.unnormalised_priors());
            work(
                processor,
                &survey,
                Run { notes, seconds, warmup: chains.steps as usize, ..self.heading(&chains) },
            )
        })
    }
}

fn noise(dim: usize, count: usize, random: &mut Random) -> Mat<f64> {
    Mat::from_fn(dim, count, |_, _| random.sample(StandardNormal))
}

impl Survey {
    /// The share of the mass that each mode seems to have.
    pub(super) fn shares(&self) -> Vec<f64> {
        let masses = self.modes.iter().map(|mode| (mode.log_mass - self.modes[0].log_mass).exp());
        let total: f64 = masses.clone().sum();
        masses.map(|mass| mass / total).collect()
    }

    /// For each position, the mode whose Gaussian is highest there.
    pub(super) fn owners(&self, positions: &[f64]) -> Vec<usize> {
        let points = self.modes[0].metric.columns(positions);
        let mut best = vec![(f64::NEG_INFINITY, 0); points.ncols()];
        for (index, mode) in self.modes.iter().enumerate() {
            let offsets = mode.metric.whiten(cloud::centred(points.clone(), &mode.centre));
            let height = mode.log_mass - mode.metric.log_determinant();
            for (best, offset) in best.iter_mut().zip(offsets.col_iter()) {
                let log_density = height - 0.5 * offset.squared_norm_l2();
                *best = if log_density > best.0 { (log_density, index) } else { *best };
            }
        }
        best.into_iter().map(|(_, index)| index).collect()
    }

    /// The mean and the covariance of all modes, weighed alike.
    pub(super) fn cover(&self, random: &mut Random) -> Result<(Col<f64>, Metric)> {
        let dim = self.modes[0].centre.nrows();
        let offsets = |mode: &Peak| {
            let members =
                Mat::from_fn(dim, mode.members.len(), |i, j| mode.members[j][i] - mode.centre[i]);
            mode.metric.whiten(members)
        };
        if let [only] = &self.modes[..]
            && cloud::width(offsets(only)) < MOST_OVERHANG
        {
            return Ok((only.centre.clone(), only.metric.clone()));
        }
        // Half of a mode's points are its members, and half are from its Gaussian, which spans every direction.
        let each = (128 + 16 * dim.min(MOST_DENSE_COVER)).div_ceil(self.modes.len());
        let mut all: Vec<Col<f64>> = Vec::new();
        for Peak { centre, metric, members, .. } in &self.modes {
            all.extend(
                metric.colour(noise(dim, each, random)).col_iter().map(|offset| offset + centre),
            );
            all.extend((0..each).filter_map(|_| members.choose(random).cloned()));
        }
        all.extend(self.crowd.iter().cloned());
        let points = Mat::from_fn(dim, all.len(), |i, j| all[j][i]);
        let centre = cloud::mean(&points);
        let points = cloud::centred(points, &centre) / (all.len() as f64).sqrt();
        let dense = (dim <= MOST_DENSE_COVER)
            .then(|| Metric::of_covariance(&(&points * points.transpose())))
            .flatten();
        let variances = || Vec::from_iter(points.row_iter().map(|row| row.squared_norm_l2()));
        let metric = dense.or_else(|| Metric::diagonal(&variances()).ok()).ok_or_else(|| {
            Error::input(
                "the chains ran off to infinity, so the target is improper",
                "give each parameter a prior",
            )
        })?;
        Ok((centre, metric))
    }
}

impl Reference {
    pub fn new(survey: &Survey, random: &mut Random) -> Result<Self> {
        let (centre, metric) = survey.cover(random)?;
        // In any dimension, the radius of this t varies about as much more than a normal's.
        let freedom = 4.0 + metric.dim() as f64 / 2.0;
        if !survey.crowd.is_empty() {
            return Ok(Self(vec![Part {
                weight: 1.0,
                centre,
                metric,
                scale: CROWD_SCALE,
                freedom,
            }]));
        }
        let mut parts = vec![Part {
            weight: WIDE_WEIGHT,
            centre,
            metric,
            scale: WIDE_SCALE,
            freedom: WIDE_FREEDOM,
        }];
        for (mode, share) in survey.modes.iter().zip(survey.shares()) {
            let weight = (1.0 - WIDE_WEIGHT) * (share + (survey.modes.len() as f64).recip()) / 2.0;
            parts.push(Part {
                weight,
                centre: mode.centre.clone(),
                metric: mode.metric.clone(),
                scale: 1.0,
                freedom,
            });
        }
        Ok(Self(parts))
    }

    pub fn model(&self) -> Result<Model> {
        let dim = self.0[0].metric.dim();
        Model::build(|model| {
            let x = model.coordinates("x", dim);
            let log_density = |Part { weight, centre, metric, scale, freedom }: &Part| {
                let offsets: Vec<Real> =
                    x.iter().zip(centre.iter()).map(|(&x, &centre)| x - centre).collect();
                let (power, area) = ((freedom + dim as f64) / 2.0, freedom * scale * scale);
                let volume = metric.log_determinant() + dim as f64 / 2.0 * (PI * area).ln();
                let constant =
                    weight.ln() + libm::lgamma(power) - libm::lgamma(freedom / 2.0) - volume;
                constant - power * (metric.squared_length(&offsets) / area).ln_1p()
            };
            model.add(log_sum_exp(&Vec::from_iter(self.0.iter().map(log_density))));
        })
    }

    /// Independent draws, one after another.
    pub fn draw(&self, count: usize, random: &mut Random) -> Vec<f64> {
        let dim = self.0[0].metric.dim();
        let weights = WeightedIndex::new(self.0.iter().map(|part| part.weight));
        let owners: Vec<usize> = (0..count)
            .map(|_| weights.as_ref().map_or(0, |weights| random.sample(weights)))
            .collect();
        let mut positions = vec![0.0; count * dim];
        for (index, Part { centre, metric, scale, freedom, .. }) in self.0.iter().enumerate() {
            let own: Vec<usize> =
                (0..count).filter(|&particle| owners[particle] == index).collect();
            let radii = ChiSquared::new(*freedom).expect("it is positive");
            for (particle, offset) in
                own.iter().zip(metric.colour(noise(dim, own.len(), random)).col_iter())
            {
                let radius = scale * (freedom / random.sample(radii)).sqrt();
                let point = centre.iter().zip(offset.iter()).map(|(centre, x)| centre + radius * x);
                positions[particle * dim..].iter_mut().zip(point).for_each(|(to, x)| *to = x);
            }
        }
        positions
    }
}
