//! How one description of a univariate distribution becomes its vectorised, checked functions.

use rand::Rng;

use super::Result;
use super::argument::{Argument, Ints, Output, Reals, common_rows, constant, ensure};
use super::domain::{Domain, Parameter, valid};
use super::table::{Overload, Table};
use crate::ir::Real;
use crate::model::special::Tail;
use crate::stan::value::Value;

/// A distribution of `N` parameters whose density is in the table, and which may get more.
pub struct Univariate<'a, const N: usize> {
    table: &'a mut Table,
    name: &'static str,
    outcome: Parameter,
    parameters: [Parameter; N],
}

/// A function of an outcome, if there is one, and the parameters, on one row.
type Row<'a> = dyn FnMut(Real, &[Real]) -> Result<Real> + 'a;

/// The arguments of one function of a distribution.
#[derive(Clone)]
struct Signature {
    outcome: Option<Parameter>,
    parameters: Vec<Parameter>,
}

impl Signature {
    fn all(&self) -> impl Iterator<Item = &Parameter> {
        self.outcome.iter().chain(&self.parameters)
    }

    fn take(&self, arguments: &[Value]) -> Option<Vec<Reals>> {
        let take = |(value, (_, domain)): (&Value, &Parameter)| {
            if domain.is_whole() {
                Ints::take(value).map(|ints| ints.0)
            } else {
                Reals::take(value)
            }
        };
        let complete = arguments.len() == self.all().count();
        complete.then(|| arguments.iter().zip(self.all()).map(take).collect())?
    }

    /// Checks each row of `columns` and applies `row` to it.
    fn apply(&self, columns: &[Reals], row: &mut Row) -> Result<Vec<Real>> {
        let rows = common_rows(self.all().zip(columns).map(|((name, _), x)| (*name, x.rows())))?;
        let mut arguments = vec![Real::ZERO; columns.len()];
        let mut results = Vec::with_capacity(rows.unwrap_or(1));
        for i in 0..rows.unwrap_or(1) {
            arguments.iter_mut().zip(columns).for_each(|(x, column)| *x = *column.get(i));
            let (outcome, parameters) = arguments.split_at(usize::from(self.outcome.is_some()));
            for (((name, domain), &x), column) in self.all().zip(&arguments).zip(columns) {
                domain.check(name, x, parameters).map_err(|cause| match column.rows() {
                    Some(_) => format!("element {} of {cause}", i + 1),
                    None => cause,
                })?;
            }
            results.push(row(outcome.first().copied().unwrap_or_default(), parameters)?);
        }
        Ok(results)
    }

    fn overload(
        self,
        run: impl Fn(&Self, &[Reals], &mut dyn Rng) -> Result<Value> + Send + Sync + 'static,
    ) -> Overload {
        let name =
            |(_, domain): &Parameter| if domain.is_whole() { Ints::TYPE } else { Reals::TYPE };
        let types = self.all().map(name).collect();
        let run = move |arguments: &[Value], rng: &mut dyn Rng| {
            Some(run(&self, &self.take(arguments)?, rng))
        };
        Overload { types, run: Box::new(run) }
    }
}

fn fixed<const N: usize>(parameters: &[Real]) -> [Real; N] {
    std::array::from_fn(|i| parameters[i])
}

/// A drawn count, which a wide distribution can put beyond the range of an `int`.
pub fn drawn_count(draw: f64) -> Result<i32> {
    let fits = draw == f64::from(draw as i32);
    ensure(fits, || "the draw is too large for an int".into()).map(|()| draw as i32)
}

impl Table {
    /// Adds the `_lpdf` of a distribution, or its `_lpmf` if the `outcome` is an `int`.
    pub fn distribution<const N: usize>(
        &mut self,
        name: &'static str,
        outcome: Domain,
        parameters: [Parameter; N],
        density: fn(Real, [Real; N]) -> Real,
    ) -> Univariate<'_, N> {
        let suffix = if outcome.is_whole() { "lpmf" } else { "lpdf" };
        let mut entry =
            Univariate { table: self, name, outcome: ("the outcome", outcome), parameters };
        entry.add_sum(suffix, outcome, move |y, rest| Ok(density(y, rest)), |sum| sum);
        entry
    }
}

impl<const N: usize> Univariate<'_, N> {
    /// Adds the function that gives `finish` of the sum of `term` over the rows.
    fn add_sum(
        &mut self,
        suffix: &str,
        outcome: Domain,
        term: impl Fn(Real, [Real; N]) -> Result<Real> + Send + Sync + 'static,
        finish: fn(Real) -> Real,
    ) {
        let outcome = Some((self.outcome.0, outcome));
        let signature = Signature { outcome, parameters: self.parameters.to_vec() };
        let overload = signature.overload(move |signature, columns, _| {
            let terms = signature.apply(columns, &mut |y, rest| term(y, fixed(rest)))?;
            Ok(finish(Real::sum(terms)).into())
        });
        self.table.insert(&format!("{}_{suffix}", self.name), overload);
    }

    /// Adds `_lcdf`, `_lccdf` and `_cdf`, from the log probability of a tail.
    pub fn tails(self, tail: fn(Tail, Real, [Real; N]) -> Real) -> Self {
        self.summed_tails(|_, _| Real::ZERO, tail)
    }

    /// Like [`Self::tails`], for a function that sums a number of `terms` set by its arguments.
    pub fn summed_tails(
        mut self,
        terms: fn(Real, [Real; N]) -> Real,
        tail: fn(Tail, Real, [Real; N]) -> Real,
    ) -> Self {
        const MOST: f64 = 1e6;
        let point = if self.outcome.1.is_whole() { Domain::Whole } else { Domain::Number };
        let term = |side| {
            move |y, rest| {
                let count = constant(terms(y, rest))?;
                ensure(count <= MOST, || {
                    format!("the sum has {count} terms; the limit is {MOST}")
                })?;
                valid("the outcome", "in the support", tail(side, y, rest))
            }
        };
        self.add_sum("lcdf", point, term(Tail::Lower), |sum| sum);
        self.add_sum("lccdf", point, term(Tail::Upper), |sum| sum);
        self.add_sum("cdf", point, term(Tail::Lower), |sum| sum.exp());
        self
    }

    /// Adds `_rng`. A `draw` of NaN means that the parameters allow none.
    pub fn random(self, draw: fn(&mut dyn Rng, [f64; N]) -> f64) {
        let whole = self.outcome.1.is_whole();
        let signature = Signature { outcome: None, parameters: self.parameters.to_vec() };
        let overload = signature.overload(move |signature, columns, rng| {
            let draws = signature.apply(columns, &mut |_, parameters| {
                let mut values = [0.0; N];
                for (value, &parameter) in values.iter_mut().zip(parameters) {
                    *value = constant(parameter)?;
                }
                let draw = draw(rng, values);
                ensure(!draw.is_nan(), || {
                    format!("nothing can be drawn with parameters {values:?}")
                })?;
                Ok(draw.into())
            })?;
            let value = |draw: Real| {
                if whole { drawn_count(constant(draw)?).into_value() } else { Ok(draw.into()) }
            };
            match columns.iter().all(|column| column.rows().is_none()) {
                true => value(draws[0]),
                false => super::elementwise::array(draws.into_iter().map(value)),
            }
        });
        self.table.insert(&format!("{}_rng", self.name), overload);
    }
}
