//! A result from a stranger's computer.

use std::path::Path;

use super::bounds::RESULT_BYTES;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::sah::result::ResultFile;
use crate::sah::validate::{Comparison, Verdict};

/// Comparing takes time in the square of this. A real signal's block has over 350 bytes.
const MOST_SIGNALS: usize = RESULT_BYTES as usize / 350;

/// A whole, well-formed result.
pub struct Upload(pub(super) ResultFile);

impl Upload {
    /// Reads a file, gzipped or not. The error is [`ErrorKind::Read`] only if the server is at fault.
    pub fn open(path: &Path) -> Result<Self> {
        parse(&Self::read(path)?).map(Self).map_err(|error| error.in_file(path))
    }

    /// The unpacked contents of a file that is small enough.
    pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
        // With its folder there, a missing file was never sent. Without, a disk may be unmounted.
        let folder_is_there = path.with_file_name(".").is_dir();
        if folder_is_there && path.try_exists().is_ok_and(|exists| !exists || !path.is_file()) {
            return Err(ErrorKind::Input.because("no such file was uploaded").in_file(path));
        }
        files::read(path, RESULT_BYTES)
    }

    /// How alike two uploads are, whichever comes first.
    pub fn compare(&self, other: &Self) -> Verdict {
        Comparison::new(&self.0, &other.0).verdict()
    }
}

fn parse(bytes: &[u8]) -> Result<ResultFile> {
    let refuse = |cause: &str| Err(ErrorKind::Input.because(cause));
    if files::is_gzip(bytes) {
        return refuse("it is gzipped twice");
    }
    let result = ResultFile::parse(bytes)?;
    if result.entries().len() > MOST_SIGNALS {
        return refuse(&format!("it has more than {MOST_SIGNALS} signals"));
    }
    let at_limit = |limit| result.reported().count() == limit;
    if !result.closed && !result.header().is_ok_and(|header| at_limit(header.settings.max_signals))
    {
        return refuse("it is cut off: it has neither </result> nor the signals of an overflow");
    }
    Ok(result)
}
