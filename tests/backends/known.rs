//! Answers known in closed form.

use langevin::model::distribution::{normal, std_normal};
use langevin::{Chains, Hardware, Metric, MetricChoice, Model, Real, Settings, Trajectory};
use rand::prelude::*;
use rand_distr::StandardNormal;

use crate::{assert_near, by_precision, converged, open, settings};

pub fn standard_normal(dim: usize) -> Model {
    Model::from_target(&format!("normal:dim={dim}")).unwrap()
}

pub fn normal_draws(count: usize, dim: usize) -> Vec<Vec<f64>> {
    let mut rng = StdRng::seed_from_u64(1);
    (0..count).map(|_| (0..dim).map(|_| rng.sample(StandardNormal)).collect()).collect()
}

/// The textbook algorithm at h = 1/2.
fn textbook(hardware: &Hardware) -> Settings {
    Settings { step_size: Some(1.0), metric: MetricChoice::Unit, ..settings(hardware) }
}

/// At h = 1/2 on a standard normal, the move from x to y has log ratio (x² − y²)/8.
pub fn the_move_from_one_to_zero_has_log_ratio_one_eighth(hardware: &Hardware) {
    let (model, starts) = (standard_normal(1), vec![vec![1.0]; 2048]);
    let mut chains = Chains::new(&model, &open(hardware), &starts, &Metric::unit(1), 1).unwrap();
    chains.advance(1, &Trajectory::mala(1.0)).unwrap();
    let (moved, stayed): (Vec<_>, Vec<_>) =
        chains.state().unwrap().into_iter().partition(|chain| chain.position != [1.0]);
    for chain in &moved {
        assert_near("ratio", chain.log_ratio, (1.0 - chain.position[0].powi(2)) / 8.0, 2e-6);
    }
    let nearest = moved.iter().min_by(|a, b| a.position[0].abs().total_cmp(&b.position[0].abs()));
    assert_near("ratio near 0", nearest.unwrap().log_ratio, 0.125, 1e-5);
    assert!(!stayed.is_empty() && stayed.iter().all(|chain| chain.log_ratio < 0.0));
}

/// Without the accept step the variance would be 4/3.
pub fn a_standard_normal_has_variance_one(hardware: &Hardware) {
    let settings = Settings { draws: Some(1500), warmup: Some(50), ..textbook(hardware) };
    let run = converged(&standard_normal(1), &settings);
    assert_near("mean", run.variables[0].mean, 0.0, 0.03);
    assert_near("variance", run.variables[0].sd.powi(2), 1.0, 0.03);
}

pub fn optimal_scaling_gives_acceptance_0_574(hardware: &Hardware) {
    let (dim, processor) = (1000, open(hardware));
    let (model, starts) = (standard_normal(dim), normal_draws(128, dim));
    let mut chains = Chains::new(&model, &processor, &starts, &Metric::unit(dim), 1).unwrap();
    let acceptance =
        chains.advance(100, &Trajectory::mala(1.65 * (dim as f64).powf(-1.0 / 6.0))).unwrap();
    assert_near("acceptance", acceptance, 0.574, 0.02);
}

/// The target is x = Lz for a standard normal z. With the metric LLᵀ the chains are those of z.
pub fn the_true_covariance_makes_acceptance_isotropic(hardware: &Hardware) {
    let factor = [[2.0, 0.0, 0.0], [30.0, 5.0, 0.0], [-0.1, 0.2, 0.05]];
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let correlated = Model::build(|model| {
        let mut z: Vec<Real> = Vec::new();
        for (i, x) in model.vector("x", 3).into_iter().enumerate() {
            z.push((x - Real::sum(z.iter().zip(factor[i]).map(|(&z, l)| z * l))) / factor[i][i]);
            model.add(std_normal(z[i]));
        }
    });
    let metric = Metric::dense(factor.map(|a| factor.map(|b| dot(&a, &b))).as_flattened()).unwrap();
    let white = normal_draws(128, 3);
    let coloured: Vec<_> = white.iter().map(|z| factor.map(|row| dot(&row, z)).to_vec()).collect();
    let acceptance = |model: &Model, starts: &[Vec<f64>], metric: &Metric| {
        Chains::new(model, &open(hardware), starts, metric, 1)
            .unwrap()
            .advance(50, &Trajectory::mala(1.4))
            .unwrap()
    };
    let isotropic = acceptance(&standard_normal(3), &white, &Metric::unit(3));
    assert!((0.4..0.7).contains(&isotropic), "{isotropic}");
    assert_near(
        "acceptance",
        acceptance(&correlated.unwrap(), &coloured, &metric),
        isotropic,
        0.002,
    );
}

/// A half-normal, whose other half is the log of a negative number.
pub fn a_half_space_of_nan_yields_no_nan_draw(hardware: &Hardware) {
    let model = Model::build(|model| {
        let x = model.scalar("x");
        model.add(std_normal(x) + (x / x.abs()).ln());
    });
    let run = converged(&model.unwrap(), &settings(hardware));
    assert!(run.held.get("x").unwrap().iter().all(|&x| x > 0.0));
    assert!(run.invalid_proposals as usize > run.chains * run.draws / 10);
    assert_near("mean", run.variables[0].mean, (2.0 / std::f64::consts::PI).sqrt(), 0.04);
}

/// Each chain takes some ten million loop turns. Mesa 22 allows a thread 65,535 at a time.
pub fn a_very_long_run_is_right(hardware: &Hardware) {
    let settings = Settings { draws: Some(500), thin: 400, chains: Some(64), ..textbook(hardware) };
    let run = converged(&standard_normal(4), &settings);
    for variable in &run.variables {
        assert_near("variance", variable.sd.powi(2), 1.0, 0.04);
        assert!(variable.ess_bulk > 28_000.0, "the draws are far enough apart to be independent");
    }
}

pub fn a_gradient_over_very_many_rows_is_right(hardware: &Hardware) {
    let (rows, groups) = (150_000, 7);
    let y = normal_draws(1, rows).remove(0);
    let model = Model::build(|model| {
        let means = model.vector("mean", groups);
        for (row, &y) in y.iter().enumerate() {
            model.add(normal(y.into(), means[row * row % groups], Real::ONE));
        }
    });
    let point: Vec<f64> = (0..groups).map(|group| 0.25 * (1 + group) as f64).collect();
    let (mut log_density, mut gradient) = (0.0, vec![0.0; groups]);
    for (row, y) in y.iter().enumerate() {
        let residual = y - point[row * row % groups];
        log_density -= 0.5 * (residual * residual + std::f64::consts::TAU.ln());
        gradient[row * row % groups] += residual;
    }
    assert_evaluates(&model.unwrap(), hardware, point, log_density, &gradient);
}

/// h ← h/2 + x y for each y, and each h adds −h²/2.
pub fn a_very_long_recurrence_is_right(hardware: &Hardware) {
    let y = normal_draws(1, 70_000).remove(0);
    let model = Model::build(|model| {
        let (x, mut h) = (model.scalar("x"), Real::ZERO);
        for &y in &y {
            h = 0.5 * h + x * y;
            model.add(-0.5 * h.square());
        }
    });
    let (_, squares) = y
        .iter()
        .fold((0.0, 0.0), |(h, sum): (f64, f64), y| (0.5 * h + y, sum + (0.5 * h + y).powi(2)));
    assert_evaluates(&model.unwrap(), hardware, vec![2.0], -2.0 * squares, &[-2.0 * squares]);
}

fn assert_evaluates(model: &Model, on: &Hardware, at: Vec<f64>, value: f64, gradient: &[f64]) {
    let found = langevin::evaluate(model, &open(on), &[at]).unwrap().remove(0);
    assert_near(
        "log density",
        found.log_density,
        value,
        by_precision(on, 1e-6, 1e-12) * value.abs(),
    );
    for (&found, &slope) in found.gradient.iter().zip(gradient) {
        assert_near("gradient", found, slope, by_precision(on, 2e-5, 1e-12) * slope.abs());
    }
}

pub fn a_banana_has_its_moments(hardware: &Hardware) {
    let settings = Settings { min_ess: Some(20_000.0), ..settings(hardware) };
    let run = converged(&Model::from_target("banana").unwrap(), &settings);
    for (variable, variance) in run.variables.iter().zip([1.0, 1.0 + 2.0 * 0.25 * 0.25]) {
        assert_near("mean", variable.mean, 0.0, 0.04);
        assert_near("variance", variable.sd.powi(2), variance, 0.06);
    }
}

pub fn an_ill_conditioned_normal_has_its_scales(hardware: &Hardware) {
    let model = Model::from_target("normal:dim=9,condition=1e16").unwrap();
    let run =
        converged(&model, &Settings { sampler: langevin::Sampler::Mala, ..settings(hardware) });
    assert_near("tuned acceptance", run.acceptance, 0.574, 0.04);
    for (power, variable) in (0..).zip(&run.variables) {
        assert_near(&variable.name, variable.sd / 10f64.powi(power), 1.0, 0.05);
    }
}
