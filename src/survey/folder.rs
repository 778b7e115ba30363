//! A search folder's store of hits.
//!
//! ```text
//! hits/survey.json            the plan of the latest search
//! hits/recordings.json        where that search read its recordings, for `extract`: none for a stream
//! hits/lists.json             the checksums of the lists that were written beside hits/
//! hits/lock                   shared by the processes that run that search
//! hits/PASS/SUBBAND.hits      one file for each finished piece
//! hits/shares/NAME            what a shard of a merge has worked out
//! ```
//!
//! Every file lands whole, by a rename, so any number of shards can write to one folder.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use super::hits::{Hits, MOST_HITS_BYTES};
use super::plan::{FORMAT_VERSION, ID_LEN, Pass, Plan};
use super::search::Search;
use super::source::Source;
use super::stored::{damaged, first_search_in, parse_versioned};
use crate::error::{ErrorKind, Result};
use crate::files;

const SUFFIX: &str = ".hits";
const SHARES: &str = "shares";

/// The files of hits, under each pass's id and each sub-band.
type Memory = BTreeMap<String, BTreeMap<isize, Vec<u8>>>;

#[derive(Clone, Debug)]
pub struct Folder {
    /// Where the folder lies. Temporary files go there too, even if the hits are kept in memory.
    pub path: PathBuf,
    memory: Option<Arc<Mutex<Memory>>>,
}

impl PartialEq for Folder {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

/// Keeps other searches out of a folder until it is dropped.
pub struct Claim(#[expect(dead_code, reason = "closing it lifts the lock")] File);

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), memory: None }
    }

    /// A folder that keeps hits in memory and nothing else, for a program that wants no files.
    pub fn in_memory() -> Self {
        Self { path: std::env::temp_dir(), memory: Some(Arc::default()) }
    }

    pub(super) fn is_on_disk(&self) -> bool {
        self.memory.is_none()
    }

    fn memory(&self) -> Option<MutexGuard<'_, Memory>> {
        self.memory.as_ref().map(|memory| memory.lock().expect("no holder of the lock panics"))
    }

    /// The folder of all that only waterhole reads.
    pub(super) fn store(&self) -> PathBuf {
        self.path.join("hits")
    }

    fn plan_path(&self) -> PathBuf {
        self.store().join("survey.json")
    }

    /// The file of one piece's hits.
    pub fn hits_path(&self, id: &str, subband: isize) -> PathBuf {
        self.store().join(id).join(format!("{subband}{SUFFIX}"))
    }

    /// The name of the latest search, which tells its science. It is empty if there has been none.
    pub fn search_name(&self) -> String {
        first_search_in(&fs::read(self.plan_path()).unwrap_or_default())
    }

    /// The plan of the latest search, if there has been one.
    pub fn plan<S: Search>(&self) -> Result<Option<Plan<S>>> {
        let path = self.plan_path();
        let parse = |json: Vec<u8>| {
            let plan: Plan<S> = parse_versioned(&json, FORMAT_VERSION)?;
            let is_valid = |pass: &Pass<S>| pass.scan < plan.scans.len() && pass.is_valid();
            if plan.passes.is_empty() || !plan.passes.iter().all(is_valid) {
                return Err(damaged("its pieces cannot be real"));
            }
            Ok(plan)
        };
        files::read_if_present(&path)?.map(parse).transpose().map_err(|error| error.in_file(&path))
    }

    /// Replaces the plan, as that of a stream grows. Only for the holder of a [`Claim`].
    pub(super) fn set_plan<S: Search>(&self, plan: &Plan<S>) -> Result<()> {
        files::write(&self.plan_path(), &serde_json::to_vec(plan).expect("a plan has no maps"))
    }

    fn sources_path(&self) -> PathBuf {
        self.store().join("recordings.json")
    }

    /// Where the latest search read its recordings, if that is known.
    pub(super) fn sources(&self) -> Result<Vec<Source>> {
        let json = files::read_if_present(&self.sources_path())?;
        Ok(json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default())
    }

    pub(super) fn set_sources(&self, sources: &[Source]) -> Result<()> {
        files::make_way(&self.sources_path())?;
        files::write(
            &self.sources_path(),
            &serde_json::to_vec(sources).expect("sources have no maps"),
        )
    }

    /// Fails if a stream was searched here. Its samples are gone, so its plan must not be replaced.
    pub fn require_no_stream(&self) -> Result<()> {
        if fs::read(self.sources_path()).is_ok_and(|json| json == b"[]") {
            let cause = "it holds the search of a stream, which cannot be resumed or made again: \
                set another --output. `waterhole merge` writes its lists anew";
            return Err(ErrorKind::Input.because(cause).in_file(&self.path));
        }
        Ok(())
    }

    /// Makes this the folder of `plan`, unless another search is running in it. Both would write
    /// the same lists, and one list would be lost.
    pub fn claim<S: Search>(&self, plan: &Plan<S>) -> Result<Claim> {
        let path = self.store().join("lock");
        files::make_way(&path)?;
        let unusable = |cause: io::Error| ErrorKind::Write.because(cause).in_file(&path);
        let lock = File::options().read(true).append(true).create(true).open(&path);
        let lock = lock.map_err(unusable)?;
        let json = serde_json::to_vec(plan).expect("a plan has no maps");

        // Where a file system has no locks, the search goes on without.
        if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            self.set_plan(plan)?;
            _ = lock.unlock();
        }
        _ = lock.lock_shared();
        if files::read_if_present(&self.plan_path())? != Some(json) {
            let cause =
                "a different search is running in this folder: wait, or set another --output";
            return Err(ErrorKind::Input.because(cause).in_file(&self.path));
        }
        Ok(Claim(lock))
    }

    /// The sub-bands that have a file of hits, under the id of each pass.
    pub fn list(&self) -> Result<BTreeMap<String, Vec<isize>>> {
        if let Some(memory) = self.memory() {
            return Ok(memory
                .iter()
                .map(|(id, hits)| (id.clone(), hits.keys().copied().collect()))
                .collect());
        }
        let mut passes = BTreeMap::new();
        for id in names_in(&self.store())?.into_iter().filter(|name| name.len() == ID_LEN) {
            let names = names_in(&self.store().join(&id))?;
            let number = |name: &String| name.strip_suffix(SUFFIX)?.parse().ok();
            let mut subbands: Vec<isize> = names.iter().filter_map(number).collect();
            subbands.sort_unstable();
            passes.insert(id, subbands);
        }
        Ok(passes)
    }

    /// Removes the temporary files of searches that were killed.
    pub(super) fn clear_leftovers(&self) -> Result<()> {
        let passes = names_in(&self.store())?.into_iter().map(|id| self.store().join(id));
        passes.chain([self.store(), self.path.clone()]).for_each(|at| files::clear_leftovers(&at));
        Ok(())
    }

    /// A piece's hits, checked.
    pub fn load<S: Search>(&self, pass: &Pass<S>, subband: isize) -> Result<Hits<S>> {
        let path = self.hits_path(&pass.id, subband);
        let read = || {
            let kept =
                self.memory().and_then(|memory| memory.get(&pass.id)?.get(&subband).cloned());
            let bytes = kept
                .map_or_else(|| fs::read(&path), Ok)
                .map_err(|cause| ErrorKind::Read.because(cause))?;
            let hits = Hits::parse(&bytes)?;
            hits.check(pass, subband).map(|()| hits)
        };
        read().map_err(|error| error.in_file(&path))
    }

    pub fn save<S: Search>(&self, pass: &Pass<S>, subband: isize, hits: &Hits<S>) -> Result<()> {
        let (path, bytes) = (self.hits_path(&pass.id, subband), hits.to_bytes());
        if let Some(mut memory) = self.memory() {
            memory.entry(pass.id.clone()).or_default().insert(subband, bytes);
            return Ok(());
        }
        files::make_way(&path)?;
        files::write(&path, &bytes)
    }

    /// Stores what one shard of a merge has worked out. The science names the file.
    pub fn save_share(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.store().join(SHARES).join(name);
        files::make_way(&path)?;
        files::write(&path, &files::gzip(contents))
    }

    /// The contents of each undamaged file in `hits/shares/` whose name begins with `start`.
    pub(super) fn shares(&self, start: &str) -> Vec<Vec<u8>> {
        let place = self.store().join(SHARES);
        let names = names_in(&place)
            .into_iter()
            .flatten()
            .filter(|name| self.is_on_disk() && name.starts_with(start));
        names
            .filter_map(|name| {
                files::gunzip(&fs::read(place.join(name)).ok()?, MOST_HITS_BYTES).ok()?
            })
            .collect()
    }

    /// Removes hits that no longer hold.
    pub fn discard<S>(&self, pass: &Pass<S>, subband: isize) -> Result<()> {
        files::remove(&self.hits_path(&pass.id, subband))
    }
}

/// Nothing, if there is no such folder.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    match fs::read_dir(folder).and_then(|entries| entries.map(name).collect()) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        names => names.map_err(|cause| ErrorKind::Read.because(cause).in_file(folder)),
    }
}
