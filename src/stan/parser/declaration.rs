//! Types, with and without sizes, and the declarations of variables.

use std::sync::Arc;

use super::expression::Precedence;
use super::scope::Context;
use super::typing::{bounded, promote};
use super::{Parser, complex_refusal};
use crate::model::constraint::{MatrixConstraint, VectorConstraint};
use crate::stan::ast::{Base, Declaration, Expr, Limits, SizedType, Statement, StatementKind};
use crate::stan::lexer::Token;
use crate::stan::source::{Checked, Fault, Span};
use crate::stan::types::Type;

/// The most dimensions that an array may have.
const MAX_DIMENSIONS: usize = 32;

const PLAIN: [&str; 7] = ["int", "real", "vector", "row_vector", "matrix", "array", "tuple"];
const COMPLEX: [&str; 4] = ["complex", "complex_vector", "complex_row_vector", "complex_matrix"];

fn vector_constraint(word: &str) -> Option<VectorConstraint> {
    Some(match word {
        "ordered" => VectorConstraint::Ordered,
        "positive_ordered" => VectorConstraint::PositiveOrdered,
        "simplex" => VectorConstraint::Simplex,
        "unit_vector" => VectorConstraint::UnitVector,
        "sum_to_zero_vector" => VectorConstraint::SumToZero,
        _ => return None,
    })
}

fn matrix_constraint(word: &str) -> Option<MatrixConstraint> {
    Some(match word {
        "sum_to_zero_matrix" => MatrixConstraint::SumToZero,
        "row_stochastic_matrix" => MatrixConstraint::RowStochastic,
        "column_stochastic_matrix" => MatrixConstraint::ColumnStochastic,
        "cholesky_factor_corr" => MatrixConstraint::CholeskyCorrelation,
        "cholesky_factor_cov" => MatrixConstraint::CholeskyCovariance,
        "corr_matrix" => MatrixConstraint::Correlation,
        "cov_matrix" => MatrixConstraint::Covariance,
        _ => return None,
    })
}

/// Whether `word` starts a type.
pub fn is_type(word: &str) -> bool {
    PLAIN.contains(&word)
        || COMPLEX.contains(&word)
        || vector_constraint(word).is_some()
        || matrix_constraint(word).is_some()
}

impl Parser<'_> {
    /// Appends a statement to `block` for each variable of one declaration.
    pub(super) fn declaration(&mut self, top: bool, block: &mut Vec<Statement>) -> Checked<()> {
        let (first, start) = (self.at, self.peek().span);
        let sized = Arc::new(self.sized_type(top, 0)?);
        let (element, ty) = (&self.tokens[first..self.at], bounded(sized.ty(), self.since(start))?);
        let continuous =
            matches!(self.context, Context::Parameters | Context::TransformedParameters);
        if top && continuous && ty.contains(&|part| *part == Type::Int) {
            let remedy = "declare it real, or sum over its values with `log_sum_exp`";
            return Err(self.since(start).fault("a parameter cannot be an int", remedy));
        }
        loop {
            let name = self.new_name()?;
            if self.sees("[") {
                return Err(self.old_array(element, name));
            }
            let (span, slot) = (self.since(start), self.scope.len());
            let initial = if self.sees("=") { Some(self.initial(name, &ty)?) } else { None };
            self.scope.declare(name, ty.clone(), Some(self.context))?;
            let (name, sized) = (name.text.clone(), sized.clone());
            let declaration = Declaration { name, span, slot, sized, initial };
            block.push(Statement { kind: StatementKind::Declare(Box::new(declaration)), span });
            if !self.eat(",") {
                return self.refuse_arrow().and_then(|()| self.expect(";"));
            }
        }
    }

    fn initial(&mut self, name: &Token, ty: &Type) -> Checked<Expr> {
        let equals = self.advance().span;
        if matches!(self.context, Context::Data | Context::Parameters) {
            return Err(equals.fault(
                format!("`{}` cannot be given a value in this block", name.text),
                "move it to `transformed data` or `transformed parameters`",
            ));
        }
        promote(self.expression()?, ty, &format!("`{}`", name.text))
    }

    /// The fault for `real x[N]`, where `element` is the type and the bracket comes next.
    fn old_array(&self, element: &[Token], name: &Token) -> Box<Fault> {
        let spell = |tokens: &[Token]| {
            tokens.iter().map(|token| &*token.text).collect::<String>().replace(',', ", ")
        };
        let mut open = 0;
        let sizes = self.tokens[self.at..].split_inclusive(|token| {
            open += i32::from(&*token.text == "[") - i32::from(&*token.text == "]");
            open == 0 || &*token.text == ";"
        });
        let sizes = sizes.map(spell).next().unwrap_or_default();
        name.span.fault(
            format!("`{}` is declared in the old array syntax, which Stan has dropped", name.text),
            format!("write `array{sizes} {} {}`", spell(element), name.text),
        )
    }

    /// A type with sizes, inside an array of `dimensions`. Only at the `top` may it be constrained.
    fn sized_type(&mut self, top: bool, dimensions: usize) -> Checked<SizedType> {
        let token = self.peek();
        let word = &*token.text;
        if !is_type(word) || (word == "array" && dimensions > 0) {
            return Err(self.unexpected("a type", "write one such as `real` or `vector[N]`"));
        }
        self.advance();
        let constrained = self.sees("<") || !PLAIN.contains(&word);
        if COMPLEX.contains(&word) {
            return Err(complex_refusal(token.span));
        } else if constrained && !top {
            let remedy = "declare it with no constraint, or at the top of another block";
            return Err(token.span.fault("a local variable cannot be constrained", remedy));
        }
        if let Some(constraint) = vector_constraint(word) {
            let [length] = self.sizes(token, top)?;
            return Ok(SizedType::Vector(constraint, length));
        }
        if let Some(constraint) = matrix_constraint(word) {
            return self.constrained_matrix(token, constraint);
        }
        match word {
            "array" => {
                let sizes = self.size_list(top)?;
                if !(1..=MAX_DIMENSIONS).contains(&sizes.len()) {
                    return Err(wrong_dimensions(self.since(token.span)));
                }
                let element = self.sized_type(top, sizes.len())?;
                let wrap = |element, size| SizedType::Array(size, Box::new(element));
                let array = sizes.into_iter().rev().fold(element, wrap);
                bounded(array.ty(), token.span).map(|_| array)
            }
            "tuple" => self.fields(|parser| parser.sized_type(top, 0)).map(SizedType::Tuple),
            _ => self.plain_type(token, top, dimensions),
        }
    }

    fn constrained_matrix(&mut self, token: &Token, kind: MatrixConstraint) -> Checked<SizedType> {
        use MatrixConstraint::{CholeskyCorrelation, CholeskyCovariance, Correlation, Covariance};
        let square = matches!(kind, CholeskyCorrelation | Correlation | Covariance);
        match &self.size_list(true)?[..] {
            [size] if square || kind == CholeskyCovariance => {
                Ok(SizedType::Matrix(kind, size.clone(), size.clone()))
            }
            [rows, cols] if !square => Ok(SizedType::Matrix(kind, rows.clone(), cols.clone())),
            _ => Err(wrong_sizes(token, if square { 1 } else { 2 })),
        }
    }

    fn plain_type(&mut self, token: &Token, top: bool, dimensions: usize) -> Checked<SizedType> {
        let limits = self.limits()?;
        let base = match &*token.text {
            "int" => Base::Int,
            "real" => Base::Real,
            "vector" => self.sizes(token, top).map(|[length]| Base::Vector(length))?,
            "row_vector" => self.sizes(token, top).map(|[length]| Base::RowVector(length))?,
            _ => self.sizes(token, top).map(|[rows, cols]| Base::Matrix(rows, cols))?,
        };
        let element = SizedType::Plain(base.clone(), Limits::None).ty();
        if element == Type::Int && matches!(limits, Limits::Affine(_)) {
            let remedy = "declare it real";
            return Err(token.span.fault("an int cannot have an offset or a multiplier", remedy));
        }
        if let Limits::Bounds(pair) | Limits::Affine(pair) = &limits {
            let scalar = if element == Type::Int { Type::Int } else { Type::Real };
            let allowed = [scalar, element.clone(), element.in_array(dimensions)];
            let fits = |limit: &Expr| allowed.iter().any(|ty| limit.ty.promotions(ty).is_some());
            if let Some(limit) = pair.iter().flatten().find(|limit| !fits(limit)) {
                return Err(limit.span.fault(
                    format!("{} cannot constrain a variable of type {}", limit.ty, allowed[2]),
                    format!("give one {}, or a value of the variable's own type", allowed[0]),
                ));
            }
        }
        Ok(SizedType::Plain(base, limits))
    }

    fn limits(&mut self) -> Checked<Limits> {
        if !self.eat("<") {
            return Ok(Limits::None);
        }
        let affine = self.sees("offset") || self.sees("multiplier");
        let keys = if affine { ["offset", "multiplier"] } else { ["lower", "upper"] };
        let mut pair = Box::new([None, None]);
        loop {
            let Some(which) = (0..2).find(|&k| pair[k].is_none() && self.sees(keys[k])) else {
                let remedy = "write `<lower=a, upper=b>` or `<offset=m, multiplier=s>`";
                return Err(self.unexpected(&format!("`{}` or `{}`", keys[0], keys[1]), remedy));
            };
            self.advance();
            self.expect("=")?;
            pair[which] = Some(self.operation(Precedence::Sum)?);
            if !self.eat(",") {
                self.expect(">")?;
                return Ok(if affine { Limits::Affine(pair) } else { Limits::Bounds(pair) });
            }
        }
    }

    fn sizes<const N: usize>(&mut self, token: &Token, top: bool) -> Checked<[Expr; N]> {
        self.size_list(top)?.try_into().map_err(|_| wrong_sizes(token, N))
    }

    fn size_list(&mut self, top: bool) -> Checked<Vec<Expr>> {
        self.expect("[")?;
        self.in_top_level_size = top;
        let sizes = self.list("]", |parser| promote(parser.expression()?, &Type::Int, "a size"));
        self.in_top_level_size = false;
        sizes
    }

    /// The parenthesised fields of a tuple type.
    fn fields<T>(&mut self, mut field: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        self.expect("(")?;
        let mut fields = vec![self.nested(&mut field)?];
        self.expect(",")?;
        fields.extend(self.list(")", |parser| parser.nested(&mut field))?);
        Ok(fields)
    }

    /// The type of a function's argument or result.
    pub(super) fn unsized_type(&mut self) -> Checked<Type> {
        let start = self.peek().span;
        let dimensions = if self.eat("array") { self.unsized_dimensions()? } else { 0 };
        let element = match &*self.advance().text {
            "int" => Type::Int,
            "real" => Type::Real,
            "vector" => Type::Vector,
            "row_vector" => Type::RowVector,
            "matrix" => Type::Matrix,
            "tuple" => Type::Tuple(self.fields(Self::unsized_type)?.into()),
            word if COMPLEX.contains(&word) => return Err(complex_refusal(self.previous())),
            _ => {
                let remedy = "write one with no sizes or constraints, such as `array[] real`";
                return Err(self.previous().fault("expected a type", remedy));
            }
        };
        if self.sees("[") {
            let new = element.in_array(self.unsized_dimensions()?);
            let cause = "this is the old array syntax, which Stan has dropped";
            return Err(self.since(start).fault(cause, format!("write `{new}`")));
        }
        bounded(element.in_array(dimensions), self.since(start))
    }

    fn unsized_dimensions(&mut self) -> Checked<usize> {
        self.expect("[")?;
        let mut dimensions = 1;
        while self.eat(",") {
            dimensions += 1;
        }
        if !self.eat("]") {
            return Err(self.unexpected("`]`", "a function's arguments and result have no sizes"));
        }
        if dimensions > MAX_DIMENSIONS {
            return Err(wrong_dimensions(self.previous()));
        }
        Ok(dimensions)
    }
}

fn wrong_sizes(token: &Token, count: usize) -> Box<Fault> {
    let (count, sizes) = if count == 1 { ("one size", "N") } else { ("two sizes", "M, N") };
    let name = &token.text;
    token.span.fault(format!("`{name}` takes {count}"), format!("write `{name}[{sizes}]`"))
}

fn wrong_dimensions(span: Span) -> Box<Fault> {
    let cause = format!("an array must have from 1 to {MAX_DIMENSIONS} dimensions");
    span.fault(cause, "write `array[N] real` or `array[M, N] real`, for example")
}
