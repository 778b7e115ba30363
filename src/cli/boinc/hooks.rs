//! The three programs that the server's `script_validator` and `script_assimilator` call.

use std::path::PathBuf;
use std::str::FromStr;

use crate::boinc::project::{Archive, RESULTS, Upload};
use crate::cli::{Status, output};
use crate::error::{Error, ErrorKind, Result};
use crate::sah::validate::{Comparison, Verdict};

/// Server hook: exit 0 if an upload is a whole result or bundle of hits, 1 if not, and 3 if it cannot be read now
#[derive(clap::Args)]
pub struct Check {
    /// The upload, gzipped or not
    file: PathBuf,
}

impl Check {
    pub(super) fn run(self) -> Status {
        Upload::open(&self.file).map_or_else(refused, |_| Status::Success)
    }
}

/// Server hook: exit 0 if two uploads are strongly similar results or equal hits, 1 if not, and 3 as for `check`
#[derive(clap::Args)]
pub struct Compare {
    /// One upload
    file1: PathBuf,
    /// The other
    file2: PathBuf,
}

impl Compare {
    pub(super) fn run(self) -> Status {
        match [self.file1, self.file2].map(|path| Upload::open(&path)) {
            [Ok(Upload::Result(one)), Ok(Upload::Result(other))] => {
                let verdict = Comparison::new(&one, &other).verdict();
                output::say(verdict);
                Status::of_check(verdict == Verdict::StronglySimilar)
            }
            [Ok(Upload::Hits { digest: one }), Ok(Upload::Hits { digest: other })] => {
                output::say(if one == other { "The hits are equal" } else { "The hits differ" });
                Status::of_check(one == other)
            }
            [Ok(_), Ok(_)] => {
                output::say("One is a work unit's result, and the other holds a survey's hits");
                Status::CheckFailed
            }
            uploads => {
                let errors = uploads.into_iter().filter_map(Result::err);
                errors.map(refused).fold(Status::TryLater, Status::min)
            }
        }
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
    /// The folder for WU_ID.result.sah and WU_ID.csv, WU_ID.error.txt, or a survey's hits/
    #[arg(short, long, value_name = "DIR", default_value = RESULTS)]
    output: PathBuf,
    /// The job failed, for the reasons in the server's bit mask
    #[arg(long, value_name = "MASK")]
    error: Option<u32>,
    #[arg(hide = true, required = true)]
    words: Vec<String>,
}

impl Assimilate {
    pub(super) fn run(self) -> Result<Status> {
        let archive = Archive(&self.output);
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
