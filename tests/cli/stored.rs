//! Stored runs: reading them back, and what is refused.

use std::fs;

use langevin::{Format, Job, Model, Output, Settings, Stored};

use crate::{Place, assert_near};

const PROGRAM: &str = "data { int N; vector[N] y; } parameters { real mu; matrix[2, 3] m; }
    model { y ~ normal(mu, 1); for (i in 1 : 2) m[i] ~ normal([1, 2, 3] + 10 * i, 0.1); }
    generated quantities { real next = normal_rng(mu, 1); }";
const SAMPLE: &str = "sample m.stan --data d.csv --seed 1 --chains 8 --json";

fn place() -> Place {
    Place::new(&[("m.stan", PROGRAM), ("d.csv", "y\n1\n2\n")])
}

#[test]
fn a_summary_repeats_the_result_of_each_command() {
    let lines = [
        SAMPLE,
        "anneal m.stan --data d.csv --json --chains 50 --draws 40",
        "bridge normal --json",
        "rare normal --event x[1]>3 --json",
        "diffuse MODELS/../scores/mixture.json --json",
    ];
    for line in lines {
        let place = place();
        let done = place.run(&format!("{line} --output run"));
        assert!(done.stderr.contains("will take"), "{}", done.stderr);
        let (made, read) = (done.json(0), place.run("summary run --json").json(0));
        for (key, value) in made
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| !["seconds", "variables"].contains(&key.as_str()))
        {
            assert_eq!(&read[key], value, "{line}: {key}");
        }
        for (made, read) in
            made["variables"].as_array().unwrap().iter().zip(read["variables"].as_array().unwrap())
        {
            assert_eq!((&made["name"], &made["rhat"]), (&read["name"], &read["rhat"]));
            ["mean", "sd", "q5", "mcse_mean"]
                .iter()
                .for_each(|key| assert_near(&read[key], made[key].as_f64().unwrap(), 1e-12));
        }
        assert_eq!(place.run("resume run --json").json(0)["variables"], read["variables"]);
        [
            "report run --output r.html",
            "export run --output r.csv",
            "export run --format stan-csv --output stan",
        ]
        .iter()
        .for_each(|line| assert_eq!(place.run(line).status, 0));
    }
}

#[test]
fn a_lengthened_run_is_the_longer_run() {
    let place = place();
    place.run(&format!("{SAMPLE} --draws 20 --output short")).json(3);
    assert_eq!(place.run("export short --output untrusted.csv").status, 3);
    let longer = place.run(&format!("{SAMPLE} --draws 700 --output long")).json(0);
    assert_eq!(
        place.run("resume short --draws 700 --json").json(0)["variables"],
        longer["variables"]
    );
    assert_eq!(place.exported("short"), place.exported("long"));
    assert!(
        place.run("resume short --min-ess 20000 --json").json(0)["draws"].as_u64().unwrap() > 700
    );
    assert!(place.exported("short").starts_with(&place.exported("long")));
    place.refuses("resume short --draws 10", "already");
}

#[test]
fn exports_have_each_number_in_its_place() {
    let place = place();
    place.run(&format!("{SAMPLE} --draws 300 --keep m,mu --output run")).json(0);
    let (table, m) =
        (place.exported("run"), Stored::open(place.path("run")).unwrap().read("m").unwrap());
    let rows: Vec<&str> = table.lines().collect();
    assert_eq!(
        rows[0],
        r#"chain,draw,lp__,mu,"m[1,1]","m[1,2]","m[1,3]","m[2,1]","m[2,2]","m[2,3]""#
    );
    let row: Vec<f64> =
        rows[1 + 8 * 299 + 2].split(',').map(|cell| cell.parse().unwrap()).collect();
    assert_eq!((row[0], row[1], row[5], rows.len()), (3.0, 300.0, m[[2, 299, 0, 1]], 2401));
    let model = Model::from_stan(PROGRAM, &langevin::Data::from_table("y\n1\n2\n")).unwrap();
    assert!(
        (model.evaluate(&[3, 4, 7, 5, 8, 6, 9].map(|column| row[column])).unwrap().0 - row[2])
            .abs()
            < 1e-3
    );

    assert_eq!(place.run("export run --format stan-csv --output stan").status, 0);
    let file = fs::read_to_string(place.path("stan/chain_3.csv")).unwrap();
    let rows: Vec<&str> = file.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(rows[0], "lp__,mu,m.1.1,m.2.1,m.1.2,m.2.2,m.1.3,m.2.3");
    assert_eq!(rows[300].split(',').nth(4).unwrap().parse(), Ok(m[[2, 299, 0, 1]]));
}

#[test]
fn nothing_is_replaced_unasked() {
    let place = place();
    place.run(&format!("{SAMPLE} --output run")).json(0);
    let before = place.exported("run");
    place.refuses(&format!("{SAMPLE} --output run"), "--overwrite");
    place.refuses(&format!("{SAMPLE} --output run --overwrite --keep nothing"), "mu, m, next");
    place.refuses(&format!("{SAMPLE} --output run --overwrite --draws 0"), "--draws");
    place.refuses(&format!("{SAMPLE} --output . --overwrite"), "not a run");
    place.refuses(&format!("{SAMPLE} --output d.csv --overwrite"), "not a run");
    for command in ["export", "report"] {
        place.refuses(&format!("{command} run --output exported.csv"), "--overwrite");
        place.refuses(&format!("{command} run --output d.csv --overwrite"), "own model or data");
    }
    assert_eq!(place.exported("run"), before);

    let own =
        ["run/notes.txt", "set/shard-0000/rows", "code/langevin/README", "stan/chain_2024.csv"];
    for file in own.map(|name| place.path(name)) {
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, "mine")).unwrap();
    }
    place.refuses("sample normal --output set --overwrite", "not a run");
    place.refuses("sample normal --output code --overwrite", "not a run");
    assert_eq!(place.run("export run --format stan-csv --output stan --overwrite").status, 0);
    place.run("sample normal --output run --overwrite --json").json(0);
    assert!(!place.path("run/posterior/mu").exists());
    assert_eq!(place.run("export run --format stan-csv --output stan --overwrite").status, 0);
    assert!(!place.path("stan/chain_1.csv").exists() && place.path("stan/chain_01.csv").exists());
    assert!(own.iter().all(|name| place.path(name).exists()));
}

#[test]
fn a_request_that_is_refused_changes_nothing() {
    let place = place();
    place.run(&format!("{SAMPLE} --bind y=y --output run")).json(0);
    place.refuses("resume run --draws 9000 --threads 0", "--threads");
    place.refuses("resume run --draws 9000 --adapter none", "adapter");
    fs::write(place.path("d.json"), r#"{"N": 2, "y": [1, 2]}"#).unwrap();
    assert_ne!(place.run("resume run --data d.json --json").json(0)["draws"], 9000);

    let mixture = |far| {
        fs::write(
            place.path("s.json"),
            format!(r#"{{"weights": [0.5, 0.5], "means": [[0], [{far}]], "sds": [1, 1]}}"#),
        )
    };
    mixture(10).unwrap();
    place.run("diffuse s.json --seed 1 --output noise --json").json(0);
    mixture(20).unwrap();
    place.refuses("resume noise", "has changed");
}

#[test]
fn shards_are_judged_together() {
    let two_modes = "parameters { real x, z; } model {
        z ~ std_normal(); target += log_sum_exp(normal_lpdf(x | -20, 1), normal_lpdf(x | 20, 1)); }";
    let place = Place::new(&[
        ("m.stan", two_modes),
        ("low.json", r#"{"x": -20}"#),
        ("high.json", r#"{"x": 20}"#),
    ]);
    let as_rank = |rank: &str, line: &str| {
        let mut command = place.command(&format!("sample {line} --seed 1 --json --overwrite"));
        crate::Finished::of(command.env("PMI_RANK", rank).env("PMI_SIZE", "2")).json(0);
    };
    let problem =
        |run: &str| place.run(&format!("summary {run} --json")).json(3)["problems"][0].to_string();
    as_rank("0", "m.stan --init low.json --keep z --output kept");
    place.copy(&place.path("kept/shard-0000"), "kept/shard-0000.bak".as_ref());
    assert!(problem("kept").contains("only 1 of 2"));
    as_rank("1", "m.stan --init high.json --keep z --output kept");
    assert!(problem("kept").contains("for x,"));
    as_rank("1", "m.stan --init low.json --keep z --output kept");
    place.run("summary kept --json").json(0);

    as_rank("1", "normal --draws 60 --output stale");
    as_rank("0", "normal --draws 2000 --min-ess 50000 --output stale");
    assert!(problem("stale").contains("effective sample size"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_log_stops_nothing() {
    let place = place();
    place.run_after("exec 2> /dev/full", &format!("{SAMPLE} --output run")).json(0);
}

#[test]
fn changes_and_damage_are_refused() {
    let place = place();
    place.run(&format!("{SAMPLE} --draws 100 --output run"));
    let write = |name, text: &str| fs::write(place.path(name), text).unwrap();
    write("d.csv", "y\n1\n2.001\n");
    place.refuses("resume run --draws 200", "the data has changed");
    write("moved.json", r#"{"N": 2, "y": [1.0, 2.0]}"#);
    place.run("resume run --draws 300 --data moved.json --json").json(0);
    write("m.stan", &PROGRAM.replace("0.1", "0.2"));
    place.refuses("resume run --data moved.json", "the model has changed");

    fs::remove_file(place.path("run/posterior/mu/c/0/1")).unwrap();
    place.refuses("summary run", "posterior/mu/c/0/1 is missing");
    let root = fs::read_to_string(place.path("run/zarr.json")).unwrap();
    write("run/zarr.json", &root.replace(r#"\"chains\":8"#, r#"\"chains\":1099511627776"#));
    place.refuses("summary run", "no run has its sizes");
    write("run/zarr.json", &root.replace("\"langevin_format\": 1", "\"langevin_format\": 2"));
    ["summary run", "resume run"].iter().for_each(|line| place.refuses(line, "upgrade"));
    place.refuses("summary .", "not a stored run");
}

/// `tests/stored/format-1.zarr` is never made again. Every later release must pass this.
#[test]
fn a_run_of_format_1_opens_and_resumes() {
    let place = Place::new(&[]);
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1");
    place.copy(format!("{fixture}.zarr").as_ref(), "run".as_ref());
    let before = place.exported("run");
    assert_eq!(before, fs::read_to_string(format!("{fixture}.csv")).unwrap());
    assert_eq!(place.run("summary run --json").json(0)["seed"], 1);
    assert_eq!(place.run("report run --output r.html").status, 0);
    let longer =
        place.run(&format!("resume run --draws 2000 --json --model {fixture}.stan")).json(0);
    assert_near(&longer["variables"][0]["mean"], 2.0, 0.1);
    assert!(place.exported("run").starts_with(&before));
}

#[test]
fn names_stay_text() {
    let names = ["<script>alert(1)</script>", "=1+1", "../up", "a,\"b\"", "chain"];
    let model = Model::build(|model| {
        for name in names {
            let x = model.scalar(name);
            model.add(-0.5 * x.square());
        }
    });
    let place = Place::new(&[]);
    let settings = Settings { chains: Some(2), draws: Some(50), ..Settings::default() };
    Job::new(&settings).store(Output::new(place.path("run"))).sample(&model.unwrap()).unwrap();
    let stored = Stored::open(place.path("run")).unwrap();
    assert_eq!(stored.variable_names(), names);
    assert!(!place.path("run/up").exists());

    stored.report(place.path("r.html"), false).unwrap();
    let page = fs::read_to_string(place.path("r.html")).unwrap();
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"));
    let header = r#".chain,draw,lp__,<script>alert(1)</script>,'=1+1,../up,"a,""b""",chain"#;
    assert_eq!(place.exported("run").lines().next(), Some(header));
    stored.export(Format::StanCsv, place.path("stan"), false).unwrap();
    assert!(fs::read_to_string(place.path("stan/chain_1.csv")).unwrap().contains(",'=1+1,"));
}
