//! Where a model and its data come from. A stored run keeps this, to make the model again.

use std::path::{Path, PathBuf};

use clap::Args;
use langevin::{Data, Error, Model, Result, Score};
use serde::{Deserialize, Serialize};

#[derive(Args, Clone, Default, Serialize, Deserialize)]
pub struct Source {
    /// A .stan or .wgsl file, or a built-in target (normal, funnel, banana, mixture, lattice) such as
    /// normal:dim=100. For `diffuse`, a .json mixture, a .safetensors network or a .wgsl score.
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub model: String,
    /// The model's data: Stan JSON, or a CSV or TSV table. Repeat it to merge files.
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    /// Make a variable of a table's columns, such as X=1,age,dose. Repeatable.
    #[arg(long, value_name = "NAME=COLUMNS")]
    pub bind: Vec<String>,
}

impl Source {
    fn is_file(&self) -> bool {
        Path::new(&self.model).is_file()
            || self.model.split(':').next().unwrap_or_default().contains(['.', '/', '\\'])
    }

    pub fn model(&self) -> Result<Model> {
        let path = Path::new(&self.model);
        let model = match path.extension() {
            _ if !self.is_file() => Model::from_target(&self.model)?,
            Some(extension) if extension.eq_ignore_ascii_case("wgsl") => {
                Model::from_wgsl_file(path, &self.data()?)?
            }
            _ => Model::from_stan_file(path, &self.data()?)?,
        };
        if !self.is_file() && self.data.len() + self.bind.len() > 0 {
            return Err(Error::input(
                format!("the built-in target `{}` takes no data", self.model),
                "leave out `--data` and `--bind`",
            ));
        }
        model.notes().iter().for_each(|note| super::terminal::note(note));
        Ok(model)
    }

    pub fn score(&self) -> Result<Score> {
        Score::from_file(&self.model, &self.data()?)
    }

    fn data(&self) -> Result<Data> {
        let mut data = self
            .data
            .iter()
            .try_fold(Data::default(), |all, path| all.merge(Data::from_file(path)?))?;
        for binding in &self.bind {
            let Some((name, columns)) = binding.split_once('=') else {
                return Err(Error::input(
                    format!("`--bind {binding}` has no `=`"),
                    "write NAME=COLUMN,COLUMN,...",
                ));
            };
            data = data.with_binding(name.trim(), columns.split(',').map(str::trim));
        }
        Ok(data)
    }

    /// The same, as it can be found from any folder.
    pub fn absolute(&self) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let model = if self.is_file() {
            absolute(self.model.as_ref()).to_string_lossy().into()
        } else {
            self.model.clone()
        };
        Self {
            model,
            data: self.data.iter().map(|path| absolute(path)).collect(),
            bind: self.bind.clone(),
        }
    }
}
