//! Annealing, bridges, diffusions and rare events, against closed forms.

use langevin::{
    Bridge, Data, Diffusion, Hardware, Job, Model, Process, Run, Score, Settings, Solver,
};
use rand::prelude::*;
use rand_distr::StandardNormal;

use crate::{assert_near, by_precision, open, reference, settings};

const TAIL: f64 = 9.866e-10;

fn stan(program: &str) -> Model {
    Model::from_stan(program, &Data::default()).unwrap()
}

fn modes() -> Model {
    stan(include_str!("../../examples/models/modes.stan"))
}

fn ring() -> Model {
    stan(include_str!("../../examples/models/ring.stan"))
}

fn tail() -> Model {
    stan(include_str!("../../examples/models/tail.stan"))
}

fn job(hardware: &Hardware) -> Job<'static> {
    Job::new(&settings(hardware))
}

#[track_caller]
fn passed(run: langevin::Result<Run>) -> Run {
    let run = run.unwrap();
    assert!(run.converged, "{:?}", run.problems);
    run
}

fn mean(run: &Run, name: &str) -> f64 {
    run.variables.iter().find(|variable| variable.name == name).unwrap().mean
}

/// To four of its own standard errors, which must be at most `most`.
#[track_caller]
fn assert_evidence(run: &Run, expected: f64, most: f64) {
    let error = run.log_evidence_se.unwrap();
    assert!(error < most, "{error}");
    assert_near("log evidence", run.log_evidence.unwrap(), expected, 4.0 * error);
}

/// No start within 2 of the origin lies in the basin of the heavier mode.
pub fn annealing_weighs_two_modes(hardware: &Hardware) {
    let run = passed(job(hardware).anneal(&modes()));
    assert_near("weight", mean(&run, "is_upper"), 0.8, 0.02);
    assert_evidence(&run, 0.0, 0.02);
}

/// From one wide law, the spike's half of the mass would be lost without a sign.
pub fn annealing_keeps_a_mode_that_is_far_narrower(hardware: &Hardware) {
    let model = stan(
        "parameters { vector[12] x; } model {
        target += log_mix(0.5, normal_lpdf(x | 1, 2), normal_lpdf(x | 1, 0.1)); }
        generated quantities { int is_narrow = sd(x) < 0.5; }",
    );
    let run = passed(job(hardware).anneal(&model));
    assert_near("weight", mean(&run, "is_narrow"), 0.5, 0.03);
    assert_evidence(&run, 0.0, 0.03);
}

pub fn annealing_covers_more_modes_than_it_can_fit(hardware: &Hardware) {
    let model = stan("parameters { vector[8] x; } model {
        for (i in 1 : 8) target += log_mix(0.3, normal_lpdf(x[i] | -2, 0.3), normal_lpdf(x[i] | 2, 0.3)); }");
    let run = passed(job(hardware).anneal(&model));
    assert!(run.stages.unwrap() > 2);
    run.variables.iter().for_each(|x| assert_near(&x.name, x.mean, 0.8, 4.5 * x.mcse_mean));
    assert_evidence(&run, 0.0, 0.1);
}

/// The integral of (x₁x₂x₃)^(−1/2) e^(−Σx) over the positive octant is π^(3/2).
pub fn the_evidence_includes_the_jacobian(hardware: &Hardware) {
    let model = stan("parameters { vector<lower=0>[3] x; } model { target += -0.5 * log(x) - x; }");
    let exact = 1.5 * std::f64::consts::PI.ln();
    assert_evidence(&passed(job(hardware).anneal(&model)), exact, 0.03);
}

pub fn the_bridge_weighs_a_ring(hardware: &Hardware) {
    let run = passed(job(hardware).bridge(&ring(), &Bridge::default()));
    (1..=8).for_each(|k| assert_near("weight", mean(&run, &format!("share[{k}]")), 0.125, 0.02));
    assert_evidence(&run, 0.0, 0.03);
}

/// With two steps of two probes the paths alone are far off.
pub fn weights_take_away_the_bias_of_a_crude_bridge(hardware: &Hardware) {
    let model = Model::from_target("banana:dim=5,curvature=0.3").unwrap();
    let crude = Bridge { steps: Some(2), probes: Some(2), temperature: 2.5 };
    let run = passed(
        Job::new(&Settings { chains: Some(32_768), ..settings(hardware) }).bridge(&model, &crude),
    );
    assert!(run.weight_ess.unwrap() < 0.5 * 32_768.0);
    assert_near("variance", run.variables[1].sd.powi(2), 1.18, 0.1);
    assert_evidence(&run, 0.0, 0.03);
}

fn mixture() -> Score {
    Score::from_mixture(&[0.2, 0.8], &[vec![-5.0; 2], vec![5.0; 2]], &[vec![1.0], vec![1.0]])
        .unwrap()
}

/// The weight of the upper mode, and the variance within the modes.
fn shape(run: &Run) -> (f64, f64) {
    let [x, y] = [0, 1].map(|index| run.held.get_index(index).unwrap());
    let centres = || x.iter().zip(y).map(|(x, y)| 5f64.copysign(x + y));
    let squares = centres()
        .zip(x.iter().zip(y))
        .map(|(centre, (x, y))| (x - centre).powi(2) + (y - centre).powi(2));
    (
        centres().filter(|&centre| centre > 0.0).count() as f64 / x.len() as f64,
        squares.sum::<f64>() / (2 * x.len()) as f64,
    )
}

pub fn each_solver_recovers_the_weights(hardware: &Hardware) {
    let settings = Settings { chains: Some(32_768), ..settings(hardware) };
    let reverse = [Solver::Pc, Solver::Adaptive, Solver::Ode]
        .into_iter()
        .flat_map(|solver| [Process::Ve, Process::Vp].map(|process| (solver, process)));
    for (solver, process) in reverse.chain([(Solver::Annealed, Process::Ve)]) {
        let run = passed(
            Job::new(&settings)
                .diffuse(&mixture(), &Diffusion { solver, process, ..Diffusion::default() }),
        );
        let (what, (weight, variance)) = (format!("{solver:?} {process:?}"), shape(&run));
        assert!(!run.exact);
        assert_near(&what, weight, 0.8, 0.02);
        assert_near(&what, variance, 1.0, 0.06);
    }
}

/// The coordinates of a wider mixture are shared among a workgroup's lanes.
pub fn diffusions_and_bridges_run_in_each_layout(hardware: &Hardware) {
    let sds: Vec<f64> = (0..70).map(|i| 0.5 + f64::from(i) / 35.0).collect();
    let score = Score::from_mixture(&[1.0], &[vec![3.0; 70]], std::slice::from_ref(&sds)).unwrap();
    let few = Settings { chains: Some(256), ..settings(hardware) };
    for solver in [Solver::Adaptive, Solver::Ode] {
        let run =
            passed(Job::new(&few).diffuse(&score, &Diffusion { solver, ..Diffusion::default() }));
        let squares = run
            .variables
            .iter()
            .zip(&sds)
            .map(|(x, sd)| (x.sd.powi(2) + (x.mean - 3.0).powi(2)) / (sd * sd));
        assert_near("variance", squares.sum::<f64>() / 70.0, 1.0, 0.045);
    }
    let model = Model::from_target("normal:dim=7,condition=100").unwrap();
    assert_evidence(&passed(Job::new(&few).bridge(&model, &Bridge::default())), 0.0, 0.03);
}

/// Chains that start between the modes fall to either side alike, and stay.
pub fn plain_langevin_gives_half_each(hardware: &Hardware) {
    let model = stan(
        "parameters { vector[2] x; } model {
        target += log_mix(0.2, normal_lpdf(x | -5, 1), normal_lpdf(x | 5, 1)); }",
    );
    let plain = Settings {
        step_size: Some(0.5),
        metric: langevin::MetricChoice::Unit,
        chains: Some(256),
        draws: Some(200),
        init: langevin::Init::Radius(8.0),
        ..settings(hardware)
    };
    let run = langevin::sample(&model, &plain).unwrap();
    assert_near("weight", shape(&run).0, 0.5, 0.125);
    assert!(run.problems[0].contains("langevin anneal"), "{:?}", run.problems);
}

/// The error is Wasserstein's distance from the true law, along the line between the modes.
pub fn adaptive_steps_halve_the_calls(hardware: &Hardware) {
    const COUNT: usize = 200_000;
    let mut rng = StdRng::seed_from_u64(1);
    let mut truth =
        Vec::from_iter((0..COUNT).map(|i| {
            rng.sample::<f64, _>(StandardNormal) + if 5 * i < COUNT { -5.0 } else { 5.0 }
        }));
    truth.sort_by(f64::total_cmp);
    let solve = |diffusion: Diffusion| {
        let run = passed(
            Job::new(&Settings { chains: Some(COUNT), ..settings(hardware) })
                .diffuse(&mixture(), &diffusion),
        );
        let mut draws = run.held.get_index(0).unwrap().to_vec();
        draws.sort_by(f64::total_cmp);
        (
            run.score_calls.unwrap(),
            draws.iter().zip(&truth).map(|(a, b)| (a - b).abs()).sum::<f64>() / COUNT as f64,
        )
    };
    let (calls, error) = solve(Diffusion { tolerance: Some(0.05), ..Diffusion::default() });
    let plain = Diffusion {
        solver: Solver::Pc,
        correctors: Some(0),
        steps: Some(2 * calls as usize),
        ..Diffusion::default()
    };
    let (_, plain_error) = solve(plain);
    assert!(
        error <= plain_error,
        "{error} in {calls} calls, and Euler-Maruyama {plain_error} in twice as many"
    );
}

pub fn the_network_gives_its_trainers_scores(hardware: &Hardware) {
    #[derive(serde::Deserialize)]
    struct Check {
        x: Vec<Vec<f64>>,
        sigma: Vec<f64>,
        score: Vec<Vec<f64>>,
    }
    let check: Check =
        serde_json::from_str(include_str!("../../examples/scores/moons.check.json")).unwrap();
    let score = Score::from_file(
        concat!(env!("CARGO_MANIFEST_DIR"), "/examples/scores/moons.safetensors"),
        &Data::default(),
    )
    .unwrap();
    let found = score
        .evaluate(&open(hardware), &Vec::from_iter(check.x.into_iter().zip(check.sigma.clone())))
        .unwrap();
    for ((found, expected), sigma) in found.iter().zip(&check.score).zip(check.sigma) {
        (0..2).for_each(|i| {
            assert_near("score", found[i], expected[i], by_precision(hardware, 1e-4, 1e-10) / sigma)
        });
    }
}

pub fn six_sigma_has_its_probability(hardware: &Hardware) {
    let run = passed(job(hardware).rare(&tail(), &"s > 6".parse().unwrap()));
    let error = run.probability_se.unwrap();
    assert!(error < 0.12 * TAIL, "{error}");
    assert_near("probability", run.probability.unwrap(), TAIL, 4.0 * error);
    assert_near("conditional mean", mean(&run, "s"), 6.1585, 0.015);
    assert!(run.held.get("s").unwrap().iter().all(|&s| s > 6.0));
}

/// A constrained parameter, a lower tail, ties, and an event that is not rare.
pub fn other_events_have_theirs(hardware: &Hardware) {
    let model = stan(
        "parameters { real<lower=0> t; } transformed parameters { real days = floor(t); } model { t ~ exponential(1); }",
    );
    for (event, exact) in [
        ("t < 1e-6", 1e-6),
        ("t>20", (-20f64).exp()),
        ("days >= 9", (-9f64).exp()),
        ("days > 0", (-1f64).exp()),
    ] {
        let run = passed(job(hardware).rare(&model, &event.parse().unwrap()));
        assert_near(
            event,
            run.probability.unwrap(),
            exact,
            4.0 * run.probability_se.unwrap().min(0.12 * exact),
        );
    }
}

/// Langevin steps alone give a half, a half and a twelfth of these.
pub fn heavy_tails_and_second_regions_are_found(hardware: &Hardware) {
    for (program, event, exact) in [
        ("parameters { real x; } model { x ~ student_t(3, 0, 1); }", "x > 1000", 1.1027e-9),
        (
            "parameters { real x; } model { target += log_mix(0.999, normal_lpdf(x | 0, 1), normal_lpdf(x | 0, 10)); }",
            "x > 30",
            1.3499e-6,
        ),
        (
            "parameters { real a, b; } transformed parameters { real g = fmin(5 - a, 450 - b); }
            model { a ~ normal(0, 1); b ~ normal(0, 100); }",
            "g < 0",
            2.8665e-7 + 3.3977e-6,
        ),
    ] {
        let run = passed(job(hardware).rare(&stan(program), &event.parse().unwrap()));
        assert_near(
            event,
            run.probability.unwrap(),
            exact,
            4.0 * run.probability_se.unwrap().min(0.1 * exact),
        );
    }
}

pub fn the_bridge_fills_heavy_tails(hardware: &Hardware) {
    let model = stan("parameters { vector[3] x; } model { x ~ student_t(3, 0, 1); }");
    let run = passed(job(hardware).bridge(&model, &Bridge::default()));
    let draws = Vec::from_iter((0..3).flat_map(|i| run.held.get_index(i).unwrap()));
    let (far, due) =
        (draws.iter().filter(|x| x.abs() > 10.0).count(), 0.002128 * draws.len() as f64);
    assert_near("draws beyond 10", far as f64, due, 4.0 * due.sqrt());
    assert_evidence(&run, 0.0, 0.03);
}

pub fn pima_has_its_evidence(hardware: &Hardware) {
    let model = reference::model("pima");
    for run in [job(hardware).anneal(&model), job(hardware).bridge(&model, &Bridge::default())] {
        assert_near("log evidence", passed(run).log_evidence.unwrap(), -118.493, 0.025);
    }
}

/// The spread of 50 estimates has an error of 10% itself.
pub fn errors_match_the_spread_over_seeds(hardware: &Hardware) {
    let evidence = |run: Run| (run.log_evidence.unwrap(), run.log_evidence_se.unwrap());
    let [modes, ring, tail, pima, schools] =
        [modes(), ring(), tail(), reference::model("pima"), reference::model("schools")];
    type Estimate<'a> = &'a dyn Fn(Job) -> (f64, f64);
    let cases: [(&str, Option<f64>, Estimate); 7] = [
        ("anneal, two modes", Some(0.0), &|job| evidence(passed(job.anneal(&modes)))),
        ("anneal, ring", Some(0.0), &|job| evidence(passed(job.anneal(&ring)))),
        ("anneal, Pima", Some(-118.493), &|job| evidence(passed(job.anneal(&pima)))),
        ("anneal, schools", None, &|job| evidence(passed(job.anneal(&schools)))),
        ("bridge, ring", Some(0.0), &|job| evidence(passed(job.bridge(&ring, &Bridge::default())))),
        ("bridge, Pima", Some(-118.493), &|job| {
            evidence(passed(job.bridge(&pima, &Bridge::default())))
        }),
        ("rare", Some(1.0), &|job| {
            let run = passed(job.rare(&tail, &"s > 6".parse().unwrap()));
            (run.probability.unwrap() / TAIL, run.probability_se.unwrap() / TAIL)
        }),
    ];
    let ratios = cases.map(|(name, truth, estimate)| {
        let all: Vec<_> = (1..=50)
            .map(|seed| estimate(Job::new(&Settings { seed: Some(seed), ..settings(hardware) })))
            .collect();
        let mean = all.iter().map(|each| each.0).sum::<f64>() / 50.0;
        let spread = (all.iter().map(|each| (each.0 - mean).powi(2)).sum::<f64>() / 49.0).sqrt();
        let error = (all.iter().map(|each| each.1.powi(2)).sum::<f64>() / 50.0).sqrt();
        println!("{name}: mean {mean:.4}, spread {spread:.4}, reported {error:.4}");
        // Pima's own figure has three decimals.
        truth.inspect(|&truth| assert_near(name, mean, truth, 4.0 * spread / 50f64.sqrt() + 1e-3));
        error / spread
    });
    ratios.iter().for_each(|&ratio| assert_near("reported over real", ratio, 1.0, 0.3));
}
