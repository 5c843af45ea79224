//! Declarations: their sizes, their bounds and their first values.

use super::expression::too_large;
use super::index::wrong_sizes;
use super::shape::{Constraint, Element, Form, Leaf, Shape};
use super::{Machine, STEP};
use crate::ir::Real;
use crate::stan::ast::{
    Base, Declaration, Expr, Limits, SizedType, Statement, StatementKind, declarations,
};
use crate::stan::source::Checked;
use crate::stan::value::{MAX_ELEMENTS, Value};

/// The most elements that all the variables in scope may hold between them.
const MAX_LIVE_ELEMENTS: usize = 3 * MAX_ELEMENTS;

/// A smaller variable is not worth a count of all the others.
const LARGE: usize = 10_000;

impl Machine<'_> {
    /// Runs one of the program's blocks, checks the constraints on its variables, and returns their
    /// shapes. The variables stay in scope.
    pub fn top_level(&mut self, block: &[Statement]) -> Checked<Vec<Shape>> {
        let mut shapes = Vec::new();
        for statement in block {
            match &statement.kind {
                StatementKind::Declare(declaration) => shapes.push(self.declare(declaration)?),
                _ => drop(self.statement(statement)?),
            }
        }
        // Bounds may name variables of this block, and hold for the values that those end with.
        for (declaration, shape) in declarations(block).zip(&mut shapes) {
            self.limit(shape, &declaration.sized)?;
            self.check(declaration, shape, &self.variable(declaration.slot).clone())?;
        }
        Ok(shapes)
    }

    /// Declares a variable that the program computes, and returns its sizes.
    pub(super) fn declare(&mut self, declaration: &Declaration) -> Checked<Shape> {
        let shape = self.sizes(declaration)?;
        let value = match &declaration.initial {
            Some(initial) => self.evaluate(initial)?,
            None => shape.undefined(),
        };
        if !shape.fits(&value) {
            let name = format!("`{}`", declaration.name);
            return Err(wrong_sizes(&name, &shape.sizes(), &value.sizes(), declaration.span));
        }
        self.push(value);
        Ok(shape)
    }

    /// The shape of a variable, without its bounds.
    pub fn sizes(&mut self, declaration: &Declaration) -> Checked<Shape> {
        let shape = self.sized(&declaration.sized, declaration)?;
        let (extent, span) = (shape.extent(), declaration.span);
        if extent > MAX_ELEMENTS {
            return Err(too_large(span));
        }
        if extent > LARGE {
            self.work += self.stack.len();
            if extent + self.stack.iter().map(Value::extent).sum::<usize>() > MAX_LIVE_ELEMENTS {
                return Err(span.fault(
                    format!(
                        "the variables hold more than the limit of {MAX_LIVE_ELEMENTS} elements"
                    ),
                    "declare large ones inside braces, so that they end",
                ));
            }
        }
        self.spend(extent + STEP, span).map(|()| shape)
    }

    /// The shape of a variable, with its bounds.
    pub fn shape(&mut self, declaration: &Declaration) -> Checked<Shape> {
        let mut shape = self.sizes(declaration)?;
        self.limit(&mut shape, &declaration.sized).map(|()| shape)
    }

    fn sized(&mut self, mut sized: &SizedType, declaration: &Declaration) -> Checked<Shape> {
        let mut dimensions = Vec::new();
        let mut size = |size: &Expr| self.size(size, declaration);
        let (form, constraint) = loop {
            break match sized {
                SizedType::Array(length, element) => {
                    dimensions.push(size(length)?);
                    sized = element;
                    continue;
                }
                SizedType::Tuple(fields) => {
                    let fields = fields.iter().map(|field| self.sized(field, declaration));
                    let element = Element::Tuple(fields.collect::<Checked<_>>()?);
                    return Ok(Shape { dimensions, element });
                }
                SizedType::Vector(kind, n) => (Form::Vector(size(n)?), Constraint::Vector(*kind)),
                SizedType::Matrix(kind, m, n) => {
                    (Form::Matrix(size(m)?, size(n)?), Constraint::Matrix(*kind))
                }
                SizedType::Plain(base, _) => {
                    let form = match base {
                        Base::Int => Form::Int,
                        Base::Real => Form::Real,
                        Base::Vector(n) => Form::Vector(size(n)?),
                        Base::RowVector(n) => Form::RowVector(size(n)?),
                        Base::Matrix(m, n) => Form::Matrix(size(m)?, size(n)?),
                    };
                    (form, Constraint::None)
                }
            };
        };
        Ok(Shape { dimensions, element: Element::Leaf(Leaf { form, constraint }) })
    }

    fn size(&mut self, size: &Expr, declaration: &Declaration) -> Checked<usize> {
        let int = self.int(size, "a size")?;
        usize::try_from(int).map_err(|_| {
            let state =
                if int == i32::MIN { "has no value yet".into() } else { format!("is {int}") };
            let cause = format!("a size of `{}` {state}", declaration.name);
            size.span.fault(cause, "make it 0 or more before this line")
        })
    }

    /// Gives the leaves of `shape` the bounds, or offsets and multipliers, that `sized` declares.
    fn limit(&mut self, shape: &mut Shape, sized: &SizedType) -> Checked<()> {
        let (pair, defaults, constraint): (_, _, fn(_) -> _) = match (sized, &mut shape.element) {
            (SizedType::Array(_, element), _) => return self.limit(shape, element),
            (SizedType::Tuple(sized), Element::Tuple(fields)) => {
                return (fields.iter_mut().zip(sized))
                    .try_for_each(|(field, sized)| self.limit(field, sized));
            }
            (SizedType::Plain(_, Limits::Bounds(pair)), _) => {
                (pair, [f64::NEG_INFINITY, f64::INFINITY], Constraint::Bounds)
            }
            (SizedType::Plain(_, Limits::Affine(pair)), _) => {
                (pair, [0.0, 1.0], Constraint::Affine)
            }
            _ => return Ok(()),
        };
        let mut list = |k: usize| match &pair[k] {
            Some(limit) => self.limit_list(limit, shape),
            None => Ok(vec![defaults[k].into()]),
        };
        let lists = [list(0)?, list(1)?];
        if let Element::Leaf(leaf) = &mut shape.element {
            leaf.constraint = constraint(lists);
        }
        Ok(())
    }

    fn limit_list(&mut self, limit: &Expr, shape: &Shape) -> Checked<Vec<Real>> {
        let value = self.evaluate(limit)?;
        let (given, wanted) = (value.sizes(), shape.sizes());
        if shape.count() > 0 && !wanted.ends_with(&given) {
            let cause =
                format!("this has size {given:?}, but it constrains one of size {wanted:?}");
            return Err(limit.span.fault(cause, "give one number, or one for each element"));
        }
        Ok(value.numbers())
    }
}
