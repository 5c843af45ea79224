//! Reducing a sum of squares to its sufficient statistics.
//!
//! Where each row squares a linear form aᵢ·v, with data aᵢ and values v that many rows share, the sum
//! is ‖Av‖² = ‖Rv‖² for the triangle R of A's QR decomposition. R has a row for each column of A,
//! however many rows A has. Unlike AᵀA it keeps A's condition number, so f32 can bear it.
//!
//! Rows that gather different values, such as their group's intercept, are reduced group by group.
//! What is then left of each group involves only what all share, and is reduced once more.

use faer::{Mat, MatRef};
use rustc_hash::FxHashMap;

use super::body::{Body, needed};
use super::op::Op;
use super::program::{Address, Effect, Instr, Matrix, Stage, Table, Value};
use super::terms::body_summands;

/// The most leaves of a linear form, which bounds the work on a body that reuses its sums.
const MOST_LEAVES: usize = 64;

/// Rows are folded into the triangle this many at a time, so that they stay in cache.
const CHUNK: usize = 2048;

/// The stages, with each sum of squares that has at least twice the rows it needs made short.
pub fn reduce(stages: Vec<Stage>) -> Vec<Stage> {
    let reduce = |stage| match &stage {
        Stage::Map(table) => match split(table) {
            Some(tables) => tables.into_iter().map(Stage::Map).collect(),
            None => vec![stage],
        },
        _ => vec![stage],
    };
    stages.into_iter().flat_map(reduce).collect()
}

/// Short tables for the squares in a table's sum, and one for its other summands.
fn split(table: &Table) -> Option<Vec<Table>> {
    let [Effect::Add(total @ Address::Fixed(_), sum)] = &table.effects[..] else { return None };
    let (mut tables, mut body, mut rest) = (Vec::new(), Body::of(table), None);
    for (value, weight) in body_summands(&table.body, *sum) {
        let squares = match table.body[value] {
            Instr::Apply(Op::Square | Op::Mul, a, b) if a == b => Squares::new(table, a),
            _ => None,
        };
        match squares.and_then(|squares| squares.tables(weight, total)) {
            Some(short) => tables.extend(short),
            None => {
                let scaled = body.scale(value, weight);
                body.accumulate(&mut rest, scaled);
            }
        }
    }
    let effects = Vec::from_iter(rest.map(|rest| Effect::Add(total.clone(), rest)));
    (!tables.is_empty())
        .then(|| tables.into_iter().chain([body.finish(effects, table.site)]).collect())
}

/// An expression that is linear in a row's data. An *atom* is a value that involves no data.
enum Form {
    Sum(Box<Form>, Box<Form>),
    /// Multiplied or divided by an atom.
    Scaled(Op, Box<Form>, Value),
    /// An index into `Squares::leaves`.
    Leaf(usize),
}

/// A constant, an atom or a `Dot`, times a factor for each row.
struct Leaf {
    value: Value,
    factors: Vec<f64>,
    /// Whether it or one of its scales gathers, and so differs from group to group.
    gathers: bool,
    /// Its columns of A.
    first: usize,
    width: usize,
}

struct Squares<'a> {
    table: &'a Table,
    root: Value,
    has_data: Vec<bool>,
    gathers: Vec<bool>,
    leaves: Vec<Leaf>,
}

/// Some rows of R, each with a row of the table that gathers the same values.
#[derive(Default)]
struct Rows {
    sources: Vec<usize>,
    values: Vec<f64>,
}

impl<'a> Squares<'a> {
    fn new(table: &'a Table, root: Value) -> Option<Self> {
        let has_data = table.reaches(|instr| matches!(instr, Instr::Data(_) | Instr::Dot(..)));
        let gathers = table.reaches(|instr| instr.address().is_some_and(Address::varies));
        (table.rows >= 8).then_some(Self { table, root, has_data, gathers, leaves: Vec::new() })
    }

    /// The tables that add `weight` times the sum to `total`, if the form is linear and they are short.
    fn tables(mut self, weight: f64, total: &Address) -> Option<Vec<Table>> {
        let form = self.form(self.root, vec![1.0; self.table.rows], false)?;
        let (own, width) = self.place_columns();
        let groups = self.groups();
        let kept = groups.iter().map(|group| group.len().min(own)).sum::<usize>() + width - own;
        if 2 * kept > self.table.rows {
            return None;
        }
        let [mut each, mut pool, mut shared, mut last] = std::array::from_fn(|_| Rows::default());
        for group in &groups {
            let triangle = triangle(group.len(), width, |row, into| self.fill(group[row], into))?;
            for (index, row) in triangle.row_iter().enumerate() {
                if index < own { &mut each } else { &mut pool }.push(group[0], row.iter());
            }
        }
        let pooled = |row: usize, into: &mut [f64]| {
            into.copy_from_slice(&pool.values[row * width + own..][..width - own]);
        };
        // The last row is the residual. On its own it needs no slots, or is even a constant.
        for (index, row) in
            triangle(pool.sources.len(), width - own, pooled)?.row_iter().enumerate()
        {
            let zeros = std::iter::repeat_n(&0.0, own);
            if own + index + 1 < width { &mut shared } else { &mut last }
                .push(0, zeros.chain(row.iter()));
        }
        let table = |rows: Rows| {
            let mut body = Body::new(rows.sources.len(), true);
            let atoms = body.copy_rows(self.table, &rows.sources);
            let form = self.emit(&form, &rows, &atoms, &mut body)?;
            let square = body.unary(Op::Square, form);
            let effects = vec![Effect::Add(total.clone(), body.scale(square, weight))];
            Some(body.finish(effects, self.table.site))
        };
        let parts = [each, shared, last].into_iter().filter(|rows| !rows.sources.is_empty());
        Some(parts.filter_map(table).collect()).filter(|tables: &Vec<_>| !tables.is_empty())
    }

    /// `value` times `factors`, as a form.
    fn form(&mut self, value: Value, mut factors: Vec<f64>, gathers: bool) -> Option<Form> {
        let body = &self.table.body;
        let (op, a, b) = match body[value] {
            Instr::Apply(op, a, b) if self.has_data[value] => (op, a, b),
            _ => {
                let width =
                    if let Instr::Dot(matrix, _) = &body[value] { matrix.columns } else { 1 };
                let gathers = gathers || self.gathers[value];
                self.leaves.push(Leaf { value, factors, gathers, first: 0, width });
                return (self.leaves.len() <= MOST_LEAVES)
                    .then(|| Form::Leaf(self.leaves.len() - 1));
            }
        };
        let negated = |factors: &[f64]| factors.iter().map(|factor| -factor).collect();
        let is_constant = |value: Value| body[value].constant(0).is_some();
        let (a, b) =
            if op == Op::Mul && !is_constant(b) && self.has_data[b] { (b, a) } else { (a, b) };
        match op {
            Op::Neg => self.form(a, negated(&factors), gathers),
            Op::Add | Op::Sub => {
                let second = if op == Op::Sub { negated(&factors) } else { factors.clone() };
                let first = self.form(a, factors, gathers)?;
                Some(Form::Sum(first.into(), self.form(b, second, gathers)?.into()))
            }
            Op::Mul | Op::Div if is_constant(b) => {
                for (row, factor) in factors.iter_mut().enumerate() {
                    *factor = op.apply(*factor, body[b].constant(row)?);
                }
                self.form(a, factors, gathers)
            }
            Op::Mul | Op::Div if !self.has_data[b] => {
                Some(Form::Scaled(op, self.form(a, factors, gathers || self.gathers[b])?.into(), b))
            }
            _ => None,
        }
    }

    /// Puts first the columns that gather, and last the constants. Returns how many gather, and all.
    fn place_columns(&mut self) -> (usize, usize) {
        let mut order: Vec<&mut Leaf> = self.leaves.iter_mut().collect();
        order
            .sort_by_key(|leaf| (!leaf.gathers, self.table.body[leaf.value].constant(0).is_some()));
        order.into_iter().fold((0, 0), |(own, width), leaf| {
            leaf.first = width;
            (own + leaf.width * usize::from(leaf.gathers), width + leaf.width)
        })
    }

    /// The table's rows, in groups that gather the same slots.
    fn groups(&self) -> Vec<Vec<usize>> {
        let used = needed(&self.table.body, [self.root]);
        let addresses = self.table.body.iter().zip(used).filter_map(|(instr, is_used)| {
            instr.address().filter(|address| is_used && address.varies())
        });
        let mut numbers = vec![0; self.table.rows];
        for address in addresses {
            let mut known = FxHashMap::default();
            for (row, number) in numbers.iter_mut().enumerate() {
                let next = known.len();
                *number = *known.entry((*number, address.at(row))).or_insert(next);
            }
        }
        let mut groups = vec![Vec::new(); numbers.iter().max().map_or(0, |last| last + 1)];
        numbers.into_iter().enumerate().for_each(|(row, number)| groups[number].push(row));
        groups
    }

    /// Writes a row of A.
    fn fill(&self, row: usize, into: &mut [f64]) {
        for Leaf { value, factors, first, width, .. } in &self.leaves {
            let instr = &self.table.body[*value];
            let single = [instr.constant(row).unwrap_or(1.0)];
            let data = if let Instr::Dot(matrix, _) = instr { matrix.row(row) } else { &single };
            into[*first..][..*width].iter_mut().zip(data).for_each(|(a, x)| *a = x * factors[row]);
        }
    }

    /// The form with `rows` for its data, less the leaves that those make zero.
    fn emit(&self, form: &Form, rows: &Rows, atoms: &[Value], body: &mut Body) -> Option<Value> {
        match form {
            Form::Sum(a, b) => match [a, b].map(|part| self.emit(part, rows, atoms, body)) {
                [Some(a), Some(b)] => Some(body.apply(Op::Add, a, b)),
                [a, b] => a.or(b),
            },
            Form::Scaled(op, inner, atom) => {
                let inner = self.emit(inner, rows, atoms, body)?;
                Some(body.apply(*op, inner, atoms[*atom]))
            }
            Form::Leaf(index) => {
                let Leaf { value, first, width, .. } = self.leaves[*index];
                let all = rows.values.chunks(rows.values.len() / rows.sources.len());
                let data: Vec<f64> = all.flat_map(|row| &row[first..][..width]).copied().collect();
                data.iter().any(|&x| x != 0.0).then(|| match body.instr(atoms[value]).clone() {
                    Instr::Dot(_, vector) => body
                        .push(Instr::Dot(Matrix { columns: width, values: data.into() }, vector)),
                    Instr::Literal(_) | Instr::Data(_) => body.data(data),
                    _ => {
                        let data = body.data(data);
                        body.apply(Op::Mul, atoms[value], data)
                    }
                })
            }
        }
    }
}

impl Rows {
    fn push<'a>(&mut self, source: usize, row: impl Iterator<Item = &'a f64>) {
        self.sources.push(source);
        self.values.extend(row);
    }
}

/// The R of the matrix whose rows `fill` writes, if it is finite.
fn triangle(rows: usize, width: usize, fill: impl Fn(usize, &mut [f64])) -> Option<Mat<f64>> {
    let chunk = CHUNK.max(4 * width);
    let (mut triangle, mut values) = (Mat::zeros(0, width), vec![0.0; rows.min(chunk) * width]);
    for first in (0..rows).step_by(chunk) {
        let count = chunk.min(rows - first);
        values.chunks_mut(width).zip(first..rows).for_each(|(into, row)| fill(row, into));
        let chunk = MatRef::from_row_major_slice(&values[..count * width], count, width);
        triangle = chunk
            .is_all_finite()
            .then(|| faer::concat![[triangle], [chunk]].qr().thin_R().to_owned())?;
    }
    triangle.is_all_finite().then_some(triangle)
}
