//! Named arrays of numbers: a model's data, or starting values.

mod json;
mod table;

use std::collections::BTreeMap;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use table::Table;
pub(crate) use table::{Number, Wanted};

use crate::error::{Error, Result};
use crate::text;

/// The longest data file, in bytes.
const MAX_FILE_BYTES: usize = 1 << 30;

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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Data {
    entries: BTreeMap<String, Arc<Entry>>,
    #[serde(skip)]
    tables: Vec<Arc<Table>>,
    #[serde(skip)]
    bindings: BTreeMap<String, Vec<String>>,
    /// Once tables are bound: what was inferred from them, and all of their columns.
    #[serde(skip)]
    pub(crate) notes: Vec<String>,
    #[serde(skip)]
    pub(crate) headings: Vec<String>,
}

/// A rectangular array of numbers or of tuples, with the last index fastest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        let path = path.as_ref();
        json::parse(&text::read(path, MAX_FILE_BYTES)?, &path.display().to_string())
    }

    /// A CSV or TSV table. A model takes the columns that its variables name, and infers their sizes.
    ///
    /// ```
    /// use langevin::{Data, Model};
    ///
    /// let table = Data::from_table("Age;Dose;Cured\n31;0,5;yes\n47;1,25;no");
    /// let program = "
    ///     data { int N; int K; matrix[N, K] X; array[N] int cured; }
    ///     parameters { vector[K] beta; }
    ///     model { cured ~ bernoulli_logit(X * beta); }";
    /// let model = Model::from_stan(program, &table.with_binding("X", ["1", "age", "dose"]))?;
    /// assert_eq!(model.dim(), 3);
    /// # Ok::<(), langevin::Error>(())
    /// ```
    pub fn from_table(text: &str) -> Self {
        Self::of_table("the table".into(), text.into())
    }

    /// Reads Stan JSON, or a table if the name ends in `.csv`, `.tsv`, `.tab` or `.txt`.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (text, origin) = (text::read(path, MAX_FILE_BYTES)?, path.display().to_string());
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("csv" | "tsv" | "tab" | "txt") if !text.trim_start().starts_with('{') => {
                Ok(Self::of_table(origin, text))
            }
            _ => json::parse(&text, &origin),
        }
    }

    fn of_table(origin: String, text: String) -> Self {
        Self { tables: vec![Table { origin, text }.into()], ..Self::default() }
    }

    /// Makes the variable `name` of these columns of a table: one for a vector, or several for a matrix.
    /// A number stands for a constant column, or for a scalar.
    pub fn with_binding(
        mut self,
        name: &str,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.bindings.insert(name.into(), columns.into_iter().map(Into::into).collect());
        self
    }

    /// The variables of both. A name that they share must have the same value in each.
    pub fn merge(mut self, other: Self) -> Result<Self> {
        self.tables.extend(other.tables);
        self.bindings.extend(other.bindings);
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

    /// The names of the variables that are not in tables, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// How many columns a binding gives to `name`.
    pub(crate) fn bound_columns(&self, name: &str) -> usize {
        self.bindings.get(name).map_or(0, Vec::len)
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
