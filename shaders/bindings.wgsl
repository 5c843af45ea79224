// What the host binds. The other side is `src/gpu/bindings.rs`.

struct Params {
    seed_low: u32,
    seed_high: u32,
    mode: u32,
    // The number of the bank's first chain, and the chains that its buffers have room for.
    first_chain: u32,
    capacity: u32,
    // The number of the stretch's first step, and its steps; whether this dispatch makes its first leap,
    // and how many it makes.
    first_step: u32,
    steps: u32,
    is_first: u32,
    leaps: u32,
    thin: u32,
    draws: u32,
    step_size: f32,
    least_leaps: u32,
    most_leaps: u32,
    // The weights of the old momentum and of fresh noise, between leaps.
    memory: f32,
    noise: f32,
    is_dense: u32,
    rank: u32,
    phase: u32,
    // Always 0, which the compiler cannot know.
    zero: u32,
}

struct Status {
    // Leaps finished, summed over chains. A watchdog that kills a dispatch leaves it short.
    leaps: atomic<u32>,
    loops_were_cut: atomic<u32>,
}

@group(0) @binding(0) var<uniform> params_twice: array<Params, 2>;
// The model's constants, and its lists of slots.
@group(0) @binding(1) var<storage, read> reals: array<f32>;
@group(0) @binding(2) var<storage, read> indices: array<u32>;
// As `Factors` in `src/adapt/metric.rs`.
@group(0) @binding(3) var<storage, read> metric: array<f32>;
// Each scalar of every chain, then the chains' positions, gradients and memories.
@group(0) @binding(4) var<storage, read_write> state: array<f32>;
// Slots that last for one step.
@group(0) @binding(5) var<storage, read_write> work: array<f32>;
// Kept positions, each with its log density, by tile of chains, draw, coordinate and chain.
@group(0) @binding(6) var<storage, read_write> kept: array<f32>;
@group(0) @binding(7) var<storage, read_write> status: Status;
// The model's narrow matrices, with rows padded so that one load brings four numbers.
@group(0) @binding(8) var<storage, read> quads: array<vec4<f32>>;

// Mesa 22 compiles a shader again at every dispatch, and leaks it, if a loop depends on a uniform at a
// fixed address.
fn params() -> Params {
    return params_twice[params_twice[0].zero];
}
