//! Draws that cannot be trusted end with status 3, a summary and a reason.

use serde_json::Value;

use crate::{assert_near, langevin};

fn sample(program: &str, flags: &str, status: i32) -> Value {
    langevin(&format!("sample m.stan --seed 1 --json {flags}"), &[("m.stan", program)]).json(status)
}

#[track_caller]
pub fn assert_flagged(run: &Value, reason: &str) {
    assert_eq!(run["converged"], false);
    assert!(run["variables"][0]["mean"].is_f64());
    assert!(run["problems"].to_string().contains(reason), "{}", run["problems"]);
}

fn target(arguments: &str) -> Value {
    langevin(&format!("sample {arguments} --seed 1 --json"), &[]).json(3)
}

#[test]
fn two_modes() {
    assert_flagged(&target("mixture --draws 2000"), "R-hat is above 1.05 for x[1]");
}

/// The chains in the wide mode are far below the others, so warm-up replaces them.
#[test]
fn a_mode_that_warm_up_replaced() {
    let program = "parameters { vector[12] x; } model {
        target += log_sum_exp(normal_lpdf(x[1] | -5, 0.5), normal_lpdf(x[1] | 5, 0.5));
        x[2:] ~ normal(0, x[1] < 0 ? 0.1 : 2); }";
    assert_flagged(&sample(program, "", 3), "several modes");
}

#[test]
fn a_funnel() {
    for seed in 1..=8 {
        let run = langevin(&format!("sample funnel --draws 5000 --seed {seed} --json"), &[]);
        assert_flagged(&run.json(3), "x[1]");
    }
}

#[test]
fn the_edge_of_a_half_normal_is_no_funnel() {
    let files = [("m.stan", "parameters { real<lower=0> s; } model { s ~ normal(0, 1); }")];
    for (command, seed) in ["sample", "anneal"]
        .into_iter()
        .flat_map(|command| (1..=6).map(move |seed| (command, seed)))
    {
        let run = langevin(&format!("{command} m.stan --seed {seed} --json"), &files).json(0);
        assert_near(&run["variables"][0]["mean"], 0.7979, 0.04);
    }
}

/// Annealed Langevin gives the wide part a weight of 0.63.
#[test]
fn a_solver_that_misweighs_a_mixture() {
    let mixture = serde_json::json!({"weights": [0.5, 0.5], "means": [vec![0; 10], vec![1; 10]], "sds": [0.05, 2]});
    let run = langevin(
        "diffuse m.json --solver annealed --seed 1 --json",
        &[("m.json", &mixture.to_string())],
    );
    assert_flagged(&run.json(3), "--solver adaptive");
}

#[test]
fn too_few_draws() {
    assert_flagged(&target("normal --chains 4 --draws 20"), "effective sample size");
    assert_flagged(&target("normal --draws 2"), "cannot be judged");
}

#[test]
fn a_step_that_is_far_too_long() {
    assert_flagged(&target("normal:dim=50 --step-size 9 --metric unit"), "never moved");
}

#[test]
fn a_run_out_of_time() {
    assert_flagged(&target("mixture --max-seconds 0.2"), "time ran out");
}

#[test]
fn a_posterior_too_narrow_for_f32() {
    let program = "parameters { real x; } model { x ~ normal(1e5, 1e-3); }";
    assert_flagged(&sample(program, "--precision f32 --draws 500", 3), "--precision f64");
    let run = sample(program, "", 0);
    assert_eq!(run["precision"], "f64");
    assert_near(&run["variables"][0]["sd"], 1e-3, 5e-5);
}

#[track_caller]
fn assert_moments(run: &Value, variable: usize, mean: f64, sd: f64) {
    assert_near(&run["variables"][variable]["mean"], mean, 0.1 * sd);
    assert_near(&run["variables"][variable]["sd"], sd, 0.1 * sd);
}

/// Runs with no flag but the seed. Status 0 must come with the first variable's true moments.
#[track_caller]
fn assert_right_or_flagged(model: &str, program: &str, mean: f64, sd: f64) {
    for seed in 1..=3 {
        let done =
            langevin(&format!("sample {model} --seed {seed} --json"), &[("m.stan", program)]);
        if done.status == 0 {
            assert_moments(&done.json(0), 0, mean, sd);
        } else {
            assert_flagged(&done.json(3), "");
        }
    }
}

#[test]
fn neals_funnel_under_defaults() {
    assert_right_or_flagged("funnel", "", 0.0, 3.0);
}

/// The moments of log tau are by quadrature, with the normal means integrated out.
#[test]
fn centred_eight_schools() {
    let (y, se) = ([28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]);
    let density = |log_tau: f64| {
        let (mut precision, mut shift, mut log) = (1.0 / 25.0, 0.0, 0.0);
        for (y, se) in y.map(f64::from).into_iter().zip(se.map(f64::from)) {
            let variance = se * se + (2.0 * log_tau).exp();
            (precision, shift) = (precision + 1.0 / variance, shift + y / variance);
            log -= 0.5 * (variance.ln() + y * y / variance);
        }
        let prior = log_tau.exp() / (25.0 + (2.0 * log_tau).exp());
        prior * (log + 0.5 * (shift * shift / precision - precision.ln())).exp()
    };
    let grid = || (-2500..1000).map(|i| f64::from(i) / 100.0);
    let [mass, first, second] =
        [0, 1, 2].map(|k| grid().map(|x| x.powi(k) * density(x)).sum::<f64>());
    let program = format!(
        "parameters {{ real log_tau; real mu; vector[8] theta; }}
         model {{ exp(log_tau) ~ cauchy(0, 5); target += log_tau; mu ~ normal(0, 5);
                  theta ~ normal(mu, exp(log_tau)); {y:?} ~ normal(theta, {se:?}); }}"
    );
    let mean = first / mass;
    assert_right_or_flagged("m.stan", &program, mean, (second / mass - mean * mean).sqrt());
}

#[test]
fn two_modes_of_different_widths() {
    for dim in [1, 5, 30] {
        let program = format!(
            "parameters {{ vector[{dim}] x; }}
             model {{ target += log_mix(0.5, normal_lpdf(x | -1.5, 0.5), normal_lpdf(x | 3, 0.7)); }}"
        );
        assert_right_or_flagged("m.stan", &program, 0.75, (0.37f64 + 2.25 * 2.25).sqrt());
    }
}

#[test]
fn improper_posteriors() {
    for (model, name) in [
        ("y ~ normal(0, 1);", "x"),
        ("x + y ~ normal(0, 1);", "x"),
        ("1 ~ bernoulli_logit(x); y ~ normal(0, 1);", "x"),
    ] {
        let program = format!("parameters {{ real x; real y; }} model {{ {model} }}");
        assert_flagged(&sample(&program, "", 3), name);
    }
}

#[test]
fn a_hard_wall() {
    let program = "parameters { real x; } model { if (x < 0) reject(\"negative\"); target += -x; }";
    assert_right_or_flagged("m.stan", program, 1.0, 1.0);
    let program = "parameters { real x; } model { target += log(x) - x; }";
    assert_right_or_flagged("m.stan", program, 2.0, 2f64.sqrt());
}

#[test]
fn a_spread_of_one_part_in_ten_million() {
    let program = "parameters { real x; real<lower=0> y; }
        model { x ~ normal(1e7, 1); y ~ lognormal(3, 1e-7); }";
    let run = sample(program, "", 0);
    assert_moments(&run, 0, 1e7, 1.0);
    assert_moments(&run, 1, 3f64.exp(), 3f64.exp() * 1e-7);
}

#[test]
fn a_huge_constant_costs_no_precision() {
    let run = sample("parameters { real x; } model { target += 1e12 - square(x - 2) / 2; }", "", 0);
    assert_eq!(run["precision"], "f32");
    assert_moments(&run, 0, 2.0, 1.0);
}

#[test]
fn counts_in_the_hundreds_of_millions() {
    let program = "parameters { real<lower=0> rate; real<lower=0, upper=1> p; }
        model { {300000000, 300020000} ~ poisson(rate); 200000000 ~ binomial(800000000, p); }";
    let run = sample(program, "", 0);
    assert_moments(&run, 0, 300_010_000.5, 600_020_001f64.sqrt() / 2.0);
    assert_moments(&run, 1, 0.25, (0.25 * 0.75 / 8e8f64).sqrt());
    assert_flagged(&sample(program, "--precision f32 --draws 200", 3), "--precision f64");
}

/// The residuals are ±2 and sum to zero against both columns, so the fit is exact.
#[test]
fn a_regression_on_a_million_rows() {
    let program = "transformed data {
          int N = 1000000; vector[N] x; vector[N] y;
          for (n in 1:N) { x[n] = ((n - 1) %/% 2) / (N / 2.0); y[n] = 5 + 3 * x[n] + 4 * (n % 2) - 2; } }
        parameters { real a; real b; real<lower=0> sigma; }
        model { y ~ normal(a + b * x, sigma); }";
    let run = sample(program, "", 0);
    assert_moments(&run, 0, 5.0, 4e-3);
    assert_moments(&run, 1, 3.0, 2e-3 * 12f64.sqrt());
    assert_moments(&run, 2, 2.0, 2e-3 / 2f64.sqrt());
}

/// The mean of N(1, 1) between 1 and 3 is 1.7228.
#[test]
fn the_edge_of_a_box_is_no_funnel() {
    let program = "parameters { real x; } model { x ~ normal(1, 1); }";
    for sampler in ["myula", "proximal"] {
        let run = sample(program, &format!("--sampler {sampler} --prox box:x,lower=1,upper=3"), 0);
        assert_near(&run["variables"][0]["mean"], 1.7228, 0.04);
    }
}
