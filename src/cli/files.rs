//! The small JSON files that flags name.

use std::path::Path;

use langevin::{Error, Metric, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The form of CmdStan's metric files.
#[derive(Deserialize)]
struct MetricFile {
    inv_metric: Covariance,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "\"inv_metric\" is neither a list of numbers nor a list of rows")]
enum Covariance {
    Diagonal(Vec<f64>),
    Dense(Vec<Vec<f64>>),
}

pub fn metric(path: &Path) -> Result<Metric> {
    let remedy = "give `--metric` auto, unit, diag, dense, low-rank, or a file such as {\"inv_metric\": [1, 4]}";
    match read::<MetricFile>(path, remedy)?.inv_metric {
        Covariance::Diagonal(variances) => Metric::diagonal(&variances),
        Covariance::Dense(rows) if rows.iter().all(|row| row.len() == rows.len()) => {
            Metric::dense(&rows.concat())
        }
        Covariance::Dense(_) => {
            Err(Error::input(format!("{}: the matrix is not square", path.display()), remedy))
        }
    }
}

pub fn points(path: &Path) -> Result<Vec<Vec<f64>>> {
    read(path, "give `--at` a JSON list of unconstrained points, such as [[0, 1], [2, 3]]")
}

fn read<T: DeserializeOwned>(path: &Path, remedy: &str) -> Result<T> {
    let refuse = |cause: String| Error::input(format!("{}: {cause}", path.display()), remedy);
    let bytes = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| refuse(error.to_string()))
}
