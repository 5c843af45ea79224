//! Several leapfrog steps, the metrics, and many chains.

use langevin::model::distribution::{normal, std_normal};
use langevin::{Chains, Hardware, Init, Metric, MetricChoice, MetricForm, Model, Real};
use langevin::{Sampler, Settings, Trajectory};
use rand::prelude::*;
use rand_distr::{Exp1, StandardNormal};

use crate::{assert_near, converged, open, settings};

pub fn one_leapfrog_step_is_mala(hardware: &Hardware) {
    let draws = |sampler, leapfrog_steps| {
        let fixed =
            Settings { step_size: Some(0.9), metric: MetricChoice::Unit, ..settings(hardware) };
        let short = Settings { sampler, leapfrog_steps, warmup: Some(5), draws: Some(20), ..fixed };
        let run = langevin::sample(&Model::from_target("banana").unwrap(), &short).unwrap();
        run.held.get("x[2]").unwrap().to_vec()
    };
    let mala = draws(Sampler::Mala, None);
    assert!(mala == draws(Sampler::Hmc, Some(1)) && mala == draws(Sampler::Malt, Some(1)));
    assert!(mala != draws(Sampler::Hmc, Some(2)));
}

/// x is the log of an exponential variable, and y is x plus a standard normal. The steps are so long
/// that without the accept step the chains would leave.
pub fn a_skewed_target_stays_invariant(hardware: &Hardware) {
    const CHAINS: usize = 16_384;
    let model = Model::build(|model| {
        let (x, y) = (model.scalar("x"), model.scalar("y"));
        model.add(x - x.exp() + std_normal(y - x));
    });
    let (model, mut rng) = (model.unwrap(), StdRng::seed_from_u64(1));
    let mut exact = |_| {
        let x = rng.sample::<f64, _>(Exp1).ln();
        vec![x, x + rng.sample::<f64, _>(StandardNormal)]
    };
    let starts: Vec<_> = (0..CHAINS).map(&mut exact).collect();
    let metric = Metric::dense(&[1.0, 0.5, 0.5, 2.0]).unwrap();
    for (leaps, friction) in [([1, 1], 0.0), ([1, 5], 0.0), ([4, 4], 0.7)] {
        let mut chains = Chains::new(&model, &open(hardware), &starts, &metric, 1).unwrap();
        let acceptance =
            chains.advance(8, &Trajectory { step_size: 0.9, leaps, friction }).unwrap();
        assert!((0.3..0.8).contains(&acceptance), "{acceptance}");
        let state = chains.state().unwrap();
        let mean = |of: fn(f64, f64) -> f64| {
            state.iter().map(|chain| of(chain.position[0], chain.position[1])).sum::<f64>()
                / CHAINS as f64
        };
        let error = 4.0 / (CHAINS as f64).sqrt();
        assert_near("exp x", mean(|x, _| x.exp()), 1.0, error);
        assert_near("x", mean(|x, _| x), -0.577_215_665, 1.283 * error);
        assert_near("noise", mean(|x, y| (y - x).powi(2)), 1.0, 1.415 * error);
    }
}

/// Each x is a shared effect of sd 3 plus noise of sd 1, so one direction is far wider than the rest.
pub fn a_low_rank_metric_finds_a_wide_direction(hardware: &Hardware) {
    let dim = 300;
    let model = Model::build(|model| {
        let x = model.vector("x", dim);
        let total = Real::sum(x.iter().copied());
        model.add(Real::sum(x.iter().map(|&x| std_normal(x))));
        model.add(4.5 * total.square() / (1.0 + 9.0 * dim as f64));
    });
    let sampler = Sampler::Malt;
    let run = converged(&model.unwrap(), &Settings { sampler, ..settings(hardware) });
    assert_eq!(run.metric, MetricForm::LowRank);
    assert!(run.leapfrog_steps < 20.0, "a diagonal metric needs over 100: {}", run.leapfrog_steps);
    assert_near("sd", run.variables[0].sd, 10f64.sqrt(), 0.15);
}

/// A spike at 6 holds a millionth of the mass, and a chain that starts in it never leaves.
pub fn one_stuck_chain_in_4096_is_found(hardware: &Hardware) {
    let model = Model::build(|model| {
        let x = model.scalar("x");
        let spike = normal(x, 6.0.into(), 1e-4.into()) + 1e-6f64.ln();
        model.add(langevin::model::reduce::log_sum_exp(&[std_normal(x), spike]));
    });
    let mut points: Vec<_> = (0..4096).map(|chain| vec![f64::from(chain) / 2048.0 - 1.0]).collect();
    points[1234] = vec![6.0];
    let planted = Settings { chains: Some(4096), init: Init::Points(points), ..settings(hardware) };
    let model = model.unwrap();
    let plain = Settings { warmup: Some(0), draws: Some(100), ..planted.clone() };
    let problems = langevin::sample(&model, &plain).unwrap().problems;
    assert!(problems.iter().any(|problem| problem.starts_with("1 of 4096 chains")), "{problems:?}");
    let run = langevin::sample(&model, &planted).unwrap();
    assert!(!run.converged || run.held.get("x").unwrap().iter().all(|&x| (x - 6.0).abs() > 1e-2));
}

/// Hundreds of chains warm up, and their copies must then be as good as independent chains.
pub fn copies_of_a_chain_part(hardware: &Hardware) {
    let many = Settings { chains: Some(4000), draws: Some(8), ..settings(hardware) };
    let run = langevin::sample(&Model::from_target("normal:dim=5").unwrap(), &many).unwrap();
    let first = &run.held.get("x[1]").unwrap()[..run.chains];
    let correlation = first.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / 4000.0;
    assert_near("correlation of neighbours", correlation, 0.0, 4.0 / 4000f64.sqrt());
}
