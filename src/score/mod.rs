//! Noise-conditional scores, for `diffuse`.

mod mixture;
mod network;

use std::path::Path;
use std::sync::Arc;

use crate::data::Data;
use crate::error::{Error, Result};
use crate::ir::{Callee, Density, Passes, Program, Real, graph, lower_values};
use crate::model::{MAX_DIM, Model};
use crate::sampler::{Processor, check_count, evaluate};
use crate::text;
use crate::wgsl::user::MOST_WGSL_BYTES;

const MOST_FILE_BYTES: usize = 256 << 20;

/// The last noise level and the first, of a score that does not say.
const LEVELS: [f64; 2] = [0.01, 50.0];

/// The gradient S(x, σ) of the log density of data with N(0, σ²) noise added. Cloning is cheap.
///
/// ```
/// use langevin::{Diffusion, Job, Score, Settings};
///
/// // The data are N(3, 1).
/// let score = Score::from_fn(1, |x, sigma, score| score[0] = (3.0 - x[0]) / (1.0 + sigma * sigma))?;
/// let run = Job::new(&Settings::default()).diffuse(&score, &Diffusion::default())?;
/// assert!((run.variables[0].mean - 3.0).abs() < 0.1);
/// # Ok::<(), langevin::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Score {
    /// Its last coordinate is σ, and its "gradient" is the score.
    pub(crate) model: Model,
    pub(crate) levels: [f64; 2],
}

struct Closure<F>(usize, F);

impl<F: Fn(&[f64], f64, &mut [f64]) + Send + Sync + 'static> Density for Closure<F> {
    fn dim(&self) -> usize {
        self.0 + 1
    }

    fn log_density(&self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.1(&position[..self.0], position[self.0], &mut gradient[..self.0]);
        0.0
    }
}

impl Score {
    /// Reads a Gaussian mixture (`.json`), a network (`.safetensors`) or WGSL (`.wgsl`), whose buffers
    /// come from `data`.
    pub fn from_file(path: impl AsRef<Path>, data: &Data) -> Result<Self> {
        let path = path.as_ref();
        let origin = &path.display().to_string();
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("wgsl") => Self::of_wgsl(origin, &text::read(path, MOST_WGSL_BYTES)?, data),
            _ if *data != Data::default() => {
                Err(Error::input("only a WGSL score takes data", "leave out `--data`"))
            }
            Some("json") => mixture::read(origin, &text::read(path, MOST_FILE_BYTES)?),
            Some("safetensors") => network::read(origin, &text::bytes(path, MOST_FILE_BYTES)?),
            _ => Err(Error::input(
                format!("{origin} is not a score"),
                "name a .json, .safetensors or .wgsl file",
            )),
        }
    }

    /// A score in WGSL, for a GPU: `fn score(x: array<f32, N>, sigma: f32) -> array<f32, N>`. It takes
    /// data as [`Model::from_wgsl`] does.
    pub fn from_wgsl(source: &str, data: &Data) -> Result<Self> {
        Self::of_wgsl("score", source, data)
    }

    fn of_wgsl(origin: &str, source: &str, data: &Data) -> Result<Self> {
        Ok(Self { model: Model::of_wgsl(origin, source, data, true)?, levels: LEVELS })
    }

    /// A score in plain Rust, for the CPU. `score` takes x and σ, and fills its last argument.
    pub fn from_fn(
        dim: usize,
        score: impl Fn(&[f64], f64, &mut [f64]) + Send + Sync + 'static,
    ) -> Result<Self> {
        check_count("dim", dim, 1, MAX_DIM - 1)?;
        let program = Program::calling(Callee::Rust(Arc::new(Closure(dim, score))), dim + 1);
        Ok(Self { model: Model::of_program(program, dim)?, levels: LEVELS })
    }

    /// A score of x and σ written over [`Real`], which is compiled for either back end.
    pub fn build(dim: usize, score: impl FnOnce(&[Real], Real) -> Vec<Real>) -> Result<Self> {
        check_count("dim", dim, 1, MAX_DIM - 1)?;
        let (graph, values) = graph::record(|| {
            let inputs: Vec<Real> = (0..=dim).map(|_| graph::input()).collect();
            crate::model::catching(|| score(&inputs[..dim], inputs[dim]))
        });
        let mut values = values?;
        if graph.overflowed || values.len() != dim {
            let cause = format!(
                "the score is past the limit of {} operations, or has not {dim} coordinates",
                graph::MAX_NODES
            );
            return Err(Error::input(cause, "use a smaller one, with a value for each coordinate"));
        }
        values.push(Real::ZERO);
        let model = Model::of_program(lower_values(&graph, &values, &[], Passes::All), dim)?;
        Ok(Self { model, levels: LEVELS })
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.model.dim() - 1
    }

    /// The score at each point and its noise level, as `processor` computes it.
    pub fn evaluate(
        &self,
        processor: &Processor,
        points: &[(Vec<f64>, f64)],
    ) -> Result<Vec<Vec<f64>>> {
        let points: Vec<Vec<f64>> =
            points.iter().map(|(x, sigma)| [&x[..], &[*sigma]].concat()).collect();
        let states = evaluate(&self.model, processor, &points)?;
        Ok(states.into_iter().map(|state| state.gradient[..self.dim()].to_vec()).collect())
    }
}
