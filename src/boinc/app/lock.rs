//! Keeping a second process out of the slot.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::control::Control;
use super::slot::{FINISHED, TEMPORARY_EXIT};
use super::system;
use crate::error::{Error, ErrorKind, Result};
use crate::files;

const LOCK: &str = "boinc_lockfile";

/// The right to work in the slot, until it is dropped.
pub struct Lock {
    file: Option<File>,
}

impl Lock {
    /// Takes the lock and clears the marks of earlier endings. `None` if another process keeps it.
    pub fn take(control: &Control) -> Result<Option<Self>> {
        const PATIENCE: Duration = Duration::from_secs(35);
        const RETRY: Duration = Duration::from_millis(100);
        let failed = |cause| ErrorKind::Write.because(format_args!("cannot lock {LOCK}: {cause}"));
        for attempt in 0..=PATIENCE.as_millis() / RETRY.as_millis() {
            if let Some(file) = system::try_lock(Path::new(LOCK)).map_err(failed)? {
                let lock = Self { file: Some(file) };
                files::remove(FINISHED.as_ref())?;
                files::remove(TEMPORARY_EXIT.as_ref())?;
                return Ok(Some(lock));
            }
            if attempt == 0 {
                tracing::info!("Another process is using this folder; waiting for it to end.");
            }
            if control.stop_reason().is_some() {
                return Err(Error::stopped());
            }
            std::thread::sleep(RETRY);
        }
        Ok(None)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Windows cannot remove an open file. Unix must, or the next owner's could be the one to go.
        if cfg!(windows) {
            self.file = None;
        }
        _ = files::remove(LOCK.as_ref());
    }
}
