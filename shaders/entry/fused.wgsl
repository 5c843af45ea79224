// Many whole steps in one dispatch.

@compute @workgroup_size(WORKGROUP_SIZE)
fn advance(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    enter(group.x, thread);
    open_chain();
    var steps = 0u;
    for (; steps < params.steps; steps++) {
        first_half(params.done + steps);
        evaluate();
        second_half(params.done + steps);
    }
    close_chain(steps);
    canary();
}
