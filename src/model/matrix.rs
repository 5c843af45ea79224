//! A dense matrix of [`Real`]s, stored row by row.

use std::ops::{Index, IndexMut};

use crate::ir::Real;

/// A dense matrix, stored row by row. Indices count from 0.
#[derive(Clone, Debug, Default)]
pub struct Matrix {
    rows: usize,
    cols: usize,
    elements: Vec<Real>,
}

impl Matrix {
    /// The matrix whose `elements` are given row by row.
    ///
    /// # Panics
    /// If there are not `rows * cols` of them.
    pub fn new(rows: usize, cols: usize, elements: Vec<Real>) -> Self {
        assert_eq!(elements.len(), rows * cols, "a {rows} by {cols} matrix has the wrong length");
        Self { rows, cols, elements }
    }

    /// The matrix with `value` everywhere.
    pub fn filled(rows: usize, cols: usize, value: Real) -> Self {
        Self { rows, cols, elements: vec![value; rows * cols] }
    }

    /// The matrix of `element(row, column)`, which is called row by row.
    pub fn from_fn(
        rows: usize,
        cols: usize,
        mut element: impl FnMut(usize, usize) -> Real,
    ) -> Self {
        let elements = (0..rows * cols).map(|k| element(k / cols, k % cols)).collect();
        Self { rows, cols, elements }
    }

    /// The square matrix with `diagonal` on its diagonal and 0 elsewhere.
    pub fn from_diagonal(diagonal: &[Real]) -> Self {
        let size = diagonal.len();
        Self::from_fn(size, size, |i, j| if i == j { diagonal[i] } else { Real::ZERO })
    }

    /// The identity matrix.
    pub fn identity(size: usize) -> Self {
        Self::from_diagonal(&vec![Real::ONE; size])
    }

    /// The symmetric matrix of `element(row, column)`, which is called only for `column <= row`.
    pub fn symmetric(size: usize, mut element: impl FnMut(usize, usize) -> Real) -> Self {
        let mut matrix = Self::filled(size, size, Real::ZERO);
        for i in 0..size {
            for j in 0..=i {
                matrix[(i, j)] = element(i, j);
                matrix[(j, i)] = matrix[(i, j)];
            }
        }
        matrix
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// One row.
    pub fn row(&self, i: usize) -> &[Real] {
        &self.elements[i * self.cols..][..self.cols]
    }

    /// One row, to be written.
    pub fn row_mut(&mut self, i: usize) -> &mut [Real] {
        &mut self.elements[i * self.cols..][..self.cols]
    }

    /// A copy of one column.
    pub fn column(&self, j: usize) -> Vec<Real> {
        (0..self.rows).map(|i| self[(i, j)]).collect()
    }

    /// A copy of the main diagonal.
    pub fn diagonal(&self) -> Vec<Real> {
        (0..self.rows.min(self.cols)).map(|i| self[(i, i)]).collect()
    }

    /// Every element, row by row.
    pub fn elements(&self) -> &[Real] {
        &self.elements
    }

    /// Every element, row by row, to be written.
    pub fn elements_mut(&mut self) -> &mut [Real] {
        &mut self.elements
    }

    /// Gives up the elements, row by row.
    pub fn into_elements(self) -> Vec<Real> {
        self.elements
    }

    /// The transpose.
    pub fn transpose(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |i, j| self[(j, i)])
    }

    /// A copy of the lower triangle, with zeros above the diagonal.
    pub fn lower_triangle(&self) -> Self {
        Self::from_fn(self.rows, self.cols, |i, j| if j <= i { self[(i, j)] } else { Real::ZERO })
    }

    /// The matrix of `function` applied to each element.
    pub fn map(&self, function: impl FnMut(Real) -> Real) -> Self {
        Self::new(self.rows, self.cols, self.elements.iter().copied().map(function).collect())
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = Real;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &Real {
        &self.row(i)[j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut Real {
        &mut self.row_mut(i)[j]
    }
}
