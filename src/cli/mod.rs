//! The command line: flags in, text and an exit status out.

mod args;
mod compare;
mod files;
mod inspect;
mod method;
mod sample;
mod table;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use args::Command;
use clap::Parser;
use langevin::{Error, Result};

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNTRUSTED: u8 = 3;

/// What a command has to show on standard output.
struct Output {
    text: String,
    is_trusted: bool,
}

impl Output {
    fn text(text: String) -> Self {
        Self { text, is_trusted: true }
    }

    /// `value` as one line of JSON if `json`, else the `text`.
    fn of(json: bool, value: &impl serde::Serialize, text: impl FnOnce() -> String) -> Self {
        let line = || serde_json::to_string(value).expect("all keys are strings") + "\n";
        Self::text(if json { line() } else { text() })
    }
}

pub fn main() -> ExitCode {
    let output = match run(Command::parse()) {
        Ok(output) => output,
        Err(error) => {
            eprintln!("error: {error}");
            return if matches!(error, Error::Input(_)) { BAD_INPUT } else { FAILURE }.into();
        }
    };
    let mut stdout = std::io::stdout();
    match stdout.write_all(output.text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("error: the output could not be written: {error}");
            FAILURE.into()
        }
        _ if output.is_trusted => ExitCode::SUCCESS,
        _ => UNTRUSTED.into(),
    }
}

fn run(command: Command) -> Result<Output> {
    match command {
        Command::Sample(args) => sample::sample(&args),
        Command::Shader(args) => inspect::shader(&args),
        Command::Eval { job, at } => inspect::eval(&job, at.as_deref()),
        Command::Verify { job, seed, method } => {
            compare::verify(&job, &method.settings(Some(seed))?)
        }
        Command::Bench { job, chains, seed, method } => {
            compare::bench(&job, &chains, &method.settings(Some(seed))?)
        }
        Command::Devices { json } => inspect::devices(json),
    }
}
