//! The score of a Gaussian mixture, which noise only widens.

use serde::Deserialize;

use super::Score;
use crate::error::{Error, Result};
use crate::ir::Real;
use crate::model::reduce::softmax;

/// The noise runs from this many times the mixture's whole width, to this share of its least sd.
const FIRST_LEVEL: f64 = 10.0;
const LAST_LEVEL: f64 = 0.02;

const FORM: &str = r#"write {"weights": [0.2, 0.8], "means": [[-5, -5], [5, 5]], "sds": [1, 1]}; an sd may be a list too"#;

#[derive(Deserialize)]
struct File {
    weights: Vec<f64>,
    means: Vec<Numbers>,
    sds: Vec<Numbers>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a mean or an sd is neither a number nor a list of numbers")]
enum Numbers {
    One(f64),
    Several(Vec<f64>),
}

pub fn read(origin: &str, text: &str) -> Result<Score> {
    let file: File = serde_json::from_str(text)
        .map_err(|error| Error::input(format!("cannot read {origin}: {error}"), FORM))?;
    let [means, sds] = [file.means, file.sds].map(|all| {
        Vec::from_iter(all.into_iter().map(|numbers| match numbers {
            Numbers::One(only) => vec![only],
            Numbers::Several(several) => several,
        }))
    });
    Score::from_mixture(&file.weights, &means, &sds)
        .map_err(|error| Error::input(format!("{origin}: {}", error.cause()), FORM))
}

impl Score {
    /// A mixture of normals. Each has a weight, which need not be normalised, a mean, and either one sd or
    /// one for each coordinate.
    pub fn from_mixture(weights: &[f64], means: &[Vec<f64>], sds: &[Vec<f64>]) -> Result<Self> {
        let refuse = |cause: String| {
            Err(Error::input(cause, "give each component a weight, a mean and an sd"))
        };
        let dim = means.first().map_or(0, Vec::len);
        if dim == 0 || [means.len(), sds.len()] != [weights.len(); 2] {
            return refuse(format!(
                "there are {} weights, {} means of {dim} coordinates, and {} sds",
                weights.len(),
                means.len(),
                sds.len()
            ));
        }
        for (number, ((weight, mean), sd)) in (1..).zip(weights.iter().zip(means).zip(sds)) {
            if mean.len() != dim || sd.len() != 1 && sd.len() != dim {
                return refuse(format!(
                    "the mean or the sd of component {number} does not have {dim} coordinates"
                ));
            } else if !sd.iter().chain([weight]).all(|x| x.is_finite() && *x > 0.0)
                || !mean.iter().all(|x| x.is_finite())
            {
                return refuse(format!(
                    "component {number} needs a positive weight and sd, and a finite mean"
                ));
            }
        }
        let mut score = Self::build(dim, |x, sigma| {
            let (noise, mut log_densities, mut slopes) = (sigma.square(), Vec::new(), Vec::new());
            for ((weight, mean), sd) in weights.iter().zip(means).zip(sds) {
                let precisions: Vec<Real> = sd.iter().map(|sd| 1.0 / (noise + sd * sd)).collect();
                let gaps = || {
                    x.iter().zip(mean).map(|(&x, &mean)| mean - x).zip(precisions.iter().cycle())
                };
                let heights = Real::sum(precisions.iter().map(|precision| precision.ln()))
                    * (dim / sd.len()) as f64;
                let squares = Real::sum(gaps().map(|(gap, &precision)| gap.square() * precision));
                log_densities.push(weight.ln() + 0.5 * (heights - squares));
                slopes.push(Vec::from_iter(gaps().map(|(gap, &precision)| gap * precision)));
            }
            let shares = softmax(&log_densities);
            (0..dim)
                .map(|i| {
                    Real::sum(shares.iter().zip(&slopes).map(|(&share, slope)| share * slope[i]))
                })
                .collect()
        })?;
        let distance = |mean: &Vec<f64>| {
            mean.iter().zip(&means[0]).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
        };
        let sds = || sds.iter().flatten().copied();
        let width =
            2.0 * means.iter().map(distance).fold(0.0, f64::max) + 4.0 * sds().fold(0.0, f64::max);
        score.levels = [LAST_LEVEL * sds().fold(f64::INFINITY, f64::min), FIRST_LEVEL * width];
        Ok(score)
    }
}
