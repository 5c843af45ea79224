//! A seed fixes a run.

use langevin::{Hardware, Settings};

use crate::{reference, settings};

pub fn one_seed_gives_the_same_bytes(hardware: &Hardware) {
    let model = reference::model("schools");
    let bytes = |seed: u64, threads: usize, dispatch_leaps: Option<u32>| {
        let hardware = Hardware { threads: Some(threads), dispatch_leaps, ..hardware.clone() };
        let lengths = Settings {
            chains: Some(100),
            warmup: Some(60),
            draws: Some(40),
            thin: 3,
            ..settings(&hardware)
        };
        let run = langevin::sample(&model, &Settings { seed: Some(seed), ..lengths }).unwrap();
        let draws = (0..run.variables.len()).flat_map(|index| run.held.get_index(index).unwrap());
        let bits: Vec<u64> = draws.map(|draw| draw.to_bits()).collect();
        (bits, serde_json::to_string(&(run.variables, run.step_size, run.acceptance)).unwrap())
    };
    let first = bytes(7, 1, None);
    assert!(first == bytes(7, 2, Some(1)) && first == bytes(7, 5, Some(2)));
    assert!(first.0 != bytes(7 + (1 << 32), 1, None).0);
}
