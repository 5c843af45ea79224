//! What must hold of every sampler.

use langevin::model::distribution::std_normal;
use langevin::{Chains, Hardware, Layout, Metric, Model, Sampler, Settings, Trajectory};
use rand::prelude::*;
use rand_distr::{Exp1, StandardNormal};

use crate::family::{assert_mean, of};
use crate::minibatch::regression;
use crate::{assert_near, converged, gpu, open, settings};

/// Each sampler, and each option that changes a kernel. A term or a block is on `variable`.
pub fn presets(hardware: &Hardware, variable: &str) -> Vec<Settings> {
    use Sampler::*;
    let plain = [
        Mala, Hmc, Malt, Rwm, TamedMala, Barker, Automala, Manifold, Ensemble, Ula, TamedUla,
        Implicit, Levy, Sgld, SgldCv, Psgld, Sghmc,
    ];
    let prox = vec![format!("l1:{variable},weight=1e-3").parse().unwrap()];
    let mut all = Vec::from(plain.map(|sampler| of(sampler, hardware)));
    all.extend(
        [Proximal, Myula].map(|sampler| Settings { prox: prox.clone(), ..of(sampler, hardware) }),
    );
    all.push(Settings { student_noise: Some(5.0), ..of(Mala, hardware) });
    all.push(Settings { blocks: vec![vec![variable.into()]], ..of(Mala, hardware) });
    all
}

/// x is the log of an exponential variable, and y is x plus a standard normal. The steps are so long
/// that without the accept step the chains would leave.
pub fn exact_samplers_leave_a_skewed_target_invariant(hardware: &Hardware) {
    let model = Model::build(|model| {
        let (x, y) = (model.scalar("x"), model.scalar("y"));
        model.add(x - x.exp() + std_normal(y - x));
    });
    let (model, mut rng, processor) = (model.unwrap(), StdRng::seed_from_u64(1), open(hardware));
    let mut exact = |_| {
        let x = rng.sample::<f64, _>(Exp1).ln();
        vec![x, x + rng.sample::<f64, _>(StandardNormal)]
    };
    let starts: Vec<_> = (0..16_384).map(&mut exact).collect();
    for mut settings in
        presets(hardware, "x").into_iter().filter(|settings| settings.sampler.is_exact())
    {
        let mut metric = Metric::dense(&[1.0, 0.5, 0.5, 2.0]).unwrap();
        if !settings.blocks.is_empty() {
            settings.blocks.push(vec!["y".into()]);
            metric = Metric::diagonal(&[1.5, 2.0]).unwrap();
        }
        let (leaps, friction) = match settings.sampler {
            Sampler::Hmc => ([1, 5], 0.0),
            Sampler::Malt => ([4, 4], 0.7),
            _ => ([1, 1], 0.0),
        };
        let mut chains =
            Chains::with_settings(&model, &processor, &starts, &metric, &settings).unwrap();
        let acceptance =
            chains.advance(8, &Trajectory { step_size: 1.1, leaps, friction }).unwrap();
        let what = format!("{:?}", settings.sampler);
        assert!((0.2..0.85).contains(&acceptance), "{what}: {acceptance}");
        let points =
            Vec::from_iter(chains.state().unwrap().into_iter().map(|chain| chain.position));
        assert_mean(&what, points.iter().map(|p| p[0].exp()), 1.0, 0.0);
        assert_mean(&what, points.iter().map(|p| p[0]), -0.577_215_665, 0.0);
        assert_mean(&what, points.iter().map(|p| (p[1] - p[0]).powi(2)), 1.0, 0.0);
    }
}

/// Other layouts than the first take one sampler for each move.
pub fn each_step_matches_the_cpu(hardware: &Hardware) {
    use Sampler::*;
    let model = regression();
    for settings in presets(hardware, "beta") {
        let is_own_move = matches!(
            settings.sampler,
            TamedMala | Barker | Automala | Manifold | Implicit | SgldCv | Psgld | Sghmc
        );
        if is_own_move || hardware.layout == Some(Layout::Thread) {
            gpu::assert_twins_agree(&model, &settings);
        }
    }
}

/// Stable noise leaves no variance, so spreads are compared by their quantiles.
pub fn each_default_step_is_sensible(hardware: &Hardware) {
    let model = regression();
    let truth = converged(&model, &Settings { min_ess: Some(40_000.0), ..settings(hardware) });
    for settings in presets(hardware, "beta") {
        let run = langevin::sample(&model, &settings).unwrap();
        assert!(run.converged, "{:?}: {:?}", settings.sampler, run.problems);
        assert_eq!(run.exact, settings.sampler.is_exact());
        for (found, expected) in run.variables.iter().zip(&truth.variables) {
            let what = format!("{:?}, {}", settings.sampler, found.name);
            assert_near(&what, found.q50, expected.q50, 0.1 * expected.sd);
            assert_near(&what, (found.q95 - found.q5) / (expected.q95 - expected.q5), 1.0, 0.1);
        }
    }
}
