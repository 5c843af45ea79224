"""Stan's scalar functions and univariate distributions, from their definitions, in mpmath.

Nothing here guards against rounding: the working precision is high enough not to need it.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

# mpmath has no type annotations.
mp = import_module("mpmath")
mp.mp.dps = 120

Formula = Callable[..., Any]
exp, log, sqrt, pi, gamma, beta = mp.exp, mp.log, mp.sqrt, mp.pi, mp.gamma, mp.beta
phi, choose, HALF = mp.ncdf, mp.binomial, mp.mpf(0.5)


def logistic(x: Any) -> Any:
    return 1 / (1 + exp(-x))


def gamma_p(a: Any, x: Any) -> Any:
    return mp.gammainc(a, 0, x, regularized=True)


def gamma_q(a: Any, x: Any) -> Any:
    return mp.gammainc(a, x, mp.inf, regularized=True)


def inc_beta(a: Any, b: Any, x: Any) -> Any:
    return mp.betainc(a, b, 0, x, regularized=True)


def integral(integrand: Formula, start: Any, end: Any) -> Any:
    return mp.quad(integrand, mp.linspace(start, end, 9), method="gauss-legendre")


def owens_t(h: Any, a: Any) -> Any:
    return integral(lambda t: exp(-((h / mp.cos(t)) ** 2) / 2), 0, mp.atan(a)) / (2 * pi)


def inverse(increasing: Formula, value: Any, low: Any, high: Any) -> Any:
    for _ in range(200):
        middle = (mp.mpf(low) + high) / 2
        low, high = (middle, high) if increasing(middle) <= value else (low, middle)
    return low


def inv_phi(p: Any) -> Any:
    return inverse(phi, p, -100, 100)


def wiener(y: Any, a: Any, tau: Any, b: Any, drift: Any) -> Any:
    t, w = y - tau, 1 - b
    terms = (k * exp(-((k * pi / a) ** 2) * t / 2) * mp.sin(k * pi * w) for k in range(1, 400))
    return pi / a**2 * exp(drift * a * w - drift**2 * t / 2) * sum(terms)


SAME_NAME = "floor ceil sqrt exp expm1 log log1p erf erfc digamma beta hypot atan2"
SAME_NAME += " sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"

FUNCTIONS: dict[str, Formula] = {name: getattr(mp, name) for name in SAME_NAME.split()}
FUNCTIONS |= {
    "abs": abs,
    "fabs": abs,
    "round": lambda x: mp.sign(x) * mp.floor(abs(x) + HALF),
    "trunc": lambda x: mp.sign(x) * mp.floor(abs(x)),
    "square": lambda x: x * x,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "inv": lambda x: 1 / x,
    "inv_sqrt": lambda x: 1 / sqrt(x),
    "inv_square": lambda x: 1 / x**2,
    "exp2": lambda x: 2**x,
    "log2": lambda x: log(x, 2),
    "log10": lambda x: log(x, 10),
    "log1m": lambda x: log(1 - x),
    "log1p_exp": lambda x: log(1 + exp(x)),
    "log1m_exp": lambda x: log(1 - exp(x)),
    "logit": lambda p: log(p / (1 - p)),
    "inv_logit": logistic,
    "log_inv_logit": lambda x: log(logistic(x)),
    "log1m_inv_logit": lambda x: log(logistic(-x)),
    "inv_cloglog": lambda x: 1 - exp(-exp(x)),
    "inv_erfc": lambda x: -inv_phi(x / 2) / sqrt(2),
    "Phi": phi,
    "Phi_approx": lambda x: logistic(0.07056 * x**3 + 1.5976 * x),
    "inv_Phi": inv_phi,
    "std_normal_qf": inv_phi,
    "std_normal_log_qf": lambda x: inv_phi(exp(x)),
    "tgamma": gamma,
    "lgamma": lambda x: log(abs(gamma(x))),
    "trigamma": lambda x: mp.psi(1, x),
    "lambert_w0": mp.lambertw,
    "lambert_wm1": lambda x: mp.lambertw(x, -1),
    "pow": mp.power,
    "fmax": max,
    "fmin": min,
    "fdim": lambda a, b: max(a - b, 0),
    "fmod": lambda a, b: mp.sign(a) * (abs(a) % abs(b)),
    "fma": lambda a, b, c: a * b + c,
    "step": lambda x: int(x >= 0),
    "ldexp": mp.ldexp,
    "lmultiply": lambda a, x: a * log(x),
    "multiply_log": lambda a, x: a * log(x),
    "log_sum_exp": lambda a, b: log(exp(a) + exp(b)),
    "log_diff_exp": lambda a, b: log(exp(a) - exp(b)),
    "log_mix": lambda w, a, b: log(w * exp(a) + (1 - w) * exp(b)),
    "log_inv_logit_diff": lambda a, b: log(logistic(a) - logistic(b)),
    "binary_log_loss": lambda n, p: -log(p if n else 1 - p),
    "lbeta": lambda a, b: log(beta(a, b)),
    "lchoose": lambda n, k: log(choose(n, k)),
    "binomial_coefficient_log": lambda n, k: log(choose(n, k)),
    "rising_factorial": mp.rf,
    "falling_factorial": mp.ff,
    "log_rising_factorial": lambda x, n: log(mp.rf(x, n)),
    "log_falling_factorial": lambda x, n: log(mp.ff(x, n)),
    "lmgamma": lambda k, x: sum(log(gamma(x - j * HALF) * pi ** (j * HALF)) for j in range(k)),
    "gamma_p": gamma_p,
    "gamma_q": gamma_q,
    "inc_beta": inc_beta,
    "inv_inc_beta": lambda a, b, p: inverse(lambda x: inc_beta(a, b, x), p, 0, 1),
    "owens_t": owens_t,
    "modified_bessel_first_kind": mp.besseli,
    "modified_bessel_second_kind": mp.besselk,
    "log_modified_bessel_first_kind": lambda v, x: log(mp.besseli(v, x)),
}


def add_tails(name: str, cdf: Formula) -> None:
    FUNCTIONS[f"{name}_cdf"] = cdf
    FUNCTIONS[f"{name}_lcdf"] = lambda *x: log(cdf(*x))
    FUNCTIONS[f"{name}_lccdf"] = lambda *x: log(1 - cdf(*x))


def continuous(name: str, cdf: Formula, density: Formula | None = None) -> None:
    """Add a distribution, whose density is the slope of `cdf` unless it is given."""
    add_tails(name, cdf)
    slope = density or (lambda y, *x: mp.diff(lambda y: cdf(y, *x), y))
    FUNCTIONS[f"{name}_lpdf"] = lambda *x: log(slope(*x))


def discrete(name: str, mass: Formula, least: int = 0) -> None:
    add_tails(name, lambda n, *x: sum(mass(k, *x) for k in range(least, n + 1)))
    FUNCTIONS[f"{name}_lpmf"] = lambda *x: log(mass(*x))


def student_t(z: Any, nu: Any) -> Any:
    return HALF + z * mp.hyp2f1(HALF, (nu + 1) / 2, 3 * HALF, -z * z / nu) / (
        sqrt(nu) * beta(nu / 2, HALF)
    )


def asymmetric_laplace(z: Any, tau: Any) -> Any:
    return tau * exp(2 * (1 - tau) * z) if z < 0 else 1 - (1 - tau) * exp(-2 * tau * z)


def von_mises(y: Any, mu: Any, kappa: Any) -> Any:
    return exp(kappa * mp.cos(y - mu)) / (2 * pi * mp.besseli(0, kappa))


def binomial(n: int, trials: int, p: Any) -> Any:
    return choose(trials, n) * p**n * (1 - p) ** (trials - n)


def poisson(n: int, mean: Any) -> Any:
    return mean**n * exp(-mean) / gamma(n + 1)


def neg_binomial(n: int, a: Any, b: Any) -> Any:
    return choose(n + a - 1, n) * (b / (b + 1)) ** a / (b + 1) ** n


def ordered_probit(category: int, eta: Any, cuts: list[Any]) -> Any:
    edges = [-mp.inf, *cuts, mp.inf]
    return phi(edges[category], eta) - phi(edges[category - 1], eta)


continuous("std_normal", phi)
continuous("normal", phi)
continuous("student_t", lambda y, nu, m, s: student_t((y - m) / s, nu))
continuous("cauchy", lambda y, m, s: HALF + mp.atan((y - m) / s) / pi)
continuous("double_exponential", lambda y, m, s: asymmetric_laplace((y - m) / s, HALF))
continuous("skew_double_exponential", lambda y, m, s, tau: asymmetric_laplace((y - m) / s, tau))
continuous("logistic", lambda y, m, s: logistic((y - m) / s))
continuous("gumbel", lambda y, m, b: exp(-exp((m - y) / b)))
continuous(
    "skew_normal",
    lambda y, m, s, a: phi(y, m, s) - 2 * owens_t((y - m) / s, a),
    lambda y, m, s, a: 2 * mp.npdf(y, m, s) * phi(a * (y - m) / s),
)
continuous(
    "exp_mod_normal",
    lambda y, m, s, r: phi(y, m, s) - exp(r * (m - y + r * s * s / 2)) * phi(y, m + r * s * s, s),
)
continuous("lognormal", lambda y, m, s: phi(log(y), m, s))
continuous("exponential", lambda y, b: 1 - exp(-b * y))
continuous(
    "gamma",
    lambda y, a, b: gamma_p(a, b * y),
    lambda y, a, b: b * poisson(a - 1, b * y),
)
continuous("inv_gamma", lambda y, a, b: gamma_q(a, b / y))
continuous("chi_square", lambda y, nu: gamma_p(nu / 2, y / 2))
continuous("inv_chi_square", lambda y, nu: gamma_q(nu / 2, HALF / y))
continuous("scaled_inv_chi_square", lambda y, nu, s: gamma_q(nu / 2, nu * s * s / (2 * y)))
continuous(
    "weibull",
    lambda y, a, s: 1 - exp(-((y / s) ** a)),
    lambda y, a, s: a / s * (y / s) ** (a - 1) * exp(-((y / s) ** a)),
)
continuous("frechet", lambda y, a, s: exp(-((s / y) ** a)))
continuous("rayleigh", lambda y, s: 1 - exp(-((y / s) ** 2) / 2))
continuous("loglogistic", lambda y, a, b: 1 / (1 + (a / y) ** b))
continuous("pareto", lambda y, least, a: 1 - (least / y) ** a)
continuous("pareto_type_2", lambda y, m, s, a: 1 - (1 + (y - m) / s) ** -a)
continuous(
    "beta",
    lambda y, a, b: inc_beta(a, b, y),
    lambda y, a, b: y ** (a - 1) * (1 - y) ** (b - 1) / beta(a, b),
)
continuous("beta_proportion", lambda y, m, k: inc_beta(m * k, (1 - m) * k, y))
continuous("uniform", lambda y, a, b: (y - a) / (b - a))
continuous(
    "von_mises",
    lambda y, m, k: von_mises(0, 0, k) * integral(lambda t: exp(k * (mp.cos(t - m) - 1)), -pi, y),
    von_mises,
)
FUNCTIONS["wiener_lpdf"] = lambda *x: log(wiener(*x))

discrete("bernoulli", lambda n, p: binomial(n, 1, p))
discrete("bernoulli_logit", lambda n, a: binomial(n, 1, logistic(a)))
discrete("binomial", binomial)
discrete("binomial_logit", lambda n, trials, a: binomial(n, trials, logistic(a)))
discrete(
    "beta_binomial",
    lambda n, t, a, b: choose(t, n) * beta(n + a, t - n + b) / beta(a, b),
)
discrete("poisson", poisson)
discrete("poisson_log", lambda n, a: poisson(n, exp(a)))
discrete("neg_binomial", neg_binomial)
discrete("neg_binomial_2", lambda n, m, k: neg_binomial(n, k, k / m))
discrete("neg_binomial_2_log", lambda n, eta, k: neg_binomial(n, k, k / exp(eta)))
discrete(
    "beta_neg_binomial",
    lambda n, r, a, b: choose(n + r - 1, n) * beta(a + r, b + n) / beta(a, b),
)
discrete("yule_simon", lambda n, a: a * beta(n, a + 1), least=1)
discrete("ordered_probit", ordered_probit, least=1)
