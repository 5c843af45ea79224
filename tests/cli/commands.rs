//! Each command's output, and the flags that shape a run.

use serde_json::{Value, json};

use crate::{assert_near, langevin};

const SCHOOLS: &str = "MODELS/schools.stan --data MODELS/schools.json";

#[test]
fn with_no_gpu_it_runs_on_the_cpu_and_says_so() {
    let done = langevin(&format!("sample {SCHOOLS} --seed 1"), &[]);
    assert_eq!(done.status, 0, "{}", done.stderr);
    assert!(done.stderr.contains("too small to wait for a GPU"), "{}", done.stderr);
    let large = langevin(&format!("sample {SCHOOLS} --min-ess 1e9 --max-seconds 0.1"), &[]);
    assert!(large.stderr.contains("no hardware GPU was found"), "{}", large.stderr);
    for part in ["on the CPU", "seed 1", "r_hat", "\ntau ", "\nz[8] ", "All checks passed"] {
        assert!(done.stdout.contains(part), "{part} is not in:\n{}", done.stdout);
    }
}

#[test]
fn json_has_the_promised_fields() {
    let line = "sample normal:dim=2 --sampler mala --chains 40 --warmup 123 --draws 300 --thin 2";
    let run = langevin(&format!("{line} --seed 5 --json"), &[]).json(0);
    let fixed = json!({
        "sampler": "mala", "exact": true, "backend": "cpu", "adapter": null, "precision": "f32",
        "seed": 5, "chains": 40, "warmup": 123, "draws": 300, "converged": true, "problems": [],
    });
    for (key, value) in fixed.as_object().unwrap() {
        assert_eq!(run.get(key), Some(value), "{key}");
    }
    assert_near(&run["acceptance"], 0.574, 0.05);
    assert!(run["step_size"].is_f64() && run["gradient_evaluations"].as_u64() >= Some(40 * 723));
    let seconds =
        ["compile", "warmup", "sampling"].map(|key| run["seconds"][key].as_f64().unwrap());
    assert!(seconds.iter().sum::<f64>() <= run["seconds"]["total"].as_f64().unwrap());
    assert_eq!(run["variables"][1]["name"], "x[2]");
    for key in ["mean", "sd", "mcse_mean", "q5", "q50", "q95", "ess_bulk", "ess_tail", "rhat"] {
        assert!(run["variables"][1][key].is_f64(), "{key}");
    }
}

#[test]
fn a_drawn_seed_repeats_the_run() {
    let line = "sample normal --draws 200 --thin 5 --json";
    let first = langevin(line, &[]).json(0);
    let again = langevin(&format!("{line} --seed {}", first["seed"]), &[]).json(0);
    assert_eq!(first["variables"], again["variables"]);
}

#[test]
fn the_two_step_conventions_agree() {
    let run = |step: &str| {
        langevin(&format!("sample normal --metric unit --seed 1 --json {step}"), &[]).json(0)
    };
    let (by_size, by_time) = (run("--step-size 1.5"), run("--time-step 1.125"));
    assert_eq!(by_size["variables"], by_time["variables"]);
    assert_eq!(by_time["step_size"], 1.5);
}

#[test]
fn with_no_warm_up_chains_start_at_the_given_values() {
    let line =
        format!("sample {SCHOOLS} --init i.json --warmup 0 --draws 1 --step-size 1e-6 --json");
    let run = langevin(&line, &[("i.json", r#"{"mu": -3, "tau": 7.5}"#)]).json(3);
    assert_near(&run["variables"][0]["mean"], -3.0, 1e-4);
    assert_near(&run["variables"][1]["mean"], 7.5, 1e-4);
    assert_eq!(run["variables"][0]["rhat"], Value::Null);
}

#[test]
fn a_metric_file_preconditions_the_run() {
    let line = "sample normal:dim=2,condition=1e6 --step-size 1.4 --metric m.json --seed 1 --json";
    for metric in [r#"{"inv_metric": [1, 1e6]}"#, r#"{"inv_metric": [[1, 0], [0, 1e6]]}"#] {
        assert_near(
            &langevin(line, &[("m.json", metric)]).json(0)["variables"][1]["sd"],
            1000.0,
            40.0,
        );
    }
}

#[test]
fn one_chain_can_be_enough() {
    let run = langevin("sample normal:dim=3 --chains 1 --seed 1 --json", &[]).json(0);
    assert_near(&run["variables"][2]["sd"], 1.0, 0.05);
}

#[test]
fn past_the_memory_budget_draws_are_thinned_and_moments_are_not() {
    let run = |flag: &str| {
        langevin(&format!("sample normal:dim=4 --draws 4000 --seed 1 --json {flag}"), &[]).json(0)
    };
    let (whole, thinned) = (run(""), run("--memory 1"));
    assert!(thinned["notes"].to_string().contains("one draw in 8"), "{}", thinned["notes"]);
    assert_eq!(whole["variables"][0]["sd"], thinned["variables"][0]["sd"]);
}

#[test]
fn eval_includes_the_jacobian_and_the_constants() {
    let files = [
        ("m.stan", "parameters { real<lower=0> x; } model { x ~ exponential(3); }"),
        ("at.json", "[[0], [1]]"),
    ];
    let found = langevin("eval m.stan --at at.json --json", &files).json(0);
    let e = std::f64::consts::E;
    assert_eq!(found["dim"], 1);
    assert_near(&found["log_density"][1], 3f64.ln() - 3.0 * e + 1.0, 1e-13);
    assert_near(&found["gradient"][1][0], 1.0 - 3.0 * e, 1e-13);
    assert_eq!(langevin("eval m.stan --json", &files).json(0)["gradient"], json!([[-2.0]]));
}

#[test]
fn bench_narrows_its_sweep() {
    let rows = &langevin("bench normal --chains 96 --precision f64 --json", &[]).json(0)["rows"];
    let [row] = &rows.as_array().unwrap()[..] else { panic!("{rows}") };
    let fields = ["backend", "adapter", "precision", "chains"].map(|key| row[key].clone());
    assert_eq!(json!(fields), json!(["cpu", null, "f64", 96]));
    assert!(row["chain_steps_per_second"].as_f64() > Some(0.0));
}

#[test]
fn verify_fails_where_f32_cannot_follow_f64() {
    assert_eq!(
        langevin(&format!("verify {SCHOOLS} --backend cpu --json"), &[]).json(0)["passed"],
        true
    );
    let program = "parameters { real x; } model { target += -square((x + 1e7) - 1e7); }";
    assert_eq!(
        langevin("verify m.stan --backend cpu --json", &[("m.stan", program)]).json(3)["passed"],
        false
    );
}

#[test]
fn devices_names_the_cpu_when_there_is_no_adapter() {
    assert_eq!(langevin("devices --json", &[]).json(0), json!({"adapters": [], "auto": null}));
    assert!(langevin("devices", &[]).stdout.contains("takes the CPU"));
}

#[test]
fn a_biased_sampler_says_so() {
    let line = "sample normal --sampler ula --metric unit --time-step 0.5 --seed 1";
    let run = langevin(&format!("{line} --json"), &[]).json(0);
    assert_eq!((&run["sampler"], &run["exact"]), (&json!("ula"), &json!(false)));
    let table = langevin(line, &[]).stdout;
    assert!(table.contains("biased") && !table.contains("All checks passed"), "{table}");
}

#[test]
fn blocks_and_terms_find_their_variables() {
    let program = "parameters { real<lower=0> s; matrix[2, 2] m; }
        model { s ~ lognormal(0, 0.1); to_vector(m) ~ std_normal(); }";
    let flags = "--blocks s,m[1,2];m[2,2] --prox box:m,lower=10 --prox tv:m,weight=1e-6 --seed 1";
    let run = langevin(&format!("sample m.stan {flags} --json"), &[("m.stan", program)]).json(0);
    assert_near(&run["variables"][0]["q50"], 1.0, 0.01);
    // The mean of a standard normal beyond 10.
    assert_near(&run["variables"][2]["mean"], 10.0981, 0.01);
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = langevin(&format!("completions {shell}"), &[]).stdout;
        assert!(script.contains("anneal") && script.contains("checkpoint-seconds"), "{shell}");
    }
}
