//! A checked program: each expression has a type, and each name is resolved.
//!
//! Variables live on a stack. A [`Slot`] counts from the first argument of the function, or from
//! the first data variable, and a declaration pushes the next one.

use std::sync::Arc;

use super::library::Builtin;
use super::priors::Prior;
use super::source::Span;
use super::types::Type;
use crate::model::constraint::{MatrixConstraint, VectorConstraint};

pub type Slot = usize;

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub data: Vec<Statement>,
    pub transformed_data: Vec<Statement>,
    pub parameters: Vec<Statement>,
    pub transformed_parameters: Vec<Statement>,
    pub model: Vec<Statement>,
    pub generated_quantities: Vec<Statement>,
    /// Whether `target()` appears anywhere.
    pub reads_target: bool,
    pub priors: Vec<Prior>,
}

/// The declarations at the top level of `block`.
pub fn declarations(block: &[Statement]) -> impl Iterator<Item = &Declaration> {
    block.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Declare(declaration) => Some(&**declaration),
        _ => None,
    })
}

pub struct Function {
    pub name: Arc<str>,
    pub span: Span,
    pub arguments: Vec<Type>,
    pub result: Type,
    pub body: Vec<Statement>,
}

impl Function {
    pub fn returns_nothing(&self) -> bool {
        self.result == Type::Void
    }
}

pub struct Declaration {
    pub name: Arc<str>,
    pub span: Span,
    pub slot: Slot,
    pub sized: Arc<SizedType>,
    pub initial: Option<Expr>,
}

/// A type as a declaration gives it, with sizes and constraints.
#[derive(Clone)]
pub enum SizedType {
    /// A type whose numbers are constrained one by one.
    Plain(Base, Limits),
    Vector(VectorConstraint, Expr),
    Matrix(MatrixConstraint, Expr, Expr),
    Array(Expr, Box<SizedType>),
    Tuple(Vec<SizedType>),
}

#[derive(Clone)]
pub enum Base {
    Int,
    Real,
    Vector(Expr),
    RowVector(Expr),
    Matrix(Expr, Expr),
}

#[derive(Clone)]
pub enum Limits {
    None,
    /// `lower` and `upper`.
    Bounds(Box<[Option<Expr>; 2]>),
    /// `offset` and `multiplier`.
    Affine(Box<[Option<Expr>; 2]>),
}

impl SizedType {
    pub fn ty(&self) -> Type {
        match self {
            Self::Plain(Base::Int, _) => Type::Int,
            Self::Plain(Base::Real, _) => Type::Real,
            Self::Plain(Base::Vector(_), _) | Self::Vector(..) => Type::Vector,
            Self::Plain(Base::RowVector(_), _) => Type::RowVector,
            Self::Plain(Base::Matrix(..), _) | Self::Matrix(..) => Type::Matrix,
            Self::Array(_, element) => element.ty().in_array(1),
            Self::Tuple(fields) => Type::Tuple(fields.iter().map(Self::ty).collect()),
        }
    }
}

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub enum StatementKind {
    Declare(Box<Declaration>),
    Assign(Destination, Expr),
    /// `target +=` or `jacobian +=`.
    Increment(Expr),
    Truncated(Box<Truncated>),
    /// A call of a `void` function.
    Call(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    While(Expr, Vec<Statement>),
    For(Expr, Expr, Vec<Statement>),
    Foreach(Expr, Vec<Statement>),
    Block(Vec<Statement>),
    Break,
    Continue,
    Return(Option<Expr>),
    Print(Vec<Printable>),
    /// `reject` or `fatal_error`.
    Reject(Vec<Printable>),
}

/// The left side of an assignment.
pub enum Destination {
    Variable { name: Arc<str>, slot: Slot, indices: Vec<Index> },
    Unpack(Vec<Destination>),
}

/// `y ~ law(...) T[lower, upper]`.
pub struct Truncated {
    /// The variate, then the law's parameters.
    pub arguments: Vec<Expr>,
    pub density: Callee,
    pub discrete: bool,
    pub lower: Option<Expr>,
    pub upper: Option<Expr>,
    /// The law's `_lcdf`, or its `_lccdf` if there is only a lower bound.
    pub tail: Callee,
}

pub enum Printable {
    Text(String),
    Value(Expr),
}

#[derive(Clone)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub ty: Type,
    pub span: Span,
    /// The depth of the tree.
    pub height: usize,
}

#[derive(Clone)]
pub enum ExprKind {
    Int(i32),
    Real(f64),
    Variable(Arc<str>, Slot),
    /// The operand, converted to the type of this expression.
    Promote(Expr),
    Not(Expr),
    /// Minus, on a scalar.
    Negate(Expr),
    /// An operator on two scalars. On containers an operator is a `Call`.
    Binary(Operator, Expr, Expr),
    /// Also `&&` and `||`.
    Conditional(Expr, Expr, Expr),
    Index(Expr, Vec<Index>),
    Call(Callee, Vec<Expr>),
    /// The partial-sum function, and its arguments without `start` and `end`.
    ReduceSum(usize, Vec<Expr>),
    MapRect(usize, Vec<Expr>),
    Array(Vec<Expr>),
    /// `[a, b]`: a row vector of scalars, or a matrix of row vectors.
    Row(Vec<Expr>),
    Tuple(Vec<Expr>),
    Target,
}

#[derive(Clone)]
pub enum Callee {
    Builtin {
        function: Builtin,
        cost: Cost,
    },
    /// A built-in `_jacobian` function, which gives a value and a term for the density.
    Transform {
        function: Builtin,
        cost: Cost,
    },
    /// A position in [`Program::functions`].
    User(usize),
}

/// How the work of a built-in function grows with its arguments.
#[derive(Clone, Copy)]
pub enum Cost {
    /// It reads only a part of an argument, or only its size.
    Partial,
    Linear,
    /// That of `*`.
    Product,
    /// It factorises a matrix, or multiplies one by itself.
    Cubic,
    /// The same, where the matrix may be given as its size and a vector of its lower triangle.
    Packed,
}

#[derive(Clone)]
pub enum Index {
    /// An `int`, an array of them, or the number of a tuple's field.
    At(Expr),
    Range(Option<Expr>, Option<Expr>),
}

/// An operator on two scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Add,
    Subtract,
    Multiply,
    /// Between ints it rounds towards zero.
    Divide,
    Modulo,
}
