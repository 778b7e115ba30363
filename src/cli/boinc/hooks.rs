//! The three programs that the server's `script_validator` and `script_assimilator` call.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::boinc::project::{Archive, RESULTS, Upload};
use crate::cli::{Status, output};
use crate::error::{Error, ErrorKind, Result};
use crate::text::printable;

#[derive(clap::Args)]
struct ResultsFlag {
    /// The project's folder of results
    #[arg(short, long, value_name = "DIR", default_value = RESULTS)]
    output: PathBuf,
}

impl ResultsFlag {
    /// Passes a hook's status on. An upload that has failed its check costs its job a copy.
    fn noting(&self, upload: &Path, status: Status) -> Status {
        if status == Status::CheckFailed {
            Archive(&self.output).note_dispute(upload);
        }
        status
    }
}

/// Server hook: exit 0 if an upload is a whole result or bundle of hits, 1 if not, and 3 if it cannot be read now
#[derive(clap::Args)]
pub struct Check {
    /// The upload, gzipped or not
    file: PathBuf,
    #[command(flatten)]
    results: ResultsFlag,
}

impl Check {
    pub(super) fn run(self) -> Status {
        let status = Upload::open(&self.file).map_or_else(refused, |_| Status::Success);
        self.results.noting(&self.file, status)
    }
}

/// Server hook: exit 0 if two uploads are results that agree in every field, or equal hits, 1 if not, and 3 as for `check`
#[derive(clap::Args)]
pub struct Compare {
    /// One upload
    file1: PathBuf,
    /// The other
    file2: PathBuf,
    #[command(flatten)]
    results: ResultsFlag,
}

impl Compare {
    pub(super) fn run(self) -> Status {
        let status = match [&self.file1, &self.file2].map(|path| Upload::open(path)) {
            [Ok(one), Ok(other)] => {
                let (agree, reason) = one.agrees_with(&other);
                output::say(printable(&reason));
                Status::of_check(agree)
            }
            uploads => {
                let errors = uploads.into_iter().filter_map(Result::err);
                errors.map(refused).fold(Status::TryLater, Status::min)
            }
        };
        self.results.noting(&self.file1, status)
    }
}

fn refused(error: Error) -> Status {
    output::error(&error);
    if error.kind() == ErrorKind::Read { Status::TryLater } else { Status::CheckFailed }
}

/// Server hook: keep a job's result and a table of its signals, or its hits, or why it has none
#[derive(clap::Args)]
#[command(override_usage = "\
waterhole boinc assimilate [-o DIR] WU_ID FILE
       waterhole boinc assimilate [-o DIR] --error MASK WU_NAME WU_ID BATCH
       waterhole boinc assimilate [-o DIR] --error MASK WU_ID")]
pub struct Assimilate {
    #[command(flatten)]
    results: ResultsFlag,
    /// The job failed, for the reasons in the server's bit mask
    #[arg(long, value_name = "MASK")]
    error: Option<u32>,
    #[arg(hide = true, required = true)]
    words: Vec<String>,
}

impl Assimilate {
    pub(super) fn run(self) -> Result<Status> {
        let archive = Archive(&self.results.output);
        let refuse = |cause| ErrorKind::Input.because(cause);
        let id = |word: &str| u64::from_str(word).map_err(|_| refuse("WU_ID is not a number"));
        match (self.error, &self.words[..]) {
            (None, [job, file]) => archive.keep(id(job)?, file.as_ref())?,
            (Some(mask), [name, job, _]) => archive.keep_failure(id(job)?, Some(name), mask)?,
            // Server 1.4 gives only the number.
            (Some(mask), [job]) => archive.keep_failure(id(job)?, None, mask)?,
            _ => return Err(refuse("expected WU_ID FILE, or --error MASK WU_NAME WU_ID BATCH")),
        }
        Ok(Status::Success)
    }
}
