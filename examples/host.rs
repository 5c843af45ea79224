//! A host with a loop of its own: steps, positions, futures and cancelling.

use langevin::ndarray::Axis;
use langevin::{Cancel, Error, Job, Model, Settings};

fn main() -> langevin::Result<()> {
    let (model, settings) = (Model::from_target("banana")?, Settings::default());

    let (mut chains, trajectory) = Job::new(&settings).warm_up(&model)?;
    chains.set_positions(&vec![vec![3.0, 3.0]; 64])?;
    chains.advance(20, &trajectory)?;
    println!("from (3, 3) to {:.2}", chains.positions()?.sum_axis(Axis(0)) / 64.0);

    // Any executor can await these.
    let (_chains, acceptance) = pollster::block_on(chains.advance_async(1000, trajectory));
    println!("acceptance {:.2}", acceptance?);
    let own = model.clone();
    let run = pollster::block_on(Job::new(&settings).spawn(move |job| job.sample(&own)))?;
    println!("{}", run.verdict());

    let cancel = Cancel::default();
    let endless = Job::new(&Settings { draws: Some(1_000_000_000), ..settings }).cancel_by(&cancel);
    let stopped = endless.on_draws(|batch| {
        if batch.first_draw > 1000 {
            cancel.cancel();
        }
    });
    assert!(matches!(stopped.sample(&model), Err(Error::Cancelled)));
    Ok(())
}
