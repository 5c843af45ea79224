// One Euler-Maruyama step, with options. The twin, with the theory, is `src/kernel/overdamped.rs`.

fn is_moving(i: u32) -> bool {
    return !HAS_BLOCKS || indices[BLOCKS + i] == present_stream().step % TURNS;
}

// The drift over ε, as a multiple of the gradient at the position or at the proposal.
fn pull(step_size: f32, at_proposal: bool) -> f32 {
    let half_step = step_size * 0.5;
    var square = 0.0;
    if IS_TAMED {
        for (var i = lane; i < DIM; i += LANES) {
            let gradient = select(recall(GRADIENT + i), load(LATEST + i), at_proposal);
            square += select(0.0, gradient * gradient, is_moving(i));
        }
        square = chain_sum(square);
    }
    return half_step * DRIFT / (half_step * step_size * sqrt(square) + 1.0);
}

fn before_gradient(step_size: f32) {
    let pull = pull(step_size, false);
    var scale = step_size;
    if IS_STABLE && step_size > 0.0 {
        scale = exponential(logarithm(step_size * step_size * 0.5) / SHAPE);
    }
    for (var i = lane; i < DIM; i += LANES) {
        let shift = step_size * pull * recall(GRADIENT + i) + scale * load(NOISE + i);
        store(SHIFT + i, select(0.0, shift, is_moving(i)));
    }
}

fn after_gradient(step_size: f32) -> bool {
    let out = pull(step_size, false);
    let back = pull(step_size, true);
    var gain = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        let noise = load(NOISE + i);
        let latest = load(LATEST + i);
        let extra = out * recall(GRADIENT + i) + back * latest;
        var growth = extra * (noise * 2.0 + extra);
        if IS_STUDENT {
            growth = log1p(growth / (noise * noise + SHAPE)) * (SHAPE + 1.0);
        }
        gain += select(latest, select(0.0, growth, is_moving(i)), is_finite(latest));
    }
    locals[GAIN] = chain_sum(gain) * 0.5;
    return true;
}
