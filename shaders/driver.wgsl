// A chain's place in memory, and the two halves of a step. The twin is `src/cpu/driver.rs`.
//
// The entry points in `entry/` put the gradient between the halves.

// The chain's index in its bank, and this thread's index among those that share the chain.
var<private> chain: u32;
var<private> lane: u32;
var<private> scalars: array<f32, SCALARS>;

// Where item `index` of the chain's `count` lies, so that neighbouring threads are neighbours.
fn cell(index: u32, count: u32) -> u32 {
    return select(index * params.capacity + chain, chain * count + index, IS_CHAIN_MAJOR);
}

fn vector_cell(index: u32) -> u32 {
    return SCALARS * params.capacity + cell(index, VECTORS);
}

fn open_chain() {
    for (var i = 0u; i < SCALARS; i++) {
        let starts_again = params.done == 0u && i >= FIRST_COUNTER;
        scalars[i] = select(state[i * params.capacity + chain], 0.0, starts_again);
    }
    open_vectors();
    chain_sync();
}

fn close_chain(steps: u32) {
    close_vectors();
    if lane == 0u {
        for (var i = 0u; i < SCALARS; i++) {
            state[i * params.capacity + chain] = scalars[i];
        }
        atomicAdd(&status.steps, steps);
    }
}

// The random numbers of the step that follows `done` steps of the stretch.
fn stream_after(done: u32) -> Stream {
    let key = vec4(params.seed_low, params.seed_high, 0u, 0u);
    return Stream(key, params.first_chain + chain, params.first_step + done);
}

fn first_half(done: u32) {
    let stream = stream_after(done);
    before_gradient(stream, begin(stream));
}

fn second_half(done: u32) {
    let stream = stream_after(done);
    finish(stream, after_gradient(begin(stream)));
    if params.thin != 0u && (done + 1u) % params.thin == 0u {
        let draw = chain / TILE * params.draws + done / params.thin;
        for (var i = lane; i < DIM; i += LANES) {
            kept[(draw * DIM + i) * TILE + chain % TILE] = recall(POSITION + i);
        }
    }
}

// Some drivers end every loop once a thread has run too many. Then this one falls short too.
fn canary() {
    var count = 0u;
    // A shift, since a compiler can count the turns of a plain loop without running it.
    for (var bits = 3u + params.zero; bits != 0u; bits >>= 1u + params.zero) {
        count++;
    }
    if count != 2u {
        atomicStore(&status.loops_were_cut, 1u);
    }
}
