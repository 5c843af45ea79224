// One thread a chain: its one lane has nothing to wait for.

var<private> slots: array<f32, LOCAL_SLOTS>;
var<private> vectors: array<f32, LOCAL_VECTORS>;

fn enter(group: u32, thread: u32) {
    chain = group * WORKGROUP_SIZE + thread;
    lane = 0u;
}

fn chain_sync() {}

fn chain_sum(value: f32) -> f32 {
    return value;
}
