// A chain's place in memory, and the two halves of a leap. The twin is `src/cpu/driver.rs`.
//
// The entry points in `entry/` put the gradient between the halves.

// The chain's index in its bank, and this thread's index among those that share the chain.
var<private> chain: u32;
var<private> lane: u32;
var<private> scalars: array<f32, SCALARS>;
// The steps of the stretch so far; and the leaps of the present step, with their gain in energy.
var<private> done: u32;
var<private> leap: u32;
var<private> gain: f32;

// Where item `index` of the chain's `count` lies, so that neighbouring threads are neighbours.
fn cell(index: u32, count: u32) -> u32 {
    return select(index * params.capacity + chain, chain * count + index, IS_CHAIN_MAJOR);
}

fn vector_cell(index: u32) -> u32 {
    return SCALARS * params.capacity + cell(index, VECTORS);
}

// A dispatch may begin and end within a step.
fn open_chain() {
    done = params.done;
    leap = params.leap;
    for (var i = 0u; i < SCALARS; i++) {
        let starts_again = done == 0u && i >= FIRST_COUNTER;
        scalars[i] = select(state[i * params.capacity + chain], 0.0, starts_again);
    }
    open_memory();
    gain = select(load(GAIN), 0.0, leap == 0u);
    chain_sync();
}

fn close_chain(leaps: u32) {
    if lane == 0u {
        store(GAIN, gain);
        for (var i = 0u; i < SCALARS; i++) {
            state[i * params.capacity + chain] = scalars[i];
        }
        atomicAdd(&status.leaps, leaps);
    }
    close_memory();
}

fn present_stream() -> Stream {
    let key = vec4(params.seed_low, params.seed_high, 0u, 0u);
    return Stream(key, params.first_chain + chain, params.first_step + done);
}

fn leaps_at(step: u32) -> u32 {
    let range = params.most_leaps - params.least_leaps + 1u;
    return params.least_leaps + ((((step * GOLDEN) >> 16u) * range) >> 16u);
}

fn first_half() {
    let stream = present_stream();
    before_gradient(stream, leap, begin(stream));
}

fn second_half() {
    let stream = present_stream();
    gain += after_gradient(leap, begin(stream));
    leap++;
    if leap == leaps_at(stream.step) {
        finish(stream, gain);
        keep_draw();
        done++;
        leap = 0u;
        gain = 0.0;
    }
    chain_sync();
}

fn keep_draw() {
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
