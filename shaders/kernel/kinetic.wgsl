// Metropolis-adjusted Langevin trajectories. The twin, with the theory, is `src/kernel/kinetic.rs`.
//
// The proposal is the first DIM slots. Every lane of a chain computes the same scalars.

// The size of this step.
fn begin(stream: Stream) -> f32 {
    if params.mode != MODE_SEARCH {
        return params.step_size;
    }
    let jitter = draw_uniform(stream, PURPOSE_JITTER) * JITTER_WIDTH + JITTER_LEAST;
    return jitter * scalars[SCALAR_STEP_SIZE];
}

// Brings the momentum to the middle of this leap, and moves the proposal.
fn before_gradient(stream: Stream, leap: u32, step_size: f32) {
    let is_first = leap == 0u;
    let noise = select(params.noise, 1.0, is_first);
    for (var block = lane; 4u * block < DIM; block += LANES) {
        var normals = vec4(0.0);
        if noise != 0.0 {
            normals = draw_normals(stream, leap, block);
        }
        for (var i = 4u * block; i < min(4u * block + 4u, DIM); i++) {
            let kick = step_size * 0.5 * select(load(LATEST + i), recall(GRADIENT + i), is_first);
            let value = normals[i % 4u] * noise + kick;
            store(MOMENTUM + i, select((load(MOMENTUM + i) + kick) * params.memory + value, value, is_first));
        }
    }
    chain_sync();
    project(false, MOMENTUM);
    for (var i = lane; i < DIM; i += LANES) {
        let start = select(load(i), recall(POSITION + i), is_first);
        store(i, step_size * precondition(false, MOMENTUM, i) + start);
    }
    chain_sync();
}

// Whitens the proposal's gradient into the slots from LATEST on, and returns this leap's gain in
// kinetic energy.
fn after_gradient(leap: u32, step_size: f32) -> f32 {
    let half_step = step_size * 0.5;
    var sum = 0.0;
    project(true, RESULTS);
    for (var i = lane; i < DIM; i += LANES) {
        let old = select(load(LATEST + i), recall(GRADIENT + i), leap == 0u);
        let fresh = precondition(true, RESULTS, i);
        store(LATEST + i, fresh);
        let mean = half_step * 0.5 * (fresh - old) + load(MOMENTUM + i);
        sum += (old + fresh) * mean;
    }
    return half_step * chain_sum(sum);
}

// Accepts or rejects.
fn finish(stream: Stream, kinetic_gain: f32) {
    let log_uniform = log_of_positive(draw_uniform(stream, PURPOSE_ACCEPT));
    let log_density = load(LOG_DENSITY);
    let rise = opaque(log_density - scalars[SCALAR_LOG_DENSITY]);
    let log_ratio = rise - kinetic_gain;
    let valid = is_finite(log_ratio);
    var acceptance = select(0.0, exponential(min(log_ratio, 0.0)), valid);
    var accept = valid & (log_uniform < log_ratio);
    if params.mode == MODE_SEARCH {
        let is_great = valid & (rise > f32(DIM) + GREAT_RISE);
        accept |= is_great;
        acceptance = select(acceptance, 1.0, is_great);
        scalars[SCALAR_STEP_SIZE] *= exponential((acceptance - SEARCH_TARGET) * SEARCH_RATE);
    }
    if params.mode == MODE_SETTLE {
        accept = true;
    }
    scalars[SCALAR_LOG_DENSITY] = select(scalars[SCALAR_LOG_DENSITY], log_density, accept);
    scalars[SCALAR_LOG_RATIO] = log_ratio;
    scalars[SCALAR_ACCEPTANCE] += acceptance;
    scalars[SCALAR_MOVES] += f32(accept);
    scalars[SCALAR_INVALID] += f32(!valid);
    for (var i = lane; i < DIM; i += LANES) {
        retain(POSITION + i, select(recall(POSITION + i), load(i), accept));
        retain(GRADIENT + i, select(recall(GRADIENT + i), load(LATEST + i), accept));
    }
}
