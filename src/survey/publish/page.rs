//! The report on a survey, as one HTML page.

use std::collections::BTreeMap;

use super::cards::{self, one_line, particulars};
use crate::math::Span;
use crate::report::axis::Axis;
use crate::report::html::{self, Cell, Html};
use crate::report::plot::{Marker, Plot, Symbol};
use crate::report::waterfall::offset_label;
use crate::survey::detection::SignalKind;
use crate::survey::hits::Reason;
use crate::survey::merge::CutShort;
use crate::survey::{Candidate, Catalogue, Event, Store};

/// The rows of a table. The other files hold the rest.
const MOST_ROWS: usize = 1000;
/// The leading candidates get a picture: so many of those with no flag, and so many of the others.
const PICTURES: usize = 12;

pub fn page(catalogue: &Catalogue, store: &Store) -> String {
    let plan = catalogue.plan;
    let listed = &catalogue.candidates[..catalogue.candidates.len().min(MOST_ROWS)];
    let leading = |flagged| {
        let alike = listed.iter().filter(move |candidate| candidate.flags.is_empty() != flagged);
        let card = |c: &Candidate| Some((c.rank, cards::of_candidate(c, catalogue, store)?));
        alike.filter_map(card).take(PICTURES)
    };
    let cards = Cards::from_iter(leading(false).chain(leading(true)));

    let recordings = plan.scans.iter().enumerate().map(|(index, scan)| {
        let warnings =
            scan.all_warnings().map(|text| html::paragraph(&format!("Warning: {text}.")));
        let heading = if scan.is_off { "Off recording" } else { "Recording" };
        html::section(heading, [html::facts(plan.facts(index))].into_iter().chain(warnings))
    });
    let found = !listed.is_empty();
    let sections = [
        catalogue.events.as_deref().map(events),
        found.then(|| overview(listed, &cards)),
        found.then(|| table(listed, catalogue.candidates.len(), &cards)),
        recovery(catalogue),
        found.then(|| html::section("Leading candidates", cards.into_values())),
        (!catalogue.caveats().is_empty()).then(|| cut_short(catalogue)),
    ];
    let on = plan.scans.iter().filter(|scan| !scan.is_off);
    let title = Vec::from_iter(on.map(|scan| &*scan.observation.name)).join(", ");
    let subtitle =
        format!("{} {}", catalogue.headline(), catalogue.sensitivity().unwrap_or_default());
    html::page(&title, &subtitle, sections.into_iter().flatten().chain(recordings))
}

fn events(events: &[Event]) -> Html {
    let headings =
        ["Event", "Frequency (Hz)", "Drift (Hz/s)", "Significance", "On", "Off", "Verdict"];
    let row = |event: &Event| {
        vec![
            Cell::Number(event.rank as f64, 0),
            Cell::Number(event.frequency_hz, 2),
            Cell::Number(event.drift_hz_per_s, 4),
            Cell::Number(event.significance, 1),
            Cell::Number(event.on_scans as f64, 0),
            Cell::Number(event.off_scans as f64, 0),
            Cell::Text(event.verdict().into()),
        ]
    };
    let note = "An event is one line through all the scans, with its frequency at the start of the \
                first. On and Off count the scans of the target, and the others, that have it.";
    let table = html::table(&headings, events.iter().take(MOST_ROWS).map(row));
    let stacks = html::columns(events.iter().filter_map(cards::of_event).take(PICTURES));
    html::section("Events", [html::paragraph(note), table, stacks])
}

impl From<SignalKind> for Symbol {
    fn from(kind: SignalKind) -> Self {
        Self { name: kind.name(), title: kind.title() }
    }
}

/// The cards by rank.
type Cards = BTreeMap<usize, Html>;

fn overview(candidates: &[Candidate], cards: &Cards) -> Html {
    let origin_hz = (candidates[0].frequency_hz / 1e3).round() * 1e3;
    let plot = |label: &str, height: fn(&Candidate) -> f64| {
        let place = |candidate: &Candidate| [candidate.frequency_hz - origin_hz, height(candidate)];
        let [across, up] =
            [0, 1].map(|axis| Vec::from_iter(candidates.iter().map(|c| place(c)[axis])));
        let markers = candidates.iter().rev().map(|candidate| Marker {
            hollow: !candidate.flags.is_empty(),
            link: cards
                .contains_key(&candidate.rank)
                .then(|| (candidate.rank, one_line(candidate))),
            ..Marker::new(place(candidate), candidate.kind)
        });
        Plot::new(Axis::around(offset_label(origin_hz), across), Axis::around(label, up))
            .markers(markers)
    };
    let kinds =
        SignalKind::ALL.into_iter().filter(|&kind| candidates.iter().any(|c| c.kind == kind));
    let figures = [
        plot("Drift rate (Hz/s)", |candidate| candidate.drift_hz_per_s)
            .legend_of_kinds(kinds)
            .figure("Drift rate against frequency. A hollow marker has a flag."),
        plot("log₁₀ significance", |candidate| candidate.significance.max(1.0).log10())
            .figure("Significance against frequency. Chance candidates lie along the bottom."),
    ];
    html::section("Overview", [html::columns(figures)])
}

fn table(candidates: &[Candidate], total: usize, cards: &Cards) -> Html {
    let headings = [
        "Rank",
        "Kind",
        "Frequency (Hz)",
        "Drift (Hz/s)",
        "Significance",
        "Power",
        "From (s)",
        "To (s)",
        "Flags",
        "Particulars",
        "Recording",
    ];
    let row = |candidate @ &Candidate { rank, .. }: &Candidate| {
        vec![
            if cards.contains_key(&rank) { Cell::Card(rank) } else { Cell::Number(rank as f64, 0) },
            Cell::Text(candidate.kind.title().into()),
            Cell::Number(candidate.frequency_hz, 2),
            Cell::Number(candidate.drift_hz_per_s, 4),
            Cell::Number(candidate.significance, 1),
            Cell::Number(candidate.power, 1),
            Cell::Number(candidate.start_s, 1),
            Cell::Number(candidate.end_s, 1),
            Cell::Text(candidate.flag_words()),
            Cell::Text(particulars(candidate)),
            Cell::Text(candidate.recording.clone()),
        ]
    };
    let mut note = "Frequencies are those at the first sample. Noise gives a significance of 3 in \
                    one search in a thousand."
        .to_owned();
    if total > candidates.len() {
        note += &format!(" These are the first {MOST_ROWS}: candidates.csv has all {total}.");
    }
    let blocks = [html::paragraph(&note), html::table(&headings, candidates.iter().map(row))];
    html::section("Candidates", blocks)
}

fn recovery(catalogue: &Catalogue) -> Option<Html> {
    let (headings, rows) = catalogue.recovery_table()?;
    let note = "How many came back. Strength is a tone's power over that of the noise in 1 Hz.";
    let rows = rows.into_iter().map(|row| row.into_iter().map(Cell::Text).collect());
    let table = html::table(&Vec::from_iter(headings.iter().map(String::as_str)), rows);
    Some(html::section("Planted signals", [html::paragraph(note), table]))
}

fn cut_short(catalogue: &Catalogue) -> Html {
    let headings =
        ["Recording", "Polarisation", "From (Hz)", "To (Hz)", "From (s)", "To (s)", "Missing"];
    let row = |unit: &CutShort| {
        let kinds = Vec::from_iter(unit.kinds.iter().map(|kind| kind.name())).join(", ");
        let (Span { low, high }, times_s) = (unit.frequencies_hz, unit.times_s);
        let numbers = [unit.polarisation as f64, low, high, times_s.low, times_s.high];
        let missing =
            if unit.reason == Reason::Crowded { format!("weaker: {kinds}") } else { "all".into() };
        let cells = numbers.map(|number| Cell::Number(number, 0));
        [Cell::Text(unit.recording.clone())]
            .into_iter()
            .chain(cells)
            .chain([Cell::Text(missing)])
            .collect()
    };
    let notes = catalogue.caveats().into_iter().map(|caveat| html::paragraph(&(caveat + ".")));
    let table = html::table(&headings, catalogue.cut_short.iter().take(MOST_ROWS).map(row));
    html::section("Cut short", notes.chain((!catalogue.cut_short.is_empty()).then_some(table)))
}
