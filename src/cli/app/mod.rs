//! `waterhole` with no subcommand: the BOINC app, and a drop-in for the stock one.

mod ending;
mod flags;
mod log;
mod placement;
mod stock;

use std::path::Path;
use std::process::exit;
use std::sync::Arc;

pub use flags::{Flags, USAGE};

use super::output;
use crate::boinc::app::slot::{self, Lock};
use crate::boinc::app::{Control, InitData, Placement, Task, watch};
use crate::error::{Error, ErrorKind, Result};
use crate::os::exit_at_once;
use ending::Ending;
use stock::Failure;

/// Runs the app and exits, unless the arguments are for the subcommands' parser.
///
/// # Safety
///
/// No other thread may be running, since this sets the environment.
pub unsafe fn run_if_called() {
    let words = std::env::args_os().skip(1);
    let words: Vec<_> = words.map(|word| word.to_string_lossy().into_owned()).collect();
    if !words.first().is_none_or(|first| Flags::may_start_with(first)) {
        return;
    }
    let flags = read_flags(&words);
    log::start(flags.verbosity);
    stock::log_banner();
    let init = InitData::read();
    let control = Arc::new(Control::attach(&init));
    let placement = placement::choose(&flags, &init, control.has_client());
    if let Ok(placement) = &placement {
        // SAFETY: the caller's promise, and nothing above starts a thread.
        unsafe { placement::cache_kernels(&placement.options) };
    }

    let episode = Episode { flags, init, control, placement };
    let mut lock = None;
    let ending = episode.run(&mut lock);
    let will_be_retried = episode.control.has_client() || episode.init.assignment.is_some();
    let code = ending.announce(&episode.control, will_be_retried);
    drop(lock);
    ending.leave(code, exit)
}

/// Exits if the flags or the folder leave nothing to search. No file is made outside a slot.
fn read_flags(words: &[String]) -> Flags {
    let has = |name| Path::new(name).symlink_metadata().is_ok();
    match Flags::parse(words.iter().map(String::as_str)) {
        Ok(flags) if flags.version => {
            output::say(stock::version());
            exit(0)
        }
        Ok(flags) if has(slot::WORK_UNIT) || has(slot::INIT_DATA) => flags,
        Ok(_) => {
            Failure::CANNOT_OPEN.log("This folder has no work_unit.sah. Try `waterhole --help`.");
            exit(Failure::CANNOT_OPEN.0)
        }
        Err(cause) => {
            if has(slot::INIT_DATA) {
                log::start(Default::default());
            }
            log::line(format_args!("bad arg: {}\n{USAGE}", log::plain(cause)));
            exit(1)
        }
    }
}

/// One process's share of a task.
struct Episode {
    flags: Flags,
    init: InitData,
    control: Arc<Control>,
    placement: Result<Placement>,
}

impl Episode {
    /// The lock is handed out, to be held until the ending has been announced.
    fn run(&self, lock: &mut Option<Lock>) -> Ending {
        let task = match self.open(lock) {
            Ok(Some(task)) => task,
            Ok(None) => return Ending::slot_taken(),
            Err(error) if error.kind() == ErrorKind::Write => {
                return self.failed(&error, Failure::CANNOT_CREATE);
            }
            Err(error) => return self.failed(&error, Failure::of(&error)),
        };
        stock::log_start(&task);
        let period = self.flags.checkpoint_period.unwrap_or(self.init.checkpoint_period);
        match task.run(&self.control, period) {
            Ok(finished) => {
                stock::log_end(&finished, self.flags.verbosity);
                Ending::Finished(0)
            }
            Err(error) => self.failed(&error, Failure::of(&error)),
        }
    }

    fn open(&self, lock: &mut Option<Lock>) -> Result<Option<Task>> {
        let control = Arc::clone(&self.control);
        let leave = move |stop| {
            let ending = Ending::Stopped(stop);
            ending.leave(ending.announce(&control, true), exit_at_once)
        };
        watch(Arc::clone(&self.control), &self.init, leave).map_err(|cause| {
            ErrorKind::Unavailable.because(format_args!("cannot start a thread: {cause}"))
        })?;
        *lock = Lock::take(&self.control)?;
        lock.as_ref().map(|_| Task::open(&self.placement.clone()?)).transpose()
    }

    fn failed(&self, error: &Error, failure: Failure) -> Ending {
        let gpu = self.placement.as_ref().ok().and_then(|placement| placement.gpu);
        Ending::of_error(error, failure, &self.control, gpu)
    }
}
