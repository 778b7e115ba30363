//! The files of the slot, which is the current folder.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::Result;
use crate::files;

/// The logical name of the input.
pub const WORK_UNIT: &str = "work_unit.sah";
/// The logical name of the output.
pub const RESULT: &str = "result.sah";
/// The checkpoint.
pub const STATE: &str = "state.sah";
/// The log.
pub const LOG: &str = "stderr.txt";
/// The client's settings.
pub const INIT_DATA: &str = "init_data.xml";

pub(super) const FINISHED: &str = "boinc_finish_called";
pub(super) const TEMPORARY_EXIT: &str = "boinc_temporary_exit";

/// The path of the task's input: a work unit, or a bundle of pieces.
pub fn input() -> PathBuf {
    resolve(WORK_UNIT)
}

/// The file that a logical name stands for. It need not exist yet.
pub(super) fn resolve(name: &str) -> PathBuf {
    const LONGEST_LINK: u64 = 511;
    let soft_link = || {
        let mut line = String::new();
        BufReader::new(File::open(name).ok()?.take(LONGEST_LINK)).read_line(&mut line).ok()?;
        // The client writes the path as it is, with no entities.
        let (path, _) = line.split_once("<soft_link>")?.1.split_once("</soft_link>")?;
        Some(path.trim().into())
    };
    fs::read_link(name).ok().or_else(soft_link).unwrap_or_else(|| name.into())
}

/// Tells the client that the task is over, with this exit code.
pub fn mark_finished(code: i32) -> Result<()> {
    files::write(Path::new(FINISHED), format!("{code}\n").as_bytes())
}

/// Asks the client to try again later, and to show the volunteer why: one line of ASCII.
pub fn mark_postponed(delay: Duration, reason: &str) -> Result<()> {
    let text = format!("{}\n{reason:.250}\nnotice\n", delay.as_secs());
    files::write(Path::new(TEMPORARY_EXIT), text.as_bytes())
}
