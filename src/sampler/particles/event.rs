//! The event whose probability `rare` finds.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::Model;

/// A comparison of one parameter or transformed parameter with a number, parsed from text such as
/// `s > 6` or `x[2] <= -4`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    variable: String,
    /// The event is that `sign` times the variable is above `level`, or perhaps at it.
    pub(super) sign: f64,
    pub(super) level: f64,
    pub(super) is_strict: bool,
}

impl FromStr for Event {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (variable, rest) = text.split_at(text.find(['<', '>'])?);
            let (sign, number) =
                (if rest.starts_with('>') { 1.0 } else { -1.0 }, rest[1..].strip_prefix('='));
            let level = sign * number.unwrap_or(&rest[1..]).trim().parse::<f64>().ok()?;
            let variable: String = variable.split_whitespace().collect();
            (level.is_finite() && !variable.is_empty()).then_some(Self {
                variable,
                sign,
                level,
                is_strict: number.is_none(),
            })
        };
        parse().ok_or_else(|| {
            let remedy = "compare one variable with a number, as in \"s > 6\". Compute anything else as a transformed parameter";
            Error::input(format!("`{text}` is not an event"), remedy)
        })
    }
}

impl Event {
    /// The place of its variable among those of `model`.
    pub(super) fn index(&self, model: &Model) -> Result<usize> {
        let (name, names) = (&self.variable, model.variable_names());
        match names.iter().position(|known| known == name) {
            Some(index) if index < model.reported => Ok(index),
            Some(_) => Err(Error::input(
                format!("the event is on `{name}`, a generated quantity, which no move can see"),
                "make it a transformed parameter",
            )),
            None => {
                let mut some: Vec<&str> =
                    names[..model.reported].iter().map(String::as_str).collect();
                some.dedup_by_key(|name| name.split('[').next());
                let remedy =
                    format!("name one number, such as: {}", some[..some.len().min(20)].join(", "));
                Err(Error::input(
                    format!("the event is on `{name}`, which the model does not have"),
                    remedy,
                ))
            }
        }
    }

    pub(super) fn holds(&self, score: f64) -> bool {
        score > self.level || !self.is_strict && score == self.level
    }

    /// The variable's value at a `score`, for a message.
    pub(super) fn describe(&self, score: f64) -> String {
        format!("{} = {:.6}", self.variable, self.sign * score)
    }
}
