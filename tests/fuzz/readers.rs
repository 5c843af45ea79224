//! Feeds libFuzzer's text to the reader that `READER` names. An error is fine, and a panic is not.

#![no_main]

use std::sync::LazyLock;

use langevin::{Data, Model};

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("READER").unwrap());

const FOR_JSON: &str = "data { int<lower=0> N; vector[N] y; array[2, N] int<lower=1> g;
    tuple(real, array[2] int) t; simplex[2] s; cov_matrix[2] S; }";

const FOR_TABLES: &str = "data { int N; int K; int J; vector[N] y; matrix[N, K] X;
    array[N] int<lower=1, upper=J> g; array[N] int<lower=1, upper=J> h;
    array[N] int<lower=0, upper=1> z; real s; }";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let model = match READER.as_str() {
        "stan" => Model::from_stan(text, &Data::default()),
        "json" => Data::from_json(text).and_then(|data| Model::from_stan(FOR_JSON, &data)),
        _ => {
            Model::from_stan(FOR_TABLES, &Data::from_table(text).with_binding("X", ["1", "a", "b"]))
        }
    };
    drop(model.map_err(|error| error.to_string()));
});
