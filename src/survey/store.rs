//! The hits in any number of folders, in any order and with repeats.

use std::collections::{BTreeMap, BTreeSet};

use super::folder::Folder;
use super::hits::Hits;
use super::plan::{Pass, Plan};
use super::search::Search;
use super::source::Source;
use crate::error::{ErrorKind, Result};
use crate::text::counted;

pub struct Store {
    /// In order of their paths, so that the order in which they were named changes nothing.
    folders: Vec<Folder>,
    /// Under each pass's id, each sub-band that has hits and the folder that holds them.
    listed: BTreeMap<String, Vec<(isize, usize)>>,
}

impl Store {
    pub fn open(folders: impl IntoIterator<Item = Folder>) -> Result<Self> {
        let mut folders = Vec::from_iter(folders);
        folders.sort_by(|a, b| a.path.cmp(&b.path));
        folders.dedup();
        let mut listed = BTreeMap::<_, Vec<_>>::new();
        for (number, folder) in folders.iter().enumerate() {
            if folder.is_on_disk() && !folder.path.is_dir() {
                return Err(ErrorKind::Read
                    .because("there is no such folder")
                    .in_file(&folder.path));
            }
            for (id, subbands) in folder.list()? {
                listed.entry(id).or_default().extend(subbands.into_iter().map(|n| (n, number)));
            }
        }
        listed.values_mut().for_each(|pieces| pieces.sort_unstable());
        Ok(Self { folders, listed })
    }

    /// The folders that hold a piece's hits.
    fn holders(&self, id: &str, subband: isize) -> impl Iterator<Item = &Folder> {
        let pieces = self.listed.get(id).map_or(&[][..], Vec::as_slice);
        let from = &pieces[pieces.partition_point(|&(other, _)| other < subband)..];
        from.iter().take_while(move |(other, _)| *other == subband).map(|&(_, n)| &self.folders[n])
    }

    /// The first valid copy of a piece's hits. Each damaged one before it is named in `warnings`.
    pub fn load<S: Search>(
        &self,
        pass: &Pass<S>,
        subband: isize,
        warnings: &mut Vec<String>,
    ) -> Option<Hits<S>> {
        self.holders(&pass.id, subband).find_map(|folder| {
            let hits = folder.load(pass, subband);
            hits.inspect_err(|error| warnings.push(format!("left out {error}"))).ok()
        })
    }

    /// What the shards of a merge have stored under names that start so.
    pub fn shares(&self, start: &str) -> impl Iterator<Item = Vec<u8>> {
        self.folders.iter().flat_map(move |folder| folder.shares(start))
    }

    /// A folder for a large temporary file: one of those with hits if it can be written, since the
    /// system's own may lie in memory.
    pub fn scratch(&self) -> std::path::PathBuf {
        let mut paths = self.folders.iter().map(|folder| &folder.path);
        paths
            .find(|path| tempfile::tempfile_in(path).is_ok())
            .cloned()
            .unwrap_or_else(std::env::temp_dir)
    }

    /// The name of the search in the folder that has most hits, which tells the science to merge.
    pub fn search_name(&self) -> String {
        let counts = self.count_hits(|_| true).into_iter().rev();
        let named = counts.map(|(folder, count)| (folder.search_name(), count));
        let fullest = named.filter(|(name, _)| !name.is_empty()).max_by_key(|&(_, count)| count);
        fullest.map(|(name, _)| name).unwrap_or_default()
    }

    /// Of the folders' plans, the one that has most of its hits here, widened to the frequencies of
    /// all that share a pass with it. One that cannot be read is named in `warnings`.
    pub fn plan<S: Search>(&self, warnings: &mut Vec<String>) -> Result<Plan<S>> {
        let mut plans: Vec<Plan<S>> = Vec::new();
        let is_ours = |name: String| name.is_empty() || S::NAMES.contains(&&*name);
        let is_alone = self.folders.len() == 1;
        for folder in self.folders.iter().filter(|folder| is_alone || is_ours(folder.search_name()))
        {
            match folder.plan() {
                Ok(plan) => plans.extend(plan.filter(|plan| !plans.contains(plan))),
                Err(error) if is_alone => return Err(error),
                Err(error) => warnings.push(format!("left out {error}")),
            }
        }
        let found = |plan: &Plan<S>| {
            let holder = |pass: usize, subband| self.holders(&plan.passes[pass].id, subband).next();
            plan.pieces().filter_map(|piece| holder(piece.pass, piece.subband)).count()
        };
        let best = plans.iter().rev().max_by_key(|plan| found(plan)).ok_or_else(|| {
            ErrorKind::Input.because(
                "no folder has a hits/survey.json: name the output folders of `search`, not those of \
                 `merge`, and run it once more on any folder of version 1",
            )
        })?;
        let alike = plans.iter().filter(|plan| plan.shares_a_pass_with(best));
        let frequencies_hz =
            alike.fold(best.frequencies_hz, |all, plan| all.join(plan.frequencies_hz));
        let mut plan = best.clone();
        plan.frequencies_hz = frequencies_hz;
        Ok(plan)
    }

    /// Where a plan's recordings are, if any of the folders knows.
    pub(super) fn sources<S: Search>(&self, plan: &Plan<S>) -> Vec<Source> {
        let is_alike = |folder: &&Folder| {
            folder.plan::<S>().ok().flatten().is_some_and(|own| own.scans == plan.scans)
        };
        let mut known = self.folders.iter().filter(is_alike).flat_map(Folder::sources);
        known.find(|sources| !sources.is_empty()).unwrap_or_default()
    }

    /// A warning for each folder that holds hits of passes other than these.
    pub(super) fn foreign<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Vec<String> {
        let ours = BTreeSet::from_iter(ids);
        let warning = |(folder, count): (&Folder, usize)| {
            let (path, pieces) = (folder.path.display(), counted(count, "piece"));
            format!("{path}: left out the hits of {pieces} of another survey")
        };
        let counts = self.count_hits(|id| !ours.contains(id));
        counts.into_iter().filter(|&(_, count)| count > 0).map(warning).collect()
    }

    /// For each folder, the number of its hits whose pass has a chosen id.
    fn count_hits(&self, is_chosen: impl Fn(&str) -> bool) -> Vec<(&Folder, usize)> {
        let mut counts = Vec::from_iter(self.folders.iter().map(|folder| (folder, 0)));
        let chosen = self.listed.iter().filter(|(id, _)| is_chosen(id));
        chosen.flat_map(|(_, pieces)| pieces).for_each(|&(_, folder)| counts[folder].1 += 1);
        counts
    }
}
