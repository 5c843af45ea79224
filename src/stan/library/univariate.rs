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

/// The most arguments that a function of a distribution takes.
const MOST_ARGUMENTS: usize = 5;

/// The arguments of one function of a distribution: its outcome if it takes one, then `N` parameters.
struct Signature<const N: usize>(Vec<Parameter>);

impl<const N: usize> Signature<N> {
    /// Fills `columns`, unless the `arguments` are of other types.
    #[inline]
    fn take(&self, arguments: &[Value], columns: &mut [Reals]) -> Option<()> {
        (arguments.len() == self.0.len()).then_some(())?;
        for ((column, value), (_, domain)) in columns.iter_mut().zip(arguments).zip(&self.0) {
            *column = if domain.is_whole() { Ints::take(value)?.0 } else { Reals::take(value)? };
        }
        Some(())
    }

    /// The first argument and the parameters on row `i` of `columns`, checked.
    #[inline]
    fn row(&self, columns: &[Reals], i: usize) -> Result<(Real, [Real; N])> {
        let parameters = std::array::from_fn(|k| *columns[columns.len() - N + k].get(i));
        for ((name, domain), column) in self.0.iter().zip(columns) {
            if i == 0 || column.rows().is_some() || domain.is_relative() {
                domain.check(name, *column.get(i), &parameters).map_err(|cause| {
                    match column.rows() {
                        Some(_) => format!("element {} of {cause}", i + 1),
                        None => cause,
                    }
                })?;
            }
        }
        Ok((columns.first().map_or(Real::ZERO, |column| *column.get(i)), parameters))
    }

    /// `run` is given the columns, and their number of rows unless all are single numbers.
    fn overload(
        self,
        run: impl Fn(&Self, &[Reals], Option<usize>, &mut dyn Rng) -> Result<Value>
        + Send
        + Sync
        + 'static,
    ) -> Overload {
        const { assert!(N < MOST_ARGUMENTS) };
        let name =
            |(_, domain): &Parameter| if domain.is_whole() { Ints::TYPE } else { Reals::TYPE };
        let types = self.0.iter().map(name).collect();
        let run = move |arguments: &[Value], rng: &mut dyn Rng| {
            let mut columns = [const { Reals::Shared(Real::ZERO) }; MOST_ARGUMENTS];
            let columns = &mut columns[..self.0.len()];
            self.take(arguments, columns)?;
            let rows =
                common_rows(self.0.iter().zip(&*columns).map(|((name, _), x)| (*name, x.rows())));
            Some(rows.and_then(|rows| run(&self, columns, rows, rng)))
        };
        Overload { types, run: Box::new(run) }
    }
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
        let signature = Signature([&[(self.outcome.0, outcome)], &self.parameters[..]].concat());
        let overload = signature.overload(move |signature, columns, rows, _| {
            let term = |i| signature.row(columns, i).and_then(|(y, rest)| term(y, rest));
            let sum = match rows {
                None => Real::sum([term(0)?]),
                Some(rows) => Real::sum((0..rows).map(term).collect::<Result<Vec<_>>>()?),
            };
            Ok(finish(sum).into())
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
        let signature = Signature::<N>(self.parameters.to_vec());
        let overload = signature.overload(move |signature, columns, rows, rng| {
            let mut one = |i| {
                let mut values = [0.0; N];
                for (value, parameter) in values.iter_mut().zip(signature.row(columns, i)?.1) {
                    *value = constant(parameter)?;
                }
                let draw = draw(rng, values);
                ensure(!draw.is_nan(), || {
                    format!("nothing can be drawn with parameters {values:?}")
                })?;
                if whole { drawn_count(draw).into_value() } else { Ok(Value::Real(draw.into())) }
            };
            match rows {
                None => one(0),
                Some(rows) => super::elementwise::array((0..rows).map(one)),
            }
        });
        self.table.insert(&format!("{}_rng", self.name), overload);
    }
}
