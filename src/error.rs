//! The one error type.

use std::fmt::Display;
use std::path::Path;

/// What went wrong, in the classes that a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be opened or read.
    Read,
    /// A file could not be created or written.
    Write,
    /// A work unit's header is missing, malformed or asks for an impossible search.
    Header,
    /// A work unit has no complete `<data>` element.
    MissingData,
    /// A work unit's samples are damaged, too few or constant.
    Payload,
    /// Any other input or setting is unusable.
    Input,
    /// The backend cannot be opened or has run out of memory.
    Unavailable,
    /// The backend failed, or its output failed a check twice.
    Fault,
    /// The caller asked to stop.
    Stopped,
    /// The GPU was reset or has failed for good, and this process cannot use it again.
    DeviceLost,
    /// A file comes from a later release, with a format or a method that this one lacks.
    TooNew,
    /// A piece asks for the method of an earlier release, which this one has replaced.
    TooOld,
}

/// An error whose message names the cause, ready to show to a user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl ErrorKind {
    pub(crate) fn because(self, cause: impl Display) -> Error {
        Error { kind: self, message: cause.to_string() }
    }
}

impl Error {
    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn stopped() -> Self {
        ErrorKind::Stopped.because("stopped before the end")
    }

    /// Says what the error is about, ahead of the cause.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        self.kind.because(format_args!("{subject}: {}", self.message))
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.about(crate::text::printable(&path.to_string_lossy()))
    }
}
