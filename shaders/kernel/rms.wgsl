// Preconditioned SGLD. The twin, with the theory, is `src/kernel/rms.rs`.

fn before_gradient(step_size: f32) {
    for (var i = lane; i < DIM; i += LANES) {
        let size = step_size / sqrt(sqrt(recall(MEMORY + i)) + RMS_FLOOR);
        store(SHIFT + i, size * (size * 0.5 * recall(GRADIENT + i) + load(NOISE + i)));
    }
}

fn after_gradient(step_size: f32) -> bool {
    for (var i = lane; i < DIM; i += LANES) {
        let mean = recall(MEMORY + i);
        let square = load(LATEST + i) * load(LATEST + i);
        let next = (square - mean) * RMS_RATE + mean;
        store(SPARE + i, select(next, square + 1.0, params().mode == MODE_SETTLE));
    }
    locals[GAIN] = slope();
    return true;
}
