//! The ways in which an episode ends, and how each is told to the client.

use std::time::Duration;

use super::log;
use super::stock::{self, Failure};
use crate::boinc::GpuClass;
use crate::boinc::app::{Control, Stop, slot};
use crate::error::{Error, ErrorKind};
use crate::os::end_by_signal;

const ABORTED: i32 = 194;
const RETRY: Duration = Duration::from_secs(300);
/// The client gives a task up after 100 postponements. This leaves a volunteer four days to upgrade.
const UPGRADE_RETRY: Duration = Duration::from_secs(3600);

pub enum Ending {
    /// The task is over, with this exit code.
    Finished(i32),
    /// The task was told to stop.
    Stopped(Stop),
    /// Something that may pass is in the way.
    Postponed(Duration, String),
}

impl Ending {
    pub fn slot_taken() -> Self {
        Self::Postponed(2 * RETRY, "Another process is using this task's folder".into())
    }

    /// An error that may pass postpones the task, since any exit code but 0 would end it for good.
    pub fn of_error(
        error: &Error,
        failure: Failure,
        control: &Control,
        gpu: Option<GpuClass>,
    ) -> Self {
        let postpone =
            |advice: &str| Self::Postponed(RETRY, format!("{advice}{}", log::plain(error)));
        match (error.kind(), control.stop_reason()) {
            (ErrorKind::Stopped, Some(stop)) => Self::Stopped(stop),
            (ErrorKind::Unavailable | ErrorKind::Fault | ErrorKind::DeviceLost, _) => match gpu {
                Some(maker) => postpone(&format!(
                    "No usable {maker} GPU (check the driver, free memory and overclocking): "
                )),
                None => postpone(""),
            },
            (ErrorKind::Write, _) if control.has_client() => postpone("Is the disk full? "),
            (ErrorKind::TooNew, _) => Self::Postponed(
                UPGRADE_RETRY,
                format!(
                    "Please upgrade waterhole, and run `waterhole boinc install` again: {}",
                    log::plain(error)
                ),
            ),
            _ => {
                failure.log(error);
                Self::Finished(failure.0)
            }
        }
    }

    /// Leaves the marks that the client reads, and gives the exit code.
    ///
    /// If a mark cannot be written, a client takes exit code 0 as a plain request to restart.
    pub fn announce(&self, control: &Control, will_be_retried: bool) -> i32 {
        control.report();
        let (marked, code) = match *self {
            Self::Finished(code) => {
                stock::log_finish(code);
                (slot::mark_finished(code), code)
            }
            Self::Postponed(delay, ref reason) => {
                log::line(reason);
                (slot::mark_postponed(delay, reason), if will_be_retried { 0 } else { 1 })
            }
            Self::Stopped(stop) => {
                log::line(match stop {
                    Stop::Quit => "Stopped by the client.",
                    Stop::Abort => "Aborted by the client.",
                    Stop::Orphaned => "Stopped: the client is gone.",
                    Stop::Signal(_) => "Stopped by a signal.",
                });
                (Ok(()), if stop == Stop::Abort { ABORTED } else { 0 })
            }
        };
        if let Err(cause) = marked {
            log::line(log::plain(cause));
        }
        code
    }

    /// Ends the process with `exit`, or by the signal that stopped it.
    pub fn leave(&self, code: i32, exit: fn(i32) -> !) -> ! {
        match *self {
            Self::Stopped(Stop::Signal(signal)) => end_by_signal(signal),
            _ => exit(code),
        }
    }
}
