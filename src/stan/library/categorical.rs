//! The distributions of categories, of their counts, and of the simplex behind them.

use rand::Rng;

use super::Result;
use super::argument::{Each, Ints, Mat, Reals, Vector, common_rows, constant, constants};
use super::argument::{ensure, position, same_size};
use super::domain::{Domain, increasing, simplex};
use super::glm::Design;
use super::random;
use super::table::Table;
use crate::ir::Real;
use crate::model::distribution as mass;
use crate::model::reduce::softmax;
use crate::stan::value::Value;

pub fn register(table: &mut Table) {
    unordered(table);
    dirichlet(table);
    ordered(table);
}

/// The outcomes, counted from 0, of a distribution over `size` categories.
fn categories(outcomes: &Ints, size: usize) -> Result<Vec<usize>> {
    let category = |&outcome| position("an outcome", constant(outcome)? as i32, size);
    outcomes.0.items().iter().map(category).collect()
}

fn counts(outcome: &[i32], size: usize) -> Result<Vec<Real>> {
    same_size(("the outcome", outcome.len()), ("the parameter", size))?;
    let counts: Vec<Real> = outcome.iter().map(|&count| f64::from(count).into()).collect();
    Domain::From(0).check_all("the outcome", &counts).map(|()| counts)
}

fn weights(name: &str, domain: Domain, x: &[Real]) -> Result<()> {
    ensure(!x.is_empty(), || format!("{name} is empty"))?;
    domain.check_all(name, x)
}

fn draw_counts(rng: &mut dyn Rng, theta: &[Real], trials: i32) -> Result<Vec<i32>> {
    ensure(trials >= 0, || format!("N is {trials}; it must be at least 0"))?;
    Ok(random::multinomial(rng, &constants(theta)?, trials))
}

/// One way to give the probabilities of categories.
struct Link {
    suffix: &'static str,
    check: fn(&[Real]) -> Result<()>,
    probabilities: fn(&[Real]) -> Vec<Real>,
    categorical: fn(&[usize], &[Real]) -> Real,
    multinomial: fn(&[Real], &[Real]) -> Real,
}

const LINKS: &[Link] = &[
    Link {
        suffix: "",
        check: |theta| simplex("theta", theta),
        probabilities: <[Real]>::to_vec,
        categorical: mass::categorical,
        multinomial: mass::multinomial,
    },
    Link {
        suffix: "_logit",
        check: |beta| weights("beta", Domain::Finite, beta),
        probabilities: softmax,
        categorical: mass::categorical_logit,
        multinomial: mass::multinomial_logit,
    },
];

fn unordered(table: &mut Table) {
    for &Link { suffix, check, probabilities, categorical, multinomial } in LINKS {
        table.add(&format!("categorical{suffix}_lpmf"), move |y: Ints, x: Vector| {
            check(&x).and_then(|()| Ok(categorical(&categories(&y, x.len())?, &x)))
        });
        table.add(&format!("multinomial{suffix}_lpmf"), move |y: Vec<i32>, x: Vector| {
            check(&x).and_then(|()| Ok(multinomial(&counts(&y, x.len())?, &x)))
        });
        table.add(&format!("categorical{suffix}_rng"), move |rng: &mut dyn Rng, x: Vector| {
            check(&x).and_then(|()| Ok(1 + random::category(rng, &constants(&probabilities(&x))?)))
        });
        table.add(
            &format!("multinomial{suffix}_rng"),
            move |rng: &mut dyn Rng, x: Vector, n: i32| {
                check(&x).and_then(|()| draw_counts(rng, &probabilities(&x), n))
            },
        );
    }
    table.add("categorical_logit_glm_lpmf", categorical_regression);
}

fn categorical_regression(y: Ints, x: Design, alpha: Vector, beta: Mat) -> Result<Real> {
    same_size(("alpha", alpha.len()), ("a row of beta", beta.cols()))?;
    weights("alpha", Domain::Finite, &alpha)?;
    let products =
        (0..beta.cols()).map(|k| x.times(&beta.column(k))).collect::<Result<Vec<_>>>()?;
    let rows = common_rows([("the outcome", y.0.rows()), ("a column of x", products[0].rows())])?;
    let categories = categories(&y, alpha.len())?;
    let row = |i: usize| {
        let logits: Vec<Real> = alpha.iter().zip(&products).map(|(&a, x)| a + *x.get(i)).collect();
        mass::categorical_logit(&[categories[i % categories.len()]], &logits)
    };
    Ok(Real::sum((0..rows.unwrap_or(1)).map(row)))
}

fn draw_simplex(rng: &mut dyn Rng, alpha: &[Real]) -> Result<Vec<Real>> {
    weights("alpha", Domain::Positive, alpha)?;
    let logs = constants(alpha)?.into_iter().map(|alpha| random::log_gamma(rng, alpha).into());
    Ok(softmax(&logs.collect::<Vec<_>>()))
}

fn dirichlet(table: &mut Table) {
    table.add("dirichlet_lpdf", |theta: Each<Vector>, alpha: Each<Vector>| {
        let rows = common_rows([("the outcome", theta.rows()), ("alpha", alpha.rows())])?;
        let row = |i| {
            let (theta, alpha) = (theta.get(i), alpha.get(i));
            same_size(("the outcome", theta.len()), ("alpha", alpha.len()))?;
            simplex("the outcome", theta)?;
            weights("alpha", Domain::Positive, alpha).map(|()| mass::dirichlet(theta, alpha))
        };
        (0..rows.unwrap_or(1)).map(row).collect::<Result<Vec<_>>>().map(Real::sum)
    });
    table.add("dirichlet_rng", |rng: &mut dyn Rng, alpha: Vector| {
        draw_simplex(rng, &alpha).map(Value::vector)
    });
    table.add("dirichlet_multinomial_lpmf", |y: Vec<i32>, alpha: Vector| {
        weights("alpha", Domain::Positive, &alpha)?;
        counts(&y, alpha.len()).map(|counts| mass::dirichlet_multinomial(&counts, &alpha))
    });
    table.add("dirichlet_multinomial_rng", |rng: &mut dyn Rng, alpha: Vector, n: i32| {
        draw_simplex(rng, &alpha).and_then(|theta| draw_counts(rng, &theta, n))
    });
}

type Ordinal = fn(&[usize], &[Real], &[Real]) -> Real;

fn ordinal(mass: Ordinal, y: &Ints, eta: &Reals, cuts: &Each<Vector>) -> Result<Real> {
    let sizes = [("the outcome", y.0.rows()), ("eta", eta.rows()), ("the cut points", cuts.rows())];
    let rows = common_rows(sizes)?.unwrap_or(1);
    let Some(first) = cuts.items().first() else { return Ok(Real::ZERO) };
    Domain::Finite.check_all("eta", eta.items())?;
    cuts.items().iter().try_for_each(|cuts| increasing("the cut points", cuts))?;
    let given = categories(y, first.len() + 1)?;
    let categories: Vec<usize> = given.into_iter().cycle().take(rows).collect();
    let eta: Vec<Real> = (0..rows).map(|i| *eta.get(i)).collect();
    Ok(match cuts {
        Each::Shared(cuts) => mass(&categories, &eta, cuts),
        Each::Row(cuts) => {
            Real::sum((0..rows).map(|i| mass(&[categories[i]], &[eta[i]], &cuts[i])))
        }
    })
}

fn ordered(table: &mut Table) {
    type Noise = fn(&mut dyn Rng) -> f64;
    let links: [(&str, Ordinal, Noise); 2] = [
        ("ordered_logistic", mass::ordered_logistic, random::log_odds),
        ("ordered_probit", mass::ordered_probit, random::normal),
    ];
    for (name, mass, noise) in links {
        table.add(&format!("{name}_lpmf"), move |y: Ints, eta: Reals, cuts: Each<Vector>| {
            ordinal(mass, &y, &eta, &cuts)
        });
        table.add(&format!("{name}_rng"), move |rng: &mut dyn Rng, eta: Real, cuts: Vector| {
            Domain::Finite.check("eta", eta, &[])?;
            increasing("the cut points", &cuts)?;
            let latent = constant(eta)? + noise(rng);
            constants(&cuts).map(|cuts| 1 + cuts.partition_point(|&cut| cut < latent))
        });
    }
    table.add("ordered_logistic_glm_lpmf", |y: Ints, x: Design, beta: Vector, cuts: Vector| {
        ordinal(mass::ordered_logistic, &y, &x.times(&beta)?, &Each::Shared(cuts))
    });
}
