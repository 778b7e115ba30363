//! The folder in which a project keeps the outcome of each job.
//!
//! A file is named by the job's number, and has a second name in `by_name/` that starts with the
//! unit's. Each lands whole by rename and depends only on the job, so a repeated call changes nothing.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::job_folder::{JobFolder, Mark};
use super::upload::Upload;
use crate::boinc::Name;
use crate::boinc::bundle::{self, JOB_PREFIX};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::sah::result::SignalTable;
use crate::sciences::with_science;
use crate::survey::{Folder, Pass};

/// The folder's name in a project's root.
pub const RESULTS: &str = "waterhole_results";

/// The folder in it that has each file's second name.
const BY_NAME: &str = "by_name";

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
    /// hits go to the survey's folder.
    ///
    /// A malformed one is kept with `ID.error.txt`: a failure here would stop every other job.
    pub fn keep(&self, job: u64, upload: &Path) -> Result<()> {
        let contents = Upload::read(upload)?;
        let opened = match Upload::open(upload) {
            Err(cause) if cause.kind() == ErrorKind::Read => return Err(cause),
            Ok(Upload::Hits { .. }) => return self.deliver(upload, &contents),
            Ok(Upload::Result { result, .. }) => Ok(result),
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

    /// Puts hits in the first place that takes them: the survey's folder, the job's, or `hits/`.
    fn deliver(&self, upload: &Path, bundle: &[u8]) -> Result<()> {
        let save_in = |folder: &Folder| {
            with_science!(bundle::search_name(upload), S => {
                let save = |pass: &Pass<S>, subband, hits| folder.save(pass, subband, &hits);
                bundle::read_hits(bundle, save).map(drop)
            })
        };
        if let Some(job) = JobFolder::of_upload(self.0, upload) {
            job.set(Mark::Validated);
            if job.waiting_survey().into_iter().chain([job.hits()]).any(|at| save_in(&at).is_ok()) {
                return Ok(());
            }
        }
        save_in(&self.hits())
    }

    /// Tells a survey's feeder that an upload did not count, so that its job needs a further copy.
    pub fn note_dispute(&self, upload: &Path) {
        JobFolder::of_upload(self.0, upload).inspect(|job| job.set(Mark::Disputed));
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

    /// The search folder in which hits wait whose job has no folder of its own.
    pub(super) fn hits(&self) -> Folder {
        Folder::new(self.0)
    }

    /// Whether the server has given up a survey's job.
    pub(super) fn has_failed(&self, job: &Name) -> bool {
        self.failure_mark(job).exists()
    }

    /// The names of all the jobs that the server has given up.
    pub(super) fn failed_jobs(&self) -> HashSet<String> {
        let job = |link: fs::DirEntry| {
            let link = link.file_name().into_string().ok()?;
            Some(link.strip_suffix(".error.txt")?.rsplit_once('.')?.0.to_owned())
        };
        self.0.join(BY_NAME).read_dir().into_iter().flatten().flatten().filter_map(job).collect()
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

    /// Gives a file its second name. A unit's name comes from a volunteer, so it must be a plain one.
    fn link(&self, file: &Path, unit: &str, ending: &str) -> Result<()> {
        let Ok(unit) = unit.parse::<Name>() else { return Ok(()) };
        let link = self.0.join(BY_NAME).join(format!("{unit}.{ending}"));
        files::make_way(&link)?;
        files::remove(&link)?;
        fs::hard_link(file, &link).map_err(|cause| ErrorKind::Write.because(cause).in_file(&link))
    }

    fn place(&self, job: u64, extension: &str) -> Result<PathBuf> {
        let path = self.0.join(format!("{job}.{extension}"));
        files::make_way(&path).map(|()| path)
    }
}
