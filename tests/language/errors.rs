//! A program that cannot run is refused with the place, the cause and a remedy.

use langevin::{Data, Model};

use crate::{assert_refused, compile_with, refusal};

/// Each case is a program, a part of the cause and a part of the remedy. A `§` marks the place.
#[track_caller]
fn check(surround: fn(&str) -> String, cases: &[(&str, &str, &str)]) {
    for (text, cause, remedy) in cases {
        let marked = surround(text);
        let before = marked.split_once('§').expect("the place is marked").0;
        let column = before.rsplit('\n').next().unwrap().len() + 1;
        let place = format!("model:{}:{column}\n", before.matches('\n').count() + 1);
        let error = assert_refused(compile_with(&marked.replace('§', ""), "{}"), cause, remedy);
        assert!(error.excerpt.as_ref().unwrap().contains(&place), "wanted {place}{error}");
    }
}

fn whole(program: &str) -> String {
    program.into()
}

fn in_model(statements: &str) -> String {
    format!("parameters {{ real x; vector[3] v; real sigma; }}\nmodel {{\n{statements}\n}}")
}

#[test]
fn an_error_shows_the_line() {
    let error = refusal(compile_with("parameters {\n  real mu\n}", "{}"));
    let wanted = "expected `;`, but found `}`
  ┌─ model:2:8
  │
2 │   real mu
  │        ^^
help: is a `;` missing?";
    assert_eq!(error.to_string(), wanted);
    let absent = Model::from_stan_file("no/such.stan", &Data::default());
    assert_refused(absent, "cannot read no/such.stan", "name a readable file");
}

#[test]
#[rustfmt::skip]
fn syntax() {
    check(whole, &[
        ("model §{ ", "never closed", "add a `}`"),
        ("model { } §parameters { }", "expected the next block", "in that order"),
        ("§/* model", "never ends", "*/"),
        ("data { real §model; }", "reserved", "another name"),
        ("data { real x; §x = 1; }", "expected a type", "declarations only"),
        ("§#include other.stan", "cannot include", "from_stan_file"),
    ]);
    check(in_model, &[
        ("x ~ normal(0, 1§;", "expected `,` or `)`", "missing"),
        ("target += x + §;", "expected an expression", "missing"),
        ("target += normal_lpdf(x§, 0, 1);", "expected `|`", "normal_lpdf(y | ...)"),
        ("target += x §@ 2;", "'@'", "remove it"),
        ("§x + 1;", "never used", "target +="),
        ("§break;", "not inside a loop", "remove it"),
        ("target += §3000000000;", "too large for an int", "3000000000.0"),
    ]);
}

#[test]
#[rustfmt::skip]
fn dropped_syntax_gets_its_new_form() {
    check(whole, &[
        ("data { int N; real<lower=0> §y[N, 2]; }", "old array syntax", "`array[N, 2] real<lower=0> y`"),
        ("functions { real f(§real[] x) { return 1; } }", "old array syntax", "`array[] real`"),
        ("§# comment", "does not start a comment", "`//`"),
    ]);
    check(in_model, &[
        ("real y; y §<- 1;", "old assignment", "`=`"),
        ("target += §normal_log(x, 0, 1);", "no function `normal_log`", "normal_lpdf"),
        ("§increment_log_prob(x);", "removed from Stan", "target +="),
    ]);
}

#[test]
#[rustfmt::skip]
fn unknown_names_get_suggestions() {
    check(in_model, &[
        ("x ~ normal(0, §sigam);", "`sigam` is not declared", "did you mean `sigma`?"),
        ("x ~ §nromal(0, 1);", "no distribution `nromal`", "did you mean `normal`?"),
        ("x ~ §normal_lpdf(0, 1);", "no distribution", "`~ normal(...)`"),
        ("target += §inv_logt(x);", "no function `inv_logt`", "did you mean `inv_logit`?"),
        ("{ real y; } target += §y;", "`y` is not declared", "still open"),
    ]);
}

#[test]
#[rustfmt::skip]
fn types_and_scopes() {
    check(in_model, &[
        ("int n = §1.5;", "must be int, but this is real", "to_int"),
        ("row_vector[3] r = §v;", "must be row_vector", "transpose"),
        ("target += §v * v;", "`*` is not defined for vector and vector", "`.*`"),
        ("target += §v[1, 2];", "too many indices", "each dimension"),
        ("target += v[§x];", "an index must be int", "to_int"),
        ("§x ~ normal(0);", "cannot take", "arguments"),
        ("§x = 1;", "belongs to an earlier block", "copy it"),
        ("for (i in 1 : 2) §i = 3;", "variable of a loop", "copy it"),
        ("real §x;", "already declared", "another name"),
        ("§real<lower=0> y;", "cannot be constrained", "no constraint"),
        ("target += §normal_rng(0, 1);", "not allowed here", "generated quantities"),
    ]);
    check(whole, &[
        ("parameters { §int n; }", "cannot be an int", "log_sum_exp"),
        ("transformed data { 1 §~ normal(0, 1); }", "not allowed here", "`model`"),
        ("generated quantities { int n = 1; vector[§n] v; }", "must be data", "transformed data"),
        ("functions { real §f(real x) { if (x) return 1; } }", "without returning", "every path"),
        ("functions { real §f(real x); }", "never defined", "body"),
        ("functions { real f(int n) { return n; } } model { target += §f(1.5); }", "takes (real)", "(int)"),
    ]);
}

#[test]
#[rustfmt::skip]
fn faults_found_by_running() {
    check(in_model, &[
        ("for (i in 1 : 4) target += §v[i];", "index 4 is out of range for `v`", "count from 1"),
        ("target += §v[0 : 2];", "index 0", "count from 1"),
        ("int i; target += §v[i];", "has not been given a value", "assign"),
        ("§vector[2] w = v;", "size [3] is assigned to `w`, whose size there is [2]", "agree"),
        ("matrix[2, 2] m; §m[1] = v';", "size [3] is assigned to `m`", "agree"),
        ("array[2] vector[2] a; §a = {v, v};", "size [2, 3]", "agree"),
        ("§tuple(real, vector[2]) t = (1, v);", "a field of the wrong size", "agree"),
        ("target += §{v, v[1 : 2]};", "sizes [3] and [2]", "one size"),
        ("vector[§1 - 2] w;", "a size of `w` is -1", "0 or more"),
        ("target += §1 / 0;", "divided by zero", "divisor"),
        ("target += §65536 * 65536;", "does not fit in an int", "as a real"),
        ("int n; n += 1; target += §1 - n;", "does not fit in an int", "until it is assigned"),
        ("real mu; §x ~ normal(mu, 1);", "mu is NaN", "until it is assigned"),
        ("if (x > 0) §v ~ normal(v[1 : 2], 1);", "size 3", "match"),
        ("if (x > 0) §x ~ normal(0, -1); else x ~ normal(0, -2);", "is -1", "positive"),
        ("§x ~ normal(0, -1);", "is -1", "positive"),
        ("§v ~ normal(v[1 : 2], 1);", "size 3", "match"),
        ("§-1 ~ normal(x, 1) T[0, ];", "outside the truncation", "widen"),
        (r#"§reject("n = ", 2, ", ", [0.5, x], (1, {2}));"#, "n = 2, [0.5,?](1,[2])", "values"),
    ]);
    check(whole, &[
        ("transformed data { §real<lower=0> y = -1; }", "`y` is -1, but must be at least 0", "correct"),
        ("transformed parameters { §real<lower=0> y; }", "`y` is NaN", "until it is assigned"),
        ("parameters { §real<lower=1, upper=1> y; }", "lower bound 1", "less than"),
        ("parameters { §real<multiplier=0> y; }", "multiplier 0", "positive"),
        ("parameters { §simplex[0] y; }", "no value of size [0]", "sizes"),
        ("parameters { vector<lower=§[0, 0]'>[3] y; }", "size [2]", "one for each"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_is_not_supported_is_named() {
    check(in_model, &[
        ("target += v[§1 + (x > 0)];", "an index that depends on a parameter", "loop over"),
        ("for (i in 1 : §(x > 0)) { }", "the bound of a loop that depends on a parameter", "loop over"),
        ("vector[§x > 0] w;", "a size that depends on a parameter", "loop over"),
        ("target += rep_vector(1, §x > 0);", "int argument that depends on a parameter", "loop over"),
        ("target += §x > 0 ? v : v[1 : 2];", "a size that depends on a parameter", "one size"),
        ("real y = x; while (§y > 1) y /= 2;", "`while` loop", "`for` loop"),
        ("while (§1) { if (x > 0) break; }", "`while` loop", "`for` loop"),
        ("target += §ode_rk45(f, v, 0, {1});", "`ode_rk45` is not supported", "closed form"),
        ("target += §solve_newton(f, v);", "`solve_newton` is not supported", "Newton"),
        ("target += §eigenvalues_sym(v * v');", "`eigenvalues_sym`", "data"),
        ("if (x > 0) target += §eigenvalues_sym(v * v');", "`eigenvalues_sym`", "data"),
        ("v * v' ~ §lkj_cov(v, v, 1);", "`lkj_cov_lpdf` is not supported", "lkj_corr"),
        ("§complex z;", "complex numbers", "two reals"),
        ("target += §2i;", "complex numbers", "two reals"),
    ]);
}
