// The primitives of `src/ir/op.rs` that WGSL lacks, or promises too little of.
//
// WGSL may give any value outside a function's domain, and its compilers may assume that NaN never
// occurs. So operands are guarded here, and NaN is made and found through bits that the compiler
// cannot see. Nothing here loops, as loops count against a budget.

const PI = 3.14159265358979;
const HALF_LOG_TAU = 0.918938533204673;
const LEAST_NORMAL = 1.17549436e-38;
const INFINITY_BITS = 0x7f800000u;
const SIGN_BIT = 0x80000000u;

fn hidden_bits(x: f32) -> u32 {
    return bitcast<u32>(x) ^ params().zero;
}

// The same number, past which the compiler cannot regroup a sum.
fn opaque(x: f32) -> f32 {
    return bitcast<f32>(hidden_bits(x));
}

fn nan() -> f32 {
    return bitcast<f32>(0x7fc00000u | params().zero);
}

fn infinity() -> f32 {
    return bitcast<f32>(INFINITY_BITS | params().zero);
}

fn is_nan(x: f32) -> bool {
    return (hidden_bits(x) & ~SIGN_BIT) > INFINITY_BITS;
}

fn is_finite(x: f32) -> bool {
    return (hidden_bits(x) & ~SIGN_BIT) < INFINITY_BITS;
}

// `x`, negated if `sign` is negative.
fn signed_as(x: f32, sign: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) ^ (bitcast<u32>(sign) & SIGN_BIT));
}

// `result`, unless `x` is NaN.
fn keep_nan(x: f32, result: f32) -> f32 {
    return select(result, nan(), is_nan(x));
}

fn is_true(x: f32) -> bool {
    return (hidden_bits(x) & ~SIGN_BIT) != 0u;
}

fn are_ordered(a: f32, b: f32) -> bool {
    return !(is_nan(a) | is_nan(b));
}

fn maximum(a: f32, b: f32) -> f32 {
    return select(nan(), max(a, b), are_ordered(a, b));
}

fn divide(a: f32, b: f32) -> f32 {
    let is_zero = (hidden_bits(b) & INFINITY_BITS) == 0u;
    return select(a / select(b, 1.0, is_zero), a * signed_as(infinity(), b), is_zero);
}

fn square_root(x: f32) -> f32 {
    return keep_nan(x, select(sqrt(max(x, 0.0)), nan(), x < 0.0));
}

fn exponential(x: f32) -> f32 {
    let result = select(exp(clamp(x, -87.3, 88.7)), 0.0, x < -87.3);
    return keep_nan(x, select(result, infinity(), x > 88.7));
}

fn expm1(x: f32) -> f32 {
    let tail = 1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0 + x * (1.0 / 40320.0)));
    let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * tail))));
    return select(exponential(x) - 1.0, series, abs(x) < 0.5);
}

// log((1 + s)/(1 − s)), for |s| up to 1/3.
fn twice_atanh(s: f32) -> f32 {
    let q = s * s;
    let tail = 2.0 / 9.0 + q * (2.0 / 11.0 + q * (2.0 / 13.0));
    return s * (2.0 + q * (2.0 / 3.0 + q * (2.0 / 5.0 + q * (2.0 / 7.0 + q * tail))));
}

// WGSL bounds only the absolute error of `log` between 1/2 and 2.
fn log_of_positive(x: f32) -> f32 {
    return select(log(x), twice_atanh((x - 1.0) / (x + 1.0)), (x >= 0.5) & (x <= 2.0));
}

fn logarithm(x: f32) -> f32 {
    let is_normal = is_finite(x) & (x >= LEAST_NORMAL);
    let edge = select(select(x, -infinity(), x < LEAST_NORMAL), nan(), x < 0.0);
    return keep_nan(x, select(edge, log_of_positive(select(1.0, x, is_normal)), is_normal));
}

fn log1p(x: f32) -> f32 {
    return select(logarithm(1.0 + x), twice_atanh(x / (2.0 + x)), (x >= -0.5) & (x <= 1.0));
}

fn softplus(x: f32) -> f32 {
    let small = exponential(-abs(x));
    return max(x, 0.0) + twice_atanh(small / (small + 2.0));
}

fn logistic(x: f32) -> f32 {
    let small = exponential(-abs(x));
    return select(small, 1.0, x > 0.0) / (small + 1.0);
}

fn hyperbolic_tangent(x: f32) -> f32 {
    let t = expm1(-2.0 * abs(x));
    return signed_as(-t / (t + 2.0), x);
}

// The sine and cosine of an angle between −π/2 and π/2.
fn sin_cos(angle: f32) -> vec2<f32> {
    let q = -(angle * angle);
    var series = vec2(1.0 / 39916800.0, 1.0 / 479001600.0);
    series = series * q + vec2(1.0 / 362880.0, 1.0 / 3628800.0);
    series = series * q + vec2(1.0 / 5040.0, 1.0 / 40320.0);
    series = series * q + vec2(1.0 / 120.0, 1.0 / 720.0);
    series = series * q + vec2(1.0 / 6.0, 1.0 / 24.0);
    series = series * q + vec2(1.0, 0.5);
    return vec2(series.x * angle, series.y * q + 1.0);
}

fn sin_cos_of_any(x: f32) -> vec2<f32> {
    // π in three parts, whose products with the number of half turns are exact.
    let turns = round(x / PI);
    let rest = opaque(opaque(x - turns * 3.140625) - turns * 9.67502594e-4) - turns * 1.50995799e-7;
    let sign = 1.0 - 4.0 * fract(0.5 * turns);
    return sin_cos(clamp(rest, -1.6, 1.6)) * select(nan(), sign, is_finite(x));
}

fn arctangent(x: f32) -> f32 {
    let is_large = abs(x) > 1.0;
    let y = select(abs(x), 1.0 / max(abs(x), 1.0), is_large);
    let q = y * y;
    var series = -0.0749544544 + q * (0.0425876075 + q * (-0.0160050305 + q * 0.0028340643));
    series = 0.199924836 + q * (-0.142025705 + q * (0.106367541 + q * series));
    let angle = y * (0.999999984 + q * (-0.333330668 + q * series));
    return keep_nan(x, signed_as(select(angle, 0.5 * PI - angle, is_large), x));
}

// Stirling's series is good to single precision from 4 on; four steps of Γ(x + 1) = xΓ(x) get there.
fn lgamma_of_positive(x: f32) -> f32 {
    let is_small = x < 4.0;
    let z = select(x, x + 4.0, is_small);
    let q = 1.0 / (z * z);
    let series = (1.0 / 12.0 - q * (1.0 / 360.0 - q * (1.0 / 1260.0 - q / 1680.0))) / z;
    let steps = select(1.0, x * (x + 1.0) * (x + 2.0) * (x + 3.0), is_small);
    return (z - 0.5) * (logarithm(z) - 1.0) + (HALF_LOG_TAU - 0.5) + series - logarithm(steps);
}

fn lgamma(x: f32) -> f32 {
    if x < 0.0 {
        let sine = abs(sin_cos(PI * (x - round(x))).x);
        return select(infinity(), logarithm(divide(PI, sine)) - lgamma_of_positive(1.0 - x), is_finite(x));
    }
    return lgamma_of_positive(x);
}

fn digamma_of_positive(x: f32) -> f32 {
    let is_small = x < 4.0;
    let z = select(x, x + 4.0, is_small);
    let q = 1.0 / (z * z);
    let series = q * (1.0 / 12.0 - q * (1.0 / 120.0 - q * (1.0 / 252.0 - q / 240.0)));
    let steps = 1.0 / x + 1.0 / (x + 1.0) + 1.0 / (x + 2.0) + 1.0 / (x + 3.0);
    return logarithm(z) - 0.5 / z - series - select(0.0, steps, is_small);
}

fn digamma(x: f32) -> f32 {
    if x <= 0.0 {
        let both = sin_cos(PI * (x - round(x)));
        return select(digamma_of_positive(1.0 - x) - PI * divide(both.y, both.x), nan(), both.x == 0.0);
    }
    return digamma_of_positive(x);
}

// The normal tail beyond t is exp(−t²/2) u P(2u − 1), for u = 1/(1 + t/4) and a fitted polynomial P.
fn log_phi(x: f32) -> f32 {
    let u = 1.0 / (1.0 + 0.25 * abs(x));
    let s = 2.0 * u - 1.0;
    var series = -8.68901964e-4 + s * (-3.90638018e-4 + s * (3.22598557e-5 + s * 3.91850289e-5));
    series = 0.0466317307 + s * (0.0150987392 + s * (0.0018778437 + s * series));
    let scaled = u * (0.188821281 + s * (0.151974098 + s * (0.0967844069 + s * series)));
    let exponent = -0.5 * x * x;
    return select(exponent + logarithm(scaled), log1p(-exponential(exponent) * scaled), x > 0.0);
}
