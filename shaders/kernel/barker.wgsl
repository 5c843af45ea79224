// Barker's proposal. The twin, with the theory, is `src/kernel/barker.rs`.

fn before_gradient(step_size: f32) {
    for (var i = lane; i < DIM; i += LANES) {
        let jump = step_size * load(NOISE + i);
        let keeps = load(SPARE + i) < logistic(jump * recall(GRADIENT + i));
        store(SHIFT + i, select(-jump, jump, keeps));
    }
}

fn after_gradient(step_size: f32) -> bool {
    var gain = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        let shift = load(SHIFT + i);
        gain += softplus(shift * load(LATEST + i)) - softplus(-shift * recall(GRADIENT + i));
    }
    locals[GAIN] = chain_sum(gain);
    return true;
}
