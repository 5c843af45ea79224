//! The numbers that a column gives a variable, which for labels depend on how that is declared.

use std::collections::{BTreeMap, BTreeSet};

use super::bind::{Binder, Place, places};
use super::cells::{Column, Mark, choose_mark, label};
use super::{Number, Wanted, quote};
use crate::error::{Error, Result};

impl Binder<'_> {
    pub(super) fn values(
        &self,
        wanted: &Wanted,
        place: Place,
        notes: &mut Vec<String>,
    ) -> Result<Vec<f64>> {
        let (sheet, index) = (&self.sheets[place.0], place.1);
        let heading = quote(&sheet.headings[index]);
        let counts_from_one = wanted.is_int && wanted.bounds[0] == Number::Literal(1);
        let values = match &self.columns[&place] {
            Column::Numbers { by_point, by_comma: None, .. } => {
                let ids = || Vec::from_iter(by_point.iter().map(f64::to_string));
                match self.key_of_groups(wanted, place)? {
                    Some(_) => self.numbered(wanted, place, &ids(), notes)?,
                    None => by_point.clone(),
                }
            }
            Column::Numbers { by_point, by_comma: Some(by_comma), shown } => {
                let guess = || choose_mark(sheet, index, wanted.is_int, &self.marks(place.0));
                let (values, mark) = match shown.map_or_else(guess, Ok)? {
                    Mark::Point => (by_point, "point"),
                    Mark::Comma => (by_comma, "comma"),
                };
                if shown.is_none() {
                    notes.push(format!(
                        "column {heading}: the decimal mark is taken to be a {mark}"
                    ));
                }
                values.clone()
            }
            Column::Truths(truths) => {
                let first = f64::from(counts_from_one);
                notes.push(format!("column {heading}: no = {first}, yes = {}", first + 1.0));
                truths.iter().map(|truth| first + truth).collect()
            }
            Column::Labels(labels) => {
                let is_amount = |label: &String| {
                    label.chars().find(|c| c.is_alphanumeric()).is_some_and(|c| c.is_ascii_digit())
                };
                if !counts_from_one && labels.iter().all(is_amount) {
                    let cause = format!("{} is not a plain number", quote(&labels[0]));
                    let remedy = "take units and signs such as % out of the cells; or, for groups, \
                                  declare it `int<lower=1, upper=J>`";
                    return Err(sheet.fault(0, index, &cause, remedy));
                }
                self.numbered(wanted, place, labels, notes)?
            }
        };
        match values.iter().position(|&x| wanted.is_int && f64::from(x as i32) != x) {
            Some(row) => {
                let cause =
                    format!("`{}` is declared int, and {} is not one", wanted.name, values[row]);
                Err(sheet.fault(row, index, &cause, "correct the cell, or declare it real"))
            }
            None => Ok(values),
        }
    }

    /// The decimal marks that the model's columns of a sheet show.
    fn marks(&self, sheet: usize) -> BTreeSet<Mark> {
        let shown = |(place, column): (&Place, &Column)| match column {
            Column::Numbers { shown, .. } if place.0 == sheet => *shown,
            _ => None,
        };
        self.columns.iter().filter_map(shown).collect()
    }

    fn numbered(
        &self,
        wanted: &Wanted,
        place: Place,
        labels: &[String],
        notes: &mut Vec<String>,
    ) -> Result<Vec<f64>> {
        let (sheet, levels) = (&self.sheets[place.0], self.levels(wanted, place, labels)?);
        let is_flag =
            wanted.bounds[0] == Number::Literal(0) || wanted.bounds[1] == Number::Literal(1);
        let is_binary = !wanted.is_int || is_flag && !wanted.sizes.is_empty();
        if is_binary && levels.len() != 2 {
            let cause = format!(
                "{} is not a number, and `{}` is not an index",
                quote(&labels[0]),
                wanted.name
            );
            let remedy = "give numbers or two labels, or declare it `int<lower=1, upper=J>`";
            return Err(sheet.fault(0, place.1, &cause, remedy));
        }
        let numbers: BTreeMap<&str, usize> =
            levels.iter().map(String::as_str).zip(usize::from(!is_binary)..).collect();
        if numbers.iter().any(|(label, number)| *label != number.to_string()) {
            let pairs = levels
                .iter()
                .map(|label| format!("{} = {}", quote(label), numbers[label.as_str()]));
            let heading = quote(&sheet.headings[place.1]);
            notes.push(format!("column {heading}: {}", Vec::from_iter(pairs).join(", ")));
        }
        Ok(labels.iter().map(|label| numbers[label.as_str()] as f64).collect())
    }

    /// The sheet with a row for each of the groups that `wanted` indexes.
    fn sheet_of_groups(&self, wanted: &Wanted) -> Option<usize> {
        let count = &wanted.bounds[1];
        let is_index = wanted.is_int && wanted.bounds[0] != Number::Literal(0);
        if !is_index || !matches!(count, Number::Named(_)) || wanted.sizes.contains(count) {
            return None;
        }
        let by_group = self.found.iter().filter(|(other, _)| match &other.sizes[..] {
            [rows] => rows == count,
            [rows, columns] => rows == count && self.sheet_of(columns).is_none(),
            _ => false,
        });
        by_group.flat_map(|(_, sources)| places(sources)).map(|(sheet, _)| sheet).next()
    }

    /// The column of that sheet which names its groups.
    fn key_of_groups(&self, wanted: &Wanted, place: Place) -> Result<Option<Place>> {
        let Some(sheet) = self.sheet_of_groups(wanted) else { return Ok(None) };
        let heading = &self.sheets[place.0].headings[place.1];
        Ok(self.sheets[sheet].find(heading)?.map(|column| (sheet, column)))
    }

    /// The labels in the order of their numbers. Columns that index the same groups, such as home and away
    /// teams, must agree. A table with a row for each group sets the order.
    fn levels(&self, wanted: &Wanted, place: Place, own: &[String]) -> Result<Vec<String>> {
        let mut levels: BTreeSet<&str> = own.iter().map(String::as_str).collect();
        let count = &wanted.bounds[1];
        let alike = self.found.iter().filter(|(other, _)| {
            wanted.is_int
                && other.is_int
                && other.bounds == wanted.bounds
                && wanted.bounds[0] != Number::Literal(0)
        });
        let mut others: Vec<&[String]> = (alike.flat_map(|(_, sources)| places(sources)))
            .filter_map(|place| {
                if let Column::Labels(labels) = &self.columns[&place] {
                    Some(&labels[..])
                } else {
                    None
                }
            })
            .collect();
        let is_named = matches!(count, Number::Named(_));
        while let Some(at) = others.iter().position(|labels| {
            is_named || labels.iter().any(|label| levels.contains(label.as_str()))
        }) {
            levels.extend(others.swap_remove(at).iter().map(String::as_str));
        }
        let Some(groups) = self.sheet_of_groups(wanted) else {
            return Ok(levels.into_iter().map(String::from).collect());
        };
        let (own, groups) = (&self.sheets[place.0], &self.sheets[groups]);
        let (heading, origin) = (&own.headings[place.1], &groups.table.origin);
        let Some((_, key)) = self.key_of_groups(wanted, place)? else {
            let cause = format!("these labels do not say which row of {origin} each group has");
            return Err(own.fault(
                0,
                place.1,
                &cause,
                &format!("give that table a column {} too", quote(heading)),
            ));
        };
        let name = |cell: &str| cell.parse().map_or_else(|_| label(cell), |id: f64| id.to_string());
        let order: Vec<String> = groups.column(key).map(name).collect();
        let mut seen = BTreeSet::new();
        if let Some(row) = order.iter().position(|label| !seen.insert(label.as_str())) {
            let remedy = "give what belongs to groups in a table of its own, with one row for each";
            return Err(groups.fault(row, key, "this group has a row already", remedy));
        }
        match levels.difference(&seen).next() {
            Some(label) => Err(Error::input(
                format!("{origin} lacks the group {}", quote(label)),
                "give it a row",
            )),
            None => Ok(order),
        }
    }
}
