//! Series whose hidden states can be summed or integrated out, one step at a time.

use super::{Covariance, multi_normal, required};
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::condition::{all, is_simplex, is_symmetric};
use crate::model::linalg::solve_lower_matrix;
use crate::model::linalg::{checked_cholesky, dot, multiply, multiply_vector};
use crate::model::linalg::{gram, solve_lower};
use crate::model::reduce::{normalise, scaled_exp};

/// A hidden Markov model with finitely many states.
#[derive(Clone, Copy, Debug)]
pub struct HiddenMarkov<'a> {
    /// The log density of each observation (a column) in each state (a row).
    pub log_densities: &'a Matrix,
    /// The probability of a move from each state (a row) to each state (a column).
    pub transition: &'a Matrix,
    /// The probability of each state at the first observation.
    pub initial: &'a [Real],
}

impl HiddenMarkov<'_> {
    /// The log density of the observations, and at each time the probabilities of the states given
    /// the observations until then.
    pub fn filter(&self) -> (Real, Vec<Vec<Real>>) {
        let rows = (0..self.transition.rows()).map(|i| self.transition.row(i));
        let mut terms = vec![required(all(rows.chain([self.initial]).map(is_simplex)))];
        let arrivals = self.transition.transpose();
        let mut filtered: Vec<Vec<Real>> = Vec::new();
        for time in 0..self.log_densities.cols() {
            let before = filtered.last().map(|last| multiply_vector(&arrivals, last));
            let (densities, log_scale) = scaled_exp(&self.log_densities.column(time));
            let (states, total) =
                normalise(&products(before.as_deref().unwrap_or(self.initial), &densities));
            terms.push(total.ln() + log_scale);
            filtered.push(states);
        }
        (Real::sum(terms), filtered)
    }

    /// The probability of each state (a row) at each time (a column), given all the observations.
    pub fn smooth(&self) -> Matrix {
        let (log_density, mut states) = self.filter();
        let mut later =
            vec![Real::ONE.provided(log_density.equals(log_density)); self.initial.len()];
        for (time, now) in states.iter_mut().enumerate().rev() {
            *now = normalise(&products(now, &later)).0;
            let (densities, _) = scaled_exp(&self.log_densities.column(time));
            later = normalise(&multiply_vector(self.transition, &products(&later, &densities))).0;
        }
        Matrix::new(states.len(), self.initial.len(), states.concat()).transpose()
    }
}

fn products(a: &[Real], b: &[Real]) -> Vec<Real> {
    a.iter().zip(b).map(|(&a, &b)| a * b).collect()
}

/// A linear Gaussian model: state ~ N(G previous, W) and observation ~ N(Fᵀ state, V).
#[derive(Clone, Copy, Debug)]
pub struct DynamicLinear<'a> {
    /// F, with a row for each state and a column for each observed variable.
    pub design: &'a Matrix,
    /// G.
    pub transition: &'a Matrix,
    /// V.
    pub observation_covariance: &'a Matrix,
    /// W.
    pub state_covariance: &'a Matrix,
    /// The mean of the state one step before the first observation.
    pub initial_mean: &'a [Real],
    /// The covariance of that state.
    pub initial_covariance: &'a Matrix,
}

impl DynamicLinear<'_> {
    /// The log density of the observations, which are the columns of `y`, by Kalman's filter.
    pub fn log_density(&self, y: &Matrix) -> Real {
        let covariances =
            [self.observation_covariance, self.state_covariance, self.initial_covariance];
        let plausible = |x: &Matrix| is_symmetric(x) * all(x.diagonal().iter().map(|x| x.ge(0.0)));
        let mut terms = vec![required(all(covariances.map(plausible)))];
        let observe = self.design.transpose();
        let (mut mean, mut spread) = (self.initial_mean.to_vec(), self.initial_covariance.clone());
        for time in 0..y.cols() {
            mean = multiply_vector(self.transition, &mean);
            spread = propagate(self.transition, &spread, self.state_covariance).1;
            let (cross, total) = propagate(&observe, &spread, self.observation_covariance);
            let (observed, expected) = (y.column(time), multiply_vector(&observe, &mean));
            let lower = checked_cholesky(&total);
            terms.push(multi_normal(&observed, &expected, &Covariance::from_cholesky(&lower)));

            let error: Vec<Real> =
                observed.iter().zip(expected).map(|(&y, mean)| y - mean).collect();
            let gain = solve_lower_matrix(&lower, &cross).transpose();
            let shift = multiply_vector(&gain, &solve_lower(&lower, &error));
            mean.iter_mut().zip(shift).for_each(|(mean, shift)| *mean += shift);
            let learnt = gram(&gain);
            spread = Matrix::symmetric(mean.len(), |i, j| spread[(i, j)] - learnt[(i, j)]);
        }
        Real::sum(terms)
    }
}

/// A C, and A C Aᵀ + `noise`.
fn propagate(a: &Matrix, covariance: &Matrix, noise: &Matrix) -> (Matrix, Matrix) {
    let cross = multiply(a, covariance);
    let total = Matrix::symmetric(a.rows(), |i, j| dot(cross.row(i), a.row(j)) + noise[(i, j)]);
    (cross, total)
}
