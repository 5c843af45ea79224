// The Metropolis-adjusted Langevin move. The twin, with the theory, is `src/kernel/overdamped.rs`.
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

// Draws the momentum, gives it half a kick, and writes the proposal.
fn before_gradient(stream: Stream, step_size: f32) {
    let half_step = step_size * 0.5;
    for (var block = lane; 4u * block < DIM; block += LANES) {
        let normals = draw_normals(stream, block);
        for (var i = 4u * block; i < min(4u * block + 4u, DIM); i++) {
            store(MOMENTUM + i, half_step * recall(GRADIENT + i) + normals[i % 4u]);
        }
    }
    chain_sync();
    for (var i = lane; i < DIM; i += LANES) {
        store(i, step_size * precondition(false, MOMENTUM, i) + recall(POSITION + i));
    }
    chain_sync();
}

// Whitens the proposal's gradient into the scratch slots, and returns the gain in kinetic energy.
fn after_gradient(step_size: f32) -> f32 {
    let half_step = step_size * 0.5;
    var sum = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        let old = recall(GRADIENT + i);
        let fresh = precondition(true, RESULTS, i);
        store(SCRATCH + i, fresh);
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
        retain(GRADIENT + i, select(recall(GRADIENT + i), load(SCRATCH + i), accept));
    }
    chain_sync();
}
