//! Named arrays of numbers: a model's data, or starting values.

mod json;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result};

/// The longest data file, in bytes.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// Named arrays of numbers. Cloning is cheap.
///
/// ```
/// use langevin::Data;
///
/// let read = Data::from_json(r#"{"N": 2, "y": [0.5, 1.5]}"#)?;
/// let built = Data::default().with_int("N", 2).with_vector("y", [0.5, 1.5]);
/// assert_eq!(read, built);
/// # Ok::<(), langevin::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    entries: BTreeMap<String, Arc<Entry>>,
}

/// A rectangular array of numbers or of tuples, with the last index fastest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    /// Empty for a scalar. It ends at the first size that is 0.
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    /// The position of the first value that was not written as an integer.
    pub first_real: Option<usize>,
    /// The fields of each tuple, if the array holds tuples.
    pub tuples: Vec<Vec<Entry>>,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
        self.shape == other.shape
            && self.tuples == other.tuples
            && self.values.iter().zip(&other.values).all(same)
    }
}

impl Data {
    /// Reads Stan JSON: one object of numbers, nested arrays and tuples.
    pub fn from_json(text: &str) -> Result<Self> {
        json::parse(text, "the data")
    }

    /// Reads a file of Stan JSON.
    pub fn from_json_file(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
            .map_err(|error| {
            Error::input(format!("cannot read {name}: {error}"), "name a JSON file in UTF-8")
        })?;
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::input(
                format!("{name} is longer than the limit of {MAX_FILE_BYTES} bytes"),
                "leave out what the model does not read, or split it over several files",
            ));
        }
        json::parse(&text, &name)
    }

    /// The variables of both. A name that they share must have the same value in each.
    pub fn merge(mut self, other: Self) -> Result<Self> {
        for (name, entry) in other.entries {
            if *self.entries.entry(name.clone()).or_insert_with(|| entry.clone()) != entry {
                return Err(Error::input(
                    format!("`{name}` is given twice, with different values"),
                    "keep it in one data file only",
                ));
            }
        }
        Ok(self)
    }

    /// Sets an `int`.
    pub fn with_int(self, name: &str, value: i32) -> Self {
        self.with(name, Vec::new(), vec![value.into()], None)
    }

    /// Sets a `real`.
    pub fn with_real(self, name: &str, value: f64) -> Self {
        self.with(name, Vec::new(), vec![value], Some(0))
    }

    /// Sets an `array[] int`.
    pub fn with_ints(self, name: &str, values: impl IntoIterator<Item = i32>) -> Self {
        let values: Vec<f64> = values.into_iter().map(f64::from).collect();
        self.with(name, vec![values.len()], values, None)
    }

    /// Sets a `vector`, a `row_vector` or an `array[] real`.
    pub fn with_vector(self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        self.with(name, vec![values.len()], values, Some(0))
    }

    /// Sets a `matrix`, or any array of reals, from its sizes and its `values` with the last index
    /// fastest. It is an error if there are too few or too many.
    pub fn with_array(
        self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = f64>,
    ) -> Result<Self> {
        let values: Vec<f64> = values.into_iter().collect();
        Ok(self.with(name, fitted(name, shape, values.len())?, values, Some(0)))
    }

    /// Like [`Data::with_array`], for an array of `int`.
    pub fn with_int_array(
        self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = i32>,
    ) -> Result<Self> {
        let values: Vec<f64> = values.into_iter().map(f64::from).collect();
        Ok(self.with(name, fitted(name, shape, values.len())?, values, None))
    }

    /// The names of the variables, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        self.entries.get(name).map(Arc::as_ref)
    }

    fn with(
        mut self,
        name: &str,
        shape: Vec<usize>,
        values: Vec<f64>,
        first_real: Option<usize>,
    ) -> Self {
        let first_real = first_real.filter(|_| !values.is_empty());
        let entry = Entry { shape, values, first_real, tuples: Vec::new() };
        self.entries.insert(name.into(), Arc::new(entry));
        self
    }
}

/// `shape` as an entry keeps it, if it has room for exactly `count` values.
fn fitted(name: &str, shape: &[usize], count: usize) -> Result<Vec<usize>> {
    if shape.iter().try_fold(1, |product: usize, &size| product.checked_mul(size)) != Some(count) {
        return Err(Error::input(
            format!("`{name}` has the sizes {shape:?} but {count} values"),
            "give one value for each element",
        ));
    }
    Ok(shape.split_inclusive(|&size| size == 0).next().unwrap_or_default().to_vec())
}
