//! What a run says of itself, in the attributes of its root group.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::fields::Field;
use super::folder::{ROOT, damaged};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::sampler::job::Task;
use crate::sampler::{Init, MetricChoice, Run, Settings, Shard};

/// Raise it with any change to the attributes, the arrays, `Settings` or `Bookmark` that an older release
/// would misread, and keep reading the older forms.
pub const FORMAT: u64 = 1;

/// More than the limits on chains and variables allow in one draw.
const MOST_CHUNK_NUMBERS: f64 = 2e8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub langevin_format: u64,
    pub inference_library: String,
    pub inference_library_version: String,
    pub state: State,
    pub seed: u64,
    pub task: Task,
    /// For people to read. The private file has them exactly.
    pub settings: Value,
    #[serde(default)]
    pub source: Value,
    pub model_sha256: String,
    pub data_sha256: String,
    pub shard: Option<Shard>,
    pub variables: Vec<Field>,
    /// The model's variables up to this one are checked, and the rest are generated.
    pub checked: usize,
    pub chunk_draws: usize,
    /// The result so far, without its variables. Its draws are those that the arrays show.
    pub run: Run,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Unfinished,
    Finished,
}

impl Manifest {
    pub fn new(
        task: &Task,
        model: &Model,
        settings: &Settings,
        variables: Vec<Field>,
        source: Value,
    ) -> Result<Self> {
        let [model_sha256, data_sha256] = fingerprints(model)?;
        let seed = settings.seed.unwrap_or_default();
        Ok(Self {
            langevin_format: FORMAT,
            inference_library: "langevin".into(),
            inference_library_version: env!("CARGO_PKG_VERSION").into(),
            state: State::Unfinished,
            seed,
            task: task.clone(),
            settings: readable(settings),
            source,
            model_sha256,
            data_sha256,
            shard: settings.shard,
            variables,
            checked: model.reported,
            chunk_draws: 1,
            run: Run { seed, sampler: task.sampler(settings), ..Run::default() },
        })
    }

    /// Anything nested is JSON text, as netCDF has no other place for it.
    pub fn attributes(&self) -> Map<String, Value> {
        let Ok(Value::Object(all)) = serde_json::to_value(self) else {
            unreachable!("it is a struct")
        };
        let flat = |(key, value): (String, Value)| match value {
            Value::Null => None,
            _ if key == "source" || value.is_object() || value.is_array() => {
                Some((key, value.to_string().into()))
            }
            _ => Some((key, value)),
        };
        all.into_iter().filter_map(flat).collect()
    }

    pub fn read(path: &Path) -> Result<Self> {
        let not_a_run = |cause: String| {
            Error::input(
                format!("{} is not a stored run: {cause}", path.display()),
                "name the folder that `--output` made",
            )
        };
        let bytes = std::fs::read(path.join(ROOT)).map_err(|error| not_a_run(error.to_string()))?;
        let mut root: Value =
            serde_json::from_slice(&bytes).map_err(|error| damaged(path, error))?;
        let Some(Value::Object(mut all)) = root.get_mut("attributes").map(Value::take) else {
            return Err(not_a_run("it has no attributes".into()));
        };
        match all.get("langevin_format").and_then(Value::as_u64) {
            None => return Err(not_a_run("another program made it".into())),
            Some(format) if format > FORMAT => {
                let cause = format!(
                    "{} has format {format}, and this release reads up to {FORMAT}",
                    path.display()
                );
                return Err(Error::input(cause, "upgrade langevin"));
            }
            Some(_) => {}
        }
        for (key, value) in &mut all {
            if let Some(text) =
                value.as_str().filter(|text| key == "source" || text.starts_with(['{', '[']))
            {
                *value = serde_json::from_str(text).map_err(|error| damaged(path, error))?;
            }
        }
        let manifest: Self =
            serde_json::from_value(all.into()).map_err(|error| damaged(path, error))?;
        let Self { variables, chunk_draws, run, .. } = &manifest;
        let size = |field: &Field| field.shape.iter().map(|&size| size as f64).product::<f64>();
        let chunk =
            variables.iter().map(size).sum::<f64>() * *chunk_draws as f64 * run.chains as f64;
        let is_sound = variables.iter().all(|field| size(field) > 0.0)
            && *chunk_draws > 0
            && chunk <= MOST_CHUNK_NUMBERS
            && (run.chains > 0 || run.draws == 0);
        is_sound.then_some(manifest).ok_or_else(|| damaged(path, "no run has its sizes"))
    }

    /// The number of its first chain in the whole run.
    pub fn first_chain(&self) -> usize {
        let given = self.settings["chains"].as_u64().map(|chains| chains as usize);
        self.shard.map_or(0, |shard| {
            given.map_or(shard.rank * self.run.chains, |chains| shard.range(chains).start)
        })
    }

    /// Refuses a model other than the one that made the run.
    pub fn check(&self, model: &Model) -> Result<()> {
        let [model, data] = fingerprints(model)?;
        let what = match (model == self.model_sha256, data == self.data_sha256) {
            (true, true) => return Ok(()),
            (true, false) => "data",
            (false, _) => "model",
        };
        Err(Error::input(
            format!("the {what} has changed since this run was made"),
            "restore it, or make a new run",
        ))
    }
}

/// The settings, without a metric or starts that may be very long.
pub fn readable(settings: &Settings) -> Value {
    let (has_metric, has_starts) = (
        matches!(settings.metric, MetricChoice::Given(_)),
        !matches!(settings.init, Init::Radius(_)),
    );
    let mut short = settings.clone();
    if has_metric {
        short.metric = MetricChoice::Auto;
    }
    if has_starts {
        short.init = Init::Radius(0.0);
    }
    let mut value = serde_json::to_value(short).expect("all keys are strings");
    for (key, _) in
        [("metric", has_metric), ("init", has_starts)].into_iter().filter(|given| given.1)
    {
        value[key] = "given".into();
    }
    value
}

/// Hashes of the model and of its data. Those of numbers do not depend on how a file wrote them. A model
/// with no text is known by its names, and by its gradients near the origin and far from it.
fn fingerprints(model: &Model) -> Result<[String; 2]> {
    let (mut source, mut data) = (Sha256::new(), Sha256::new());
    let mut text =
        |text: &str| text.lines().for_each(|line| source.update(format!("{}\n", line.trim_end())));
    if let Some(texts) = model.frontend.origin(&mut |number| data.update(number.to_le_bytes())) {
        texts.into_iter().for_each(text);
    } else if let Some(user) = model.density.user_shader() {
        text(&user.text);
        user.buffers.iter().flatten().for_each(|word| data.update(word.to_le_bytes()));
    } else {
        model.variable_names().iter().for_each(|name| text(name));
        for scale in [0.1, 1.0, -1.0, 10.0, -10.0, 1e3] {
            let mut point =
                Vec::from_iter((0..model.dim()).map(|i| scale * (0.3 + 0.1 * (i % 7) as f64)));
            // That of a score is its noise level.
            point.last_mut().into_iter().for_each(|last| *last = last.abs());
            let (value, gradient) = model.evaluate(&point)?;
            text(&format!(
                "{value:.7e} {:.7e}",
                gradient.iter().map(|slope| slope.abs()).sum::<f64>()
            ));
        }
    }
    Ok([source, data]
        .map(|hash| hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()))
}
