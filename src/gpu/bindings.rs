//! The host's side of `shaders/bindings.wgsl`.

use encase::ShaderType;
use wgpu::{BindingResource, Buffer, BufferBindingType};

/// The bytes from one dispatch's `Params` to the next: the greatest alignment that any adapter asks.
pub const PARAMS_STRIDE: usize = 256;

#[derive(Clone, Copy, Debug, Default, ShaderType)]
pub struct Params {
    pub seed_low: u32,
    pub seed_high: u32,
    pub mode: u32,
    pub first_chain: u32,
    pub capacity: u32,
    pub first_step: u32,
    pub steps: u32,
    pub is_first: u32,
    pub leaps: u32,
    pub thin: u32,
    pub draws: u32,
    pub step_size: f32,
    pub least_leaps: u32,
    pub most_leaps: u32,
    pub memory: f32,
    pub noise: f32,
    pub is_dense: u32,
    pub rank: u32,
    pub phase: u32,
    pub zero: u32,
}

/// The storage buffers, which follow the uniform.
pub struct Buffers<'a> {
    pub reals: &'a Buffer,
    pub indices: &'a Buffer,
    pub metric: &'a Buffer,
    pub state: &'a Buffer,
    pub work: &'a Buffer,
    pub kept: &'a Buffer,
    pub status: &'a Buffer,
    pub quads: &'a Buffer,
    /// The data of the user's own shader, which is group 1.
    pub user: Option<&'a wgpu::BindGroup>,
}

pub const STORAGE_BUFFERS: usize = 8;

pub fn layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let storage = |binding| BufferBindingType::Storage { read_only: !(4..=7).contains(&binding) };
    layout_of(
        device,
        [BufferBindingType::Uniform].into_iter().chain((1..=STORAGE_BUFFERS).map(storage)),
    )
}

/// The layout of so many buffers of the user's data.
pub fn user_layout(device: &wgpu::Device, buffers: usize) -> wgpu::BindGroupLayout {
    layout_of(device, std::iter::repeat_n(BufferBindingType::Storage { read_only: true }, buffers))
}

fn layout_of(
    device: &wgpu::Device,
    types: impl Iterator<Item = BufferBindingType>,
) -> wgpu::BindGroupLayout {
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: ty == BufferBindingType::Uniform,
            min_binding_size: None,
        },
        count: None,
    };
    let entries: Vec<_> = (0..).zip(types).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    })
}

pub fn group<'a>(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    resources: impl Iterator<Item = BindingResource<'a>>,
) -> wgpu::BindGroup {
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

impl Buffers<'_> {
    pub fn bind(
        &self,
        device: &wgpu::Device,
        layout: &wgpu::BindGroupLayout,
        params: &Buffer,
    ) -> wgpu::BindGroup {
        let Self { reals, indices, metric, state, work, kept, status, quads, .. } = *self;
        let size = Some(<[Params; 2]>::min_size());
        let uniform =
            BindingResource::Buffer(wgpu::BufferBinding { buffer: params, offset: 0, size });
        let storage = [reals, indices, metric, state, work, kept, status, quads];
        group(device, layout, [uniform].into_iter().chain(storage.map(Buffer::as_entire_binding)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn params_have_the_shaders_fields_in_its_order() {
        let module = naga::front::wgsl::parse_str(include_str!("../../shaders/bindings.wgsl"));
        let module = module.unwrap();
        let (_, params) =
            module.types.iter().find(|(_, t)| t.name == Some("Params".into())).unwrap();
        let naga::TypeInner::Struct { members, span } = &params.inner else { panic!("a struct") };
        let fields = members.iter().map(|member| format!("{}: 0", member.name.as_ref().unwrap()));
        let expected = format!("Params {{ {} }}", fields.collect::<Vec<_>>().join(", "));
        assert_eq!(format!("{:?}", Params::default()).replace("0.0", "0"), expected);
        assert_eq!(Params::min_size().get(), u64::from(*span));
    }
}
