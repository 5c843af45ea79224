//! The ways in for a host: its own gradient, shader, device, threads and hooks.

use langevin::ndarray::{Array3, Axis, concatenate};
use langevin::wgpu::{self, util::DownloadBuffer};
use langevin::{
    Bridge, Cancel, Chains, Data, Density, Diffusion, Error, Hardware, Job, Metric, Model, Score,
    Settings, Trajectory,
};

use crate::{assert_near, converged, open, settings};

/// N(centre, 2²) in each coordinate. It reuses names of the sampler's own shaders.
const WGSL: &str = "
    const DIM = 3u;
    struct Params { scale: f32 }
    var<storage> state: array<f32>;
    @group(0) @binding(0) var<storage, read> chain: i32;
    fn load(i: u32) -> f32 { return state[i]; }
    fn log_density(x: array<f32, DIM>, gradient: ptr<function, array<f32, DIM>>) -> f32 {
        let params = Params(f32(chain));
        var sum = 0.0;
        for (var i = 0u; i < DIM; i++) {
            let z = (x[i] - load(i)) / params.scale;
            sum -= 0.5 * z * z;
            (*gradient)[i] = -z / params.scale;
        }
        return sum;
    }";

const CENTRE: [f64; 3] = [1.0, -2.0, 5.0];

fn wgsl(source: &str) -> langevin::Result<Model> {
    Model::from_wgsl(source, &Data::default().with_vector("state", CENTRE).with_int("chain", 2))
}

/// The same law, with its gradient times this factor.
struct Normal(f64);

impl Density for Normal {
    fn dim(&self) -> usize {
        3
    }

    fn log_density(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        (0..3).for_each(|i| gradient[i] = self.0 * (CENTRE[i] - x[i]) / 4.0);
        (0..3).map(|i| -(x[i] - CENTRE[i]).powi(2) / 8.0).sum()
    }
}

fn assert_is_the_normal(right: &Model, wrong: &Model, hardware: &Hardware) {
    for (variable, centre) in converged(right, &settings(hardware)).variables.iter().zip(CENTRE) {
        assert_near("mean", variable.mean, centre, 4.5 * variable.mcse_mean);
        assert_near("sd", variable.sd, 2.0, 0.1);
    }
    let few = Settings { chains: Some(512), ..settings(hardware) };
    for run in [Job::new(&few).anneal(right), Job::new(&few).bridge(right, &Bridge::default())] {
        let run = run.unwrap();
        let exact = 1.5 * (4.0 * std::f64::consts::TAU).ln();
        assert_near(
            "log evidence",
            run.log_evidence.unwrap(),
            exact,
            4.0 * run.log_evidence_se.unwrap().min(0.05),
        );
    }
    let check = |model| langevin::check_gradient(model, &open(hardware), 1).unwrap().passed;
    assert!(check(right) && !check(wrong));
}

pub fn a_rust_gradient_is_checked_and_sampled(hardware: &Hardware) {
    let [right, wrong] = [1.0, 1.05].map(|factor| Model::from_density(Normal(factor)).unwrap());
    assert_is_the_normal(&right, &wrong, hardware);
}

pub fn wgsl_is_checked_and_sampled(hardware: &Hardware) {
    assert_is_the_normal(
        &wgsl(WGSL).unwrap(),
        &wgsl(&WGSL.replace("= -z", "= -1.05 * z")).unwrap(),
        hardware,
    );
}

/// 1 plus an exponential. The helper's name is the entry's to naga's writer.
pub fn wgsl_keeps_to_its_support(hardware: &Hardware) {
    let source = "
        fn log_density_(x: array<f32, 1>, gradient: ptr<function, array<f32, 1>>) -> f32 {
            (*gradient)[0] = -1.0;
            return select(-x[0], -1e30, x[0] < 0.0);
        }
        fn log_density(x: array<f32, 1>, gradient: ptr<function, array<f32, 1>>) -> f32 {
            return log_density_(array(x[0] - 1.0), gradient);
        }";
    let run = converged(&Model::from_wgsl(source, &Data::default()).unwrap(), &settings(hardware));
    assert_near("mean", run.variables[0].mean, 2.0, 0.07);
}

pub fn each_hand_written_model_keeps_to_its_back_end(gpu: &Hardware) {
    let is_refused = |model: Model, processor| {
        matches!(langevin::evaluate(&model, &processor, &[vec![0.0; 3]]), Err(Error::Input(_)))
    };
    assert!(is_refused(Model::from_density(Normal(1.0)).unwrap(), open(gpu)));
    assert!(is_refused(wgsl(WGSL).unwrap(), open(gpu).cpu(langevin::Precision::F64)));
    let run = langevin::sample(&wgsl(WGSL).unwrap(), &Settings::default()).unwrap();
    assert!(run.adapter.is_some());
}

pub fn a_wgsl_score_is_followed(hardware: &Hardware) {
    let source = "var<storage> centre: f32;
        fn score(x: array<f32, 2>, sigma: f32) -> array<f32, 2> {
            return array((centre - x[0]) / (1.0 + sigma * sigma), -x[1] / (4.0 + sigma * sigma));
        }";
    let score = Score::from_wgsl(source, &Data::default().with_real("centre", 30.0)).unwrap();
    let run = Job::new(&settings(hardware)).diffuse(&score, &Diffusion::default()).unwrap();
    assert!(run.converged, "{:?}", run.problems);
    assert_near("mean", run.variables[0].mean, 30.0, 0.05);
    assert_near("sd", run.variables[1].sd, 2.0, 0.07);
}

pub fn host_device() -> (wgpu::Device, wgpu::Queue) {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    pollster::block_on(adapter.request_device(&Default::default())).unwrap()
}

/// The chains fill several banks on a software adapter.
pub fn a_host_sees_the_positions_on_its_own_device(hardware: &Hardware) {
    let (device, queue) = host_device();
    let processor =
        open(&Hardware { device: Some((device.clone(), queue.clone())), ..hardware.clone() });
    let model = Model::from_target("normal:dim=201").unwrap();
    let mut chains =
        Chains::new(&model, &processor, &vec![vec![0.5; 201]; 3001], &Metric::unit(201), 1)
            .unwrap();
    chains.advance(1, &Trajectory::mala(0.1)).unwrap();
    let (buffer, (sender, receiver)) =
        (chains.position_buffer().unwrap(), std::sync::mpsc::channel());
    DownloadBuffer::read_buffer(&device, &queue, &buffer.slice(..), move |bytes| {
        sender.send(bytemuck::pod_collect_to_vec::<u8, f32>(&bytes.unwrap())).unwrap();
    });
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert!(receiver.recv().unwrap().into_iter().map(f64::from).eq(chains.positions().unwrap()));
}

pub fn the_callback_gets_every_draw(hardware: &Hardware) {
    let (model, mut batches) =
        (Model::from_target("banana:dim=3").unwrap(), Vec::<Array3<f64>>::new());
    let run = Job::new(&settings(hardware)).on_draws(|batch| {
        assert_eq!(batch.first_draw, batches.iter().map(|batch| batch.dim().1).sum::<usize>());
        batches.push(batch.values.to_owned());
    });
    let run = run.sample(&model).unwrap();
    let all =
        concatenate(Axis(1), &Vec::from_iter(batches.iter().map(|batch| batch.view()))).unwrap();
    assert_eq!(all.index_axis(Axis(2), 1), run.held.view("x[2]").unwrap());
}

pub fn every_job_can_be_cancelled(hardware: &Hardware) {
    let (model, cancel) = (Model::from_target("normal:dim=2").unwrap(), Cancel::default());
    let score = Score::from_mixture(&[1.0], &[vec![0.0]], &[vec![1.0]]).unwrap();
    let job = || Job::new(&settings(hardware)).cancel_by(&cancel).on_progress(|_| cancel.cancel());
    let runs = [
        job().sample(&model),
        job().anneal(&model),
        job().bridge(&model, &Bridge::default()),
        job().rare(&model, &"x[1] > 4".parse().unwrap()),
        job().diffuse(&score, &Diffusion::default()),
    ];
    assert!(runs.iter().all(|run| matches!(run, Err(Error::Cancelled))));

    let (sender, receiver) = std::sync::mpsc::channel();
    let endless = Job::new(&Settings { draws: Some(1_000_000_000), ..settings(hardware) });
    drop(endless.spawn(move |job| sender.send(job.sample(&model)).is_ok()));
    assert!(matches!(receiver.recv().unwrap(), Err(Error::Cancelled)));

    let shared = Cancel::default();
    drop(Job::new(&settings(hardware)).cancel_by(&shared).spawn(|_| ()));
    assert!(!shared.is_cancelled());
}

/// Some share a processor, and some open their own.
pub fn samplers_run_at_once_from_threads(hardware: &Hardware) {
    let (model, processor) = (Model::from_target("banana").unwrap(), open(hardware));
    let work = |seed: u64| {
        let mut chains =
            Chains::new(&model, &processor, &vec![vec![0.0; 2]; 100], &Metric::unit(2), seed)
                .unwrap();
        (0..20).for_each(|_| _ = chains.advance(10, &Trajectory::mala(0.8)).unwrap());
        let run = converged(
            &model,
            &Settings { seed: Some(seed), draws: Some(200), ..settings(hardware) },
        );
        (chains.positions().unwrap(), run.variables[1].mean)
    };
    let together = std::thread::scope(|scope| {
        [1, 2, 3, 4]
            .map(|seed| scope.spawn(move || work(seed)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(together, [1, 2, 3, 4].map(work));
}

pub fn bad_input_is_an_error_and_no_panic(hardware: &Hardware) {
    let model = Model::from_target("normal:dim=2").unwrap();
    let refusal = |result: langevin::Result<Model>| result.unwrap_err().to_string();
    assert!(model.evaluate(&[0.0]).is_err() && model.constrain(&[], 0).is_err());
    assert!(
        refusal(Model::build(|model| _ = langevin::model::Matrix::new(2, 2, model.vector("x", 3))))
            .contains("2 by 2")
    );
    assert!(Score::build(2, |x, _| x[..1].to_vec()).is_err());
    assert!(
        langevin::sample(
            &model,
            &Settings { sampler: langevin::Sampler::Anneal, ..settings(hardware) }
        )
        .is_err()
    );
    assert!(refusal(wgsl(&WGSL.replace("sum -=", "summ -="))).contains("model:12:"));
    assert!(refusal(wgsl(&WGSL.replace("return sum", "return 1u"))).contains("model:15:"));
    assert!(
        refusal(wgsl(&WGSL.replace("var<storage> state", "var<storage, read_write> state")))
            .contains("model:4:")
    );
    assert!(
        refusal(wgsl(&WGSL.replace("x: array<f32, DIM>", "x: array<f32, 4>")))
            .contains("model:7: `log_density` has the wrong type")
    );
    let endless_sum = format!("return sum{}", " + sum".repeat(20_000));
    assert!(
        refusal(wgsl(&WGSL.replace("return sum", &endless_sum))).contains("model:15: a statement")
    );
    assert!(refusal(Model::from_wgsl(WGSL, &Data::default())).contains("`state`"));
}
