// Products of the metric's factor A, or its transpose, with the slots from `first` on.
// The twin is `Preconditioner` in `src/kernel/state.rs`.

var<private> projections: array<f32, MOST_RANK>;

// The start of row `k` of a low-rank factor's left or right matrix.
fn direction(is_left: bool, k: u32) -> u32 {
    return DIM * (1u + k + select(params().rank, 0u, is_left));
}

// All lanes call this together, before `precondition`.
fn project(transposed: bool, first: u32) {
    for (var k = 0u; IS_LOW_RANK && k < params().rank; k++) {
        var sum = 0.0;
        for (var i = lane; i < DIM; i += LANES) {
            sum += metric[direction(transposed, k) + i] * load(first + i);
        }
        projections[k] = chain_sum(sum);
    }
}

// Coordinate `i` of the product.
fn precondition(transposed: bool, first: u32, i: u32) -> f32 {
    if !IS_DENSE || params().is_dense == 0u {
        var sum = metric[i] * load(first + i);
        for (var k = 0u; IS_LOW_RANK && k < params().rank; k++) {
            sum += metric[direction(!transposed, k) + i] * projections[k];
        }
        return sum;
    }
    // A column of the other matrix, so that neighbouring lanes read neighbouring numbers.
    let column = select(DENSE_SIZE, 0u, transposed) + i;
    var sum = 0.0;
    for (var k = 0u; k < DIM; k++) {
        sum += metric[column + k * DIM] * load(first + k);
    }
    return sum;
}
