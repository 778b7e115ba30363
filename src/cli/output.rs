//! Answers go to standard output, and everything else to standard error. A closed pipe or terminal is no error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde::Serialize;
use tracing::Level;

use super::Status;
use crate::error::{Error, Result};
use crate::files;
use crate::text::printable;

/// The bars on the terminal, which make way for each line.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line of the command's answer. If it is lost, as on a full disk, the program ends.
pub fn say(line: impl Display) {
    let said = BARS.suspend(|| writeln!(io::stdout(), "{line}"));
    let has_no_reader = |cause: &io::Error| {
        cause.kind() == io::ErrorKind::BrokenPipe || crate::os::is_hung_up(cause)
    };
    if let Some(cause) = said.err().filter(|cause| !has_no_reader(cause)) {
        error(format_args!("cannot write to standard output: {cause}"));
        std::process::exit(Status::BadInput as i32);
    }
}

/// Prints the command's answer as JSON.
pub fn json(answer: &impl Serialize) {
    say(serde_json::to_string_pretty(answer).expect("our maps have string keys"));
}

/// Prints a line of progress or warning.
pub fn note(line: impl Display) {
    _ = BesideBars.write_all(format!("{line}\n").as_bytes());
}

/// Prints an error.
pub fn error(cause: impl Display) {
    note(format_args!("error: {}", printable(&cause.to_string())));
}

/// Prints an error, and returns the status that it calls for.
pub fn failure(cause: &Error) -> Status {
    error(cause);
    Status::called_for_by(cause)
}

/// Writes a file that the user asked for and that has been reserved, and says so.
pub fn save(path: &Path, contents: &[u8]) -> Result<()> {
    files::write(path, contents)?;
    note(format_args!("wrote {}", printable(&path.to_string_lossy())));
    Ok(())
}

/// A bar with the time left, which shows only on a terminal.
pub fn progress_bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left  {msg}");
    BARS.add(ProgressBar::new(steps).with_style(style.expect("the template is valid")))
}

/// Shows the library's events as plain lines. `WATERHOLE_LOG=debug` adds timings.
pub fn start_logging() {
    let level = std::env::var("WATERHOLE_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(Level::INFO);
    let log = tracing_subscriber::fmt()
        .with_writer(|| BesideBars)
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

/// Standard error, for whole lines.
struct BesideBars;

impl Write for BesideBars {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write(lines))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
