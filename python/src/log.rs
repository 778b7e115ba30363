//! The warnings of one call, which wait here for Python's `warnings`.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};

use tracing::{Dispatch, Level};

struct Lines(Sender<String>);

impl io::Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line).trim().trim_start_matches("warning: ").to_owned();
        // A call that was interrupted has nobody to listen.
        _ = self.0.send(text);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A log, and the end at which its lines come out.
pub fn new() -> (Dispatch, Receiver<String>) {
    let (sender, lines) = mpsc::channel();
    let log = tracing_subscriber::fmt().with_writer(move || Lines(sender.clone()));
    let log = log.with_max_level(Level::WARN).with_target(false).with_level(false).without_time();
    (log.finish().into(), lines)
}
