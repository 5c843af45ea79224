//! Eigenvalues and singular values, of matrices that do not depend on parameters.
//!
//! The sign of each vector is arbitrary, and may not be the one that Stan gives.

use faer::{MatRef, Side};

use super::Result;
use super::argument::{Mat, constants};
use super::domain::{Domain, symmetric};
use super::table::Table;
use crate::model::Matrix;
use crate::stan::value::Value;

fn numbers(x: &Matrix) -> Result<faer::Mat<f64>> {
    Domain::Finite.check_all("the matrix", x.elements())?;
    let elements = constants(x.elements())?;
    Ok(faer::Mat::from_fn(x.rows(), x.cols(), |i, j| elements[i * x.cols() + j]))
}

fn matrix(x: MatRef<f64>) -> Value {
    Value::matrix(Matrix::from_fn(x.nrows(), x.ncols(), |i, j| x[(i, j)].into()))
}

fn vector(x: faer::diag::DiagRef<f64>) -> Value {
    Value::vector(x.column_vector().iter().map(|&x| x.into()).collect())
}

fn diverged<T>(_: T) -> String {
    "the decomposition did not converge".into()
}

/// The eigenvectors and the increasing eigenvalues.
fn eigen(x: &Matrix) -> Result<Vec<Value>> {
    symmetric("the matrix", x)?;
    let eigen = numbers(x)?.self_adjoint_eigen(Side::Lower).map_err(diverged)?;
    Ok(vec![matrix(eigen.U()), vector(eigen.S())])
}

/// U, the decreasing singular values, and V.
fn svd(x: &Matrix) -> Result<Vec<Value>> {
    let svd = numbers(x)?.thin_svd().map_err(diverged)?;
    Ok(vec![matrix(svd.U()), vector(svd.S()), matrix(svd.V())])
}

pub fn register(table: &mut Table) {
    type Decomposition = fn(&Matrix) -> Result<Vec<Value>>;
    let decompositions: [(&str, &[&str], Decomposition); 2] = [
        ("eigendecompose_sym", &["eigenvectors_sym", "eigenvalues_sym"], eigen),
        ("svd", &["svd_U", "singular_values", "svd_V"], svd),
    ];
    for (whole, parts, decompose) in decompositions {
        table.add(whole, move |x: Mat| decompose(&x).map(Value::tuple));
        for (index, part) in parts.iter().enumerate() {
            table.add(part, move |x: Mat| decompose(&x).map(|mut all| all.swap_remove(index)));
        }
    }
}
