//! The CPU's unit of work: one number for each chain of a tile.
//!
//! Every operation on rows is lane by lane, so a chain's result never depends on its neighbours or
//! on the thread that ran it. Functions that take a `Simd` token are fast only when inlined into a
//! `dispatch!`, which is why they are `inline(always)` and use loops where closures would read better.

use std::ops::{Add, AddAssign, Mul, Range};

use fearless_simd::prelude::*;
use fearless_simd::{SimdFloatElement, f32x16, f64x8};

/// Chains in a tile.
pub const TILE: usize = 32;

/// `f32` or `f64`.
pub trait Float:
    SimdFloatElement
    + bytemuck::Pod
    + Add<Output = Self>
    + AddAssign
    + Mul<Output = Self>
    + Send
    + Sync
    + 'static
{
    /// 512 bits: several registers on most CPUs, whose independent work hides latency.
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    /// The vectors of a row.
    const PARTS: Range<usize> = 0..TILE * size_of::<Self>() / 64;
    const IS_SINGLE: bool = size_of::<Self>() == 4;

    fn of(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

impl Float for f32 {
    type Vector<S: Simd> = f32x16<S>;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.into()
    }
}

impl Float for f64 {
    type Vector<S: Simd> = f64x8<S>;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }
}

/// The vector with `value` in every lane.
#[inline(always)]
pub fn splat<S: Simd, T: Float>(simd: S, value: f64) -> T::Vector<S> {
    T::Vector::splat(simd, T::of(value))
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Row<T>(pub [T; TILE]);

impl<T: Float> Row<T> {
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self([value; TILE])
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, part: usize) -> T::Vector<S> {
        let length = TILE / T::PARTS.end;
        T::Vector::from_slice(simd, &self.0[part * length..][..length])
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, part: usize, vector: impl SimdFloat<S, Element = T>) {
        let length = TILE / T::PARTS.end;
        vector.store_slice(&mut self.0[part * length..][..length]);
    }

    #[inline(always)]
    pub fn cast<U: Float>(&self) -> Row<U> {
        let mut row = Row::default();
        for lane in 0..TILE {
            row.0[lane] = U::of(self.0[lane].to_f64());
        }
        row
    }
}
