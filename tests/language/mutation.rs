//! Damaged programs and data either run or are refused: nothing panics, and nothing hangs.

use std::ops::Range;
use std::panic::catch_unwind;

use langevin::Error;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::compile_with;
use crate::oracle::PROGRAMS;

const READER: &str = "data { int<lower=0> N; array[N] int<upper=3> k; matrix[N, 2] x; simplex[2] p;
  array[N] tuple(real, vector[1]) t; } parameters { vector[N] b; } model { k ~ poisson_log(x * b[k]); }";
const DATA: &str = r#"{"N": 2, "k": [1, 2], "x": [[1.5, -2], [0, 1e-3]], "p": [0.25, 0.75],
  "t": [{"1": NaN, "2": [-Infinity]}, {"1": "Inf", "2": [2]}]}"#;

#[rustfmt::skip]
const ODD_PIECES: &[&str] = &[
    "0", "-1", "2147483647", "1e308", "0.0 / 0", "\"", "/*", "é", "\0", "\\", "'", "[]", "{}", ".1",
    "[ : ]", "[0 : -1]", "rep_array(0, 0)", "rep_vector(0, 0)", "break;", "return;", "target()",
];

/// Splits `text` into words, numbers and single other characters, with no comments or blanks.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    (text.lines().filter(|line| !line.starts_with("//")))
        .flat_map(|line| line.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)))
        .map(|piece| std::str::from_utf8(piece).unwrap())
        .collect()
}

/// Mostly swaps a name or a number for another, which often leaves a program that parses.
fn mutate(text: &str, rng: &mut Xoshiro256PlusPlus) -> String {
    let mut pieces = pieces(text);
    let solid: Vec<usize> = (0..pieces.len()).filter(|&at| pieces[at] != " ").collect();
    let kind = |piece: &str| piece.chars().next().map(|c| (c.is_alphabetic(), c.is_numeric()));
    for _ in 0..rng.random_range(1..=2) {
        let (at, other) = (*solid.choose(rng).unwrap(), *solid.choose(rng).unwrap());
        match rng.random_range(0..10) {
            0 => pieces[at] = "",
            1 => pieces.swap(at, other),
            2 => pieces[at] = ODD_PIECES.choose(rng).unwrap(),
            3 | 4 => {
                let numbers = solid.iter().filter(|&&at| kind(pieces[at]) == Some((false, true)));
                let at = **numbers.collect::<Vec<_>>().choose(rng).unwrap_or(&&at);
                pieces[at] = ["0", "1", "2", "3", "5", "-1", "(1 - 1)"].choose(rng).unwrap();
            }
            _ => {
                let alike = pieces.iter().filter(|piece| kind(piece) == kind(pieces[at]));
                let alike: Vec<&str> = alike.copied().filter(|&piece| piece != " ").collect();
                pieces[at] = alike.choose(rng).unwrap_or(&"");
            }
        }
    }
    pieces.concat()
}

/// Whether the program ran. If it did not, it was refused with a cause and a remedy.
fn runs(source: &str, json: &str) -> bool {
    let outcome = compile_with(source, json).and_then(|model| {
        let point = vec![0.3; model.dim()];
        assert_eq!(model.evaluate(&point).unwrap().1.len(), model.dim());
        model.constrain(&point, 0).map(|draw| assert_eq!(draw.len(), model.variable_names().len()))
    });
    match outcome {
        Ok(()) => return true,
        Err(Error::Input(error)) => assert!(!error.cause.is_empty() && !error.remedy.is_empty()),
        Err(other) => panic!("{other}"),
    }
    false
}

fn survive(seeds: Range<u64>) {
    let total = seeds.clone().count();
    let ran = seeds.filter(|&seed| {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let (source, json) = match rng.random_range(0..8) {
            0 => (READER.into(), mutate(DATA, rng)),
            1 => (mutate(READER, rng), DATA.into()),
            _ => (mutate(PROGRAMS.choose(rng).unwrap(), rng), "{}".into()),
        };
        catch_unwind(|| runs(&source, &json))
            .unwrap_or_else(|_| panic!("seed {seed} panicked on\n{source}\n{json}"))
    });
    let ran = ran.count();
    assert!(ran > total / 20, "only {ran} of {total} mutants reached the evaluator's end");
}

#[test]
fn mutants_run_or_are_refused() {
    survive(0..3_000);
}

#[test]
#[ignore = "slow: a hundred times as many mutants"]
fn many_mutants_run_or_are_refused() {
    survive(3_000..300_000);
}

#[test]
fn every_prefix_of_a_program_is_refused_or_runs() {
    assert!(runs(READER, DATA));
    let whole_blocks = (0..READER.len()).filter(|&end| runs(&READER[..end], DATA)).count();
    // The empty program, and the first two blocks with and without the blank after them.
    assert_eq!(whole_blocks, 5);
}
