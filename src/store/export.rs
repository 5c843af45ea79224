//! Stored draws as text.

use std::io::Write;
use std::path::Path;

use ndarray::ArrayView3;
use rayon::prelude::*;

use super::folder::{unwritable, write_whole};
use super::reader::Stored;
use crate::error::{Error, Result};

/// About how many numbers one thread formats at a time.
const BATCH: usize = 1 << 14;

/// A form of [`Stored::export`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Format {
    /// A folder with a file for each chain, as CmdStan writes them.
    StanCsv,
    /// One file, with a row for each draw of each chain and a column for each variable.
    #[cfg_attr(feature = "cli", value(alias = "tidy", alias = "tidy-csv"))]
    Csv,
}

/// Some draws of one shard: each variable and then the log density, by chain, draw and element.
pub(super) struct Block<'a> {
    pub views: Vec<ArrayView3<'a, f64>>,
    pub first_chain: usize,
    pub first_draw: usize,
}

impl Block<'_> {
    pub fn chains(&self) -> usize {
        self.views[0].dim().0
    }

    pub fn draws(&self) -> usize {
        self.views[0].dim().1
    }

    /// The log density of a draw, and then its variables.
    pub fn row(&self, chain: usize, draw: usize, row: &mut Vec<f64>) {
        row.clear();
        let (log_density, variables) = self.views.split_last().expect("there is a log density");
        for view in [log_density].into_iter().chain(variables) {
            row.extend(view.slice(ndarray::s![chain, draw, ..]));
        }
    }
}

/// Lines of CSV, in memory.
pub(super) fn lines(write: impl FnOnce(&mut csv::Writer<Vec<u8>>) -> csv::Result<()>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    write(&mut writer).expect("rows of one length are written to memory");
    writer.into_inner().expect("memory takes them")
}

/// A heading that no spreadsheet takes for a formula.
pub(super) fn as_text(name: String) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}

/// Refuses a `path` that is taken.
pub(crate) fn check_unused(path: &Path, overwrite: bool) -> Result<()> {
    let is_taken =
        path.is_file() || path.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    (overwrite || !is_taken).then_some(()).ok_or_else(|| {
        Error::input(
            format!("{} exists", path.display()),
            "name another `--output`, or add `--overwrite`",
        )
    })
}

impl Stored {
    /// Writes every draw to `path`, whether or not the run has [problems](Stored::problems).
    pub fn export(&self, format: Format, path: impl AsRef<Path>, overwrite: bool) -> Result<()> {
        let path = path.as_ref();
        check_unused(path, overwrite)?;
        if self.draws() == 0 {
            return Err(Error::input(
                "the run has no draws yet",
                "carry it on with `langevin resume`",
            ));
        }
        match format {
            Format::StanCsv => self.export_stan(path),
            Format::Csv => self.export_table(path),
        }
    }

    fn export_table(&self, path: &Path) -> Result<()> {
        let names = self.variable_names();
        write_whole(path, |file| {
            let mut write =
                |bytes: &[u8]| file.write_all(bytes).map_err(|error| unwritable(path, error));
            // A variable may have the name of one of our own columns.
            let own = ["chain", "draw", "lp__"].map(|own| {
                if names.iter().any(|name| name == own) { format!(".{own}") } else { own.into() }
            });
            write(&lines(|csv| {
                csv.write_record(own.into_iter().chain(names.iter().cloned().map(as_text)))
            }))?;
            self.each_block(|block| {
                let (count, each) =
                    (block.chains() * block.draws(), BATCH.div_ceil(names.len() + 3));
                let batch = |first: usize| {
                    let mut row = Vec::new();
                    lines(|csv| {
                        (first..count.min(first + each)).try_for_each(|index| {
                            let (draw, chain) = (index / block.chains(), index % block.chains());
                            block.row(chain, draw, &mut row);
                            csv.serialize((
                                block.first_chain + chain + 1,
                                block.first_draw + draw + 1,
                                &row,
                            ))
                        })
                    })
                };
                let batches: Vec<Vec<u8>> =
                    (0..count).into_par_iter().step_by(each).map(batch).collect();
                batches.iter().try_for_each(|batch| write(batch))
            })
        })
    }

    /// Visits all draws, shard by shard.
    pub(super) fn each_block(&self, mut visit: impl FnMut(&Block) -> Result<()>) -> Result<()> {
        let (draws, mut first_chain) = (self.draws(), 0);
        for part in self.started() {
            let (mut cursor, each) = (part.cursor(draws)?, part.manifest.chunk_draws);
            for first_draw in (0..draws).step_by(each) {
                let mut views = cursor.views(first_draw..draws.min(first_draw + each))?;
                views.truncate(self.fields().len() + 1);
                visit(&Block { views, first_chain, first_draw })?;
            }
            first_chain += part.manifest.run.chains;
        }
        Ok(())
    }
}
