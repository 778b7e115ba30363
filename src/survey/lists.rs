//! The files that a survey writes beside `hits/`, where a user's own files may lie too.
//!
//! A file there is replaced only if it still holds what was written for the same survey.
//! `hits/lists.json` has the checksums that show this.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;

use super::folder::Folder;
use super::listing::{CSV, JSON, Listing, PAGE};
use super::plan::Plan;
use super::search::Search;
use super::source::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::html;

/// Under each file's name, the CRC-32 of its latest contents and of those before. A kill between the
/// writing of this record and of the file leaves the earlier ones.
type Checksums = BTreeMap<String, [u32; 2]>;

/// The lists of one folder.
pub struct Lists<'a> {
    folder: &'a Folder,
    record: PathBuf,
}

/// What a `candidates.json` of any release says of its survey.
#[derive(Deserialize)]
struct Subject {
    #[expect(dead_code, reason = "only a file that has this field is ours")]
    waterhole_version: String,
    #[serde(default)]
    searches: Vec<String>,
    recordings: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

impl<'a> Lists<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, record: folder.store().join("lists.json") }
    }

    /// The lists of a folder that has no `hits/`, such as a campaign's. Their checksums go in its subfolder
    /// `inner`.
    pub fn recorded_in(folder: &'a Folder, inner: &str) -> Self {
        Self { folder, record: folder.path.join(inner).join("lists.json") }
    }

    /// Requires each of these files to be absent, or as the record has it.
    pub fn reserve_names<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<()> {
        self.check_names(names, |_, _| false)
    }

    /// Writes some files that are absent, or as the record has them.
    pub fn write_named(&self, lists: &[(String, Vec<u8>)]) -> Result<()> {
        let _turn = self.wait_for_turn(true)?;
        self.reserve_names(lists.iter().map(|(name, _)| &**name))?;
        self.replace(lists)
    }

    fn subject(&self) -> Option<Subject> {
        let file = File::open(self.folder.path.join(JSON)).ok()?;
        serde_json::from_reader(std::io::BufReader::new(file)).ok()
    }

    /// Fails if the folder holds work that `plan` would put out of reach: hits or lists of another
    /// science, or of a target that the plan lacks. `sources` are the plan's, if they are known.
    pub fn require_same_survey<S: Search>(&self, plan: &Plan<S>, sources: &[Source]) -> Result<()> {
        let planned = Some(self.folder.search_name()).filter(|name| !name.is_empty());
        let own = self.folder.plan::<S>().ok().flatten();
        let (search, targets) = match (planned, &own) {
            (Some(_), _) if self.folder.list()?.is_empty() && self.subject().is_none() => {
                return Ok(());
            }
            (Some(search), Some(own)) => {
                let on = own.scans.iter().filter(|scan| !scan.is_off);
                (
                    Some(search),
                    Vec::from_iter(
                        on.map(|scan| (scan.observation.name.clone(), Some(scan.checksum))),
                    ),
                )
            }
            (planned, _) => match self.subject() {
                Some(Subject { searches, recordings, .. }) => (
                    searches.into_iter().next(),
                    recordings.into_iter().map(|target| (target.name, None)).collect(),
                ),
                None => (planned, Vec::new()),
            },
        };
        if let Some(search) = search.filter(|search| !S::NAMES.contains(&&**search)) {
            return Err(self.of_another_survey(&format!("a search for {search}")));
        }

        let own_sources = self.folder.sources()?;
        let own_sources =
            BTreeMap::from_iter(own_sources.iter().map(|source| (&source.name, source)));
        let is_kept = |(name, checksum): &&(String, Option<u32>)| match own_sources.get(name) {
            Some(source) if !sources.is_empty() => source.is_among(sources),
            // With no checksum on one side, as in a folder of version 1, only the name can tell.
            _ => plan.scans.iter().any(|scan| {
                checksum
                    .map_or(scan.observation.name == *name, |checksum| checksum == scan.checksum)
            }),
        };
        match targets.iter().find(|target| !is_kept(target)) {
            None => Ok(()),
            Some((name, _)) if plan.scans.iter().any(|scan| scan.observation.name == *name) => {
                Err(self.of_another_survey(&format!("of an earlier recording named {name}")))
            }
            Some((name, _)) => Err(self.of_another_survey(&format!("of {name}"))),
        }
    }

    /// Fails if the folder holds any survey, or files with the names of its lists. A stream cannot wait
    /// for its first segment to learn that.
    pub fn require_unused(&self) -> Result<()> {
        if !self.folder.list()?.is_empty() {
            return Err(self.of_another_survey("of a recording"));
        }
        files::reserve([JSON, CSV, PAGE].map(|name| self.folder.path.join(name)), |_, _| false)
    }

    /// The refusal of a folder. `which` describes the survey that it holds.
    pub fn of_another_survey(&self, which: &str) -> Error {
        let cause = format!(
            "it holds another survey, {which}: set another --output, or move that survey away"
        );
        ErrorKind::Input.because(cause).in_file(&self.folder.path)
    }

    /// Requires each file of a plan's listing to be ours or absent, and the folder to be writable.
    pub fn reserve<L: Listing>(&self, plan: &Plan<L::Search>) -> Result<()> {
        let _turn = self.wait_for_turn(false)?;
        self.check::<L>(plan)
    }

    fn check<L: Listing>(&self, plan: &Plan<L::Search>) -> Result<()> {
        let mut signs = BTreeMap::<String, fn(&str) -> bool>::new();
        signs.insert(JSON.into(), |text| text.contains("\"waterhole_version\""));
        signs.insert(CSV.into(), |text| text.starts_with("rank,recording,kind,"));
        signs.insert(PAGE.into(), html::is_ours);
        signs.extend(L::exports(plan).into_iter().map(|export| (export.name, export.looks_ours)));
        let has_lists = std::cell::LazyCell::new(|| self.subject().is_some());
        self.check_names(signs.keys().map(String::as_str), |name, contents| {
            *has_lists && signs[name](&String::from_utf8_lossy(contents))
        })
    }

    /// `looks_ours` judges a file that the record lacks, by its name and its contents.
    fn check_names<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
        looks_ours: impl Fn(&str, &[u8]) -> bool,
    ) -> Result<()> {
        let checksums = self.checksums();
        let is_ours = |path: &Path, contents: &[u8]| {
            let name = &*path.file_name().unwrap_or_default().to_string_lossy();
            match checksums.get(name) {
                Some(written) => written.contains(&crc32fast::hash(contents)),
                None => looks_ours(name, contents),
            }
        };
        files::reserve(names.into_iter().map(|name| self.folder.path.join(name)), is_ours)
    }

    /// Writes the files of a plan's listing, each given by its name and its contents.
    pub fn write<L: Listing>(
        &self,
        plan: &Plan<L::Search>,
        lists: &[(String, Vec<u8>)],
    ) -> Result<()> {
        let _turn = self.wait_for_turn(true)?;
        self.check::<L>(plan)?;
        self.replace(lists)
    }

    fn replace(&self, lists: &[(String, Vec<u8>)]) -> Result<()> {
        let mut checksums = self.checksums();
        let mut changed = Vec::new();
        for (name, contents) in lists {
            let path = self.folder.path.join(name);
            let present = files::read_if_present(&path)?;
            let earlier = crc32fast::hash(present.as_deref().unwrap_or_default());
            checksums.insert(name.clone(), [crc32fast::hash(contents), earlier]);
            changed.extend((present.as_ref() != Some(contents)).then_some((path, contents)));
        }
        files::write(&self.record, &serde_json::to_vec(&checksums).expect("its keys are names"))?;
        changed.into_par_iter().try_for_each(|(path, contents)| files::write(&path, contents))
    }

    fn checksums(&self) -> Checksums {
        let json = std::fs::read(&self.record).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    /// A `merge` may run beside a search that refreshes the same lists, so they take turns. Where a
    /// file system has no locks, each goes on without.
    fn wait_for_turn(&self, will_write: bool) -> Result<Option<File>> {
        let path = self.record.with_extension("lock");
        if will_write {
            files::make_way(&path)?;
        }
        let lock = File::options().append(true).create(will_write).open(&path).ok();
        Ok(lock.inspect(|lock| _ = lock.lock()))
    }
}
