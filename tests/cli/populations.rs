//! `anneal`, `bridge`, `diffuse` and `rare`: their fields, their verdicts and their refusals.

use safetensors::tensor::TensorView;

use crate::errors::assert_refused;
use crate::trust::assert_flagged;
use crate::{Place, assert_near, langevin};

const MIXTURE: &str = "MODELS/../scores/mixture.json";

#[test]
fn each_prints_its_own_fields() {
    let run = |line: &str| langevin(&format!("{line} --seed 1 --json"), &[]).json(0);
    for command in ["anneal", "bridge"] {
        let run = run(&format!("{command} normal:dim=3 --chains 2000"));
        assert_eq!(
            (&run["sampler"], &run["exact"], &run["chains"]),
            (&command.into(), &true.into(), &2000.into())
        );
        assert_near(&run["log_evidence"], 0.0, 4.0 * run["log_evidence_se"].as_f64().unwrap());
        assert!(run["variables"][0]["rhat"].is_null() && run.get("probability").is_none());
    }
    let rare = run("rare normal --event x[1]<-3");
    assert_near(&rare["probability"], 1.35e-3, 4.0 * rare["probability_se"].as_f64().unwrap());
    let drawn = run(&format!("diffuse {MIXTURE} --draws 5000"));
    assert_eq!(
        (&drawn["exact"], &drawn["chains"], &drawn["draws"]),
        (&false.into(), &1.into(), &5000.into())
    );
    assert_near(&drawn["variables"][1]["mean"], 3.0, 0.25);
}

#[test]
fn priors_that_are_not_normalised_are_named() {
    let program = "parameters { real<lower=0> half, cut, rate; real<lower=0, upper=1> flat, p; real<lower=-1, upper=2> u; ordered[2] o; simplex[2] s; }
        model { half ~ normal(0, 1); cut ~ normal(0, 1) T[0,]; target += exponential_lpdf(rate | 1); p ~ beta(2, 2);
        u ~ uniform(-1, 2); o ~ normal(0, 1); s ~ dirichlet([2, 2]'); }";
    let run = langevin("anneal m.stan --seed 1 --json", &[("m.stan", program)]).json(0);
    let notes = run["notes"].to_string();
    assert!(notes.contains("no distribution is put on flat; a constraint with no `T[,]` cuts the prior of half, o\""), "{notes}");
    assert_near(&run["log_evidence"], 0.25f64.ln(), 4.0 * run["log_evidence_se"].as_f64().unwrap());
}

#[test]
fn what_cannot_be_trusted_ends_with_3() {
    let improper = "parameters { real x, y; } model { x ~ normal(0, 1); }";
    let bounded = "parameters { real<lower=0, upper=1> p; } model { p ~ beta(2, 2); }";
    let cases = [
        ("bridge normal:dim=40 --steps 1 --temperature 4 --chains 1000", "collapsed"),
        ("anneal funnel", "funnel"),
        ("anneal banana --max-seconds 1e-9", "stalled"),
        ("anneal improper.stan --chains 512", ""),
        ("rare bounded.stan --event p>2 --chains 512", "never reached"),
        (&format!("diffuse {MIXTURE} --solver pc --steps 8 --correctors 0"), "has not converged"),
        (&format!("diffuse {MIXTURE} --sigma-max 3"), "does not cover"),
    ];
    for (line, reason) in cases {
        let run = langevin(
            &format!("{line} --seed 1 --json"),
            &[("improper.stan", improper), ("bounded.stan", bounded)],
        );
        assert_eq!(run.status, 3, "{line}: {}", run.stderr);
        assert_flagged(&run.json(3), reason);
    }
}

/// The survey cuts it into pieces, and each looks like a sound mode.
#[test]
fn a_funnel_of_many_dimensions_never_passes() {
    for seed in 1..=4 {
        let run = langevin(&format!("anneal funnel:dim=30 --seed {seed} --json"), &[]);
        assert_flagged(&run.json(3), "funnel");
    }
}

#[test]
fn modes_of_unlike_widths_are_no_funnel() {
    let program =
        "parameters { real x; } model { target += log_sum_exp([log(0.6) + normal_lpdf(x | 0, 1),
        log(0.3) + normal_lpdf(x | 12, 2), log(0.1) + normal_lpdf(x | -9, 0.4)]); }";
    for seed in 1..=8 {
        let run = langevin(&format!("anneal m.stan --seed {seed} --json"), &[("m.stan", program)]);
        assert_near(&run.json(0)["log_evidence"], 0.0, 0.04);
    }
}

/// Its particles find a plain, far out, that looks like one more mode.
#[test]
fn a_target_that_is_flat_to_one_side_never_passes() {
    let program = "parameters { real a; } model { 1 ~ bernoulli_logit(a); }";
    for seed in 1..=12 {
        assert_eq!(
            langevin(&format!("anneal m.stan --chains 4096 --seed {seed}"), &[("m.stan", program)])
                .status,
            3
        );
    }
}

#[test]
fn malformed_events_and_mixtures_are_refused() {
    for (event, part) in [
        ("x[1]", "not an event"),
        ("x[1]>x[2]", "not an event"),
        ("x[1]>nan", "not an event"),
        ("y>1", "x[1]"),
        ("is_upper>0", "generated quantity"),
    ] {
        assert_refused(&format!("rare MODELS/modes.stan --event {event}"), &[], &[part]);
    }
    let mixtures = [
        (r#"{"weights": [1], "means": [[0]]}"#, "`sds`"),
        (r#"{"weights": [1, 1], "means": [[0]], "sds": [1]}"#, "2 weights"),
        (r#"{"weights": [1, 1], "means": [[0], [0, 1]], "sds": [1, 1]}"#, "component 2"),
        (r#"{"weights": [-1], "means": [[0]], "sds": [1]}"#, "positive"),
        (r#"{"weights": [1], "means": [["a"]], "sds": [1]}"#, "neither a number"),
    ];
    mixtures.iter().for_each(|(text, part)| {
        assert_refused("diffuse m.json", &[("m.json", text)], &["m.json", part])
    });
    assert_refused("anneal normal --chains 8", &[], &["from 128"]);
    assert_refused(&format!("diffuse {MIXTURE} --steps 10"), &[], &["--tolerance"]);
    assert_refused("diffuse MODELS/modes.stan", &[], &["not a score"]);
}

#[test]
fn malformed_networks_are_refused() {
    let refusal = |tensors: &[(&str, &[usize])], metadata: &[(&str, &str)]| {
        let (place, zeros) = (Place::new(&[]), [0; 4096]);
        let view = |shape: &[usize]| {
            TensorView::new(
                safetensors::Dtype::F32,
                shape.into(),
                &zeros[..4 * shape.iter().product::<usize>()],
            )
            .unwrap()
        };
        let metadata = metadata.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let bytes = safetensors::serialize(
            tensors.iter().map(|&(name, shape)| (name, view(shape))),
            Some(metadata),
        )
        .unwrap();
        std::fs::write(place.path("n.safetensors"), bytes).unwrap();
        let done = place.run("diffuse n.safetensors");
        assert_eq!(done.status, 2);
        done.stderr
    };
    assert!(
        refusal(&[("0.weight", &[2, 2]), ("0.bias", &[2])], &[]).contains("2 inputs for 2 outputs")
    );
    assert!(refusal(&[("0.weight", &[2, 3])], &[]).contains("no bias"));
    assert!(
        refusal(
            &[("0.weight", &[4, 3]), ("0.bias", &[4]), ("2.weight", &[2, 5]), ("2.bias", &[2])],
            &[]
        )
        .contains("[2, 5]")
    );
    assert!(refusal(&[("embedding", &[2])], &[]).contains("`embedding`"));
    assert!(
        refusal(&[("0.weight", &[2, 3]), ("0.bias", &[2])], &[("activation", "relu")])
            .contains("`output`")
    );
    assert_refused(
        "diffuse n.safetensors",
        &[("n.safetensors", "text")],
        &["not a safetensors file"],
    );
}
