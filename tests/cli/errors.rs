//! Bad input ends with status 2, and names its place.

use crate::langevin;

const PROGRAM: &str = "data {
  int<lower=1> N;
  vector<lower=0>[N] weight;
}
parameters {
  real mu;
}
model {
  weight ~ normal(mu, 1);
}";

#[track_caller]
pub fn assert_refused(line: &str, files: &[(&str, &str)], parts: &[&str]) {
    let done = langevin(line, files);
    assert_eq!((done.status, done.stdout.as_str()), (2, ""), "{line}: {}", done.stderr);
    for part in parts {
        assert!(done.stderr.contains(part), "`{part}` is not in:\n{}", done.stderr);
    }
}

#[track_caller]
fn assert_job_refused(program: &str, data: &str, parts: &[&str]) {
    assert_refused("sample m.stan --data d.json", &[("m.stan", program), ("d.json", data)], parts);
}

const DATA: &str = r#"{"N": 2, "weight": [1, 2]}"#;

#[test]
fn a_syntax_error() {
    assert_job_refused(
        &PROGRAM.replace("mu, 1)", "mu 1)"),
        DATA,
        &["m.stan:9", "normal(mu 1)", "help:"],
    );
}

#[test]
fn missing_data() {
    assert_job_refused(PROGRAM, r#"{"N": 2}"#, &["`weight`", "m.stan:3", "help:"]);
}

#[test]
fn a_wrong_length() {
    assert_job_refused(
        PROGRAM,
        r#"{"N": 3, "weight": [1, 2]}"#,
        &["`weight`", "m.stan:3", "help:"],
    );
}

#[test]
fn a_violated_data_bound() {
    assert_job_refused(PROGRAM, r#"{"N": 2, "weight": [1, -2]}"#, &["weight[2]", "-2", "m.stan:3"]);
}

#[test]
fn a_model_with_no_valid_start() {
    let program = PROGRAM.replace("1);\n}", "1);\n  target += log(-1 - square(mu));\n}");
    assert_job_refused(&program, DATA, &["no valid start", "m.stan:10", "--init"]);
}

#[test]
fn bad_flags() {
    for (flags, part) in [
        ("--chains 0", "--chains"),
        ("--chains 99999999999", "--chains"),
        ("--draws 0", "--draws"),
        ("--thin 0", "--thin"),
        ("--threads 0", "--threads"),
        ("--step-size -1", "step size"),
        ("--time-step nan", "step size"),
        ("--step-size 1 --time-step 1", "cannot be used with"),
        ("--init -2", "--init"),
        ("--init absent.json", "absent.json"),
        ("--metric diagonal", "diag, dense"),
        ("--metric m.json", "the model has 1"),
        ("--backend gpu", "no adapter"),
        ("--backend gpu --precision f64", "f64"),
        ("--adapter absent", "`absent`"),
        ("--data m.json", "no data"),
    ] {
        assert_refused(
            &format!("sample normal {flags}"),
            &[("m.json", r#"{"inv_metric": [1, 1]}"#)],
            &[part],
        );
    }
}

#[test]
fn bad_models_and_points() {
    assert_refused("sample norml", &[], &["`norml`", "normal, funnel"]);
    assert_refused("sample normal:dim=1e9", &[], &["`dim=1e9`", "1000000"]);
    assert_refused("sample absent.stan", &[], &["absent.stan"]);
    assert_refused("sample m.stan", &[("m.stan", "model {}")], &["no parameters"]);
    assert_refused("eval normal --at p.json", &[("p.json", "[[0], [1, 2]]")], &["point 2"]);
}

#[test]
fn combinations_that_would_be_wrong() {
    let garch = "MODELS/garch.stan --data MODELS/garch.json";
    for (line, part) in [
        ("normal --sampler hmc --noise student-t:3", "Gaussian"),
        ("normal --sampler mala --alpha 1.5", "no density"),
        ("normal --noise cauchy", "student-t:NU"),
        ("normal --sampler levy --alpha 1", "above 1"),
        ("normal --sampler sgld", "no sum over observations"),
        (&format!("{garch} --sampler sgld"), "recurrence"),
        ("normal --batch-size 10", "whole gradient"),
        ("normal:dim=33 --sampler manifold", "limited to 32"),
        ("normal:dim=40 --sampler ensemble --chains 64", "--chains 192"),
        ("normal --sampler myula", "--prox"),
        ("normal --prox l2:x,weight=1", "l1:NAME"),
        ("normal --prox box:x,lower=1,upper=0", "empty"),
        (&format!("{garch} --prox l1:omega,weight=1"), "without constraints"),
        ("normal:dim=2 --blocks x[1];y", "`y`"),
        ("normal:dim=2 --blocks x[1];x", "twice"),
        ("normal:dim=2 --blocks x[1] --metric dense", "diag"),
        ("normal --temperature -1", "positive"),
    ] {
        assert_refused(&format!("sample {line}"), &[], &[part]);
    }
}

/// Each is refused before its memory is taken, so a cap of 8 GB changes nothing.
#[cfg(target_os = "linux")]
#[test]
fn input_past_a_limit_is_refused_under_a_cap() {
    let deep = format!(
        "parameters {{ real x; }} model {{ x ~ normal({}0{}, 1); }}",
        "(".repeat(9999),
        ")".repeat(9999)
    );
    let (long, wide) = (" ".repeat(5 << 20), format!("y{}\n1\n", ",x".repeat(100_001)));
    let files = [
        ("deep.stan", &deep[..]),
        ("long.stan", &long),
        ("long.wgsl", &long),
        ("wide.csv", &wide),
        ("y.stan", "data { int N; vector[N] y; }"),
        ("endless.stan", "transformed data { while (1) for (i in 1 : 1000) {} }"),
        (
            "calls.stan",
            "functions { real f(real x) { return f(x); } } transformed data { real y = f(1); }",
        ),
        ("huge.stan", "transformed data { matrix[100000, 100000] m; }"),
        ("many.stan", "parameters { vector[2000000000] x; }"),
        (
            "work.stan",
            "parameters { real x; } model { for (i in 1 : 100000) target += sum(sin(rep_vector(x, 100000))); }",
        ),
    ];
    let place = crate::Place::new(&files);
    let lines = [
        "sample y.stan --data wide.csv",
        "sample y.stan --data /dev/zero",
        "sample normal:dim=2000000",
        "sample normal --chains 99999999999",
        "sample normal:dim=1000 --chains 4000000",
        "sample normal:dim=32 --chains 1000000 --sampler manifold --warmup 0",
        "anneal normal:dim=1000 --chains 100000 --draws 100000",
    ];
    let programs = files.iter().filter(|(name, _)| !["y.stan", "wide.csv"].contains(name));
    for line in lines
        .map(String::from)
        .into_iter()
        .chain(programs.map(|(name, _)| format!("sample {name}")))
    {
        let done = place.run_after("ulimit -v 8000000", &line);
        assert_eq!(done.status, 2, "{line}: {}", done.stderr);
    }
    let done =
        place.run_after("ulimit -v 1500000", "sample normal:dim=1000 --chains 90000 --threads 2");
    assert!(done.status == 2 && done.stderr.contains("GB of memory"), "{}", done.stderr);
}
