//! Tables as people save them: each gives the clean table's numbers, or a message that names the cause.

use langevin::{Data, Model, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_refused, values};

const PROGRAM: &str = "
    data { int N, J; vector[N] weight; array[N] int<lower=1, upper=J> farm; array[N] int<lower=0, upper=1> ill; }
    generated quantities { vector[N] w = weight; array[N] int f = farm, i = ill; int j = J; }";

const CLEAN: &str = "weight,farm,ill\n1.5,north,yes\n1234.25,east,no\n-3,north,no\n";
const NUMBERS: [f64; 10] = [1.5, 1234.25, -3.0, 2.0, 1.0, 2.0, 1.0, 0.0, 0.0, 2.0];

fn read(program: &str, data: &Data) -> Result<Vec<f64>> {
    Model::from_stan(program, data).map(|model| values(&model))
}

fn table(text: &str) -> Result<Vec<f64>> {
    read(PROGRAM, &Data::from_table(text))
}

fn column(ty: &str, text: &str) -> Result<Vec<f64>> {
    let program = format!(
        "data {{ int N; array[N] {ty} y; }} generated quantities {{ array[N] real z = y; }}"
    );
    read(&program, &Data::from_table(text))
}

#[test]
fn ordinary_variations_make_no_difference() {
    let variations = [
        CLEAN,
        "\u{feff}weight,farm,ill\r\n1.5,north,yes\r\n1234.25,east,no\r\n-3,north,no",
        "weight,farm,ill\r1.5,north,yes\r1234.25,east,no\r-3,north,no\r",
        "sep=;\nWEIGHT;Farm;Ill\n1,5;North;YES\n1.234,25;EAST;No\n-3;north;no\n",
        "weight\tfarm\till\n1,5\tnorth\tTRUE\n1 234,25\teast\tFALSE\n−3\tnorth\tFALSE\n",
        "Weight, farm and ill, 2026\n\nweight,farm,ill\n1.5,north,y\n\n,,\n\"1,234.25\",east,n\n-3,north,n\n,,\n",
        "Weight,,\nweight,farm,ill\n\"1,5\",north,1\n\"1234,25\",east,0\n-3,north,0\n",
        "\"\",\"ill\",\"note\",\"farm\",\"weight\"\n\"1\",1.0,\"a, b\nc\",2,1.5\n\"2\",0.0,,1,1.23425e3\n\"3\",0.0,NA,2,-3\n",
        "weight , farm , ill ,\n 1.5 , north , yes ,\n 1234.25 , east , no ,\n -3 , north , no ,\n",
        "weight, farm, ill\n1.5, north, yes\n1234.25, east, no\n-3, north, no\n",
        "# made by hand\nweight   farm  ill\n   1.5  north  yes\n1234.25  east   no\n    -3  north   no\n",
        "weight|farm|ill\n1.5|north|yes\n1234.25|east|no\n-3|north|no\n",
    ];
    for text in variations {
        assert_eq!(table(text).map_err(|error| error.to_string()), Ok(NUMBERS.into()), "{text:?}");
    }
}

#[test]
fn files_may_be_in_utf_16() {
    let folder = tempfile::tempdir().unwrap();
    let json =
        r#"{"N": 3, "J": 2, "weight": [1.5, 1234.25, -3], "farm": [2, 1, 2], "ill": [1, 0, 0]}"#;
    for (name, text) in [("a.TXT", CLEAN), ("a.json", json)] {
        let bytes =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        std::fs::write(folder.path().join(name), bytes).unwrap();
        assert_eq!(
            read(PROGRAM, &Data::from_file(folder.path().join(name)).unwrap()).unwrap(),
            NUMBERS
        );
    }
}

#[test]
fn a_bad_cell_is_named_by_row_and_column() {
    for (cell, cause) in
        [("", "is empty"), ("NA", "missing"), ("heavy", "not a number"), ("12kg", "not a number")]
    {
        let text =
            format!("A title\r\n\r\n{}", CLEAN.replace('\n', "\r\n").replace("1234.25", cell));
        let error = assert_refused(table(&text), "row 5, column `weight`", "");
        assert!(error.cause.contains(cause), "{error}");
    }
    assert_refused(table(&CLEAN.replace(",no\n-", "\n-")), "row 3, column `ill`", "fill it in");
    assert_refused(table(&format!("{CLEAN}Source: the vet\n")), "row 5", "note below");
    assert_refused(table(&CLEAN.replace("east", "\"east")), "row 3", "");
    assert_refused(table(&CLEAN.replace("east", "z\u{fffd}rich")), "row 3, column `farm`", "UTF-8");
    assert_refused(column("int", "y\n1\n2.5\n"), "row 3", "declare it real");
}

#[test]
fn one_label_typed_in_two_ways_is_one_group() {
    for [first, second] in
        [["n\u{f6}rd", "no\u{308}rd"], ["north", "ｎｏｒｔｈ"], ["new  york", "New\u{a0}York"]]
    {
        let text = CLEAN.replacen("north", first, 1).replace("-3,north", &format!("-3,{second}"));
        assert_eq!(table(&text).unwrap(), NUMBERS, "{second}");
    }
    assert_refused(table(&CLEAN.replacen("north", "north.", 1)), "row 2", "full stop");
    assert_refused(table(&CLEAN.replacen("north", "north\0", 1)), "control character", "UTF-8");
}

#[test]
fn what_is_ambiguous_is_refused() {
    assert_refused(
        table(&CLEAN.replace("1.5", "1,5")),
        "row 2 of the table has 4 cells",
        "decimal comma",
    );
    assert_refused(column("real", "y,x\n\"1,234\",1\n"), "thousands separator", "decimal point");
    assert_refused(column("real", "y;x\n1,5;1\n2.5;1\n"), "mixes", "one of them");
    for text in
        ["y,visits\n1.523,\"1,2\"\n", "month;y\n01.2020;1,523\n", "town;y\na;1.500\nb;900\n"]
    {
        assert_refused(column("real", text), "thousands separator", "decimal point");
    }
    for text in ["y\n$10\n$200\n", "y\n10 mg\n5 mg\n", "y\n10%\n20%\n"] {
        ["int", "real"]
            .iter()
            .for_each(|ty| _ = assert_refused(column(ty, text), "not a plain number", "units"));
    }
    assert_refused(column("real", "x,y\na,1\nb,2\nTotal:,3\n"), "row 4, column `x`", "take it out");
    assert_refused(column("real", "\"y\" \"z\"\n\"1\" 5 6\n\"2\" 7 8\n"), "3 cells", "row names");
    assert_refused(column("real", "Y,y.\n1,2\n"), "columns 1 and 2", "rename");
    assert_refused(column("real", "y\nred\ngreen\nblue\n"), "not a number", "int<lower=1");
    assert_refused(column("real", "1,2\n3,4\n"), "no row of the table names", "header");
    assert_refused(column("real", "y\n"), "no rows", "add");
    assert_refused(table("weight,farm\n1,a\n"), "no `ill`", "weight, farm");
}

#[test]
fn marks_are_settled_by_what_else_the_table_shows() {
    assert_eq!(column("real", "y\n1,5\n2,25\n").unwrap(), [1.5, 2.25]);
    assert_eq!(column("real", "y;x\n1,234;a\n").unwrap(), [1.234]);
    assert_eq!(column("real", "y,x\n1.234,a\n").unwrap(), [1.234]);
    assert_eq!(column("real", "y;x\n1.234;0,5\n").unwrap(), [1234.0]);
    assert_eq!(column("real", "y,x\n\"1,234\",0.5\n").unwrap(), [1234.0]);
    assert_eq!(column("int", "y,x\n\"1,234\",a\n").unwrap(), [1234.0]);
    assert_eq!(column("int", "y;x\n1.234;a\n").unwrap(), [1234.0]);
    assert_eq!(column("int", "y,x\n1.000,a\n").unwrap(), [1.0]);
}

#[test]
fn words_that_only_look_special_are_labels() {
    assert_eq!(column("int", "y\nF\nN\nT\n").unwrap(), [1.0, 2.0, 3.0]);
    assert_eq!(column("int<lower=1>", "y\n26-35\n18-25\n").unwrap(), [2.0, 1.0]);
    assert_eq!(
        column("real", "x,y\nsex,1\ntotal,2\nsex,3\ntotal,4\n").unwrap(),
        [1.0, 2.0, 3.0, 4.0]
    );
}

#[test]
fn bindings_make_matrices_and_scalars() {
    let program = "data { int N, K, G; real s; matrix[N, K] X; matrix[K, N] T; vector[N] n; array[N] int g; }
        generated quantities { matrix[N, K] x = X; matrix[K, N] t = T; real z = s * G; vector[N] m = n; }";
    let data = Data::from_table("a,Body mass,n,g\n1,2,7,x\n3,4,8,y\n")
        .with_binding("X", ["1", "body_mass"])
        .with_binding("T", ["a", "n"])
        .with_binding("G", ["g"])
        .with_binding("s", ["0.25"]);
    assert_eq!(
        read(program, &data).unwrap(),
        [1.0, 2.0, 1.0, 4.0, 1.0, 3.0, 7.0, 8.0, 0.5, 7.0, 8.0]
    );
    assert_refused(
        read(program, &data.clone().with_binding("X", ["b"])),
        "no table has the column `b`",
        "`Body mass`",
    );
    assert_refused(read(program, &data.clone().with_binding("Y", ["a"])), "`Y`", "`X`");
    assert_refused(read(program, &data.with_vector("n", [1.0, 2.0])), "given twice", "keep one");
}

#[test]
fn columns_that_index_the_same_groups_agree() {
    for bounds in ["<lower=1, upper=T>", ""] {
        let count = if bounds.is_empty() { "" } else { ", T" };
        let program = format!(
            "data {{ int N{count}; array[N] int{bounds} home, away; }} generated quantities {{ array[N] int h = home, a = away; }}"
        );
        let model = Model::from_stan(&program, &Data::from_table("home,away\nc,b\nb,a\n")).unwrap();
        assert_eq!(values(&model), [3.0, 2.0, 2.0, 1.0]);
        assert!(model.notes()[0].contains("`a` = 1, `b` = 2, `c` = 3"), "{:?}", model.notes());
    }
}

#[test]
fn a_table_of_groups_lends_its_order_to_labels() {
    let program = "data { int N, J; array[N] int<lower=1, upper=J> farm; vector[J] area; }
        generated quantities { vector[N] a = area[farm]; }";
    let with = |groups| {
        Data::from_table("farm\nnorth\neast\nnorth\n").merge(Data::from_table(groups)).unwrap()
    };
    assert_eq!(
        read(program, &with("farm,area\nNorth,10\nwest,30\neast,20\n")).unwrap(),
        [10.0, 20.0, 10.0]
    );
    assert_refused(read(program, &with("farm,area\nnorth,10\nwest,30\n")), "`east`", "row");
    assert_refused(read(program, &with("area\n10\n20\n")), "which row", "column `farm`");

    let tables = |a, b| Data::from_table(a).merge(Data::from_table(b)).unwrap();
    let by_id = tables("farm\n1\n7\n1\n", "farm,area\n7,20\n1,10\n");
    assert_eq!(read(program, &by_id).unwrap(), [10.0, 20.0, 10.0]);
    let by_matrix = "data { int N, J; array[N] int<lower=1, upper=J> farm; matrix[J, 2] U; }
        generated quantities { vector[N] a = U[farm, 2]; }";
    let data = with("farm,area\nnorth,10\neast,20\n").with_binding("U", ["1", "area"]);
    assert_eq!(read(by_matrix, &data).unwrap(), [10.0, 20.0, 10.0]);
    assert_eq!(read(program, &Data::from_table("farm,area\nb,20\na,10\n")).unwrap(), [20.0, 10.0]);
    let repeated = Data::from_table("farm,area\nb,20\nb,20\na,10\n");
    assert_refused(read(program, &repeated), "row 3, column `farm`", "a table of its own");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn numbers_are_never_misread(
        thousandths in prop::collection::vec(-3_000_000..3_000_000i32, 1..6),
        separator in prop::sample::select(vec![",", ";", "\t"]),
        has_comma: bool,
        has_title: bool,
    ) {
        let numbers: Vec<f64> = thousandths.iter().map(|&n| f64::from(n) / 1000.0).collect();
        let cell = |x: &f64| if has_comma { format!("\"{x}\"").replace('.', ",") } else { x.to_string() };
        let rows: String = numbers.iter().map(|x| format!("a{separator}{}\n", cell(x))).collect();
        let title = if has_title { "The y of each; by x, y\n" } else { "" };
        match column("real", &format!("{title}x{separator}Y\n{rows}")) {
            Ok(found) => prop_assert_eq!(found, numbers),
            Err(error) => prop_assert!((has_comma || separator == ";") && error.to_string().contains("thousands"), "{error}"),
        }
    }
}
