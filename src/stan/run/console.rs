//! `print`, and the text of `reject`.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Machine;
use super::draw::untraceable;
use crate::ir::Real;
use crate::stan::ast::Printable;
use crate::stan::source::{Checked, Span};
use crate::stan::value::Value;

/// How many lines a model may print. Generated quantities run millions of times.
const MAX_LINES: usize = 1_000;

/// Containers are cut short once a line has this many bytes.
const LONGEST_LINE: usize = 2_000;

/// The log, for as long as a model has lines left.
#[derive(Default)]
pub struct Console {
    lines: AtomicUsize,
}

impl Console {
    /// A console with no lines left.
    pub fn silent() -> Self {
        Self { lines: AtomicUsize::new(MAX_LINES + 1) }
    }
}

impl Machine<'_> {
    pub(super) fn print(&mut self, items: &[Printable], span: Span) -> Checked<()> {
        if self.draws.is_some() {
            return Err(untraceable(span));
        }
        let lines = &self.console.lines;
        if lines.load(Ordering::Relaxed) > MAX_LINES {
            // A printed `_rng` or `_lp` call must have its effect however much was printed before.
            return items.iter().try_for_each(|item| match item {
                Printable::Value(expr) => self.evaluate(expr).map(drop),
                Printable::Text(_) => Ok(()),
            });
        }
        let line = self.format(items)?;
        match lines.fetch_add(1, Ordering::Relaxed) {
            ..MAX_LINES => log::info!("{line}"),
            MAX_LINES => log::info!("(`print` shows nothing after its first {MAX_LINES} lines)"),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn format(&mut self, items: &[Printable]) -> Checked<String> {
        let mut line = String::new();
        for item in items {
            match item {
                Printable::Text(text) => line.extend(text.chars().take(LONGEST_LINE)),
                Printable::Value(expr) => show(&self.evaluate(expr)?, &mut line),
            }
        }
        self.work += line.len();
        Ok(line)
    }
}

fn show(value: &Value, line: &mut String) {
    let numbers = |numbers: &[Real], line: &mut String| {
        list(numbers, ['[', ']'], line, |&number, line| show(&number.into(), line));
    };
    match value {
        Value::Int(_) | Value::Real(_) => match value.scalar().and_then(Real::value) {
            Some(x) if x != 0.0 && !(1e-5..1e16).contains(&x.abs()) => drop(write!(line, "{x:e}")),
            Some(x) => drop(write!(line, "{x}")),
            None => line.push('?'),
        },
        Value::Vector(elements) | Value::RowVector(elements) => numbers(elements, line),
        Value::Matrix(m) => list(0..m.rows(), ['[', ']'], line, |i, line| numbers(m.row(i), line)),
        Value::Array(items) => list(items.iter(), ['[', ']'], line, show),
        Value::Tuple(fields) => list(fields.iter(), ['(', ')'], line, show),
    }
}

fn list<T>(
    items: impl IntoIterator<Item = T>,
    [open, close]: [char; 2],
    line: &mut String,
    show: impl Fn(T, &mut String),
) {
    line.push(open);
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            line.push(',');
        }
        if line.len() > LONGEST_LINE {
            line.push_str("...");
            break;
        }
        show(item, line);
    }
    line.push(close);
}
