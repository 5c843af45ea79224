// Metropolis-adjusted Langevin trajectories. The twin, with the theory, is `src/kernel/kinetic.rs`.

// Adds half a leap of the gradient to the momentum, and returns the gain in kinetic energy.
fn kick(step_size: f32, i: u32, gradient: f32) -> f32 {
    let kick = step_size * 0.5 * gradient;
    let momentum = load(NOISE + i);
    store(NOISE + i, momentum + kick);
    return kick * (kick * 0.5 + momentum);
}

fn before_gradient(step_size: f32) {
    let is_first = leap == 0u;
    var gain = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        gain += kick(step_size, i, select(load(LATEST + i), recall(GRADIENT + i), is_first));
        store(SHIFT + i, step_size * load(NOISE + i) + select(load(SHIFT + i), 0.0, is_first));
    }
    locals[GAIN] += chain_sum(gain);
}

fn after_gradient(step_size: f32) -> bool {
    var gain = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        gain += kick(step_size, i, load(LATEST + i));
    }
    locals[GAIN] += chain_sum(gain);
    return leap + 1u == leaps_at(present_stream().step);
}
