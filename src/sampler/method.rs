//! A sampler applied to a model: the target that the settings make of it, and what runs on that.

use std::sync::{Arc, OnceLock};

use super::family::Sampler;
use super::halves;
use super::prox::Penalty;
use super::settings::{Settings, check_count};
use crate::backend::Engine;
use crate::error::{Error, Result};
use crate::ir::Program;
use crate::kernel::Kernel;
use crate::kernel::manifold::MAX_MANIFOLD_DIM;
use crate::model::Model;

const BATCH_SIZE: usize = 100;
const MOST_BLOCKS: usize = 256;

/// The ensemble factorises a covariance at every turn.
const MOST_ENSEMBLE_DIM: usize = 256;

pub struct Method<'a> {
    pub settings: &'a Settings,
    /// The model with the terms of `--prox`, at its temperature.
    pub target: Model,
    pub kernel: Kernel,
    pub penalty: Option<Penalty>,
    /// The point of the control variates, once there is one.
    pub anchor: OnceLock<Vec<f64>>,
    model: &'a Model,
    minibatched: Option<Program>,
}

impl<'a> Method<'a> {
    /// Coordinates in no block get one of their own, or else never move.
    pub fn new(model: &'a Model, settings: &'a Settings, moves_all: bool) -> Result<Self> {
        settings.check(model)?;
        let most = match settings.sampler {
            Sampler::Manifold => MAX_MANIFOLD_DIM,
            Sampler::Ensemble => MOST_ENSEMBLE_DIM,
            _ => usize::MAX,
        };
        if model.dim() > most {
            let cause = format!(
                "this sampler factorises a matrix as it goes, so it is limited to {most} parameters, not {}",
                model.dim()
            );
            return Err(Error::input(cause, "use `--sampler auto` or `automala`"));
        }
        if let (Sampler::Ensemble, Some(chains)) = (settings.sampler, settings.chains) {
            halves::check(chains, model.dim())?;
        }
        let minibatched = settings
            .sampler
            .has_batches()
            .then(|| model.density.minibatched(settings.batch_size.unwrap_or(BATCH_SIZE)));
        let minibatched = minibatched.transpose().map_err(|why| {
            Error::input(
                format!("no minibatch can be drawn: {why}"),
                "use `--sampler auto` or `ula`",
            )
        })?;
        let (turns, blocks) = blocks(model, &settings.blocks, moves_all)?;
        let kernel = Kernel { turns, blocks, ..settings.kernel() };
        let penalty = Penalty::new(model, settings)?;
        let mut method = Self {
            settings,
            target: model.clone(),
            kernel,
            penalty,
            anchor: OnceLock::new(),
            model,
            minibatched,
        };
        if method.penalty.is_some() || settings.temperature.is_some() {
            method.target.density = method.reshaped(Program::clone(&model.density));
        }
        Ok(method)
    }

    /// What the sampler runs. Control variates need a point in the bulk of the target.
    pub fn engine(&self, anchor: impl FnOnce() -> Result<Vec<f64>>) -> Result<Engine> {
        let program = match &self.minibatched {
            None => self.target.density.clone(),
            Some(program) if self.settings.sampler == Sampler::SgldCv => {
                let found = self.anchor.get().cloned().map_or_else(anchor, Ok)?;
                let anchor = self.anchor.get_or_init(|| found);
                self.reshaped(program.anchored(anchor, &self.model.evaluate(anchor)?.1))
            }
            Some(program) => self.reshaped(program.clone()),
        };
        Ok(Engine {
            program,
            kernel: self.kernel.clone(),
            is_ensemble: self.settings.sampler == Sampler::Ensemble,
        })
    }

    fn reshaped(&self, mut program: Program) -> Arc<Program> {
        if let Some(penalty) = &self.penalty {
            program = program.plus(&penalty.program);
        }
        if let Some(temperature) = self.settings.temperature {
            program = program.scaled(temperature.recip());
        }
        program.into()
    }
}

/// The number of blocks, and that of each coordinate.
fn blocks(model: &Model, names: &[Vec<String>], moves_all: bool) -> Result<(u32, Vec<u32>)> {
    if names.is_empty() {
        return Ok((1, Vec::new()));
    }
    check_count("--blocks", names.len(), 1, MOST_BLOCKS - 1)?;
    let rest = names.len() as u32;
    let mut blocks = vec![rest; model.dim()];
    let refuse = |cause: String| {
        let remedy = format!(
            "name each of these, or its elements if it has no constraint, at most once: {}",
            model.parameter_names()
        );
        Error::input(cause, remedy)
    };
    for (block, names) in (0..).zip(names) {
        for name in names {
            let coordinates = model.coordinates_of(name);
            for i in coordinates
                .ok_or_else(|| refuse(format!("`{name}` in `--blocks` is not a parameter")))?
            {
                if std::mem::replace(&mut blocks[i], block) != rest {
                    return Err(refuse(format!("`--blocks` has `{name}` twice")));
                }
            }
        }
        if !blocks.contains(&block) {
            return Err(refuse(format!("block {} of `--blocks` is empty", block + 1)));
        }
    }
    Ok((rest + u32::from(moves_all && blocks.contains(&rest)), blocks))
}
