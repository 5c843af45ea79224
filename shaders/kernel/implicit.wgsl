// The θ-method. The twin, with the theory, is `src/kernel/implicit.rs`.

const RATE = 1u;
const TOLERANCE = 2u;

fn residual(step_size: f32, i: u32, shift: f32, latest: f32) -> f32 {
    let old = recall(GRADIENT + i);
    let mean = (latest - old) * THETA + old;
    return shift - step_size * (step_size * 0.5 * mean + load(NOISE + i));
}

fn before_gradient(step_size: f32) {
    let area = step_size * step_size;
    let rate = 1.0 / (area * 0.5 * THETA + 1.0);
    var square = 0.0;
    for (var i = lane; leap == 0u && i < DIM; i += LANES) {
        let residual = residual(step_size, i, 0.0, recall(GRADIENT + i));
        square += residual * residual;
        store(SPARE + i, residual);
        store(SHIFT + i, -rate * residual);
    }
    square = chain_sum(square);
    if leap == 0u {
        locals[RATE] = rate;
        locals[TOLERANCE] = area * NOISE_SHARE + square * RESIDUAL_SHARE;
    }
}

fn after_gradient(step_size: f32) -> bool {
    var sums = vec3(0.0);
    for (var i = lane; i < DIM; i += LANES) {
        let last = load(SPARE + i);
        let now = residual(step_size, i, load(SHIFT + i), load(LATEST + i));
        sums += vec3(now * now, last * (last - now), (last - now) * (last - now));
    }
    let square = chain_sum(sums.x);
    let along = chain_sum(sums.y);
    let change = chain_sum(sums.z);
    let is_valid = is_finite(square) & is_finite(rise());
    let is_solved = is_valid & (square <= locals[TOLERANCE]);
    locals[GAIN] = select(nan(), slope(), is_solved);
    // From an invalid point it goes half the way back.
    let secant = divide(locals[RATE] * along, change);
    let is_sound = is_valid & is_finite(secant) & (secant > 0.0);
    let rate = select(locals[RATE] * 0.5, secant, is_sound);
    locals[RATE] = rate;
    for (var i = lane; i < DIM; i += LANES) {
        let shift = load(SHIFT + i);
        let now = select(load(SPARE + i), residual(step_size, i, shift, load(LATEST + i)), is_valid);
        store(SPARE + i, now);
        store(SHIFT + i, select(select(rate, -rate, is_valid) * now + shift, shift, is_solved));
    }
    return is_solved || params().mode == MODE_SETTLE || leap + 1u == MAX_LEAPS;
}
