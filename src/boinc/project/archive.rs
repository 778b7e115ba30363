//! The folder in which a project keeps the outcome of each job, under the job's number.
//!
//! Each file lands whole by rename and depends only on the job, so a repeated call changes nothing.

use std::path::{Path, PathBuf};

use super::Upload;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::sah::result::SignalTable;

/// The meaning of each bit of the server's error mask, lowest first.
const FAILURES: [&str; 5] = [
    "it could not be sent",
    "too many errors",
    "too many results that did not agree",
    "too many results",
    "it was cancelled",
];

/// The folder.
pub struct Archive<'a>(pub &'a Path);

impl Archive<'_> {
    /// Keeps a job's canonical result as `ID.result.sah`, and its signals as `ID.csv`.
    ///
    /// A malformed one is kept with `ID.error.txt`: a failure here would stop every other job.
    pub fn keep(&self, job: u64, upload: &Path) -> Result<()> {
        files::write(&self.place(job, "result.sah")?, &Upload::read(upload)?)?;
        match Upload::open(upload) {
            Ok(Upload(result)) => files::write_with(&self.place(job, "csv")?, |file| {
                SignalTable::new(file).add(&job.to_string(), &result)
            }),
            Err(cause) if cause.kind() == ErrorKind::Read => Err(cause),
            Err(cause) => self.note(job, &cause.to_string()),
        }
    }

    /// Notes in `ID.error.txt` why a job ended without a result.
    pub fn keep_failure(&self, job: u64, mask: u32) -> Result<()> {
        let set = FAILURES.iter().zip(0..).filter(|(_, bit)| mask >> bit & 1 == 1);
        let causes: String = set.map(|(cause, _)| format!("; {cause}")).collect();
        self.note(job, &format!("error mask {mask}{causes}"))
    }

    fn note(&self, job: u64, cause: &str) -> Result<()> {
        tracing::warn!("job {job} has no signals to keep: {cause}");
        files::write(&self.place(job, "error.txt")?, format!("{cause}\n").as_bytes())
    }

    fn place(&self, job: u64, extension: &str) -> Result<PathBuf> {
        let path = self.0.join(format!("{job}.{extension}"));
        files::make_way(&path).map(|()| path)
    }
}
