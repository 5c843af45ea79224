//! Metropolis moves that take a particle far, in a target that may be cut off at a level.
//!
//! Langevin steps have one length. They never fill a heavy tail, nor find a region that had no weight at
//! earlier levels, and each level multiplies what the last one lacked.

use faer::{Col, ColMut, ColRef, MatMut};
use rand::prelude::*;

use super::population::Random;
use super::rays::Ray;
use crate::error::Result;
use crate::sampler::chains::Chains;

/// The log of the factor by which a distance grows or shrinks.
const STRETCHES: std::ops::Range<f64> = 0.4..1.6;

/// A kind of stretch is tried up to so often. It is dropped once fewer than this share of the particles take
/// a long one outwards, as in any light tail.
const MOST_SWEEPS: usize = 32;
const LONG: f64 = 0.9;
const LEAST_TAKEN: f64 = 2e-4;

const SWITCHES_A_RAY: usize = 6;

/// Moves a particle's offset from the centre, given the log of a factor. Returns the log of the Jacobian.
type Proposal<'a> = &'a dyn Fn(ColMut<f64>, f64, &mut Random) -> f64;

struct Jumper<'a> {
    chains: &'a mut Chains,
    centre: &'a Col<f64>,
    positions: &'a mut [f64],
    log_densities: Vec<f64>,
    random: &'a mut Random,
}

/// Jumps from `positions` in the target of `chains`, whose coordinates have about these `variances`.
/// Each of the `rays` from `centre` comes with its distance to the level.
pub fn jump(
    chains: &mut Chains,
    positions: &mut [f64],
    centre: &Col<f64>,
    rays: &[(&Ray, f64)],
    variances: &[f64],
    random: &mut Random,
) -> Result<()> {
    let log_densities = log_densities(chains, positions)?;
    let mut jumper = Jumper { chains, centre, positions, log_densities, random };
    for _ in 0..if rays.len() > 1 { SWITCHES_A_RAY * rays.len() } else { 0 } {
        jumper.sweep(&|offset, _, random| switch(rays, offset, random))?;
    }
    let whole: Proposal = &|mut offset, log_factor, _| {
        offset *= faer::Scale(log_factor.exp());
        log_factor * variances.len() as f64
    };
    let farthest_coordinate: Proposal = &|mut offset, log_factor, _| {
        let farthest = |offset: ColRef<f64>| {
            greatest(offset.iter().zip(variances).map(|(x, own)| x * x / own))
        };
        let i = farthest(offset.as_ref());
        offset[i] *= log_factor.exp();
        if farthest(offset.as_ref()) == i { log_factor } else { f64::NEG_INFINITY }
    };
    let along_a_ray: Proposal = &|mut offset, log_factor, random| {
        let (Ray { along, across }, _) = rays[random.random_range(0..rays.len())];
        offset += log_factor.exp_m1() * (across.transpose() * offset.as_ref()) * along;
        log_factor
    };
    let mut kinds = vec![whole, farthest_coordinate, along_a_ray];
    kinds.truncate(if variances.len() == 1 { 1 } else { 2 + rays.len() });
    for _ in 0..MOST_SWEEPS {
        for kind in std::mem::take(&mut kinds) {
            kinds.extend((jumper.sweep(kind)? > LEAST_TAKEN).then_some(kind));
        }
    }
    Ok(())
}

fn stretch(random: &mut Random) -> f64 {
    random.random_range(STRETCHES) * if random.random() { 1.0 } else { -1.0 }
}

fn greatest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

/// Mirrors a particle from its own ray to another, and keeps its distance past the level.
fn switch(rays: &[(&Ray, f64)], mut offset: ColMut<f64>, random: &mut Random) -> f64 {
    let owner = |offset: ColRef<f64>| {
        greatest(rays.iter().map(|(ray, reach)| ray.across.transpose() * offset - reach))
    };
    let (own, other) = (owner(offset.as_ref()), random.random_range(0..rays.len()));
    if own != other {
        let [(from, near), (to, far)] = [rays[own], rays[other]];
        let (along, across) = (&from.along - &to.along, &from.across - &to.across);
        let share = (across.transpose() * offset.as_ref()) / (across.transpose() * &along);
        offset += (far - near) * &to.along - 2.0 * share * along;
    }
    if owner(offset.as_ref()) == other { 0.0 } else { f64::NEG_INFINITY }
}

/// NaN outside the target.
fn log_densities(chains: &mut Chains, positions: &[f64]) -> Result<Vec<f64>> {
    chains.place(positions, &vec![0.0; positions.len() / chains.model.dim()])?;
    let all = chains.read()?;
    let own = |chain| if all.is_valid(chain) { all.tallies[chain].log_density } else { f64::NAN };
    Ok((0..all.chains()).map(own).collect())
}

impl Jumper<'_> {
    /// One step of each particle. Returns the share that took a long stretch outwards.
    fn sweep(&mut self, propose: Proposal) -> Result<f64> {
        let (dim, count, mut proposed) =
            (self.centre.nrows(), self.log_densities.len(), self.positions.to_vec());
        let log_factors = Vec::from_iter((0..count).map(|_| stretch(self.random)));
        let mut log_jacobians = Vec::with_capacity(count);
        for mut point in
            MatMut::from_column_major_slice_mut(&mut proposed, dim, count).col_iter_mut()
        {
            point -= self.centre;
            log_jacobians.push(propose(
                point.as_mut(),
                log_factors[log_jacobians.len()],
                self.random,
            ));
            point += self.centre;
        }
        let mut outwards = 0;
        for (particle, new) in log_densities(self.chains, &proposed)?.into_iter().enumerate() {
            let (old, own) =
                (&mut self.log_densities[particle], particle * dim..(particle + 1) * dim);
            if self.random.random::<f64>().ln() < new - *old + log_jacobians[particle] {
                *old = new;
                self.positions[own.clone()].copy_from_slice(&proposed[own]);
                outwards += usize::from(log_factors[particle] > LONG);
            }
        }
        Ok(outwards as f64 / count as f64)
    }
}
