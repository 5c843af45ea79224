//! From the columns of tables to the variables that a model declares.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::cells::Column;
use super::sheet::Sheet;
use super::{Number, Wanted, list, quote};
use crate::data::Data;
use crate::error::{Error, Result};

/// The most numbers that bindings may make of tables.
const MOST_CELLS: usize = 100_000_000;

/// A sheet, and a column of it.
pub(super) type Place = (usize, usize);

#[derive(Clone, Copy)]
pub(super) enum Source {
    Column(Place),
    Constant(f64),
}

pub(super) struct Binder<'a> {
    pub sheets: Vec<Sheet<'a>>,
    pub columns: BTreeMap<Place, Column>,
    /// The variables that tables give, each with its columns.
    pub found: Vec<(&'a Wanted, Vec<Source>)>,
    data: Data,
    bindings: &'a BTreeMap<String, Vec<String>>,
}

impl Data {
    /// The data with its tables made into those of the `wanted` variables that they hold.
    pub(crate) fn bound(&self, wanted: &[Wanted]) -> Result<Self> {
        if let Some(name) =
            self.bindings.keys().find(|&name| wanted.iter().all(|w| w.name != *name))
        {
            let names = list(wanted.iter().map(|wanted| quote(&wanted.name)));
            let cause =
                format!("`--bind` names {}, which is not among the model's data", quote(name));
            return Err(Error::input(cause, format!("name one of: {names}")));
        }
        if self.tables.is_empty() && self.bindings.is_empty() {
            return Ok(self.clone());
        }
        let names: Vec<&str> = wanted.iter().flat_map(|wanted| self.columns_of(wanted)).collect();
        let sheets = self.tables.iter().map(|table| Sheet::read(table, &names));
        let mut binder = Binder {
            sheets: sheets.collect::<Result<_>>()?,
            columns: BTreeMap::new(),
            found: Vec::new(),
            bindings: &self.bindings,
            data: Self { entries: self.entries.clone(), ..Self::default() },
        };
        let is_size = |name: &String| {
            wanted
                .iter()
                .flat_map(|wanted| wanted.sizes.iter().chain(&wanted.bounds[1..]))
                .any(|size| matches!(size, Number::Named(own) if own == name))
        };
        for wanted in wanted {
            let is_bound = self.bindings.contains_key(&wanted.name);
            // A column `n` of counts is not the size `N`.
            if is_bound
                || !wanted.sizes.is_empty()
                || !is_size(&wanted.name) && self.get(&wanted.name).is_none()
            {
                binder.locate(wanted, &self.columns_of(wanted), is_bound)?;
            }
        }
        binder.read()?;
        binder.bind()
    }

    fn columns_of<'a>(&'a self, wanted: &'a Wanted) -> Vec<&'a str> {
        let bound = self.bindings.get(&wanted.name);
        bound.map_or(vec![&wanted.name], |names| names.iter().map(String::as_str).collect())
    }
}

impl<'a> Binder<'a> {
    fn locate(&mut self, wanted: &'a Wanted, names: &[&str], is_bound: bool) -> Result<()> {
        let mut sources = Vec::new();
        for &name in names {
            let mut places = Vec::new();
            for (index, sheet) in self.sheets.iter().enumerate() {
                places.extend(sheet.find(name)?.map(|column| (index, column)));
            }
            // A table with a row for each group has their labels too.
            if let ([_, _, ..], true) =
                (&places[..], wanted.is_int && matches!(wanted.bounds[1], Number::Named(_)))
            {
                let is_key = |&(sheet, column): &Place| {
                    BTreeSet::from_iter(self.sheets[sheet].column(column)).len()
                        == self.sheets[sheet].len()
                };
                let repeated: Vec<Place> =
                    places.iter().copied().filter(|place| !is_key(place)).collect();
                places = if repeated.len() == 1 { repeated } else { places };
            }
            sources.push(match (&places[..], name.parse()) {
                (_, Ok(constant)) if places.is_empty() && is_bound => Source::Constant(constant),
                ([], _) if !is_bound => return Ok(()),
                ([], _) => {
                    let cause =
                        format!("no table has the column {}, which `--bind` names", quote(name));
                    return Err(Error::input(
                        cause,
                        format!(
                            "give `--data` a table that has it; so far there are: {}",
                            self.headings()
                        ),
                    ));
                }
                (&[place], _) => Source::Column(place),
                (&[(a, _), (b, _), ..], _) => {
                    let [a, b] = [a, b].map(|sheet| &self.sheets[sheet].table.origin);
                    return Err(Error::input(
                        format!("{a} and {b} both have a column {}", quote(name)),
                        "rename one of them",
                    ));
                }
            });
        }
        let name = &wanted.name;
        if self.data.get(name).is_some() {
            return Err(Error::input(
                format!("`{name}` is given twice: as a value, and by a table or `--bind`"),
                "keep one of them",
            ));
        } else if wanted.sizes.len() > 2
            || sources.is_empty()
            || sources.len() > 1 && wanted.sizes.len() < 2
        {
            let cause = format!(
                "`{name}` has {} dimensions, so it cannot be made of {} columns",
                wanted.sizes.len(),
                sources.len()
            );
            return Err(Error::input(
                cause,
                "bind one column to a vector or several to a matrix, and give the rest as JSON",
            ));
        }
        self.found.push((wanted, sources));
        Ok(())
    }

    fn headings(&self) -> String {
        let all: Vec<String> = self
            .sheets
            .iter()
            .flat_map(|sheet| &sheet.headings)
            .map(|heading| quote(heading))
            .collect();
        list(all.into_iter())
    }

    fn read(&mut self) -> Result<()> {
        let places: BTreeSet<Place> =
            self.found.iter().flat_map(|(_, sources)| places(sources)).collect();
        let longest = self.sheets.iter().map(Sheet::len).max().unwrap_or(0);
        if longest * self.found.iter().map(|(_, sources)| sources.len()).sum::<usize>() > MOST_CELLS
        {
            return Err(Error::input(
                format!("the tables give more than the limit of {MOST_CELLS} numbers"),
                "use fewer rows or columns",
            ));
        }
        let read = |(sheet, column): Place| {
            Ok(((sheet, column), Column::read(&self.sheets[sheet], column)?))
        };
        self.columns = Vec::from_iter(places)
            .into_par_iter()
            .map(read)
            .collect::<Vec<_>>()
            .into_iter()
            .collect::<Result<_>>()?;
        Ok(())
    }

    fn bind(mut self) -> Result<Data> {
        let mut groups: BTreeMap<&str, f64> = BTreeMap::new();
        let (mut entries, mut notes) = (Vec::new(), Vec::new());
        for heading in
            self.columns.keys().map(|&(sheet, column)| &self.sheets[sheet].headings[column])
        {
            if let Ok(number) = heading.parse::<f64>() {
                notes.push(format!(
                    "{} is the column of that name; `{number:+}` is a constant",
                    quote(heading)
                ));
            }
        }
        for (wanted, sources) in &self.found {
            let mut columns = Vec::new();
            for &source in sources {
                columns.push(match source {
                    Source::Constant(value) => vec![value],
                    Source::Column(place) => self.values(wanted, place, &mut notes)?,
                });
            }
            let is_index = wanted.bounds[0] == Number::Literal(1)
                || places(sources).any(|place| matches!(self.columns[&place], Column::Labels(_)));
            if let (Number::Named(count), true) = (&wanted.bounds[1], is_index && wanted.is_int) {
                let most = groups.entry(count).or_default();
                *most = columns.iter().flatten().copied().fold(*most, f64::max);
            }
            entries.push((*wanted, self.arrange(wanted, sources, columns)?));
        }
        for (wanted, (shape, values)) in entries {
            for (size, &length) in wanted.sizes.iter().zip(&shape) {
                if let Number::Named(size) = size
                    && self.data.get(size).is_none()
                    && self.found.iter().all(|(other, _)| other.name != *size)
                {
                    self.data = self.data.with_int(size, length as i32);
                    notes.push(format!("{size} = {length}, from the size of {}", wanted.name));
                }
            }
            let first_real = values.iter().position(|x| x.fract() != 0.0);
            self.data = self.data.with(&wanted.name, shape, values, first_real);
        }
        for (count, most) in groups {
            if self.data.get(count).is_none() {
                self.data = self.data.with_int(count, most as i32);
                notes.push(format!("{count} = {most}, the greatest index that it bounds"));
            }
        }
        let headings = self.sheets.iter().flat_map(|sheet| sheet.headings.clone()).collect();
        Ok(Data { notes, headings, ..self.data })
    }

    /// The shape and the elements of a variable made of `columns`.
    fn arrange(
        &self,
        wanted: &Wanted,
        sources: &[Source],
        mut columns: Vec<Vec<f64>>,
    ) -> Result<(Vec<usize>, Vec<f64>)> {
        let name = &wanted.name;
        if wanted.sizes.is_empty() {
            let (values, place) = (&columns[0], places(sources).next());
            // An int that is bound to a column of groups counts them.
            let counts = wanted.is_int
                && place.is_some_and(|place| {
                    self.bindings.contains_key(name)
                        || matches!(self.columns[&place], Column::Labels(_))
                });
            return match (values.iter().position(|x| *x != values[0]), place) {
                _ if counts => Ok((Vec::new(), vec![values.iter().copied().fold(0.0, f64::max)])),
                (Some(row), Some((sheet, column))) => {
                    let cause = format!("`{name}` is one number, but its column varies");
                    Err(self.sheets[sheet].fault(
                        row,
                        column,
                        &cause,
                        &format!("give it as `--bind {name}=NUMBER`"),
                    ))
                }
                _ => Ok((Vec::new(), vec![values[0]])),
            };
        }
        let mut lengths = places(sources).map(|(sheet, _)| self.sheets[sheet].len());
        let rows = lengths.next().or(self.sheets.first().map(Sheet::len)).unwrap_or(1);
        if lengths.any(|length| length != rows) {
            return Err(Error::input(
                format!("the columns of `{name}` differ in length"),
                "take them from one table",
            ));
        }
        columns.iter_mut().for_each(|column| column.resize(rows, column[0]));
        let counts_rows = |size: &Number| {
            *size != Number::Unknown
                && self.sheet_of(size).is_some_and(|sheet| self.sheets[sheet].len() == rows)
        };
        Ok(match &wanted.sizes[..] {
            [_] => (vec![rows], columns.remove(0)),
            [first, second] if counts_rows(second) && !counts_rows(first) => {
                (vec![columns.len(), rows], columns.concat())
            }
            _ => {
                let by_row =
                    (0..rows).flat_map(|row| columns.iter().map(move |column| column[row]));
                (vec![rows, columns.len()], by_row.collect())
            }
        })
    }

    /// The sheet of a vector whose length is `size`.
    pub(super) fn sheet_of(&self, size: &Number) -> Option<usize> {
        let vectors = self.found.iter().filter(|(wanted, _)| wanted.sizes == [size.clone()]);
        vectors.flat_map(|(_, sources)| places(sources)).map(|(sheet, _)| sheet).next()
    }
}

pub(super) fn places(sources: &[Source]) -> impl Iterator<Item = Place> {
    sources
        .iter()
        .filter_map(|source| if let Source::Column(place) = *source { Some(place) } else { None })
}
