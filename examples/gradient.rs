//! A log density with a hand-written gradient, checked and then sampled on the CPU.

use langevin::{Density, Hardware, Model, Processor, Settings};

/// A chain of beads between two walls at 0, joined by unit springs.
struct Beads(usize);

impl Density for Beads {
    fn dim(&self) -> usize {
        self.0
    }

    fn log_density(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        let at = |i: usize| x.get(i).copied().unwrap_or(0.0);
        let stretch = |i: usize| at(i) - at(i.wrapping_sub(1));
        for (i, slope) in gradient.iter_mut().enumerate() {
            *slope = stretch(i + 1) - stretch(i);
        }
        -0.5 * (0..=self.0).map(|i| stretch(i).powi(2)).sum::<f64>()
    }
}

fn main() -> langevin::Result<()> {
    let model = Model::from_density(Beads(15))?;
    let processor = Processor::open(&Hardware::default().for_model(&model)?)?;
    let check = langevin::check_gradient(&model, &processor, 1)?;
    assert!(check.passed, "{check:?}");

    let run = langevin::sample(&model, &Settings { seed: Some(1), ..Settings::default() })?;
    assert!(run.converged, "{:?}", run.problems);
    println!("the middle bead has sd {:.3}, exactly 2", run.variables[7].sd);
    Ok(())
}
