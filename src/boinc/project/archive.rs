//! The folder in which a project keeps the outcome of each job.
//!
//! A file is named by the job's number, and has a second name in `by_name/` that starts with the
//! unit's. Each lands whole by rename and depends only on the job, so a repeated call changes nothing.

use std::fs;
use std::path::{Path, PathBuf};

use super::Upload;
use crate::boinc::Name;
use crate::boinc::bundle::{self, JOB_PREFIX};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::sah::result::SignalTable;
use crate::sciences::with_science;
use crate::survey::{Folder, Pass};

/// The folder's name in a project's root.
pub const RESULTS: &str = "waterhole_results";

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
    /// Keeps a job's canonical result as `ID.result.sah`, and its signals as `ID.csv`. A survey's
    /// hits go to `hits/`.
    ///
    /// A malformed one is kept with `ID.error.txt`: a failure here would stop every other job.
    pub fn keep(&self, job: u64, upload: &Path) -> Result<()> {
        let contents = Upload::read(upload)?;
        let opened = match Upload::open(upload) {
            Err(cause) if cause.kind() == ErrorKind::Read => return Err(cause),
            Ok(Upload::Hits { .. }) => {
                return with_science!(bundle::search_name(upload), S => {
                    let save = |pass: &Pass<S>, subband, hits| self.hits().save(pass, subband, &hits);
                    bundle::read_hits(&contents, save).map(drop)
                });
            }
            Ok(Upload::Result(result)) => Ok(result),
            Err(cause) => Err(cause),
        };
        let kept = self.place(job, "result.sah")?;
        files::write(&kept, &contents)?;
        let result = match opened {
            Ok(result) => result,
            Err(cause) => return self.note(job, None, &cause.to_string()),
        };
        let unit = result.header().ok().map(|header| header.name).filter(|name| !name.is_empty());
        let unit = unit.unwrap_or(job.to_string());
        files::write_with(&self.place(job, "csv")?, |file| {
            SignalTable::new(file).add(&unit, &result)
        })?;
        let mark = if result.overflowed() { "overflow." } else { "" };
        self.link(&kept, &unit, &format!("{job}.{mark}result.sah"))
    }

    /// Notes in `ID.error.txt` why a job ended without a result. An old server gives no name.
    pub fn keep_failure(&self, job: u64, name: Option<&str>, mask: u32) -> Result<()> {
        let set = FAILURES.iter().zip(0..).filter(|(_, bit)| mask >> bit & 1 == 1);
        let causes: String = set.map(|(cause, _)| format!("; {cause}")).collect();
        self.note(job, name, &format!("error mask {mask}{causes}"))?;
        let survey_job = name.filter(|name| name.starts_with(JOB_PREFIX));
        if let Some(mark) = survey_job.and_then(|name| Some(self.failure_mark(&name.parse().ok()?)))
        {
            files::make_way(&mark)?;
            files::write(&mark, format!("{job}\n").as_bytes())?;
        }
        Ok(())
    }

    /// The search folder in which the hits of surveys wait to be collected.
    pub(super) fn hits(&self) -> Folder {
        Folder::new(self.0)
    }

    /// Whether the server has given up a survey's job.
    pub(super) fn has_failed(&self, job: &Name) -> bool {
        self.failure_mark(job).exists()
    }

    fn failure_mark(&self, job: &Name) -> PathBuf {
        self.0.join("failed").join(job.as_str())
    }

    fn note(&self, job: u64, name: Option<&str>, cause: &str) -> Result<()> {
        let line = name.map_or(cause.into(), |name| format!("{name}: {cause}"));
        tracing::warn!("job {job} has no signals to keep: {line}");
        let path = self.place(job, "error.txt")?;
        files::write(&path, format!("{line}\n").as_bytes())?;
        name.map_or(Ok(()), |name| self.link(&path, name, &format!("{job}.error.txt")))
    }

    /// Gives a file its second name. A unit's name comes from a stranger, so it must be a plain one.
    fn link(&self, file: &Path, unit: &str, ending: &str) -> Result<()> {
        let Ok(unit) = unit.parse::<Name>() else { return Ok(()) };
        let link = self.0.join("by_name").join(format!("{unit}.{ending}"));
        files::make_way(&link)?;
        files::remove(&link)?;
        fs::hard_link(file, &link).map_err(|cause| ErrorKind::Write.because(cause).in_file(&link))
    }

    fn place(&self, job: u64, extension: &str) -> Result<PathBuf> {
        let path = self.0.join(format!("{job}.{extension}"));
        files::make_way(&path).map(|()| path)
    }
}
