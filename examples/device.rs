//! A model in WGSL on the host's own device, with the chains' positions as a buffer for the host's shaders.

use langevin::{Data, Hardware, Job, Model, Settings, wgpu};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    // The model's two arrays come on top of the eight buffers that WebGPU promises.
    let descriptor =
        wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let model = Model::from_wgsl(
        include_str!("models/line.wgsl"),
        &Data::from_table(include_str!("models/trial.csv")),
    )?;
    let hardware = Hardware { device: Some((device, queue)), ..Hardware::default() };
    let settings = Settings { hardware, chains: Some(1024), ..Settings::default() };
    let (mut chains, trajectory) = Job::new(&settings).warm_up(&model)?;
    for frame in 0..3 {
        chains.advance(10, &trajectory)?;
        // Bind it as `array<vec2<f32>>`, or draw it as 1,024 points.
        let positions: wgpu::Buffer = chains.position_buffer()?;
        println!("frame {frame}: {} bytes of positions, still on the device", positions.size());
    }
    Ok(())
}
