//! A table's header and cells.

use std::collections::BTreeSet;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::cells::Mark;
use super::{Table, list, quote};
use crate::error::{Error, Result};

const SEPARATORS: [u8; 5] = *b",;\t| ";

/// The header is sought among this many rows, within so many bytes.
const SEARCHED_ROWS: usize = 100;
const SEARCHED_BYTES: usize = 16 << 20;

/// A cell of more words is more likely a title than a heading.
const MOST_WORDS: usize = 3;

const MOST_COLUMNS: usize = 100_000;

/// What begins a row that sums up the others, and how near to the end such rows stand.
const TOTALS: [&str; 10] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "mean",
    "average",
    "summe",
    "gesamt",
    "totaal",
    "totale",
];
const CLOSING_ROWS: usize = 5;

pub struct Sheet<'a> {
    pub table: &'a Table,
    pub separator: u8,
    pub headings: Vec<String>,
    /// The decimal marks that cells of its first rows show, in any column.
    pub marks: BTreeSet<Mark>,
    /// The headings as `plain` gives them.
    keys: Vec<String>,
    /// Where each row starts in the text.
    rows: Vec<u32>,
    columns: Vec<Cells>,
}

/// The cells of a column, end to end.
#[derive(Clone, Default)]
struct Cells {
    text: String,
    ends: Vec<u32>,
}

/// A name without its letter case, spaces and punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn reader(text: &[u8], separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// A run of spaces is one separator.
fn cells(row: &StringRecord, separator: u8) -> impl Iterator<Item = &str> {
    row.iter().map(str::trim).filter(move |cell| separator != b' ' || !cell.is_empty())
}

/// The cells up to the last that is not empty.
fn width(row: &StringRecord, separator: u8) -> usize {
    let filled = cells(row, separator).zip(1..).filter(|(cell, _)| !cell.is_empty());
    filled.last().map_or(0, |(_, count)| count)
}

/// The separator, and the number of the row, that show the most `names`. A title may hold names too,
/// so among equals a row wins if it is as wide as those below it, and then if it is not prose.
fn find_header(text: &str, names: &[&str]) -> Option<(u8, usize)> {
    let start = &text.as_bytes()[..text.len().min(SEARCHED_BYTES)];
    let names: rustc_hash::FxHashSet<String> = names.iter().map(|name| plain(name)).collect();
    let mut best = None;
    for separator in SEPARATORS {
        let records = reader(start, separator).into_records().map_while(|row| row.ok());
        let filled = records.enumerate().filter(|(_, row)| width(row, separator) > 0);
        let rows: Vec<_> = filled.take(SEARCHED_ROWS).collect();
        for (at, (index, row)) in rows.iter().enumerate() {
            let mut found: Vec<String> = cells(row, separator).map(plain).collect();
            found.retain(|key| names.contains(key));
            found.sort();
            found.dedup();
            // R's `write.table` gives row names no heading.
            let widths =
                width(row, separator)..=width(row, separator) + usize::from(separator == b' ');
            let same_width =
                |(_, next): &(usize, StringRecord)| widths.contains(&width(next, separator));
            let fits = rows[at + 1..].iter().take(3).all(same_width);
            let is_prose = cells(row, separator).any(|cell| cell.split(' ').count() > MOST_WORDS);
            let score = (found.len(), fits, !is_prose);
            // Prose has spaces, so they separate only if nothing else does.
            let is_allowed = separator != b' '
                || best.is_none_or(|((_, fits, _), _): ((_, bool, _), _)| !fits) && fits;
            if !found.is_empty() && is_allowed && best.is_none_or(|(most, _)| score > most) {
                best = Some((score, (separator, *index)));
            }
        }
    }
    best.map(|(_, header)| header)
}

impl<'a> Sheet<'a> {
    /// Reads the table whose header has some of `names`.
    pub fn read(table: &'a Table, names: &[&str]) -> Result<Self> {
        let Table { origin, text } = table;
        let Some((separator, header)) = find_header(text, names) else {
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            return Err(Error::input(
                format!(
                    "no row of {origin} names any of {}; it begins {}",
                    list(names.iter().map(|name| quote(name))),
                    quote(first)
                ),
                "give it a header with those names, or name its columns with `--bind NAME=COLUMN`",
            ));
        };
        let (mut reader, mut row) = (reader(text.as_bytes(), separator), StringRecord::new());
        let mut next = |row: &mut StringRecord| {
            reader.read_record(row).map_err(|error| {
                Error::input(format!("cannot read {origin}: {error}"), "save it again as CSV")
            })
        };
        (0..=header).try_for_each(|_| next(&mut row).map(drop))?;
        let count = width(&row, separator);
        if count > MOST_COLUMNS {
            let cause = format!("{origin} has more than the limit of {MOST_COLUMNS} columns");
            return Err(Error::input(cause, "give the data as JSON"));
        }
        let headings: Vec<String> = cells(&row, separator).take(count).map(String::from).collect();
        let keys: Vec<String> = headings.iter().map(|heading| plain(heading)).collect();
        let names: rustc_hash::FxHashSet<String> = names.iter().map(|name| plain(name)).collect();
        let used: Vec<bool> = keys.iter().map(|key| names.contains(key)).collect();
        let needed = used.iter().rposition(|&is_used| is_used).map_or(0, |last| last + 1);
        let (columns, room) = (vec![Cells::default(); count], cells(&row, separator).count());
        let mut sheet = Self {
            table,
            separator,
            headings,
            marks: BTreeSet::new(),
            keys,
            rows: Vec::new(),
            columns,
        };
        let mut totals = Vec::new();
        while next(&mut row)? {
            let (filled, all) = (width(&row, separator), cells(&row, separator).count());
            if filled == 0 {
                continue;
            }
            sheet.rows.push(row.position().map_or(0, |start| start.byte() as u32));
            if filled > room || all < count {
                return Err(sheet.misfit(filled.max(all), needed, &row));
            }
            if let Some((column, cell)) =
                cells(&row, separator).enumerate().find(|(_, cell)| !cell.is_empty())
                && let Some(word) =
                    TOTALS.iter().find(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word))
            {
                totals.push((sheet.len() - 1, column.min(count - 1), word));
            }
            if sheet.rows.len() <= SEARCHED_ROWS {
                sheet.marks.extend(cells(&row, separator).filter_map(Mark::shown_by));
            }
            let kept = sheet.columns.iter_mut().zip(cells(&row, separator)).zip(&used);
            for ((column, cell), _) in kept.filter(|(_, is_used)| **is_used) {
                column.text.push_str(cell);
                column.ends.push(column.text.len() as u32);
            }
        }
        if sheet.rows.is_empty() {
            return Err(Error::input(format!("{origin} has no rows below its header"), "add them"));
        }
        // A word that comes again is a label.
        if let [(row, column, word), ref later @ ..] = totals[..]
            && row > 0
            && row + CLOSING_ROWS >= sheet.len()
            && later.iter().all(|other| other.2 != word)
        {
            let remedy = "take it out; or, if it is an observation, give it another label";
            return Err(sheet.fault(row, column, "this row seems to sum up the others", remedy));
        }
        Ok(sheet)
    }

    /// The error for a last row of `found` cells.
    fn misfit(&self, found: usize, needed: usize, row: &StringRecord) -> Error {
        let (count, last) = (self.headings.len(), self.rows.len() - 1);
        if found < needed {
            let remedy = "fill it in or take the row out; so too for a note below the table";
            return self.fault(last, found, "the row ends before this cell", remedy);
        }
        let cause = format!(
            "row {} of {} has {found} cells, and the header has {count}",
            self.line(last),
            self.table.origin
        );
        let remedy = match row.iter().any(|cell| cell.contains('\n')) {
            true => "close the quotation mark that opens in it",
            false if found < count => "fill in the row, or take it out",
            false => {
                "quote any cell that holds the separator, such as a decimal comma, and give row names a heading"
            }
        };
        Error::input(cause, remedy)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The column called `name`. Spelling decides only for a number, or among columns that are otherwise alike.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let key = plain(name);
        let mut found: Vec<usize> = (0..self.keys.len()).filter(|&i| self.keys[i] == key).collect();
        if name.parse::<f64>().is_ok_and(f64::is_finite)
            || found.iter().any(|&i| self.headings[i] == name)
        {
            found.retain(|&i| self.headings[i] == name);
        }
        match found[..] {
            [a, b, ..] => Err(Error::input(
                format!(
                    "columns {} and {} of {} could each be `{name}`",
                    a + 1,
                    b + 1,
                    self.table.origin
                ),
                "rename one of them",
            )),
            _ => Ok(found.pop()),
        }
    }

    /// The cells of a column that was asked for.
    pub fn column(&self, index: usize) -> impl Iterator<Item = &str> + Clone {
        let Cells { text, ends } = &self.columns[index];
        let starts = [0].into_iter().chain(ends.iter().copied());
        starts.zip(ends).map(|(start, &end)| &text[start as usize..end as usize])
    }

    /// An error at a cell.
    pub fn fault(&self, row: usize, column: usize, cause: &str, remedy: &str) -> Error {
        let (origin, heading) = (&self.table.origin, quote(&self.headings[column]));
        Error::input(format!("{origin}, row {}, column {heading}: {cause}", self.line(row)), remedy)
    }

    /// The row's number as an editor shows it.
    fn line(&self, row: usize) -> usize {
        let (text, start) = (self.table.text.as_bytes(), self.rows[row] as usize);
        let blank = text[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let count = |end: u8| text[..start + blank].iter().filter(|&&byte| byte == end).count();
        1 + count(b'\n').max(count(b'\r'))
    }
}
