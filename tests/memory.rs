//! Samplers give back all that they take. This is a process of its own, so that nothing else allocates.
#![cfg(target_os = "linux")]

use langevin::{
    BackendChoice, Chains, Hardware, Metric, Model, Processor, Settings, Trajectory, wgpu,
};

/// Resident mebibytes, which hold a software adapter's buffers too; threads; and open files.
fn usage() -> [usize; 3] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let field = |name: &str| -> usize {
        let line = status.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    [field("VmRSS") >> 10, field("Threads"), std::fs::read_dir("/proc/self/fd").unwrap().count()]
}

/// Each sampler holds over a mebibyte, so a leak of a twentieth of that shows.
fn assert_flat(what: &str, mut make: impl FnMut(u64)) {
    (0..50).for_each(&mut make);
    let before = usage();
    (50..550).for_each(&mut make);
    let after = usage();
    // The threads of the last pool may still be on their way out.
    let slack = [24, 2 * rayon::current_num_threads(), 0];
    assert!((0..3).all(|i| after[i] <= before[i] + slack[i]), "{what}: {before:?}, then {after:?}");
}

#[test]
fn five_hundred_samplers_leave_memory_flat() {
    assert_flat("CPU", |seed| {
        let model = Model::from_target("normal:dim=40").unwrap();
        langevin::sample(
            &model,
            &Settings {
                seed: Some(seed),
                draws: Some(60),
                warmup: Some(20),
                ..Settings::default()
            },
        )
        .unwrap();
    });

    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let Ok(adapter) = pollster::block_on(instance.request_adapter(&Default::default())) else {
        return assert!(std::env::var_os("LANGEVIN_REQUIRE_GPU").is_none(), "there is no adapter");
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let hardware = Hardware {
        backend: BackendChoice::Gpu,
        device: Some((device.clone(), queue)),
        ..Hardware::default()
    };
    let (processor, model) =
        (Processor::open(&hardware).unwrap(), Model::from_target("normal:dim=40").unwrap());
    let mut allocated = Vec::new();
    assert_flat("GPU", |seed| {
        let mut chains =
            Chains::new(&model, &processor, &vec![vec![0.0; 40]; 1024], &Metric::unit(40), seed)
                .unwrap();
        chains.advance(1, &Trajectory::mala(0.5)).unwrap();
        allocated
            .push(device.generate_allocator_report().map(|report| report.total_allocated_bytes));
    });
    assert_eq!(allocated[50], allocated[549]);
}
