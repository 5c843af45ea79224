//! Changes to the draws, or to how they are handled, that must leave the summary alone.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rayon::ThreadPoolBuilder;

use crate::chains::{Recipe, Shape, close, statistics, store, summarise};

fn recipes() -> impl Strategy<Value = Recipe> {
    let shapes = prop::sample::select(vec![Shape::Plain, Shape::Integer, Shape::Shifted]);
    (2..9usize, 30..400usize, -0.5..0.99, 0.3..1.0, shapes).prop_map(
        |(chains, draws, correlation, acceptance, shape)| Recipe {
            chains,
            draws,
            correlation,
            acceptance,
            shape,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn bulk_ess_ignores_monotone_maps(recipe in recipes()) {
        let values = recipe.generate();
        let expected = summarise(&values, recipe.chains).ess_bulk;
        for map in [f64::exp, |x: f64| -x * x * x] {
            let mapped: Vec<f64> = values.iter().copied().map(map).collect();
            prop_assert_eq!(summarise(&mapped, recipe.chains).ess_bulk, expected);
        }
    }

    #[test]
    fn diagnostics_ignore_the_scale(recipe in recipes(), exponent in -300..300) {
        let (values, scale) = (recipe.generate(), 2f64.powi(exponent));
        let scaled: Vec<f64> = values.iter().map(|x| x * scale).collect();
        let (a, b) = (summarise(&values, recipe.chains), summarise(&scaled, recipe.chains));
        prop_assert_eq!([a.rhat, a.ess_tail, a.mcse_mean * scale], [b.rhat, b.ess_tail, b.mcse_mean]);
    }

    #[test]
    fn chain_order_does_not_matter(recipe in recipes()) {
        let mut values: Vec<f64> = recipe.generate().iter().map(|x| x + 100.0).collect();
        let before = statistics(&summarise(&values, recipe.chains));
        values.chunks_mut(recipe.chains).for_each(|row| row.rotate_left(1));
        let after = statistics(&summarise(&values, recipe.chains));
        for ((name, before), (_, after)) in before.into_iter().zip(after) {
            prop_assert!(close(after, before), "{name}: {after} against {before}");
        }
    }

    #[test]
    fn quantiles_interpolate_the_sorted_draws(
        chains in 1..9usize,
        draws in 1..9usize,
        values in prop::collection::vec((-9..9).prop_map(f64::from), 64),
    ) {
        let mut values = values[..chains * draws].to_vec();
        let found = summarise(&values, chains);
        values.sort_by(f64::total_cmp);
        for (probability, found) in [(0.05, found.q5), (0.5, found.q50), (0.95, found.q95)] {
            let position = probability * (values.len() - 1) as f64;
            let (below, above) = (values[position as usize], values[position.ceil() as usize]);
            prop_assert!((below + position.fract() * (above - below) - found).abs() < 1e-12);
        }
    }

    #[test]
    fn batching_changes_no_bit(recipe in recipes(), batch in 1..50usize, budget in 0..40_000usize) {
        let values = Recipe { chains: 3 * recipe.chains, ..recipe }.generate();
        let mut whole = store(3, recipe.chains, budget);
        let mut batched = whole.clone();
        whole.push(&values).unwrap();
        values.chunks(batch * 3 * recipe.chains).for_each(|values| batched.push(values).unwrap());
        prop_assert_eq!(format!("{:?}", whole.summarise()), format!("{:?}", batched.summarise()));
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let values = Recipe::new(7 * 64, 601).generate();
    let [one, five] = [1, 5].map(|threads| {
        ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut draws = store(7, 64, usize::MAX);
            draws.push(&values).unwrap();
            format!("{:?}", draws.summarise())
        })
    });
    assert_eq!(one, five);
}
