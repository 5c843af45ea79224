//! The numbers that a column gives a variable, which for labels depend on how that is declared.

use std::collections::{BTreeMap, BTreeSet};

use super::bind::{Binder, Place, places};
use super::cells::{Column, Mark, choose_mark};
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
            Column::Numbers { by_point, by_comma: None, .. } => by_point.clone(),
            Column::Numbers { by_point, by_comma: Some(by_comma), shown } => {
                match shown.map_or_else(|| choose_mark(sheet, index, wanted.is_int), Ok)? {
                    Mark::Point => by_point.clone(),
                    Mark::Comma => by_comma.clone(),
                }
            }
            Column::Truths(truths) => {
                let first = f64::from(counts_from_one);
                notes.push(format!("column {heading}: no = {first}, yes = {}", first + 1.0));
                truths.iter().map(|truth| first + truth).collect()
            }
            Column::Labels(labels) => {
                let levels = self.levels(wanted, place, labels)?;
                let is_flag = wanted.bounds[0] == Number::Literal(0)
                    || wanted.bounds[1] == Number::Literal(1);
                let is_binary = !wanted.is_int || is_flag && !wanted.sizes.is_empty();
                if is_binary && levels.len() != 2 {
                    let cause = format!(
                        "{} is not a number, and `{}` is not an index",
                        quote(&labels[0]),
                        wanted.name
                    );
                    return Err(sheet.fault(
                        0,
                        index,
                        &cause,
                        "give numbers or two labels, or declare it `int<lower=1, upper=J>`",
                    ));
                }
                let numbers: BTreeMap<&str, usize> =
                    levels.iter().map(String::as_str).zip(usize::from(!is_binary)..).collect();
                let pairs = levels
                    .iter()
                    .map(|label| format!("{} = {}", quote(label), numbers[label.as_str()]));
                notes.push(format!("column {heading}: {}", Vec::from_iter(pairs).join(", ")));
                labels.iter().map(|label| numbers[label.as_str()] as f64).collect()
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
        let Some(groups) = self.sheet_of(count).filter(|&sheet| is_named && sheet != place.0)
        else {
            return Ok(levels.into_iter().map(String::from).collect());
        };
        let (own, groups) = (&self.sheets[place.0], &self.sheets[groups]);
        let (heading, origin) = (&own.headings[place.1], &groups.table.origin);
        let Some(key) = groups.find(heading)? else {
            let cause = format!("these labels do not say which row of {origin} each group has");
            return Err(own.fault(
                0,
                place.1,
                &cause,
                &format!("give that table a column {} too", quote(heading)),
            ));
        };
        let order: Vec<String> = groups.column(key).map(str::to_lowercase).collect();
        let mut seen = BTreeSet::new();
        if let Some(row) = order.iter().position(|label| !seen.insert(label.as_str())) {
            return Err(groups.fault(row, key, "this group has a row already", "keep one"));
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
