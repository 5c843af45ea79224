//! Every command and sampler, through the command line and through the library, at three sizes.
//!
//! The model is a Poisson regression with five predictors and twenty groups, read from a table. Nothing was
//! tuned to it. It prints one line of JSON for `benches/compare/page.py`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::ValueEnum;
use langevin::*;
use rand::prelude::*;
use rand_distr::{Poisson, StandardNormal};

const SIZES: [usize; 3] = [100, 1_000, 10_000];

const PROGRAM: &str = "
    data { int N, K; matrix[N, K] X; array[N] int site, count; }
    parameters { vector[K] beta; vector[20] effect; }
    model { beta ~ normal(0, 1); effect ~ normal(0, 0.5); count ~ poisson_log(X * beta + effect[site]); }
    generated quantities { real first = poisson_log_rng(effect[1]); }";

const MIXTURE: &str =
    r#"{"weights": [1, 2, 3], "means": [[0, 0, 9], [4, -3, 0], [-6, 1, 1]], "sds": [0.5, 1, 2]}"#;

const MODEL: &str = "m.stan --data d.csv --bind X=a,b,c,d,e";

type Work = Box<dyn Fn() -> Result<()>>;

fn model() -> Result<Model> {
    Model::from_stan_file(
        "m.stan",
        &Data::from_file("d.csv")?.with_binding("X", ["a", "b", "c", "d", "e"]),
    )
}

fn table(rows: usize) -> String {
    let mut rng = StdRng::seed_from_u64(1);
    let row = |row: usize| {
        let x: [f64; 5] = std::array::from_fn(|_| rng.sample(StandardNormal));
        let count = rng.sample(
            Poisson::new((0.3 * x[1] - 0.2 * x[2] + (row % 20) as f64 / 20.0).exp()).unwrap(),
        );
        format!("{},{},{count}\n", x.map(|x| format!("{x:.3}")).join(","), row % 20 + 1)
    };
    "a,b,c,d,e,site,count\n".to_owned() + &(0..rows).map(row).collect::<String>()
}

/// Each job's name, command line and library call. Those with no model take the size as their draws.
fn jobs(size: usize) -> Vec<(String, String, Work)> {
    let seeded = || Settings { seed: Some(1), ..Settings::default() };
    let job = move || Job::new(&seeded());
    let gpu = || Processor::open(&Hardware::new(BackendChoice::Gpu, Precision::F32));
    let cpu = || Processor::open(&Hardware::new(BackendChoice::Cpu, Precision::F32));
    let drawn = move || Job::new(&Settings { chains: Some(10 * size), ..seeded() });
    let stored = move || {
        Job::new(&Settings { draws: Some(size), ..seeded() })
            .store(Output { overwrite: true, ..Output::new("run") })
    };
    let longer = move || {
        Job::new(&Settings {
            draws: Some(Stored::open("run").map_or(0, |run| run.draws()) + size / 2),
            ..Settings::default()
        })
    };
    #[rustfmt::skip]
    let named: [(&str, String, Work); 15] = [
        ("eval", format!("eval {MODEL}"), Box::new(|| model()?.evaluate(&[0.0; 25]).map(drop))),
        ("shader", format!("shader {MODEL}"), Box::new(move || shader(&model()?, &seeded()).map(drop))),
        ("verify", format!("verify {MODEL}"), Box::new(move || verify(&model()?, &gpu()?, &seeded()).map(drop))),
        ("bench", format!("bench {MODEL} --backend cpu --precision f32 --chains 64"), Box::new(move || bench(&model()?, &[cpu()?], &[64], &seeded()).map(drop))),
        ("sample", format!("sample {MODEL} --seed 1"), Box::new(move || job().sample(&model()?).map(drop))),
        ("anneal", format!("anneal {MODEL} --seed 1"), Box::new(move || job().anneal(&model()?).map(drop))),
        ("bridge", format!("bridge {MODEL} --seed 1"), Box::new(move || job().bridge(&model()?, &Bridge::default()).map(drop))),
        ("rare", format!("rare {MODEL} --seed 1 --event beta[1]>{}", 4.0 / (size as f64).sqrt()), Box::new(move || job().rare(&model()?, &format!("beta[1]>{}", 4.0 / (size as f64).sqrt()).parse()?).map(drop))),
        ("diffuse", format!("diffuse s.json --seed 1 --chains {}", 10 * size), Box::new(move || drawn().diffuse(&Score::from_file("s.json", &Data::default())?, &Diffusion::default()).map(drop))),
        ("sample --output", format!("sample normal:dim=25 --seed 1 --draws {size} --output run --overwrite"), Box::new(move || stored().sample(&Model::from_target("normal:dim=25")?).map(drop))),
        ("summary", "summary run".into(), Box::new(|| Stored::open("run")?.summary().map(drop))),
        ("report", "report run --output r.html --overwrite".into(), Box::new(|| Stored::open("run")?.report("r.html", true).map(drop))),
        ("export", "export run --output r.csv --overwrite".into(), Box::new(|| Stored::open("run")?.export(Format::Csv, "r.csv", true))),
        ("export --format stan-csv", "export run --format stan-csv --output stan --overwrite".into(), Box::new(|| Stored::open("run")?.export(Format::StanCsv, "stan", true))),
        ("resume", format!("resume run --model normal:dim=25 --draws {}", size + size / 2), Box::new(move || longer().resume(&Model::from_target("normal:dim=25")?, "run").map(drop))),
    ];
    let mut jobs = Vec::from(named.map(|(name, line, work)| (name.to_owned(), line, work)));
    for &sampler in &Sampler::value_variants()[1..] {
        let name = sampler.to_possible_value().unwrap().get_name().to_owned();
        let term =
            matches!(sampler, Sampler::Proximal | Sampler::Myula).then_some("l1:beta,weight=1");
        let flag = term.map_or(String::new(), |term| format!(" --prox {term}"));
        let settings = Settings {
            sampler,
            draws: Some(200),
            prox: Vec::from_iter(term.map(|term| term.parse().unwrap())),
            ..seeded()
        };
        let line = format!("sample {MODEL} --seed 1 --draws 200 --sampler {name}{flag}");
        jobs.push((
            format!("--sampler {name}"),
            line,
            Box::new(move || sample(&model()?, &settings).map(drop)),
        ));
    }
    jobs
}

fn main() {
    let folder = tempfile::tempdir_in(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let mut rows = Vec::new();
    for size in SIZES {
        for (name, text) in [("m.stan", PROGRAM), ("s.json", MIXTURE), ("d.csv", &table(size))] {
            std::fs::write(name, text).unwrap();
        }
        for (name, line, work) in jobs(size) {
            let (start, mut command) =
                (Instant::now(), Command::new(env!("CARGO_BIN_EXE_langevin")));
            let done = command.args(line.split(' ')).stdout(Stdio::null()).output().unwrap();
            assert!(
                matches!(done.status.code(), Some(0 | 3)),
                "{line}: {}",
                String::from_utf8_lossy(&done.stderr)
            );
            let (command, start) = (start.elapsed().as_secs_f64(), Instant::now());
            work().unwrap();
            let library = start.elapsed().as_secs_f64();
            rows.push(serde_json::json!({ "job": name, "size": size, "command": command, "library": library, "status": done.status.code() }));
        }
    }
    println!("{}", serde_json::json!({ "rows": rows }));
}
