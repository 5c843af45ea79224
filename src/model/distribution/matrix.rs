//! Log densities of correlation and covariance matrices, and of their Cholesky factors.

use std::f64::consts::{LN_2, PI};

use super::{positive, required};
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::condition::{all, is_lower_triangular, is_one};
use crate::model::linalg::{checked_cholesky, log_diagonal, solve_lower_matrix, squared_norm};
use crate::model::special::{log_multivariate_gamma, log_rising_factorial};

/// The log of the normalising constant (Lewandowski, Kurowicka and Joe, 2009).
fn lkj_normaliser(size: usize, eta: Real) -> Real {
    let term = |k: usize| {
        let half = 0.5 * k as f64;
        log_rising_factorial(eta + 0.5 * (size - 1 - k) as f64, half.into()) - half * PI.ln()
    };
    Real::sum((1..size).map(term).chain([required(eta.gt(0.0))]))
}

/// The distribution of correlation matrices in proportion to the determinant to the `eta` − 1.
pub fn lkj_corr(y: &Matrix, eta: Real) -> Real {
    let unit_diagonal = required(all(y.diagonal().into_iter().map(is_one)));
    let kernel = 2.0 * (eta - 1.0) * log_diagonal(&checked_cholesky(y));
    Real::sum([kernel, lkj_normaliser(y.rows(), eta), unit_diagonal])
}

/// The distribution of the Cholesky factor of an [`lkj_corr`] matrix.
pub fn lkj_corr_cholesky(lower: &Matrix, eta: Real) -> Real {
    let size = lower.rows();
    let terms = (1..size).map(|i| (2.0 * eta + (size - i) as f64 - 3.0) * lower[(i, i)].ln());
    Real::sum(terms.chain([lkj_normaliser(size, eta), required(is_lower_triangular(lower))]))
}

/// What the two Wishart densities share: det(B)^(ν/2) det(A)^(−ν/2) exp(−tr(A⁻¹ B) / 2), normalised,
/// from the factors of A and B.
fn wishart_kernel(a: &Matrix, b: &Matrix, nu: Real) -> Real {
    let size = a.rows();
    let nu = nu.provided(nu.gt(size as f64 - 1.0));
    Real::sum([
        nu * (log_diagonal(b) - log_diagonal(a) - 0.5 * size as f64 * LN_2),
        -0.5 * squared_norm(solve_lower_matrix(a, b).elements()),
        -log_multivariate_gamma(size, 0.5 * nu),
        required(is_lower_triangular(a) * is_lower_triangular(b)),
    ])
}

/// The log density of the invariant measure det(W)^(−(K+1)/2) dW, from the factor of W.
fn invariant(lower: &Matrix) -> Real {
    -(lower.rows() as f64 + 1.0) * log_diagonal(lower)
}

/// The log density of the same measure, on the factor itself.
fn invariant_on_factor(lower: &Matrix) -> Real {
    let terms = (0..lower.rows()).map(|i| LN_2 - (i + 1) as f64 * positive(lower[(i, i)]).ln());
    Real::sum(terms)
}

/// The Wishart distribution with `nu` degrees of freedom and the given `scale` matrix.
pub fn wishart(y: &Matrix, nu: Real, scale: &Matrix) -> Real {
    let lower = checked_cholesky(y);
    wishart_kernel(&checked_cholesky(scale), &lower, nu) + invariant(&lower)
}

/// The distribution of the Cholesky factor of a [`wishart`] matrix, given that of its scale.
pub fn wishart_cholesky(lower: &Matrix, nu: Real, scale_factor: &Matrix) -> Real {
    wishart_kernel(scale_factor, lower, nu) + invariant_on_factor(lower)
}

/// The inverse Wishart distribution with `nu` degrees of freedom and the given `scale` matrix.
pub fn inv_wishart(y: &Matrix, nu: Real, scale: &Matrix) -> Real {
    let lower = checked_cholesky(y);
    wishart_kernel(&lower, &checked_cholesky(scale), nu) + invariant(&lower)
}

/// The distribution of the Cholesky factor of an [`inv_wishart`] matrix, given that of its scale.
pub fn inv_wishart_cholesky(lower: &Matrix, nu: Real, scale_factor: &Matrix) -> Real {
    wishart_kernel(lower, scale_factor, nu) + invariant_on_factor(lower)
}
