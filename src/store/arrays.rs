//! The groups and arrays of a run, through `zarrs`.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use zarrs::array::{Array, ArrayBuilder, CodecOptions, Element, data_type};
use zarrs::filesystem::{FilesystemStore, FilesystemStoreOptions};
use zarrs::group::GroupBuilder;
use zarrs::metadata::NodeMetadata;
use zarrs::metadata::v3::AdditionalFieldV3;
use zarrs::metadata_ext::group::consolidated_metadata::ConsolidatedMetadata;
use zarrs::storage::{Bytes, StoreKey, WritableStorageTraits};

use super::chunk::Chunk;
use super::fields::{Field, axes};
use super::folder::{Folder, ROOT, damaged, unwritable};
use super::manifest::Manifest;
use crate::error::Result;
use crate::sampler::run::Moment;

pub type Zarr = Array<FilesystemStore>;

pub const POSTERIOR: &str = "posterior";
pub const STATS: &str = "sample_stats";
pub const TUNING: &str = "tuning";

/// The arrays of the tuning's history, and that of its metric.
const HISTORY: [&str; 4] = ["step", "step_size", "acceptance", "log_density"];
const METRIC: &str = "inv_metric";

/// The numbers in a chunk of a coordinate.
const COORDINATE_CHUNK: usize = 4096;

/// Chunks of this many bytes go past the page cache, where the disk allows that. Filling it would take
/// longer than the writes.
const LEAST_DIRECT_BYTES: usize = 4 << 20;

/// An array of draws.
pub struct Series {
    pub zarr: Zarr,
    /// The numbers in one draw of one chain.
    pub width: usize,
}

fn storage(path: &Path) -> Result<Arc<FilesystemStore>> {
    FilesystemStore::new(path).map(Arc::new).map_err(|error| damaged(path, error))
}

fn array(
    store: &Arc<FilesystemStore>,
    path: &str,
    axes: &[(String, usize, usize)],
    is_whole: bool,
) -> Result<Zarr> {
    let shape = Vec::from_iter(axes.iter().map(|axis| axis.1 as u64));
    let chunk = Vec::from_iter(axes.iter().map(|axis| axis.2.max(1) as u64));
    let mut builder = match is_whole {
        true => ArrayBuilder::new(shape, chunk, data_type::int64(), 0i64),
        false => ArrayBuilder::new(shape, chunk, data_type::float64(), f64::NAN),
    };
    let built = builder
        .dimension_names(Some(axes.iter().map(|axis| axis.0.as_str())))
        .build(store.clone(), &format!("/{path}"));
    built.map_err(|error| damaged(Path::new(path), error))
}

fn write_chunk<T: Element>(
    zarr: &Zarr,
    folder: &Folder,
    indices: &[u64],
    values: &[T],
) -> Result<()> {
    // A missing chunk must mean damage, and never a run of NaN.
    let options = CodecOptions::default().with_store_empty_chunks(true);
    zarr.store_chunk_opt(indices, values, &options)
        .map_err(|error| unwritable(&folder.path, error))?;
    folder.publish(zarr.chunk_key(indices).as_str())
}

/// The arrays of the variables, then of the log density, and for a population of the families.
pub fn series(path: &Path, manifest: &Manifest, draws: usize) -> Result<Vec<Series>> {
    let (store, chains) = (storage(path)?, manifest.run.chains);
    let stat =
        |name: &str| Field { name: name.into(), array: name.into(), shape: Vec::new(), first: 0 };
    let stats = ["lp", "family"].map(stat);
    let stats = stats[..1 + usize::from(manifest.run.sampler.is_population())]
        .iter()
        .map(|stat| (STATS, stat));
    let series = |(group, field): (&str, &Field)| {
        let mut all =
            vec![("chain".into(), chains, chains), ("draw".into(), draws, manifest.chunk_draws)];
        all.extend(
            axes(&field.array, field.shape.len())
                .zip(&field.shape)
                .map(|(name, &size)| (name, size, size)),
        );
        Ok(Series {
            zarr: array(&store, &format!("{group}/{}", field.array), &all, false)?,
            width: field.len(),
        })
    };
    manifest.variables.iter().map(|field| (POSTERIOR, field)).chain(stats).map(series).collect()
}

/// The same for writing chunks, of a run of any length.
pub fn writable_series(folder: &Folder, manifest: &Manifest) -> Result<Vec<Series>> {
    let mut options = FilesystemStoreOptions::default();
    options.direct_io(true);
    let direct = FilesystemStore::new_with_options(folder.staging(), options).ok().map(Arc::new);
    let works = |store: &Arc<FilesystemStore>| {
        StoreKey::new("probe").is_ok_and(|key| store.set(&key, vec![0].into()).is_ok())
    };
    let mut all = series(&folder.staging(), manifest, u32::MAX as usize)?;
    let row_bytes = size_of::<f64>() * manifest.run.chains * manifest.chunk_draws;
    let mut large =
        all.iter_mut().filter(|series| series.width * row_bytes >= LEAST_DIRECT_BYTES).peekable();
    if let Some(direct) = direct.filter(|store| large.peek().is_some() && works(store)) {
        large.for_each(|series| series.zarr = series.zarr.with_storage(direct.clone()));
    }
    Ok(all)
}

impl Series {
    fn indices(&self, chunk: usize) -> Vec<u64> {
        let mut indices = vec![0; self.zarr.dimensionality()];
        indices[1] = chunk as u64;
        indices
    }

    pub fn write(&self, folder: &Folder, index: usize, chunk: &Chunk) -> Result<()> {
        let indices = self.indices(index);
        // SAFETY: the array's one codec is that of bytes in this machine's order, and the chunk is whole.
        let stored =
            unsafe { self.zarr.store_encoded_chunk(&indices, Bytes::from_owner(chunk.clone())) };
        stored.map_err(|error| unwritable(&folder.path, error))?;
        folder.publish(self.zarr.chunk_key(&indices).as_str())
    }

    pub fn read(&self, path: &Path, chunk: usize) -> Result<Vec<f64>> {
        read_chunk(&self.zarr, path, &self.indices(chunk))
    }
}

fn read_chunk(zarr: &Zarr, path: &Path, indices: &[u64]) -> Result<Vec<f64>> {
    let key = zarr.chunk_key(indices);
    let found = zarr
        .retrieve_chunk_if_exists(indices)
        .map_err(|error| damaged(path, format!("{key}: {error}")))?;
    found.ok_or_else(|| damaged(path, format!("{key} is missing")))
}

/// Writes the metadata of a run, and what of its coordinates and tuning is new since it showed `before`
/// draws. With none before, all is new.
pub fn describe(folder: &Folder, manifest: &Manifest, before: Option<usize>) -> Result<()> {
    let (store, run) = (&storage(&folder.staging())?, &manifest.run);
    let failed = |error: &dyn std::fmt::Display| unwritable(&folder.path, error);
    // Each array, whether it has changed, and the numbers of a coordinate or of the tuning.
    let mut arrays: Vec<(Zarr, bool, Contents)> = Vec::new();
    let (is_new, has_grown) = (before.is_none(), before != Some(run.draws));
    if run.chains > 0 {
        let all = series(&folder.staging(), manifest, run.draws)?;
        arrays.extend(all.into_iter().map(|series| (series.zarr, has_grown, Contents::Draws)));
        let mut coordinate = |group: &str,
                              name: String,
                              first: usize,
                              count: usize,
                              known: Option<usize>|
         -> Result<()> {
            let chunk = if name == "draw" { COORDINATE_CHUNK } else { count };
            let zarr = array(store, &format!("{group}/{name}"), &[(name, count, chunk)], true)?;
            let chunks = known.map_or(0, |known| known.div_ceil(chunk))..count.div_ceil(chunk);
            arrays.push((zarr, known != Some(count), Contents::Counting { first, chunk, chunks }));
            Ok(())
        };
        for group in [POSTERIOR, STATS] {
            coordinate(
                group,
                "chain".into(),
                manifest.first_chain(),
                run.chains,
                before.map(|_| run.chains),
            )?;
            coordinate(group, "draw".into(), 0, run.draws, before)?;
        }
        for Field { array, shape, .. } in &manifest.variables {
            for (name, &size) in axes(array, shape.len()).zip(shape) {
                coordinate(POSTERIOR, name, 1, size, before.map(|_| size))?;
            }
        }
        let row = |moment: &Moment| {
            [moment.step, moment.step_size, moment.acceptance, moment.log_density]
        };
        let history = (0..HISTORY.len()).map(|i| {
            (HISTORY[i], "moment", Vec::from_iter(run.history.iter().map(|moment| row(moment)[i])))
        });
        for (name, axis, values) in history.chain([(METRIC, "coordinate", run.variances.clone())]) {
            let zarr = array(
                store,
                &format!("{TUNING}/{name}"),
                &[(axis.into(), values.len(), values.len())],
                false,
            )?;
            arrays.push((zarr, is_new, Contents::Values(values)));
        }
    }
    let relative = |zarr: &Zarr| zarr.path().as_str()[1..].to_owned();
    arrays.par_iter().filter(|array| array.1).try_for_each(|(zarr, _, contents)| {
        contents.write(zarr, folder)?;
        zarr.store_metadata().map_err(|error| failed(&error))?;
        folder.publish(&format!("{}/{ROOT}", relative(zarr)))
    })?;
    let mut all = ConsolidatedMetadata::default();
    all.metadata.extend(
        arrays
            .iter()
            .map(|(zarr, ..)| (relative(zarr), NodeMetadata::Array(zarr.metadata().clone()))),
    );
    for name in [POSTERIOR, STATS, TUNING] {
        let group = GroupBuilder::new()
            .build(store.clone(), &format!("/{name}"))
            .map_err(|error| failed(&error))?;
        if is_new {
            group.store_metadata().map_err(|error| failed(&error))?;
            folder.publish(&format!("{name}/{ROOT}"))?;
        }
        all.metadata.insert(name.into(), NodeMetadata::Group(group.metadata().clone()));
    }
    // zarr-python takes the members of a group to be neighbours.
    let mut all = serde_json::Value::from(all);
    all.sort_all_objects();
    let consolidated = [("consolidated_metadata".into(), AdditionalFieldV3::new(all, false))];
    let root = GroupBuilder::new()
        .attributes(manifest.attributes())
        .additional_fields(consolidated.into())
        .build(store.clone(), "/")
        .map_err(|error| failed(&error))?;
    root.store_metadata().map_err(|error| failed(&error))?;
    folder.publish(ROOT)
}

enum Contents {
    /// They are written as they come.
    Draws,
    /// Whole numbers from `first` on, of which these `chunks` are new.
    Counting {
        first: usize,
        chunk: usize,
        chunks: std::ops::Range<usize>,
    },
    Values(Vec<f64>),
}

impl Contents {
    fn write(&self, zarr: &Zarr, folder: &Folder) -> Result<()> {
        match self {
            Self::Counting { first, chunk, chunks } => chunks.clone().try_for_each(|index| {
                let numbers = Vec::from_iter(((first + index * chunk) as i64..).take(*chunk));
                write_chunk(zarr, folder, &[index as u64], &numbers)
            }),
            Self::Values(values) if !values.is_empty() => write_chunk(zarr, folder, &[0], values),
            _ => Ok(()),
        }
    }
}

/// The history of the tuning, and the diagonal of its metric.
pub fn tuning(path: &Path) -> Result<(Vec<Moment>, Vec<f64>)> {
    let store = storage(path)?;
    let read = |name: &str| {
        let zarr = Array::open(store.clone(), &format!("/{TUNING}/{name}"))
            .map_err(|error| damaged(path, error))?;
        if zarr.shape() == [0] { Ok(Vec::new()) } else { read_chunk(&zarr, path, &[0]) }
    };
    let columns = HISTORY.iter().map(|name| read(name)).collect::<Result<Vec<_>>>()?;
    let moment = |i: usize| Moment {
        step: columns[0][i],
        step_size: columns[1][i],
        acceptance: columns[2][i],
        log_density: columns[3][i],
    };
    Ok(((0..columns.iter().map(Vec::len).min().unwrap_or(0)).map(moment).collect(), read(METRIC)?))
}
