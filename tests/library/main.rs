//! The built-in functions, distributions and constraints, tested through small Stan programs.

mod guards;
mod inverses;
mod laws;
mod recorded;

use langevin::{Data, Model, Result};

/// The program with these `blocks`, which may call `digest`.
fn compile(blocks: &str) -> Result<Model> {
    let source = format!("functions {{\n{}}}\n{blocks}", include_str!("digest.stan"));
    Model::from_stan(&source, &Data::default())
}

/// Fails with all of the `problems`, if there are any.
#[track_caller]
fn report(problems: impl IntoIterator<Item = String>) {
    let problems: Vec<String> = problems.into_iter().collect();
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
}
