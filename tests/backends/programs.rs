//! Seeded random programs. Run on constants, a program computes its own value with no IR at all.

use std::ops::Range;

use langevin::model::distribution::normal;
use langevin::model::reduce::log_sum_exp;
use langevin::{Hardware, Model, Real};
use rand::prelude::*;

use crate::{assert_near, by_precision, open};

/// Layers of vectors, each made from earlier ones by one of the patterns that lowering treats
/// specially, and a sum over some of them.
fn program(seed: u64, x: &[Real]) -> Real {
    let rng = &mut StdRng::seed_from_u64(seed);
    let (mut layers, mut terms) = (vec![x.to_vec()], Vec::new());
    for _ in 0..rng.random_range(2..7) {
        let [a, b] = [(); 2].map(|()| layers.choose(rng).unwrap().clone());
        let (shared, rows) = (*b.choose(rng).unwrap(), *[1, 2, 7, 70, 300].choose(rng).unwrap());
        let (kind, curve) = (rng.random_range(0..8), rng.random_range(0..4));
        let mut last = shared;
        let mut row = |i: usize| {
            let data: f64 = rng.random_range(-1.0..1.0);
            let value = match kind {
                0 => a[i % a.len()] * data + shared,
                1 => *a.choose(rng).unwrap() * *b.choose(rng).unwrap() + data,
                2 => a[i % a.len()] - a[(i + 1) % a.len()] * shared,
                3 => {
                    let weight =
                        |_| Real::from(rng.random_range(-1.0..1.0) / (a.len() as f64).sqrt());
                    Real::dot(&(0..a.len()).map(weight).collect::<Vec<_>>(), &a)
                }
                4 => 0.5 * last * shared.tanh() + a[i % a.len()] * data,
                5 => log_sum_exp(&[a[i % a.len()], shared, data.into()]),
                6 => {
                    Real::sum(a.iter().skip(i % 3).step_by(3).map(|&a| a * shared)) / a.len() as f64
                }
                _ => {
                    let a = a[i % a.len()] + data;
                    a.gt(0.0).branch(|| a * a * a.sqrt(), || a.square() * shared)
                }
            };
            last = match curve {
                0 => value,
                1 => value.tanh(),
                2 => value.softplus(),
                _ => value / (1.0 + value.square()),
            };
            last
        };
        let layer: Vec<Real> = (0..rows).map(&mut row).collect();
        if rng.random_bool(0.5) {
            terms.extend(layer.iter().map(|&value| -0.5 * value.square()));
        }
        layers.push(layer);
    }
    Real::sum(terms.into_iter().chain(layers.pop().unwrap()))
}

/// A regression with random kinds of terms, whose columns and rows may repeat or be zero.
fn regression(seed: u64, x: &[Real]) -> Real {
    let rng = &mut StdRng::seed_from_u64(seed);
    let [has_groups, has_slopes, has_product, has_scales, is_coarse] = rng.random();
    let rows = *[10, 100, 5000].choose(rng).unwrap();
    let row = |_| {
        let group = rng.random_range(0..x.len().min(4));
        let mut data = || {
            let value: f64 = rng.random_range(-1.5..1.5);
            if is_coarse { value.round() } else { value }
        };
        let (y, u, weight) = (data(), data(), 2.0 + data());
        let mut mean = x[0] + u * x[x.len() - 1].exp() + (2.0 * u) * x[0];
        if has_groups {
            mean += x[0].tanh() * x[group];
        }
        if has_slopes {
            mean -= (x[x.len() - 1 - group] * data()) * x[0];
        }
        if has_product {
            mean += Real::dot(&[u, 0.0, u, data(), 1.0].map(Real::from), x);
        }
        let scale = x[if has_scales { group } else { 0 }].exp();
        normal(y.into(), mean / weight, scale) + 0.1 * (u * x[group]).softplus()
    };
    Real::sum((0..rows).map(row))
}

fn check(hardware: &Hardware, program: fn(u64, &[Real]) -> Real, seeds: Range<u64>) {
    let processor = open(hardware);
    for seed in seeds {
        let mut rng = StdRng::seed_from_u64(!seed);
        let dim = *[1, 3, 20, 90].choose(&mut rng).unwrap();
        let point: Vec<f64> = (0..dim).map(|_| rng.random_range(-1.0f32..1.0).into()).collect();
        let value = |moved: usize, by: f64| {
            let x = point
                .iter()
                .enumerate()
                .map(|(i, &x)| Real::from(if i == moved { x + by } else { x }));
            program(seed, &x.collect::<Vec<_>>()).value().unwrap()
        };
        let slopes: Vec<f64> =
            (0..dim).map(|i| (value(i, 1e-6) - value(i, -1e-6)) / 2e-6).collect();
        let size =
            slopes.iter().fold(1.0 + value(0, 0.0).abs(), |size, slope| size.max(slope.abs()));
        for is_optimised in [true, false] {
            let model = Model::build(|model| {
                if !is_optimised {
                    model.skip_optimisation();
                }
                let x = model.vector("x", dim);
                model.add(program(seed, &x));
            });
            let points = [point.clone()];
            let found = langevin::evaluate(&model.unwrap(), &processor, &points).unwrap().remove(0);
            let what = format!("seed {seed}, optimised: {is_optimised}");
            assert_near(
                &what,
                found.log_density,
                value(0, 0.0),
                by_precision(hardware, 2e-5, 1e-12) * size,
            );
            for (&found, &slope) in found.gradient.iter().zip(&slopes) {
                assert_near(&what, found, slope, by_precision(hardware, 1e-4, 1e-7) * size);
            }
        }
    }
}

pub fn random_programs_have_the_right_gradient(hardware: &Hardware) {
    check(hardware, program, 0..16);
}

pub fn sums_of_squares_keep_their_value(hardware: &Hardware) {
    check(hardware, regression, 0..16);
}

pub fn many_more_programs(hardware: &Hardware) {
    check(hardware, program, 16..200);
    check(hardware, regression, 16..100);
}
