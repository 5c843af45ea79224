//! Log densities of a vector.

use std::cell::OnceCell;
use std::f64::consts::PI;

use super::{positive, required};
use crate::ir::Real;
use crate::math::scalar::HALF_LOG_TAU;
use crate::model::Matrix;
use crate::model::condition::{is_constant, is_lower_triangular, is_simplex};
use crate::model::linalg::{checked_cholesky, dot, invert_lower, log_diagonal, multiply_vector};
use crate::model::linalg::{solve_lower, squared_norm};
use crate::model::special::{log_rising_factorial, multiply_log};

/// A covariance matrix, factorised once for any number of densities.
///
/// A matrix that is not of the kind that its constructor asks for makes every density NaN.
#[derive(Clone, Debug)]
pub struct Covariance {
    factor: Factor,
    log_scale: Real,
}

#[derive(Clone, Debug)]
enum Factor {
    /// L, with L Lᵀ the covariance, and its inverse if that has been needed.
    Lower(Matrix, OnceCell<Matrix>),
    /// U, with Uᵀ U the precision.
    Upper(Matrix),
}

impl Covariance {
    /// From a symmetric positive definite matrix.
    pub fn new(covariance: &Matrix) -> Self {
        Self::from_cholesky(&checked_cholesky(covariance))
    }

    /// From its Cholesky factor: square and lower triangular, with a positive diagonal.
    pub fn from_cholesky(lower: &Matrix) -> Self {
        let log_scale = log_diagonal(lower).provided(is_lower_triangular(lower));
        Self { factor: Factor::Lower(lower.clone(), OnceCell::new()), log_scale }
    }

    /// From its inverse, which is symmetric and positive definite.
    pub fn from_precision(precision: &Matrix) -> Self {
        let lower = checked_cholesky(precision);
        Self { log_scale: -log_diagonal(&lower), factor: Factor::Upper(lower.transpose()) }
    }

    /// Half the log determinant.
    pub fn log_scale(&self) -> Real {
        self.log_scale
    }

    /// The squared Mahalanobis distance from `mu` to `y`.
    pub fn squared_distance(&self, y: &[Real], mu: &[Real]) -> Real {
        let offset = |(&y, &mu): (&Real, &Real)| if mu.is(Real::ZERO) { y } else { y - mu };
        let x: Vec<Real> = y.iter().zip(mu).map(offset).collect();
        squared_norm(&match &self.factor {
            // A solve has to run in order, where a product with data is one parallel step.
            Factor::Lower(lower, inverse) if !is_constant(&x) && is_constant(lower.elements()) => {
                multiply_vector(inverse.get_or_init(|| invert_lower(lower)), &x)
            }
            Factor::Lower(lower, _) => solve_lower(lower, &x),
            Factor::Upper(upper) if is_constant(upper.elements()) => multiply_vector(upper, &x),
            Factor::Upper(upper) => {
                (0..x.len()).map(|i| dot(&upper.row(i)[i..], &x[i..])).collect()
            }
        })
    }
}

/// The normal distribution with mean `mu` and covariance `sigma`.
pub fn multi_normal(y: &[Real], mu: &[Real], sigma: &Covariance) -> Real {
    -0.5 * sigma.squared_distance(y, mu) - sigma.log_scale - y.len() as f64 * HALF_LOG_TAU
}

/// Student's t distribution with `nu` degrees of freedom, location `mu` and scale matrix `sigma`.
pub fn multi_student_t(y: &[Real], nu: Real, mu: &[Real], sigma: &Covariance) -> Real {
    let half = 0.5 * y.len() as f64;
    let normaliser = log_rising_factorial(0.5 * nu, half.into()) - half * (PI * nu).ln();
    normaliser - sigma.log_scale - (0.5 * nu + half) * (sigma.squared_distance(y, mu) / nu).ln_1p()
}

/// The normal distribution with mean 0 and covariance `kernel / precision`.
pub fn gaussian_process(y: &[Real], kernel: &Covariance, precision: Real) -> Real {
    let distance = kernel.squared_distance(y, &vec![Real::ZERO; y.len()]);
    (0.5 * precision.ln() - HALF_LOG_TAU) * y.len() as f64
        - kernel.log_scale
        - 0.5 * precision * distance
}

/// The Dirichlet distribution of the simplex `theta`, with concentrations `alpha`.
pub fn dirichlet(theta: &[Real], alpha: &[Real]) -> Real {
    let term = |(&theta, &alpha): (&Real, &Real)| {
        multiply_log(alpha - 1.0, theta) - positive(alpha).ln_gamma()
    };
    let rest = [Real::sum(alpha.iter().copied()).ln_gamma(), required(is_simplex(theta))];
    Real::sum(theta.iter().zip(alpha).map(term).chain(rest))
}
