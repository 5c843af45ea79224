//! The random numbers that a leap starts with. The twin is `shaders/kernel/noise.wgsl`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::Move;
use super::chain::{Slots, Step};
use crate::math::row::{Float, Row};
use crate::math::special::expm1;
use crate::math::vector::{exp, log_of_positive, sin_cos};
use crate::rng::{Purpose, Stream, to_angle, to_normals, to_uniform, with_spare_sign};

/// The law of each coordinate of the noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Law {
    Normal,
    /// Student's t with these degrees of freedom.
    Student(f64),
    /// Symmetric and stable with this index α, and characteristic function exp(−|t|^α).
    Stable(f64),
}

/// Rounding must not take a factor of a stable variate to zero.
pub const LEAST_FACTOR: f64 = 1e-7;

/// By Bailey's polar method (1994).
#[inline(always)]
fn to_student<S: Simd>(radial: u32x16<S>, angular: u32x16<S>, freedom: f32) -> f32x16<S> {
    let power = log_of_positive::<S, f32>(to_uniform(radial)) * (-2.0 / freedom);
    let radius = (expm1::<S, f32>(power) * freedom).sqrt();
    with_spare_sign(radius, radial) * sin_cos::<S, f32>(to_angle(angular))[1]
}

/// By the method of Chambers, Mallows and Stuck (1976).
#[inline(always)]
fn to_stable<S: Simd>(radial: u32x16<S>, angular: u32x16<S>, alpha: f32) -> f32x16<S> {
    let (angle, least) = (to_angle(angular), LEAST_FACTOR as f32);
    let wait = (-log_of_positive::<S, f32>(to_uniform(radial))).max(least);
    let [sine, cosine] = sin_cos::<S, f32>(angle * (0.5 * alpha));
    let whole = sin_cos::<S, f32>(angle)[1].max(least);
    let rest = sin_cos::<S, f32>(angle * (1.0 - alpha))[1].max(least);
    let power =
        log_of_positive::<S, f32>(rest / wait) * (1.0 - alpha) - log_of_positive::<S, f32>(whole);
    sine * cosine * 2.0 * exp::<S, f32>(power / alpha)
}

/// The noise of coordinates `4 × block` to `4 × block + 3`, for one leap.
#[inline(always)]
pub fn draw_noise<S: Simd>(
    simd: S,
    stream: Stream,
    law: Law,
    leap: u32,
    block: u32,
) -> [Row<f32>; 4] {
    let (purpose, mut rows) = (Purpose::Noise as u32 | leap << 8, [Row::default(); 4]);
    for part in f32::PARTS {
        if law == Law::Normal {
            let words = stream.words(simd, part, purpose, block);
            for pair in [0, 2] {
                let [first, second] = to_normals(words[pair], words[pair + 1]);
                rows[pair].set(part, first);
                rows[pair + 1].set(part, second);
            }
            continue;
        }
        for (half, rows) in (0..).zip(rows.chunks_mut(2)) {
            let words = stream.words(simd, part, purpose, 2 * block + half);
            for (row, words) in rows.iter_mut().zip(words.chunks(2)) {
                match law {
                    Law::Student(freedom) => {
                        row.set(part, to_student(words[0], words[1], freedom as f32))
                    }
                    Law::Stable(alpha) => {
                        row.set(part, to_stable(words[0], words[1], alpha as f32))
                    }
                    Law::Normal => {}
                }
            }
        }
    }
    rows
}

/// The first leap gets fresh noise and the move's uniforms. Friction then mixes more into a momentum.
#[inline(never)]
pub fn refresh<S: Simd, T: Float>(simd: S, step: &mut Step<T>) {
    let (stream, law, leap) = (step.stream, step.kernel.law, step.leap);
    let has_friction = matches!(step.kernel.kind, Move::Kinetic | Move::Bridge);
    if leap > 0 && (!has_friction || step.trajectory.friction == 0.0) {
        return;
    }
    let [memory, noise] = if leap == 0 { [0.0, 1.0] } else { step.trajectory.refreshment() };
    let uniforms = step.kernel.kind.needs(step.dim).uniforms;
    simd.vectorize(
        #[inline(always)]
        || {
            for (block, rows) in (0..).zip(step.vector(Slots::Noise).chunks_mut(4)) {
                for (row, fresh) in rows.iter_mut().zip(draw_noise(simd, stream, law, leap, block))
                {
                    let fresh = fresh.cast::<T>();
                    for part in T::PARTS {
                        let (old, fresh) = (row.get(simd, part), fresh.get(simd, part));
                        row.set(
                            part,
                            if leap == 0 {
                                fresh
                            } else {
                                old.mul_add(T::of(memory), fresh * T::of(noise))
                            },
                        );
                    }
                }
            }
            let spare = &mut step.slots[Slots::Spare as usize * step.dim..][..uniforms];
            for (block, rows) in (0..).zip(spare.chunks_mut(4)) {
                for (row, fresh) in
                    rows.iter_mut().zip(stream.uniforms(simd, Purpose::Choice, block))
                {
                    *row = fresh.cast();
                }
            }
        },
    );
}
