//! Traced generated quantities against the interpreter, lane by lane.

use rand::{RngExt, SeedableRng};

use super::*;
use crate::data::Data;
use crate::model::generated::Stream;

/// Two tiles, of which the second is not full.
const CHAINS: usize = TILE + 9;

const START: &str = "
    functions {
      real folded_rng(real mu) { if (mu > 0) return normal_rng(mu, 1); return -exponential_rng(1); }
    }
    transformed data {
      int N = 12; vector[N] y = sin(linspaced_vector(N, 1, 30)); matrix[N, 4] X;
      for (k in 1 : 4) X[:, k] = cos(k * y);
    }
    parameters { real a; vector[4] b; real<lower=0> s; array[3] simplex[3] P; }";

fn compile(source: &str) -> Model {
    Model::from_stan(source, &Data::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn model(block: &str) -> Model {
    compile(&format!("{START} generated quantities {{ {block} }}"))
}

fn positions(model: &Model) -> Vec<Row<f64>> {
    let mut rng = Stream::seed_from_u64(1);
    let row = |_| Row(std::array::from_fn(|_| rng.random_range(-2.0..2.0)));
    (0..backend::tiles(CHAINS) * (model.dim() + 1)).map(row).collect()
}

/// Checks that `block` gives what the interpreter does. Returns how many chains the interpreter
/// rejects, and how many lanes of the first tile a trace leaves to it.
#[track_caller]
fn compare_in(model: Model, block: &str) -> (usize, Option<usize>) {
    let fast = Variables::new(&model, CHAINS, 3);
    let slow = Variables { generator: None, ..Variables::new(&model, CHAINS, 3) };
    let [found, wanted] = [&fast, &slow].map(|own| own.of(positions(&model), 5, 1).unwrap());
    for (index, (&x, &y)) in found.iter().zip(&wanted).enumerate() {
        let is_close =
            x == y || x.is_nan() && y.is_nan() || (x - y).abs() < 1e-11 * (1.0 + y.abs());
        assert!(is_close, "{} is {x}, not {y}, in {block}", model.variable_names()[index / CHAINS]);
    }
    let left = fast.generator.as_ref().map(|generator| {
        let mut memory = fast.code.memory();
        memory[..model.dim()].copy_from_slice(&positions(&model)[..model.dim()]);
        let mut generated = vec![Row::default(); model.variable_names().len() - model.reported];
        let room = &mut vec![Row::default(); generator.rows];
        generator
            .run(room, fast.report(&mut memory), &mut generated, TILE, |lane| lane as u64)
            .len()
    });
    (wanted[wanted.len() - CHAINS..].iter().filter(|x| x.is_nan()).count(), left)
}

#[track_caller]
fn compare(block: &str) -> (usize, Option<usize>) {
    compare_in(model(block), block)
}

/// The library's tests hold the interpreter's draws to these laws, so they hold for traces too.
#[test]
fn every_law_gives_the_same_draws_when_traced() {
    let fixture = include_str!("../../../tests/library/fixture.stan");
    let laws = include_str!("../../../tests/library/laws.txt").lines();
    for (draw, _) in laws.filter_map(|line| line.split_once(" ~ ")) {
        // `to_int` takes only constants, and changes no draw.
        let draw = draw.replace("to_int", "floor");
        let model = compile(&format!(
            "parameters {{ real<lower=-0.1, upper=0.1> a; }}
             generated quantities {{ array[3] real y; {{ {fixture} for (i in 1 : 3) y[i] = {draw}; }} }}"
        ));
        assert_eq!(compare_in(model, &draw), (0, Some(0)), "{draw}");
    }
}

#[test]
fn traces_agree_with_the_interpreter_and_need_none_of_it() {
    let blocks = [
        "array[N] int<lower=1, upper=3> path;
         {
           array[N, 3] int back; matrix[N, 3] best = rep_matrix(negative_infinity(), N, 3);
           best[1] = b[1 : 3]';
           for (t in 2 : N) for (k in 1 : 3) for (j in 1 : 3) {
             real score = best[t - 1, j] + log(P[j, k]) + normal_lpdf(y[t] | b[k], s);
             if (score > best[t, k]) { best[t, k] = score; back[t, k] = j; }
           }
           for (k in 1 : 3) if (best[N, k] == max(best[N])) path[N] = k;
           for (t in 1 : N - 1) path[N - t] = back[N - t + 1, path[N - t + 1]];
         }",
        "vector[N] log_lik; array[N] real y_rep; array[N] int count;
         for (n in 1 : N) {
           log_lik[n] = normal_lpdf(y[n] | a + X[n] * b, s);
           y_rep[n] = normal_rng(a + X[n] * b, s);
           count[n] = poisson_log_rng(a) + bernoulli_logit_rng(y[n] * a);
         }",
        "array[N] int z; array[3, 3] int moves = rep_array(0, 3, 3); vector[N] x; z[1] = 1; x[1] = 0;
         for (n in 2 : N) {
           z[n] = categorical_rng(P[z[n - 1]]);
           if (n > 3 * a) moves[z[n - 1], z[n]] += 1;
           x[n] = normal_rng(b[z[n]] + 0.5 * x[n - 1], s);
         }",
        "real u = a > 0 && b[1] < 1 ? gamma_rng(a, 1) : folded_rng(b[2]); int first = 0;
         for (n in 1 : N) if (bernoulli_rng(0.2)) { first = n; break; }
         int thinned = binomial_rng(first, inv_logit(a)); real last = std_normal_rng();",
        "array[N] real v = normal_rng(X * b, s); array[0] real none = normal_rng(b[1 : 0], s);
         vector[4] w = X[1 : 4] * multi_normal_rng(b, diag_matrix(exp(b)));
         matrix[2, 2] C = lkj_corr_rng(2, 1 + s); array[3] int m = multinomial_rng(P[1], 7);
         array[N] int h = hmm_latent_rng(X[:, 1 : 3]', [P[1]', P[2]', P[3]'], P[1]);",
        "int k = 2 + (a > 0); int tie = (k + 1.0) / 10 == 0.3 || (k + 1.0) / 10 == 0.4;
         real unset; int half = -k %/% 2; row_vector[4] r = X[k]; vector[N] c = X[:, k];",
    ];
    for block in blocks {
        assert_eq!(compare(block), (0, Some(0)), "{block}");
    }
}

#[test]
fn a_draw_that_fails_does_so_in_the_trace_too() {
    let blocks = [
        r#"if (a < 0) reject("no");"#,
        r#"if (normal_rng(0, 1) < 0) reject("no");"#,
        "real<lower=0> x = a;",
        "simplex[2] p = [0.5, 0.5 + (a > 0) * 1e-6]';",
        "{ real x = normal_rng(0, a); }",
        "int x = normal_lpdf(1 | 0, a) > 0;",
        "int x = uniform_lpdf(1 | a, 1) > 0;",
        "int x = categorical_lpmf(1 | [0.5, a > 0 ? 0.5 : 0.6]') > 0;",
        "int x = multi_normal_lpdf([0, 0]' | [0, 0]', [[1, a], [a, 1]]) > 0;",
        "vector[1] x = simplex_unconstrain([0.5, a > 0 ? 0.5 : 0.6]');",
        "int x = 1 %/% (a > 0);",
        "int x = 2147483647 + (a > 0);",
    ];
    for block in blocks {
        let (rejected, left) = compare(&format!("{block} real last = 1;"));
        assert!((1..CHAINS).contains(&rejected), "{rejected} are rejected in {block}");
        assert!(left.is_some_and(|left| (1..TILE).contains(&left)), "{left:?} are left in {block}");
    }
    let (rejected, left) = compare("int x = fmax(log(a), 1) > 0;");
    assert!(rejected == 0 && left > Some(0));
}

#[test]
fn an_index_out_of_range_is_an_error_only_where_it_is_reached() {
    assert_eq!(compare("real x = a > 0 ? b[5 - (a > 0)] : 0;"), (0, Some(0)));
    let model = model("real x = b[4 + (a > 0)];");
    assert!(model.traced().is_some());
    let error = Variables::new(&model, CHAINS, 0).of(positions(&model), 0, 1).unwrap_err();
    assert!(error.to_string().contains("index 5 is out of range"), "{error}");
}

#[test]
fn what_cannot_be_traced_is_interpreted() {
    let blocks = [
        "real x = s; while (x < 9) x *= 2;",
        "vector[4] x = eigenvalues_sym(b * b' + identity_matrix(4));",
        r#"real x = a; if (a > 9) print("far");"#,
        "real x = sum(b[1 : 1 + (a > 0)]);",
        "real x = linspaced_vector(1000, 0, 1)[discrete_range_rng(1, 1000)];",
    ];
    for block in blocks {
        assert_eq!(compare(block), (0, None), "{block}");
    }
}

#[test]
fn draws_depend_on_neither_the_threads_nor_the_draws_before() {
    let model = model("real u = normal_rng(sum(X * b), s); int k = u > 0 ? poisson_rng(u) : 0;");
    let draws = |threads, first_draws: &[usize]| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let variables = Variables::new(&model, CHAINS, 3);
            let draw = |&first: &usize| variables.of(positions(&model), first, 1).unwrap();
            first_draws.iter().map(draw).collect::<Vec<_>>()
        })
    };
    let (alone, shared) = (draws(1, &[4, 5]), draws(3, &[5]));
    assert_eq!(alone[1], shared[0]);
    assert_ne!(alone[0], alone[1]);
}

#[test]
fn the_work_of_a_draw_counts_how_it_is_computed() {
    let block = "vector[N] l; for (n in 1 : N) l[n] = normal_lpdf(y[n] | a, s);";
    let [none, traced, interpreted] =
        ["", block, &format!("{block} while (a > 9) {{}}")].map(|block| model(block).draw_work());
    assert_eq!(none, model("").report.work());
    assert!(none < traced && 10 * (traced - none) < interpreted - none, "{traced}, {interpreted}");
}
