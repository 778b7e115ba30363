//! A whole campaign: sorting its files, searching each cadence, and summing them up.

use std::path::PathBuf;

use rayon::ThreadPool;

use super::limits::Distances;
use super::publish::Output;
use super::sort::{Group, LeftOut, sort};
use super::summary::Summary;
use crate::error::{ErrorKind, Result};
use crate::narrowband::{Narrowband, Settings};
use crate::survey::{Machine, Progress, Request, Shard, Survey};
use crate::text::counted;

/// What a user asks of a campaign.
pub struct Campaign {
    /// Recordings, and folders that hold them.
    pub paths: Vec<PathBuf>,
    /// What all its searches share. The folder is the campaign's own, and the shard is one of the cadences.
    pub usual: Request<Settings>,
    pub distances: Distances,
}

/// The files of a campaign.
pub struct Sorted {
    pub groups: Vec<Group>,
    pub left_out: Vec<LeftOut>,
}

impl Campaign {
    pub fn sort(&self) -> Result<Sorted> {
        let (groups, left_out) = sort(&self.paths, &self.usual.folder.path, &self.usual.hints)?;
        Ok(Sorted { groups, left_out })
    }

    /// Searches what remains of this shard's cadences. After each, `told` is given the number that are done,
    /// that of all, and what it has. One that cannot be read is left out, and stops nothing else.
    pub fn search(
        &self,
        machine: &mut Machine<Narrowband>,
        progress: &dyn Progress,
        told: &mut dyn FnMut(usize, usize, String),
    ) -> Result<Sorted> {
        let Sorted { groups, mut left_out } = self.sort()?;
        if groups.is_empty() {
            return Ok(Sorted { groups, left_out });
        }
        let output = Output::reserve(&self.usual.folder)?;
        let Shard { index, count } = self.usual.shard;
        let ours = Vec::from_iter(groups.iter().skip(index).step_by(count));
        for (group, number) in ours.iter().zip(1..) {
            match self.search_one(group, &output, machine, progress) {
                Ok(news) => told(number, ours.len(), format!("{}: {news}", group.name)),
                Err(error) if matches!(error.kind(), ErrorKind::Input | ErrorKind::Read) => {
                    left_out
                        .extend(group.scans.iter().map(|scan| LeftOut::new(&scan.path, &error)));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Sorted { groups, left_out })
    }

    fn search_one(
        &self,
        group: &Group,
        output: &Output,
        machine: &mut Machine<Narrowband>,
        progress: &dyn Progress,
    ) -> Result<String> {
        let mut settings = self.usual.settings.clone();
        settings.scope.is_cadence = group.scans.len() > 1;
        let paths = group.scans.iter().map(|scan| &scan.path);
        let request = Request {
            hints: self.usual.hints.clone(),
            choices: self.usual.choices.clone(),
            ..Request::new(paths, settings, output.folder_of(group))
        };
        let mut survey = Survey::open(&request, &machine.pool)?;
        let searched = counted(survey.remaining.len(), "piece");
        machine.search(&mut survey, progress)?;
        Ok(format!(
            "searched {searched}. {}",
            machine.conclude(&mut survey, progress)?.verdict.count
        ))
    }

    /// Judges all the search folders together, from their hits, and writes the campaign's files. Also
    /// returns its page.
    pub fn sum_up(&self, sorted: Sorted, pool: &ThreadPool) -> Result<(Summary, String)> {
        let (folder, scope) = (&self.usual.folder, &self.usual.settings.scope);
        pool.install(|| {
            let summary = Summary::new(
                &folder.path,
                &sorted.groups,
                sorted.left_out,
                scope,
                &self.distances,
            )?;
            let page = Output::reserve(folder)?.write(&summary)?;
            Ok((summary, page))
        })
    }
}
