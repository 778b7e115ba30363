//! The jobs of a survey that a server has, and the way back of their hits.
//!
//! ```text
//! pieces -> download/JOB -> two volunteers -> hooks -> the survey's folder
//! ```
//!
//! Each job that is out has a ticket in the survey's folder, which is a copy of its manifest. A job is
//! given its name and its ticket, then staged, and then created. So a feeder that is killed at any point
//! goes on from the files alone, sends no piece twice, and leaves no input without a job.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::archive::{Archive, RESULTS};
use super::bounds::{self, Work};
use super::job::Job;
use super::job_folder::{JobFolder, Mark, tickets};
use super::server::Server;
use crate::boinc::Name;
use crate::boinc::bundle::Manifest;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::survey::{Folder, Pass, PieceIndex, Pieces, Plan, Science, Survey};

pub(super) const INPUT_TEMPLATE: &str = "templates/waterhole_survey_in";
pub(super) const OUTPUT_TEMPLATE: &str = "templates/waterhole_survey_out";

/// The jobs of a survey that the server has, or had when the feeder last looked.
pub struct Queue<S> {
    server: Server,
    /// The project's folder of results.
    results: PathBuf,
    /// The survey's folder, by its absolute path.
    folder: Folder,
    out: BTreeMap<Name, Manifest<S>>,
    /// What has become of jobs since the queue was opened.
    pub ended: Ended,
    _lock: File,
}

/// The number of jobs that have ended in each way.
#[derive(Clone, Copy, Default)]
pub struct Ended {
    /// Their hits have come.
    pub done: usize,
    /// The server gave them up.
    pub failed: usize,
    /// They were cancelled, since their pieces had been searched in another way.
    pub superseded: usize,
    /// They were cancelled, since they ask for another method or other settings than the survey's.
    pub obsolete: usize,
}

impl<S: Science> Queue<S> {
    /// Reads the tickets of a survey's folder, unless another feeder is at work there. It finishes what
    /// a killed feeder began, and cancels the jobs that the survey's plan has no use for.
    pub fn open(server: Server, survey: &Survey<S>) -> Result<Self> {
        if !server.root.join(INPUT_TEMPLATE).exists() {
            let cause = "it has no templates for surveys; run `waterhole boinc package` there";
            return Err(ErrorKind::Input.because(cause).in_file(&server.root));
        }
        let path = &survey.folder.path;
        let absolute = path.canonicalize().map_err(|e| ErrorKind::Read.because(e).in_file(path));
        let folder = Folder::new(absolute?);
        let _lock = lock(&tickets(&folder).join(".lock"))?;
        let results = server.root.join(RESULTS);
        let mut queue =
            Self { server, results, folder, out: BTreeMap::new(), ended: Ended::default(), _lock };
        queue.read_tickets()?;
        queue.recover()?;
        queue.cancel_obsolete(&survey.plan)?;
        Ok(queue)
    }

    fn read_tickets(&mut self) -> Result<()> {
        for ticket in tickets(&self.folder).read_dir().into_iter().flatten().flatten() {
            // The names of the lock and of temporary files start with a dot, as no job's does.
            let Ok(name) = ticket.file_name().to_string_lossy().parse() else { continue };
            match Manifest::parse(&files::read(&ticket.path(), files::MAX_FILE_BYTES)?) {
                Ok(manifest) => {
                    self.job_folder(&name).send_hits_to(&self.folder)?;
                    self.out.insert(name, manifest);
                }
                Err(error) if error.kind() == ErrorKind::TooNew => {
                    return Err(error.in_file(&ticket.path()));
                }
                // A volunteer's app reads the same manifest, and would refuse it too.
                Err(_) => self.cancel_as_obsolete(&name)?,
            }
        }
        Ok(())
    }

    /// Clears what a killed feeder left half made, and creates the jobs that it had staged.
    fn recover(&mut self) -> Result<()> {
        files::clear_leftovers(&tickets(&self.folder));
        self.server.clear_leftovers();
        for job in JobFolder::all_of(&self.results, &self.folder) {
            if !self.out.contains_key(&job.name) {
                job.remove()?;
            }
        }
        let unlisted = self.out.keys().filter(|name| !self.server.has(name));
        for name in Vec::from_iter(unlisted.cloned()) {
            if self.server.staged_bytes(&name).is_some() {
                // The server may have it already, and would then drop every job of the same call.
                self.create(&[name])?;
            } else if self.job_folder(&name).has(Mark::Validated) || self.has_failed(&name) {
                self.server.list([&name])?;
            } else {
                self.forget(&name)?;
            }
        }
        Ok(())
    }

    /// One piece of another method fails its whole job, so a job must be the plan's in every pass.
    fn cancel_obsolete(&mut self, plan: &Plan<S>) -> Result<()> {
        let ids = BTreeSet::from_iter(plan.passes.iter().map(|pass| &pass.id));
        let is_wanted = |(pass, subband): (&Pass<S>, isize)| {
            pass.slot.subbands_in(plan.frequencies_hz).contains(&subband)
        };
        let is_current = |manifest: &Manifest<S>| {
            manifest.pieces().all(|(pass, _)| ids.contains(&pass.id))
                && manifest.pieces().any(is_wanted)
        };
        let obsolete = self.out.iter().filter(|(_, manifest)| !is_current(manifest));
        for name in Vec::from_iter(obsolete.map(|(name, _)| name.clone())) {
            self.move_hits(&name)?;
            self.cancel_as_obsolete(&name)?;
        }
        Ok(())
    }

    fn cancel_as_obsolete(&mut self, name: &Name) -> Result<()> {
        if !self.is_over(name) && !self.job_folder(name).has(Mark::Validated) {
            self.server.cancel(name);
            self.ended.obsolete += 1;
        }
        self.forget(name)
    }

    /// The number of jobs that are out.
    pub fn jobs_out(&self) -> usize {
        self.out.len()
    }

    /// The jobs that were staged longer ago than a volunteer has for one.
    pub fn overdue(&self) -> impl Iterator<Item = &Name> {
        self.out.keys().filter(|name| self.server.is_overdue(name))
    }

    /// The jobs that need a further copy, since an upload was refused or two differed.
    pub fn disputed(&self) -> impl Iterator<Item = &Name> {
        self.out.keys().filter(|name| self.job_folder(name).has(Mark::Disputed))
    }

    /// The remaining pieces of a survey that are in none of the jobs that are out.
    pub fn unsent(&self, survey: &Survey<S>) -> Vec<PieceIndex> {
        let pieces = self.out.values().flat_map(Manifest::pieces);
        let out: HashSet<_> = pieces.map(|(pass, subband)| (&pass.id, subband)).collect();
        let is_out =
            |piece: &PieceIndex| out.contains(&(&survey.plan.passes[piece.pass].id, piece.subband));
        survey.remaining.iter().copied().filter(|piece| !is_out(piece)).collect()
    }

    /// Takes each job that has ended off the queue, and cancels those whose hits are here already.
    pub fn collect(&mut self) -> Result<()> {
        for name in Vec::from_iter(self.out.keys().cloned()) {
            // The order of these questions matters. The hook marks a job before it writes the hits,
            // and the server deletes the input only after that.
            let is_over = self.is_over(&name);
            let [own, shared] = self.waiting_places(&name);
            let has_all = |at: &Folder| {
                self.out[&name]
                    .pieces()
                    .all(|(pass, subband)| at.hits_path(&pass.id, subband).exists())
            };
            let has_waiting_hits = has_all(&own) || has_all(&shared);
            if !(is_over || has_waiting_hits || has_all(&self.folder)) {
                continue;
            }
            let is_whole = self.move_hits(&name)?;
            let is_validated = has_waiting_hits || self.job_folder(&name).has(Mark::Validated);
            match (is_whole, is_over) {
                // The folder has a damaged file, which the job's hits will replace.
                (false, false) => continue,
                (false, true) => {
                    tracing::warn!("warning: job {name} ended without hits");
                    self.ended.failed += 1;
                }
                (true, false) if !is_validated => {
                    self.server.cancel(&name);
                    self.ended.superseded += 1;
                }
                (true, _) => self.ended.done += 1,
            }
            self.forget(&name)?;
        }
        Ok(())
    }

    /// The server's `file_deleter` removes a job's input once the job is over, for whatever reason.
    fn is_over(&self, name: &Name) -> bool {
        self.server.staged_bytes(name).is_none() || self.has_failed(name)
    }

    fn has_failed(&self, name: &Name) -> bool {
        Archive(&self.results).has_failed(name)
    }

    /// Where the hook leaves hits that it cannot put in the survey's folder.
    fn waiting_places(&self, name: &Name) -> [Folder; 2] {
        [self.job_folder(name).hits(), Archive(&self.results).hits()]
    }

    /// Fetches any hits that wait, and says whether the survey's folder has valid ones for every piece.
    fn move_hits(&self, name: &Name) -> Result<bool> {
        let places = self.waiting_places(name);
        let mut is_whole = true;
        for (pass, subband) in self.out[name].pieces() {
            match places.iter().find_map(|at| Some((at, at.load(pass, subband).ok()?))) {
                Some((at, hits)) => {
                    self.folder.save(pass, subband, &hits)?;
                    at.discard(pass, subband)?;
                }
                None => is_whole &= self.folder.load(pass, subband).is_ok(),
            }
        }
        Ok(is_whole)
    }

    fn forget(&mut self, name: &Name) -> Result<()> {
        self.out.remove(name);
        files::remove(&self.ticket(name))?;
        self.job_folder(name).remove()
    }

    /// The disk space that the inputs of the jobs that are out take.
    pub(super) fn staged_bytes(&self) -> u64 {
        self.out.keys().filter_map(|name| self.server.staged_bytes(name)).sum()
    }

    /// Cuts the pieces of one job into its input file, and gives the job's name and that file's size.
    pub(super) fn stage(
        &mut self,
        manifest: Manifest<S>,
        pieces: &mut Pieces<S>,
    ) -> Result<(Name, u64)> {
        let name = self.claim_name(&manifest.job_stem())?;
        self.job_folder(&name).send_hits_to(&self.folder)?;
        files::write(&self.ticket(&name), &manifest.to_json())?;
        self.server.stage_with(&name, |file| {
            manifest.write_bundle(file, |_, _| {
                Ok(pieces.next().expect("each job has its pieces")?.to_bytes())
            })
        })?;
        let bytes = self.server.staged_bytes(&name).unwrap_or(0);
        self.out.insert(name.clone(), manifest);
        Ok((name, bytes))
    }

    /// The server takes a name only once, so the same pieces get the next number each time that they
    /// are sent, by this survey or by another.
    fn claim_name(&mut self, stem: &str) -> Result<Name> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let name = format!("{stem}{attempt}").parse().expect("a stem is short and plain");
            let job = self.job_folder(&name);
            if self.server.has(&name) || self.has_failed(&name) || !job.claim()? {
                continue;
            }
            // Another feeder may have seen a job of this name through since this one began.
            self.server.read_ledger()?;
            if !self.server.has(&name) {
                return Ok(name);
            }
            job.remove()?;
        }
    }

    /// Creates jobs that have been staged.
    pub(super) fn create(&mut self, names: &[Name]) -> Result<()> {
        let job = |name: &Name| Job {
            name: name.clone(),
            work: Work::Pieces {
                core_s: (self.out[name].pieces())
                    .map(|(pass, _)| pass.cost().core_s + bounds::unpacking_s(&pass.slot))
                    .sum(),
            },
            memory_bytes: (self.out[name].pieces())
                .map(|(pass, _)| bounds::piece_memory_bytes(pass.cost(), pass.slot.piece_len()))
                .fold(0, u64::max),
            disk_bytes: bounds::bundle_disk_bytes(self.server.staged_bytes(name).unwrap_or(0)),
        };
        let jobs = Vec::from_iter(names.iter().map(job));
        let templates = ["--wu_template", INPUT_TEMPLATE, "--result_template", OUTPUT_TEMPLATE];
        self.server.create(jobs.iter(), &templates).map(drop)
    }

    fn ticket(&self, name: &Name) -> PathBuf {
        tickets(&self.folder).join(name.as_str())
    }

    fn job_folder(&self, name: &Name) -> JobFolder {
        JobFolder::new(&self.results, name)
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
