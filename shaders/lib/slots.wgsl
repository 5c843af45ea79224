// Sums and products over a chain's slots, for the model's code.

fn add(slot: u32, value: f32) {
    store(slot, load(slot) + value);
}

// The constants from `row` on, times the slots from `first` on.
fn dot_row(row: u32, first: u32, columns: u32) -> f32 {
    var sum = 0.0;
    for (var k = 0u; k < columns; k++) {
        sum += reals[row + k] * load(first + k);
    }
    return sum;
}

fn add_row(row: u32, first: u32, columns: u32, value: f32) {
    for (var k = 0u; k < columns; k++) {
        add(first + k, value * reals[row + k]);
    }
}

// Adds partial sums to the slots that they stand for, in a fixed order, and clears them for the
// next table. Each entry of the directory is a slot and the start of the list of its partial sums.
fn reduce(directory: u32, entries: u32, tile: u32, tiles: u32) {
    for (var entry = tile; entry < entries; entry += tiles) {
        let at = directory + 2u * entry;
        let end = indices[at + 3u];
        var total = 0.0;
        for (var block = indices[at + 1u]; block < end; block += SUM_BLOCK) {
            var sum = 0.0;
            for (var i = block; i < min(block + SUM_BLOCK, end); i++) {
                sum += load(indices[i]);
                store(indices[i], 0.0);
            }
            total += sum;
        }
        add(indices[at], total);
    }
}
