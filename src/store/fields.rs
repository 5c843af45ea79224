//! From the names of scalars, such as `Sigma[1,2]`, to whole variables and back.

use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

/// File systems allow 255 bytes.
const LONGEST_ARRAY_NAME: usize = 200;

/// A variable, which is one array of the store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// The name of its array, which is safe as that of a folder.
    pub array: String,
    pub shape: Vec<usize>,
    /// Where its scalars start among the model's variables.
    pub first: usize,
}

impl Field {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn range(&self) -> Range<usize> {
        self.first..self.first + self.len()
    }

    /// The names of its scalars, with the last index fastest.
    pub fn names(&self) -> impl Iterator<Item = String> {
        ndarray::indices(&self.shape[..]).into_iter().map(|index| {
            let numbers =
                Vec::from_iter((0..self.shape.len()).map(|axis| (index[axis] + 1).to_string()));
            if numbers.is_empty() {
                self.name.clone()
            } else {
                format!("{}[{}]", self.name, numbers.join(","))
            }
        })
    }

    /// Whether it is `name`, or a part of that.
    fn is_of(&self, name: &str) -> bool {
        self.name
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

/// A name, and its last indices.
fn split(name: &str) -> (&str, Vec<usize>) {
    let parts = || {
        let (stem, indices) = name.strip_suffix(']')?.rsplit_once('[')?;
        Some((stem, indices.split(',').map(|index| index.parse().ok()).collect::<Option<_>>()?))
    };
    parts().unwrap_or((name, Vec::new()))
}

/// The variables that `keep` names, or all. Scalars that do not fill an array in order stay scalars.
pub fn fields(names: &[String], keep: &[String]) -> Result<Vec<Field>> {
    let (mut fields, mut first) = (Vec::new(), 0);
    for run in names.chunk_by(|a, b| split(a).0 == split(b).0) {
        let (name, shape) = split(&run[run.len() - 1]);
        let count = shape.iter().try_fold(1, |count: usize, &size| count.checked_mul(size));
        let whole = Field { name: name.into(), array: String::new(), shape, first };
        if count == Some(run.len()) && whole.names().eq(run.iter().cloned()) {
            fields.push(whole);
        } else {
            let scalar = |(name, first): (&String, usize)| Field {
                name: name.clone(),
                array: String::new(),
                shape: Vec::new(),
                first,
            };
            fields.extend(run.iter().zip(first..).map(scalar));
        }
        first += run.len();
    }
    if let Some(name) = keep.iter().find(|name| !fields.iter().any(|field| field.is_of(name))) {
        let known =
            Vec::from_iter(fields.iter().take(30).map(|field| field.name.as_str())).join(", ");
        return Err(Error::input(
            format!("`--keep` names `{name}`, which is not a whole variable"),
            format!("name any of: {known}"),
        ));
    }
    fields.retain(|field| keep.is_empty() || keep.iter().any(|name| field.is_of(name)));
    name_arrays(&mut fields, false);
    Ok(fields)
}

/// Gives each array a name that nothing else in its group has, if need be without regard to letter case.
pub fn name_arrays(fields: &mut [Field], ignores_case: bool) {
    let key = |name: &str| if ignores_case { name.to_lowercase() } else { name.into() };
    let mut taken: FxHashSet<String> =
        ["", "chain", "draw"].map(String::from).into_iter().collect();
    for Field { name, array, shape, .. } in fields {
        // Zarr keeps names that start with two underscores for itself.
        *array = utf8_percent_encode(name, UNSAFE).to_string().replacen(
            "__",
            "%5F_",
            usize::from(name.starts_with("__")),
        );
        array.truncate(LONGEST_ARRAY_NAME);
        let own = |array: &str| {
            Vec::from_iter(axes(array, shape.len()).chain([array.into()]).map(|name| key(&name)))
        };
        while own(array).iter().any(|name| taken.contains(name)) {
            array.push_str(if array.is_empty() { "x" } else { "_" });
        }
        taken.extend(own(array));
    }
}

/// ArviZ's names for the dimensions of an array.
pub fn axes(array: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |axis| format!("{array}_dim_{axis}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_back_whatever_they_are() {
        let names = [
            "a", "m[1,1]", "m[1,2]", "m[2,1]", "m[2,2]", "v[2]", "v[1]", "t[1].2", "../x", "draw",
            "A", "a", "", "m_dim_0", "z[0]",
        ];
        let mut all = fields(&names.map(String::from), &[]).unwrap();
        assert!(all.iter().flat_map(Field::names).eq(names));
        assert_eq!(all[1].shape, [2, 2]);
        name_arrays(&mut all, true);
        let arrays: FxHashSet<String> =
            all.iter().map(|field| field.array.to_lowercase()).collect();
        assert_eq!(arrays.len(), all.len());
        assert!(
            arrays.iter().all(|name| !name.contains(['/', '.'])
                && !["draw", "m_dim_0", ""].contains(&name.as_str()))
        );
    }
}
