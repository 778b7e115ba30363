//! The report on a survey, as one HTML page.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::contents::{JSON, Listing, Place, Table};
use super::order::{leading, missing};
use super::row::{Flag, Row, all_columns};
use super::verdict::Verdict;
use crate::report::html::{self, Cell, Html, Narrowing};
use crate::report::words;
use crate::survey::plan::Plan;

/// The rows of a table. The other files hold the rest.
const MOST_ROWS: usize = 1000;
/// The cards of candidates with no flag, of those with one, and of those under any one parent.
const UNFLAGGED_CARDS: usize = 200;
const FLAGGED_CARDS: usize = 30;
const CHILD_CARDS: usize = 4;

const FLAGS: (&str, &str) =
    ("Flags", "Signs that it is not from the sky. A flag drops nothing, and changes no rank.");

/// The whole document. `tables` are those of the listing.
pub fn page<L: Listing>(
    listing: &L,
    plan: &Plan<L::Search>,
    verdict: &Verdict,
    tables: &[Table],
) -> String {
    let is_named = |row: &L::Row| verdict.named.iter().any(|named| named.rank == Some(row.rank()));
    let (listed, unlisted) = fit(leading(listing.rows(), verdict), is_named);
    let cards = cards(listing, &listed, is_named);
    let carded = BTreeSet::from_iter(cards.iter().map(|&(rank, _)| rank));

    let at = |place| {
        tables
            .iter()
            .filter(move |table| table.place == place)
            .filter_map(|table| section(table, JSON))
    };
    let mut sections = vec![opening(listing, verdict)];
    sections.extend(at(Place::First));
    if !listed.is_empty() {
        sections.push(candidates(listing.rows(), &listed, &unlisted, &carded));
        sections.push(html::section("Overview", [html::columns(listing.overview(&listed))]));
    }
    sections.extend(at(Place::Middle));
    if !cards.is_empty() {
        let note = format!(
            "Up to {UNFLAGGED_CARDS} candidates with no flag and {FLAGGED_CARDS} others are drawn, as \
             far as their hits hold a picture. The command extract writes the samples of any."
        );
        let cards = cards.into_iter().map(|(_, card)| card);
        sections.push(html::section(
            "Leading candidates",
            [html::paragraph(&note)].into_iter().chain(cards),
        ));
    }
    sections.extend(section(&missing(listing.coverage()), JSON));
    sections.extend(at(Place::Last));
    sections.extend(plan.scans.iter().zip(0..).map(|(scan, index)| {
        let warnings =
            scan.all_warnings().map(|text| html::paragraph(&format!("Warning: {text}.")));
        let heading = if scan.is_off { "Off recording" } else { "Recording" };
        html::section(heading, [html::facts(plan.facts(index))].into_iter().chain(warnings))
    }));
    let on = plan.scans.iter().filter(|scan| !scan.is_off);
    let title = Vec::from_iter(on.map(|scan| &*scan.observation.name)).join(", ");
    html::page(&title, &verdict.count, sections)
}

/// The first screen.
fn opening(listing: &impl Listing, verdict: &Verdict) -> Html {
    let named =
        verdict.named.iter().map(|named| html::link(&named.anchor, &named.label, &named.text));
    let flagged = listing.rows().iter().filter(|row| row.is_convincing() && !row.deserves_a_look());
    let local = Some(flagged.count()).filter(|&count| count > 0).map(|count| {
        let count = crate::text::counted(count, "strong candidate");
        format!("A flag marks {count} as probably local, or as planted.")
    });
    let notes = verdict.caveats.iter().map(|caveat| format!("Note: {caveat}."));
    let sentences = local.into_iter().chain(verdict.reach.iter().cloned()).chain(notes);
    let paragraphs = sentences.map(|text| html::paragraph(&text));
    html::verdict(&verdict.headline, [html::items(named)].into_iter().chain(paragraphs))
}

/// Divides rows into those that the table has room for, and the rest. Both keep their order.
///
/// Neither interference nor a pulsar's own pulses may push the others off the page, and a fifth of it
/// is kept for flagged candidates.
fn fit<R: Row>(rows: Vec<&R>, is_named: impl Fn(&R) -> bool) -> (Vec<&R>, Vec<&R>) {
    let mut flagged = 0;
    let mut claim = |row: &R| match row {
        _ if is_named(row) => 0,
        _ if row.parent().is_some() => 4,
        _ if row.flags().is_empty() => 2,
        _ => {
            flagged += 1;
            if flagged <= MOST_ROWS / 5 { 1 } else { 3 }
        }
    };
    let mut claims =
        Vec::from_iter(rows.iter().zip(0..).map(|(row, place)| (claim(row), place, row.rank())));
    claims.sort_unstable();
    let chosen = BTreeSet::from_iter(claims.into_iter().take(MOST_ROWS).map(|(.., rank)| rank));
    rows.into_iter().partition(|row| chosen.contains(&row.rank()))
}

/// The rank and the card of each candidate that gets one. Whatever the verdict names does.
fn cards<L: Listing>(
    listing: &L,
    listed: &[&L::Row],
    is_named: impl Fn(&L::Row) -> bool,
) -> Vec<(usize, Html)> {
    let class_of = |row: &L::Row| match row.parent() {
        Some(parent) => ((parent, false), CHILD_CARDS),
        None if row.flags().is_empty() => ((0, false), UNFLAGGED_CARDS),
        None => ((0, true), FLAGGED_CARDS),
    };
    // Drawing reads a piece's hits, so the first rows of each class are drawn side by side.
    let mut counts = BTreeMap::new();
    let is_early = |row: &&&L::Row| {
        let (class, most) = class_of(row);
        *counts.entry(class).and_modify(|count| *count += 1).or_insert(1) <= most
    };
    let early = Vec::from_iter(listed.iter().filter(is_early));
    let mut drawn: BTreeMap<_, _> =
        early.par_iter().map(|row| (row.rank(), listing.pictures(row))).collect();
    counts.clear();
    let card = |row: &&L::Row| {
        let (class, most) = class_of(row);
        let count = counts.entry(class).or_insert(0);
        let pictures = match *count < most || is_named(row) {
            true => drawn.remove(&row.rank()).unwrap_or_else(|| listing.pictures(row)),
            false => Vec::new(),
        };
        if pictures.is_empty() && !is_named(row) {
            return None;
        }
        *count += 1;
        let (heading, words) = listing.card(row);
        let flags = row.flags().iter().map(|flag| format!("{}: {}", flag.name(), flag.meaning()));
        let blocks = words.into_iter().chain(flags.map(|line| html::paragraph(&line)));
        Some((
            row.rank(),
            html::card(row.rank(), &heading, blocks.chain([html::columns(pictures)])),
        ))
    };
    listed.iter().filter_map(card).collect()
}

fn candidates<R: Row>(all: &[R], listed: &[&R], unlisted: &[&R], carded: &BTreeSet<usize>) -> Html {
    let columns = all_columns::<R>();
    let headings = Vec::from_iter(["Rank"].into_iter().chain(columns.iter().map(|c| c.heading)));
    let cells = |row: &&R| {
        let rank = row.rank();
        let first = if carded.contains(&rank) { Cell::Card(rank) } else { Cell::Item(rank) };
        Vec::from_iter([first].into_iter().chain(columns.iter().map(|column| (column.cell)(row))))
    };
    let flags: BTreeSet<R::Flag> = all.iter().flat_map(R::flags).copied().collect();
    let kinds =
        BTreeMap::from_iter(all.iter().map(R::kind).map(|(kind, meaning)| (kind.title, meaning)));
    let ways = [
        Narrowing::Word(
            "Flags",
            ["none"].into_iter().chain(flags.iter().map(|f| f.name())).collect(),
        ),
        Narrowing::Word("Kind", kinds.keys().copied().collect()),
        Narrowing::AtLeast("Significance"),
        Narrowing::AtLeast(R::RANGED),
        Narrowing::AtMost(R::RANGED),
    ];
    let terms = [words::SIGNIFICANCE, FLAGS].into_iter().chain(R::TERMS.iter().copied());
    let terms = terms.chain(flags.iter().map(|flag| (flag.name(), flag.meaning()))).chain(kinds);
    let more = format!("These are {} of {}: candidates.csv has them all.", listed.len(), all.len());
    let blocks = [
        html::narrowing(ways, &headings, unlisted.par_iter().map(cells).collect::<Vec<_>>()),
        html::table(&headings, listed.iter().map(cells)),
        html::terms(terms),
    ];
    let more = (!unlisted.is_empty()).then(|| html::paragraph(&more));
    html::section("Candidates", blocks.into_iter().chain(more))
}

/// `None` if the table has no rows. `file` is the one that has them all.
pub fn section(table: &Table, file: &str) -> Option<Html> {
    let Table { title, note, headings, rows, figures, .. } = table;
    let headings = Vec::from_iter(headings.iter().map(String::as_str));
    let more = format!("These are {MOST_ROWS} of {}: {file} has them all.", rows.len());
    let blocks =
        [html::paragraph(note), html::table(&headings, rows.iter().take(MOST_ROWS).cloned())];
    let more = (rows.len() > MOST_ROWS).then(|| html::paragraph(&more));
    (!rows.is_empty())
        .then(|| html::section(title, blocks.into_iter().chain(more).chain([figures.clone()])))
}
