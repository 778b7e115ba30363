//! Where the search and the watching thread meet: orders go one way, and progress the other.

use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::channels::Channels;
use super::gauge::Gauge;
use super::{InitData, system};
use crate::os;

/// Why a task stops before its end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// The client will start it again later.
    Quit,
    /// The client has given it up.
    Abort,
    /// The client has died.
    Orphaned,
    /// The process got this signal.
    Signal(i32),
}

/// The state of a task, and the client's view of it.
pub struct Control {
    pub(super) channels: Option<Channels>,
    earlier_cpu_s: f64,
    fractions: Range<f64>,
    state: Mutex<State>,
    changed: Condvar,
    writing: Mutex<()>,
}

#[derive(Default)]
struct State {
    suspended: bool,
    stop: Option<Stop>,
    gauge: Gauge,
    /// This process's time at its last checkpoint.
    checkpoint_cpu_s: f64,
}

impl Control {
    /// Attaches to the client's memory, or stands alone if there is none.
    pub fn attach(init: &InitData) -> Self {
        let memory = system::attach(init).unwrap_or_else(|cause| {
            tracing::warn!("Can't set up shared mem: {cause}. Will run in standalone mode.");
            None
        });
        Self::new(init, memory.map(Channels::new))
    }

    pub(super) fn new(init: &InitData, channels: Option<Channels>) -> Self {
        Self {
            channels,
            earlier_cpu_s: init.earlier_cpu_s,
            fractions: init.fractions.clone(),
            state: Mutex::default(),
            changed: Condvar::new(),
            writing: Mutex::default(),
        }
    }

    /// Whether a client runs this task.
    pub fn has_client(&self) -> bool {
        self.channels.is_some()
    }

    /// The first reason to stop, if there has been one.
    pub fn stop_reason(&self) -> Option<Stop> {
        self.state().stop
    }

    /// Tells the client where the task stands, over any status that it has not yet read.
    pub fn report(&self) {
        let Some(channels) = self.channels else { return };
        // The lock is held while sending, since both threads report.
        let mut state = self.state();
        let cpu_s = os::cpu_time().as_secs_f64();
        let fraction = state.gauge.read(cpu_s);
        let Range { start, end } = self.fractions;
        channels.status.send(&format!(
            "<current_cpu_time>{:.6}</current_cpu_time>\n\
             <checkpoint_cpu_time>{:.6}</checkpoint_cpu_time>\n\
             <fraction_done>{:.6}</fraction_done>\n",
            self.earlier_cpu_s + cpu_s,
            self.earlier_cpu_s + state.checkpoint_cpu_s,
            start + fraction * (end - start)
        ));
    }

    /// Blocks while the task is suspended, and says whether it should go on.
    pub(super) fn proceed(&self) -> bool {
        let paused = |state: &mut State| state.suspended && state.stop.is_none();
        let state = self.changed.wait_while(self.state(), paused);
        state.unwrap_or_else(PoisonError::into_inner).stop.is_none()
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.state().suspended
    }

    pub(super) fn set_suspended(&self, suspended: bool) {
        self.state().suspended = suspended;
        self.changed.notify_all();
    }

    pub(super) fn stop(&self, reason: Stop) {
        self.state().stop.get_or_insert(reason);
        self.changed.notify_all();
    }

    /// The share that is done, as the client is told it.
    pub(super) fn fraction(&self) -> f64 {
        self.state().gauge.read(os::cpu_time().as_secs_f64())
    }

    pub(super) fn set_fraction(&self, fraction: f64) {
        self.state().gauge.set(os::cpu_time().as_secs_f64(), fraction);
    }

    /// The client learns of a checkpoint from the change in its time.
    pub(super) fn note_checkpoint(&self) {
        self.state().checkpoint_cpu_s = os::cpu_time().as_secs_f64();
    }

    /// Keeps the other thread from writing a file or ending the process, until it is dropped.
    pub(super) fn hold(&self) -> MutexGuard<'_, ()> {
        self.writing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
