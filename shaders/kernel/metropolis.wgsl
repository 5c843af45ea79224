// What all moves share: the size of a step, and its accept or reject. The twin is
// `src/kernel/metropolis.rs`.
//
// The proposal is the first DIM slots. Every lane of a chain computes the same scalars.

// The size of this step.
fn begin(stream: Stream) -> f32 {
    if params().mode != MODE_SEARCH {
        let share = exponential(-0.5 * DECAY * log1p(f32(stream.step) / DECAY_STEPS));
        return select(share, 1.0, DECAY == 0.0) * params().step_size;
    }
    let jitter = draw_uniform(stream, PURPOSE_JITTER) * JITTER_WIDTH + JITTER_LEAST;
    return jitter * scalars[SCALAR_STEP_SIZE];
}

// The log density at the proposal, less that at the position.
fn rise() -> f32 {
    return opaque(load(LOG_DENSITY) - scalars[SCALAR_LOG_DENSITY]);
}

// Accepts or rejects.
fn finish(stream: Stream) {
    let log_uniform = log_of_positive(draw_uniform(stream, PURPOSE_ACCEPT));
    let log_density = load(LOG_DENSITY);
    let log_ratio = rise() - locals[GAIN];
    let valid = is_finite(log_ratio);
    var acceptance = select(0.0, exponential(min(log_ratio, 0.0)), valid);
    var accept = valid & (log_uniform < log_ratio);
    if !IS_ADJUSTED {
        accept = valid;
        acceptance = f32(valid);
    }
    if params().mode == MODE_SEARCH {
        let is_great = valid & (rise() > f32(DIM) + GREAT_RISE);
        accept |= is_great;
        acceptance = select(acceptance, 1.0, is_great);
        scalars[SCALAR_STEP_SIZE] *= exponential((acceptance - SEARCH_TARGET) * SEARCH_RATE);
    }
    if params().mode == MODE_SETTLE {
        accept = true;
    }
    scalars[SCALAR_LOG_DENSITY] = select(scalars[SCALAR_LOG_DENSITY], log_density, accept);
    scalars[SCALAR_LOG_RATIO] = log_ratio;
    scalars[SCALAR_ACCEPTANCE] += acceptance;
    scalars[SCALAR_MOVES] += f32(accept);
    scalars[SCALAR_INVALID] += f32(!valid);
    scalars[SCALAR_LEAPS] += f32(leap);
    for (var i = lane; i < DIM; i += LANES) {
        retain(POSITION + i, select(recall(POSITION + i), load(i), accept));
        retain(GRADIENT + i, select(recall(GRADIENT + i), load(LATEST + i), accept));
    }
    for (var i = lane; MEMORY + i < VECTORS; i += LANES) {
        retain(MEMORY + i, select(recall(MEMORY + i), load(SPARE + i), accept));
    }
}

// The gain of a move with no ratio. It serves only to carry a gradient that is not finite.
fn slope() -> f32 {
    var sum = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        sum += load(SHIFT + i) * load(LATEST + i);
    }
    return chain_sum(sum);
}
