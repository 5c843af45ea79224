// A small chain lives in its thread for the length of a dispatch.

var<private> slots: array<f32, SLOTS>;
var<private> vectors: array<f32, VECTORS>;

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
    for (var i = 0u; i < VECTORS; i++) {
        vectors[i] = state[vector_cell(i)];
    }
    for (var slot = 0u; leap != 0u && slot < SLOTS; slot++) {
        slots[slot] = work[cell(slot, SLOTS)];
    }
}

fn close_memory() {
    for (var i = 0u; i < VECTORS; i++) {
        state[vector_cell(i)] = vectors[i];
    }
    for (var slot = 0u; leap != 0u && slot < SLOTS; slot++) {
        work[cell(slot, SLOTS)] = slots[slot];
    }
}
