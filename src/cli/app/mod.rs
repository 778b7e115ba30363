//! `waterhole` with no subcommand: the BOINC app, and a drop-in for the stock one.

mod ending;
mod flags;
mod log;
mod placement;
mod stock;

use std::ffi::OsString;
use std::path::Path;
use std::process::exit;
use std::sync::Arc;

pub use flags::{Flags, USAGE};

use super::output;
use crate::boinc::app::{Control, InitData, Lock, Placement, SurveyTask, Task, slot, watch};
use crate::boinc::bundle;
use crate::error::{Error, ErrorKind, Result};
use crate::os::exit_at_once;
use crate::sciences::with_science;
use crate::survey::Science;
use ending::Ending;
use stock::Failure;

/// Runs the app and exits, unless the arguments are for the subcommands' parser.
///
/// # Safety
///
/// No other thread may be running, since this sets the environment.
pub unsafe fn run_if_called(words: &[OsString]) {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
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
        match self.settle_in(lock) {
            Err(error) => self.failed_to_open(&error),
            Ok(None) => Ending::slot_taken(),
            Ok(Some(placement)) if bundle::is_bundle(&slot::input()) => {
                with_science!(bundle::search_name(&slot::input()), S => {
                    self.carry_out(SurveyTask::<S>::open(&placement), Self::search_bundle)
                })
            }
            Ok(Some(placement)) => self.carry_out(Task::open(&placement), Self::search_unit),
        }
    }

    fn carry_out<T>(&self, task: Result<T>, search: fn(&Self, T) -> Result<()>) -> Ending {
        match task.map(|task| search(self, task)) {
            Err(error) => self.failed_to_open(&error),
            Ok(Err(error)) => self.failed(&error, Failure::of(&error)),
            Ok(Ok(())) => Ending::Finished(0),
        }
    }

    fn search_unit(&self, task: Task) -> Result<()> {
        stock::log_start(&task);
        let period = self.flags.checkpoint_period.unwrap_or(self.init.checkpoint_period);
        stock::log_end(&task.run(&self.control, period)?, self.flags.verbosity);
        Ok(())
    }

    fn search_bundle<S: Science>(&self, task: SurveyTask<S>) -> Result<()> {
        log::line(format_args!("Searching on {}", log::plain(&task.searcher)));
        task.resumed_at().inspect(|&fraction| stock::log_restart(fraction));
        log::line(log::plain(task.run(&self.control)?.sentence()));
        Ok(())
    }

    /// Starts to listen to the client, and takes the slot. `None` if another process keeps it.
    fn settle_in(&self, lock: &mut Option<Lock>) -> Result<Option<Placement>> {
        let control = Arc::clone(&self.control);
        let leave = move |stop| {
            let ending = Ending::Stopped(stop);
            ending.leave(ending.announce(&control, true), exit_at_once)
        };
        watch(Arc::clone(&self.control), &self.init, leave).map_err(|cause| {
            ErrorKind::Unavailable.because(format_args!("cannot start a thread: {cause}"))
        })?;
        *lock = Lock::take(&self.control)?;
        lock.as_ref().map(|_| self.placement.clone()).transpose()
    }

    fn failed_to_open(&self, error: &Error) -> Ending {
        let cannot_create = error.kind() == ErrorKind::Write;
        self.failed(error, if cannot_create { Failure::CANNOT_CREATE } else { Failure::of(error) })
    }

    fn failed(&self, error: &Error, failure: Failure) -> Ending {
        let gpu = self.placement.as_ref().ok().and_then(|placement| placement.gpu);
        Ending::of_error(error, failure, &self.control, gpu)
    }
}
