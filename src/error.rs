//! The one error type of the crate.

use std::fmt;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job could not be done.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model, the data or the settings are wrong, or past a limit.
    #[error("{0}")]
    Input(Box<InputError>),
    /// The GPU failed: it was lost, ran out of memory, or cut a dispatch short.
    #[error("the GPU failed: {0}\nhelp: `--backend cpu` runs the same job without it")]
    Device(String),
    /// A file could not be written or read back, as on a full disk.
    #[error("{0}")]
    Storage(String),
    /// The job was cancelled.
    #[error("the run was interrupted")]
    Cancelled,
}

/// A fault in what the user handed over.
#[derive(Debug, Clone)]
pub struct InputError {
    /// What is wrong. It names the variable or the setting.
    pub cause: String,
    /// The source line at fault, rendered with its file name and number.
    pub excerpt: Option<String>,
    /// What to do about it.
    pub remedy: String,
}

impl Error {
    /// A fault in the input that has no source line.
    pub fn input(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        InputError { cause: cause.into(), excerpt: None, remedy: remedy.into() }.into()
    }

    /// What is wrong, without the remedy.
    pub(crate) fn cause(&self) -> String {
        self.to_string().lines().take(1).collect()
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::Input(Box::new(error))
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.cause)?;
        if let Some(excerpt) = &self.excerpt {
            writeln!(f, "{}", excerpt.trim_end())?;
        }
        write!(f, "help: {}", self.remedy)
    }
}
