//! What programs mean, against closed forms.

use std::f64::consts::{LN_2, TAU};
use std::fs;

use langevin::{Data, Model};

use crate::{assert_close, assert_refused, compile, values};

fn log_density(source: &str, point: &[f64]) -> f64 {
    compile(source).evaluate(point).unwrap().0
}

#[test]
fn tilde_keeps_every_constant() {
    let source = "parameters { real x; } model { x ~ normal(0, 2); 3 ~ poisson(1); }";
    let wanted = -0.125 - LN_2 - 0.5 * TAU.ln() - 1.0 - 6f64.ln();
    assert_close(&[log_density(source, &[1.0])], &[wanted], 1e-14, source);
}

#[test]
fn a_truncated_density_integrates_to_one() {
    let model =
        compile("parameters { real<lower=1, upper=2> x; } model { x ~ normal(0, 1) T[1, 2]; }");
    let step = 0.25;
    let mass: f64 =
        (-160..160).map(|i| step * model.evaluate(&[f64::from(i) * step]).unwrap().0.exp()).sum();
    assert_close(&[mass], &[1.0], 1e-12, "mass");
}

#[test]
fn points_that_a_program_rules_out_have_no_density() {
    let rules = [
        "transformed parameters { real<lower=0> y = x; }",
        "transformed parameters { array[2] vector<upper=0>[1] y = {[-1]', [-x]'}; }",
        "transformed parameters { ordered[2] y = [0, x]'; }",
        "transformed parameters { simplex[2] y = [x / 2, 1 - x / 2]'; }",
        "transformed parameters { cov_matrix[2] y = [[1, 0], [0, x]]; }",
        r#"model { if (x < 0) reject("x is ", x); }"#,
        r#"model { if (x >= 0) { } else { for (i in 1 : 2) fatal_error("no"); } }"#,
        r#"model { if (x < 5) { if (x < 0) { if (x < -9) reject("a"); else reject("b"); } } }"#,
        "model { if (x < 0) target += negative_infinity(); }",
        "model { x ~ normal(0, 1) T[0, ]; }",
        "model { if (x < 0) -1 ~ normal(0, 1) T[0, ]; }",
        "model { target += x < 0 ? lognormal_lpdf(-2 | x, 1) : normal_lpdf(-2 | x, 1); }",
    ];
    for rule in rules {
        let model = compile(&format!("parameters {{ real x; }} {rule}"));
        let (log_density, gradient) = model.evaluate(&[1.0]).unwrap();
        assert!(log_density.is_finite() && gradient[0].is_finite(), "{rule}");
        assert!(!model.evaluate(&[-1.0]).unwrap().0.is_finite(), "{rule}");
    }
}

#[test]
fn a_function_that_reaches_no_return_rejects() {
    let model = compile(
        "functions { real f(real x) { for (i in 1 : 2) { if (x > i) return x; else continue; \
         return 0; } } } parameters { real x; } model { target += f(x); }",
    );
    assert_eq!(model.evaluate(&[3.0]).unwrap(), (3.0, vec![1.0]));
    assert!(model.evaluate(&[0.0]).unwrap().0.is_nan());
}

#[test]
fn logic_on_data_stops_early() {
    let model = compile(
        "transformed data { array[1] int a = {5}; } generated quantities {
           int both = 0 && a[2]; int either = 3 || a[2]; int chosen = 1 ? a[1] : a[2]; }",
    );
    assert_eq!(values(&model), [0.0, 1.0, 5.0]);
}

#[test]
fn int_division_rounds_towards_zero_over_the_whole_range() {
    let cases = [(i32::MAX, 1), (i32::MAX - 1, i32::MAX), (-i32::MAX, 2), (9, -3), (-1, 5)];
    for (a, b) in cases {
        let source =
            format!("generated quantities {{ int q = ({a}) / ({b}), r = ({a}) % ({b}); }}");
        assert_eq!(values(&compile(&source)), [a / b, a % b].map(f64::from));
    }
    let source = "parameters { real x; } model { target += divide(2 + (x > 0), 2); }";
    assert_eq!(log_density(source, &[1.0]), 1.0);
}

#[test]
fn an_empty_sum_keeps_its_declared_type() {
    let model = compile(
        "transformed data { array[0] real x; array[0] int n; }
         generated quantities { real a = (sum(x) + 1) / 2, b = (sum(n) + 1) / 2; }",
    );
    assert_eq!(values(&model), [0.5, 0.0]);
}

#[test]
fn an_overload_of_a_built_in_function_is_taken_only_where_it_fits_best() {
    let model = compile(
        "functions { real choose(real n, real k) { return -1; } }
         generated quantities { real exact = choose(5, 2), promoted = choose(5.0, 2); }",
    );
    assert_eq!(values(&model), [10.0, -1.0]);
}

#[test]
fn a_model_of_constants_alone_reports_them() {
    assert_eq!(values(&compile("transformed parameters { real c = 3; }")), [3.0]);
}

#[test]
fn assignment_copies() {
    let model = compile(
        "generated quantities { array[2] vector[1] a = rep_array([1]', 2);
           array[2] vector[1] b = a; b[1, 1] = 2; a[2][1] = 3; }",
    );
    assert_eq!(values(&model), [1.0, 3.0, 2.0, 1.0]);
}

#[test]
fn a_size_is_fixed_at_its_declaration() {
    let model = compile(
        "transformed data { int n = 2; cov_matrix[n] m = identity_matrix(2); n = -1; }
         generated quantities { int size_of_m = rows(m); }",
    );
    assert_eq!(values(&model), [2.0]);
}

#[test]
fn names_run_with_the_last_index_fastest() {
    let model = compile(
        "parameters { matrix[2, 2] m; vector[0] none; }
         transformed parameters { array[1] tuple(real, vector[2]) t = {(1, m[ : , 1])}; }
         model { real hidden = 1; } generated quantities { int n = 4; { real inner; } }",
    );
    let names = "m[1,1] m[1,2] m[2,1] m[2,2] t[1].1 t[1].2[1] t[1].2[2] n";
    assert_eq!(model.variable_names().join(" "), names);
    let draw = model.constrain(&[5.0, 6.0, 7.0, 8.0], 0).unwrap();
    assert_eq!(draw, [5.0, 7.0, 6.0, 8.0, 1.0, 5.0, 6.0, 4.0]);
}

#[test]
fn comments_numbers_and_line_ends_are_read_as_stan_reads_them() {
    let source =
        "\u{feff}// é\r\ngenerated /* } */ quantities {\r\n real a = 1_000 + 1.e1 + .5E-1;; }";
    assert_eq!(values(&compile(source)), [1010.05]);
}

#[test]
fn includes_are_found_beside_the_program_and_named_in_errors() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let load = || Model::from_stan_file(folder.path().join("main.stan"), &Data::default());
    fs::create_dir(folder.path().join("parts")).unwrap();
    write(
        "main.stan",
        "functions {\n#include parts/f.stan\n}\ngenerated quantities { real y = f(); }",
    );
    write("parts/f.stan", "real f() {\n#include \"body.stan\"\n}");
    write("parts/body.stan", "return 7;");
    assert_eq!(values(&load().unwrap()), [7.0]);

    write("parts/body.stan", "\nreturn oops;");
    let error = assert_refused(load(), "`oops` is not declared", "declare it");
    assert!(error.excerpt.unwrap().contains("body.stan:2:8"));
    write("parts/body.stan", "#include <body.stan>");
    assert_refused(load(), "nests more than", "includes itself");
    write("parts/body.stan", "#include absent.stan");
    assert_refused(load(), "absent.stan", "own folder");
}
