//! A stored run that stops carries on to the same draws.

use std::path::Path;
use std::time::Duration;

use langevin::ndarray::ArrayD;
use langevin::{Cancel, Error, Hardware, Job, Model, Output, Sampler, Settings, Stored};

use crate::embedding::host_device;
use crate::minibatch::regression;
use crate::presets::presets;
use crate::settings;

fn draws(path: &Path, name: &str) -> ArrayD<f64> {
    Stored::open(path).unwrap().read(name).unwrap()
}

fn resume(model: &Model, path: &Path, draws: Option<usize>) -> langevin::Run {
    Job::new(&Settings { draws, ..Settings::default() }).resume(model, path).unwrap()
}

/// Cancels the run once it has passed so many draws.
fn interrupt(model: &Model, settings: &Settings, output: Output, after: usize) {
    let cancel = Cancel::default();
    let job = Job::new(settings).store(output).cancel_by(&cancel).on_draws(|batch| {
        if batch.first_draw >= after {
            cancel.cancel();
        }
    });
    assert!(matches!(job.sample(model), Err(Error::Cancelled)), "{:?}", settings.sampler);
}

/// A GPU takes one sampler of each kind of state.
pub fn every_sampler_resumes_to_the_same_bytes(hardware: &Hardware) {
    let (model, is_gpu) = (regression(), hardware.backend == langevin::BackendChoice::Gpu);
    for settings in presets(hardware, "beta") {
        if is_gpu && !matches!(settings.sampler, Sampler::Hmc | Sampler::Sghmc | Sampler::SgldCv) {
            continue;
        }
        let (folder, settings) =
            (tempfile::tempdir().unwrap(), Settings { draws: Some(90), ..settings });
        let [whole, broken] = ["whole", "broken"].map(|name| folder.path().join(name));
        let expected = Job::new(&settings).store(Output::new(&whole)).sample(&model).unwrap();
        interrupt(&model, &settings, Output::new(&broken), 30);
        assert!((31..90).contains(&Stored::open(&broken).unwrap().draws()));
        let found = resume(&model, &broken, None);
        assert_eq!(draws(&broken, "beta"), draws(&whole, "beta"), "{:?}", settings.sampler);
        assert_eq!(format!("{:?}", found.variables), format!("{:?}", expected.variables));
    }
}

/// The variable that is left out decides the length, so its draws must be in the checkpoint.
pub fn a_run_that_keeps_some_variables_resumes_and_grows(hardware: &Hardware) {
    let model = Model::build(|model| {
        let (x, y) = (model.scalar("x"), model.scalar("y"));
        model.add(-0.5 * x.square() + 0.5 * y - y.exp());
    });
    let (model, folder, settings) =
        (model.unwrap(), tempfile::tempdir().unwrap(), settings(hardware));
    let output = |name| Output { keep: vec!["x".into()], ..Output::new(folder.path().join(name)) };
    let [whole, broken, long] = ["whole", "broken", "long"].map(output);
    let length = Job::new(&settings).store(whole.clone()).sample(&model).unwrap().draws;
    interrupt(&model, &settings, broken.clone(), 60);
    assert_eq!(resume(&model, &broken.path, None).draws, length);
    assert_eq!(draws(&broken.path, "x"), draws(&whole.path, "x"));
    assert_eq!(Stored::open(&broken.path).unwrap().variable_names(), ["x"]);

    Job::new(&Settings { draws: Some(length + 300), ..settings })
        .store(long.clone())
        .sample(&model)
        .unwrap();
    assert!(resume(&model, &broken.path, Some(length + 300)).converged);
    assert_eq!(draws(&broken.path, "x"), draws(&long.path, "x"));
}

pub fn a_destroyed_device_leaves_a_run_that_resumes(hardware: &Hardware) {
    let (model, folder) = (Model::from_target("banana").unwrap(), tempfile::tempdir().unwrap());
    let [whole, broken] = ["whole", "broken"].map(|name| folder.path().join(name));
    let settings = Settings { draws: Some(400), ..settings(hardware) };
    Job::new(&settings).store(Output::new(&whole)).sample(&model).unwrap();

    let (device, queue) = host_device();
    let doomed = Settings {
        hardware: Hardware { device: Some((device.clone(), queue)), ..hardware.clone() },
        ..settings
    };
    let job = Job::new(&doomed).store(Output { interval: Duration::ZERO, ..Output::new(&broken) });
    let job = job.on_progress(|progress| {
        if let langevin::Progress::Sampling(100.., _) = progress {
            device.destroy();
        }
    });
    assert!(matches!(job.sample(&model), Err(Error::Device(_))));
    assert!((80..400).contains(&Stored::open(&broken).unwrap().draws()));
    assert!(resume(&model, &broken, None).converged);
    assert_eq!(draws(&broken, "x"), draws(&whole, "x"));
}
