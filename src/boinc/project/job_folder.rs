//! Where the hooks and a survey's feeder meet over one job that is out.
//!
//! ```text
//! waterhole_results/jobs/JOB/survey       the path of the survey's folder, to which the hits go
//! waterhole_results/jobs/JOB/validated    volunteers have agreed on the hits
//! waterhole_results/jobs/JOB/disputed     an upload was refused, or two differed
//! waterhole_results/jobs/JOB/hits/        the hits, if the survey's folder could not take them
//! ```
//!
//! The feeder makes the folder, which claims the job's name, and removes it when the job has ended.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::boinc::Name;
use crate::boinc::bundle::JOB_PREFIX;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::survey::Folder;

const JOBS: &str = "jobs";
const SURVEY: &str = "survey";

/// What a hook has seen of a job.
#[derive(Clone, Copy)]
pub enum Mark {
    Validated,
    Disputed,
}

/// The folder of one job. It need not exist.
pub struct JobFolder {
    pub name: Name,
    path: PathBuf,
}

/// The folder in a survey's that has a ticket for each job that is out.
pub fn tickets(survey: &Folder) -> PathBuf {
    survey.path.join("jobs_out")
}

impl JobFolder {
    /// `results` is the project's folder of results.
    pub fn new(results: &Path, name: &Name) -> Self {
        Self { name: name.clone(), path: results.join(JOBS).join(name.as_str()) }
    }

    /// The folder of the survey's job that an upload is for. A server names that `JOB_COPY_RANDOM_0`.
    pub fn of_upload(results: &Path, upload: &Path) -> Option<Self> {
        let (job, _) = upload.file_name()?.to_str()?.split_once('_')?;
        let name = job.parse().ok().filter(|_| job.starts_with(JOB_PREFIX))?;
        Some(Self::new(results, &name)).filter(|folder| folder.path.is_dir())
    }

    /// The folders of all the jobs whose hits go to one survey.
    pub fn all_of(results: &Path, survey: &Folder) -> impl Iterator<Item = Self> {
        let entries = results.join(JOBS).read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let folders = names.map(|name| Self::new(results, &name));
        folders.filter(|folder| folder.survey().as_ref() == Some(survey))
    }

    /// Makes the folder. False means that another survey has a job of this name.
    pub fn claim(&self) -> Result<bool> {
        let parent = self.path.parent().expect("it lies in the folder of jobs");
        match fs::create_dir_all(parent).and_then(|()| fs::create_dir(&self.path)) {
            Ok(()) => Ok(true),
            Err(_) if self.path.is_dir() => Ok(false),
            Err(cause) => Err(ErrorKind::Write.because(cause).in_file(&self.path)),
        }
    }

    /// Has the job's hits sent to a survey's folder, whose path must be absolute.
    pub fn send_hits_to(&self, survey: &Folder) -> Result<()> {
        if self.survey().as_ref() == Some(survey) {
            return Ok(());
        }
        let path = self.path.join(SURVEY);
        files::make_way(&path)?;
        files::write(&path, survey.path.to_string_lossy().as_bytes())
    }

    fn survey(&self) -> Option<Folder> {
        fs::read_to_string(self.path.join(SURVEY)).ok().map(Folder::new)
    }

    /// The survey's folder, unless it has been moved or no longer waits for this job.
    pub fn waiting_survey(&self) -> Option<Folder> {
        self.survey().filter(|survey| tickets(survey).join(self.name.as_str()).exists())
    }

    /// Where hits wait that the survey's folder could not take.
    pub fn hits(&self) -> Folder {
        Folder::new(&self.path)
    }

    /// A mark only informs the feeder, so a hook that cannot set it goes on without.
    pub fn set(&self, mark: Mark) {
        _ = fs::write(self.path_of(mark), "");
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.path_of(mark).exists()
    }

    fn path_of(&self, mark: Mark) -> PathBuf {
        self.path.join(match mark {
            Mark::Validated => "validated",
            Mark::Disputed => "disputed",
        })
    }

    pub fn remove(&self) -> Result<()> {
        match fs::remove_dir_all(&self.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(ErrorKind::Write.because(cause).in_file(&self.path))
            }
            _ => Ok(()),
        }
    }
}
