//! Writing a listing as the files that people and other programs read.

use std::io::{self, Write};

use serde::Serialize;

use super::folder::Folder;
use super::listing::{self, Listing, Row, Table, Verdict};
use super::lists::{CSV, JSON, Lists, PAGE};
use super::plan::Plan;
use super::science::Science;
use super::store::Store;
use crate::error::{ErrorKind, Result};

/// What is left to tell the user once the lists are written.
pub struct Outcome {
    pub verdict: Verdict,
    /// The tables for a terminal, in order.
    pub tables: Vec<Table>,
    /// What is wrong with the folders that the lists were made from.
    pub warnings: Vec<String>,
    /// The names of the files.
    pub files: Vec<String>,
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
    let mut lists = Vec::new();
    let mut add = |name: &str, fill: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        let mut contents = Vec::new();
        fill(&mut contents).map_err(|cause| ErrorKind::Write.because(cause).about(name))?;
        lists.push((name.to_owned(), contents));
        Result::Ok(())
    };
    add(JSON, &|file| {
        serde_json::to_writer_pretty(&mut *file, &Json { listing, verdict: &verdict })?;
        writeln!(file)
    })?;
    add(CSV, &|file| listing::write_csv(&L::Row::fields(), listing.rows(), file))?;
    add(PAGE, &|file| file.write_all(listing::page(listing, plan, &verdict, &tables).as_bytes()))?;
    for export in L::exports(plan) {
        add(&export.name, &|file| (export.write)(listing, export.scan, file))?;
    }
    Lists::new(folder).write::<L>(plan, &lists)?;
    Ok(Outcome {
        tables: listing::brief_tables(listing, &verdict, tables),
        verdict,
        warnings: listing.coverage().warnings.clone(),
        files: lists.into_iter().map(|(name, _)| name).collect(),
    })
}

/// Merges the hits of some folders, on the current thread pool, and writes the lists into another,
/// or into one of them. No recording is needed.
pub fn merge_folders<S: Science>(store: &Store, folder: &Folder) -> Result<Outcome> {
    let mut warnings = Vec::new();
    let plan =
        store.plan::<S>(&mut warnings).map_err(|e| crate::recording::explained(e, &warnings))?;
    let (sources, lists) = (store.sources(&plan), Lists::new(folder));
    lists.require_same_survey(&plan, &sources)?;
    let own = folder.plan::<S>().ok().flatten();
    if own.as_ref().is_some_and(|own| !own.shares_a_pass_with(&plan)) {
        return Err(lists.of_another_survey("with other settings"));
    }
    lists.reserve::<S::Listing<'_>>(&plan)?;
    folder.clear_leftovers()?;

    let listing = S::merge(&plan, store, &mut S::Memo::default())?;
    let mut outcome = publish(&listing, &plan, folder)?;
    if own.is_none() && !sources.is_empty() {
        folder.set_sources(&sources)?;
    }
    let ids = plan.passes.iter().chain(listing.follow_up()).map(|pass| &*pass.id);
    outcome.warnings.splice(..0, warnings);
    outcome.warnings.extend(store.foreign(ids));
    Ok(outcome)
}
