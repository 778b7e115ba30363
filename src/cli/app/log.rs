//! `stderr.txt`, which the client sends to the project inside XML, unescaped, for a public page.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use tracing::Level;

use super::flags::Verbosity;
use crate::boinc::app::slot;

static LOG: OnceLock<Log> = OnceLock::new();

struct Log {
    file: File,
    /// A client's standard error is the same file, and benchMT's is a pipe that no one reads.
    echo: bool,
}

/// Sends all lines, the library's events and any panic to the file from now on.
pub fn start(verbosity: Verbosity) {
    if let Ok(file) = File::options().append(true).create(true).open(slot::LOG) {
        _ = LOG.set(Log { file, echo: !Path::new(slot::INIT_DATA).exists() });
    }
    let level = if verbosity == Verbosity::Timings { Level::DEBUG } else { Level::INFO };
    let events = tracing_subscriber::fmt().with_writer(|| Events).with_max_level(level);
    events.with_target(false).with_level(false).without_time().init();
    std::panic::set_hook(Box::new(|panic| line(plain(panic))));
}

/// Logs text of our own making.
pub fn line(text: impl Display) {
    let (text, log) = (format!("{text}\n"), LOG.get());
    let logged = log.is_some_and(|log| (&log.file).write_all(text.as_bytes()).is_ok() && !log.echo);
    if !logged {
        _ = io::stderr().write_all(text.as_bytes());
    }
}

/// Text that may quote a file or a path, as one line of ASCII with no tags.
///
/// It loses the word by which validators know an overflow.
pub fn plain(text: impl Display) -> String {
    let tame = |character| match character {
        '<' => '[',
        '>' => ']',
        '\n' => ' ',
        ' '..='~' => character,
        _ => '?',
    };
    let text = text.to_string().replace("result_overflow", "result-overflow");
    text.trim_end().chars().map(tame).collect()
}

/// Takes each event in one write.
struct Events;

impl Write for Events {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        line(plain(String::from_utf8_lossy(event)));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quoted_text_cannot_break_the_page_or_fake_an_overflow() {
        let plain = super::plain("<b>é]]>\nresult_overflow\u{1b}\n");
        assert_eq!(plain, "[b]?]]] result-overflow?");
    }
}
