//! The errors of a recording that cannot be read or used.

use std::fmt::Display;
use std::io;

use crate::error::{Error, ErrorKind};
use crate::text::printable;

/// Shows the warnings that may explain an error, since nothing will get to show them after it.
pub fn explained(error: Error, warnings: &[String]) -> Error {
    warnings.iter().for_each(|warning| tracing::warn!("warning: {}", printable(warning)));
    error
}

pub fn unusable(cause: impl Display) -> Error {
    ErrorKind::Input.because(cause)
}

/// Readers ask for an exact number of bytes only where the file had them when it was opened.
pub fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => ErrorKind::Read.because(
            "the file has shrunk since it was opened: another program is changing or replacing it",
        ),
        _ => ErrorKind::Read.because(cause),
    }
}
