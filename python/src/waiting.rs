//! Running a call on a thread of its own, while Python's thread looks out for Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tracing::{Dispatch, dispatcher};
use waterhole::cli::calls::{Answer, Call};

const PERIOD: Duration = Duration::from_millis(50);
/// A call that was asked to stop is waited for so long. One that is in a long step then ends by itself.
const GRACE: Duration = Duration::from_millis(500);
/// The size of a main thread's stack, which the program's own calls have.
const STACK_BYTES: usize = 8 << 20;

/// The outer error is an exception of a signal's handler or of `watch`, or else stands for a panic.
pub fn wait_for(
    py: Python,
    call: Call,
    log: Dispatch,
    watch: &Bound<PyAny>,
) -> PyResult<waterhole::Result<Answer>> {
    let (stop, share) = (Arc::clone(&call.stop), Arc::new(AtomicU64::new(0)));
    let (sender, mut receiver) = mpsc::channel();
    let told = Arc::clone(&share);
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _log = dispatcher::set_default(&log);
        _ = sender.send(call.run(&|share| told.store(share.to_bits(), Ordering::Relaxed)));
    })?;
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    loop {
        match wait(PERIOD) {
            Ok(answer) => return Ok(answer),
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let share = f64::from_bits(share.load(Ordering::Relaxed));
        if let Err(exception) = py.check_signals().and_then(|()| watch.call1((share,))) {
            stop.store(true, Ordering::Relaxed);
            _ = wait(GRACE);
            return Err(exception);
        }
    }
    let panic = worker.join().expect_err("only a panic drops the sender unused");
    let cause = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    Err(PyRuntimeError::new_err(format!(
        "a fault in waterhole itself: {}",
        cause.unwrap_or("a panic")
    )))
}
