//! A Stan program, with its data from a table.

use langevin::{Data, Model, Settings};

fn main() -> langevin::Result<()> {
    let data =
        Data::from_table(include_str!("models/trial.csv")).with_binding("X", ["1", "age", "dose"]);
    let model = Model::from_stan(include_str!("models/trial.stan"), &data)?;
    let run = langevin::sample(&model, &Settings { seed: Some(1), ..Settings::default() })?;
    assert!(run.converged, "{:?}", run.problems);

    let dose = run.held.view("beta[3]").expect("the model has it");
    let helps = dose.mapv(|effect| f64::from(effect > 0.0)).mean().unwrap_or_default();
    println!("{:?} chains and draws: the dose helps with probability {helps:.4}", dose.dim());
    Ok(())
}
