//! The hits in any number of folders, in any order and with repeats.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{ErrorKind, Result};
use crate::survey::folder::Folder;
use crate::survey::hits::Hits;
use crate::survey::plan::{Pass, Plan};
use crate::text::counted;

pub struct Store {
    /// In order of their paths, so that the order in which they were named changes nothing.
    folders: Vec<Folder>,
    /// Under each pass's id, each sub-band that has hits and the folder that holds them.
    listed: BTreeMap<String, Vec<(isize, usize)>>,
}

impl Store {
    pub fn open(folders: impl IntoIterator<Item = Folder>) -> Result<Self> {
        let folders = Vec::from_iter(BTreeSet::from_iter(folders));
        let mut listed = BTreeMap::<_, Vec<_>>::new();
        for (number, folder) in folders.iter().enumerate() {
            if !folder.path.is_dir() {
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
    fn holders(&self, pass: &Pass, subband: isize) -> impl Iterator<Item = &Folder> {
        let pieces = self.listed.get(&pass.id).map_or(&[][..], Vec::as_slice);
        let from = &pieces[pieces.partition_point(|&(other, _)| other < subband)..];
        from.iter().take_while(move |(other, _)| *other == subband).map(|&(_, n)| &self.folders[n])
    }

    pub fn has(&self, pass: &Pass, subband: isize) -> bool {
        self.holders(pass, subband).next().is_some()
    }

    /// The first sound copy of a piece's hits. Each damaged one before it is named in `warnings`.
    pub fn load(&self, pass: &Pass, subband: isize, warnings: &mut Vec<String>) -> Option<Hits> {
        self.holders(pass, subband).find_map(|folder| {
            let hits = folder.load(pass, subband);
            hits.inspect_err(|error| warnings.push(format!("left out {error}"))).ok()
        })
    }

    /// Of the folders' plans, the one that has most of its hits here, widened to the frequencies of
    /// all that share a pass with it. One that cannot be read is named in `warnings`.
    pub fn plan(&self, warnings: &mut Vec<String>) -> Result<Plan> {
        let mut plans: Vec<Plan> = Vec::new();
        for folder in &self.folders {
            match folder.plan() {
                Ok(plan) => plans.extend(plan.filter(|plan| !plans.contains(plan))),
                Err(error) if self.folders.len() == 1 => return Err(error),
                Err(error) => warnings.push(format!("left out {error}")),
            }
        }
        let found = |plan: &Plan| {
            plan.pieces().filter(|piece| self.has(&plan.passes[piece.pass], piece.subband)).count()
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
        Ok(Plan { frequencies_hz, ..best.clone() })
    }

    /// Tells a folder where a plan's recordings are, if any of these folders knows and it does not.
    pub fn pass_on_sources(&self, plan: &Plan, to: &Folder) -> Result<()> {
        if self.folders.contains(to) {
            return Ok(());
        }
        let is_alike = |folder: &&Folder| {
            folder.plan().ok().flatten().is_some_and(|own| own.scans == plan.scans)
        };
        let mut known = self.folders.iter().filter(is_alike).flat_map(Folder::sources);
        known.find(|sources| !sources.is_empty()).map_or(Ok(()), |sources| to.set_sources(&sources))
    }

    /// A warning for each folder that holds hits of passes other than these.
    pub fn strangers<'a>(&self, passes: impl Iterator<Item = &'a Pass>) -> Vec<String> {
        let ours = BTreeSet::from_iter(passes.map(|pass| &pass.id));
        let mut counts = vec![0; self.folders.len()];
        let others = self.listed.iter().filter(|(id, _)| !ours.contains(id));
        others.flat_map(|(_, pieces)| pieces).for_each(|&(_, folder)| counts[folder] += 1);
        let warning = |(folder, count): (&Folder, usize)| {
            let (path, pieces) = (folder.path.display(), counted(count, "piece"));
            format!("{path}: left out the hits of {pieces} of another survey")
        };
        self.folders.iter().zip(counts).filter(|&(_, count)| count > 0).map(warning).collect()
    }
}
