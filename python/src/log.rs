//! The library's warnings, which wait here for Python's `warnings`.

use std::io;
use std::sync::{Mutex, Once};

use tracing::Level;

/// A search's threads do not know whose they are, so of calls that run side by side the first to end gets them.
static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Line;

impl io::Write for Line {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line).trim().trim_start_matches("warning: ").to_owned();
        LINES.lock().expect("no holder of the lock panics").push(text);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let log = tracing_subscriber::fmt().with_writer(|| Line).with_max_level(Level::WARN);
        log.with_target(false).with_level(false).without_time().init();
    });
}

pub fn take() -> Vec<String> {
    std::mem::take(&mut LINES.lock().expect("no holder of the lock panics"))
}
