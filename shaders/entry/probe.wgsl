// Questions to an adapter. They are asked through `indices` and answered in `answers`.

// In the place of `state`.
@group(0) @binding(4) var<storage, read_write> answers: array<u32>;

// How many of `params().leaps` turns a loop takes, and whether NaN and overflow survive arithmetic.
@compute @workgroup_size(1)
fn probe() {
    var turns = 0u;
    var hash = params().zero;
    while turns < params().leaps {
        hash = hash * hash + 1u;
        turns += 1u + (hash & params().zero);
    }
    answers[0] = turns;
    let large = opaque(1e30);
    answers[1] = u32(is_nan(opaque(0.0) * nan() + large) & !is_finite(large * large - large));
}

// The generator's words for each counter and key.
@compute @workgroup_size(1)
fn generate(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = 8u * id.x;
    let counter = vec4(indices[at], indices[at + 1u], indices[at + 2u], indices[at + 3u]);
    let key = vec4(indices[at + 4u], indices[at + 5u], indices[at + 6u], indices[at + 7u]);
    let result = threefry(counter, key);
    for (var i = 0u; i < 4u; i++) {
        answers[4u * id.x + i] = result[i];
    }
}
