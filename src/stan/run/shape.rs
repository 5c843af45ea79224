//! A declared type whose sizes and bounds have been evaluated.

use std::convert::Infallible;
use std::fmt::Write;

use crate::ir::Real;
use crate::model::Matrix;
use crate::model::constraint::{MatrixConstraint, VectorConstraint};
use crate::stan::value::Value;

/// An array of any number of dimensions, none included.
pub struct Shape {
    pub dimensions: Vec<usize>,
    pub element: Element,
}

pub enum Element {
    Leaf(Leaf),
    Tuple(Vec<Shape>),
}

/// A number, a vector or a matrix.
pub struct Leaf {
    pub form: Form,
    pub constraint: Constraint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Int,
    Real,
    Vector(usize),
    RowVector(usize),
    Matrix(usize, usize),
}

pub enum Constraint {
    None,
    /// Lower and upper bounds. Each list repeats along the variable, last index fastest.
    Bounds([Vec<Real>; 2]),
    /// Offsets and multipliers, which repeat likewise.
    Affine([Vec<Real>; 2]),
    Vector(VectorConstraint),
    Matrix(MatrixConstraint),
}

impl Form {
    pub fn sizes(self) -> Vec<usize> {
        match self {
            Self::Int | Self::Real => Vec::new(),
            Self::Vector(length) | Self::RowVector(length) => vec![length],
            Self::Matrix(rows, cols) => vec![rows, cols],
        }
    }

    /// The rows and columns that hold the numbers.
    pub fn grid(self) -> (usize, usize) {
        match self {
            Self::Int | Self::Real => (1, 1),
            Self::Vector(length) | Self::RowVector(length) => (length, 1),
            Self::Matrix(rows, cols) => (rows, cols),
        }
    }

    pub fn count(self) -> usize {
        let (rows, cols) = self.grid();
        rows.saturating_mul(cols)
    }

    /// The value made of the next `numbers`, row by row.
    pub fn take(self, numbers: &mut impl Iterator<Item = Real>) -> Value {
        let mut numbers = numbers.take(self.count());
        match self {
            Self::Int => {
                Value::Int(numbers.next().and_then(Real::value).map_or(i32::MIN, |x| x as i32))
            }
            Self::Real => numbers.next().unwrap_or_default().into(),
            Self::Vector(_) => Value::vector(numbers.collect()),
            Self::RowVector(_) => Value::row_vector(numbers.collect()),
            Self::Matrix(rows, cols) => Value::matrix(Matrix::new(rows, cols, numbers.collect())),
        }
    }
}

/// Calls itself on a leaf, with its ordinal among the leaves that share its declaration.
pub type OnLeaf<'a, T, E> = dyn FnMut(&Leaf, usize) -> Result<T, E> + 'a;

impl Shape {
    /// The sum of `measure` over the leaves.
    pub fn total(&self, measure: &impl Fn(&Leaf) -> usize) -> usize {
        let each = match &self.element {
            Element::Leaf(leaf) => measure(leaf),
            Element::Tuple(fields) => {
                fields.iter().map(|field| field.total(measure)).fold(0, usize::saturating_add)
            }
        };
        self.dimensions.iter().fold(each, |total, &size| total.saturating_mul(size))
    }

    /// How many numbers a value holds.
    pub fn count(&self) -> usize {
        self.total(&|leaf| leaf.form.count())
    }

    /// Like [`Value::extent`].
    pub fn extent(&self) -> usize {
        let each = match &self.element {
            Element::Leaf(Leaf { form, .. }) => {
                let (rows, cols) = form.grid();
                rows.max(1).saturating_mul(cols.max(1))
            }
            Element::Tuple(fields) => {
                fields.iter().map(Self::extent).fold(0, usize::saturating_add)
            }
        };
        let grow = |extent: usize, &size: &usize| extent.saturating_mul(size).max(1);
        self.dimensions.iter().rev().fold(each, grow)
    }

    /// The array's sizes, and then those of a vector or a matrix.
    pub fn sizes(&self) -> Vec<usize> {
        match &self.element {
            Element::Leaf(leaf) => [self.dimensions.clone(), leaf.form.sizes()].concat(),
            Element::Tuple(_) => self.dimensions.clone(),
        }
    }

    /// The value of a variable that has not been assigned: NaN, or the least int.
    pub fn undefined(&self) -> Value {
        if let Some(empty) = self.dimensions.iter().position(|&size| size == 0) {
            return repeated(Value::array(Vec::new()), &self.dimensions[..empty]);
        }
        let element = match &self.element {
            Element::Leaf(Leaf { form: Form::Int, .. }) => Value::Int(i32::MIN),
            Element::Leaf(leaf) => leaf.form.take(&mut std::iter::repeat(f64::NAN.into())),
            Element::Tuple(fields) => Value::tuple(fields.iter().map(Self::undefined).collect()),
        };
        repeated(element, &self.dimensions)
    }

    /// Whether `value`, which is of the right type, has these sizes.
    pub fn fits(&self, value: &Value) -> bool {
        let mut value = value;
        for &size in &self.dimensions {
            match value {
                Value::Array(items) if items.len() == size && size > 0 => value = &items[0],
                Value::Array(items) => return items.len() == size,
                _ => return false,
            }
        }
        match (&self.element, value) {
            (Element::Tuple(shapes), Value::Tuple(fields)) => {
                shapes.iter().zip(fields.iter()).all(|(shape, field)| shape.fits(field))
            }
            (Element::Leaf(leaf), Value::Matrix(m)) => leaf.form.grid() == (m.rows(), m.cols()),
            (Element::Leaf(leaf), Value::Vector(x) | Value::RowVector(x)) => {
                leaf.form.count() == x.len()
            }
            _ => true,
        }
    }

    /// The value made of the next `numbers`, with the last index fastest.
    pub fn fill(&self, numbers: &mut impl Iterator<Item = Real>) -> Value {
        let Ok(value) = self.build::<Infallible>(&mut |leaf, _| Ok(leaf.form.take(numbers)));
        value
    }

    /// The value whose leaves are made, in order, by `leaf`.
    pub fn build<E>(&self, leaf: &mut OnLeaf<Value, E>) -> Result<Value, E> {
        nest(&self.dimensions, 0, &mut |ordinal| match &self.element {
            Element::Leaf(own) => leaf(own, ordinal),
            Element::Tuple(fields) => {
                let fields = fields.iter().map(|field| field.build(leaf));
                fields.collect::<Result<_, E>>().map(Value::tuple)
            }
        })
    }

    /// Shows `visitor` each leaf of `value`, in order, with its ordinal.
    pub fn visit<E>(
        &self,
        value: &Value,
        visitor: &mut dyn FnMut(&Leaf, usize, &Value) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut ordinal = 0..;
        each_element(value, &mut |element| match (&self.element, element) {
            (Element::Tuple(shapes), Value::Tuple(fields)) => (shapes.iter().zip(fields.iter()))
                .try_for_each(|(shape, field)| shape.visit(field, visitor)),
            (Element::Tuple(_), _) => Ok(()),
            (Element::Leaf(leaf), _) => visitor(leaf, ordinal.next().unwrap_or(0), element),
        })
    }

    /// The names of the scalars of the variable `name`, with the last index fastest.
    pub fn names(&self, name: &str) -> Vec<String> {
        if self.count() == 0 {
            return Vec::new();
        }
        let sizes = self.sizes();
        let own = (0..sizes.iter().product()).map(|ordinal| element_name(name, &sizes, ordinal));
        let Element::Tuple(fields) = &self.element else { return own.collect() };
        let of_tuple = |tuple: String| {
            fields.iter().zip(1..).flat_map(move |(field, k)| field.names(&format!("{tuple}.{k}")))
        };
        own.flat_map(of_tuple).collect()
    }
}

/// `name[i,j]`, for the element at `ordinal` of a container of these `sizes`.
pub fn element_name(name: &str, sizes: &[usize], ordinal: usize) -> String {
    let mut text = String::from(name);
    for (depth, size) in sizes.iter().enumerate() {
        let index = ordinal / sizes[depth + 1..].iter().product::<usize>() % size + 1;
        let _ = write!(text, "{}{index}", if depth == 0 { '[' } else { ',' });
    }
    if sizes.is_empty() { text } else { text + "]" }
}

fn repeated(element: Value, dimensions: &[usize]) -> Value {
    dimensions.iter().rev().fold(element, |element, &size| Value::array(vec![element; size]))
}

/// An array of these `dimensions`, whose elements are made from their ordinals.
pub fn nest<E>(
    dimensions: &[usize],
    outer: usize,
    element: &mut impl FnMut(usize) -> Result<Value, E>,
) -> Result<Value, E> {
    let Some((&size, inner)) = dimensions.split_first() else { return element(outer) };
    let mut items = Vec::with_capacity(size);
    for index in 0..size {
        items.push(nest(inner, outer * size + index, element)?);
    }
    Ok(Value::array(items))
}

fn each_element<E>(
    value: &Value,
    visit: &mut impl FnMut(&Value) -> Result<(), E>,
) -> Result<(), E> {
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| each_element(item, visit)),
        element => visit(element),
    }
}
