//! Reading a user's text file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};

/// The text of a file of at most `limit` bytes.
pub fn read(path: &Path, limit: usize) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&bytes(path, limit)?).0.into_owned())
}

/// The contents of a file of at most `limit` bytes.
pub fn bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let (name, mut bytes) = (path.display(), Vec::new());
    File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes)).map_err(
        |error| Error::input(format!("cannot read {name}: {error}"), "name a readable file"),
    )?;
    if bytes.len() > limit {
        let cause = format!("{name} is longer than the limit of {limit} bytes");
        return Err(Error::input(cause, "leave out what is not needed"));
    }
    Ok(bytes)
}
