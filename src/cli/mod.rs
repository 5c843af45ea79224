//! The command line: flags in, text and an exit status out.

mod args;
mod command;
mod compare;
mod files;
mod inspect;
mod jobs;
mod method;
mod source;
mod stored;
mod table;
mod terminal;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use command::Command;
use langevin::{Error, Result};

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNTRUSTED: u8 = 3;
const INTERRUPTED: u8 = 130;

/// What a command has to show on standard output.
struct Printed {
    text: String,
    is_trusted: bool,
}

impl Printed {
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
    let command = Command::parse();
    terminal::take_over();
    let printed = match run(command) {
        Ok(printed) => printed,
        Err(error) => {
            terminal::say(format!("error: {error}"));
            return match error {
                Error::Input(_) => BAD_INPUT,
                Error::Cancelled => INTERRUPTED,
                _ => FAILURE,
            }
            .into();
        }
    };
    let mut stdout = std::io::stdout();
    match stdout.write_all(printed.text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            terminal::say(format!("error: the output could not be written: {error}"));
            FAILURE.into()
        }
        _ if printed.is_trusted => ExitCode::SUCCESS,
        _ => UNTRUSTED.into(),
    }
}

fn run(command: Command) -> Result<Printed> {
    match command {
        Command::Sample(args) => {
            jobs::run(&args.job, &args.run, args.settings()?, |job, model| job.sample(model))
        }
        Command::Anneal(args) => args.run(|job, model| job.anneal(model)),
        Command::Bridge { args, steps, probes, temperature } => args
            .run(|job, model| job.bridge(model, &langevin::Bridge { steps, probes, temperature })),
        Command::Rare { args, event } => {
            let event = event.parse()?;
            args.run(|job, model| job.rare(model, &event))
        }
        Command::Diffuse(args) => jobs::diffuse(&args),
        Command::Summary { run, json } => stored::summary(&run, json),
        Command::Report { run, to } => stored::report(&run, &to),
        Command::Export { run, format, to } => stored::export(&run, format, &to),
        Command::Resume(args) => stored::resume(&args),
        Command::Shader(args) => inspect::shader(&args),
        Command::Eval { job, at } => inspect::eval(&job, at.as_deref()),
        Command::Verify { job, seed, method } => compare::verify(&job, &method.settings(seed)?),
        Command::Bench { job, chains, seed, method } => {
            compare::bench(&job, &chains, &method.settings(seed)?)
        }
        Command::Devices { json } => inspect::devices(json),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "langevin", &mut script);
            Ok(Printed::text(String::from_utf8_lossy(&script).into()))
        }
    }
}
