//! The command, as a user or a script meets it, on a machine with no GPU driver.

mod commands;
mod errors;
mod populations;
mod shaders;
#[cfg(unix)]
mod stopping;
mod stored;
mod trust;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

/// A new folder to run commands in.
struct Place(tempfile::TempDir);

/// Runs a command line among `files`.
fn langevin(line: &str, files: &[(&str, &str)]) -> Finished {
    Place::new(files).run(line)
}

impl Place {
    /// With `files`, given by name and text.
    fn new(files: &[(&str, &str)]) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(place.path(name), text).unwrap());
        place
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn copy(&self, from: &Path, to: &Path) {
        let Ok(entries) = from.read_dir() else {
            fs::copy(from, self.path(to)).unwrap();
            return;
        };
        fs::create_dir(self.path(to)).unwrap();
        entries.flatten().for_each(|entry| self.copy(&entry.path(), &to.join(entry.file_name())));
    }

    /// `MODELS` stands for the examples.
    fn command(&self, line: &str) -> Command {
        let models = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/models");
        let mut command = Command::new(env!("CARGO_BIN_EXE_langevin"));
        command.args(line.split_whitespace().map(|word| word.replace("MODELS", models)));
        command.current_dir(&self.0).env("WGPU_BACKEND", "noop");
        command
    }

    fn run(&self, line: &str) -> Finished {
        Finished::of(&mut self.command(line))
    }

    /// Runs `line` in a shell that has run `prelude`.
    #[cfg(unix)]
    fn run_after(&self, prelude: &str, line: &str) -> Finished {
        let script = format!("{prelude}; exec '{}' {line}", env!("CARGO_BIN_EXE_langevin"));
        Finished::of(
            Command::new("sh")
                .args(["-c", &script])
                .current_dir(&self.0)
                .env("WGPU_BACKEND", "noop"),
        )
    }

    #[track_caller]
    fn refuses(&self, line: &str, part: &str) {
        let done = self.run(line);
        assert!(done.status == 2 && done.stderr.contains(part), "{line}: {}", done.stderr);
    }

    /// Every stored number of a run, as text.
    #[track_caller]
    fn exported(&self, run: &str) -> String {
        let done = self.run(&format!("export {run} --output exported.csv --overwrite"));
        assert!([0, 3].contains(&done.status), "{}", done.stderr);
        fs::read_to_string(self.path("exported.csv")).unwrap()
    }
}

impl Finished {
    fn of(command: &mut Command) -> Self {
        let (output, text) = (command.output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    fn json(&self, status: i32) -> Value {
        assert_eq!(self.status, status, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    let found = value.as_f64().unwrap();
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
