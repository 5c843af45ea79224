//! Several leapfrog steps, the metrics, and many chains.

use langevin::model::distribution::{normal, std_normal};
use langevin::{Hardware, Init, MetricChoice, MetricForm, Model, Real, Sampler, Settings};

use crate::{assert_near, converged, settings};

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

/// A spike at 20 holds a millionth of the mass, and a chain that starts in it never leaves.
pub fn one_stuck_chain_in_4096_is_found(hardware: &Hardware) {
    let model = Model::build(|model| {
        let x = model.scalar("x");
        let spike = normal(x, 20.0.into(), 1e-4.into()) + 1e-6f64.ln();
        model.add(langevin::model::reduce::log_sum_exp(&[std_normal(x), spike]));
    });
    let mut points: Vec<_> = (0..4096).map(|chain| vec![f64::from(chain) / 2048.0 - 1.0]).collect();
    points[1234] = vec![20.0];
    let planted = Settings { chains: Some(4096), init: Init::Points(points), ..settings(hardware) };
    let model = model.unwrap();
    let plain = Settings { warmup: Some(0), draws: Some(100), ..planted.clone() };
    let problems = langevin::sample(&model, &plain).unwrap().problems;
    assert!(problems.iter().any(|problem| problem.starts_with("1 of 4096 chains")), "{problems:?}");
    let run = langevin::sample(&model, &planted).unwrap();
    assert!(!run.converged || run.held.get("x").unwrap().iter().all(|&x| x < 10.0));
}

/// Hundreds of chains warm up, and their copies must then be as good as independent chains.
pub fn copies_of_a_chain_part(hardware: &Hardware) {
    let many = Settings { chains: Some(4000), draws: Some(8), ..settings(hardware) };
    let run = langevin::sample(&Model::from_target("normal:dim=5").unwrap(), &many).unwrap();
    let first = &run.held.get("x[1]").unwrap()[..run.chains];
    let correlation = first.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / 4000.0;
    assert_near("correlation of neighbours", correlation, 0.0, 4.0 / 4000f64.sqrt());
}
