//! The score of a multilayer perceptron in a safetensors file. `docs/populations.md` gives the layout.
//!
//! Its inputs and its default output are scaled as by Karras, Aittala, Aila and Laine (2022).

use std::collections::{BTreeMap, HashMap};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{LEVELS, Score};
use crate::error::{Error, Result};
use crate::ir::{Real, graph};

const LAYOUT: &str = "save each layer as `N.weight` [outputs, inputs] and `N.bias` [outputs], in f32 or f64; \
                      the first takes the coordinates and the noise level";

struct Layer {
    inputs: usize,
    weights: Vec<Real>,
    biases: Vec<Real>,
}

type Read<T> = std::result::Result<T, String>;

pub fn read(origin: &str, bytes: &[u8]) -> Result<Score> {
    let refuse = |cause: String| Error::input(format!("{origin}: {cause}"), LAYOUT);
    let unreadable = |error| refuse(format!("it is not a safetensors file: {error}"));
    let layers = layers(&SafeTensors::deserialize(bytes).map_err(unreadable)?).map_err(refuse)?;
    let metadata = SafeTensors::read_metadata(bytes)
        .map_err(unreadable)?
        .1
        .metadata()
        .clone()
        .unwrap_or_default();
    let metadata = Metadata { origin, entries: metadata };
    let activation = metadata.choice("activation", &["silu", "relu", "tanh"])?;
    let output = metadata.choice("output", &["denoiser", "noise", "score"])?;
    let spread = metadata.number("sigma_data", 1.0)?;
    let levels =
        [metadata.number("sigma_min", LEVELS[0])?, metadata.number("sigma_max", LEVELS[1])?];
    let score = Score::build(layers[0].inputs - 1, |x, sigma| {
        let shrink = 1.0 / (sigma.square() + spread * spread).sqrt();
        let mut values: Vec<Real> =
            x.iter().map(|&x| x * shrink).chain([sigma.ln() / 4.0]).collect();
        for (number, Layer { inputs, weights, biases }) in (1..).zip(&layers) {
            // Each layer is a table of its own.
            graph::enter(number);
            let activate = |x: Real| match activation {
                _ if number as usize == layers.len() => x,
                "silu" => x * x.logistic(),
                "relu" => x.max(0.0),
                _ => x.tanh(),
            };
            values = weights
                .chunks(*inputs)
                .zip(biases)
                .map(|(row, &bias)| activate(Real::dot(row, &values) + bias))
                .collect();
        }
        let score = |(&x, value): (&Real, Real)| match output {
            "denoiser" => (spread * value / sigma - x * shrink) * shrink,
            "noise" => -value / sigma,
            _ => value,
        };
        x.iter().zip(values).map(score).collect()
    })?;
    Ok(Score { levels, ..score })
}

/// The layers, in the order of the last number in their names.
fn layers(file: &SafeTensors) -> Read<Vec<Layer>> {
    let mut stems = BTreeMap::new();
    let mut names = file.names();
    names.sort();
    for name in names {
        let stem = name.strip_suffix(".weight").or(name.strip_suffix(".bias")).unwrap_or_default();
        let number = stem
            .rsplit(|c: char| !c.is_ascii_digit())
            .next()
            .and_then(|digits| digits.parse::<u32>().ok());
        if number.is_none_or(|number| *stems.entry(number).or_insert(stem) != stem) {
            return Err(format!("`{name}` is not the weight or the bias of a numbered layer"));
        }
    }
    let mut layers: Vec<Layer> = Vec::new();
    for stem in stems.values() {
        let tensor = |part: &str| {
            file.tensor(&format!("{stem}.{part}")).map_err(|_| format!("`{stem}` has no {part}"))
        };
        let (weight, bias) = (tensor("weight")?, tensor("bias")?);
        let before = layers.last().map(|layer| layer.biases.len());
        match *weight.shape() {
            [outputs @ (1..), inputs @ (1..)]
                if bias.shape() == [outputs] && before.is_none_or(|before| before == inputs) =>
            {
                layers.push(Layer {
                    inputs,
                    weights: numbers(stem, &weight)?,
                    biases: numbers(stem, &bias)?,
                })
            }
            _ => {
                return Err(format!(
                    "`{stem}` has a weight of {:?} and a bias of {:?}, which do not fit it or the layer before",
                    weight.shape(),
                    bias.shape()
                ));
            }
        }
    }
    match (layers.first(), layers.last()) {
        (Some(first), Some(last)) if first.inputs == last.biases.len() + 1 => Ok(layers),
        (Some(first), Some(last)) => Err(format!(
            "the network has {} inputs for {} outputs, and needs one more than outputs",
            first.inputs,
            last.biases.len()
        )),
        _ => Err("it has no layers".into()),
    }
}

fn numbers(stem: &str, tensor: &TensorView) -> Read<Vec<Real>> {
    let values: Vec<f64> = match tensor.dtype() {
        Dtype::F32 => tensor
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes).into())
            .collect(),
        Dtype::F64 => {
            tensor.data().as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()
        }
        other => return Err(format!("`{stem}` is of {other:?}")),
    };
    let is_finite = values.iter().all(|x| x.is_finite());
    is_finite
        .then(|| values.into_iter().map(Real::constant).collect())
        .ok_or_else(|| format!("`{stem}` has a number that is not finite"))
}

struct Metadata<'a> {
    origin: &'a str,
    entries: HashMap<String, String>,
}

impl Metadata<'_> {
    /// No weight shows these, and a wrong guess would give wrong draws.
    fn choice(&self, key: &str, choices: &[&'static str]) -> Result<&'static str> {
        let given = self.entries.get(key);
        choices
            .iter()
            .copied()
            .find(|choice| given.is_some_and(|given| given.eq_ignore_ascii_case(choice)))
            .ok_or_else(|| {
                let cause = format!("{}: its metadata gives no known `{key}`", self.origin);
                Error::input(
                    cause,
                    format!("save it with `{key}` as one of: {}", choices.join(", ")),
                )
            })
    }

    fn number(&self, key: &str, default: f64) -> Result<f64> {
        let value = self.entries.get(key).map_or(Some(default), |text| text.parse().ok());
        value.filter(|value| value.is_finite() && *value > 0.0).ok_or_else(|| {
            Error::input(
                format!("{}: `{key}` in its metadata is not a positive number", self.origin),
                "correct it",
            )
        })
    }
}
