// Copies a bank's positions for a host's own shaders, chain after chain. It has `params().steps` chains.

@compute @workgroup_size(CHAIN_GROUP)
fn copy_positions(@builtin(global_invocation_id) id: vec3<u32>) {
    chain = id.x;
    for (var i = id.y; chain < params().steps && i < DIM; i += params().leaps) {
        kept[(params().first_chain + chain) * DIM + i] = state[vector_cell(POSITION + i)];
    }
}
