//! The devices of a batch, and what becomes of a unit whose device fails.

use std::sync::{Mutex, MutexGuard};

use super::Numbered;
use super::steps::Ready;
use crate::multibeam::analyser::Analyser;

/// What the workers know of each other.
pub struct DevicePool(Mutex<State>);

struct State {
    /// The workers that will ask for another unit.
    working: usize,
    /// The devices of workers that have run out of units.
    idle: Vec<Analyser>,
    /// Units whose device has failed, which wait for another worker.
    stranded: Vec<Numbered<Box<Ready>>>,
}

/// Who carries on with a unit whose device has failed.
pub enum Relief {
    /// Another worker will, and this one should leave.
    Worker,
    /// This worker, on a device that was idle.
    Device(Analyser, Box<Ready>),
    /// No other device is left.
    None(Box<Ready>),
}

impl DevicePool {
    pub fn new(working: usize) -> Self {
        Self(Mutex::new(State { working, idle: Vec::new(), stranded: Vec::new() }))
    }

    /// A unit that has had its device fail, which goes before any new one.
    pub fn stranded(&self) -> Option<Numbered<Box<Ready>>> {
        self.state().stranded.pop()
    }

    /// Ends a worker that has no new unit, unless a stranded one has turned up for its device.
    pub fn retire(&self, analyser: Analyser) -> Option<Analyser> {
        let mut state = self.state();
        if !state.stranded.is_empty() {
            return Some(analyser);
        }
        state.working -= 1;
        state.idle.push(analyser);
        None
    }

    /// Finds a unit another device.
    pub fn relieve(&self, index: usize, unit: Box<Ready>) -> Relief {
        let mut state = self.state();
        if let Some(analyser) = state.idle.pop() {
            Relief::Device(analyser, unit)
        } else if state.working > 1 {
            state.working -= 1;
            state.stranded.push((index, unit));
            Relief::Worker
        } else {
            Relief::None(unit)
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no holder of the lock panics")
    }
}
