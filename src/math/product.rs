//! Products of a matrix that all chains share with vectors that they do not.
//!
//! Up to six results stay in registers while the other dimension streams past. Each sum runs in index
//! order, so the blocking never changes a result.

use fearless_simd::prelude::*;

use super::row::{Float, Row, splat};

/// Results in registers at a time. Callers do best with a multiple of it.
pub const BLOCK: usize = 6;

/// Calls `$kernel::<S, T, N, P>` on blocks of `$length` results, as even in size as may be. Where a
/// vector is one register, it takes `P = 2` at a time to keep the multipliers busy.
macro_rules! in_blocks {
    ($simd:ident, $length:expr, $kernel:ident($($argument:expr),*)) => {
        $simd.vectorize(#[inline(always)] || {
            let (length, mut done) = ($length, 0);
            while done < length {
                let left = length - done;
                done += match if left >= 2 * BLOCK { BLOCK } else if left > BLOCK { left / 2 } else { left } {
                    6 => in_blocks!(@ 6, $simd, done, $kernel($($argument),*)),
                    5 => in_blocks!(@ 5, $simd, done, $kernel($($argument),*)),
                    4 => in_blocks!(@ 4, $simd, done, $kernel($($argument),*)),
                    3 => in_blocks!(@ 3, $simd, done, $kernel($($argument),*)),
                    2 => in_blocks!(@ 2, $simd, done, $kernel($($argument),*)),
                    _ => in_blocks!(@ 1, $simd, done, $kernel($($argument),*)),
                };
            }
        })
    };
    (@ $size:literal, $simd:ident, $done:ident, $kernel:ident($($argument:expr),*)) => {
        if const { S::f32s::LEN == 16 } {
            $kernel::<S, T, $size, 2>($simd, $done, $($argument),*)
        } else {
            $kernel::<S, T, $size, 1>($simd, $done, $($argument),*)
        }
    };
}

/// `results = matrix × vector`, for a row-major matrix.
#[inline(never)]
pub fn multiply<S: Simd, T: Float>(
    simd: S,
    matrix: &[T],
    vector: &[Row<T>],
    results: &mut [Row<T>],
) {
    in_blocks!(simd, results.len(), multiply_block(matrix, vector, results));
}

/// `sums += matrixᵀ × vector`, for a row-major matrix.
#[inline(never)]
pub fn add_transposed<S: Simd, T: Float>(
    simd: S,
    matrix: &[T],
    vector: &[Row<T>],
    sums: &mut [Row<T>],
) {
    in_blocks!(simd, sums.len(), add_block(matrix, vector, sums));
}

#[inline(always)]
fn multiply_block<S: Simd, T: Float, const N: usize, const P: usize>(
    simd: S,
    first: usize,
    matrix: &[T],
    vector: &[Row<T>],
    results: &mut [Row<T>],
) -> usize {
    let mut rows = [&matrix[..vector.len()]; N];
    for (i, row) in rows.iter_mut().enumerate() {
        *row = &matrix[(first + i) * vector.len()..][..vector.len()];
    }
    for pass in 0..T::PARTS.end / P {
        let mut totals = [[splat::<S, T>(simd, 0.0); P]; N];
        for (k, x) in vector.iter().enumerate() {
            for i in 0..N {
                accumulate(simd, x, pass, rows[i][k], &mut totals[i]);
            }
        }
        for (result, totals) in results[first..first + N].iter_mut().zip(totals) {
            for (part, total) in (pass * P..).zip(totals) {
                result.set(part, total);
            }
        }
    }
    N
}

#[inline(always)]
fn add_block<S: Simd, T: Float, const N: usize, const P: usize>(
    simd: S,
    first: usize,
    matrix: &[T],
    vector: &[Row<T>],
    sums: &mut [Row<T>],
) -> usize {
    for pass in 0..T::PARTS.end / P {
        let mut totals = [[splat::<S, T>(simd, 0.0); P]; N];
        let mut at = first;
        for x in vector {
            let row = &matrix[at..at + N];
            for i in 0..N {
                accumulate(simd, x, pass, row[i], &mut totals[i]);
            }
            at += sums.len();
        }
        for (sum, totals) in sums[first..first + N].iter_mut().zip(totals) {
            for (part, total) in (pass * P..).zip(totals) {
                sum.set(part, sum.get(simd, part) + total);
            }
        }
    }
    N
}

#[inline(always)]
fn accumulate<S: Simd, T: Float, const P: usize>(
    simd: S,
    x: &Row<T>,
    pass: usize,
    factor: T,
    totals: &mut [T::Vector<S>; P],
) {
    for (p, total) in totals.iter_mut().enumerate() {
        *total = x.get(simd, pass * P + p).mul_add(factor, *total);
    }
}
