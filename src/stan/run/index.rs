//! Reading and writing parts of containers.

use std::sync::Arc;

use super::Machine;
use super::expression::{known_int, mismatch, too_large};
use crate::ir::Real;
use crate::model::Matrix;
use crate::stan::ast::{Destination, Expr, ExprKind, Index};
use crate::stan::source::{Checked, Fault, Span};
use crate::stan::types::Type;
use crate::stan::value::{MAX_ELEMENTS, Value};

/// An evaluated index, counting from 1.
#[derive(Clone)]
pub enum Pick {
    One(i32),
    /// Both ends are included. The last is the container's own unless it is given.
    Range(i32, Option<i32>),
    Many(Arc<[i32]>),
    /// One index that differs between draws. `lookup` replaces it before it is applied.
    Varying(Real),
}

const ALL: Pick = Pick::Range(1, None);

/// Why indices or an assigned value do not suit a container.
#[derive(Debug)]
pub enum Misfit {
    Outside {
        index: i32,
        size: usize,
    },
    Sizes {
        place: Vec<usize>,
        value: Vec<usize>,
    },
    /// Only a value whose type is unknown until it is computed gets as far as this.
    TooManyIndices,
    TooLarge,
}

type Fitted<T> = Result<T, Box<Misfit>>;

impl Misfit {
    #[cold]
    fn fault(self, name: Option<&str>, span: Span) -> Box<Fault> {
        let name = name.map_or("this value".into(), |name| format!("`{name}`"));
        match self {
            Self::Outside { index: i32::MIN, .. } => span.fault(
                format!("an index into {name} has not been given a value"),
                "assign the int before this line",
            ),
            Self::Outside { index, size } => span.fault(
                format!("index {index} is out of range for {name}, whose size there is {size}"),
                "indices count from 1 to the size: check the data and the bounds of loops",
            ),
            Self::Sizes { place, value } => wrong_sizes(&name, &place, &value, span),
            Self::TooManyIndices => span.fault(
                format!("there are too many indices for {name}"),
                "give at most one for each dimension",
            ),
            Self::TooLarge => too_large(span),
        }
    }
}

pub fn wrong_sizes(name: &str, place: &[usize], value: &[usize], span: Span) -> Box<Fault> {
    let cause = if place == value {
        format!("a tuple assigned to {name} has a field of the wrong size")
    } else {
        format!("a value of size {value:?} is assigned to {name}, whose size there is {place:?}")
    };
    span.fault(cause, "make the two sizes agree")
}

#[inline]
fn offset(index: i32, size: usize) -> Fitted<usize> {
    let offset = (index as usize).wrapping_sub(1);
    if offset < size { Ok(offset) } else { Err(Box::new(Misfit::Outside { index, size })) }
}

impl Pick {
    /// The positions picked from a dimension of this `size`, counting from 0.
    fn offsets(&self, size: usize) -> Fitted<Vec<usize>> {
        match *self {
            Self::One(index) => Ok(vec![offset(index, size)?]),
            Self::Range(first, last) => match last.unwrap_or(size as i32) {
                last if last < first => Ok(Vec::new()),
                last => Ok((offset(first, size)?..=offset(last, size)?).collect()),
            },
            Self::Many(ref indices) => indices.iter().map(|&index| offset(index, size)).collect(),
            Self::Varying(_) => unreachable!("a varying index is replaced by known ones"),
        }
    }
}

fn within_limit(count: usize, each: usize) -> Fitted<()> {
    if count.saturating_mul(each) > MAX_ELEMENTS { Err(Box::new(Misfit::TooLarge)) } else { Ok(()) }
}

pub fn read(value: &Value, picks: &[Pick]) -> Fitted<Value> {
    use Pick::One;
    let gather = |elements: &[Real], pick: &Pick| -> Fitted<Vec<Real>> {
        Ok(pick.offsets(elements.len())?.into_iter().map(|k| elements[k]).collect())
    };
    Ok(match (value, picks) {
        (_, []) => value.clone(),
        (Value::Array(items) | Value::Tuple(items), [One(i), rest @ ..]) => {
            return read(&items[offset(*i, items.len())?], rest);
        }
        (Value::Vector(x) | Value::RowVector(x), [One(i)]) => x[offset(*i, x.len())?].into(),
        (Value::Matrix(m), [One(i), One(j)]) => {
            m[(offset(*i, m.rows())?, offset(*j, m.cols())?)].into()
        }
        (Value::Array(items), [pick, rest @ ..]) => {
            let offsets = pick.offsets(items.len())?;
            let parts = offsets.iter().map(|&k| {
                let part = read(&items[k], rest)?;
                within_limit(offsets.len(), part.extent()).map(|()| part)
            });
            Value::array(parts.collect::<Fitted<_>>()?)
        }
        (Value::Vector(x), [pick]) => Value::vector(gather(x, pick)?),
        (Value::RowVector(x), [pick]) => Value::row_vector(gather(x, pick)?),
        (Value::Matrix(m), [One(i)]) => Value::row_vector(m.row(offset(*i, m.rows())?).to_vec()),
        (Value::Matrix(m), [One(i), cols]) => {
            Value::row_vector(gather(m.row(offset(*i, m.rows())?), cols)?)
        }
        (Value::Matrix(m), [rows, One(j)]) => {
            let j = offset(*j, m.cols())?;
            Value::vector(rows.offsets(m.rows())?.into_iter().map(|i| m[(i, j)]).collect())
        }
        (Value::Matrix(m), [_] | [_, _]) => {
            let (rows, cols) = submatrix(m, picks)?;
            Value::matrix(Matrix::from_fn(rows.len(), cols.len(), |i, j| m[(rows[i], cols[j])]))
        }
        _ => return Err(Box::new(Misfit::TooManyIndices)),
    })
}

fn submatrix(matrix: &Matrix, picks: &[Pick]) -> Fitted<(Vec<usize>, Vec<usize>)> {
    let rows = picks[0].offsets(matrix.rows())?;
    let cols = picks.get(1).unwrap_or(&ALL).offsets(matrix.cols())?;
    within_limit(rows.len(), cols.len()).map(|()| (rows, cols))
}

pub fn write(place: &mut Value, picks: &[Pick], value: Value) -> Fitted<()> {
    use Pick::One;
    let misfit = |place: Vec<usize>| Box::new(Misfit::Sizes { place, value: value.sizes() });
    match (place, picks, &value) {
        (place, [], _) if place.same_sizes(&value) => *place = value,
        (place, [], _) => return Err(misfit(place.sizes())),
        (Value::Array(items) | Value::Tuple(items), [One(i), rest @ ..], _) => {
            let i = offset(*i, items.len())?;
            write(&mut Arc::make_mut(items)[i], rest, value)?;
        }
        (Value::Vector(x) | Value::RowVector(x), [One(i)], &Value::Real(number)) => {
            let i = offset(*i, x.len())?;
            Arc::make_mut(x)[i] = number;
        }
        (Value::Matrix(m), [One(i), One(j)], &Value::Real(number)) => {
            let at = (offset(*i, m.rows())?, offset(*j, m.cols())?);
            Arc::make_mut(m)[at] = number;
        }
        (Value::Array(items), [pick, rest @ ..], Value::Array(parts)) => {
            let offsets = pick.offsets(items.len())?;
            if offsets.len() != parts.len() {
                return Err(misfit(vec![offsets.len()]));
            }
            let items = Arc::make_mut(items);
            for (k, part) in offsets.into_iter().zip(parts.iter()) {
                write(&mut items[k], rest, part.clone())?;
            }
        }
        (Value::Vector(x) | Value::RowVector(x), [pick], _) => {
            let offsets = pick.offsets(x.len())?;
            if value.sizes() != [offsets.len()] {
                return Err(misfit(vec![offsets.len()]));
            }
            let x = Arc::make_mut(x);
            offsets.into_iter().zip(value.numbers()).for_each(|(k, number)| x[k] = number);
        }
        (Value::Matrix(m), [_] | [_, _], _) => {
            let (rows, cols) = submatrix(m, picks)?;
            let sizes = match picks {
                [One(_), ..] => vec![cols.len()],
                [_, One(_)] => vec![rows.len()],
                _ => vec![rows.len(), cols.len()],
            };
            if value.sizes() != sizes {
                return Err(misfit(sizes));
            }
            let m = Arc::make_mut(m);
            let places = rows.iter().flat_map(|&i| cols.iter().map(move |&j| (i, j)));
            places.zip(value.numbers()).for_each(|(at, number)| m[at] = number);
        }
        _ => return Err(Box::new(Misfit::TooManyIndices)),
    }
    Ok(())
}

/// How many elements a write at `picks` must first copy, because another value shares them.
fn copied_by_write(place: &Value, picks: &[Pick]) -> usize {
    let shared = |holders: usize, length: usize| if holders > 1 { length } else { 0 };
    match (place, picks) {
        (_, []) | (Value::Int(_) | Value::Real(_), _) => 0,
        (Value::Vector(x) | Value::RowVector(x), _) => shared(Arc::strong_count(x), x.len()),
        (Value::Matrix(m), _) => shared(Arc::strong_count(m), m.elements().len()),
        (Value::Array(items) | Value::Tuple(items), [Pick::One(i), rest @ ..])
            if Arc::strong_count(items) == 1 =>
        {
            offset(*i, items.len()).map_or(0, |i| copied_by_write(&items[i], rest))
        }
        (Value::Array(items) | Value::Tuple(items), _) => {
            shared(Arc::strong_count(items), items.len() + items.first().map_or(0, Value::extent))
        }
    }
}

impl Machine<'_> {
    /// Evaluates `indices` onto the stack of picks, and returns where they start.
    #[inline]
    fn push_picks(&mut self, indices: &[Index]) -> Checked<usize> {
        const ROLE: &str = "an index";
        let start = self.picks.len();
        for index in indices {
            let pick = match index {
                Index::At(at) => match self.evaluate(at)? {
                    Value::Array(items) => {
                        self.work += items.len();
                        let indices = items.iter().map(|item| known_int(item, ROLE, at.span));
                        Pick::Many(indices.collect::<Checked<_>>()?)
                    }
                    Value::Real(index) if self.draws.is_some() && index.value().is_none() => {
                        Pick::Varying(index)
                    }
                    one => Pick::One(known_int(&one, ROLE, at.span)?),
                },
                Index::Range(first, last) => {
                    let mut end = |end: &Option<Expr>| end.as_ref().map(|end| self.int(end, ROLE));
                    Pick::Range(end(first).transpose()?.unwrap_or(1), end(last).transpose()?)
                }
            };
            self.picks.push(pick);
        }
        Ok(start)
    }

    pub(super) fn index(&mut self, base: &Expr, indices: &[Index], span: Span) -> Checked<Value> {
        let start = self.push_picks(indices)?;
        if self.picks_vary(start) {
            let container = self.evaluate(base)?;
            return self.read_varying(&container, start, span);
        }
        let part = match &*base.kind {
            ExprKind::Variable(name, slot) => read(self.variable(*slot), &self.picks[start..])
                .map_err(|misfit| misfit.fault(Some(name), span)),
            _ => read(&self.evaluate(base)?, &self.picks[start..])
                .map_err(|misfit| misfit.fault(None, span)),
        }?;
        self.picks.truncate(start);
        if part.scalar().is_none() {
            self.spend(part.extent(), span)?;
        }
        Ok(part)
    }

    pub(super) fn assign(&mut self, to: &Destination, value: Value, span: Span) -> Checked<()> {
        match (to, value) {
            (Destination::Variable { name, slot, indices }, value) => {
                let start = self.push_picks(indices)?;
                let position = self.base + slot - self.shared.len();
                if self.picks_vary(start) {
                    return self.write_varying(position, start, &value, span);
                }
                let picks = &self.picks[start..];
                if !picks.is_empty() {
                    self.work += value.extent() + copied_by_write(&self.stack[position], picks);
                }
                self.journal.note(&self.stack, position, picks);
                write(&mut self.stack[position], picks, value)
                    .map_err(|misfit| misfit.fault(Some(name), span))?;
                self.picks.truncate(start);
                Ok(())
            }
            (Destination::Unpack(parts), Value::Tuple(fields)) => (parts.iter().zip(fields.iter()))
                .try_for_each(|(part, field)| self.assign(part, field.clone(), span)),
            (Destination::Unpack(parts), other) => {
                Err(mismatch(&other, &Type::Tuple(vec![Type::Unknown; parts.len()].into()), span))
            }
        }
    }
}
