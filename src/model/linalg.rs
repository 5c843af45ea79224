//! Products, factorisations and solves.
//!
//! No algorithm here pivots, since which row to take may not depend on a parameter: general
//! systems go through Householder reflections, which are stable without it. A factorisation that
//! does not exist gives NaN. Sizes that do not agree are the caller's mistake, and may panic.

use std::f64::consts::LN_2;

use super::Matrix;
use super::condition::{is_constant, is_symmetric};
use super::reduce;
use super::special::{ceil, norm_from_squares, sign};
use crate::ir::Real;

/// The dot product.
///
/// Where both sides vary, products with a constant zero are left out, so triangular factors cost
/// half. Zeros in data stay, which keeps the rows of a design matrix alike.
#[track_caller]
pub fn dot(left: &[Real], right: &[Real]) -> Real {
    if is_constant(left) || is_constant(right) {
        return Real::dot(left, right);
    }
    let pairs = left.iter().zip(right).filter(|(a, b)| !a.is(Real::ZERO) && !b.is(Real::ZERO));
    Real::sum(pairs.map(|(&a, &b)| a * b))
}

/// The sum of the squares.
pub fn squared_norm(x: &[Real]) -> Real {
    Real::sum(x.iter().map(|x| x.square()))
}

/// The squared Euclidean distance between two points.
pub fn squared_distance(a: &[Real], b: &[Real]) -> Real {
    Real::sum(a.iter().zip(b).map(|(&a, &b)| (a - b).square()))
}

/// The Euclidean distance between two points. Where they coincide its derivative is 0.
pub fn distance(a: &[Real], b: &[Real]) -> Real {
    match (a, b) {
        (&[a], &[b]) => (a - b).abs(),
        _ => norm_from_squares(squared_distance(a, b)),
    }
}

/// The running totals.
pub fn cumulative_sum(terms: impl IntoIterator<Item = Real>) -> Vec<Real> {
    let mut total = None;
    terms.into_iter().map(|term| *total.insert(total.map_or(term, |sum| sum + term))).collect()
}

/// The product of a matrix and a column vector.
pub fn multiply_vector(a: &Matrix, x: &[Real]) -> Vec<Real> {
    (0..a.rows()).map(|i| dot(a.row(i), x)).collect()
}

/// A B.
pub fn multiply(a: &Matrix, b: &Matrix) -> Matrix {
    multiply_transposed(a, &b.transpose())
}

/// A Bᵀ.
pub fn multiply_transposed(a: &Matrix, b: &Matrix) -> Matrix {
    Matrix::from_fn(a.rows(), b.rows(), |i, j| dot(a.row(i), b.row(j)))
}

/// A Aᵀ, which is exactly symmetric.
pub fn gram(a: &Matrix) -> Matrix {
    Matrix::symmetric(a.rows(), |i, j| dot(a.row(i), a.row(j)))
}

/// The lower triangular L with L Lᵀ = A. It reads only the lower triangle of A.
pub fn cholesky(a: &Matrix) -> Matrix {
    let mut factor = Matrix::filled(a.rows(), a.rows(), Real::ZERO);
    for i in 0..a.rows() {
        for j in 0..i {
            let known = Real::dot(&factor.row(i)[..j], &factor.row(j)[..j]);
            factor[(i, j)] = (a[(i, j)] - known) / factor[(j, j)];
        }
        let pivot = a[(i, i)] - squared_norm(&factor.row(i)[..i]);
        factor[(i, i)] = pivot.provided(pivot.gt(0.0)).sqrt();
    }
    factor
}

/// Like [`cholesky`], but NaN throughout unless A is symmetric.
pub fn checked_cholesky(a: &Matrix) -> Matrix {
    let mut checked = a.clone();
    if let Some(first) = checked.elements_mut().first_mut() {
        // Every element of the factor is computed from this one.
        *first = first.provided(is_symmetric(a));
    }
    cholesky(&checked)
}

/// L⁻¹ b. It reads only the lower triangle of L.
pub fn solve_lower(lower: &Matrix, b: &[Real]) -> Vec<Real> {
    // Leading zeros, as in a column of the identity or of another factor, stay zeros.
    let start = b.iter().take_while(|b| b.is(Real::ZERO)).count();
    let mut x = b.to_vec();
    for i in start..b.len() {
        x[i] = (b[i] - dot(&lower.row(i)[start..i], &x[start..i])) / lower[(i, i)];
    }
    x
}

/// U⁻¹ b. It reads only the upper triangle of U.
pub fn solve_upper(upper: &Matrix, b: &[Real]) -> Vec<Real> {
    let mut x = b.to_vec();
    for i in (0..b.len()).rev() {
        x[i] = (b[i] - dot(&upper.row(i)[i + 1..], &x[i + 1..])) / upper[(i, i)];
    }
    x
}

/// The matrix of `function` applied to each column of `b`, whose length it must keep.
pub fn map_columns(b: &Matrix, function: impl Fn(&[Real]) -> Vec<Real>) -> Matrix {
    let columns = (0..b.cols()).flat_map(|j| function(&b.column(j))).collect();
    Matrix::new(b.cols(), b.rows(), columns).transpose()
}

/// L⁻¹ B. It reads only the lower triangle of L.
pub fn solve_lower_matrix(lower: &Matrix, b: &Matrix) -> Matrix {
    map_columns(b, |column| solve_lower(lower, column))
}

/// (L Lᵀ)⁻¹ B.
pub fn solve_cholesky(lower: &Matrix, b: &Matrix) -> Matrix {
    let upper = lower.transpose();
    map_columns(b, |column| solve_upper(&upper, &solve_lower(lower, column)))
}

/// L⁻¹. It reads only the lower triangle of L.
pub fn invert_lower(lower: &Matrix) -> Matrix {
    solve_lower_matrix(lower, &Matrix::identity(lower.rows()))
}

/// (L Lᵀ)⁻¹, which is exactly symmetric.
pub fn invert_cholesky(lower: &Matrix) -> Matrix {
    gram(&invert_lower(lower).transpose())
}

/// A square matrix to a whole power.
pub fn power(a: &Matrix, exponent: u32) -> Matrix {
    match exponent {
        0 => Matrix::identity(a.rows()),
        1 => a.clone(),
        _ if exponent.is_multiple_of(2) => power(&multiply(a, a), exponent / 2),
        _ => multiply(&power(a, exponent - 1), a),
    }
}

/// The exponential of a square matrix, by scaling, Taylor's series and squaring.
///
/// If A depends on parameters, it gives NaN where a row's absolute values sum to more than 2²⁰.
pub fn exponential(a: &Matrix) -> Matrix {
    // With a norm of at most 1, the remainder is below 1 / 19!.
    const TERMS: u32 = 18;
    const MOST_SQUARINGS: f64 = 20.0;
    let size = a.rows();
    let row_sums: Vec<Real> =
        (0..size).map(|i| Real::sum(a.row(i).iter().map(|x| x.abs()))).collect();
    let squarings = ceil(reduce::max(&row_sums).detach().max(1.0).ln() / LN_2);
    let limit = squarings.value().filter(|count| count.is_finite()).unwrap_or(MOST_SQUARINGS);
    let scale = (-LN_2 * squarings).exp().provided(squarings.le(limit));
    let small = a.map(|x| x * scale);
    // The work is on exp(A) − I, which keeps the small rates of a stiff system.
    let plus_identity = |x: &Matrix, weight: f64| {
        Matrix::from_fn(size, size, |i, j| if i == j { x[(i, j)] + weight } else { x[(i, j)] })
    };
    let mut excess = small.map(|x| x / f64::from(TERMS));
    for k in (1..TERMS).rev() {
        excess = multiply(&small, &plus_identity(&excess, 1.0)).map(|x| x / f64::from(k));
    }
    for done in 0..limit as u32 {
        let more = squarings.gt(f64::from(done));
        let squared = multiply(&excess.map(|x| x.when(more)), &plus_identity(&excess, 2.0));
        excess = Matrix::from_fn(size, size, |i, j| more.select(squared[(i, j)], excess[(i, j)]));
    }
    plus_identity(&excess, 1.0)
}

/// The log determinant of a triangular matrix with a positive diagonal.
pub fn log_diagonal(factor: &Matrix) -> Real {
    Real::sum(factor.diagonal().into_iter().map(|x| x.ln()))
}

/// The factorisation A = Q R, with Q orthogonal and R upper triangular.
pub struct Qr {
    /// Each is a vector u, for the reflection I − u uᵀ of the trailing coordinates.
    reflections: Vec<Vec<Real>>,
    upper: Matrix,
}

fn reflect(normal: &[Real], x: &mut [Real]) {
    let start = x.len() - normal.len();
    let overlap = Real::dot(normal, &x[start..]);
    for (x, &normal) in x[start..].iter_mut().zip(normal) {
        *x -= overlap * normal;
    }
}

impl Qr {
    /// Factorises a matrix of any shape.
    pub fn new(a: &Matrix) -> Self {
        let mut columns = a.transpose();
        let mut reflections = Vec::new();
        for k in 0..a.cols().min(a.rows().saturating_sub(1)) {
            let mut normal = columns.row(k)[k..].to_vec();
            // Taking the sign of the first element makes the next sum free of cancellation.
            let length = sign(normal[0]) * squared_norm(&normal).sqrt();
            normal[0] += length;
            let scale = (1.0 / (length * normal[0]).sqrt()).unless(length.equals(0.0));
            normal.iter_mut().for_each(|x| *x *= scale);
            columns.row_mut(k)[k..].fill(Real::ZERO);
            columns[(k, k)] = -length;
            (k + 1..a.cols()).for_each(|j| reflect(&normal, columns.row_mut(j)));
            reflections.push(normal);
        }
        Self { reflections, upper: columns.transpose() }
    }

    /// The first `count` columns of Q, signed to go with [`Qr::r`].
    pub fn q(&self, count: usize) -> Matrix {
        let signs = self.signs();
        let mut columns = Matrix::filled(count, self.upper.rows(), Real::ZERO);
        for j in 0..count {
            columns[(j, j)] = signs[j];
            let reaching = self.reflections.iter().take(j + 1);
            reaching.rev().for_each(|normal| reflect(normal, columns.row_mut(j)));
        }
        columns.transpose()
    }

    /// The first `count` rows of R, with no negative number on the diagonal.
    pub fn r(&self, count: usize) -> Matrix {
        let signs = self.signs();
        Matrix::from_fn(count, self.upper.cols(), |i, j| {
            if j < i { Real::ZERO } else { signs[i] * self.upper[(i, j)] }
        })
    }

    fn signs(&self) -> Vec<Real> {
        let mut signs: Vec<Real> = self.upper.diagonal().into_iter().map(sign).collect();
        signs.resize(self.upper.rows(), Real::ONE);
        signs
    }

    /// A⁻¹ B, for a square A.
    pub fn solve(&self, b: &Matrix) -> Matrix {
        map_columns(b, |column| {
            let mut column = column.to_vec();
            self.reflections.iter().for_each(|normal| reflect(normal, &mut column));
            solve_upper(&self.upper, &column)
        })
    }

    /// The determinant of a square A.
    pub fn determinant(&self) -> Real {
        let sign = if self.reflections.len().is_multiple_of(2) { 1.0 } else { -1.0 };
        self.upper.diagonal().into_iter().fold(sign.into(), |product: Real, x| product * x)
    }

    /// log |det A|, for a square A.
    pub fn log_determinant(&self) -> Real {
        Real::sum(self.upper.diagonal().into_iter().map(|x| x.abs().ln()))
    }
}
