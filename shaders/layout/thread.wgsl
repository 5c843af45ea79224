// One thread a chain: its one lane has nothing to wait for.

fn enter(group: u32, thread: u32) {
    chain = group * WORKGROUP_SIZE + thread;
    lane = 0u;
}

fn chain_sync() {}

fn chain_sum(value: f32) -> f32 {
    return value;
}
