// A large chain, or one that several dispatches share, stays in storage buffers.

fn load(slot: u32) -> f32 {
    return work[cell(slot, SLOTS)];
}

fn store(slot: u32, value: f32) {
    work[cell(slot, SLOTS)] = value;
}

fn recall(index: u32) -> f32 {
    return state[vector_cell(index)];
}

fn retain(index: u32, value: f32) {
    state[vector_cell(index)] = value;
}

fn open_memory() {}

fn close_memory() {}
