//! The Stan functions that are not supported, with the reason and what to write in their place.

/// Names with the reason for refusing them. A final `*` stands for any text.
const REFUSED: &[(&str, &str)] = &[
    (
        "ode_* integrate_ode* dae dae_tol",
        "an adaptive solver takes a number of steps that depends on the parameters; write the \
         solution in closed form, with `matrix_exp` if the system is linear, or as a loop of fixed \
         Runge-Kutta steps",
    ),
    (
        "algebra_solver* solve_newton* solve_powell*",
        "an algebraic solver takes a number of steps that depends on the parameters; write a loop \
         of a fixed number of Newton steps",
    ),
    (
        "integrate_1d*",
        "adaptive quadrature takes a number of steps that depends on the parameters; write a sum \
         over fixed nodes and weights",
    ),
    (
        "to_complex get_real get_imag conj arg norm polar proj fft fft2 inv_fft inv_fft2 \
         complex_schur_decompose* eigenvalues eigenvectors eigendecompose",
        "complex numbers are not supported; keep the real and imaginary parts in separate \
         variables, or use the `_sym` form for a symmetric matrix",
    ),
    (
        "laplace_marginal* laplace_latent* generate_laplace_options",
        "the embedded Laplace approximation is not supported; declare the latent variables as \
         parameters",
    ),
    (
        "hypergeometric_1F0 hypergeometric_2F1 hypergeometric_3F2 hypergeometric_pFq",
        "no fixed number of terms gives a hypergeometric function everywhere; sum as many terms \
         of its series as your arguments need",
    ),
    (
        "wiener_lcdf_unnorm wiener_lccdf_unnorm",
        "only the four-parameter `wiener_lpdf` is supported; sum the series in a function",
    ),
    (
        "lkj_cov_lpdf",
        "it is deprecated in Stan; put `lkj_corr` on the correlations and `lognormal` on the scales",
    ),
    ("cov_exp_quad", "it has been removed from Stan; write `gp_exp_quad_cov`"),
    ("if_else", "it has been removed from Stan; write `condition ? a : b`"),
    ("get_lp", "it has been removed from Stan; write `target()`"),
    ("increment_log_prob", "it has been removed from Stan; write `target += ...`"),
];

/// Why the Stan function `name` is not supported and how to do without it, if it is such a one.
pub fn refusal(name: &str) -> Option<&'static str> {
    let matches = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    };
    REFUSED.iter().find(|(names, _)| names.split(' ').any(matches)).map(|&(_, reason)| reason)
}
