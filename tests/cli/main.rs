//! The command, as a user or a script meets it, on a machine with no GPU driver.

mod commands;
mod errors;
mod shaders;
mod trust;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::Value;

struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Runs a command line among `files`, given by name and text. `MODELS` stands for the examples.
fn langevin(line: &str, files: &[(&str, &str)]) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let models = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/models");
    let output = cargo_bin_cmd!("langevin")
        .args(line.split_whitespace().map(|word| word.replace("MODELS", models)))
        .current_dir(folder.path())
        .env("WGPU_BACKEND", "noop")
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl Finished {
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
