//! Eigenvectors of covariances. Points are the columns of a matrix.

use faer::{Mat, MatRef, Side};

/// The eigendecomposition of a positive definite matrix, least value first.
pub struct Spectrum {
    pub vectors: Mat<f64>,
    pub values: Vec<f64>,
}

impl Spectrum {
    pub fn of(matrix: &Mat<f64>) -> Option<Self> {
        let eigen =
            matrix.is_all_finite().then(|| matrix.self_adjoint_eigen(Side::Lower).ok())??;
        let values: Vec<f64> = eigen.S().column_vector().iter().copied().collect();
        // Rounding can leave the least values at or below zero.
        let least = f64::EPSILON * values.last()?;
        let values = values.iter().map(|value| value.max(least)).collect();
        (least > 0.0).then(|| Self { vectors: eigen.U().to_owned(), values })
    }

    /// The matrix with `function` applied to each eigenvalue.
    pub fn map(&self, function: impl Fn(f64) -> f64) -> Mat<f64> {
        let values = faer::Col::from_fn(self.values.len(), |i| function(self.values[i]));
        &self.vectors * values.as_diagonal() * self.vectors.transpose()
    }
}

/// Orthonormal columns that span about the `count` directions in which `points` spread most.
pub fn widest(points: MatRef<f64>, count: usize) -> Mat<f64> {
    const ITERATIONS: usize = 3;
    let mut directions =
        points.subcols(0, count.min(points.ncols()).min(points.nrows())).to_owned();
    for _ in 0..ITERATIONS {
        directions = (points * (points.transpose() * directions)).qr().compute_thin_Q();
    }
    directions
}

/// The even columns and the odd ones. Directions chosen on one half are measured on the other: on
/// the same half, chance alone would make them look wide.
pub fn halves(points: &Mat<f64>) -> [Mat<f64>; 2] {
    [0, 1].map(|odd| {
        let mut half = Mat::zeros(points.nrows(), points.ncols() / 2);
        let sources = points.col_iter().skip(odd).step_by(2);
        half.col_iter_mut().zip(sources).for_each(|(mut to, from)| to.copy_from(from));
        half
    })
}

pub fn norms(points: MatRef<f64>) -> Vec<f64> {
    points.col_iter().map(|point| point.squared_norm_l2().sqrt()).collect()
}

pub fn row_norms(points: &Mat<f64>) -> Vec<f64> {
    let mut sums = faer::Col::<f64>::zeros(points.nrows());
    for point in points.col_iter() {
        faer::zip!(&mut sums, point).for_each(|faer::unzip!(sum, x)| *sum += x * x);
    }
    sums.iter().map(|sum| sum.sqrt()).collect()
}
