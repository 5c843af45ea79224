//! What only the GPU can get wrong.

use langevin::{
    Chains, Error, Hardware, Layout, Metric, Model, Precision, Processor, Settings, Trajectory,
};

use crate::{assert_near, open, reference, settings};

pub fn assert_verified(model: &Model, hardware: &Hardware) {
    assert_twins_agree(model, &settings(hardware));
}

pub fn assert_twins_agree(model: &Model, settings: &Settings) {
    let comparisons = langevin::verify(model, &open(&settings.hardware), settings).unwrap();
    assert_eq!(comparisons[0].name, "random words");
    assert!(
        comparisons.iter().all(|line| line.passed && line.cases >= 60),
        "{:?}: {comparisons:#?}",
        settings.sampler
    );
}

pub fn words_gradients_and_steps_match_the_cpu(hardware: &Hardware) {
    for name in ["schools", "logistic", "multilevel", "garch"] {
        assert_verified(&reference::model(name), hardware);
    }
    assert_verified(&Model::from_target("normal:dim=601,condition=100").unwrap(), hardware);
}

fn positions(processor: &Processor, chains: usize, steps: usize) -> langevin::Result<Vec<f64>> {
    let starts: Vec<_> = (0..chains).map(|chain| vec![(chain % 97) as f64 / 64.0]).collect();
    let model = Model::from_target("normal")?;
    let mut chains = Chains::new(&model, processor, &starts, &Metric::unit(1), 3)?;
    chains.advance(steps, &Trajectory::mala(0.5))?;
    Ok(chains.state()?.into_iter().map(|chain| chain.position[0]).collect())
}

/// A dispatch has at most 65,535 workgroups.
pub fn chains_in_several_banks_match_the_cpu(hardware: &Hardware) {
    let gpu = open(&Hardware { layout: Some(Layout::Workgroup), ..hardware.clone() });
    let [found, expected] =
        [&gpu, &gpu.cpu(Precision::F64)].map(|processor| positions(processor, 66_001, 1).unwrap());
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.into_iter().zip(expected) {
        assert_near("position", found, expected, 1e-5);
    }
}

/// With its budget lifted, a dispatch on Mesa 22 runs into the cap on loops.
pub fn cut_loops_are_caught(hardware: &Hardware) {
    let unlimited = Hardware { dispatch_leaps: Some(u32::MAX), ..hardware.clone() };
    match positions(&open(&unlimited), 1, 60_000) {
        Ok(found) => assert_eq!(found, positions(&open(hardware), 1, 60_000).unwrap()),
        Err(Error::Device(cause)) => assert!(cause.contains("loops"), "{cause}"),
        Err(error) => panic!("{error}"),
    }
}
