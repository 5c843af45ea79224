// Many whole leaps in one dispatch.

@compute @workgroup_size(WORKGROUP_SIZE)
fn advance(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    enter(group.x, thread);
    open_chain();
    var leaps = 0u;
    for (; leaps < params().leaps; leaps++) {
        first_half();
        evaluate();
        second_half();
    }
    close_chain(leaps);
    canary();
}
