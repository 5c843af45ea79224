//! The known answers of each sampler, from the last positions of many independent chains.

use langevin::model::distribution::{double_exponential, normal, std_normal, student_t};
use langevin::{
    Chains, Hardware, Init, Metric, MetricChoice, Model, Real, Sampler, Settings, Trajectory,
};

use crate::known::{normal_draws, standard_normal};
use crate::{assert_near, converged, open, settings};

pub const CHAINS: usize = 8192;

pub fn of(sampler: Sampler, hardware: &Hardware) -> Settings {
    Settings { sampler, ..settings(hardware) }
}

pub fn density(log_density: impl Fn(Real) -> Real) -> Model {
    let model = Model::build(|model| {
        let x = model.scalar("x");
        model.add(log_density(x));
    });
    model.unwrap()
}

/// Chains with no metric.
pub fn chains(model: &Model, settings: &Settings, starts: &[Vec<f64>]) -> Chains {
    let (processor, metric) = (open(&settings.hardware), Metric::unit(model.dim()));
    Chains::with_settings(model, &processor, starts, &metric, settings).unwrap()
}

pub fn timed(time_step: f64) -> Trajectory {
    Trajectory::mala((2.0 * time_step).sqrt())
}

/// One coordinate of every chain, after so many more steps.
pub fn after(chains: &mut Chains, steps: usize, trajectory: Trajectory) -> Vec<f64> {
    chains.advance(steps, &trajectory).unwrap();
    chains.state().unwrap().iter().map(|chain| chain.position[0]).collect()
}

pub fn from(start: f64) -> Vec<Vec<f64>> {
    vec![vec![start]; CHAINS]
}

/// The mean of `values` is within four of its standard errors of `expected`, give or take `slack`.
#[track_caller]
pub fn assert_mean(what: &str, values: impl Iterator<Item = f64>, expected: f64, slack: f64) {
    let values: Vec<f64> = values.collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let error = values.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / count;
    assert_near(what, mean, expected, 4.0 * error + slack);
}

#[track_caller]
pub fn assert_moments(draws: &[f64], mean: f64, variance: f64) {
    assert_mean("mean", draws.iter().copied(), mean, 0.0);
    assert_mean("variance", draws.iter().map(|x| (x - mean).powi(2)), variance, 0.0);
}

fn textbook(sampler: Sampler, time_step: f64, hardware: &Hardware) -> Settings {
    let step_size = Some(timed(time_step).step_size);
    Settings {
        step_size,
        metric: MetricChoice::Unit,
        draws: Some(200),
        warmup: Some(20),
        ..of(sampler, hardware)
    }
}

#[track_caller]
fn assert_problem(model: &Model, settings: &Settings, part: &str) {
    let problems = langevin::sample(model, settings).unwrap().problems;
    assert!(problems.iter().any(|problem| problem.contains(part)), "{problems:?}");
}

pub fn ula_inflates_the_variance_or_blows_up(hardware: &Hardware) {
    let model = standard_normal(1);
    let mut ula = chains(&model, &of(Sampler::Ula, hardware), &from(0.0));
    for h in [0.5, 1.2] {
        assert_moments(&after(&mut ula, 20, timed(h)), 0.0, 1.0 / (1.0 - h / 2.0));
    }
    assert!(!converged(&model, &textbook(Sampler::Ula, 0.5, hardware)).exact);
    assert_problem(&model, &textbook(Sampler::Ula, 2.5, hardware), "blew up");
}

pub fn the_random_walk_accepts_0_234(hardware: &Hardware) {
    let mut walk =
        chains(&standard_normal(400), &of(Sampler::Rwm, hardware), &normal_draws(128, 400));
    assert_near(
        "acceptance",
        walk.advance(100, &Trajectory::mala(2.38 / 20.0)).unwrap(),
        0.234,
        0.015,
    );
}

pub fn implicit_steps_have_their_variance(hardware: &Hardware) {
    for theta in [0.5, 1.0] {
        let settings = Settings { theta: Some(theta), ..of(Sampler::Implicit, hardware) };
        let mut implicit = chains(&standard_normal(1), &settings, &from(0.0));
        for h in [10.0, 1.0] {
            assert_moments(
                &after(&mut implicit, 20, timed(h)),
                0.0,
                1.0 / (1.0 + (theta - 0.5) * h),
            );
        }
    }
    // The step is ten thousand times what the narrowest coordinate would allow ULA.
    let stiff = Model::from_target("normal:dim=3,condition=1e4").unwrap();
    let starts: Vec<_> =
        normal_draws(1024, 3).iter().map(|z| vec![z[0], 10.0 * z[1], 100.0 * z[2]]).collect();
    let mut implicit = chains(&stiff, &of(Sampler::Implicit, hardware), &starts);
    assert_eq!(implicit.advance(5, &timed(2e4)).unwrap(), 1.0);
    let state = implicit.state().unwrap();
    for (i, variance) in [1.0, 1e2, 1e4].into_iter().enumerate() {
        assert_moments(&Vec::from_iter(state.iter().map(|chain| chain.position[i])), 0.0, variance);
    }
    // At a kink the equation has no solution.
    let short =
        Settings { draws: Some(4), warmup: Some(0), ..textbook(Sampler::Implicit, 2.0, hardware) };
    assert_problem(&density(|x| -x.abs()), &short, "inner solve failed");
}

pub fn taming_comes_in_from_far_out(hardware: &Hardware) {
    let (quartic, far) = (density(|x| -0.25 * x.square().square()), from(100.0));
    let mut exact = chains(&quartic, &of(Sampler::TamedMala, hardware), &far);
    for h in [0.1, 0.4] {
        assert_moments(&after(&mut exact, 200, timed(h)), 0.0, 0.67598);
    }
    let biased =
        after(&mut chains(&quartic, &of(Sampler::TamedUla, hardware), &far), 200, timed(0.1));
    assert_mean("square", biased.iter().map(|x| x * x), 0.80, 0.005);
    let far =
        |sampler| Settings { init: Init::Points(from(100.0)), ..textbook(sampler, 0.1, hardware) };
    assert_problem(&quartic, &far(Sampler::Mala), "never moved");
    assert_problem(&quartic, &far(Sampler::Ula), "blew up");
}

pub fn barker_finds_a_heavy_tail(hardware: &Hardware) {
    let model = density(|x| student_t(x, 3.0.into(), Real::ZERO, Real::ONE));
    let mut barker = chains(&model, &of(Sampler::Barker, hardware), &from(0.0));
    for step_size in [2.0, 5.0] {
        let draws = after(&mut barker, 100, Trajectory::mala(step_size));
        assert_mean("tails", draws.iter().map(|x| f64::from(x.abs() > 2.3534)), 0.1, 0.0);
    }
}

pub fn automala_crosses_a_kink(hardware: &Hardware) {
    let model = density(|x| double_exponential(x, Real::ZERO, Real::ONE));
    let mut automala = chains(&model, &of(Sampler::Automala, hardware), &from(0.1));
    for step_size in [1.0, 0.1] {
        assert_moments(&after(&mut automala, 60, Trajectory::mala(step_size)), 0.0, 2.0);
    }
}

/// The chains start at one point, so they must find the neck and the mouth themselves.
pub fn local_steps_cover_a_funnel(hardware: &Hardware) {
    let (funnel, starts) =
        (Model::from_target("funnel:dim=2").unwrap(), vec![vec![0.0, 0.5]; 1024]);
    for sampler in [Sampler::Automala, Sampler::Manifold] {
        let mut chains = chains(&funnel, &of(sampler, hardware), &starts);
        assert_moments(&after(&mut chains, 3000, Trajectory::mala(1.0)), 0.0, 9.0);
    }
}

/// With x = Lz, the manifold's factor is L⁻ᵀ where L is upper triangular, so the two take the same steps.
pub fn manifold_steps_on_a_gaussian_are_preconditioned_mala(hardware: &Hardware) {
    let model = Model::build(|model| {
        let x = model.vector("x", 2);
        model.add(std_normal((x[0] - x[1]) / 0.5) + std_normal(x[1] / 2.0));
    });
    let (white, step) = (normal_draws(256, 2), Trajectory::mala(1.3));
    let colour = |z: &[f64]| vec![0.5 * z[0] + 2.0 * z[1], 2.0 * z[1]];
    let starts: Vec<_> = white.iter().map(|z| colour(z)).collect();
    let found =
        after(&mut chains(&model.unwrap(), &of(Sampler::Manifold, hardware), &starts), 1, step);
    let mut plain = chains(&standard_normal(2), &of(Sampler::Mala, hardware), &white);
    plain.advance(1, &step).unwrap();
    for (found, expected) in found.into_iter().zip(plain.state().unwrap()) {
        assert_near("position", found, colour(&expected.position)[0], 2e-2);
    }
}

pub fn proximal_steps_sample_a_lasso_and_a_box(hardware: &Hardware) {
    let model = density(|x| normal(x, Real::ONE, Real::ONE));
    let with = |sampler, term: &str| {
        let settings = Settings {
            prox: vec![term.parse().unwrap()],
            smoothing: Some(0.1),
            ..of(sampler, hardware)
        };
        chains(&model, &settings, &from(1.5))
    };
    let mut exact = with(Sampler::Proximal, "l1:x,weight=2");
    for h in [0.1, 0.3] {
        assert_moments(&after(&mut exact, 60, timed(h)), 0.26877, 0.54755f64.powi(2));
    }
    let biased = after(&mut with(Sampler::Myula, "l1:x,weight=2"), 60, timed(0.1));
    assert_mean("mean", biased.iter().copied(), 0.30, 0.005);
    assert_mean("variance", biased.iter().map(|x| (x - 0.3).powi(2)), 0.63 * 0.63, 0.007);
    let half = 2.0 / std::f64::consts::PI;
    let boxed = after(&mut with(Sampler::Proximal, "box:x,lower=1"), 80, timed(0.3));
    assert_moments(&boxed, 1.0 + half.sqrt(), 1.0 - half);
}

/// For two values, total variation is a lasso on their difference, here N(1, 1).
pub fn total_variation_shrinks_a_difference(hardware: &Hardware) {
    let model = Model::build(|model| {
        let x = model.vector("x", 2);
        model.add(-(x[0] - 1.0).square() - x[1].square());
    });
    let model = model.unwrap();
    for (sampler, h, steps, slack) in
        [(Sampler::Proximal, 0.1, 60, 0.0), (Sampler::Myula, 0.005, 600, 0.015)]
    {
        let settings =
            Settings { prox: vec!["tv:x,weight=2".parse().unwrap()], ..of(sampler, hardware) };
        let mut chains = chains(&model, &settings, &vec![vec![0.5; 2]; CHAINS / 2]);
        chains.advance(steps, &timed(h)).unwrap();
        let gaps = Vec::from_iter(
            chains.state().unwrap().iter().map(|chain| chain.position[0] - chain.position[1]),
        );
        assert_mean("mean", gaps.iter().copied(), 0.26877, slack);
        assert_mean(
            "variance",
            gaps.iter().map(|x| (x - 0.26877).powi(2)),
            0.54755f64.powi(2),
            slack,
        );
    }
}

pub fn student_noise_is_exact(hardware: &Hardware) {
    let settings = Settings { student_noise: Some(2.0), ..of(Sampler::Mala, hardware) };
    let mut mala = chains(&standard_normal(1), &settings, &from(0.0));
    for h in [0.2, 1.0] {
        assert_moments(&after(&mut mala, 50, timed(h)), 0.0, 1.0);
    }
}

pub fn stable_noise_has_its_quantiles(hardware: &Hardware) {
    let levy = |alpha| {
        chains(
            &standard_normal(1),
            &Settings { alpha: Some(alpha), ..of(Sampler::Levy, hardware) },
            &from(0.0),
        )
    };
    // Γ(1/2)/Γ(3/4)²; and the 95% quantile is 2.128 at h = 0.1.
    let scale = |h: f64| (h / (1.0 - (1.0 - 1.180_340_6 * h).abs().powf(1.5))).powf(1.0 / 1.5);
    let mut heavy = levy(1.5);
    for h in [0.1, 1.2] {
        let quantile = 2.128 * scale(h) / scale(0.1);
        let draws = after(&mut heavy, 80, timed(h));
        assert_mean("tails", draws.iter().map(|x| f64::from(x.abs() > quantile)), 0.1, 0.0);
    }
    assert_moments(&after(&mut levy(2.0), 20, timed(0.5)), 0.0, 4.0 / 3.0);
}

pub fn the_ensemble_is_affine_invariant(hardware: &Hardware) {
    let efficiency = |target: &str| {
        let long = Settings {
            warmup: Some(1500),
            draws: Some(600),
            ..textbook(Sampler::Ensemble, 0.5, hardware)
        };
        let run = converged(&Model::from_target(target).unwrap(), &long);
        run.variables.iter().map(|variable| variable.ess_bulk).sum::<f64>()
    };
    assert_near(
        "ratio",
        efficiency("normal:dim=4,condition=1e6") / efficiency("normal:dim=4"),
        1.0,
        0.1,
    );
}

pub fn blocks_move_one_at_a_time(hardware: &Hardware) {
    let model = Model::build(|model| {
        let (a, b) = (model.scalar("a"), model.scalar("b"));
        model.add(std_normal(a) + normal(b, 0.9 * a, 0.19f64.sqrt().into()));
    });
    let (model, starts) = (model.unwrap(), vec![vec![0.0; 2]; CHAINS]);
    let settings =
        Settings { blocks: vec![vec!["a".into()], vec!["b".into()]], ..settings(hardware) };
    let mut gibbs = chains(&model, &settings, &starts);
    for h in [0.1, 0.25] {
        assert_moments(&after(&mut gibbs, 80, timed(h)), 0.0, 1.0);
        assert_mean(
            "product",
            gibbs.state().unwrap().iter().map(|c| c.position[0] * c.position[1]),
            0.9,
            0.0,
        );
    }
}

/// The caller draws the label of 0.3 N(−1, 1) + 0.7 N(1, 1), and the chains move x given it.
pub fn a_caller_can_sample_labels_between_steps(hardware: &Hardware) {
    use rand::prelude::*;

    let model = Model::build(|model| {
        let (x, label) = (model.scalar("x"), model.scalar("label"));
        model.add(std_normal(x - label));
    });
    let settings = Settings { blocks: vec![vec!["x".into()]], ..settings(hardware) };
    let mut gibbs = chains(&model.unwrap(), &settings, &vec![vec![0.0, 1.0]; CHAINS]);
    let (mut rng, mut draws) = (StdRng::seed_from_u64(1), Vec::new());
    for _ in 0..30 {
        draws = after(&mut gibbs, 2, timed(0.6));
        let mut relabel = |&x: &f64| {
            let is_upper = rng.random_bool(1.0 / (1.0 + 3.0 / 7.0 * (-2.0 * x).exp()));
            vec![x, if is_upper { 1.0 } else { -1.0 }]
        };
        gibbs.set_positions(&Vec::from_iter(draws.iter().map(&mut relabel))).unwrap();
    }
    assert_moments(&draws, 0.4, 2.0 - 0.16);
}

pub fn temperature_scales_the_variance(hardware: &Hardware) {
    for temperature in [4.0, 1e-4] {
        let settings = Settings { temperature: Some(temperature), ..settings(hardware) };
        let mut mala = chains(&density(|x| std_normal(x - 1.0)), &settings, &from(1.0));
        assert_moments(&after(&mut mala, 30, timed(temperature / 2.0)), 1.0, temperature);
    }
}
