//! `waterhole inspect`

mod flags;
mod header;
mod recording;
mod result;
mod unit;

use std::path::Path;

pub use flags::Inspect;

use super::{Status, output};
use crate::batch::Content;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::recording::{Hints, Input, Recording};
use crate::sah::result::ResultFile;
use crate::sah::workunit::WorkUnit;

/// What a file turns out to be.
pub enum Subject {
    Recording(Box<Recording>),
    Unit(Box<WorkUnit>),
    Result(ResultFile),
}

impl Inspect {
    pub(super) fn run(self) -> Result<Status> {
        let subject = Subject::open(&(&self.file).into(), &self.recording.hints())?;
        let refuse = |cause| Err(ErrorKind::Input.because(cause));
        let shown = match subject {
            _ if self.json => subject.json().map(output::say),
            Subject::Result(result) => result::show(&result, &self),
            Subject::Recording(_) if self.csv => refuse("--csv lists the signals of a result"),
            Subject::Unit(_) if self.csv => {
                refuse("--csv lists signals, and a work unit has none yet")
            }
            Subject::Unit(unit) => unit::show(&unit),
            Subject::Recording(recording) => {
                recording::show(*recording);
                Ok(())
            }
        };
        shown.map(|()| Status::Success).map_err(|error| error.in_file(&self.file))
    }
}

impl Subject {
    pub fn open(input: &Input, hints: &Hints) -> Result<Self> {
        let Some(path) = input.path().filter(|path| !is_recording(path)) else {
            return Ok(Self::Recording(Box::new(Recording::open(input.clone(), hints)?)));
        };
        let bytes = files::read(path, MAX_FILE_BYTES)?;
        let parsed = match Content::announced_by(&bytes).or_else(|| Content::promised_by(path)) {
            Some(Content::Result) => ResultFile::parse(&bytes).map(Self::Result),
            Some(Content::Unit) | None => WorkUnit::parse(&bytes).map(Box::new).map(Self::Unit),
        };
        parsed.map_err(|error| error.in_file(path))
    }

    pub fn json(&self) -> Result<String> {
        let text = match self {
            Self::Recording(recording) => serde_json::to_string_pretty(&recording::json(recording)),
            Self::Unit(unit) => serde_json::to_string_pretty(&unit::json(unit)?),
            Self::Result(result) => serde_json::to_string_pretty(&result::json(result)),
        };
        Ok(text.expect("our maps have string keys"))
    }
}

/// A pipe can be read only once, and holds no recording.
fn is_recording(path: &Path) -> bool {
    let is_other = |head: Vec<u8>| !head.is_empty() && Content::announced_by(&head).is_none();
    let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
    path.is_file()
        && Content::promised_by(path).is_none()
        && (is_empty || files::head(path).is_ok_and(is_other))
}
