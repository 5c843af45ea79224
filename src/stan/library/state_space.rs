//! Hidden Markov models and Gaussian dynamic linear models.

use rand::Rng;

use super::Result;
use super::argument::{Mat, Vector, constants, same_size, square};
use super::domain::{simplex, symmetric};
use super::random;
use super::table::Table;
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::distribution::{DynamicLinear, HiddenMarkov};

fn hidden_markov<'a>(
    log_densities: &'a Matrix,
    transition: &'a Matrix,
    initial: &'a [Real],
) -> Result<HiddenMarkov<'a>> {
    let states = ("rho", initial.len());
    same_size(("a column of log_omega", log_densities.rows()), states)?;
    same_size(("Gamma", square("Gamma", transition)?), states)?;
    simplex("rho", initial)?;
    (0..initial.len()).try_for_each(|i| simplex("each row of Gamma", transition.row(i)))?;
    Ok(HiddenMarkov { log_densities, transition, initial })
}

/// Draws the last state, and then each earlier one given the one after it.
fn draw_states(rng: &mut dyn Rng, model: HiddenMarkov) -> Result<Vec<usize>> {
    let mut states: Vec<usize> = Vec::new();
    for mut weights in model.filter().1.into_iter().rev() {
        if let Some(&next) = states.last() {
            weights.iter_mut().zip(model.transition.column(next)).for_each(|(w, step)| *w *= step);
        }
        states.push(random::category(rng, &constants(&weights)?));
    }
    Ok(states.into_iter().rev().map(|state| state + 1).collect())
}

fn dynamic_linear(
    y: &Matrix,
    [f, g, v, w]: [&Matrix; 4],
    m0: &[Real],
    c0: &Matrix,
) -> Result<Real> {
    let (states, observed) = (("m0", m0.len()), ("a column of the outcome", y.rows()));
    same_size(("a column of F", f.rows()), states)?;
    same_size(("a row of F", f.cols()), observed)?;
    same_size(("G", square("G", g)?), states)?;
    for (name, covariance, size) in [("V", v, observed), ("W", w, states), ("C0", c0, states)] {
        symmetric(name, covariance)?;
        same_size((name, covariance.rows()), size)?;
    }
    let model = DynamicLinear {
        design: f,
        transition: g,
        observation_covariance: v,
        state_covariance: w,
        initial_mean: m0,
        initial_covariance: c0,
    };
    Ok(model.log_density(y))
}

pub fn register(table: &mut Table) {
    table.add("hmm_marginal", |omega: Mat, gamma: Mat, rho: Vector| {
        hidden_markov(&omega, &gamma, &rho).map(|model| model.filter().0)
    });
    table.add("hmm_hidden_state_prob", |omega: Mat, gamma: Mat, rho: Vector| {
        hidden_markov(&omega, &gamma, &rho).map(|model| model.smooth())
    });
    table.add("hmm_latent_rng", |rng: &mut dyn Rng, omega: Mat, gamma: Mat, rho: Vector| {
        draw_states(rng, hidden_markov(&omega, &gamma, &rho)?)
    });
    table.add(
        "gaussian_dlm_obs_lpdf",
        |y: Mat, f: Mat, g: Mat, v: Mat, w: Mat, m0: Vector, c0: Mat| {
            dynamic_linear(&y, [&f, &g, &v, &w], &m0, &c0)
        },
    );
    table.add(
        "gaussian_dlm_obs_lpdf",
        |y: Mat, f: Mat, g: Mat, v: Vector, w: Mat, m0: Vector, c0: Mat| {
            same_size(("V", v.len()), ("a column of the outcome", y.rows()))?;
            dynamic_linear(&y, [&f, &g, &Matrix::from_diagonal(&v), &w], &m0, &c0)
        },
    );
}
