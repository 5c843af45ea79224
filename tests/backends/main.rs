//! The same cases on every back end, each against a truth that no back end computed.
//!
//! With no adapter the GPU's cases are listed as ignored, unless `LANGEVIN_REQUIRE_GPU` is set.
//! The slow cases run with `--ignored`.

mod calibration;
mod embedding;
mod family;
mod gpu;
mod known;
mod minibatch;
mod populations;
mod presets;
mod primitives;
mod programs;
mod reference;
mod repeat;
mod resume;
mod trajectories;

use langevin::{BackendChoice, Hardware, Layout, Model, Precision, Processor, Run, Settings};
use libtest_mimic::{Arguments, Trial};

type Case = (&'static str, fn(&Hardware));

/// Names each case after its function.
macro_rules! cases {
    ($($function:path),* $(,)?) => { [$((stringify!($function), $function as fn(&Hardware))),*] };
}

fn main() {
    let has_adapter = !langevin::adapters().is_empty();
    let is_required = std::env::var_os("LANGEVIN_REQUIRE_GPU").is_some();
    assert!(has_adapter || !is_required, "LANGEVIN_REQUIRE_GPU is set, and there is no adapter");

    let mut trials = Vec::new();
    let mut add = |place: &str, hardware: &Hardware, cases: &[Case], is_slow: bool| {
        let lacks_gpu = hardware.backend == BackendChoice::Gpu && !has_adapter;
        let reason = lacks_gpu.then_some("no GPU adapter").or(is_slow.then_some("slow"));
        for &(name, case) in cases {
            let hardware = hardware.clone();
            let trial = Trial::test(format!("{place}::{name}"), move || {
                case(&hardware);
                Ok(())
            });
            trials.push(trial.with_kind(reason.unwrap_or("")).with_ignored_flag(reason.is_some()));
        }
    };

    let in_every_layout = cases![
        known::the_move_from_one_to_zero_has_log_ratio_one_eighth,
        known::a_standard_normal_has_variance_one,
        known::the_true_covariance_makes_acceptance_isotropic,
        known::a_half_space_of_nan_yields_no_nan_draw,
        programs::random_programs_have_the_right_gradient,
        repeat::one_seed_gives_the_same_bytes,
        trajectories::one_leapfrog_step_is_mala,
        populations::diffusions_and_bridges_run_in_each_layout,
    ];
    let everywhere = cases![
        primitives::every_primitive_is_right_over_its_range,
        known::optimal_scaling_gives_acceptance_0_574,
        known::a_very_long_run_is_right,
        known::a_gradient_over_very_many_rows_is_right,
        known::a_very_long_recurrence_is_right,
        known::a_banana_has_its_moments,
        known::an_ill_conditioned_normal_has_its_scales,
        programs::sums_of_squares_keep_their_value,
        family::ula_inflates_the_variance_or_blows_up,
        family::the_random_walk_accepts_0_234,
        family::implicit_steps_have_their_variance,
        family::taming_comes_in_from_far_out,
        family::barker_finds_a_heavy_tail,
        family::automala_crosses_a_kink,
        family::manifold_steps_on_a_gaussian_are_preconditioned_mala,
        family::proximal_steps_sample_a_lasso_and_a_box,
        family::total_variation_shrinks_a_difference,
        family::student_noise_is_exact,
        family::stable_noise_has_its_quantiles,
        family::the_ensemble_is_affine_invariant,
        family::blocks_move_one_at_a_time,
        family::a_caller_can_sample_labels_between_steps,
        family::temperature_scales_the_variance,
        minibatch::sgld_has_its_variance,
        minibatch::a_decaying_step_sheds_its_bias,
        minibatch::psgld_has_its_variance,
        minibatch::sghmc_has_its_variance,
        minibatch::a_minibatch_gradient_is_unbiased,
        presets::exact_samplers_leave_a_skewed_target_invariant,
        trajectories::a_low_rank_metric_finds_a_wide_direction,
        trajectories::one_stuck_chain_in_4096_is_found,
        trajectories::copies_of_a_chain_part,
        populations::annealing_weighs_two_modes,
        populations::annealing_keeps_a_mode_that_is_far_narrower,
        populations::annealing_covers_more_modes_than_it_can_fit,
        populations::the_evidence_includes_the_jacobian,
        populations::the_bridge_weighs_a_ring,
        populations::weights_take_away_the_bias_of_a_crude_bridge,
        populations::each_solver_recovers_the_weights,
        populations::plain_langevin_gives_half_each,
        populations::adaptive_steps_halve_the_calls,
        populations::the_network_gives_its_trainers_scores,
        populations::six_sigma_has_its_probability,
        populations::other_events_have_theirs,
        populations::heavy_tails_and_second_regions_are_found,
        populations::the_bridge_fills_heavy_tails,
        embedding::the_callback_gets_every_draw,
        embedding::every_job_can_be_cancelled,
        embedding::samplers_run_at_once_from_threads,
        resume::every_sampler_resumes_to_the_same_bytes,
        resume::a_run_that_keeps_some_variables_resumes_and_grows,
        reference::gauss,
        reference::schools,
        reference::logistic,
        reference::multilevel,
        reference::garch,
    ];
    let slow = cases![
        reference::pima,
        populations::pima_has_its_evidence,
        reference::biglogistic,
        programs::many_more_programs,
        family::local_steps_cover_a_funnel
    ];

    let gpu = Hardware::new(BackendChoice::Gpu, Precision::F32);
    for (place, precision) in [("cpu_f32", Precision::F32), ("cpu_f64", Precision::F64)] {
        let cpu = Hardware::new(BackendChoice::Cpu, precision);
        add(place, &cpu, &in_every_layout, false);
        add(place, &cpu, &everywhere, false);
        add(place, &cpu, &slow, true);
    }
    let studies = cases![
        calibration::ranks_of_true_values_are_uniform,
        calibration::standard_errors_match_the_spread_over_seeds,
        populations::errors_match_the_spread_over_seeds,
    ];
    add("cpu", &Hardware::new(BackendChoice::Cpu, Precision::Auto), &studies, true);
    add(
        "cpu",
        &Hardware::new(BackendChoice::Cpu, Precision::Auto),
        &cases![
            presets::each_default_step_is_sensible,
            embedding::a_rust_gradient_is_checked_and_sampled,
            embedding::bad_input_is_an_error_and_no_panic
        ],
        false,
    );
    for layout in Layout::ALL {
        let place = format!("gpu_{layout:?}").to_lowercase();
        let hardware = Hardware { layout: Some(layout), ..gpu.clone() };
        add(&place, &hardware, &in_every_layout, false);
        let twins = cases![gpu::words_gradients_and_steps_match_the_cpu];
        add(&place, &hardware, &twins, false);
        let own = cases![
            presets::each_step_matches_the_cpu,
            embedding::wgsl_is_checked_and_sampled,
            embedding::a_host_sees_the_positions_on_its_own_device
        ];
        add(&place, &hardware, &own, false);
        // A workgroup for each chain takes minutes over this long run on a software adapter.
        let long = cases![embedding::wgsl_keeps_to_its_support];
        add(&place, &hardware, &long, layout == Layout::Workgroup);
        add(
            &format!("{place}_default_limits"),
            &Hardware { default_limits: true, ..hardware },
            &twins,
            false,
        );
    }
    let only_gpu = cases![
        gpu::chains_in_several_banks_match_the_cpu,
        gpu::cut_loops_are_caught,
        embedding::each_hand_written_model_keeps_to_its_back_end,
        embedding::a_wgsl_score_is_followed,
        resume::a_destroyed_device_leaves_a_run_that_resumes
    ];
    add("gpu", &gpu, &only_gpu, false);
    add("gpu", &gpu, &everywhere, false);
    add("gpu", &gpu, &slow, true);
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn open(hardware: &Hardware) -> Processor {
    Processor::open(hardware).unwrap()
}

fn settings(hardware: &Hardware) -> Settings {
    Settings { hardware: hardware.clone(), seed: Some(1), ..Settings::default() }
}

/// A run that must pass its checks.
fn converged(model: &Model, settings: &Settings) -> Run {
    let run = langevin::sample(model, settings).unwrap();
    assert!(run.converged, "{:?}", run.problems);
    run
}

/// The tolerance for the hardware's precision.
fn by_precision(hardware: &Hardware, single: f64, double: f64) -> f64 {
    if hardware.precision == Precision::F64 { double } else { single }
}

#[track_caller]
fn assert_near(what: &str, found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{what}: {found} is not {expected} ± {tolerance}"
    );
}
