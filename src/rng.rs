//! Random numbers as a pure function of (seed, chain, step, purpose, index).
//!
//! The generator is Threefry4x32-20 (Salmon, Moraes, Dror and Shaw 2011), which needs no wide
//! multiplication. Its words equal those of `shaders/lib/rng.wgsl` bit for bit. Uniforms and normals
//! are made in f32 whatever the run's precision, so that every back end takes the same steps.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};

use crate::math::row::{Float, Row, TILE};
use crate::math::vector;

/// What a random number is for. No two purposes share a word.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Noise = 0,
    Accept = 1,
    Jitter = 2,
    /// The seed of one draw's generated quantities.
    Generate = 3,
    /// A move's own uniforms.
    Choice = 4,
    /// The rows of a minibatch.
    Batch = 5,
}

impl Purpose {
    pub const ALL: [Self; 6] =
        [Self::Noise, Self::Accept, Self::Jitter, Self::Generate, Self::Choice, Self::Batch];
}

/// The random numbers of one tile of chains at one step.
#[derive(Clone, Copy, Default)]
pub struct Stream {
    pub key: [u32; 4],
    pub first_chain: u32,
    pub step: u32,
}

/// The generator's key for a seed.
pub fn key(seed: u64) -> [u32; 4] {
    [seed as u32, (seed >> 32) as u32, 0, 0]
}

#[inline(always)]
fn mix<S: Simd>(x: [u32x16<S>; 4], left: u32, right: u32) -> [u32x16<S>; 4] {
    let (a, c) = (x[0] + x[1], x[2] + x[3]);
    let b = ((x[1] << left) | (x[1] >> (32 - left))) ^ a;
    let d = ((x[3] << right) | (x[3] >> (32 - right))) ^ c;
    [a, d, c, b]
}

#[inline(always)]
fn inject<S: Simd>(x: [u32x16<S>; 4], keys: &[u32; 5], count: usize) -> [u32x16<S>; 4] {
    let last = keys[(count + 3) % 5].wrapping_add(count as u32);
    [
        x[0] + keys[count % 5],
        x[1] + keys[(count + 1) % 5],
        x[2] + keys[(count + 2) % 5],
        x[3] + last,
    ]
}

#[inline(always)]
fn even_rounds<S: Simd>(x: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    mix(mix(mix(mix(x, 10, 26), 11, 21), 13, 27), 23, 5)
}

#[inline(always)]
fn odd_rounds<S: Simd>(x: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    mix(mix(mix(mix(x, 6, 20), 17, 11), 25, 10), 18, 20)
}

#[inline(always)]
pub fn threefry<S: Simd>(counter: [u32x16<S>; 4], key: [u32; 4]) -> [u32x16<S>; 4] {
    let keys = [key[0], key[1], key[2], key[3], key[0] ^ key[1] ^ key[2] ^ key[3] ^ 0x1BD1_1BDA];
    let mut x = inject(counter, &keys, 0);
    x = inject(even_rounds(x), &keys, 1);
    x = inject(odd_rounds(x), &keys, 2);
    x = inject(even_rounds(x), &keys, 3);
    x = inject(odd_rounds(x), &keys, 4);
    inject(even_rounds(x), &keys, 5)
}

/// A uniform on (0, 1] from a word's upper 31 bits.
#[inline(always)]
pub fn to_uniform<S: Simd>(word: u32x16<S>) -> f32x16<S> {
    let odd: i32x16<S> = ((word >> 1) | 1).bitcast();
    odd.to_float::<f32x16<S>>() * (1.0 / 2_147_483_648.0)
}

/// A uniform angle between −π/2 and π/2.
#[inline(always)]
pub fn to_angle<S: Simd>(word: u32x16<S>) -> f32x16<S> {
    word.bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (PI / 4_294_967_296.0)
}

/// `value`, negated or not by the bit of `word` that its uniform leaves out.
#[inline(always)]
pub fn with_spare_sign<S: Simd>(value: f32x16<S>, word: u32x16<S>) -> f32x16<S> {
    f32x16::from_bits(value.to_bits() ^ (word << 31))
}

/// Two normals by Box and Muller's method. The angle spans half a turn, and the sign picks the half.
#[inline(always)]
pub fn to_normals<S: Simd>(radial: u32x16<S>, angular: u32x16<S>) -> [f32x16<S>; 2] {
    let radius = (vector::log_of_positive::<S, f32>(to_uniform(radial)) * -2.0).sqrt();
    let radius = with_spare_sign(radius, radial);
    let [sine, cosine] = vector::sin_cos::<S, f32>(to_angle(angular));
    [radius * sine, radius * cosine]
}

impl Stream {
    #[inline(always)]
    pub fn words<S: Simd>(self, simd: S, part: usize, purpose: u32, index: u32) -> [u32x16<S>; 4] {
        let lanes =
            u32x16::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
        let chains = lanes + (self.first_chain + 16 * part as u32);
        let step = u32x16::splat(simd, self.step);
        threefry([chains, step, u32x16::splat(simd, purpose), u32x16::splat(simd, index)], self.key)
    }

    #[inline(always)]
    pub fn uniform<S: Simd, T: Float>(self, simd: S, purpose: Purpose) -> Row<T> {
        self.uniforms(simd, purpose, 0)[0].cast()
    }

    #[inline(always)]
    pub fn uniforms<S: Simd>(self, simd: S, purpose: Purpose, block: u32) -> [Row<f32>; 4] {
        let mut rows = [Row::default(); 4];
        for part in f32::PARTS {
            for (row, word) in rows.iter_mut().zip(self.words(simd, part, purpose as u32, block)) {
                row.set(part, to_uniform(word));
            }
        }
        rows
    }

    /// For each chain, rows `4 × block` to `4 × block + 3` of a minibatch from so many `rows`.
    #[inline(always)]
    pub fn rows<S: Simd>(self, simd: S, block: u32, rows: u32) -> [[u32; TILE]; 4] {
        let mut picks = [[0; TILE]; 4];
        for part in f32::PARTS {
            for (picks, words) in
                picks.iter_mut().zip(self.words(simd, part, Purpose::Batch as u32, block))
            {
                words.store_slice(&mut picks[16 * part..][..16]);
            }
        }
        for pick in picks.as_flattened_mut() {
            *pick = ((u64::from(*pick) * u64::from(rows)) >> 32) as u32;
        }
        picks
    }
}

/// The generator's words for one counter.
pub fn words(counter: [u32; 4], key: [u32; 4]) -> [u32; 4] {
    fearless_simd::dispatch!(fearless_simd::Level::baseline(), simd => {
        threefry(counter.map(|word| u32x16::splat(simd, word)), key).map(|word| word[0])
    })
}

/// The uniform that decides one step of one chain.
pub fn accept_uniform(seed: u64, chain: u32, step: u32) -> f64 {
    let stream = Stream { key: key(seed), first_chain: chain, step };
    fearless_simd::dispatch!(fearless_simd::Level::baseline(), simd => {
        stream.uniform::<_, f64>(simd, Purpose::Accept).0[0]
    })
}

/// Counter, key and output, from the known-answer vectors of the Random123 library.
pub const PUBLISHED: [[[u32; 4]; 3]; 3] = [
    [[0; 4], [0; 4], [0x9c6c_a96a, 0xe17e_ae66, 0xfc10_ecd4, 0x5256_a7d8]],
    [[u32::MAX; 4], [u32::MAX; 4], [0x2a88_1696, 0x5701_2287, 0xf6c7_446e, 0xa16a_6732]],
    [
        [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
        [0xa409_3822, 0x299f_31d0, 0x082e_fa98, 0xec4e_6c89],
        [0x59cd_1dbb, 0xb887_9579, 0x86b5_d00c, 0xac8b_6d84],
    ],
];

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn words_match_the_published_vectors() {
        for [counter, key, expected] in PUBLISHED {
            assert_eq!(words(counter, key), expected);
        }
    }

    #[test]
    fn normals_are_standard_and_uncorrelated() {
        let mut draws: Vec<[f64; 4]> = Vec::new();
        for step in 0..20_000 {
            let stream = Stream { key: key(7), first_chain: 64, step };
            let rows = dispatch!(Level::new(), simd => crate::kernel::noise::draw_noise(simd, stream, crate::kernel::Law::Normal, 0, 3));
            draws.extend((0..32).map(|lane| rows.map(|row| f64::from(row.0[lane]))));
        }
        let n = draws.len() as f64;
        for i in 0..4 {
            for cut in [-3.5, -2.0, -0.7, 0.0, 0.3, 1.5, 3.0] {
                let p = crate::math::scalar::log_phi(cut).exp();
                let below = draws.iter().filter(|z| z[i] < cut).count() as f64 / n;
                assert!((below - p).abs() < 4.5 * (p * (1.0 - p) / n).sqrt(), "{i} below {cut}");
            }
            for j in 0..i {
                let product = draws.iter().map(|z| z[i] * z[j]).sum::<f64>() / n;
                let squares = draws.iter().map(|z| (z[i] * z[j]).powi(2)).sum::<f64>() / n;
                assert!(product.abs() < 4.5 / n.sqrt(), "{i} and {j}");
                assert!((squares - 1.0).abs() < 4.5 * (8.0 / n).sqrt(), "squares of {i} and {j}");
            }
        }
    }
}
