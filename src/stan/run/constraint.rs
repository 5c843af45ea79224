//! The constraints of declared variables: mapping onto them, mapping back, and checking them.

use super::shape::{Constraint, Element, Form, Leaf, Shape, element_name};
use super::{Machine, UNASSIGNED};
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::constraint::{MatrixConstraint, ScalarConstraint, VectorConstraint};
use crate::stan::ast::Declaration;
use crate::stan::source::{Checked, Fault};
use crate::stan::value::Value;

impl Leaf {
    /// The constraint on number `k` of the leaf at `ordinal`.
    fn scalar(&self, ordinal: usize, k: usize) -> ScalarConstraint {
        let at = |list: &[Real]| list[(ordinal * self.form.count() + k) % list.len()];
        match &self.constraint {
            Constraint::Bounds([lower, upper]) => {
                ScalarConstraint::Bounds { lower: at(lower), upper: at(upper) }
            }
            Constraint::Affine([offset, multiplier]) => {
                ScalarConstraint::Affine { offset: at(offset), multiplier: at(multiplier) }
            }
            _ => ScalarConstraint::FREE,
        }
    }

    /// How many coordinates the leaf takes, or `None` if no value of its size meets the constraint.
    fn free_count(&self) -> Option<usize> {
        let (rows, cols) = self.form.grid();
        match self.constraint {
            Constraint::Vector(constraint) => constraint.free_count(rows),
            Constraint::Matrix(constraint) => constraint.free_count(rows, cols),
            _ => Some(rows * cols),
        }
    }

    /// The positions of the numbers in the order of their coordinates, which is by columns.
    fn coordinate_order(&self) -> impl Iterator<Item = usize> + use<> {
        let (rows, cols) = self.form.grid();
        (0..rows * cols).map(move |k| k % rows * cols + k / rows)
    }

    fn matrix(&self, value: &Value) -> Matrix {
        let (rows, cols) = self.form.grid();
        Matrix::new(rows, cols, value.numbers())
    }

    /// The coordinates of the leaf at `ordinal`, whose `value` meets the constraint.
    pub fn unconstrain(&self, ordinal: usize, value: &Value) -> Vec<Real> {
        let numbers = value.numbers();
        match self.constraint {
            Constraint::Vector(constraint) => constraint.unconstrain(&numbers),
            Constraint::Matrix(constraint) => constraint.unconstrain(&self.matrix(value)),
            _ => (self.coordinate_order())
                .map(|k| self.scalar(ordinal, k).unconstrain(numbers[k]))
                .collect(),
        }
    }
}

impl Shape {
    /// How many coordinates a parameter of this shape takes.
    pub fn free_count(&self, declaration: &Declaration) -> Checked<usize> {
        if self.total(&|leaf| usize::from(leaf.free_count().is_none())) > 0 {
            let (name, sizes) = (&declaration.name, self.sizes());
            let cause = format!("no value of size {sizes:?} meets the constraint on `{name}`");
            return Err(declaration.span.fault(cause, "check its sizes"));
        }
        Ok(self.total(&|leaf| leaf.free_count().unwrap_or(0)))
    }

    fn is_constrained(&self) -> bool {
        self.total(&|leaf| {
            usize::from(!matches!(leaf.constraint, Constraint::None | Constraint::Affine(_)))
        }) > 0
    }
}

impl Machine<'_> {
    /// Declares the parameter whose coordinates are `free`, and adds its log Jacobian.
    pub fn declare_parameter(
        &mut self,
        declaration: &Declaration,
        shape: &Shape,
        mut free: &[Real],
    ) -> Checked<()> {
        self.enter(declaration.span);
        let value = shape.build(&mut |leaf, ordinal| {
            let own;
            (own, free) = free.split_at(leaf.free_count().unwrap_or(0));
            self.spend_on_constraint(leaf, declaration)?;
            self.constrain(leaf, ordinal, own, declaration)
        })?;
        self.push(value);
        self.spend(0, declaration.span)
    }

    fn constrain(
        &mut self,
        leaf: &Leaf,
        ordinal: usize,
        free: &[Real],
        declaration: &Declaration,
    ) -> Checked<Value> {
        let (rows, cols) = leaf.form.grid();
        match leaf.constraint {
            Constraint::Vector(constraint) => {
                let vector = constraint.constrain(free);
                self.add(vector.log_jacobian);
                Ok(Value::vector(vector.value))
            }
            Constraint::Matrix(constraint) => {
                let matrix = constraint.constrain(rows, cols, free);
                self.add(matrix.log_jacobian);
                Ok(Value::matrix(matrix.value))
            }
            _ => {
                let mut numbers = vec![Real::ZERO; free.len()];
                for (k, &coordinate) in leaf.coordinate_order().zip(free) {
                    let constraint = leaf.scalar(ordinal, k);
                    check_room(constraint, declaration)?;
                    let number = constraint.constrain(coordinate);
                    self.add(number.log_jacobian);
                    numbers[k] = number.value;
                }
                Ok(leaf.form.take(&mut numbers.into_iter()))
            }
        }
    }

    /// Checks the constraint of a variable: at once where its value is known, and else by rejecting
    /// the points that break it.
    pub(super) fn check(
        &mut self,
        declaration: &Declaration,
        shape: &Shape,
        value: &Value,
    ) -> Checked<()> {
        if !shape.is_constrained() {
            return Ok(());
        }
        self.enter(declaration.span);
        let broken = |sizes: &[usize], ordinal: usize, cause: String| {
            let name = match shape.element {
                Element::Leaf(_) => {
                    format!("`{}`", element_name(&declaration.name, sizes, ordinal))
                }
                Element::Tuple(_) => format!("a part of `{}`", declaration.name),
            };
            let hint = if cause.starts_with("is NaN") { UNASSIGNED } else { "" };
            let remedy = format!("correct the value, or change the declaration{hint}");
            declaration.span.fault(format!("{name} {cause}"), remedy).rejection()
        };
        shape.visit(value, &mut |leaf, ordinal, value| {
            self.spend_on_constraint(leaf, declaration)?;
            let (holds, rule) = match leaf.constraint {
                Constraint::None | Constraint::Affine(_) => return Ok(()),
                Constraint::Vector(kind) => (kind.holds(&value.numbers()), vector_rule(kind)),
                Constraint::Matrix(kind) => (kind.holds(&leaf.matrix(value)), matrix_rule(kind)),
                Constraint::Bounds(_) => {
                    return self.check_bounds(leaf, ordinal, value).map_err(|(k, cause)| {
                        broken(&shape.sizes(), ordinal * leaf.form.count() + k, cause)
                    });
                }
            };
            if holds.value() == Some(0.0) {
                return Err(broken(&shape.dimensions, ordinal, format!("is not {rule}")));
            }
            self.require(holds);
            Ok(())
        })
    }

    /// A failure gives the position of the number in the leaf, and what is wrong with it.
    fn check_bounds(
        &mut self,
        leaf: &Leaf,
        ordinal: usize,
        value: &Value,
    ) -> Result<(), (usize, String)> {
        let (mut positions, mut outcome) = (0.., Ok(()));
        value.for_each_number(&mut |number| {
            let k = positions.next().unwrap_or(0);
            let constraint = leaf.scalar(ordinal, k);
            let holds = constraint.holds(number);
            if holds.value() != Some(0.0) {
                self.require(holds);
            } else if outcome.is_ok() {
                outcome = Err((k, outside(number, leaf.form, constraint)));
            }
        });
        outcome
    }

    fn spend_on_constraint(&mut self, leaf: &Leaf, declaration: &Declaration) -> Checked<()> {
        use MatrixConstraint::{Correlation, Covariance};
        let factorises = matches!(leaf.constraint, Constraint::Matrix(Correlation | Covariance));
        let passes = if factorises { leaf.form.grid().0 / 6 + 1 } else { 1 };
        self.spend(leaf.form.count() * passes, declaration.span)
    }
}

/// Refuses constants that leave a parameter no values to take.
fn check_room(constraint: ScalarConstraint, declaration: &Declaration) -> Result<(), Box<Fault>> {
    let fails = |condition: Real| condition.value() == Some(0.0);
    let (cause, remedy) = match constraint {
        ScalarConstraint::Bounds { lower, upper } if fails(lower.lt(upper)) => (
            format!("the lower bound {lower:?} and the upper bound {upper:?}"),
            "make the lower bound less than the upper",
        ),
        ScalarConstraint::Affine { multiplier, .. } if fails(multiplier.gt(0.0)) => {
            (format!("the multiplier {multiplier:?}"), "make it positive")
        }
        _ => return Ok(()),
    };
    Err(declaration.span.fault(format!("`{}` has {cause}", declaration.name), remedy))
}

fn outside(number: Real, form: Form, constraint: ScalarConstraint) -> String {
    let show = |x: Real| x.value().map_or("its bound".into(), |x| x.to_string());
    let rule = match constraint {
        ScalarConstraint::Bounds { upper, .. } if number.gt(upper).value() == Some(1.0) => {
            format!("at most {}", show(upper))
        }
        ScalarConstraint::Bounds { lower, .. } if number.lt(lower).value() == Some(1.0) => {
            format!("at least {}", show(lower))
        }
        _ => "within its bounds".into(),
    };
    if form == Form::Int && number.value() == Some(i32::MIN.into()) {
        return format!("has not been given a value, but must be {rule}");
    }
    format!("is {}, but must be {rule}", show(number))
}

fn vector_rule(constraint: VectorConstraint) -> &'static str {
    match constraint {
        VectorConstraint::Ordered => "strictly increasing",
        VectorConstraint::PositiveOrdered => "positive and strictly increasing",
        VectorConstraint::Simplex => "a simplex: numbers of at least 0 that sum to 1",
        VectorConstraint::UnitVector => "of length 1",
        VectorConstraint::SumToZero => "a vector that sums to 0",
    }
}

fn matrix_rule(constraint: MatrixConstraint) -> &'static str {
    match constraint {
        MatrixConstraint::SumToZero => "a matrix whose rows and columns sum to 0",
        MatrixConstraint::RowStochastic => "a matrix whose rows are simplexes",
        MatrixConstraint::ColumnStochastic => "a matrix whose columns are simplexes",
        MatrixConstraint::CholeskyCorrelation => "the Cholesky factor of a correlation matrix",
        MatrixConstraint::CholeskyCovariance => "lower triangular with a positive diagonal",
        MatrixConstraint::Correlation => "symmetric and positive definite with a unit diagonal",
        MatrixConstraint::Covariance => "symmetric and positive definite",
    }
}
