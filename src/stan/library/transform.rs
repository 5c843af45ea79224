//! The maps of the constrained types, as functions: `_constrain`, `_jacobian` and `_unconstrain`.
//!
//! A `_jacobian` function gives a pair here: the value, and the log Jacobian that its caller adds
//! to the density.

use std::marker::PhantomData;

use super::Result;
use super::argument::{Argument, Dense, Mat, Vector, ensure, ensure_holds, fits, same_size, size};
use super::table::Table;
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::constraint::{Constrained, MatrixConstraint, ScalarConstraint, VectorConstraint};
use crate::stan::types::Type;
use crate::stan::value::Value;

/// A `T`, or arrays of them to any depth.
struct Nested<T>(Value, PhantomData<T>);

impl<T: Argument> Argument for Nested<T> {
    const TYPE: &'static str = T::TYPE;

    fn take(value: &Value) -> Option<Self> {
        let is_taken = match value {
            Value::Array(items) => items.first().is_none_or(|first| Self::take(first).is_some()),
            leaf => T::take(leaf).is_some(),
        };
        is_taken.then(|| Self(value.clone(), PhantomData))
    }
}

impl<T: Argument> Nested<T> {
    /// Maps each `T`, in order, and sums the log Jacobians.
    fn map(&self, mut map: impl FnMut(T) -> Result<Mapped>) -> Result<Mapped> {
        let mut terms = Vec::new();
        let value = map_leaves(&self.0, &mut |leaf| {
            let mapped = map(T::take(leaf).expect("an array's elements have one type"))?;
            terms.push(mapped.log_jacobian);
            Ok(mapped.value)
        })?;
        Ok(Mapped { value, log_jacobian: Real::sum(terms) })
    }
}

type Mapped = Constrained<Value>;

fn map_leaves(value: &Value, map: &mut dyn FnMut(&Value) -> Result<Value>) -> Result<Value> {
    let Value::Array(items) = value else { return map(value) };
    super::elementwise::array(items.iter().map(|item| map_leaves(item, map)))
}

fn wrap<T>(constrained: Constrained<T>, wrap: fn(T) -> Value) -> Mapped {
    Mapped { value: wrap(constrained.value), log_jacobian: constrained.log_jacobian }
}

fn plain(value: Value) -> Mapped {
    Mapped { value, log_jacobian: Real::ZERO }
}

/// The `free` coordinates of a value, if its constraint `holds`.
fn inverse(holds: Real, free: impl FnOnce() -> Vec<Real>) -> Result<Vec<Real>> {
    ensure_holds(holds, || "the value does not meet the constraint".into())?;
    Ok(free().into_iter().map(|x| x.provided(holds)).collect())
}

/// What a function's suffix makes it return.
type Finish = fn(Mapped) -> Value;

const VALUE: Finish = |mapped| mapped.value;
const PAIR: Finish = |mapped| Value::tuple(vec![mapped.value, mapped.log_jacobian.into()]);
const FORWARD: [(&str, Finish); 2] = [("constrain", VALUE), ("jacobian", PAIR)];

pub fn register(table: &mut Table) {
    scalars(table);
    vectors(table);
    from_matrices(table);
    from_vectors(table);
}

/// The type of the value that the transform `name` gives for a first argument of type `first`.
pub fn result(name: &str, first: &Type) -> Option<Type> {
    let (stem, suffix) = name.rsplit_once('_')?;
    let changes_form = stem.starts_with("cholesky_factor") || stem.ends_with("_matrix");
    let leaf = match (suffix, first) {
        ("constrain" | "jacobian" | "unconstrain", Type::Array(element)) => {
            return Some(result(name, element)?.in_array(1));
        }
        ("constrain" | "jacobian", _) if changes_form => Type::Matrix,
        ("unconstrain", _) if changes_form => Type::Vector,
        ("constrain" | "jacobian" | "unconstrain", Type::Int) => Type::Real,
        ("constrain" | "jacobian" | "unconstrain", _) => first.clone(),
        _ => return None,
    };
    Some(leaf)
}

fn scalars(table: &mut Table) {
    type Limit = Nested<Dense>;
    type Build = fn(Real, Real) -> ScalarConstraint;
    type Step = fn(ScalarConstraint, Real) -> Result<Constrained<Real>>;

    fn apply(x: &Nested<Dense>, limits: [&Value; 2], build: Build, step: Step) -> Result<Mapped> {
        let fit = |limit: &&Value| limit.scalar().is_some() || limit.same_sizes(&x.0);
        ensure(limits.iter().all(fit), || {
            "a limit has other sizes than the value; give one number, or one for each element"
                .into()
        })?;
        let [mut first, mut second] = limits.map(|limit| limit.numbers().into_iter().cycle());
        x.map(|Dense(leaf)| {
            let (mut numbers, mut terms) = (Vec::new(), Vec::new());
            for (x, (a, b)) in leaf.numbers().into_iter().zip(first.by_ref().zip(&mut second)) {
                let mapped = step(checked(build(a, b))?, x)?;
                numbers.push(mapped.value);
                terms.push(mapped.log_jacobian);
            }
            let value = match leaf {
                Value::Vector(_) => Value::vector(numbers),
                Value::RowVector(_) => Value::row_vector(numbers),
                Value::Matrix(m) => Value::matrix(Matrix::new(m.rows(), m.cols(), numbers)),
                _ => numbers[0].into(),
            };
            Ok(Mapped { value, log_jacobian: Real::sum(terms) })
        })
    }

    let forward: Step = |constraint, x| Ok(constraint.constrain(x));
    let back: Step = |constraint, x| {
        let free = inverse(constraint.holds(x), || vec![constraint.unconstrain(x)])?;
        Ok(Constrained { value: free[0], log_jacobian: Real::ZERO })
    };
    let bounds: Build = |lower, upper| ScalarConstraint::Bounds { lower, upper };
    let affine: Build = |offset, multiplier| ScalarConstraint::Affine { offset, multiplier };
    let infinite = |sign: f64| Value::Real((sign * f64::INFINITY).into());
    for (suffix, finish, step) in
        [("constrain", VALUE, forward), ("jacobian", PAIR, forward), ("unconstrain", VALUE, back)]
    {
        table.add(&format!("lower_bound_{suffix}"), move |x: Nested<Dense>, lower: Limit| {
            apply(&x, [&lower.0, &infinite(1.0)], bounds, step).map(finish)
        });
        table.add(&format!("upper_bound_{suffix}"), move |x: Nested<Dense>, upper: Limit| {
            apply(&x, [&infinite(-1.0), &upper.0], bounds, step).map(finish)
        });
        for (stem, build) in [("lower_upper_bound", bounds), ("offset_multiplier", affine)] {
            table.add(&format!("{stem}_{suffix}"), move |x: Nested<Dense>, a: Limit, b: Limit| {
                apply(&x, [&a.0, &b.0], build, step).map(finish)
            });
        }
    }
}

/// `constraint`, unless its constants leave no value to take.
fn checked(constraint: ScalarConstraint) -> Result<ScalarConstraint> {
    let (holds, rule) = match constraint {
        ScalarConstraint::Bounds { lower, upper } => {
            (lower.lt(upper), "the lower bound must be less than the upper")
        }
        ScalarConstraint::Affine { multiplier, .. } => {
            (multiplier.gt(0.0), "the multiplier must be positive")
        }
    };
    ensure_holds(holds, || rule.into()).map(|()| constraint)
}

fn vectors(table: &mut Table) {
    use VectorConstraint::{Ordered, PositiveOrdered, Simplex, SumToZero, UnitVector};
    for (stem, kind) in [
        ("ordered", Ordered),
        ("positive_ordered", PositiveOrdered),
        ("simplex", Simplex),
        ("sum_to_zero", SumToZero),
        ("unit_vector", UnitVector),
    ] {
        for (suffix, finish) in FORWARD {
            table.add(&format!("{stem}_{suffix}"), move |x: Nested<Vector>| {
                let map = |free: Vector| {
                    ensure(kind != UnitVector || !free.is_empty(), no_value)?;
                    Ok(wrap(kind.constrain(&free), Value::vector))
                };
                x.map(map).map(finish)
            });
        }
        table.add(&format!("{stem}_unconstrain"), move |x: Nested<Vector>| {
            let map = |x: Vector| {
                kind.free_count(x.len()).ok_or_else(no_value)?;
                inverse(kind.holds(&x), || kind.unconstrain(&x)).map(Value::vector).map(plain)
            };
            x.map(map).map(VALUE)
        });
    }
}

fn no_value() -> String {
    "no value of this size meets the constraint".into()
}

fn free_of(kind: MatrixConstraint, x: &Matrix) -> Result<Vec<Real>> {
    inverse(kind.holds(x), || kind.unconstrain(x))
}

/// The maps from a matrix to one with more rows or columns. Coordinates go by columns.
fn from_matrices(table: &mut Table) {
    use MatrixConstraint::{ColumnStochastic, RowStochastic, SumToZero};
    for (stem, kind, more_rows, more_cols) in [
        ("stochastic_column", ColumnStochastic, 1, 0),
        ("stochastic_row", RowStochastic, 0, 1),
        ("sum_to_zero", SumToZero, 1, 1),
    ] {
        for (suffix, finish) in FORWARD {
            table.add(&format!("{stem}_{suffix}"), move |x: Nested<Mat>| {
                let map = |free: Mat| {
                    let (rows, cols) = (free.rows() + more_rows, free.cols() + more_cols);
                    Ok(wrap(kind.constrain(rows, cols, free.transpose().elements()), Value::matrix))
                };
                x.map(map).map(finish)
            });
        }
        table.add(&format!("{stem}_unconstrain"), move |x: Nested<Mat>| {
            let map = |x: Mat| {
                let free = free_of(kind, &x)?;
                let columns = Matrix::new(x.cols() - more_cols, x.rows() - more_rows, free);
                Ok(plain(Value::matrix(columns.transpose())))
            };
            x.map(map).map(VALUE)
        });
    }
}

/// The maps from a vector to a matrix whose size is an argument.
fn from_vectors(table: &mut Table) {
    use MatrixConstraint::{CholeskyCorrelation, CholeskyCovariance, Correlation, Covariance};
    for (stem, kind) in [
        ("cholesky_factor_corr", CholeskyCorrelation),
        ("cholesky_factor_cov", CholeskyCovariance),
        ("corr_matrix", Correlation),
        ("cov_matrix", Covariance),
    ] {
        for (suffix, finish) in FORWARD {
            let apply = move |x: Nested<Vector>, rows: i32, cols: i32| -> Result<Value> {
                let (rows, cols) = (size(rows)?, size(cols)?);
                fits(rows, cols)?;
                let count = kind.free_count(rows, cols).ok_or_else(no_value)?;
                let map = |free: Vector| {
                    same_size(("the vector", free.len()), ("the matrix's free part", count))?;
                    Ok(wrap(kind.constrain(rows, cols, &free), Value::matrix))
                };
                x.map(map).map(finish)
            };
            let name = format!("{stem}_{suffix}");
            if kind == CholeskyCovariance {
                table.add(&name, apply);
            } else {
                table.add(&name, move |x: Nested<Vector>, side: i32| apply(x, side, side));
            }
        }
        table.add(&format!("{stem}_unconstrain"), move |x: Nested<Mat>| {
            x.map(|x| free_of(kind, &x).map(Value::vector).map(plain)).map(VALUE)
        });
    }
}
