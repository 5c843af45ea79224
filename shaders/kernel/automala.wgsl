// autoMALA. The twin, with the theory, is `src/kernel/automala.rs`.

const PHASE = 1u;
const FACTOR = 2u;
const TREND = 3u;
const CHOSEN = 4u;
const BASE_RISE = 5u;

const BASE = SPARE + 2u;
const BASE_GRADIENT = BASE + DIM;

fn before_gradient(step_size: f32) {
    locals[FACTOR] = select(locals[FACTOR], 1.0, leap == 0u);
    for (var i = lane; leap == 0u && i < DIM; i += LANES) {
        store(BASE + i, 0.0);
        store(BASE_GRADIENT + i, recall(GRADIENT + i));
    }
    let size = step_size * locals[FACTOR];
    for (var i = lane; i < DIM; i += LANES) {
        let base = load(BASE + i);
        let momentum = size * 0.5 * load(BASE_GRADIENT + i) + load(NOISE + i);
        store(SHIFT + i, select(base, size * momentum + base, locals[PHASE] < CLOSING));
    }
}

fn after_gradient(step_size: f32) -> bool {
    let phase = locals[PHASE];
    let factor = locals[FACTOR];
    let trend = locals[TREND];
    let half_step = step_size * factor * 0.5;
    var gain = 0.0;
    for (var i = lane; i < DIM; i += LANES) {
        let kick = half_step * (load(BASE_GRADIENT + i) + load(LATEST + i));
        gain += kick * (kick * 0.5 + load(NOISE + i));
    }
    gain = chain_sum(gain);
    let error = abs(rise() - locals[BASE_RISE] - gain);
    let a = -log_of_positive(load(SPARE));
    let b = -log_of_positive(load(SPARE + 1u));
    let is_short = is_finite(error) & (error < min(a, b));
    let is_long = !is_finite(error) | (error > max(a, b));
    let grows = is_short & (trend != 0.5) & (factor < MOST_FACTOR);
    let shrinks = is_long & (trend != 2.0) & (factor > 1.0 / MOST_FACTOR);
    let goes_on = grows | shrinks;
    let trend_now = select(0.5, 2.0, grows);
    // A search that grew has gone one trial too far.
    let overshot = trend == 2.0;
    let found = select(factor, factor * 0.5, overshot);

    let is_out = phase == 0.0;
    let lands = (phase == LANDING) | (is_out & !goes_on & !overshot);
    let is_back = (phase == RETURNING) & !goes_on;
    let is_vetoed = is_back & (found != locals[CHOSEN]);
    for (var i = lane; lands && i < DIM; i += LANES) {
        store(NOISE + i, -(half_step * (load(BASE_GRADIENT + i) + load(LATEST + i)) + load(NOISE + i)));
        store(BASE + i, load(SHIFT + i));
        store(BASE_GRADIENT + i, load(LATEST + i));
    }
    locals[GAIN] = select(select(locals[GAIN], VETO, is_vetoed), gain, lands);
    locals[CHOSEN] = select(locals[CHOSEN], factor, lands);
    locals[BASE_RISE] = select(locals[BASE_RISE], rise(), lands);
    locals[FACTOR] = select(select(found, factor * trend_now, goes_on), 1.0, lands);
    locals[TREND] = select(trend_now, 0.0, lands);
    var next = select(phase, LANDING, is_out & !goes_on);
    next = select(select(next, CLOSING, is_back), RETURNING, lands);
    locals[PHASE] = select(next, ENDED, is_vetoed | (phase >= CLOSING));
    return locals[PHASE] == ENDED || params().mode == MODE_SETTLE;
}
