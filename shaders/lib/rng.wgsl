// Threefry4x32-20, and uniforms and normals from its words. The twin is `src/rng.rs`.

struct Stream {
    key: vec4<u32>,
    chain: u32,
    step: u32,
}

fn mix_round(x: vec4<u32>, left: u32, right: u32) -> vec4<u32> {
    let a = x.x + x.y;
    let c = x.z + x.w;
    let b = ((x.y << left) | (x.y >> (32u - left))) ^ a;
    let d = ((x.w << right) | (x.w >> (32u - right))) ^ c;
    return vec4(a, d, c, b);
}

fn even_rounds(x: vec4<u32>) -> vec4<u32> {
    return mix_round(mix_round(mix_round(mix_round(x, 10u, 26u), 11u, 21u), 13u, 27u), 23u, 5u);
}

fn odd_rounds(x: vec4<u32>) -> vec4<u32> {
    return mix_round(mix_round(mix_round(mix_round(x, 6u, 20u), 17u, 11u), 25u, 10u), 18u, 20u);
}

fn threefry(counter: vec4<u32>, key: vec4<u32>) -> vec4<u32> {
    let parity = key.x ^ key.y ^ key.z ^ key.w ^ 0x1bd11bdau;
    var x = counter + key;
    x = even_rounds(x) + vec4(key.yzw, parity + 1u);
    x = odd_rounds(x) + vec4(key.zw, parity, key.x + 2u);
    x = even_rounds(x) + vec4(key.w, parity, key.x, key.y + 3u);
    x = odd_rounds(x) + vec4(parity, key.xy, key.z + 4u);
    return even_rounds(x) + vec4(key.xyz, key.w + 5u);
}

fn to_uniform(word: u32) -> f32 {
    return f32((word >> 1u) | 1u) * (1.0 / 2147483648.0);
}

fn to_angle(word: u32) -> f32 {
    return f32(bitcast<i32>(word)) * (PI / 4294967296.0);
}

fn with_spare_sign(value: f32, word: u32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ (word << 31u));
}

fn to_normals(radial: u32, angular: u32) -> vec2<f32> {
    let radius = sqrt(log_of_positive(to_uniform(radial)) * -2.0);
    return with_spare_sign(radius, radial) * sin_cos(to_angle(angular));
}

fn words(stream: Stream, purpose: u32, index: u32) -> vec4<u32> {
    return threefry(vec4(stream.chain, stream.step, purpose, index), stream.key);
}

fn draw_uniform(stream: Stream, purpose: u32) -> f32 {
    return to_uniform(words(stream, purpose, 0u).x);
}

// Row `index` of a minibatch from so many `rows`: the upper half of a 64-bit product.
fn draw_row(stream: Stream, index: u32, rows: u32) -> u32 {
    let word = words(stream, PURPOSE_BATCH, index / 4u)[index % 4u];
    let a = vec2(word >> 16u, word & 0xffffu);
    let b = vec2(rows >> 16u, rows & 0xffffu);
    let middle = a.x * b.y + ((a.y * b.y) >> 16u);
    return a.x * b.x + (middle >> 16u) + (((middle & 0xffffu) + a.y * b.x) >> 16u);
}
