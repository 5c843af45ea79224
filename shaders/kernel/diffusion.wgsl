// Steps from noise towards data. The twin, with the theory, is `src/kernel/diffusion.rs`.

const NEXT = 1u;
const ERROR = 2u;
const LAST = DIM - 1u;

fn level(left: f32) -> f32 {
    if !IS_PRESERVING {
        return exponential(left * SPAN) * SCALE;
    }
    let time = left * SPAN + END;
    return sqrt(expm1(time * (time * VP_SQUARE + VP_LINEAR))) * SCALE;
}

fn before_gradient(step_size: f32) {
    if leap > 0u {
        return;
    }
    let left = recall(MEMORY + LEFT);
    let sigma = recall(POSITION + LAST);
    let step = present_stream().step;
    var next = f32(LEVELS - min(step / PERIOD + 1u, LEVELS)) / f32(LEVELS);
    if SOLVER == SOLVER_ADAPTIVE {
        next = max(left - recall(MEMORY + STRIDE), 0.0);
    }
    let is_falling = (next < left) & (step % PERIOD == 0u);
    let fall = select(0.0, max(sigma - level(next), 0.0), is_falling);
    let variance = fall * (sigma + sigma - fall);
    let langevin = sigma * sigma * RATE;
    var weights = vec2(variance, sqrt(variance));
    if params().mode == MODE_SETTLE {
        weights = vec2(0.0);
    } else if SOLVER == SOLVER_ANNEALED || step % PERIOD != 0u {
        weights = vec2(langevin, sqrt(langevin + langevin));
    } else if SOLVER == SOLVER_ODE {
        weights = vec2(fall * sigma, 0.0);
    }
    for (var i = lane; i < DIM; i += LANES) {
        let shift = weights.x * recall(GRADIENT + i) + weights.y * load(NOISE + i);
        store(SHIFT + i, select(shift, -fall, i == LAST));
    }
    locals[NEXT] = next;
}

// Turns the first leap's shift into that of the second.
fn correct(is_due: bool) {
    let sigma = recall(POSITION + LAST);
    let fall = -load(SHIFT + LAST);
    let variance = fall * (sigma + sigma - fall);
    let weights = select(vec2(variance), fall * vec2(sigma, sigma - fall), SOLVER == SOLVER_ODE);
    var sums = vec2(0.0);
    for (var i = lane; is_due && i < LAST; i += LANES) {
        let shift = load(SHIFT + i);
        let halved = (weights.y * load(LATEST + i) - weights.x * recall(GRADIENT + i)) * 0.5;
        sums += vec2(halved * halved, shift * shift);
        store(SHIFT + i, shift + halved);
    }
    if SOLVER == SOLVER_ADAPTIVE {
        let length = max(chain_sum(sums.y), variance * 0.1 * f32(LAST));
        let spread = square_root(divide(chain_sum(sums.x), length) * variance);
        let error = select(0.0, spread / ((sigma - fall) * TOLERANCE), variance > 0.0);
        locals[ERROR] = select(locals[ERROR], error, is_due);
    }
}

fn after_gradient(step_size: f32) -> bool {
    let is_settling = params().mode == MODE_SETTLE;
    let is_over = is_settling || leap + 1u == STEP_LEAPS;
    correct(!is_over);
    let left = recall(MEMORY + LEFT);
    let growth = exponential(logarithm(max(locals[ERROR], 1e-6)) * (-2.0 / 3.0)) * SAFETY;
    var memory = vec3(
        locals[NEXT],
        min(recall(MEMORY + STRIDE) * clamp(growth, LEAST_GROWTH, MOST_GROWTH), 1.0),
        recall(MEMORY + CALLS) + select(0.0, f32(STEP_LEAPS), left > 0.0),
    );
    memory = select(memory, vec3(1.0, 1.0 / f32(LEVELS), 1.0), is_settling);
    locals[GAIN] = slope();
    for (var i = lane; i < 3u; i += LANES) {
        store(SPARE + i, memory[i]);
    }
    return is_over;
}
