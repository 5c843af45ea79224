// Stochastic-gradient HMC. The twin, with the theory, is `src/kernel/inertial.rs`.

fn before_gradient(step_size: f32) {
    for (var i = lane; i < DIM; i += LANES) {
        let old = recall(MEMORY + i) * params().memory + load(NOISE + i) * params().noise;
        let momentum = step_size * recall(GRADIENT + i) + old;
        store(SPARE + i, momentum);
        store(SHIFT + i, step_size * momentum);
    }
}

fn after_gradient(step_size: f32) -> bool {
    locals[GAIN] = slope();
    return true;
}
