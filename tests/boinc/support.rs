//! Units, their right results, and waiting without fixed sleeps.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Child;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use waterhole::{Analyser, BackendKind, Options, WorkUnit};

use crate::common::repo;

/// A unit's file, and the result that the library gives for it.
pub struct Case {
    pub unit: String,
    pub result: String,
}

pub static DRIFT_SCAN: LazyLock<Case> = LazyLock::new(|| Case::new(sample("drift-scan")));
pub static TRACKING: LazyLock<Case> = LazyLock::new(|| Case::new(sample("tracking")));

/// The drift scan, which ends at the 16th of its 20 signals.
pub static OVERFLOW: LazyLock<Case> = LazyLock::new(|| {
    Case::new(sample("drift-scan").replace("<max_signals>30<", "<max_signals>16<"))
});

impl Case {
    fn new(unit: String) -> Self {
        let mut options = Options::default();
        options.backend = BackendKind::Cpu;
        let parsed = WorkUnit::parse(unit.as_bytes()).unwrap();
        let analysis = Analyser::new(&options).unwrap().analyse(&parsed).unwrap();
        Self { unit, result: analysis.to_result(&parsed) }
    }
}

pub fn sample(name: &str) -> String {
    read(repo(&format!("wu-samples/{name}.wu")))
}

/// A file that an earlier release wrote.
pub fn stored(name: &str) -> Vec<u8> {
    fs::read(repo("tests/boinc/data").join(name)).unwrap()
}

/// A file's text, which is empty if there is no file.
pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

/// The text inside the first element of a name.
pub fn inside<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0)
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// Polls until there is a value. The deadline only keeps a failure from hanging.
#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Waits until a process lives on but uses next to no processor time.
pub fn wait_until_idle(pid: u32) {
    let ticks = || {
        let stat = read(format!("/proc/{pid}/stat"));
        let fields: Vec<_> = stat.rsplit_once(") ").expect("it lives").1.split(' ').collect();
        assert_ne!(fields[0], "Z", "it ended instead of pausing");
        fields[11..13].iter().map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>()
    };
    wait_until("the app to pause", || {
        let before = ticks();
        std::thread::sleep(Duration::from_secs(1));
        ticks() - before <= 1
    });
}

/// A child that does not outlive a failed test.
pub struct Process(pub Child);

impl Process {
    pub fn wait(&mut self) -> std::process::ExitStatus {
        wait_for("the process to end", || self.0.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
