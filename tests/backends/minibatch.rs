//! The samplers that estimate the gradient from a minibatch.

use langevin::model::distribution::{bernoulli_logit, normal, std_normal};
use langevin::{Hardware, Model, Real, Sampler, Settings, Trajectory};

use crate::family::{CHAINS, after, assert_mean, assert_moments, chains, density, from, of, timed};
use crate::known::normal_draws;

const ROWS: f64 = 200.0;
const BATCH: f64 = 10.0;

/// A normal mean with a flat prior, and the mean and variance of its data.
fn location() -> (Model, f64, f64) {
    let y = normal_draws(1, ROWS as usize).remove(0);
    let mean = y.iter().sum::<f64>() / ROWS;
    let model = density(|x| Real::sum(y.iter().map(|&y| std_normal(y - x))));
    (model, mean, y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / ROWS)
}

fn batched(sampler: Sampler, hardware: &Hardware) -> Settings {
    Settings { batch_size: Some(BATCH as usize), ..of(sampler, hardware) }
}

pub fn sgld_has_its_variance(hardware: &Hardware) {
    let (model, mean, spread) = location();
    for (sampler, spread) in [(Sampler::Sgld, spread), (Sampler::SgldCv, 0.0)] {
        let mut sgld = chains(&model, &batched(sampler, hardware), &from(0.3));
        for h in [0.2 / ROWS, 0.6 / ROWS] {
            let variance =
                (2.0 * h + (h * ROWS).powi(2) * spread / BATCH) / (1.0 - (1.0 - h * ROWS).powi(2));
            assert_moments(&after(&mut sgld, 40, timed(h)), mean, variance);
        }
    }
}

/// After 3,000 steps a decay of 1 leaves a quarter of the time step.
pub fn a_decaying_step_sheds_its_bias(hardware: &Hardware) {
    let ((model, mean, spread), h) = (location(), 0.2 / ROWS);
    let settings = Settings { decay: Some(1.0), ..batched(Sampler::Sgld, hardware) };
    let draws = after(&mut chains(&model, &settings, &from(0.0)[..1024]), 3000, timed(4.0 * h));
    assert_moments(&draws, mean, (2.0 * h + 0.04 * spread / BATCH) / 0.36);
}

/// Once its memory has filled, pSGLD is SGLD with the time step over the root mean squared gradient.
pub fn psgld_has_its_variance(hardware: &Hardware) {
    let (model, mean, spread) = location();
    let noise = ROWS * ROWS * spread / BATCH;
    for h in [0.02, 0.06] {
        let variance = (0..100).fold(0.0, |variance, _| {
            let h = h / f64::sqrt(noise + ROWS * ROWS * variance);
            (2.0 * h + h * h * noise) / (1.0 - (1.0 - h * ROWS).powi(2))
        });
        let mut psgld = chains(&model, &batched(Sampler::Psgld, hardware), &from(mean)[..1024]);
        assert_moments(&after(&mut psgld, 4000, timed(h)), mean, variance);
    }
}

/// The update is linear, so the covariance of position and momentum follows a recurrence.
pub fn sghmc_has_its_variance(hardware: &Hardware) {
    let ((model, mean, spread), friction) = (location(), 15.0);
    let mut sghmc = chains(&model, &batched(Sampler::Sghmc, hardware), &from(mean));
    for size in [0.02, 0.06] {
        let (keep, pull) = (f64::exp(-friction * size), -size * ROWS);
        let fresh = 1.0 - keep * keep + size * size * ROWS * ROWS * spread / BATCH;
        let [variance, ..] = (0..1000).fold([0.0; 3], |[xx, xp, pp], _| {
            let next = keep * keep * pp + 2.0 * keep * pull * xp + pull * pull * xx + fresh;
            let cross = keep * xp + pull * xx;
            [xx + 2.0 * size * cross + size * size * next, cross + size * next, next]
        });
        assert_moments(
            &after(&mut sghmc, 60, Trajectory { friction, ..Trajectory::mala(size) }),
            mean,
            variance,
        );
    }
}

/// A logistic regression with group effects, a strong prior and a Jacobian.
pub fn regression() -> Model {
    let model = Model::build(|model| {
        let (beta, effects, log_scale) =
            (model.vector("beta", 9), model.vector("effect", 3), model.scalar("log_scale"));
        model.add(std_normal(log_scale.exp() - 2.0) + log_scale + std_normal(4.0 * log_scale));
        model.add(Real::sum(
            beta.iter().chain(&effects).map(|&x| normal(x, Real::ZERO, log_scale.exp())),
        ));
        for (row, x) in normal_draws(400, 10).into_iter().enumerate() {
            let outcome = f64::from(x[0] - x[1] + 2.0 * x[9] > 0.0);
            let product = Real::dot(&Vec::from_iter(x.into_iter().map(Real::from)), &beta);
            model.add(bernoulli_logit(outcome.into(), product + effects[row * row % 7 % 3]));
        }
    });
    model.unwrap()
}

pub fn a_minibatch_gradient_is_unbiased(hardware: &Hardware) {
    let (model, point) = (regression(), normal_draws(1, 13).remove(0));
    let state = chains(&model, &batched(Sampler::Sgld, hardware), &vec![point.clone(); CHAINS])
        .state()
        .unwrap();
    assert!(state[0].gradient != state[1].gradient, "each chain has a batch of its own");
    for (i, slope) in model.evaluate(&point).unwrap().1.into_iter().enumerate() {
        assert_mean(
            "gradient",
            state.iter().map(|chain| chain.gradient[i]),
            slope,
            1e-5 * slope.abs(),
        );
    }
}
