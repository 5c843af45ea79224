//! The folder of a run: who may write it, and how a file gets there whole.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::arrays::{POSTERIOR, STATS, TUNING};
use crate::error::{Error, Result};
use crate::sampler::Shard;

/// The root's metadata.
pub const ROOT: &str = "zarr.json";

/// What is not Zarr: the lock, the settings, the checkpoints, and files on their way in.
const PRIVATE: &str = "langevin";

/// A run that this process alone may write.
pub struct Folder {
    pub path: PathBuf,
    _lock: File,
}

pub fn unwritable(path: &Path, cause: impl Display) -> Error {
    Error::Storage(format!(
        "{} could not be written: {cause}\nhelp: make room, or mend the cause; a stored run can then be resumed",
        path.display()
    ))
}

pub fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::input(
        format!("{} is damaged: {cause}", path.display()),
        "copy the whole folder again, or make the run anew",
    )
}

/// Where a shard of the run at `path` is kept.
pub fn part(path: &Path, shard: Option<Shard>) -> PathBuf {
    shard.map_or(path.into(), |shard| path.join(format!("shard-{:04}", shard.rank)))
}

pub fn entries(path: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::from_iter(
        fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()),
    );
    entries.sort();
    entries
}

/// The rank that a shard's folder is named for.
pub fn rank(shard: &Path) -> Option<usize> {
    shard
        .file_name()?
        .to_str()?
        .strip_prefix("shard-")
        .filter(|digits| digits.len() == 4)?
        .parse()
        .ok()
}

/// The folders of all shards at `path`.
pub fn shards(path: &Path) -> Vec<PathBuf> {
    entries(path).into_iter().filter(|entry| rank(entry).is_some() && entry.is_dir()).collect()
}

fn is_run(path: &Path) -> bool {
    path.join(PRIVATE).join("lock").is_file()
}

/// Whether `path` is a folder with no file in it, as a run is before it has its lock.
fn is_bare(path: &Path) -> bool {
    path.is_dir() && entries(path).iter().all(|entry| entry.ends_with(PRIVATE) && is_bare(entry))
}

/// Refuses a `path` that holds anything which a new run may not replace.
pub fn check_free(path: &Path, shard: Option<Shard>, overwrite: bool) -> Result<()> {
    let own = &part(path, shard);
    let refuse = |path: &Path, cause: &str, remedy| {
        Err(Error::input(format!("{} {cause}", path.display()), remedy))
    };
    // Other ranks are making their folders meanwhile, so the order of these looks matters.
    let is_ours = |path: &Path| is_bare(path) || is_run(path);
    let has_shards = |path: &Path| shards(path).iter().any(|shard| is_ours(shard));
    if shard.is_some() && path.exists() && (is_run(path) || !is_bare(path) && !has_shards(path)) {
        refuse(path, "exists, and is not a run in shards", "remove it, or name another `--output`")
    } else if !own.exists() || is_ours(own) && !own.join(ROOT).exists() && shards(own).is_empty() {
        Ok(())
    } else if !is_run(own) && !has_shards(own) {
        refuse(own, "exists, and is not a run", "remove it, or name another `--output`")
    } else if !overwrite {
        refuse(own, "exists", "`langevin resume` carries it on, and `--overwrite` replaces it")
    } else {
        Ok(())
    }
}

impl Folder {
    /// Takes the run at `path` for this process, until it ends in any way.
    pub fn lock(path: &Path) -> Result<Self> {
        let open = || {
            fs::create_dir_all(path.join(PRIVATE))?;
            File::options().create(true).append(true).open(path.join(PRIVATE).join("lock"))
        };
        let lock = open().map_err(|error| unwritable(path, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.into(), _lock: lock }),
            Err(TryLockError::Error(error)) => {
                Err(unwritable(path, format!("it cannot be locked: {error}")))
            }
            Err(TryLockError::WouldBlock) => Err(Error::input(
                format!("another process is writing {}", path.display()),
                "wait for it, or stop it",
            )),
        }
    }

    /// Takes away an older run, unless one of its shards is being written. The user's own files stay.
    pub fn clear(&self) -> Result<()> {
        let shards = shards(&self.path).into_iter().filter(|shard| is_run(shard));
        for shard in shards.map(|shard| Self::lock(&shard)).collect::<Result<Vec<_>>>()? {
            shard.clear()?;
            let path = shard.path.clone();
            drop(shard);
            self.remove(&path.join(PRIVATE))?;
            _ = fs::remove_dir(path);
        }
        let public = [ROOT, POSTERIOR, STATS, TUNING].map(|name| self.path.join(name));
        let all = public.into_iter().chain(entries(&self.path.join(PRIVATE)));
        all.filter(|entry| *entry != self.private("lock")).try_for_each(|entry| self.remove(&entry))
    }

    pub fn remove(&self, entry: &Path) -> Result<()> {
        match if entry.is_dir() { fs::remove_dir_all(entry) } else { fs::remove_file(entry) } {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(entry, error)),
            _ => Ok(()),
        }
    }

    pub fn private(&self, name: &str) -> PathBuf {
        self.path.join(PRIVATE).join(name)
    }

    /// Where Zarr's files are written, before `publish`.
    pub fn staging(&self) -> PathBuf {
        self.private("staged")
    }

    pub fn publish(&self, key: &str) -> Result<()> {
        let to = self.path.join(key);
        let moved = fs::create_dir_all(to.parent().unwrap_or(&self.path))
            .and_then(|()| fs::rename(self.staging().join(key), &to));
        moved.map_err(|error| unwritable(&to, error))
    }

    /// Writes one of the private files, as MessagePack.
    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        write_whole(&self.private(name), |file| {
            rmp_serde::encode::write_named(file, value)
                .map_err(|error| unwritable(&self.private(name), error))
        })
    }
}

/// Reads one of the private files of the run at `path`, if it is there.
pub fn load<T: DeserializeOwned>(path: &Path, name: &str) -> Result<Option<T>> {
    let path = &path.join(PRIVATE).join(name);
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(damaged(path, error)),
        Ok(file) => rmp_serde::from_read(BufReader::new(file))
            .map(Some)
            .map_err(|error| damaged(path, error)),
    }
}

/// Where a file is written before it takes its name.
pub fn aside(path: &Path) -> PathBuf {
    path.with_added_extension("langevin-partial")
}

/// Gives `path` all that `write` writes, or leaves it as it was.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    let failed = |error| unwritable(path, error);
    // A device or a pipe cannot be replaced.
    if path.exists() && !path.is_file() {
        let mut file = BufWriter::new(File::create(path).map_err(failed)?);
        return write(&mut file).and_then(|()| file.flush().map_err(failed));
    }
    let aside = aside(path);
    let mut file = BufWriter::with_capacity(1 << 20, File::create(&aside).map_err(failed)?);
    let written = write(&mut file).and_then(|()| {
        file.flush()
            .and_then(|()| file.get_ref().sync_all())
            .and_then(|()| fs::rename(&aside, path))
            .map_err(failed)
    });
    written.inspect_err(|_| drop(fs::remove_file(&aside)))
}
