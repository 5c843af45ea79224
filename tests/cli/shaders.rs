//! Every shader translates for Vulkan, Metal and DirectX 12. No device is needed.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::langevin;

fn translate(source: &str) {
    let module = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|e| panic!("{}", e.emit_to_string(source)));
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).unwrap();
    assert!(!module.entry_points.is_empty());

    assert!(!spv::write_vec(&module, &info, &Default::default(), None).unwrap().is_empty());

    let options = msl::Options { lang_version: (2, 0), ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(metal.entry_point_names.iter().all(Result::is_ok));

    let (mut text, options, pipeline) = (String::new(), Default::default(), Default::default());
    let directx =
        hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
    assert!(directx.entry_point_names.iter().all(Result::is_ok));
}

fn shader(arguments: &str, files: &[(&str, &str)]) -> String {
    let done = langevin(&format!("shader {arguments}"), files);
    assert_eq!(done.status, 0, "{}", done.stderr);
    done.stdout
}

#[test]
fn every_layout_of_every_model_translates() {
    let examples = ["gauss", "schools", "logistic", "multilevel", "garch"]
        .map(|name| format!("MODELS/{name}.stan --data MODELS/{name}.json"));
    let targets = ["normal:dim=2000", "funnel", "banana", "mixture"].map(String::from);
    for model in examples.iter().chain(&targets) {
        for layout in ["thread", "workgroup", "tiled"] {
            translate(&shader(&format!("{model} --layout {layout}"), &[]));
        }
    }
}

#[test]
fn every_move_translates() {
    let model = "MODELS/logistic.stan --data MODELS/logistic.json";
    let moves = [
        "tamed-mala --noise student-t:3 --blocks alpha",
        "levy",
        "barker",
        "automala",
        "manifold",
        "implicit",
        "sgld-cv --decay 0.5",
        "psgld",
        "sghmc",
    ];
    for sampler in moves {
        for layout in ["thread", "workgroup", "tiled"] {
            translate(&shader(&format!("{model} --layout {layout} --sampler {sampler}"), &[]));
        }
    }
}

#[test]
fn the_probe_translates() {
    // It shares all that comes before the layout.
    let whole = shader("normal", &[]);
    let common = whole.split(include_str!("../../shaders/layout/thread.wgsl")).next().unwrap();
    translate(&[common, include_str!("../../shaders/entry/probe.wgsl")].concat());
}

#[test]
fn a_shader_does_not_grow_with_the_data() {
    let lines = |rows: usize| {
        let program = format!(
            "transformed data {{ vector[{rows}] x = linspaced_vector({rows}, 1, 2); }}
             parameters {{ real a; real b; }}
             model {{ sin(x) ~ cauchy(a + b * x, 1); }}"
        );
        shader("m.stan --layout tiled", &[("m.stan", &program)]).lines().count()
    };
    assert_eq!(lines(20_000), lines(200_000));
}
