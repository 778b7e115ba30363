//! Writing a catalogue as the files that people and other programs read.

mod cards;
mod csv;
mod dat;
mod page;
mod terms;
mod verdict;

use std::io::{self, Write};

pub(super) use csv::words;

use super::{Catalogue, Folder, Store};
use crate::error::Result;
use crate::files;
use crate::recording::Observation;

const FILES: [&str; 3] = ["candidates.json", "candidates.csv", "report.html"];

/// Tries the folder out, so that no long search is done in vain.
pub(super) fn make_way(folder: &Folder) -> Result<()> {
    FILES.iter().try_for_each(|name| files::make_way(&folder.path.join(name)))
}

/// Writes the files, and gives their names. The pictures come from the hits in `store`.
pub fn publish(catalogue: &Catalogue, store: &Store, folder: &Folder) -> Result<Vec<String>> {
    let table = |file: &mut dyn Write| csv::write(&catalogue.candidates, file);
    let mut names = write_lists(folder, catalogue, table, &page::page(catalogue, store))?;
    store.pass_on_sources(catalogue.plan, folder)?;
    for (index, scan) in catalogue.plan.scans.iter().enumerate() {
        // turboSETI's tools work on cadences and on filterbanks.
        if catalogue.plan.is_cadence || scan.observation.shape.resolution.is_some() {
            let name = file_stem(&scan.observation) + ".dat";
            files::write_with(&folder.path.join(&name), |file| dat::write(catalogue, index, file))?;
            names.push(name);
        }
    }
    Ok(names)
}

/// Writes the files that every survey has, and gives their names.
pub(super) fn write_lists(
    folder: &Folder,
    catalogue: &impl serde::Serialize,
    write_table: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    page: &str,
) -> Result<Vec<String>> {
    make_way(folder)?;
    let [json, table, html] = FILES.map(|name| folder.path.join(name));
    files::write_with(&json, |file| {
        serde_json::to_writer_pretty(&mut *file, catalogue)?;
        writeln!(file)
    })?;
    files::write_with(&table, write_table)?;
    files::write(&html, page.as_bytes())?;
    Ok(Vec::from(FILES.map(String::from)))
}

/// The name, less its suffix, of a file about one recording.
pub(super) fn file_stem(observation: &Observation) -> String {
    observation.name.replace(['/', '\\', ':'], "_")
}
