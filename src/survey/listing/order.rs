//! What comes first, where there is no room for all.

use super::contents::{Listing, Place, Table};
use super::row::{Row, all_columns};
use super::verdict::Verdict;
use crate::report::html::Cell;
use crate::survey::coverage::Coverage;

/// The rows of a table on the terminal.
const BRIEF_ROWS: usize = 10;

/// The candidates that the verdict names, then the others that deserve a look, then the rest by rank.
/// Each is followed by those that are listed under it.
pub fn leading<'a, R: Row>(rows: &'a [R], verdict: &Verdict) -> Vec<&'a R> {
    let class = |row: &R| {
        let head = row.parent().map_or(row, |rank| &rows[rank - 1]);
        let named = verdict.named.iter().position(|named| named.rank == Some(head.rank()));
        (named.unwrap_or(usize::MAX), !head.deserves_a_look())
    };
    let mut leading = Vec::from_iter(rows);
    leading.sort_by_cached_key(|row| class(row));
    leading
}

/// The pieces that have no hits.
pub fn missing(coverage: &Coverage) -> Table {
    let headings = ["Recording", "Search", "From (Hz)", "To (Hz)", "From (s)", "To (s)", "Pieces"];
    let rows = coverage.missing.iter().map(|run| {
        let ends = [run.frequencies_hz, run.times_s].map(|span| [span.low, span.high]);
        let numbers = ends.into_iter().flatten().chain([run.pieces as f64]);
        let names = [run.recording.clone(), run.search.into()].map(Cell::Text);
        names.into_iter().chain(numbers.map(|number| Cell::Number(number, 0))).collect()
    });
    Table {
        title: "Still missing",
        note: "These parts have not been searched, so nothing is known of them.".into(),
        headings: headings.map(String::from).into(),
        rows: rows.collect(),
        place: Place::First,
        ..Table::default()
    }
}

/// The tables for the terminal, in order. None is empty.
pub fn brief_tables<L: Listing>(listing: &L, verdict: &Verdict, others: Vec<Table>) -> Vec<Table> {
    let columns = Vec::from_iter(all_columns::<L::Row>().into_iter().filter(|c| c.is_brief));
    let cells = |row: &L::Row| {
        [Cell::Item(row.rank())].into_iter().chain(columns.iter().map(|c| (c.cell)(row))).collect()
    };
    let heads = leading(listing.rows(), verdict).into_iter().filter(|row| row.parent().is_none());
    let candidates = Table {
        title: "Candidates",
        headings: ["Rank"]
            .into_iter()
            .chain(columns.iter().map(|c| c.heading))
            .map(String::from)
            .collect(),
        rows: heads.take(BRIEF_ROWS + 1).map(cells).collect(),
        place: Place::First,
        ..Table::default()
    };
    let mut tables = Vec::from_iter(others.into_iter().chain([candidates]));
    tables.sort_by_key(|table| table.place != Place::First);
    tables.push(missing(listing.coverage()));
    tables.retain(|table| table.place != Place::Last && !table.rows.is_empty());
    for table in &mut tables {
        let is_cut = table.place == Place::First && table.rows.len() > BRIEF_ROWS;
        table.note = if is_cut { "candidates.json lists the rest." } else { "" }.into();
        table.rows.truncate(if is_cut { BRIEF_ROWS } else { usize::MAX });
    }
    tables
}
