// The Schrödinger-Föllmer sampler. The twin, with the theory, is `src/kernel/bridge.rs`.

const TOP = 1u;
const TOTAL = 2u;

fn time_left() -> f32 {
    return f32(TIMES - leap / PROBES) / f32(TIMES);
}

fn before_gradient(size: f32) {
    let is_due = leap % PROBES == 0u;
    let root = inverseSqrt(f32(TIMES));
    let share = select(0.0, divide(root, locals[TOTAL] * size), locals[TOTAL] > 0.0);
    var gain = 0.0;
    for (var i = lane; is_due && i < DIM; i += LANES) {
        let push = share * load(SPARE + DIM + i);
        let noise = load(NOISE + i);
        let next = size * root * (push + noise) + load(SPARE + i);
        gain += select(0.0, push * (push * 0.5 + noise), leap > 0u);
        store(SPARE + i, select(0.0, next, leap > 0u));
        store(SPARE + DIM + i, 0.0);
    }
    locals[GAIN] += chain_sum(gain);
    locals[TOP] = select(locals[TOP], LEAST_TOP, is_due);
    locals[TOTAL] = select(locals[TOTAL], 0.0, is_due);
    let reach = size * sqrt(time_left());
    for (var i = lane; i < DIM; i += LANES) {
        store(SHIFT + i, reach * load(NOISE + i) + load(SPARE + i));
    }
}

fn after_gradient(size: f32) -> bool {
    let left = time_left();
    var square = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        square += load(SHIFT + i) * load(SHIFT + i);
    }
    let reference = divide(chain_sum(square) * 0.5, size * size);
    let is_over = params().mode == MODE_SETTLE || leap == TIMES * PROBES;
    locals[GAIN] -= select(0.0, reference, is_over);
    let log_weight = rise() + reference;
    let is_valid = is_finite(log_weight + slope());
    let top = select(locals[TOP], max(log_weight, locals[TOP]), is_valid);
    let fading = exponential(locals[TOP] - top);
    let weight = select(0.0, exponential(log_weight - top), is_valid);
    let by_gradient = 1.0 / (1.0 + STIFFNESS * left);
    let by_noise = size * by_gradient * STIFFNESS * sqrt(left);
    for (var i = lane; i < DIM; i += LANES) {
        let pull = size * size * load(LATEST + i) + load(SHIFT + i);
        let drift = by_noise * load(NOISE + i) + pull * by_gradient;
        let part = select(0.0, weight * drift, is_valid);
        store(SPARE + DIM + i, fading * load(SPARE + DIM + i) + part);
    }
    locals[TOP] = top;
    locals[TOTAL] = fading * locals[TOTAL] + weight;
    return is_over;
}
