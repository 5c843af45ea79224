//! Each constraint holds of its own values and of no near miss, and `unconstrain` undoes it.

use langevin::Real;
use langevin::model::constraint::{MatrixConstraint, ScalarConstraint, VectorConstraint};

fn coordinates(count: usize) -> Vec<Real> {
    (1..=count).map(|k| (1.7 * k as f64).sin().into()).collect()
}

fn is_true(condition: Real) -> bool {
    condition.value().unwrap() == 1.0
}

#[track_caller]
fn assert_close(found: &[Real], wanted: &[Real], what: impl std::fmt::Debug) {
    let close = found.iter().zip(wanted).all(|(&a, &b)| is_true((a - b).abs().lt(1e-12)));
    assert!(close && found.len() == wanted.len(), "{what:?}: {found:?} is not {wanted:?}");
}

#[test]
fn scalars() {
    let bounds = |lower: f64, upper: f64| ScalarConstraint::Bounds {
        lower: lower.into(),
        upper: upper.into(),
    };
    let affine = ScalarConstraint::Affine { offset: 2.0.into(), multiplier: 3.0.into() };
    for (constraint, outside) in [
        (ScalarConstraint::FREE, vec![]),
        (affine, vec![]),
        (ScalarConstraint::POSITIVE, vec![-0.01, f64::NAN]),
        (bounds(f64::NEG_INFINITY, 3.0), vec![3.01]),
        (bounds(-2.0, 3.0), vec![-2.01, 3.01]),
    ] {
        let free = Real::from(0.7);
        let value = constraint.constrain(free).value;
        assert_close(&[constraint.unconstrain(value)], &[free], constraint);
        assert!(is_true(constraint.holds(value)), "{constraint:?}");
        assert!(outside.iter().all(|&x| !is_true(constraint.holds(x.into()))), "{constraint:?}");
    }
}

#[test]
fn vectors() {
    use VectorConstraint::*;
    for constraint in [Ordered, PositiveOrdered, Simplex, UnitVector, SumToZero] {
        let free = coordinates(constraint.free_count(4).unwrap());
        let mut value = constraint.constrain(&free).value;
        // A unit vector keeps only the direction of its coordinates.
        let wanted = if constraint == UnitVector { &value } else { &free };
        assert_close(&constraint.unconstrain(&value), wanted, constraint);
        assert!(is_true(constraint.holds(&value)), "{constraint:?}");
        value[2] = value[1];
        assert!(!is_true(constraint.holds(&value)), "{constraint:?}");
    }
}

#[test]
fn matrices() {
    use MatrixConstraint::*;
    for (constraint, rows, cols) in [
        (SumToZero, 3, 4),
        (RowStochastic, 3, 4),
        (ColumnStochastic, 3, 4),
        (CholeskyCorrelation, 4, 4),
        (CholeskyCovariance, 4, 3),
        (Correlation, 4, 4),
        (Covariance, 4, 4),
    ] {
        let free = coordinates(constraint.free_count(rows, cols).unwrap());
        let mut value = constraint.constrain(rows, cols, &free).value;
        assert_close(&constraint.unconstrain(&value), &free, constraint);
        assert!(is_true(constraint.holds(&value)), "{constraint:?}");
        value[(0, 2)] += 1e-6;
        assert!(!is_true(constraint.holds(&value)), "{constraint:?}");
    }
}
