// One leap as `propose`, a dispatch of `evaluate` for each phase of the gradient, and `decide`.

@compute @workgroup_size(WORKGROUP_SIZE)
fn propose(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    enter(group.x, thread);
    open_chain();
    first_half();
    close_chain(0u);
    canary();
}

// A thread for each chain and each tile of rows. A workgroup's threads read the same data.
@compute @workgroup_size(CHAIN_GROUP)
fn evaluate(@builtin(global_invocation_id) id: vec3<u32>) {
    chain = id.x;
    if chain >= params().capacity {
        return;
    }
    done = u32(state[SCALAR_DONE * params().capacity + chain]);
    run_phase(params().phase, id.y);
    canary();
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn decide(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    enter(group.x, thread);
    open_chain();
    second_half();
    close_chain(1u);
    canary();
}
