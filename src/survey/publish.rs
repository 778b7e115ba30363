//! Writing a listing as the files that people and other programs read.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use super::folder::Folder;
use super::listing::{self, CSV, JSON, Listing, PAGE, Row, Table, Verdict};
use super::lists::Lists;
use super::plan::{Plan, Shard};
use super::science::{Progress, Science};
use super::source::Source;
use super::store::Store;
use crate::error::{ErrorKind, Result};

/// What is left to tell the user once the lists are written.
pub struct Outcome {
    pub verdict: Verdict,
    /// The tables for a terminal, in order.
    pub tables: Vec<Table>,
    /// What is wrong with the folders that the lists were made from.
    pub warnings: Vec<String>,
    /// The name and the contents of each file.
    pub files: Vec<(String, Vec<u8>)>,
}

/// Writes the files of a listing into a folder.
pub(super) fn publish<L: Listing>(
    listing: &L,
    plan: &Plan<L::Search>,
    folder: &Folder,
) -> Result<Outcome> {
    #[derive(Serialize)]
    struct Json<'a, L> {
        #[serde(flatten)]
        listing: &'a L,
        #[serde(flatten)]
        verdict: &'a Verdict,
    }
    let (verdict, tables) = (Verdict::of(listing), listing.tables());
    let exports = L::exports(plan);
    let names = [JSON, CSV, PAGE].into_iter().chain(exports.iter().map(|export| &*export.name));
    let fill = |(number, name): (usize, &str)| {
        let mut file = Vec::new();
        let filled = match number {
            0 => serde_json::to_writer_pretty(&mut file, &Json { listing, verdict: &verdict })
                .map_err(io::Error::from)
                .and_then(|()| writeln!(file)),
            1 => listing::write_csv(&L::Row::fields(), listing.rows(), &mut file),
            2 => file.write_all(listing::page(listing, plan, &verdict, &tables).as_bytes()),
            _ => (exports[number - 3].write)(listing, exports[number - 3].scan, &mut file),
        };
        filled
            .map(|()| (name.to_owned(), file))
            .map_err(|cause| ErrorKind::Write.because(cause).about(name))
    };
    let lists: Vec<_> = Vec::from_iter(names)
        .into_par_iter()
        .enumerate()
        .with_max_len(1)
        .map(fill)
        .collect::<Result<_>>()?;
    if folder.is_on_disk() {
        Lists::new(folder).write::<L>(plan, &lists)?;
    }
    Ok(Outcome {
        tables: listing::brief_tables(listing, &verdict, tables),
        verdict,
        warnings: listing.coverage().warnings.clone(),
        files: lists,
    })
}

/// Does one share of the slow work of [`merge_folders`], which finds it in `folder`. No list is written.
pub fn share_merge<S: Science>(
    store: &Store,
    shard: Shard,
    folder: &Folder,
    progress: &dyn Progress,
) -> Result<()> {
    let (plan, _) = plan_for::<S>(store, folder, &mut Vec::new())?;
    S::share_merge(&plan, store, shard, folder, progress)
}

/// Merges the hits of some folders, on the current thread pool, and writes the lists into another,
/// or into one of them. No recording is needed.
pub fn merge_folders<S: Science>(
    store: &Store,
    folder: &Folder,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let mut warnings = Vec::new();
    let (plan, sources) = plan_for::<S>(store, folder, &mut warnings)?;
    Lists::new(folder).reserve::<S::Listing<'_>>(&plan)?;
    folder.clear_leftovers()?;

    let listing = S::merge(&plan, store, &mut S::Memo::default(), progress)?;
    let mut outcome = publish(&listing, &plan, folder)?;
    if !sources.is_empty() {
        folder.set_sources(&sources)?;
    }
    let ids = plan.passes.iter().chain(listing.follow_up()).map(|pass| &*pass.id);
    outcome.warnings.splice(..0, warnings);
    outcome.warnings.extend(store.foreign(ids));
    Ok(outcome)
}

/// The plan of the hits in a store, unless the folder that they are to be merged into holds another survey.
/// With it come the sources for that folder to record: none, if it has a plan of its own.
fn plan_for<S: Science>(
    store: &Store,
    folder: &Folder,
    warnings: &mut Vec<String>,
) -> Result<(Plan<S>, Vec<Source>)> {
    let plan = store.plan::<S>(warnings).map_err(|e| crate::recording::explained(e, warnings))?;
    let (sources, lists) = (store.sources(&plan), Lists::new(folder));
    lists.require_same_survey(&plan, &sources)?;
    match folder.plan::<S>().ok().flatten() {
        None => Ok((plan, sources)),
        Some(own) if own.shares_a_pass_with(&plan) => Ok((plan, Vec::new())),
        Some(_) => Err(lists.of_another_survey("with other settings")),
    }
}
