//! Ctrl-C, SIGTERM and a hang-up, as a request to save the work and stop.

use std::io;
use std::sync::OnceLock;

use crate::os::{end_by_signal, hung_up, interrupted};

static CAUGHT: OnceLock<i32> = OnceLock::new();

/// From now on, the first signal sets [`requested`] and the second ends the program. If signals
/// cannot be caught, they keep their usual effect.
pub fn catch() {
    std::thread::spawn(|| -> io::Result<()> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            // A closing terminal may hang up twice, so only another signal counts as the second.
            let (interrupt, hang_up) = (interrupted()?, hung_up()?);
            _ = CAUGHT
                .set(tokio::select! { signal = interrupt => signal, signal = hang_up => signal });
            end_by_signal(interrupted()?.await)
        })
    });
}

/// Whether the user has asked to stop.
pub fn requested() -> bool {
    CAUGHT.get().is_some()
}

/// If a signal was caught, says so and dies of it, so that a shell's loop stops too.
pub fn obey() {
    if let Some(&signal) = CAUGHT.get() {
        super::output::note("interrupted: the same command carries on from here");
        end_by_signal(signal);
    }
}
