//! Standard error, and Ctrl-C.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use indicatif::{ProgressBar, ProgressStyle};
use langevin::{Cancel, Progress};
use log::{Level, LevelFilter, Log, Metadata, Record};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::INTERRUPTED;

/// It draws only on a terminal.
static BAR: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::no_length);

/// Whether a signal ends the process at once, and whether one has come.
static IS_ABRUPT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("langevin")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let prefix = if record.level() == Level::Warn { "warning: " } else { "" };
            BAR.suspend(|| say(format!("{prefix}{}", record.args())));
        }
    }

    fn flush(&self) {}
}

/// Shows the library's log, and gives an interruption its status.
pub fn take_over() {
    log::set_logger(&Stderr).expect("there is no other logger");
    log::set_max_level(LevelFilter::Info);
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, INTERRUPTED.into(), IS_ABRUPT.clone())
            .and_then(|_| flag::register(signal, IS_ABRUPT.clone()))
            .and_then(|_| flag::register(signal, HAS_COME.clone()))
            .expect("these signals can be caught");
    }
}

/// From now on the first signal only sets this flag, so that the run can make a checkpoint.
pub fn defer_interruption() -> Cancel {
    IS_ABRUPT.store(false, Ordering::Relaxed);
    HAS_COME.clone().into()
}

/// Shows a line. A log that is full or closed must not end the run.
pub fn say(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}

/// Shows a note, unless it has been shown.
pub fn note(text: &str) {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SHOWN.lock().is_ok_and(|mut shown| shown.insert(text.into())) {
        say(format!("note: {text}"));
    }
}

pub fn show(progress: Progress) {
    let (template, done, planned) = match progress {
        Progress::WarmUp(steps) => ("{pos} steps, {elapsed}", steps, 0),
        Progress::Sampling(done, planned) => {
            ("sampling {wide_bar} {pos}/{len}, {elapsed}", done, planned)
        }
    };
    if BAR.length() != Some(planned as u64) {
        BAR.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        BAR.set_length(planned as u64);
    }
    BAR.set_position(done as u64);
}

pub fn clear() {
    BAR.finish_and_clear();
}
