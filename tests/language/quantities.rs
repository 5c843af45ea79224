//! Generated quantities, and the way back from values to coordinates.

use langevin::Data;

use crate::{assert_close, assert_refused, compile, values};

#[test]
fn draws_depend_on_the_seed_alone() {
    let model = compile(
        "functions { real shifted_rng(real mu) { return normal_rng(mu, 2); } }
         parameters { real mu; } generated quantities { real y = shifted_rng(mu); }",
    );
    let draw = |seed| model.constrain(&[5.0], seed).unwrap()[1];
    let draws: Vec<f64> = (0..4_000).map(draw).collect();
    assert_eq!(draw(7), draws[7]);
    let moment = |power| draws.iter().map(|y| ((y - 5.0) / 2.0).powi(power)).sum::<f64>() / 4e3;
    assert_close(&[moment(1), moment(2)], &[0.0, 1.0], 0.09, "moments");
}

#[test]
fn transformed_data_is_drawn_once() {
    let source =
        "transformed data { real u = uniform_rng(2, 3); } generated quantities { real y = u; }";
    let first = values(&compile(source));
    assert!((2.0..3.0).contains(&first[0]));
    assert_eq!(compile(source).constrain(&[], 99).unwrap(), first);
}

#[test]
fn a_rejected_draw_is_nan_and_spares_the_others() {
    let rules = [
        r#"real y = x; if (x < 0) reject("no");"#,
        "real<lower=0> y = x;",
        "real y = x + 0 * normal_rng(0, x);",
    ];
    for rule in rules {
        let model = compile(&format!("parameters {{ real x; }} generated quantities {{ {rule} }}"));
        let rejected = model.constrain(&[-1.0], 0).unwrap();
        assert!(rejected[0] == -1.0 && rejected[1].is_nan(), "{rule}");
        assert_eq!(model.constrain(&[2.0], 0).unwrap(), [2.0, 2.0], "{rule}");
    }
}

#[test]
fn a_fault_of_the_program_ends_the_run() {
    let model = compile("parameters { vector[2] x; }\ngenerated quantities { real y = x[3]; }");
    let error = assert_refused(model.constrain(&[0.0; 2], 0), "index 3", "count from 1");
    assert!(error.excerpt.unwrap().contains("model:2:"));
}

const PARAMETERS: &str = "parameters {
    real<lower=1> a; real<lower=0, upper=a> b; matrix<offset=a, multiplier=2>[2, 2] m;
    array[2] simplex[3] p; cov_matrix[2] s; tuple(real<upper=0>, ordered[2]) t; }";

#[test]
fn starting_values_come_back_from_their_coordinates() {
    let start = r#"{"a": 3, "b": 2.5, "m": [[1, 2], [3, 4]], "p": [[0.2, 0.3, 0.5], [0.8, 0.1, 0.1]],
        "s": [[2, -1], [-1, 3]], "t": {"1": -4, "2": [-1, 6]}}"#;
    let model = compile(PARAMETERS);
    let point = model.unconstrain(&Data::from_json(start).unwrap()).unwrap();
    let point: Vec<f64> = point.into_iter().flatten().collect();
    let wanted =
        [3., 2.5, 1., 2., 3., 4., 0.2, 0.3, 0.5, 0.8, 0.1, 0.1, 2., -1., -1., 3., -4., -1., 6.];
    assert_close(&model.constrain(&point, 0).unwrap(), &wanted, 1e-14, "values");
}

#[test]
fn starting_values_may_be_partial_but_not_wrong() {
    let model = compile(PARAMETERS);
    let start = |json| model.unconstrain(&Data::from_json(json).unwrap());
    let mut wanted = vec![None; model.dim()];
    wanted[0] = Some(0.0);
    assert_eq!(start(r#"{"a": 2}"#).unwrap(), wanted);
    assert_refused(start(r#"{"a": 0}"#), "`a` is 0, but must be at least 1", "correct");
    assert_refused(start(r#"{"a": 1}"#), "on the edge", "strictly inside");
    assert_refused(start(r#"{"b": 1}"#), "depends on a parameter with no start", "both");
    assert_refused(start(r#"{"s": [[1, 2], [2, 1]]}"#), "positive definite", "correct");
    assert_refused(start(r#"{"z": 1}"#), "name no parameter", "a, b, m");
}
