//! Models whose gradient the user writes: in Rust for the CPU, or in WGSL for a GPU.

use std::path::Path;
use std::sync::Arc;

use crate::data::Data;
use crate::error::Result;
use crate::ir::{Callee, Density, Program};
use crate::model::{MAX_DIM, Model};
use crate::sampler::check_count;
use crate::text;
use crate::wgsl::user::{self, MOST_WGSL_BYTES, Parsed};

impl Model {
    /// A log density with a hand-written gradient, which runs on the CPU. Its coordinates are `x[1]`,
    /// `x[2]`, ... [`check_gradient`](crate::check_gradient) holds it to finite differences.
    pub fn from_density(density: impl Density) -> Result<Self> {
        let dim = density.dim();
        check_count("dim", dim, 1, MAX_DIM)?;
        Self::of_program(Program::calling(Callee::Rust(Arc::new(density)), dim), dim)
    }

    /// A log density and gradient in WGSL, which run on a GPU. Its coordinates are `x[1]`, `x[2]`, ...
    ///
    /// Each `var<storage>` is filled from the variable of its name in `data`.
    ///
    /// ```
    /// use langevin::{Data, Model};
    ///
    /// let source = "
    ///     var<storage> centre: f32;
    ///     fn log_density(x: array<f32, 1>, gradient: ptr<function, array<f32, 1>>) -> f32 {
    ///         (*gradient)[0] = centre - x[0];
    ///         return -0.5 * (x[0] - centre) * (x[0] - centre);
    ///     }";
    /// let model = Model::from_wgsl(source, &Data::default().with_real("centre", 3.0))?;
    /// assert_eq!(model.dim(), 1);
    /// # Ok::<(), langevin::Error>(())
    /// ```
    pub fn from_wgsl(source: &str, data: &Data) -> Result<Self> {
        Self::of_wgsl("model", source, data, false)
    }

    /// [`Model::from_wgsl`] for the text of a file.
    pub fn from_wgsl_file(path: impl AsRef<Path>, data: &Data) -> Result<Self> {
        let path = path.as_ref();
        Self::of_wgsl(&path.display().to_string(), &text::read(path, MOST_WGSL_BYTES)?, data, false)
    }

    pub(crate) fn of_wgsl(origin: &str, source: &str, data: &Data, is_score: bool) -> Result<Self> {
        let Parsed { shader, dim, notes } = user::parse(origin, source, data, is_score)?;
        let program = Program::calling(Callee::Wgsl(shader.into()), dim + usize::from(is_score));
        let mut model = Self::of_program(program, dim)?;
        model.notes = notes.into();
        Ok(model)
    }

    /// The model that runs `program`, and reports its first so many coordinates.
    pub(crate) fn of_program(program: Program, reported: usize) -> Result<Self> {
        let mut model = Self::build(|model| {
            model.vector("x", reported);
            if program.dim > reported {
                model.coordinates("sigma", program.dim - reported);
            }
        })?;
        model.density = program.into();
        Ok(model)
    }
}
