//! Tables as data. A table stays text until a model says which variables it wants.
//!
//! 1. `sheet` finds the header by those names, and with it the separator, and gathers their columns.
//! 2. `cells` reads a column as numbers or as labels.
//! 3. `values` numbers the labels, and `bind` makes variables of the columns and infers sizes.

mod bind;
mod cells;
mod sheet;
mod values;

/// A CSV or TSV file.
#[derive(Debug, PartialEq)]
pub struct Table {
    /// What errors call it.
    pub origin: String,
    pub text: String,
}

/// A variable that a model declares.
pub struct Wanted {
    pub name: String,
    pub is_int: bool,
    pub sizes: Vec<Number>,
    /// The lower and the upper.
    pub bounds: [Number; 2],
}

/// A size or a bound, as it is declared.
#[derive(Clone, PartialEq)]
pub enum Number {
    Named(String),
    Literal(i32),
    /// There is none, or it must be computed.
    Unknown,
}

/// At most this much of a user's text goes in a message.
const QUOTED_LETTERS: usize = 40;
const LISTED: usize = 12;

fn quote(text: &str) -> String {
    let start: String = text.chars().take(QUOTED_LETTERS).filter(|c| !c.is_control()).collect();
    format!("`{start}{}`", if text.chars().nth(QUOTED_LETTERS).is_some() { "…" } else { "" })
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = items.len().saturating_sub(LISTED);
    let shown = Vec::from_iter(items.take(LISTED)).join(", ");
    if rest == 0 { shown } else { format!("{shown} and {rest} more") }
}
