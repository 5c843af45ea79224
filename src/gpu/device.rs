//! An open device. Whatever wgpu would panic at becomes an `Error::Device` here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::Pod;
use encase::DynamicUniformBuffer;
use futures::channel::oneshot;
use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, ComputePipeline, ErrorFilter};

use super::adapter::{Adapter, Inner};
use super::bindings::{self, Buffers, PARAMS_STRIDE, Params, STORAGE_BUFFERS};
use crate::error::{Error, Result};
use crate::ir::UserShader;

/// A ladder of targets runs a few shaders again and again, on other data.
const KEPT_SHADERS: usize = 4;

pub struct Device {
    pub adapter: Adapter,
    /// The loop turns that one thread may take in a dispatch.
    pub loop_budget: usize,
    device: wgpu::Device,
    queue: wgpu::Queue,
    layout: OnceLock<wgpu::BindGroupLayout>,

    /// Why the device was lost, or the first error that no scope caught.
    failure: Arc<OnceLock<String>>,
    /// The latest shaders, by their text and first entry point.
    compiled: Mutex<Vec<(String, Vec<ComputePipeline>)>>,
}

pub struct Dispatch<'a> {
    pub pipeline: &'a ComputePipeline,
    pub params: Params,
    pub groups: [usize; 2],
}

fn failed(cause: impl ToString) -> Error {
    Error::Device(cause.to_string())
}

impl Device {
    pub fn open(adapter: Adapter) -> Result<Self> {
        let failure = Arc::<OnceLock<String>>::default();
        let (device, queue) = match &adapter.inner {
            // A host's callbacks stay its own.
            Inner::Open(device, queue) => (device.clone(), queue.clone()),
            Inner::Closed(closed) => {
                let descriptor = wgpu::DeviceDescriptor {
                    required_limits: adapter.limits.clone(),
                    memory_hints: wgpu::MemoryHints::MemoryUsage,
                    ..Default::default()
                };
                let (device, queue) =
                    pollster::block_on(closed.request_device(&descriptor)).map_err(failed)?;
                let (lost, uncaught) = (failure.clone(), failure.clone());
                device.set_device_lost_callback(move |_, why| {
                    _ = lost.set(format!("it was lost: {why}"))
                });
                device.on_uncaptured_error(Arc::new(move |error| {
                    _ = uncaught.set(error.to_string())
                }));
                (device, queue)
            }
        };
        if (adapter.limits.max_storage_buffers_per_shader_stage as usize) < STORAGE_BUFFERS {
            let cause =
                format!("the device allows a shader fewer than {STORAGE_BUFFERS} storage buffers");
            return Err(Error::input(cause, "request it with at least `wgpu::Limits::default()`"));
        }
        let (layout, compiled) = Default::default();
        let mut open = Self { adapter, loop_budget: 0, device, queue, layout, failure, compiled };
        open.loop_budget = open.guard(|| open.probe())?;
        Ok(open)
    }

    /// Runs `work`, and fails if wgpu did meanwhile. Every use of the device goes through here.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let mut scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let result = catch_unwind(AssertUnwindSafe(work));
        scopes.reverse();
        let errors = scopes.map(|scope| pollster::block_on(scope.pop()));
        let caught = errors.into_iter().flatten().next().map(|error| error.to_string());
        match self.failure.get().cloned().or(caught) {
            Some(cause) => Err(failed(cause)),
            None => result.unwrap_or_else(|_| Err(failed("its driver stopped answering"))),
        }
    }

    /// It is made at its first use, which is guarded.
    fn layout(&self) -> &wgpu::BindGroupLayout {
        self.layout.get_or_init(|| bindings::layout(&self.device))
    }

    /// A pipeline for each entry point of `source`.
    pub(super) fn compile(
        &self,
        source: &str,
        entries: &[&str],
        user: Option<&UserShader>,
    ) -> Vec<ComputePipeline> {
        let key = format!("{}\n{source}", entries[0]);
        let compiled = || self.compiled.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let known = compiled().extract_if(.., |(known, _)| *known == key).next();
        let pipelines =
            known.map_or_else(|| self.pipelines(source, entries, user), |known| known.1);
        let mut compiled = compiled();
        compiled.insert(0, (key, pipelines.clone()));
        compiled.truncate(KEPT_SHADERS);
        pipelines
    }

    /// The data of the user's shader, on the device.
    pub(super) fn bind_user(
        &self,
        UserShader { buffers, .. }: &UserShader,
    ) -> Result<wgpu::BindGroup> {
        let most =
            self.adapter.limits.max_storage_buffers_per_shader_stage as usize - STORAGE_BUFFERS;
        if buffers.len() > most || buffers.iter().any(|words| words.len() > self.most_words()) {
            let limit = self.adapter.max_buffer_bytes >> 20;
            let cause =
                format!("this device leaves a shader {most} buffers of data, of {limit} MiB each");
            return Err(Error::input(cause, "join or split arrays, or raise the device's limits"));
        }
        let upload =
            |words: &Vec<u32>| self.upload(bytemuck::cast_slice(words), BufferUsages::STORAGE);
        let buffers: Vec<Buffer> = buffers.iter().map(upload).collect();
        let layout = bindings::user_layout(&self.device, buffers.len());
        Ok(bindings::group(&self.device, &layout, buffers.iter().map(Buffer::as_entire_binding)))
    }

    fn upload(&self, contents: &[u8], usage: BufferUsages) -> Buffer {
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }

    fn pipelines(
        &self,
        source: &str,
        entries: &[&str],
        user: Option<&UserShader>,
    ) -> Vec<ComputePipeline> {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
        let checks =
            wgpu::ShaderRuntimeChecks { force_loop_bounding: user.is_some(), ..Default::default() };
        // SAFETY: every loop of ours ends, and a user's are bounded. Bounds checks stay on.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let data = user.map(|user| bindings::user_layout(&self.device, user.buffers.len()));
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(self.layout()), data.as_ref()]
                [..1 + usize::from(data.is_some())],
            ..Default::default()
        });
        let pipeline = |entry: &&str| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry),
                layout: Some(&layout),
                module: &module,
                entry_point: Some(entry),
                compilation_options: wgpu::PipelineCompilationOptions {
                    // The shaders clear what they need, with all their lanes.
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        };
        entries.iter().map(pipeline).collect()
    }

    /// The most 32-bit numbers in one buffer.
    pub(super) fn most_words(&self) -> usize {
        (self.adapter.max_buffer_bytes / 4).min(i32::MAX as u64) as usize
    }

    /// A storage buffer of zeros.
    pub(super) fn buffer(&self, words: usize) -> Buffer {
        let usage = BufferUsages::STORAGE
            | BufferUsages::VERTEX
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST;
        self.allocate(words.max(4), usage)
    }

    pub(super) fn buffer_of<T: Pod>(&self, values: &[T]) -> Buffer {
        let buffer = self.buffer(size_of_val(values) / 4);
        self.write(&buffer, values);
        buffer
    }

    pub(super) fn write<T: Pod>(&self, buffer: &Buffer, values: &[T]) {
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(values));
    }

    /// Completes the writes so far, which frees their staging copies.
    pub(super) fn flush(&self) -> Result<()> {
        self.queue.submit([]);
        self.wait()
    }

    /// Runs the dispatches in order as one submission, and waits for it.
    pub(super) fn run(&self, buffers: &Buffers, dispatches: &[Dispatch]) -> Result<()> {
        let mut uniforms =
            DynamicUniformBuffer::new_with_alignment(Vec::new(), PARAMS_STRIDE as u64);
        for dispatch in dispatches {
            uniforms.write(&[dispatch.params; 2]).expect("a vector grows to fit");
        }
        let params = self.upload(&uniforms.into_inner(), BufferUsages::UNIFORM);
        let group = buffers.bind(&self.device, self.layout(), &params);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        if let Some(user) = buffers.user {
            pass.set_bind_group(1, user, &[]);
        }
        for (index, Dispatch { pipeline, groups, .. }) in dispatches.iter().enumerate() {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group, &[(index * PARAMS_STRIDE) as u32]);
            pass.dispatch_workgroups(groups[0] as u32, groups[1] as u32, 1);
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.wait()
    }

    /// The first so many words of each buffer, one after another.
    pub(super) fn read<T: Pod>(&self, parts: &[(&Buffer, usize)]) -> Result<Vec<T>> {
        let words = parts.iter().map(|part| part.1).sum();
        let staging = self.allocate(words, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut offset = 0;
        for &(buffer, words) in parts {
            encoder.copy_buffer_to_buffer(buffer, 0, &staging, offset, 4 * words as u64);
            offset += 4 * words as u64;
        }
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = oneshot::channel();
        staging.map_async(wgpu::MapMode::Read, .., |result| _ = sender.send(result));
        self.wait()?;
        pollster::block_on(mapped).map_err(failed)?.map_err(failed)?;
        Ok(bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).map_err(failed)?))
    }

    fn allocate(&self, words: usize, usage: BufferUsages) -> Buffer {
        let size = 4 * words as u64;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    fn wait(&self) -> Result<()> {
        self.device.poll(wgpu::PollType::wait_indefinitely()).map(drop).map_err(failed)
    }
}
