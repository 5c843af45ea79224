//! Times the summary of a file of draws, for `benches/compare.sh`.
//!
//! The arguments are the file, which holds f64 by draw, variable and chain, and the numbers of
//! variables and chains. With none, it summarises 64 chains of 500 draws of 100 uniform variables.

use std::time::Instant;

use langevin::diagnostics::Draws;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let (values, variables, chains): (Vec<f64>, usize, usize) = match &arguments[..] {
        [file, variables, chains] => (
            bytemuck::pod_collect_to_vec(&std::fs::read(file)?),
            variables.parse()?,
            chains.parse()?,
        ),
        _ => (rand::random_iter().take(64 * 500 * 100).collect(), 100, 64),
    };
    let start = Instant::now();
    let mut draws = Draws::new(vec![String::new(); variables], chains, usize::MAX).unwrap();
    draws.push(&values).unwrap();
    std::hint::black_box(draws.summarise());
    println!("{{\"seconds\": {}}}", start.elapsed().as_secs_f64());
    Ok(())
}
