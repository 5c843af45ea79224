//! Chains on a GPU, through wgpu. Only this module calls wgpu.

mod adapter;
mod bindings;
mod device;
mod driver;
mod probe;

pub use adapter::{Adapter, adapters};
pub use device::Device;
pub use driver::Gpu;
