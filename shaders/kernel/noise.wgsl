// The random numbers that a leap starts with. The twin is `src/kernel/noise.rs`.

fn to_student(radial: u32, angular: u32) -> f32 {
    let radius = sqrt(expm1(log_of_positive(to_uniform(radial)) * (-2.0 / SHAPE)) * SHAPE);
    return with_spare_sign(radius, radial) * sin_cos(to_angle(angular)).y;
}

fn to_stable(radial: u32, angular: u32) -> f32 {
    let angle = to_angle(angular);
    let wait = max(-log_of_positive(to_uniform(radial)), LEAST_FACTOR);
    let halved = sin_cos(angle * (0.5 * SHAPE));
    let whole = max(sin_cos(angle).y, LEAST_FACTOR);
    let rest = max(sin_cos(angle * (1.0 - SHAPE)).y, LEAST_FACTOR);
    let power = log_of_positive(rest / wait) * (1.0 - SHAPE) - log_of_positive(whole);
    return halved.x * halved.y * 2.0 * exponential(power / SHAPE);
}

fn to_heavy(bits: vec4<u32>) -> vec2<f32> {
    if IS_STUDENT {
        return vec2(to_student(bits.x, bits.y), to_student(bits.z, bits.w));
    }
    return vec2(to_stable(bits.x, bits.y), to_stable(bits.z, bits.w));
}

// The noise of coordinates 4 × block to 4 × block + 3, for this leap.
fn draw_noise(stream: Stream, block: u32) -> vec4<f32> {
    let purpose = PURPOSE_NOISE | (leap << 8u);
    if IS_STUDENT || IS_STABLE {
        let first = to_heavy(words(stream, purpose, 2u * block));
        return vec4(first, to_heavy(words(stream, purpose, 2u * block + 1u)));
    }
    let bits = words(stream, purpose, block);
    return vec4(to_normals(bits.x, bits.y), to_normals(bits.z, bits.w));
}

// The first leap gets fresh noise and the move's uniforms. Friction then mixes more into a momentum.
fn refresh(stream: Stream) {
    let is_due = leap == 0u || (HAS_FRICTION && params().noise != 0.0);
    for (var block = lane; is_due && 4u * block < DIM; block += LANES) {
        let fresh = draw_noise(stream, block);
        for (var i = 4u * block; i < min(4u * block + 4u, DIM); i++) {
            let mixed = load(NOISE + i) * params().memory + fresh[i % 4u] * params().noise;
            store(NOISE + i, select(mixed, fresh[i % 4u], leap == 0u));
        }
    }
    for (var block = lane; is_due && 4u * block < UNIFORMS; block += LANES) {
        let bits = words(stream, PURPOSE_CHOICE, block);
        for (var i = 4u * block; i < min(4u * block + 4u, UNIFORMS); i++) {
            store(SPARE + i, to_uniform(bits[i % 4u]));
        }
    }
}
