//! What the terminal says of a survey: before the search, during it, and once the lists are written.

use std::sync::Mutex;

use indicatif::ProgressBar;

use super::table::Table;
use super::{output, recording};
use crate::error::Result;
use crate::report::html::Cell;
use crate::survey::{Folder, Outcome, Plan, Progress, Science, listing};
use crate::text::printable;

/// Prints what was read, what was assumed, and how it is cut.
pub fn introduce<S: Science>(plan: &Plan<S>) {
    for (index, scan) in plan.scans.iter().enumerate() {
        recording::introduce(plan.facts(index), scan.all_warnings());
        output::say("");
    }
    let reach = S::reach(plan);
    if !reach.is_empty() {
        recording::introduce(reach, []);
        output::say("");
    }
}

/// A bar for each search of some pieces.
#[derive(Default)]
pub struct Bar(Mutex<Option<ProgressBar>>);

impl Bar {
    /// The steps in a nominal second of one core.
    const STEPS_PER_S: f64 = 1e6;

    fn current(&self) -> std::sync::MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

impl Progress for Bar {
    fn begin(&self, cost_s: f64) {
        *self.current() = Some(output::progress_bar((cost_s * Self::STEPS_PER_S) as u64));
    }

    fn advanced(&self, cost_s: f64) -> Result<()> {
        self.current().iter().for_each(|bar| bar.inc((cost_s * Self::STEPS_PER_S) as u64));
        Ok(())
    }

    fn end(&self) {
        self.current().take().inspect(|bar| bar.finish_and_clear());
    }
}

/// Prints the leading rows and the verdict, and names the files.
pub fn show(outcome: &Outcome, folder: &Folder) {
    let Outcome { verdict, tables, warnings, files } = outcome;
    recording::warn(warnings);
    tables.iter().for_each(show_table);
    output::say(format_args!("\n{}", printable(&verdict.headline)));
    for named in &verdict.named {
        output::say(format_args!("  {}: {}", named.label, printable(&named.text)));
    }
    output::say(format_args!("\n{}", verdict.count));
    verdict.reach.iter().for_each(output::say);
    output::say("");
    recording::warn(&verdict.caveats);
    let place = folder.path.to_string_lossy();
    output::say(printable(&format!(
        "Wrote {} to {place}.",
        Vec::from_iter(files.iter().map(|(name, _)| &**name)).join(", ")
    )));
}

pub fn show_table(table: &listing::Table) {
    let heading = |(heading, first): (&String, &Cell)| {
        if first.is_text() { heading.clone() } else { format!(">{heading}") }
    };
    let headings = Vec::from_iter(table.headings.iter().zip(&table.rows[0]).map(heading));
    let rows = table.rows.iter().map(|row| row.iter().map(Cell::to_string).collect());
    let lines = Table::new(&Vec::from_iter(headings.iter().map(String::as_str)), rows);
    output::say(format_args!("\n{}:\n{lines}", table.title));
    if !table.note.is_empty() {
        output::say(&table.note);
    }
}
