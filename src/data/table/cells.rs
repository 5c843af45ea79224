//! A column's cells as numbers or as labels.
//!
//! `1,234` is a fraction in half of the world and a whole number in the other half. Cells that can be
//! read only one way decide: first those of the column, then those of the table.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;

use super::quote;
use super::sheet::Sheet;
use crate::error::Result;

const MISSING: [&str; 10] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "?", "-"];

/// The words for yes and for no. A column keeps to one row of them.
const TRUTHS: [[[&str; 2]; 2]; 2] = [[["yes", "y"], ["no", "n"]], [["true", "t"], ["false", "f"]]];

/// What parts a number from its fraction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    /// The mark of a cell that can be read only one way.
    pub fn shown_by(cell: &str) -> Option<Self> {
        match readings(cell) {
            [Some(_), None] => Some(Self::Point),
            [None, Some(_)] => Some(Self::Comma),
            _ => None,
        }
    }
}

/// A cell's value under each mark.
fn readings(cell: &str) -> [Option<f64>; 2] {
    [('.', ','), (',', '.')].map(|(mark, group)| number(cell, mark, group))
}

fn number(cell: &str, mark: char, group: char) -> Option<f64> {
    if cell.bytes().all(|byte| {
        byte.is_ascii_alphanumeric() || b"+-".contains(&byte) || mark == '.' && byte == b'.'
    }) {
        return cell.parse().ok();
    }
    let cell = cell.replace('−', "-");
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    let mut groups = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\'']);
    let mut digits = groups.next()?.to_owned();
    let lead = digits.trim_start_matches(['+', '-']);
    let may_lead = (1..=3).contains(&lead.len()) && !lead.starts_with('0');
    for group in groups {
        (may_lead && group.len() == 3).then(|| digits.push_str(group))?;
    }
    if cell.contains(mark) {
        digits.extend([".", fraction]);
    }
    digits.parse().ok()
}

/// One form for all the ways to type a label: its letter case, spacing, and encoding of accents.
pub fn label(cell: &str) -> String {
    let spaced = Vec::from_iter(cell.split_whitespace()).join(" ");
    String::from_iter(spaced.nfkc()).to_lowercase()
}

fn labels(sheet: &Sheet, index: usize) -> Result<Vec<String>> {
    let is_damage = |c: char| c == char::REPLACEMENT_CHARACTER || c.is_control() && c != '\t';
    if let Some(row) = sheet.column(index).position(|cell| cell.contains(is_damage)) {
        let cause = "the label has a line break or a control character, or is not Unicode text";
        let remedy = "close any open quotation mark, and save the file as UTF-8";
        return Err(sheet.fault(row, index, cause, remedy));
    }
    let labels = Vec::from_iter(sheet.column(index).map(label));
    let known: FxHashSet<&str> = labels.iter().map(String::as_str).collect();
    for (row, label) in labels.iter().enumerate() {
        if let Some(bare) = label.strip_suffix('.').filter(|bare| known.contains(bare)) {
            let cause = format!("{} may be the group {}, or another", quote(label), quote(bare));
            return Err(sheet.fault(row, index, &cause, "take off the full stop, or rename it"));
        }
    }
    Ok(labels)
}

pub enum Column {
    /// The values under the decimal point, and under the comma if any differs.
    Numbers { by_point: Vec<f64>, by_comma: Option<Vec<f64>>, shown: Option<Mark> },
    /// Yes and no, as 1 and 0.
    Truths(Vec<f64>),
    /// Each made by [`label`].
    Labels(Vec<String>),
}

impl Column {
    pub fn read(sheet: &Sheet, index: usize) -> Result<Self> {
        let cells = || sheet.column(index);
        let fault = |row, cause: &str, remedy| Err(sheet.fault(row, index, cause, remedy));
        let is_among =
            |words: &[&str], cell: &str| words.iter().any(|w| cell.eq_ignore_ascii_case(w));
        if let Some((row, cell)) = cells().enumerate().find(|(_, cell)| is_among(&MISSING, cell)) {
            let what = if cell.is_empty() {
                "the cell is empty".into()
            } else {
                format!("{} marks a missing value", quote(cell))
            };
            return fault(row, &what, "fill it in, or take the row out");
        }
        for [yes, no] in &TRUTHS {
            if cells().all(|cell| is_among(yes, cell) || is_among(no, cell)) {
                return Ok(Self::Truths(cells().map(|cell| is_among(yes, cell).into()).collect()));
            }
        }
        if cells().all(|cell| readings(cell) == [None, None]) {
            return labels(sheet, index).map(Self::Labels);
        }
        let (mut by_point, mut by_comma, mut shown) = (Vec::new(), Vec::new(), None);
        for (row, cell) in cells().enumerate() {
            let (point, comma, mark) = match readings(cell) {
                [Some(point), Some(comma)] => (point, comma, shown),
                [Some(value), None] => (value, value, Some(Mark::Point)),
                [None, Some(value)] => (value, value, Some(Mark::Comma)),
                [None, None] => {
                    let cause = format!("{} is not a number, and other cells are", quote(cell));
                    return fault(
                        row,
                        &cause,
                        "correct it; in a column of labels, start each with a letter",
                    );
                }
            };
            if shown.is_some() && mark != shown {
                return fault(
                    row,
                    "the column mixes decimal points and decimal commas",
                    "use one of them",
                );
            }
            shown = mark;
            by_point.push(point);
            by_comma.push(comma);
        }
        let by_comma = (by_comma != by_point).then_some(by_comma);
        Ok(Self::Numbers { by_point, by_comma, shown })
    }
}

/// The mark of a column whose cells could have either. The columns that the model takes have `shown` some.
///
/// Any other column may hold times or lists that look like numbers, so it only confirms the separator.
pub fn choose_mark(
    sheet: &Sheet,
    index: usize,
    is_int: bool,
    shown: &BTreeSet<Mark>,
) -> Result<Mark> {
    let has = |mark| sheet.column(index).position(|cell| cell.contains(mark));
    let is_whole =
        || sheet.column(index).all(|cell| readings(cell)[0].is_some_and(|x| x.fract() == 0.0));
    let [by_point, by_comma] = [Mark::Point, Mark::Comma].map(|mark| sheet.marks.contains(&mark));
    let only = shown.first().filter(|_| shown.len() == 1);
    Ok(match (only, has('.'), has(','), sheet.separator) {
        // Nobody writes whole numbers with three zeros after a decimal comma.
        (_, None, Some(_), _) if is_int && !by_comma => Mark::Point,
        (.., b';') if is_int && !is_whole() => Mark::Comma,
        (Some(&mark), ..) => mark,
        (_, Some(_), None, separator) if separator != b';' && !by_comma => Mark::Point,
        (.., b',') if by_point && !by_comma => Mark::Point,
        (_, None, Some(_), separator) if !by_point && (by_comma || separator == b';') => {
            Mark::Comma
        }
        (.., b';') if by_comma && !by_point => Mark::Comma,
        (_, point, comma, _) => {
            let row = comma.or(point).unwrap_or(0);
            let cell = quote(sheet.column(index).nth(row).unwrap_or_default());
            let cause = format!("{cell} could have a decimal mark or a thousands separator");
            let remedy = "save numbers with a decimal point and no separator, and commas between cells; \
                          or write one with more decimals";
            return Err(sheet.fault(row, index, &cause, remedy));
        }
    })
}
