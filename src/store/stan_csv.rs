//! CmdStan's files: one for each chain, with matrices by column, and the comments that its readers expect.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::json;

use super::arrays;
use super::export::{as_text, lines};
use super::folder::{aside, entries, unwritable};
use super::reader::Stored;
use crate::error::Result;

const STEM: &str = "chain";

const WRITTEN_BY: &str = "# written_by = langevin";

/// The release whose format this is.
const STAN_VERSION: [&str; 3] = ["2", "37", "0"];

fn is_export(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let number =
        name.strip_suffix(".csv").and_then(|stem| stem.strip_prefix(STEM)?.strip_prefix('_'));
    let is_signed =
        |file| BufReader::new(file).lines().take(4).flatten().any(|line| line == WRITTEN_BY);
    number.is_some_and(|number| number.parse::<usize>().is_ok())
        && File::open(file).is_ok_and(is_signed)
}

fn config_of(file: &Path) -> PathBuf {
    file.with_file_name(format!("{}_config.json", file.file_stem().unwrap_or_default().display()))
}

impl Stored {
    /// A population is written as one chain. The files take their names only once all are whole.
    pub(super) fn export_stan(&self, folder: &Path) -> Result<()> {
        self.write_stan(folder).inspect_err(|_| {
            let is_partial = |file: &PathBuf| *file == aside(&file.with_extension(""));
            entries(folder)
                .into_iter()
                .filter(is_partial)
                .for_each(|file| _ = fs::remove_file(file));
        })
    }

    fn write_stan(&self, folder: &Path) -> Result<()> {
        let is_population = self.sampler().is_population();
        let (chains, draws) = if is_population {
            (1, self.chains() * self.draws())
        } else {
            (self.chains(), self.draws())
        };
        // The numbers are padded, so that the order of the names is that of the chains.
        let name = |chain: usize| format!("{STEM}_{:01$}.csv", chain + 1, chains.to_string().len());
        let aside = |chain: usize| aside(&folder.join(name(chain)));
        let failed = |error| unwritable(folder, error);
        let append = |chain: usize, bytes: &[u8]| {
            File::options()
                .append(true)
                .open(aside(chain))
                .and_then(|mut file| file.write_all(bytes))
                .map_err(failed)
        };
        let (order, header) = self.stan_columns();
        fs::create_dir_all(folder).map_err(failed)?;
        let mut first = 0;
        for part in self.started() {
            let run = &part.manifest.run;
            let metric =
                Vec::from_iter(arrays::tuning(&part.path)?.1.iter().map(f64::to_string)).join(", ");
            (first..chains.min(first + run.chains)).into_par_iter().try_for_each(|chain| {
                let [major, minor, patch] = STAN_VERSION;
                let head = format!(
                    "# stan_version_major = {major}\n# stan_version_minor = {minor}\n# stan_version_patch = {patch}\n\
                     {WRITTEN_BY}\n# model = model\n# method = sample\n#   sample\n#     num_samples = {draws}\n\
                     #     num_warmup = {}\n#     save_warmup = 0\n#     thin = 1\n#     algorithm = hmc\n\
                     #       max_depth = 0\n#       metric = diag_e\n# id = {}\n# random\n#   seed = {}\n\
                     {header}# Adaptation terminated\n# Step size = {}\n\
                     # Diagonal elements of inverse mass matrix:\n# {metric}\n",
                    run.warmup,
                    chain + 1,
                    run.seed,
                    run.step_size,
                );
                fs::write(aside(chain), head).map_err(failed)
            })?;
            first += run.chains;
        }
        self.each_block(|block| {
            let text = |chain: usize| {
                let (mut row, mut ordered) = (Vec::new(), Vec::new());
                lines(|csv| {
                    (0..block.draws()).try_for_each(|draw| {
                        block.row(chain, draw, &mut row);
                        ordered.clear();
                        ordered.extend(order.iter().map(|&column| row[column]));
                        csv.serialize(&ordered)
                    })
                })
            };
            let all = (0..block.chains()).into_par_iter();
            match is_population {
                true => append(0, &all.map(text).collect::<Vec<_>>().concat()),
                false => all.try_for_each(|chain| append(block.first_chain + chain, &text(chain))),
            }
        })?;
        let run = &self.manifest().run;
        let [warmup, sampling] = [run.seconds.warmup, run.seconds.sampling];
        let times = format!(
            "# \n#  Elapsed Time: {warmup:.3} seconds (Warm-up)\n#                {sampling:.3} seconds (Sampling)\n\
             #                {:.3} seconds (Total)\n# \n",
            warmup + sampling
        );
        (0..chains).into_par_iter().try_for_each(|chain| append(chain, times.as_bytes()))?;
        // An earlier export may have had more chains.
        for file in entries(folder).into_iter().filter(|file| is_export(file)) {
            fs::remove_file(&file).map_err(failed)?;
            _ = fs::remove_file(config_of(&file));
        }
        (0..chains)
            .try_for_each(|chain| fs::rename(aside(chain), folder.join(name(chain))))
            .map_err(failed)?;
        let config = json!({
            "stan_major_version": STAN_VERSION[0], "stan_minor_version": STAN_VERSION[1], "stan_patch_version": STAN_VERSION[2],
            "model_name": "model",
            "method": { "value": "sample", "sample": {
                "num_samples": draws, "num_warmup": run.warmup, "save_warmup": false, "thin": 1, "num_chains": chains,
                "algorithm": { "value": "hmc", "hmc": { "max_depth": 0 } },
            }},
            "id": 1,
            "random": { "seed": run.seed },
            "output": { "file": Vec::from_iter((0..chains).map(name)).join(",") },
        });
        fs::write(config_of(&folder.join(name(0))), config.to_string()).map_err(failed)
    }

    /// Where each of Stan's columns is in a row, and their line of names.
    fn stan_columns(&self) -> (Vec<usize>, String) {
        let (mut order, mut names) = (vec![0], vec!["lp__".to_owned()]);
        for field in self.fields() {
            let own: Vec<String> = field.names().collect();
            let (first, places) = (
                order.len(),
                ndarray::ArrayD::from_shape_vec(&field.shape[..], Vec::from_iter(0..own.len())),
            );
            for &place in places.expect("the sizes agree").t() {
                order.push(first + place);
                // Stan's readers know no quotes.
                let dotted = own[place].replace('.', ":").replace(['[', ','], ".").replace(']', "");
                names.push(as_text(dotted.replace(['"', '\n', '\r', '#'], "_")));
            }
        }
        (order, names.join(",") + "\n")
    }
}
