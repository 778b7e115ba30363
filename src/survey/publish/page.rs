//! The report on a survey, as one HTML page.

use std::collections::{BTreeMap, BTreeSet};

use super::cards::{self, particulars, place};
use super::terms;
use super::verdict::verdict;
use crate::math::Span;
use crate::report::axis::Axis;
use crate::report::html::{self, Cell, Html, Narrowing};
use crate::report::plot::{Marker, Plot, Symbol};
use crate::report::words::CONVINCING;
use crate::survey::detection::SignalKind;
use crate::survey::hits::Reason;
use crate::survey::merge::{CutShort, Flag};
use crate::survey::search::CUTOUTS_IN_A_PIECE;
use crate::survey::{Candidate, Catalogue, Event, Store};
use crate::text::general;

/// The rows of a table. The other files hold the rest.
const MOST_ROWS: usize = 1000;
/// The leading candidates with no flag get a picture, and a few of the others.
const UNFLAGGED_PICTURES: usize = 200;
const FLAGGED_PICTURES: usize = 30;
const EVENT_PICTURES: usize = 12;
/// The top of the plot of significance. Beyond it, more is no more telling.
const HIGHEST_SIGNIFICANCE: f64 = 30.0;

/// The cards by rank.
type Cards = BTreeMap<usize, Html>;

pub fn page(catalogue: &Catalogue, store: &Store) -> String {
    let plan = catalogue.plan;
    // Interference may fill the first thousand places, and must not push the rest off the page.
    let (unflagged, flagged): (Vec<_>, Vec<_>) =
        catalogue.candidates.iter().partition(|c| c.flags.is_empty());
    let flagged_rows = (MOST_ROWS.saturating_sub(unflagged.len())).max(MOST_ROWS / 5);
    let flagged = &flagged[..flagged.len().min(flagged_rows)];
    let unflagged = &unflagged[..unflagged.len().min(MOST_ROWS - flagged.len())];
    let mut listed = [unflagged, flagged].concat();
    listed.sort_by_key(|candidate| candidate.rank);

    let card = |c: &&Candidate| Some((c.rank, cards::of_candidate(c, catalogue, store)?));
    let leading = unflagged.iter().filter_map(card).take(UNFLAGGED_PICTURES);
    let cards =
        Cards::from_iter(leading.chain(flagged.iter().filter_map(card).take(FLAGGED_PICTURES)));

    let recordings = plan.scans.iter().enumerate().map(|(index, scan)| {
        let warnings =
            scan.all_warnings().map(|text| html::paragraph(&format!("Warning: {text}.")));
        let heading = if scan.is_off { "Off recording" } else { "Recording" };
        html::section(heading, [html::facts(plan.facts(index))].into_iter().chain(warnings))
    });
    let found = !listed.is_empty();
    let sections = [
        Some(verdict(catalogue)),
        catalogue.events.as_deref().filter(|events| !events.is_empty()).map(events),
        found.then(|| table(&listed, catalogue.candidates.len(), &cards)),
        found.then(|| overview(&listed)),
        recovery(catalogue),
        (!cards.is_empty()).then(|| leading_candidates(cards)),
        left_out(catalogue),
    ];
    let on = plan.scans.iter().filter(|scan| !scan.is_off);
    let title = Vec::from_iter(on.map(|scan| &*scan.observation.name)).join(", ");
    html::page(&title, &catalogue.headline(), sections.into_iter().flatten().chain(recordings))
}

fn events(events: &[Event]) -> Html {
    let headings =
        ["Event", "Significance", "On", "Off", "Frequency (Hz)", "Drift (Hz/s)", "Verdict"];
    let row = |event: &Event| {
        vec![
            Cell::Number(event.rank as f64, 0),
            Cell::Number(event.significance, 1),
            Cell::Number(event.on_scans as f64, 0),
            Cell::Number(event.off_scans as f64, 0),
            Cell::Number(event.frequency_hz, 2),
            Cell::Number(event.drift_hz_per_s, 4),
            Cell::Text(event.verdict().into()),
        ]
    };
    let note = format!(
        "An event is one line through all the scans, with its frequency at the start of the first. On \
         and Off count the scans of the target, and the others, that have it, however faintly. Up to \
         {EVENT_PICTURES} events are drawn."
    );
    let table = html::table(&headings, events.iter().take(MOST_ROWS).map(row));
    let stacks = html::columns(events.iter().filter_map(cards::of_event).take(EVENT_PICTURES));
    html::section("Events", [html::paragraph(&note), table, stacks])
}

impl From<SignalKind> for Symbol {
    fn from(kind: SignalKind) -> Self {
        Self { name: kind.name(), title: kind.title() }
    }
}

fn kinds_of(candidates: &[&Candidate]) -> BTreeSet<SignalKind> {
    candidates.iter().map(|candidate| candidate.kind).collect()
}

fn table(candidates: &[&Candidate], total: usize, cards: &Cards) -> Html {
    let headings = [
        "Rank",
        "Significance",
        "Flags",
        "Kind",
        "Frequency (Hz)",
        "At (s)",
        "Drift (Hz/s)",
        "Power",
        "From (s)",
        "To (s)",
        "Particulars",
        "Recording",
    ];
    let row = |&candidate @ &Candidate { rank, .. }: &&Candidate| {
        vec![
            if cards.contains_key(&rank) { Cell::Card(rank) } else { Cell::Item(rank) },
            Cell::Number(candidate.significance, 1),
            Cell::Words(candidate.flag_words()),
            Cell::Text(candidate.kind.title().into()),
            Cell::Number(candidate.detection_frequency_hz, 2),
            Cell::Number(candidate.time_s, 1),
            Cell::Number(candidate.drift_hz_per_s, 4),
            Cell::Number(candidate.power, 1),
            Cell::Number(candidate.start_s, 1),
            Cell::Number(candidate.end_s, 1),
            Cell::Text(particulars(candidate)),
            Cell::Text(candidate.recording.clone()),
        ]
    };
    let flags: BTreeSet<Flag> = candidates.iter().flat_map(|c| &c.flags).copied().collect();
    let kinds = kinds_of(candidates);
    let narrowing = html::narrowing([
        Narrowing::Word(
            "Flags",
            ["none"].into_iter().chain(flags.iter().map(|&f| f.into())).collect(),
        ),
        Narrowing::Word("Kind", kinds.iter().map(|kind| kind.title()).collect()),
        Narrowing::AtLeast("Significance"),
        Narrowing::AtLeast("Frequency (Hz)"),
        Narrowing::AtMost("Frequency (Hz)"),
    ]);
    let meanings = (terms::COLUMNS.into_iter())
        .chain(flags.iter().map(|&flag| (flag.into(), terms::of_flag(flag))))
        .chain(kinds.iter().map(|&kind| (kind.title(), terms::of_kind(kind))));
    let more = format!("These are {} of {total}: candidates.csv has them all.", candidates.len());
    let blocks =
        [narrowing, html::table(&headings, candidates.iter().map(row)), html::terms(meanings)];
    html::section(
        "Candidates",
        blocks.into_iter().chain((total > candidates.len()).then(|| html::paragraph(&more))),
    )
}

fn overview(candidates: &[&Candidate]) -> Html {
    let frequencies_hz = candidates.iter().map(|c| Span::around(c.detection_frequency_hz, 0.0));
    let band_hz = frequencies_hz.reduce(Span::join).expect("there are candidates");
    let origin_hz = (band_hz.middle() / 1e3).round() * 1e3;
    let label = format!("Frequency (kHz from {} MHz)", general(origin_hz / 1e6, 12));
    let across = |candidate: &Candidate| (candidate.detection_frequency_hz - origin_hz) / 1e3;
    let plot = |up: Axis, height: fn(&Candidate) -> f64| {
        let markers = candidates.iter().rev().map(|candidate| Marker {
            hollow: !candidate.flags.is_empty(),
            link: Some((candidate.rank, format!("{}: {}", candidate.rank, place(candidate)))),
            ..Marker::new([across(candidate), height(candidate)], candidate.kind)
        });
        Plot::new(Axis::around(&label, candidates.iter().map(|c| across(c))), up).markers(markers)
    };
    let drift = |candidate: &Candidate| candidate.drift_hz_per_s;
    let capped = |candidate: &Candidate| candidate.significance.min(HIGHEST_SIGNIFICANCE);
    let significances = candidates.iter().map(|c| capped(c)).chain([0.0, 2.0 * CONVINCING]);
    let figures = [
        plot(Axis::around("Drift rate (Hz/s)", candidates.iter().map(|c| drift(c))), drift)
            .legend_of_kinds(kinds_of(candidates))
            .figure("Drift rate against frequency. A hollow marker has a flag."),
        plot(Axis::around("Significance", significances), capped)
            .level(CONVINCING, "too strong for noise")
            .figure(&format!(
                "Significance against frequency. Any above {HIGHEST_SIGNIFICANCE} is drawn at {HIGHEST_SIGNIFICANCE}."
            )),
    ];
    html::section("Overview", [html::columns(figures)])
}

fn leading_candidates(cards: Cards) -> Html {
    let note = format!(
        "Up to {UNFLAGGED_PICTURES} candidates with no flag and {FLAGGED_PICTURES} others are drawn, and \
         at most {CUTOUTS_IN_A_PIECE} from one piece of the band. The command extract writes the samples of any."
    );
    html::section(
        "Leading candidates",
        [html::paragraph(&note)].into_iter().chain(cards.into_values()),
    )
}

fn recovery(catalogue: &Catalogue) -> Option<Html> {
    let (headings, rows) = catalogue.recovery_table()?;
    let note = "How many came back. Strength is a signal's power over that of the noise in 1 Hz.";
    let rows = rows.into_iter().map(|row| row.into_iter().map(Cell::Text).collect());
    let table = html::table(&Vec::from_iter(headings.iter().map(String::as_str)), rows);
    Some(html::section("Planted signals", [html::paragraph(note), table]))
}

/// Every rectangle in which a signal may have been missed, and why.
fn left_out(catalogue: &Catalogue) -> Option<Html> {
    let headings = ["Why", "From (Hz)", "To (Hz)", "From (s)", "To (s)", "Recording"];
    let row = |why: String, frequencies_hz: Span, times_s: Span, recording: &str| {
        let numbers = [frequencies_hz.low, frequencies_hz.high, times_s.low, times_s.high];
        let numbers = numbers.map(|number| Cell::Number(number, 0));
        Vec::from_iter(
            [Cell::Words(why)].into_iter().chain(numbers).chain([Cell::Text(recording.into())]),
        )
    };
    let why = |piece: &CutShort| match piece.reason {
        Reason::NoNoise => format!("no noise in polarisation {}", piece.polarisation),
        Reason::Crowded => {
            let kinds = Vec::from_iter(piece.kinds.iter().map(|kind| kind.name())).join(", ");
            format!("too crowded for the weakest of: {kinds}")
        }
    };
    let missing = (catalogue.missing.iter()).map(|run| {
        row(
            format!("not searched for {}", run.search),
            run.frequencies_hz,
            run.times_s,
            &run.recording,
        )
    });
    let short = (catalogue.cut_short.iter())
        .map(|piece| row(why(piece), piece.frequencies_hz, piece.times_s, &piece.recording));
    let blanked = catalogue.blanked.iter().flat_map(|scan| {
        let why = "blanked for some or all of this time";
        scan.frequencies_hz
            .iter()
            .map(move |&band| row(why.into(), band, scan.times_s, scan.recording))
    });
    let rows = Vec::from_iter(missing.chain(short).chain(blanked).take(MOST_ROWS));
    let note = format!(
        "A faint signal here may have been missed. candidates.json lists any beyond the first {MOST_ROWS}."
    );
    (!rows.is_empty())
        .then(|| html::section("Left out", [html::paragraph(&note), html::table(&headings, rows)]))
}
