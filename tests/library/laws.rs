//! The law of every `_rng` function, against distributions that recorded.rs has checked.

use crate::{compile, report};

const DRAWS: usize = 4000;

/// A true law is this far from its draws with probability 10⁻⁶ or less, by Massart's inequality.
const FURTHEST: f64 = 0.0426;

/// How far the share of draws at or below a point gets from the law's probability of that, over
/// some of the draws as points.
fn distance(draw: &str, law: &str) -> Result<f64, String> {
    let (name, arguments) = law.split_once('(').unwrap();
    let bar = if arguments == ")" { "" } else { "|" };
    let attempt = |kind: &str, probability: String| {
        let blocks = format!(
            "transformed data {{
               real a = 0; {fixture}
               array[{DRAWS}] {kind} y;
               for (i in 1 : size(y)) y[i] = {draw};
               y = sort_asc(y);
               real furthest = 0;
               for (step in 1 : 39) {{
                 int below = step * size(y) %/% 40;
                 while (below < size(y) && y[below + 1] == y[below]) below += 1;
                 real chance = 0;
                 {probability}
                 real gap = abs(chance - 1.0 * below / size(y));
                 if (is_nan(gap) || gap > furthest) furthest = gap;
               }}
             }}
             parameters {{ real unused; }} model {{ target += furthest; }}",
            fixture = include_str!("fixture.stan"),
        );
        compile(&blocks)
            .map(|model| model.evaluate(&[0.0]).unwrap().0)
            .map_err(|error| error.to_string())
    };
    let sum = format!("for (n in y[1] : y[below]) chance += exp({name}_lpmf(n | {arguments});");
    attempt("int", sum).or_else(|discrete| {
        attempt("real", format!("chance = {name}_cdf(y[below] {bar} {arguments};"))
            .map_err(|continuous| format!("{discrete}\n{continuous}"))
    })
}

#[test]
fn draws_follow_their_laws() {
    let laws = include_str!("laws.txt").lines().filter_map(|line| line.split_once(" ~ "));
    report(laws.filter_map(|(draw, law)| match distance(draw, law) {
        Ok(distance) if distance < FURTHEST => None,
        wrong => Some(format!("{draw} is not {law}: {wrong:?}")),
    }));
}

#[test]
fn a_law_that_is_a_little_wrong_is_caught() {
    for (draw, law) in
        [("gamma_rng(2.5, 1.6)", "gamma(2.5, 1.8)"), ("poisson_rng(2.5)", "poisson(2.8)")]
    {
        assert!(distance(draw, law).unwrap() > FURTHEST, "{draw} passes for {law}");
    }
}
