//! Draws that cannot be trusted end with status 3, a summary and a reason.

use serde_json::Value;

use crate::{assert_near, langevin};

fn sample(program: &str, flags: &str, status: i32) -> Value {
    langevin(&format!("sample m.stan --seed 1 --json {flags}"), &[("m.stan", program)]).json(status)
}

#[track_caller]
fn assert_flagged(run: &Value, reason: &str) {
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
    assert_flagged(&target("funnel --draws 5000"), "x[1]");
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
