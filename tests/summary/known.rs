//! Summaries with known answers: ArviZ's, as record.py stores them, and closed forms.

use std::collections::HashMap;

use serde_json::json;

use crate::chains::{Recipe, close, statistics, store, summarise};

#[test]
fn statistics_match_arviz() {
    let cases: Vec<(Recipe, HashMap<String, String>)> =
        serde_json::from_str(include_str!("arviz.json")).unwrap();
    let mut mismatches = Vec::new();
    for (recipe, expected) in cases {
        for (name, found) in statistics(&summarise(&recipe.generate(), recipe.chains)) {
            let expected = expected[name].parse().unwrap();
            if !close(found, expected) {
                mismatches.push(format!("{recipe:?}: {name} is {found}, not {expected}"));
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn autoregressive_chains_have_their_theoretical_ess() {
    for correlation in [-0.3, 0.0, 0.5, 0.95] {
        let recipe = Recipe { correlation, acceptance: 1.0, ..Recipe::new(32, 40_000) };
        let found = summarise(&recipe.generate(), recipe.chains);
        let ess = 32.0 * 40_000.0 * (1.0 - correlation) / (1.0 + correlation);
        let sd = 0.5 / (1.0 - correlation * correlation).sqrt();
        // The estimate's relative error has a standard deviation of 2.5% for the slowest chains.
        assert!((found.ess_bulk / ess - 1.0).abs() < 0.075, "{found:?} against {ess}");
        assert!((found.mcse_mean * ess.sqrt() / sd - 1.0).abs() < 0.04, "{found:?}");
        assert!((found.rhat - 1.0).abs() < 0.002, "{found:?}");
    }
}

#[test]
fn a_constant_has_no_error_and_no_diagnostics() {
    let expected = json!({
        "name": "x[1]", "mean": 0.1, "sd": 0.0, "mcse_mean": 0.0, "q5": 0.1, "q50": 0.1, "q95": 0.1,
        "ess_bulk": null, "ess_tail": null, "rhat": null,
    });
    assert_eq!(serde_json::to_value(summarise(&[0.1; 303], 3)).unwrap(), expected);
}

#[test]
fn chains_stuck_apart_have_an_enormous_rhat() {
    let found = summarise(&[1.0, 2.0, 3.0].repeat(100), 3);
    assert!(found.rhat > 1e6 && found.ess_bulk < 6.0, "{found:?}");
}

#[test]
fn mostly_infinite_draws_still_have_ranks() {
    let values = Recipe::new(4, 100).generate();
    let capped = |cap| values.iter().map(|&x| if x > -0.3 { cap } else { x }).collect::<Vec<_>>();
    let found = summarise(&capped(f64::INFINITY), 4);
    assert_eq!([found.mean, found.q50, found.q95], [f64::INFINITY; 3]);
    assert_eq!(found.ess_bulk, summarise(&capped(1.0), 4).ess_bulk);
}

#[test]
fn nothing_is_defined_without_draws() {
    assert!(statistics(&summarise(&[], 4)).iter().all(|(_, value)| value.is_nan()));
    let mut no_variables = store(0, 4, 1 << 20);
    no_variables.push(&[]).unwrap();
    assert!(no_variables.summarise().is_empty());
}

#[test]

fn part_of_a_draw_is_refused() {
    assert!(store(2, 3, 1 << 20).push(&[0.0; 9]).unwrap_err().to_string().contains("give 6"));
}
