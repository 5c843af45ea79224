//! The WGSL of one table. Value `i` of its body is `vi`.

use std::ops::Range;

use super::SUM_BLOCK;
use super::pool::Pool;
use super::scatter::{Destination, Tiling};
use crate::ir::{Address, Effect, Instr, Matrix, Op, Table};

/// A product with a vector that all rows share keeps the vector in registers, up to this length.
const MOST_UNROLLED: usize = 64;

/// A table's statements, by where they stand in its loops.
#[derive(Default)]
struct Parts {
    before_table: Vec<String>,
    before_block: Vec<String>,
    row: Vec<String>,
    after_block: Vec<String>,
    after_table: Vec<String>,
}

/// The statements that run the rows of the tile `tile`.
pub fn tile_code(
    table: &Table,
    destinations: &[Destination],
    tiling: Tiling,
    pool: &mut Pool,
) -> Vec<String> {
    let mut parts = Parts::new(table, destinations, pool);
    let Tiling { tiles, rows, is_interleaved } = tiling;
    let (first, end, stride) = if is_interleaved {
        ("tile".into(), format!("{}u", table.rows), tiles)
    } else {
        (format!("tile * {rows}u"), format!("min((tile + 1u) * {rows}u, {}u)", table.rows), 1)
    };
    if rows == 1 {
        parts.before_table.insert(0, format!("let row = {first};"));
        return parts.straight();
    }
    let each_row = |first: &str, end: &str| {
        block(&format!("for (var row = {first}; row < {end}; row += {stride}u)"), parts.row)
    };
    let span = SUM_BLOCK * stride;
    let loops = if rows <= SUM_BLOCK || parts.before_block.is_empty() {
        [parts.before_block, each_row(&first, &end), parts.after_block].concat()
    } else {
        let rows = each_row("start", &format!("min(start + {span}u, {end})"));
        let head = format!("for (var start = {first}; start < {end}; start += {span}u)");
        block(&head, [parts.before_block, rows, parts.after_block].concat())
    };
    [parts.before_table, loops, parts.after_table].concat()
}

/// The statements that run the row `row` alone.
pub fn row_code(table: &Table, pool: &mut Pool) -> Vec<String> {
    Parts::direct(table, pool).straight()
}

/// The statements that run the rows which the step's random `picks` name.
pub fn batch_code(table: &Table, picks: Range<usize>, pool: &mut Pool) -> Vec<String> {
    let (mut parts, Range { start, end }) = (Parts::direct(table, pool), picks);
    parts.row.insert(0, format!("let row = draw_row(present_stream(), pick, {}u);", table.rows));
    parts.row = block(&format!("for (var pick = {start}u; pick < {end}u; pick++)"), parts.row);
    parts.straight()
}

/// The loop turns that one row takes, its own included. A loop's last test counts as a turn.
pub fn row_turns(table: &Table) -> usize {
    let reads = table.body.iter().filter_map(|instr| match instr {
        Instr::Dot(matrix, address) => Some((matrix, address)),
        _ => None,
    });
    let writes = table.effects.iter().filter_map(|effect| match effect {
        Effect::AddRow(matrix, address, _) => Some((matrix, address)),
        _ => None,
    });
    let is_looped = |(matrix, address): &(&Matrix, &Address)| {
        matrix.columns > MOST_UNROLLED || !matches!(address, Address::Fixed(_))
    };
    1 + reads.chain(writes).filter(is_looped).map(|(matrix, _)| matrix.columns + 1).sum::<usize>()
}

/// `head { lines }`, indented.
pub fn block(head: &str, lines: Vec<String>) -> Vec<String> {
    let inner = lines.into_iter().map(|line| format!("    {line}"));
    [format!("{head} {{")].into_iter().chain(inner).chain(["}".into()]).collect()
}

impl Parts {
    fn new(table: &Table, destinations: &[Destination], pool: &mut Pool) -> Self {
        let mut parts = Self::default();
        for (index, instr) in table.body.iter().enumerate() {
            parts.instruction(index, instr, pool);
        }
        for (index, (effect, destination)) in table.effects.iter().zip(destinations).enumerate() {
            parts.effect(index, effect, destination, pool);
        }
        parts
    }

    /// For one thread, which needs no partial sums.
    fn direct(table: &Table, pool: &mut Pool) -> Self {
        let destinations: Vec<_> =
            table.effects.iter().map(|e| Destination::of(e.address())).collect();
        Self::new(table, &destinations, pool)
    }

    fn straight(self) -> Vec<String> {
        [self.before_table, self.before_block, self.row, self.after_block, self.after_table]
            .concat()
    }

    fn instruction(&mut self, index: usize, instr: &Instr, pool: &mut Pool) {
        let expression = match instr {
            Instr::Literal(value) => literal(*value),
            Instr::Data(values) => format!("reals[{}u + row]", pool.reals(values)),
            Instr::Load(address) => format!("load({})", slot(address, pool)),
            Instr::Apply(op, a, b) => primitive(*op, &format!("v{a}"), &format!("v{b}")),
            Instr::Dot(matrix, Address::Fixed(first)) if matrix.columns <= MOST_UNROLLED => {
                self.row.push(format!("var parts{index} = vec4(0.0);"));
                for (k, quad) in quads(matrix, pool) {
                    let load = |k| {
                        if k < matrix.columns {
                            format!("load({first}u + {k}u)")
                        } else {
                            "0.0".into()
                        }
                    };
                    let loads = [k, k + 1, k + 2, k + 3].map(load).join(", ");
                    self.before_table.push(format!("let v{index}_{k} = vec4({loads});"));
                    self.row.push(format!("parts{index} += {quad} * v{index}_{k};"));
                }
                format!("dot(parts{index}, vec4(1.0))")
            }
            Instr::Dot(matrix, address) => {
                let (row, first) = (matrix_row(matrix, pool), slot(address, pool));
                format!("dot_row({row}, {first}, {}u)", matrix.columns)
            }
        };
        let is_shared = matches!(instr, Instr::Literal(_) | Instr::Load(Address::Fixed(_)));
        let part = if is_shared { &mut self.before_table } else { &mut self.row };
        part.push(format!("let v{index} = {expression};"));
    }

    fn effect(&mut self, index: usize, effect: &Effect, to: &Destination, pool: &mut Pool) {
        let (slot, is_shared) = match to {
            Destination::Rows(address) => (slot(address, pool), false),
            Destination::Tile { first, stride: 0 } => (format!("{first}u"), true),
            Destination::Tile { first, stride } => (format!("{first}u + {stride}u * tile"), true),
        };
        let value = format!("v{}", effect.value());
        match effect {
            Effect::Store(..) => self.row.push(format!("store({slot}, {value});")),
            Effect::Add(..) if is_shared => {
                self.before_table.push(format!("var total{index} = 0.0;"));
                self.before_block.push(format!("var sum{index} = 0.0;"));
                self.row.push(format!("sum{index} += {value};"));
                self.after_block.push(format!("total{index} += sum{index};"));
                self.after_table.push(format!("add({slot}, total{index});"));
            }
            Effect::Add(..) => self.row.push(format!("add({slot}, {value});")),
            Effect::AddRow(matrix, ..) if is_shared && matrix.columns <= MOST_UNROLLED => {
                for (k, quad) in quads(matrix, pool) {
                    let total = format!("total{index}_{k}");
                    self.before_table.push(format!("var {total} = vec4(0.0);"));
                    self.row.push(format!("{total} += {quad} * {value};"));
                    let add = |k: usize| format!("add({slot} + {k}u, {total}[{}]);", k % 4);
                    self.after_table.extend((k..matrix.columns).take(4).map(add));
                }
            }
            Effect::AddRow(matrix, ..) => {
                let (row, columns) = (matrix_row(matrix, pool), matrix.columns);
                self.row.push(format!("add_row({row}, {slot}, {columns}u, {value});"));
            }
        }
    }
}

/// Each quad of this row of the matrix, with its first column.
fn quads(matrix: &Matrix, pool: &mut Pool) -> impl Iterator<Item = (usize, String)> + use<> {
    let (first, count) = (pool.quads(matrix), matrix.columns.div_ceil(4));
    (0..count).map(move |k| (4 * k, format!("quads[{}u + {count}u * row]", first + k)))
}

fn matrix_row(matrix: &Matrix, pool: &mut Pool) -> String {
    format!("{}u + {}u * row", pool.reals(&matrix.values), matrix.columns)
}

fn slot(address: &Address, pool: &mut Pool) -> String {
    match address {
        Address::Fixed(slot) | Address::Strided { first: slot, stride: 0 } => format!("{slot}u"),
        Address::Strided { first, stride } => {
            let sign = if *stride < 0 { '-' } else { '+' };
            format!("{first}u {sign} {}u * row", stride.unsigned_abs())
        }
        Address::Listed { offset, slots } => {
            format!("{offset}u + indices[{}u + row]", pool.list(slots))
        }
    }
}

pub fn literal(value: f64) -> String {
    match value as f32 {
        f32::INFINITY => "infinity()".into(),
        f32::NEG_INFINITY => "-infinity()".into(),
        value if value.is_nan() => "nan()".into(),
        value => format!("{value:?}f"),
    }
}

/// The functions are those of `shaders/lib/math.wgsl`.
fn primitive(op: Op, a: &str, b: &str) -> String {
    let call = |function: &str| format!("{function}({a})");
    let compare = |relation: &str| format!("f32(are_ordered({a}, {b}) & ({a} {relation} {b}))");
    match op {
        Op::Neg => format!("-{a}"),
        Op::Abs => call("abs"),
        Op::Floor => call("floor"),
        Op::Square => format!("{a} * {a}"),
        Op::Sqrt => call("square_root"),
        Op::Exp => call("exponential"),
        Op::Expm1 => call("expm1"),
        Op::Log => call("logarithm"),
        Op::Log1p => call("log1p"),
        Op::Softplus => call("softplus"),
        Op::Logistic => call("logistic"),
        Op::Tanh => call("hyperbolic_tangent"),
        Op::Sin => format!("sin_cos_of_any({a}).x"),
        Op::Cos => format!("sin_cos_of_any({a}).y"),
        Op::Atan => call("arctangent"),
        Op::Lgamma => call("lgamma"),
        Op::Digamma => call("digamma"),
        Op::LogPhi => call("log_phi"),
        Op::Detach => a.into(),
        Op::Add => format!("{a} + {b}"),
        Op::Sub => format!("{a} - {b}"),
        Op::Mul => format!("{a} * {b}"),
        Op::Div => format!("divide({a}, {b})"),
        Op::Max => format!("maximum({a}, {b})"),
        Op::Less => compare("<"),
        Op::LessEqual => compare("<="),
        Op::Equal => compare("=="),
        Op::When => format!("select(0.0, {a}, is_true({b}))"),
        Op::Unless => format!("select({a}, 0.0, is_true({b}))"),
        Op::Provided => format!("select(nan(), {a}, is_true({b}))"),
    }
}
