//! Runs that are killed, interrupted or starved of disk lose nothing.

use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use langevin::Stored;
use rand::prelude::*;

use crate::Place;

/// Its length is its own, and its warm-up is a good part of its time.
const SAMPLE: &str = "sample MODELS/garch.stan --data MODELS/garch.json --seed 1 --checkpoint-seconds 0.01 --min-ess 20000";
const RESUME: &str = "resume run --checkpoint-seconds 0.01";
const ENDLESS: &str =
    "sample banana --seed 1 --draws 1000000 --thin 100 --checkpoint-seconds 0.05 --output run";

fn start(place: &Place, line: &str) -> Child {
    place.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn stored_draws(place: &Place) -> Option<usize> {
    place.path("run/zarr.json").exists().then(|| Stored::open(place.path("run")).unwrap().draws())
}

fn wait_for_draws(place: &Place, least: usize) {
    while stored_draws(place).is_none_or(|draws| draws < least) {
        sleep(Duration::from_millis(10));
    }
}

#[test]
fn fifty_kills_lose_nothing() {
    let (place, mut rng, started) = (Place::new(&[]), StdRng::seed_from_u64(1), Instant::now());
    assert_eq!(place.run(&format!("{SAMPLE} --output whole")).status, 0);
    let (length, whole) = (started.elapsed(), place.exported("whole"));
    let (mut kills, mut in_warm_up, mut in_sampling) = (0, 0, 0);
    while kills < 50 || in_warm_up < 5 || in_sampling < 20 {
        let mut before = 0;
        loop {
            let first = format!("{SAMPLE} --output run --overwrite");
            let mut child =
                start(&place, if stored_draws(&place).is_some() { RESUME } else { &first });
            sleep(length.mul_f64(rng.random::<f64>().powi(2)));
            child.kill().unwrap();
            if let Some(status) = child.wait().unwrap().code() {
                assert_eq!(status, 0);
                break;
            }
            let now = stored_draws(&place);
            assert!(now.unwrap_or(0) >= before);
            before = now.unwrap_or(0);
            assert!(before == 0 || whole.starts_with(&place.exported("run")));
            kills += 1;
            in_warm_up += usize::from(now == Some(0));
            in_sampling += usize::from(before > 0);
        }
        assert!(place.exported("run") == whole);
        std::fs::remove_dir_all(place.path("run")).unwrap();
    }
}

#[test]
fn ctrl_c_ends_with_130_and_a_second_writer_is_refused() {
    let place = Place::new(&[]);
    let mut child = start(&place, ENDLESS);
    wait_for_draws(&place, 1);
    [RESUME, &format!("{ENDLESS} --overwrite")]
        .iter()
        .for_each(|line| place.refuses(line, "another process"));
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(place.run("summary run --json").json(3)["problems"].to_string().contains("resume"));

    let draws = stored_draws(&place).unwrap() + 100;
    assert_eq!(place.run(&format!("resume run --draws {draws}")).status, 0);
    place.run(&ENDLESS.replace("1000000", &draws.to_string()).replace("run", "whole"));
    assert!(place.exported("run") == place.exported("whole"));
}

/// A limit on the size of files fails a write part-way, as a full disk does.
#[test]
fn a_full_disk_ends_with_1() {
    let place = Place::new(&[]);
    place.run("sample normal:dim=9 --seed 1 --draws 1000 --output whole");
    place.run("sample normal:dim=9 --seed 1 --draws 300 --output run");
    let done = place.run_after("trap '' XFSZ; ulimit -f 400", "resume run --draws 1000");
    assert!(done.status == 1 && done.stderr.contains("could not be written"), "{}", done.stderr);
    assert_eq!(place.run("summary run --json").json(3)["draws"], 300);
    assert_eq!(place.run("resume run").status, 0);
    assert!(place.exported("run") == place.exported("whole"));
}

#[test]
fn a_killed_population_runs_again() {
    let (place, line) =
        (Place::new(&[]), "rare MODELS/tail.stan --event s>4 --seed 1 --chains 4000 --output");
    let mut child = start(&place, &format!("{line} run"));
    wait_for_draws(&place, 0);
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(place.run("resume run").status, 0);
    place.run(&format!("{line} whole"));
    assert!(place.exported("run") == place.exported("whole"));
}
