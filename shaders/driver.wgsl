// A chain's place in memory, and the two halves of a leap. The twin is `src/cpu/driver.rs`.
//
// The entry points in `entry/` put the gradient between the halves.

// The chain's index in its bank, and this thread's index among those that share the chain.
var<private> chain: u32;
var<private> lane: u32;
var<private> scalars: array<f32, SCALARS>;
// The steps of the stretch so far; and the leaps of the present step, with the move's scalars.
var<private> done: u32;
var<private> leap: u32;
var<private> locals: array<f32, LOCALS>;

// Where item `index` of the chain's `count` lies, so that neighbouring threads are neighbours.
fn cell(index: u32, count: u32) -> u32 {
    return select(index * params().capacity + chain, chain * count + index, IS_CHAIN_MAJOR);
}

fn vector_cell(index: u32) -> u32 {
    return SCALARS * params().capacity + cell(index, VECTORS);
}

// A dispatch may begin and end within a step.
fn open_chain() {
    for (var i = 0u; i < SCALARS; i++) {
        let starts_again = params().is_first == 1u && i >= FIRST_COUNTER;
        scalars[i] = select(state[i * params().capacity + chain], 0.0, starts_again);
    }
    done = u32(scalars[SCALAR_DONE]);
    leap = u32(scalars[SCALAR_LEAP]);
    open_memory();
    for (var i = 0u; i < LOCALS; i++) {
        locals[i] = load(SAVED_LOCALS + i);
    }
    chain_sync();
}

fn close_chain(leaps: u32) {
    scalars[SCALAR_DONE] = f32(done);
    scalars[SCALAR_LEAP] = f32(leap);
    if lane == 0u {
        for (var i = 0u; i < LOCALS; i++) {
            store(SAVED_LOCALS + i, locals[i]);
        }
        for (var i = 0u; i < SCALARS; i++) {
            state[i * params().capacity + chain] = scalars[i];
        }
        atomicAdd(&status.leaps, leaps);
    }
    close_memory();
}

fn present_stream() -> Stream {
    let key = vec4(params().seed_low, params().seed_high, 0u, 0u);
    return Stream(key, params().first_chain + chain, params().first_step + done);
}

fn leaps_at(step: u32) -> u32 {
    let range = params().most_leaps - params().least_leaps + 1u;
    return params().least_leaps + ((((step * LEAP_STRIDE) >> 16u) * range) >> 16u);
}

fn first_half() {
    let stream = present_stream();
    for (var i = 0u; i < LOCALS; i++) {
        locals[i] = select(locals[i], 0.0, leap == 0u);
    }
    refresh(stream);
    chain_sync();
    before_gradient(begin(stream));
    chain_sync();
    project(false, SHIFT);
    for (var i = lane; i < DIM; i += LANES) {
        store(i, recall(POSITION + i) + precondition(false, SHIFT, i));
    }
    chain_sync();
}

// Where steps vary in length, a chain that has ended its stretch goes through the motions.
fn second_half() {
    let stream = present_stream();
    project(true, RESULTS);
    for (var i = lane; i < DIM; i += LANES) {
        store(LATEST + i, precondition(true, RESULTS, i));
    }
    let is_over = after_gradient(begin(stream));
    leap++;
    if is_over && done < params().steps {
        finish(stream);
        keep_draw();
        done++;
    }
    leap = select(leap, 0u, is_over);
    chain_sync();
}

fn keep_draw() {
    if params().thin != 0u && (done + 1u) % params().thin == 0u {
        let draw = chain / TILE * params().draws + done / params().thin;
        for (var i = lane; i <= DIM; i += LANES) {
            let value = select(recall(POSITION + i), scalars[SCALAR_LOG_DENSITY], i == DIM);
            kept[(draw * (DIM + 1u) + i) * TILE + chain % TILE] = value;
        }
    }
}

// Some drivers end every loop once a thread has run too many. Then this one falls short too.
fn canary() {
    var count = 0u;
    // A shift, since a compiler can count the turns of a plain loop without running it.
    for (var bits = 3u + params().zero; bits != 0u; bits >>= 1u + params().zero) {
        count++;
    }
    if count != 2u {
        atomicStore(&status.loops_were_cut, 1u);
    }
}
