//! The jobs of a survey that a server has, and the way back of their hits.
//!
//! ```text
//! pieces -> download/JOB -> two volunteers -> hooks -> waterhole_results/hits -> the survey's folder
//! ```
//!
//! Each job that is out has a ticket in the survey's folder, which is a copy of its manifest. A job is
//! staged, then given its ticket, and then created, so a feeder that is killed at any point goes on
//! from the files alone, and sends no piece twice.

use std::collections::{BTreeMap, HashSet};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::job::Job;
use super::{Archive, RESULTS, Server, bounds};
use crate::boinc::Name;
use crate::boinc::bundle::Manifest;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::survey::{Folder, Pass, PieceIndex, Pieces, Science, Survey};

pub(super) const INPUT_TEMPLATE: &str = "templates/waterhole_survey_in";
pub(super) const OUTPUT_TEMPLATE: &str = "templates/waterhole_survey_out";
/// The folder of tickets, in the survey's.
const TICKETS: &str = "jobs_out";

/// The jobs of a survey that the server has, or had when the feeder last looked.
pub struct Queue<S> {
    server: Server,
    folder: Folder,
    out: BTreeMap<Name, Manifest<S>>,
    /// The jobs that have ended without hits since the queue was opened.
    pub failed: Vec<Name>,
    _lock: File,
}

impl<S: Science> Queue<S> {
    /// Reads the tickets of a survey's folder, unless another feeder is at work there.
    pub fn open(server: Server, folder: &Folder) -> Result<Self> {
        if !server.root.join(INPUT_TEMPLATE).exists() {
            let cause = "it has no templates for surveys; run `waterhole boinc package` there";
            return Err(ErrorKind::Input.because(cause).in_file(&server.root));
        }
        let lock = lock(&folder.path.join(TICKETS).join(".lock"))?;
        let mut out = BTreeMap::new();
        for ticket in folder.path.join(TICKETS).read_dir().into_iter().flatten().flatten() {
            // The names of the lock and of temporary files start with a dot, as no job's does.
            let Ok(name) = ticket.file_name().to_string_lossy().parse() else { continue };
            let json = files::read(&ticket.path(), files::MAX_FILE_BYTES)?;
            out.insert(
                name,
                Manifest::parse(&json).map_err(|error| error.in_file(&ticket.path()))?,
            );
        }
        Ok(Self { server, folder: folder.clone(), out, failed: Vec::new(), _lock: lock })
    }

    /// The number of jobs that are out.
    pub fn jobs_out(&self) -> usize {
        self.out.len()
    }

    /// The remaining pieces of a survey that are in none of those jobs.
    pub fn unsent(&self, survey: &Survey<S>) -> Vec<PieceIndex> {
        let pieces = self.out.values().flat_map(Manifest::pieces);
        let out: HashSet<_> = pieces.map(|(pass, subband)| (&pass.id, subband)).collect();
        let is_out =
            |piece: &PieceIndex| out.contains(&(&survey.plan.passes[piece.pass].id, piece.subband));
        survey.remaining.iter().copied().filter(|piece| !is_out(piece)).collect()
    }

    /// Moves the hits of each job that has ended to the survey's folder, and frees its disk space.
    pub fn collect(&mut self) -> Result<()> {
        let results = self.server.root.join(RESULTS);
        let archive = Archive(&results);
        let mut ended = Vec::new();
        for (name, manifest) in &self.out {
            // The server deletes a job's input once it is done with it, for whatever reason. That is
            // asked first, since hits may come at any moment before it.
            let is_over = self.server.staged_bytes(name).is_none() || archive.has_failed(name);
            let has_come = |(pass, subband): (&Pass<S>, isize)| {
                [&archive.hits(), &self.folder]
                    .iter()
                    .any(|at| at.hits_path(&pass.id, subband).exists())
            };
            if is_over || manifest.pieces().all(has_come) {
                ended.push(name.clone());
            }
        }
        for name in ended {
            let manifest = self.out.remove(&name).expect("it was listed just now");
            if !self.move_hits(&manifest, &archive.hits())? {
                tracing::warn!("warning: job {name} ended without hits");
                self.failed.push(name.clone());
            }
            self.server.retire(&name)?;
            files::remove(&self.ticket(&name))?;
        }
        Ok(())
    }

    /// Says whether the survey's folder now has sound hits for every piece.
    fn move_hits(&self, manifest: &Manifest<S>, from: &Folder) -> Result<bool> {
        let mut is_whole = true;
        for (pass, subband) in manifest.pieces() {
            match from.load(pass, subband) {
                Ok(hits) => self.folder.save(pass, subband, &hits)?,
                Err(_) => is_whole &= self.folder.load(pass, subband).is_ok(),
            }
            files::remove(&from.hits_path(&pass.id, subband))?;
        }
        Ok(is_whole)
    }

    /// The disk space that the jobs' inputs take.
    pub(super) fn staged_bytes(&self) -> u64 {
        self.out.keys().filter_map(|name| self.server.staged_bytes(name)).sum()
    }

    /// Cuts the pieces of one job into its input file, and gives that file's size.
    pub(super) fn stage(&mut self, manifest: Manifest<S>, pieces: &mut Pieces<S>) -> Result<u64> {
        // The server takes a name only once, so a job that is sent again gets the next number.
        let stem = manifest.job_stem();
        let mut names =
            (1u64..).map(|attempt| format!("{stem}{attempt}").parse().expect("it is plain"));
        let name = names.find(|name| !self.server.has(name)).expect("some number is free");
        self.server.stage_with(&name, |file| {
            manifest.write_bundle(file, |_, _| {
                Ok(pieces.next().expect("each job has its pieces")?.to_bytes())
            })
        })?;
        files::make_way(&self.ticket(&name))?;
        files::write(&self.ticket(&name), &manifest.to_json())?;
        let bytes = self.server.staged_bytes(&name).unwrap_or(0);
        self.out.insert(name, manifest);
        Ok(bytes)
    }

    /// Creates the jobs that have a ticket and that the server does not know yet.
    pub(super) fn create(&mut self) -> Result<()> {
        let job = |(name, manifest): (&Name, &Manifest<S>)| Job {
            name: name.clone(),
            operations: bounds::OPERATIONS_PER_CORE_S * manifest.cost_s(),
            memory_bytes: manifest
                .pieces()
                .map(|(pass, _)| bounds::piece_memory_bytes(pass.cost()))
                .fold(0, u64::max),
            disk_bytes: bounds::bundle_disk_bytes(self.server.staged_bytes(name).unwrap_or(0)),
        };
        let new: Vec<_> =
            self.out.iter().filter(|(name, _)| !self.server.has(name)).map(job).collect();
        let templates = ["--wu_template", INPUT_TEMPLATE, "--result_template", OUTPUT_TEMPLATE];
        self.server.create(new.iter(), &templates)
    }

    fn ticket(&self, name: &Name) -> PathBuf {
        self.folder.path.join(TICKETS).join(name.as_str())
    }
}

/// Where a file system has no locks, the feeder goes on without.
fn lock(path: &Path) -> Result<File> {
    files::make_way(path)?;
    let file = File::create(path).map_err(|cause| ErrorKind::Write.because(cause).in_file(path))?;
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        let cause = "another `waterhole boinc survey` is running in this folder";
        return Err(ErrorKind::Input.because(cause).in_file(path));
    }
    Ok(file)
}
