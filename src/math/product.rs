//! Products of a matrix that all chains share with vectors that they do not.
//!
//! Six results stay in registers while the other dimension streams past. Each sum runs in index
//! order, so the blocking never changes a result.

use fearless_simd::prelude::*;

use super::row::{Float, Row, splat};

/// Results in registers at a time. Callers do best with a multiple of it.
pub const BLOCK: usize = 6;

/// `results = matrix × vector`, for a row-major matrix.
#[inline(always)]
pub fn multiply<S: Simd, T: Float>(
    simd: S,
    matrix: &[T],
    vector: &[Row<T>],
    results: &mut [Row<T>],
) {
    let mut done = 0;
    while done < results.len() {
        let (matrix, results) = (&matrix[done * vector.len()..], &mut results[done..]);
        done += match results.len() {
            BLOCK.. => multiply_block::<S, T, BLOCK>(simd, matrix, vector, results),
            3.. => multiply_block::<S, T, 3>(simd, matrix, vector, results),
            _ => multiply_block::<S, T, 1>(simd, matrix, vector, results),
        };
    }
}

/// `sums += matrixᵀ × vector`, for a row-major matrix.
#[inline(always)]
pub fn add_transposed<S: Simd, T: Float>(
    simd: S,
    matrix: &[T],
    vector: &[Row<T>],
    sums: &mut [Row<T>],
) {
    let mut done = 0;
    while done < sums.len() {
        done += match sums.len() - done {
            BLOCK.. => add_block::<S, T, BLOCK>(simd, matrix, vector, sums, done),
            3.. => add_block::<S, T, 3>(simd, matrix, vector, sums, done),
            _ => add_block::<S, T, 1>(simd, matrix, vector, sums, done),
        };
    }
}

#[inline(always)]
fn multiply_block<S: Simd, T: Float, const N: usize>(
    simd: S,
    matrix: &[T],
    vector: &[Row<T>],
    results: &mut [Row<T>],
) -> usize {
    let mut rows = [&matrix[..vector.len()]; N];
    for (i, row) in rows.iter_mut().enumerate() {
        *row = &matrix[i * vector.len()..][..vector.len()];
    }
    for part in T::PARTS {
        let mut totals = [splat::<S, T>(simd, 0.0); N];
        for (k, x) in vector.iter().enumerate() {
            let x = x.get(simd, part);
            for i in 0..N {
                totals[i] = x.mul_add(rows[i][k], totals[i]);
            }
        }
        for i in 0..N {
            results[i].set(part, totals[i]);
        }
    }
    N
}

#[inline(always)]
fn add_block<S: Simd, T: Float, const N: usize>(
    simd: S,
    matrix: &[T],
    vector: &[Row<T>],
    sums: &mut [Row<T>],
    first: usize,
) -> usize {
    for part in T::PARTS {
        let mut totals = [splat::<S, T>(simd, 0.0); N];
        let mut at = first;
        for x in vector {
            let (row, x) = (&matrix[at..at + N], x.get(simd, part));
            for i in 0..N {
                totals[i] = x.mul_add(row[i], totals[i]);
            }
            at += sums.len();
        }
        for (sum, total) in sums[first..first + N].iter_mut().zip(totals) {
            sum.set(part, sum.get(simd, part) + total);
        }
    }
    N
}
