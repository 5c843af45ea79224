// For the length of a dispatch, a small chain lives in `slots` and `vectors`: its thread's registers,
// or its workgroup's memory.

fn load(slot: u32) -> f32 {
    return slots[slot];
}

fn store(slot: u32, value: f32) {
    slots[slot] = value;
}

fn recall(index: u32) -> f32 {
    return vectors[index];
}

fn retain(index: u32, value: f32) {
    vectors[index] = value;
}

fn open_memory() {
    for (var i = lane; i < VECTORS; i += LANES) {
        vectors[i] = state[vector_cell(i)];
    }
    // Partial sums must start at zero, as a thread's own variables do.
    for (var slot = lane; (LANES > 1u || leap != 0u) && slot < SLOTS; slot += LANES) {
        slots[slot] = select(work[cell(slot, SLOTS)], 0.0, leap == 0u);
    }
    chain_sync();
}

fn close_memory() {
    chain_sync();
    for (var i = lane; i < VECTORS; i += LANES) {
        state[vector_cell(i)] = vectors[i];
    }
    for (var slot = lane; leap != 0u && slot < SLOTS; slot += LANES) {
        work[cell(slot, SLOTS)] = slots[slot];
    }
}
