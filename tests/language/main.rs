//! The Stan language: what programs mean, and how those that cannot run are refused.

mod data;
mod errors;
mod generated;
mod limits;
mod meaning;
mod mutation;
mod oracle;
mod quantities;
mod tables;

use langevin::{Data, Error, InputError, Model, Result};

fn compile_with(source: &str, json: &str) -> Result<Model> {
    Model::from_stan(source, &Data::from_json(json)?)
}

#[track_caller]
fn compile(source: &str) -> Model {
    compile_with(source, "{}").unwrap_or_else(|error| panic!("{error}"))
}

/// The variables at the origin.
#[track_caller]
fn values(model: &Model) -> Vec<f64> {
    model.constrain(&vec![0.0; model.dim()], 0).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T>) -> InputError {
    match result {
        Err(Error::Input(error)) => *error,
        other => panic!("expected a refusal, but got {other:?}"),
    }
}

/// Checks that `result` is a refusal whose cause and remedy include these texts.
#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str, remedy: &str) -> InputError {
    let error = refusal(result);
    assert!(error.cause.contains(cause), "the cause lacks {cause:?}:\n{error}");
    assert!(error.remedy.contains(remedy), "the remedy lacks {remedy:?}:\n{error}");
    error
}

/// Checks each number to `tolerance`, relative to the wanted one or to 1 if that is larger.
#[track_caller]
fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), wanted.len(), "{what}: found {found:?}, wanted {wanted:?}");
    for (index, (found, wanted)) in found.iter().zip(wanted).enumerate() {
        let close = (found - wanted).abs() <= tolerance * wanted.abs().max(1.0);
        assert!(close, "{what}: number {index} is {found}, wanted {wanted}");
    }
}
