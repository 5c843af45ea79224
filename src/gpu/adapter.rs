//! The machine's adapters, and the choice among them.

use serde::Serialize;
use wgpu::DeviceType;

/// A GPU, or a software imitation of one.
#[derive(Clone, Debug, Serialize)]
pub struct Adapter {
    /// The name that its driver gives.
    pub name: String,
    /// The graphics interface: `vulkan`, `metal` or `dx12`.
    pub api: String,
    /// The driver's name and version.
    pub driver: String,
    /// Whether it runs on the CPU, as lavapipe does. Such an adapter is for checking, not for speed.
    pub is_software: bool,
    /// The largest buffer that a shader can use, in bytes.
    pub max_buffer_bytes: u64,
    /// The most threads in a workgroup.
    pub max_workgroup_threads: u32,
    /// The memory that a workgroup shares, in bytes.
    pub max_workgroup_bytes: u32,
    #[serde(skip)]
    pub(super) inner: Inner,
    #[serde(skip)]
    pub(super) limits: wgpu::Limits,
}

#[derive(Clone, Debug)]
pub(super) enum Inner {
    Closed(wgpu::Adapter),
    /// A host's own device.
    Open(wgpu::Device, wgpu::Queue),
}

/// Every adapter, the most powerful kind first. With no driver there are none.
pub fn adapters() -> Vec<Adapter> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let backends = descriptor.backends;
    let mut found =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    found.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    found
        .into_iter()
        .map(|adapter| Adapter::new(adapter.get_info(), adapter.limits(), Inner::Closed(adapter)))
        .collect()
}

impl Adapter {
    pub(crate) fn of_device(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::new(
            device.adapter_info(),
            device.limits(),
            Inner::Open(device.clone(), queue.clone()),
        )
    }

    /// The same adapter, held to the limits that WebGPU promises of all.
    pub(crate) fn with_default_limits(self) -> Self {
        match &self.inner {
            Inner::Closed(adapter) => {
                Self::new(adapter.get_info(), wgpu::Limits::default(), self.inner)
            }
            Inner::Open(..) => self,
        }
    }

    fn new(info: wgpu::AdapterInfo, limits: wgpu::Limits, inner: Inner) -> Self {
        Self {
            name: info.name,
            api: info.backend.to_string(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
            is_software: info.device_type == DeviceType::Cpu,
            max_buffer_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
            max_workgroup_threads: limits.max_compute_invocations_per_workgroup,
            max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
            inner,
            limits,
        }
    }
}
