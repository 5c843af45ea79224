// One workgroup a chain. All its lanes must reach each call here together.

var<workgroup> slots: array<f32, LOCAL_SLOTS>;
var<workgroup> vectors: array<f32, LOCAL_VECTORS>;
var<workgroup> summands: array<f32, LANES>;

fn enter(group: u32, thread: u32) {
    chain = group;
    lane = thread;
}

// Lets every lane see what the others have stored.
fn chain_sync() {
    if IS_LOCAL {
        workgroupBarrier();
    } else {
        storageBarrier();
    }
}

// The sum over the lanes, added in a fixed order and given to all.
fn chain_sum(value: f32) -> f32 {
    summands[lane] = value;
    for (var width = LANES / 2u; width > 0u; width /= 2u) {
        workgroupBarrier();
        if lane < width {
            summands[lane] += summands[lane + width];
        }
    }
    workgroupBarrier();
    let sum = summands[0];
    workgroupBarrier();
    return sum;
}
