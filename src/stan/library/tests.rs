//! What must be true of every function in the table.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use super::{TABLE, lookup, names, refusal};
use crate::ir::{Real, graph};
use crate::model::Matrix;
use crate::stan::types::Type;
use crate::stan::value::Value;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

#[test]
fn every_function_has_a_case() {
    let cases = [
        include_str!("../../../tests/library/cases/scalar.txt"),
        include_str!("../../../tests/library/cases/univariate.txt"),
        include_str!("../../../tests/library/cases/container.txt"),
        include_str!("../../../tests/library/cases/matrix.txt"),
        include_str!("../../../tests/library/cases/multivariate.txt"),
    ];
    let valued = cases.into_iter().flat_map(str::lines).filter(|line| !line.ends_with("rejected"));
    let laws = include_str!("../../../tests/library/laws.txt").lines();
    let expressions = valued
        .filter_map(|line| line.split_once(" => "))
        .chain(laws.filter_map(|line| line.split_once(" ~ ")));
    let transforms = include_str!("../../../tests/language/programs/transforms.stan");
    let called: BTreeSet<&str> =
        (expressions.map(|(expression, _)| expression).chain([transforms]))
            .flat_map(|expression| expression.match_indices('(').map(|(at, _)| &expression[..at]))
            .filter_map(|before| words(before).last())
            .collect();
    let untested: Vec<&str> = names().filter(|name| !called.contains(name)).collect();
    assert!(untested.is_empty(), "add cases to tests/library for {untested:?}");
}

/// The names in the tables of one section of the docs. A cell of suffixes goes with the names before.
fn documented(section: &str) -> BTreeSet<String> {
    let page = include_str!("../../../docs/stan.md");
    let text = page.split("\n## ").find(|text| text.starts_with(section)).unwrap();
    let row = |line: &str| -> Vec<String> {
        let quoted = line.split('`').skip(1).step_by(2);
        let (suffixes, stems): (Vec<&str>, Vec<&str>) = quoted.partition(|x| x.starts_with('_'));
        let suffixes = if suffixes.is_empty() { vec![""] } else { suffixes };
        stems.iter().flat_map(|stem| suffixes.iter().map(move |x| format!("{stem}{x}"))).collect()
    };
    text.lines().filter(|line| line.starts_with('|')).flat_map(row).collect()
}

#[test]
fn the_docs_list_exactly_the_table() {
    let listed = &documented("Functions") | &documented("Distributions");
    let table: BTreeSet<String> = names().map(String::from).collect();
    let differences: Vec<_> = listed.symmetric_difference(&table).collect();
    assert!(differences.is_empty(), "docs/stan.md and the table differ in {differences:?}");
    assert_eq!(names().find(|name| refusal(name).is_some()), None);
}

/// Values of every type, with awkward sizes and numbers.
fn awkward_values() -> Vec<Value> {
    let numbers = [0.0, 0.5, 1.0, -2.5, 1e300, f64::NAN, f64::INFINITY].map(Real::constant);
    let mut values: Vec<Value> = [i32::MIN, -1, 0, 1, 1, 2, 3, i32::MAX].map(Value::Int).into();
    for x in numbers.into_iter().chain([graph::input()]) {
        values.push(x.into());
        for (rows, cols) in [(0, 0), (0, 2), (1, 1), (2, 0), (2, 1), (2, 2), (1, 2)] {
            values.push(Value::matrix(Matrix::filled(rows, cols, x)));
        }
        for size in 0..3 {
            values.push(Value::matrix(Matrix::from_diagonal(&vec![x; size])));
            values.extend([Value::vector, Value::row_vector].map(|wrap| wrap(vec![x; size])));
        }
    }
    let arrays: Vec<Value> = (values.iter().filter(|x| !matches!(x, Value::Matrix(_))))
        .flat_map(|x| (1..3).map(|size| Value::array(vec![x.clone(); size])))
        .collect();
    values.extend(arrays);
    values.extend([Value::array(vec![]), Value::array(vec![Value::array(vec![])])]);
    values.extend([
        Value::tuple(vec![Value::Int(1); 2]),
        Value::array([1, 2].map(Value::Int).into()),
    ]);
    values
}

/// Whether a parameter that takes the `wanted` types is likely to take `value`.
fn suits(wanted: &str, value: &Value) -> bool {
    let (name, is_array) = (value.type_name(), matches!(value, Value::Array(_)));
    match wanted {
        "ints" => name.ends_with("int"),
        "reals" | "any type" => true,
        "vectors" => name.ends_with("vector"),
        _ => {
            wanted.split(" | ").any(|x| x == name || (x == "array" && is_array))
                || (wanted.starts_with("array") && name == "an empty array")
        }
    }
}

/// Runs `test` on each function, with some hundreds of arguments that its overloads may take.
fn with_awkward_arguments(mut test: impl FnMut(&'static str, &[Value], &mut SmallRng)) {
    let rng = &mut SmallRng::seed_from_u64(1);
    for name in names() {
        graph::record(|| {
            let values = awkward_values();
            for overload in TABLE.get(name).unwrap().1 {
                let choices = |wanted: &&str| values.iter().filter(|x| suits(wanted, x)).collect();
                let choices: Vec<Vec<&Value>> = overload.types.iter().map(choices).collect();
                for _ in 0..200 {
                    let pick = |from: &Vec<&Value>| (*from.choose(rng).unwrap()).clone();
                    test(name, &choices.iter().map(pick).collect::<Vec<_>>(), rng);
                }
            }
        });
    }
}

#[test]
fn awkward_arguments_give_a_value_or_an_error() {
    let mut panicking = BTreeSet::new();
    with_awkward_arguments(|name, arguments, rng| {
        let call = std::panic::AssertUnwindSafe(|| lookup(name).unwrap().call(arguments, rng));
        if !panicking.contains(name) && std::panic::catch_unwind(call).is_err() {
            eprintln!("{name}{arguments:?}");
            panicking.insert(name);
        }
    });
    assert!(panicking.is_empty(), "{panicking:?} panic");
}

#[test]
fn the_type_of_a_result_is_known_from_the_types_of_the_arguments() {
    let mut unknown = BTreeSet::new();
    with_awkward_arguments(|name, arguments, rng| {
        let (function, types) = (lookup(name).unwrap(), arguments.iter().map(Type::of));
        let types: Vec<Type> = types.collect();
        let Some(specimens) = types.iter().map(Type::specimen).collect::<Option<Vec<_>>>() else {
            return;
        };
        let is_density = ["_lpdf", "_lpmf", "cdf"].iter().any(|suffix| name.ends_with(suffix));
        if !is_density
            && function.call(&specimens, rng).is_err()
            && function.declared_result(&types) == Type::Unknown
            && function.call(arguments, rng).is_ok()
        {
            unknown.insert(name);
        }
    });
    assert!(unknown.is_empty(), "add {unknown:?} to `Builtin::declared_result`");
}
