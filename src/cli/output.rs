//! Answers go to standard output, and everything else to standard error. A closed pipe is no error.

use std::fmt::Display;
use std::io::{self, Write};

use tracing::Level;

/// Prints a line of the command's answer.
pub fn say(line: impl Display) {
    _ = writeln!(io::stdout(), "{line}");
}

/// Prints a line of progress or warning.
pub fn note(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Shows the library's events as plain lines. `WATERHOLE_LOG=debug` adds timings.
pub fn start_logging() {
    let level = std::env::var("WATERHOLE_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(Level::INFO);
    let log = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
        .with_target(false)
        .with_level(false);
    let log = log.log_internal_errors(false);
    if level > Level::INFO {
        log.with_timer(tracing_subscriber::fmt::time::uptime()).init()
    } else {
        log.without_time().init()
    }
}
