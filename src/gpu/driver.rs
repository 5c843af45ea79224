//! The GPU's chains, and the dispatches that step them.
//!
//! Chains are held in banks, each within the adapter's limits. Banks run one after another, so they
//! share the memory that lasts for a step. A chain's state leaves the device only when it is read.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wgpu::{Buffer, ComputePipeline};

use super::bindings::{Buffers, Params};
use super::device::{Device, Dispatch};
use crate::adapt::{Factors, Metric, MetricForm};
use crate::backend::{self, Backend, Ensemble, Outcome, Plan};
use crate::error::{Error, Result};
use crate::ir::{Program, UserShader};
use crate::kernel::{SCALARS, Scalar, Tally};
use crate::math::row::{Row, TILE};
use crate::wgsl::{CHAIN_GROUP, Layout, MOST_GROUPS, Shader, Shape};

/// Submissions grow from one leap to this long, far short of any watchdog's two seconds.
const SUBMISSION_TIME: Duration = Duration::from_millis(35);

const MOST_DISPATCHES: usize = 512;

/// The most words of state in a bank, which bounds the host's copies during a transfer. A software
/// adapter has few threads to fill, and its buffers are the host's memory too.
const MOST_BANK_WORDS: usize = 1 << 23;
const MOST_SOFTWARE_BANK_WORDS: usize = 1 << 20;

/// The most operations in one leap of a bank, which no submission can be shorter than.
const MOST_BANK_WORK: usize = 20_000_000_000;

pub struct Gpu {
    device: Arc<Device>,
    dim: usize,
    chains: usize,
    /// The chains that a bank has room for.
    capacity: usize,
    shape: Shape,
    phases: Vec<usize>,
    most_leaps: usize,
    /// The leaps that fill a submission, as last measured.
    pace: usize,
    /// The fields that last from one stretch to the next.
    params: Params,
    source: String,
    pipelines: Vec<ComputePipeline>,
    user: Option<(Arc<UserShader>, wgpu::BindGroup)>,
    /// The state of each bank.
    banks: Vec<Buffer>,
    reals: Buffer,
    quads: Buffer,
    indices: Buffer,
    metric: Buffer,
    work: Buffer,
    status: Buffer,
}

impl Gpu {
    pub fn new(
        device: &Arc<Device>,
        program: &Program,
        shader: Shader,
        chains: usize,
        seed: u64,
    ) -> Result<Self> {
        let Shader { source, pool, shape, phases, most_leaps } = shader;
        let (dim, words) = (program.dim, device.most_words());
        let (state_words, work_words) = (SCALARS + shape.vectors, shape.slots);
        let room = words / state_words.max(work_words);
        // A bank holds whole tiles and whole workgroups.
        let least = shape.group_chains().max(TILE);
        if room < least || pool.reals.len().max(pool.quads.len()).max(pool.indices.len()) > words {
            let limit = device.adapter.max_buffer_bytes >> 20;
            let cause = format!("the model does not fit this adapter's buffers of {limit} MiB");
            return Err(Error::input(cause, "use `--backend cpu`"));
        }
        let bank_words =
            if device.adapter.is_software { MOST_SOFTWARE_BANK_WORDS } else { MOST_BANK_WORDS };
        let most = (room.min(MOST_BANK_WORK / program.work()))
            .min(bank_words / state_words)
            .min(MOST_GROUPS * shape.group_chains())
            .max(least);
        let capacity = (most / least * least).min(chains.next_multiple_of(least));
        let entries: &[&str] = match shape.layout {
            Layout::Tiled => &["propose", "evaluate", "decide"],
            _ => &["advance"],
        };
        let user = program.user_shader();
        let bank = |_| device.buffer(capacity * state_words);
        device.guard(|| {
            Ok(Self {
                device: device.clone(),
                dim,
                chains,
                capacity,
                shape,
                phases,
                most_leaps,
                pace: 1,
                params: Params {
                    seed_low: seed as u32,
                    seed_high: (seed >> 32) as u32,
                    capacity: capacity as u32,
                    ..Params::default()
                },
                user: user
                    .map(|user| Ok::<_, Error>((user.clone(), device.bind_user(user)?)))
                    .transpose()?,
                pipelines: device.compile(&source, entries, user.map(Arc::as_ref)),
                source,
                banks: (0..chains.div_ceil(capacity)).map(bank).collect(),
                reals: device.buffer_of(&pool.reals),
                quads: device.buffer_of(&pool.quads),
                indices: device.buffer_of(&pool.indices),
                metric: device.buffer(0),
                work: device.buffer(capacity * work_words),
                status: device.buffer(2),
            })
        })
    }

    /// The state of each bank in use, and its chains.
    fn banks(&self) -> Vec<(Buffer, Range<usize>)> {
        let firsts = (0..self.chains).step_by(self.capacity);
        let ranges = firsts.map(|first| first..self.chains.min(first + self.capacity));
        self.banks.iter().cloned().zip(ranges).collect()
    }

    /// `vector_cell` of `shaders/driver.wgsl`.
    fn vector_cell(&self, chain: usize, index: usize) -> usize {
        let cell = match self.shape.is_chain_major() {
            true => chain * self.shape.vectors + index,
            false => index * self.capacity + chain,
        };
        SCALARS * self.capacity + cell
    }

    fn tallies(&self, state: &[f32], chains: usize) -> impl Iterator<Item = Tally> {
        (0..chains).map(|chain| Tally::from_fn(|i| state[i * self.capacity + chain].into()))
    }

    /// The dispatches of the next `leaps` leaps, for this many workgroups of chains. `params` moves on.
    fn dispatches(&self, params: &mut Params, leaps: usize, groups: usize) -> Vec<Dispatch<'_>> {
        let dispatch = |entry: usize, params: Params, groups: [usize; 2]| Dispatch {
            pipeline: &self.pipelines[entry],
            params,
            groups,
        };
        let mut dispatches = Vec::new();
        for done in (0..leaps).step_by(self.leaps_a_dispatch()) {
            params.leaps = self.leaps_a_dispatch().min(leaps - done) as u32;
            dispatches.push(dispatch(0, *params, [groups, 1]));
            if self.shape.layout == Layout::Tiled {
                let across = (groups * self.shape.group_chains()).div_ceil(CHAIN_GROUP);
                for (phase, &tiles) in (0..).zip(&self.phases) {
                    dispatches.push(dispatch(1, Params { phase, ..*params }, [across, tiles]));
                }
                dispatches.push(dispatch(2, *params, [groups, 1]));
            }
            params.is_first = 0;
        }
        dispatches
    }

    fn buffers<'a>(&'a self, state: &'a Buffer, kept: &'a Buffer) -> Buffers<'a> {
        let Self { reals, indices, metric, work, status, quads, user, .. } = self;
        let user = user.as_ref().map(|user| &user.1);
        Buffers { reals, indices, metric, state, work, kept, status, quads, user }
    }

    /// Sets each chain's one `scalar` and its first vectors, and clears the rest.
    fn upload<V: Iterator<Item = f64>>(
        &self,
        scalar: Scalar,
        of: impl Fn(usize) -> (f64, V),
    ) -> Result<()> {
        for (buffer, chains) in self.banks() {
            let mut state = vec![0.0; (SCALARS + self.shape.vectors) * self.capacity];
            for (own, chain) in chains.enumerate() {
                let (value, vectors) = of(chain);
                state[scalar as usize * self.capacity + own] = value as f32;
                vectors.enumerate().for_each(|(i, x)| state[self.vector_cell(own, i)] = x as f32);
            }
            self.device.write(&buffer, &state);
            self.device.flush()?;
        }
        Ok(())
    }

    fn leaps_a_dispatch(&self) -> usize {
        if self.shape.layout == Layout::Tiled { 1 } else { self.most_leaps }
    }

    fn advance_bank(
        &mut self,
        plan: &Plan,
        state: &Buffer,
        chains: Range<usize>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let groups = chains.len().div_ceil(self.shape.group_chains());
        let running = groups * self.shape.group_chains();
        let tile_words = TILE * plan.draws() * (self.dim + 1);
        let kept = &self.device.buffer(backend::tiles(running) * tile_words);
        let (Self { device, status, .. }, buffers) = (&*self, self.buffers(state, kept));
        let [memory, noise] = plan.trajectory.refreshment().map(|weight| weight as f32);
        let [least_leaps, most_leaps] = plan.trajectory.leaps;
        let mut params = Params {
            mode: plan.mode as u32,
            first_chain: chains.start as u32,
            first_step: plan.first_step,
            steps: plan.steps,
            is_first: 1,
            thin: plan.thin,
            draws: plan.draws() as u32,
            step_size: plan.trajectory.step_size as f32,
            least_leaps,
            most_leaps,
            memory,
            noise,
            ..self.params
        };
        let each = if self.shape.layout == Layout::Tiled { self.phases.len() + 2 } else { 1 };
        let most = MOST_DISPATCHES.div_ceil(each).saturating_mul(self.leaps_a_dispatch());
        device.write(status, &[0u32; 2]);
        let (scalars, drawn) = (SCALARS * self.capacity, backend::tiles(chains.len()) * tile_words);
        let (mut left, mut total, mut pace) =
            (plan.least_leaps(self.shape.kind, self.dim), 0, self.pace);
        let words = loop {
            while left > 0 {
                let (leaps, start) = (pace.min(left), Instant::now());
                device.run(&buffers, &self.dispatches(&mut params, leaps, groups))?;
                let fit = leaps as f64 * SUBMISSION_TIME.div_duration_f64(start.elapsed());
                pace = (fit as usize).clamp(1, most.min(4 * pace));
                (left, total) = (left - leaps, total + leaps);
            }
            let words: Vec<u32> = device.read(&[(status, 2), (state, scalars), (kept, drawn)])?;
            if words[1] != 0 {
                return Err(Error::Device("its driver cut a shader's loops short".into()));
            }
            if words[0] != (total as u32).wrapping_mul(running as u32) {
                return Err(Error::Device("a dispatch ended early, perhaps by a watchdog".into()));
            }
            // Where steps vary in length, the slowest chain shows how many more leaps are needed.
            let done = &words[2 + Scalar::Done as usize * self.capacity..][..chains.len()];
            let done = done.iter().map(|&bits| f32::from_bits(bits) as usize).min().unwrap_or(0);
            match plan.steps as usize - done {
                0 => break words,
                steps => left = (total * steps).div_ceil(done + 1),
            }
        };
        let (scalars, drawn) = bytemuck::cast_slice::<u32, f32>(&words[2..]).split_at(scalars);
        outcome.tallies.extend(self.tallies(scalars, chains.len()));
        outcome.kept.extend(drawn.as_chunks::<TILE>().0.iter().map(|row| Row(row.map(f64::from))));
        self.pace = pace;
        Ok(())
    }
}

impl Backend for Gpu {
    fn place(&mut self, positions: &[f64], step_sizes: &[f64], metric: &Metric) -> Result<()> {
        let Factors { form, rank, values } = metric.factors();
        let shape = [(form == MetricForm::Dense).into(), rank as u32];
        if step_sizes.len() > self.chains || shape != [self.params.is_dense, self.params.rank] {
            self.pace = 1;
        }
        (self.chains, [self.params.is_dense, self.params.rank]) = (step_sizes.len(), shape);
        let factors: Vec<f32> = values.into_iter().map(|x| x as f32).collect();
        self.metric = self.device.guard(|| {
            let position = |chain| positions[chain * self.dim..][..self.dim].iter().copied();
            self.upload(Scalar::StepSize, |chain| (step_sizes[chain], position(chain)))?;
            Ok(self.device.buffer_of(&factors))
        })?;
        self.advance(&Plan::SETTLE).map(drop)
    }

    fn advance(&mut self, plan: &Plan) -> Result<Outcome> {
        let kept = Vec::with_capacity(backend::tiles(self.chains) * plan.draws() * (self.dim + 1));
        let mut outcome = Outcome { tallies: Vec::with_capacity(self.chains), kept };
        let device = self.device.clone();
        for (state, chains) in self.banks() {
            device.guard(|| self.advance_bank(plan, &state, chains, &mut outcome))?;
        }
        Ok(outcome)
    }

    fn read(&mut self, count: usize) -> Result<Ensemble> {
        let (dim, device) = (self.dim, &self.device);
        let mut ensemble = Ensemble { dim, ..Ensemble::default() };
        for (buffer, chains) in self.banks().into_iter().filter(|bank| bank.1.start < count) {
            let chains = chains.start..chains.end.min(count);
            let whole = [(&buffer, (SCALARS + self.shape.vectors) * self.capacity)];
            let state: Vec<f32> = device.guard(|| device.read(&whole))?;
            for chain in 0..chains.len() {
                let value = |index| f64::from(state[self.vector_cell(chain, index)]);
                ensemble.positions.extend((0..dim).map(value));
                ensemble.gradients.extend((dim..2 * dim).map(value));
                ensemble.memories.extend((2 * dim..self.shape.vectors).map(value));
            }
            ensemble.tallies.extend(self.tallies(&state, chains.len()));
        }
        Ok(ensemble)
    }

    fn overwrite(&mut self, ensemble: &Ensemble) -> Result<()> {
        let of = |chain: usize| (ensemble.tallies[chain].log_density, ensemble.vectors(chain));
        self.device.guard(|| self.upload(Scalar::LogDensity, of))
    }

    fn position_buffer(&mut self) -> Result<Buffer> {
        let (device, user) = (&self.device, self.user.as_ref().map(|user| &*user.0));
        device.guard(|| {
            let pipeline = &device.compile(&self.source, &["copy_positions"], user)[0];
            let positions = device.buffer(self.chains * self.dim);
            for (state, chains) in self.banks() {
                let groups = [chains.len().div_ceil(CHAIN_GROUP), self.dim.min(MOST_GROUPS)];
                let [first_chain, steps, leaps] =
                    [chains.start, chains.len(), groups[1]].map(|n| n as u32);
                let params = Params { first_chain, steps, leaps, ..self.params };
                device.run(
                    &self.buffers(&state, &positions),
                    &[Dispatch { pipeline, params, groups }],
                )?;
            }
            Ok(positions)
        })
    }
}
