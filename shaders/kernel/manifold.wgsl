// Simplified manifold MALA. The twin, with the theory, is `src/kernel/manifold.rs`.
//
// The triangular solves run in order, so the first lane does them all.

const BASE = SPARE + DIM * DIM;

fn before_gradient(step_size: f32) {
    if leap == 0u && lane == 0u {
        for (var i = 0u; i < DIM; i++) {
            var rest = recall(GRADIENT + i);
            for (var k = 0u; k < i; k++) {
                rest -= recall(MEMORY + i * DIM + k) * load(SHIFT + k);
            }
            store(SHIFT + i, rest / recall(MEMORY + i * DIM + i));
        }
        for (var count = 0u; count < DIM; count++) {
            let i = DIM - 1u - count;
            var rest = step_size * (step_size * 0.5 * load(SHIFT + i) + load(NOISE + i));
            for (var k = i + 1u; k < DIM; k++) {
                rest -= recall(MEMORY + k * DIM + i) * load(BASE + k);
            }
            store(BASE + i, select(rest / recall(MEMORY + i * DIM + i), 0.0, params().mode == MODE_SETTLE));
        }
    }
    chain_sync();
    for (var i = lane; i < DIM; i += LANES) {
        store(SHIFT + i, load(BASE + i) + select(0.0, PROBE, i == leap));
    }
}

// Turns the probes' gradients into the lower triangle of L.
fn factorise() {
    for (var i = 0u; i < DIM; i++) {
        for (var j = 0u; j <= i; j++) {
            let fall = (load(LATEST + j) - load(SPARE + i * DIM + j)) + (load(LATEST + i) - load(SPARE + j * DIM + i));
            // A probe may have crossed a wall.
            let entry = select(f32(i == j), fall * (0.5 / PROBE), is_finite(fall));
            var rest = entry;
            for (var k = 0u; k < j; k++) {
                rest -= load(SPARE + i * DIM + k) * load(SPARE + j * DIM + k);
            }
            let pivot = sqrt(max(max(abs(rest), abs(entry) * PIVOT_SHARE), LEAST_PIVOT));
            store(SPARE + i * DIM + j, select(rest / load(SPARE + j * DIM + j), pivot, i == j));
        }
    }
}

fn after_gradient(step_size: f32) -> bool {
    for (var i = lane; leap < DIM && i < DIM; i += LANES) {
        store(SPARE + leap * DIM + i, load(LATEST + i));
    }
    chain_sync();
    var gain = 0.0;
    if leap == DIM && lane == 0u {
        factorise();
        for (var i = 0u; i < DIM; i++) {
            var rest = load(LATEST + i);
            var way = 0.0;
            for (var k = 0u; k < i; k++) {
                rest -= load(SPARE + i * DIM + k) * load(SHIFT + k);
            }
            for (var k = i; k < DIM; k++) {
                way += load(SPARE + k * DIM + i) * load(BASE + k);
            }
            let pivot = load(SPARE + i * DIM + i);
            let noise = load(NOISE + i);
            store(SHIFT + i, rest / pivot);
            let back = step_size * 0.5 * (rest / pivot) + way / step_size;
            gain += (back - noise) * (back + noise) * 0.5 + logarithm(recall(MEMORY + i * DIM + i) / pivot);
        }
    }
    chain_sync();
    locals[GAIN] = chain_sum(gain);
    return leap == DIM;
}
