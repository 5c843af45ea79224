//! What a kernel is given for one step.

use fearless_simd::prelude::*;

use super::Kernel;
use super::state::{Kept, Mode, Scalar, Tile};
use super::trajectory::Trajectory;
use crate::math::row::{Float, Row, splat};
use crate::rng::Stream;

/// The local that every move sets.
pub const GAIN: usize = 0;

/// The vectors that last for one step, in their order in memory. Shaders get these as constants.
#[derive(Clone, Copy, Debug)]
pub enum Slots {
    Noise,
    Shift,
    Latest,
    /// The move's own: see `Needs`.
    Spare,
}

impl Slots {
    pub const ALL: [Self; 4] = [Self::Noise, Self::Shift, Self::Latest, Self::Spare];
}

/// One step of one tile.
pub struct Step<'a, T> {
    pub kernel: &'a Kernel,
    pub mode: Mode,
    pub trajectory: Trajectory,
    pub dim: usize,
    /// The leaps of this step so far.
    pub leap: u32,
    pub stream: Stream,
    pub size: Row<T>,
    /// At the proposal.
    pub log_density: Row<T>,
    pub tile: &'a mut Tile<T>,
    pub slots: &'a mut [Row<T>],
    pub locals: &'a mut [Row<T>],
}

impl<T> Step<'_, T> {
    pub fn vector(&mut self, slots: Slots) -> &mut [Row<T>] {
        &mut self.slots[slots as usize * self.dim..][..self.dim]
    }
}

/// As many chains as one SIMD vector holds, seen as a shader sees its one.
pub struct Chain<'a, S: Simd, T: Float> {
    pub kernel: &'a Kernel,
    pub trajectory: Trajectory,
    pub is_settling: bool,
    pub dim: usize,
    pub leap: u32,
    /// The step's number.
    pub step: u32,
    pub step_size: T::Vector<S>,
    /// The log density at the proposal, less that at the position.
    pub rise: T::Vector<S>,
    simd: S,
    part: usize,
    kept: &'a [Row<T>],
    slots: &'a mut [Row<T>],
    locals: &'a mut [Row<T>],
}

impl<'a, S: Simd, T: Float> Chain<'a, S, T> {
    #[inline(always)]
    pub fn new(simd: S, step: &'a mut Step<T>, part: usize) -> Self {
        let present = step.tile.scalars[Scalar::LogDensity as usize].get(simd, part);
        Self {
            kernel: step.kernel,
            trajectory: step.trajectory,
            is_settling: step.mode == Mode::Settle,
            dim: step.dim,
            leap: step.leap,
            step: step.stream.step,
            step_size: step.size.get(simd, part),
            rise: step.log_density.get(simd, part) - present,
            simd,
            part,
            kept: &step.tile.vectors,
            slots: step.slots,
            locals: step.locals,
        }
    }

    #[inline(always)]
    pub fn of(&self, value: f64) -> T::Vector<S> {
        splat::<S, T>(self.simd, value)
    }

    #[inline(always)]
    pub fn recall(&self, vector: Kept, index: usize) -> T::Vector<S> {
        self.kept[vector as usize * self.dim + index].get(self.simd, self.part)
    }

    #[inline(always)]
    pub fn load(&self, vector: Slots, index: usize) -> T::Vector<S> {
        self.slots[vector as usize * self.dim + index].get(self.simd, self.part)
    }

    #[inline(always)]
    pub fn store(&mut self, vector: Slots, index: usize, value: T::Vector<S>) {
        self.slots[vector as usize * self.dim + index].set(self.part, value);
    }

    #[inline(always)]
    pub fn local(&self, index: usize) -> T::Vector<S> {
        self.locals[index].get(self.simd, self.part)
    }

    #[inline(always)]
    pub fn set_local(&mut self, index: usize, value: T::Vector<S>) {
        self.locals[index].set(self.part, value);
    }

    /// The gain of a move with no ratio. It serves only to carry a gradient that is not finite.
    #[inline(always)]
    pub fn slope(&self) -> T::Vector<S> {
        let mut sum = self.of(0.0);
        for i in 0..self.dim {
            sum = self.load(Slots::Shift, i).mul_add(self.load(Slots::Latest, i), sum);
        }
        sum
    }
}
