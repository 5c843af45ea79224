//! Draws from a trained score network, by each solver. `scores/train.py` made the network.
//!
//!     cargo run --release --example moons -- [SIDE] [gpu]

mod pictures;

use langevin::{Data, Diffusion, Job, Score, Settings, Solver};

fn main() -> pictures::Outcome {
    let (side, settings) = pictures::arguments(64);
    let settings = Settings { chains: Some(4 * side * side), ..settings };
    let score = Score::from_file(
        concat!(env!("CARGO_MANIFEST_DIR"), "/examples/scores/moons.safetensors"),
        &Data::default(),
    )?;
    let mut panels = Vec::new();
    for solver in [Solver::Annealed, Solver::Pc, Solver::Adaptive, Solver::Ode] {
        let run =
            Job::new(&settings).diffuse(&score, &Diffusion { solver, ..Diffusion::default() })?;
        assert!(run.converged, "{:?}", run.problems);
        let [x, y] = [0, 1].map(|index| run.held.get_index(index).unwrap_or_default());
        let cell = |value: f64| (((value + 1.8) / 3.6 * side as f64) as usize).min(side - 1);
        let mut counts = vec![0.0; side * side];
        x.iter().zip(y).for_each(|(&x, &y)| counts[cell(-y) * side + cell(x)] += 1.0);
        // The data lie 0.07 from a half circle, or from its mirror image.
        let gap = |x: f64, y: f64| {
            if y > -0.25 {
                ((x + 0.5).hypot(y + 0.25) - 1.0).abs()
            } else {
                ((x + 0.5).abs() - 1.0).hypot(y + 0.25)
            }
        };
        let near = x.iter().zip(y).filter(|&(&x, &y)| gap(x, y).min(gap(-x, -y)) < 0.21).count()
            as f64
            / x.len() as f64;
        println!(
            "{solver:?}: {near:.3} of the draws lie on the moons, after {:.1} s",
            run.seconds.total
        );
        assert!(near > 0.97);
        panels.push((format!("{solver:?}"), counts));
    }
    pictures::save(
        "moons",
        &Vec::from_iter(panels.iter().map(|(title, counts)| (title.as_str(), &counts[..]))),
    )
}
