// A straight line with unit noise and flat priors. x holds the intercept and the slope.

var<storage> age: array<f32>;
var<storage> dose: array<f32>;

fn log_density(x: array<f32, 2>, gradient: ptr<function, array<f32, 2>>) -> f32 {
    var sum = 0.0;
    for (var row = 0u; row < arrayLength(&dose); row++) {
        let residual = dose[row] - x[0] - x[1] * age[row];
        sum -= 0.5 * residual * residual;
        (*gradient)[0] += residual;
        (*gradient)[1] += residual * age[row];
    }
    return sum;
}
