//! Programs that cover the language, against the values that record.py took from CmdStan.

use std::collections::BTreeMap;

use langevin::{Data, Model};
use serde::Deserialize;

use crate::{assert_close, compile};

const TOLERANCE: f64 = 1e-10;

#[derive(Deserialize)]
struct Case {
    point: Vec<f64>,
    log_density: f64,
    gradient: Vec<f64>,
    variables: BTreeMap<String, f64>,
}

fn check(model: &Model, cases: &[Case]) {
    // Stan drops constants, so only differences in the log density can agree.
    let constant = model.evaluate(&cases[0].point).unwrap().0 - cases[0].log_density;
    for case in cases {
        let (log_density, gradient) = model.evaluate(&case.point).unwrap();
        let draw = model.constrain(&case.point, 0).unwrap();
        assert_eq!(draw.len(), case.variables.len());
        for (name, value) in model.variable_names().iter().zip(draw) {
            let wanted = case.variables.get(name).unwrap_or_else(|| panic!("Stan has no {name}"));
            assert_close(&[value], &[*wanted], TOLERANCE, name);
        }
        assert_close(&[log_density - constant], &[case.log_density], TOLERANCE, "log density");
        assert_close(&gradient, &case.gradient, TOLERANCE, "gradient");
    }
}

macro_rules! programs {
    ($($name:ident)*) => {
        pub const PROGRAMS: &[&str] =
            &[$(include_str!(concat!("programs/", stringify!($name), ".stan"))),*];

        $(#[test]
        fn $name() {
            let source = include_str!(concat!("programs/", stringify!($name), ".stan"));
            let cases = include_str!(concat!("programs/", stringify!($name), ".json"));
            let cases: Vec<Case> = serde_json::from_str(cases).unwrap();
            check(&compile(source), &cases);
            check(&Model::from_stan_unoptimised(source, &Data::default()).unwrap(), &cases);
        })*
    };
}

programs!(branches constraints functions indexing loops operators target transforms truncation tuples);
