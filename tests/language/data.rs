//! Stan JSON, and how it must fit the `data` block.

use langevin::{Data, Model};

use crate::{assert_refused, compile_with, values};

/// The numbers that `json` gives to a variable `x` of type `ty`.
#[track_caller]
fn read(ty: &str, json: &str) -> Vec<f64> {
    let source = format!("data {{ {ty} x; }} generated quantities {{ {ty} y = x; }}");
    values(&compile_with(&source, json).unwrap())
}

#[test]
fn inner_lists_are_rows() {
    let source = "data { matrix[2, 3] m; array[2] matrix[1, 2] a; }
        generated quantities { real x = m[1, 2], y = m[2, 1], z = a[2, 1, 1]; }";
    let json = r#"{"m": [[1, 2, 3], [4, 5, 6]], "a": [[[7, 8]], [[9, 10]]]}"#;
    assert_eq!(values(&compile_with(source, json).unwrap()), [2.0, 4.0, 9.0]);
}

#[test]
fn numbers_that_are_not_finite_may_be_bare_or_quoted() {
    let json = r#"{"x": [Infinity, -Infinity, "Inf", "-inf", NaN, "NaN"], "NaN": 1}"#;
    assert_eq!(format!("{:?}", read("vector[6]", json)), "[inf, -inf, inf, -inf, NaN, NaN]");
}

#[test]
fn tuples_are_objects() {
    let json = r#"{"x": [{"2": [2.5], "1": 1}, {"1": 3, "2": [4]}]}"#;
    assert_eq!(read("array[2] tuple(int, vector[1])", json), [1.0, 2.5, 3.0, 4.0]);
}

#[test]
fn an_empty_variable_may_be_absent_or_any_empty_list() {
    for json in ["{}", r#"{"m": []}"#, r#"{"m": [[], []]}"#] {
        let source = "data { matrix[2, 0] m; } generated quantities { int n = rows(m); }";
        assert_eq!(values(&compile_with(source, json).unwrap()), [2.0]);
    }
}

#[test]
fn a_file_may_have_a_byte_order_mark_and_windows_line_ends() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}{\r\n  \"n\": 2\r\n}\r\n").unwrap();
    assert_eq!(Data::from_json_file(&file).unwrap(), Data::default().with_int("n", 2));
}

#[test]
fn data_built_in_rust_is_laid_out_like_json() {
    let built = Data::default()
        .with_array("m", &[2, 2], [1.0, 2.0, 3.0, 4.0])
        .and_then(|data| data.with_int_array("k", &[1, 2], [5, 6]))
        .unwrap();
    let source = "data { matrix[2, 2] m; array[1, 2] int k; }
        generated quantities { real x = m[1, 2]; int n = k[1, 2]; }";
    assert_eq!(values(&Model::from_stan(source, &built).unwrap()), [2.0, 6.0]);
    assert_refused(Data::default().with_array("m", &[2, 2], [1.0]), "`m`", "each element");
}

#[test]
fn files_merge_unless_they_disagree() {
    let (a, b) = (Data::default().with_int("a", 1), Data::default().with_int("b", 2));
    let both = a.clone().merge(b).and_then(|both| both.merge(a.clone())).unwrap();
    assert_eq!(both.names().collect::<Vec<_>>(), ["a", "b"]);
    assert_refused(
        a.merge(Data::default().with_int("a", 2)),
        "`a` is given twice",
        "one data file",
    );
}

#[test]
fn data_that_does_not_fit_names_the_variable_and_its_line() {
    #[rustfmt::skip]
    let cases = [
        ("real x", "{}", "the data has no `x`", "--data"),
        ("real weight", r#"{"weigth": 1}"#, "no `weight`", "did you mean `weigth`?"),
        ("vector[3] x", r#"{"x": [1, 2]}"#, "length 3, but is given as a list of length 2", "sizes"),
        ("vector[0] x", r#"{"x": [1]}"#, "length 0", "sizes"),
        ("vector[1] x", r#"{"x": 1}"#, "a single value", "brackets around"),
        ("matrix[2, 1] x", r#"{"x": [1, 2]}"#, "2 by 1", "around each value"),
        ("int x", r#"{"x": [1]}"#, "a single value", "brackets off"),
        ("matrix[1, 2] x", r#"{"x": [[1], [2]]}"#, "1 by 2, but is given as an array of 2 by 1", "transpose"),
        ("int x", r#"{"x": 1.0}"#, "`x` is declared int, but is given as the real 1.0", "no decimal point"),
        ("array[2] int x", r#"{"x": [1, 2.5]}"#, "`x[2]` is declared int", "declare it real"),
        ("int x", r#"{"x": 3000000000}"#, "too large for an int", "declare it real"),
        ("array[2] vector<lower=0>[2] x", r#"{"x": [[1, 2], [-3, 4]]}"#, "`x[2,1]` is -3, but must be at least 0", "correct"),
        ("int<lower=0, upper=1> x", r#"{"x": 2}"#, "`x` is 2, but must be at most 1", "correct"),
        ("real<lower=0> x", r#"{"x": NaN}"#, "`x` is NaN", "correct"),
        ("array[2] simplex[2] x", r#"{"x": [[1, 0], [1, 1]]}"#, "`x[2]` is not a simplex", "correct"),
        ("tuple(int, int) x", r#"{"x": {"1": 1, "2": 0.5}}"#, "`x.2` is declared int", "real"),
        ("tuple(int, int) x", r#"{"x": {"1": 1}}"#, "a tuple of 2 fields", "object"),
        ("real x", r#"{"x": {"1": 1}}"#, "given as a tuple", "numbers"),
    ];
    for (declaration, json, cause, remedy) in cases {
        let result = compile_with(&format!("data {{\n  {declaration};\n}}"), json);
        let excerpt = assert_refused(result, cause, remedy).excerpt.unwrap();
        assert!(excerpt.contains("model:2:3") && excerpt.contains(declaration), "{excerpt}");
    }
}

#[test]
fn broken_json_names_the_variable_and_the_place() {
    let cases = [
        (
            "{\"a\": 1,\n \"x\": [[1, 2], [3]]}",
            "`x` in the data: the array is not rectangular at line 2",
        ),
        (r#"{"x": [1, [2]]}"#, "not rectangular"),
        (r#"{"x": [1, null]}"#, "`x` in the data: invalid type: null"),
        (r#"{"x": "NA"}"#, "\"NA\""),
        (r#"{"x": 1, "x": 1}"#, "given twice"),
        (r#"{"x": 1"#, "EOF"),
        ("[1]", "an object of named values"),
        (&format!(r#"{{"x": {}"#, "[".repeat(100_000)), "recursion limit"),
    ];
    for (json, cause) in cases {
        assert_refused(Data::from_json(json), cause, "one JSON object");
    }
}

#[test]
fn the_r_dump_format_is_named() {
    assert_refused(Data::from_json("N <- 2\ny <- c(0.5, 1)"), "cannot read", "R dump");
}
