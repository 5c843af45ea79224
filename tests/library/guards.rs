//! Calls that cannot be right are refused when the model is compiled, with the reason.

use crate::{compile, report};

/// An expression on fixture.stan, and a part of the message for it.
const REFUSED: &[(&str, &str)] = &[
    ("normal_lpdf(u | w, 1)", "the outcome has size 3 but mu has size 2"),
    ("normal_lpdf(u | 0, u0)", "element 2 of sigma is -1.1"),
    ("binomial_lpmf(5 | 4, p[1])", "from 0 to 4"),
    ("poisson_lpmf(s | 1)", "cannot take (real, int)"),
    ("categorical_lpmf(4 | p)", "an outcome is 4"),
    ("categorical_lpmf(1 | u0)", "must be a simplex"),
    ("ordered_logistic_lpmf(0 | s, cuts)", "an outcome is 0"),
    ("ordered_logistic_lpmf(1 | s, u0)", "strictly increasing"),
    ("multinomial_lpmf({1, 2} | p)", "has size 2"),
    ("multi_normal_lpdf(w | w, S)", "has size 2"),
    ("multi_normal_lpdf(u | v, A0)", "Sigma must be symmetric"),
    ("multi_normal_lpdf(u | v, -S0)", "Sigma must be positive definite"),
    ("multi_normal_cholesky_lpdf(u | v, S0)", "lower triangular"),
    ("wishart_lpdf(S | 2, S0)", "greater than 2"),
    ("bernoulli_logit_glm_lpmf({0, 1} | B0, s, w)", "has size 2"),
    ("hmm_marginal(B, A0, p)", "each row of Gamma"),
    ("u + w", "has size 3"),
    ("B * u", "has size 2"),
    ("u * v", "not defined for vector and vector"),
    ("append_col(B, w)", "has size 3"),
    ("append_array({u}, {w})", "one type and size"),
    ("segment(u, 2, 3)", "there are 3"),
    ("block(B, 1, 2, 2, 2)", "2 columns from number 2"),
    ("to_matrix(u, 2, 2)", "has size 3"),
    ("rep_vector(s, -1)", "must not be negative"),
    ("rep_matrix(s, 100000, 100000)", "the limit is"),
    ("mean(head(u, 0))", "is empty"),
    ("inverse(B)", "must be square"),
    ("csr_matrix_times_vector(1, 2, w, {1, 3}, {1, 3}, w)", "an element of v is 3"),
    ("gp_exp_quad_cov({u, v}, s, {1.0, 2})", "length scales has size 2"),
    ("choose(60, 30)", "does not fit in an int"),
    ("sort_indices_asc(u)", "depends on a parameter"),
    ("eigenvalues_sym(S)", "depends on a parameter"),
    ("eigenvalues(S)", "complex numbers"),
    ("integrate_1d(s)", "adaptive quadrature"),
    ("simplex_unconstrain(u0)", "does not meet the constraint"),
    ("lower_bound_constrain(u, w)", "other sizes than the value"),
    ("lower_upper_bound_constrain(s, 2, 1)", "less than the upper"),
    ("cov_matrix_constrain(u, 3)", "the vector has size 3"),
    ("ordered_constrain(s)", "cannot take (real)"),
    ("simplex_jacobian(u)", "not allowed here"),
    ("max(s, 0)", "write `fmax`"),
];

#[test]
fn wrong_calls_are_refused_with_the_reason() {
    report(REFUSED.iter().filter_map(|(expression, reason)| {
        let fixture = include_str!("fixture.stan");
        let model = format!("model {{ {fixture} target += digest({expression}); }}");
        match compile(&format!("parameters {{ real a; }} {model}")) {
            Ok(_) => Some(format!("{expression} is accepted")),
            Err(error) if error.to_string().contains(reason) => None,
            Err(error) => Some(format!("{expression} does not say `{reason}`:\n{error}")),
        }
    }));
}
