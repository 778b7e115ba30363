//! The exit codes of the subcommands.

use crate::error::{Error, ErrorKind};

/// How a subcommand ended, from best to worst. The value is its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Success = 0,
    CheckFailed = 1,
    BadInput = 2,
    /// Only for the hooks of a BOINC server.
    TryLater = 3,
}

impl Status {
    pub fn of_check(passed: bool) -> Self {
        if passed { Self::Success } else { Self::CheckFailed }
    }

    pub fn called_for_by(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Fault | ErrorKind::DeviceLost => Self::CheckFailed,
            _ => Self::BadInput,
        }
    }
}
