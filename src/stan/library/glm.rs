//! The generalised linear forms: a linear predictor, handed to the plain distribution.

use std::sync::Arc;

use rand::Rng;

use super::argument::{
    Argument, Checked, Each, Ints, Mat, Reals, RowVector, Vector, common_rows, same_size,
};
use super::table::Table;
use super::{Result, TABLE};
use crate::ir::Real;
use crate::model::linalg::{dot, multiply_vector};
use crate::stan::value::Value;

/// The predictors: a row for each outcome, or one for all.
pub enum Design {
    Rows(Mat),
    Shared(RowVector),
}

impl Argument for Design {
    const TYPE: &'static str = "matrix | row_vector";

    fn take(value: &Value) -> Option<Self> {
        Mat::take(value).map(Self::Rows).or_else(|| RowVector::take(value).map(Self::Shared))
    }
}

impl Design {
    /// x β.
    pub fn times(&self, beta: &[Real]) -> Result<Reals> {
        let check = |cols| same_size(("a row of x", cols), ("beta", beta.len()));
        match self {
            Self::Rows(x) => {
                check(x.cols()).map(|()| Each::Row(Arc::new(multiply_vector(x, beta))))
            }
            Self::Shared(x) => check(x.len()).map(|()| Each::Shared(dot(x, beta))),
        }
    }

    /// α + x β.
    fn predictor(&self, alpha: &Reals, beta: &[Real]) -> Result<Value> {
        let product = self.times(beta)?;
        let rows = common_rows([("a column of x", product.rows()), ("alpha", alpha.rows())])?;
        let row = |i| match *alpha.get(i) {
            alpha if alpha.is(Real::ZERO) => *product.get(i),
            alpha => alpha + *product.get(i),
        };
        Ok(rows.map_or_else(|| row(0).into(), |rows| Value::vector((0..rows).map(row).collect())))
    }
}

/// Calls the distribution `name`, whose arguments are known to be of its types.
fn plain(name: &str, arguments: &[Value], rng: &mut dyn Rng) -> Result<Value> {
    let overloads = TABLE.get(name).map_or(&[][..], |(_, overloads)| overloads);
    let result = overloads.iter().find_map(|overload| (overload.run)(arguments, rng));
    result.unwrap_or_else(|| Err(format!("the arguments do not suit `{name}`")))
}

type Counts = Checked<Ints>;
type Numbers = Checked<Reals>;

pub fn register(table: &mut Table) {
    for (name, base) in [
        ("bernoulli_logit_glm_lpmf", "bernoulli_logit_lpmf"),
        ("poisson_log_glm_lpmf", "poisson_log_lpmf"),
    ] {
        table.add(name, move |rng: &mut dyn Rng, y: Counts, x: Design, a: Reals, b: Vector| {
            plain(base, &[y.value, x.predictor(&a, &b)?], rng)
        });
    }
    table.add("bernoulli_logit_glm_rng", |rng: &mut dyn Rng, x: Design, a: Vector, b: Vector| {
        plain("bernoulli_logit_rng", &[x.predictor(&Each::Row(a.0), &b)?], rng)
    });
    table.add(
        "normal_id_glm_lpdf",
        |rng: &mut dyn Rng, y: Numbers, x: Design, a: Reals, b: Vector, sigma: Numbers| {
            plain("normal_lpdf", &[y.value, x.predictor(&a, &b)?, sigma.value], rng)
        },
    );
    table.add(
        "neg_binomial_2_log_glm_lpmf",
        |rng: &mut dyn Rng, y: Counts, x: Design, a: Reals, b: Vector, phi: Numbers| {
            plain("neg_binomial_2_log_lpmf", &[y.value, x.predictor(&a, &b)?, phi.value], rng)
        },
    );
    table.add(
        "binomial_logit_glm_lpmf",
        |rng: &mut dyn Rng, y: Counts, trials: Counts, x: Design, a: Reals, b: Vector| {
            plain("binomial_logit_lpmf", &[y.value, trials.value, x.predictor(&a, &b)?], rng)
        },
    );
}
