//! `waterhole inspect`

mod flags;
mod header;
mod recording;
mod result;
mod unit;

pub use flags::Inspect;

use super::Status;
use crate::batch::Content;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::sah::result::ResultFile;
use crate::sah::workunit::WorkUnit;

impl Inspect {
    pub(super) fn run(self) -> Result<Status> {
        if self.is_recording() {
            return recording::show(&self);
        }
        let bytes = files::read(&self.file, MAX_FILE_BYTES)?;
        self.describe(&bytes).map_err(|error| error.in_file(&self.file))?;
        Ok(Status::Success)
    }

    /// A pipe can be read only once, and holds no recording.
    fn is_recording(&self) -> bool {
        let is_other = |head: Vec<u8>| !head.is_empty() && Content::announced_by(&head).is_none();
        let is_empty = self.file.metadata().is_ok_and(|file| file.len() == 0);
        self.file.is_file()
            && Content::promised_by(&self.file).is_none()
            && (is_empty || files::head(&self.file).is_ok_and(is_other))
    }

    fn describe(&self, bytes: &[u8]) -> Result<()> {
        match Content::announced_by(bytes).or_else(|| Content::promised_by(&self.file)) {
            Some(Content::Result) => result::show(&ResultFile::parse(bytes)?, self),
            Some(Content::Unit) if self.csv => {
                Err(ErrorKind::Input.because("--csv lists signals, and a work unit has none yet"))
            }
            Some(Content::Unit) | None => unit::show(&WorkUnit::parse(bytes)?, self.json),
        }
    }
}
