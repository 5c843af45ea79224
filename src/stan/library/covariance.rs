//! The distributions of correlation and covariance matrices: LKJ and the two Wisharts.

use rand::Rng;

use super::Result;
use super::argument::{Mat, constant, ensure_holds, fits, same_size, size, square};
use super::domain::{Domain, valid};
use super::multivariate::FORMS;
use super::random;
use super::table::Table;
use crate::ir::Real;
use crate::model::constraint::MatrixConstraint;
use crate::model::linalg::{gram, invert_lower, multiply};
use crate::model::{Matrix, distribution as density};

pub fn register(table: &mut Table) {
    lkj(table);
    wishart(table);
}

/// The factor of an LKJ draw, whose partial correlations are independent and beta distributed.
fn draw_lkj(rng: &mut dyn Rng, side: i32, eta: Real) -> Result<Matrix> {
    Domain::Positive.check("eta", eta, &[])?;
    let (side, eta) = (size(side)?, constant(eta)?);
    fits(side, side)?;
    let free = (0..side).flat_map(|row| 0..row).map(|column| {
        let shape = eta + 0.5 * (side - 2 - column) as f64;
        (0.5 * (random::log_gamma(rng, shape) - random::log_gamma(rng, shape))).into()
    });
    Ok(MatrixConstraint::CholeskyCorrelation.constrain(side, side, &free.collect::<Vec<_>>()).value)
}

fn lkj(table: &mut Table) {
    type Density = fn(&Matrix, Real) -> Real;
    let densities: [(&str, &str, Density); 2] = [
        ("lkj_corr_lpdf", "a correlation matrix", density::lkj_corr),
        ("lkj_corr_cholesky_lpdf", "a Cholesky factor", density::lkj_corr_cholesky),
    ];
    for (name, kind, density) in densities {
        table.add(name, move |y: Mat, eta: Real| {
            Domain::Positive.check("eta", eta, &[])?;
            square("the outcome", &y)?;
            valid("the outcome", kind, density(&y, eta))
        });
    }
    table.add("lkj_corr_cholesky_rng", draw_lkj);
    table.add("lkj_corr_rng", |rng: &mut dyn Rng, side: i32, eta: Real| {
        let product = gram(&draw_lkj(rng, side, eta)?);
        let element = |i, j| if i == j { Real::ONE } else { product[(i, j)] };
        Ok(Matrix::symmetric(product.rows(), element))
    });
}

fn check_degrees(nu: Real, side: usize) -> Result<()> {
    let least = side as f64 - 1.0;
    ensure_holds(nu.gt(least), || format!("nu is {nu:?}; it must be greater than {least}"))
}

/// Bartlett's lower triangle: standard normal draws, with `degrees(row)` on the diagonal.
fn bartlett(rng: &mut dyn Rng, side: usize, degrees: &dyn Fn(usize) -> f64) -> Matrix {
    Matrix::from_fn(side, side, |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Less => Real::ZERO,
        std::cmp::Ordering::Equal => random::chi_square(rng, degrees(i)).sqrt().into(),
        std::cmp::Ordering::Greater => random::normal(rng).into(),
    })
}

/// A density of a matrix, and of its factor, in the order of [`FORMS`].
type Densities = [fn(&Matrix, Real, &Matrix) -> Real; 2];

/// The factor of a draw whose scale is the identity.
type Standard = fn(&mut dyn Rng, usize, f64) -> Matrix;

const WISHARTS: [(&str, Densities, Standard); 2] = [
    ("wishart", [density::wishart, density::wishart_cholesky], |rng, side, nu| {
        bartlett(rng, side, &|row| nu - row as f64)
    }),
    // With the degrees in the opposite order, it is Tᵀ T that is a Wishart draw.
    ("inv_wishart", [density::inv_wishart, density::inv_wishart_cholesky], |rng, side, nu| {
        invert_lower(&bartlett(rng, side, &|row| nu - (side - 1 - row) as f64))
    }),
];

fn wishart(table: &mut Table) {
    for (name, densities, standard) in WISHARTS {
        for ((form, factorise), density) in FORMS.into_iter().zip(densities) {
            table.add(&format!("{name}{form}_lpdf"), move |y: Mat, nu: Real, scale: Mat| {
                factorise("the outcome", &y)?;
                factorise("the scale", &scale)?;
                same_size(("the outcome", y.rows()), ("the scale", scale.rows()))?;
                check_degrees(nu, y.rows()).map(|()| density(&y, nu, &scale))
            });
            table.add(
                &format!("{name}{form}_rng"),
                move |rng: &mut dyn Rng, nu: Real, scale: Mat| {
                    let lower = factorise("the scale", &scale)?;
                    check_degrees(nu, lower.rows())?;
                    let factor = multiply(&lower, &standard(rng, lower.rows(), constant(nu)?));
                    Ok(if form.is_empty() { gram(&factor) } else { factor })
                },
            );
        }
    }
}
