//! A robust regression written in Rust, on simulated data with outliers.

use langevin::model::distribution::{normal, student_t};
use langevin::{Model, Settings};
use rand::prelude::*;

fn main() -> langevin::Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let observe = |i: i32| {
        let (x, spread) = (f64::from(i) / 100.0, if i % 20 == 0 { 30.0 } else { 0.5 });
        (x, 1.0 + 2.0 * x + rng.random_range(-spread..spread))
    };
    let data: Vec<(f64, f64)> = (0..200).map(observe).collect();

    let model = Model::build(|model| {
        let (intercept, slope) = (model.scalar("intercept"), model.scalar("slope"));
        let log_scale = model.scalar("log_scale");
        let scale = log_scale.exp();
        model.report("scale", scale);
        model.add(normal(log_scale, 0.0.into(), 2.0.into()));
        for &(x, y) in &data {
            model.add(student_t(y.into(), 3.0.into(), intercept + slope * x, scale));
        }
    })?;

    let run = langevin::sample(&model, &Settings { seed: Some(1), ..Settings::default() })?;
    assert!(run.converged, "{:?}", run.problems);
    for variable in &run.variables {
        println!("{:10} {:7.3} ± {:.3}", variable.name, variable.mean, variable.sd);
    }
    Ok(())
}
