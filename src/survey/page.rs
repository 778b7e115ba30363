//! The report on a survey, as one HTML page.

use std::collections::BTreeMap;
use std::path::Path;

use super::candidate::Candidate;
use super::catalogue::{Catalogue, Reason, Shortfall};
use super::merge::Group;
use super::{Scan, Survey};
use crate::error::Result;
use crate::math::Complex32;
use crate::math::Span;
use crate::recording::{Layout, Subbands, Unit};
use crate::report::axis::Axis;
use crate::report::html::{self, Cell, Html};
use crate::report::plot::{Marker, Plot};
use crate::report::waterfall::{Cut, Pooling, offset_label};
use crate::rfi::Bandpass;
use crate::sah::signal::Kind;
use crate::sah::workunit::Header;
use crate::text::general;

/// The rows of a table. The other files hold the rest.
const MOST_ROWS: usize = 1000;
/// The leading candidates get a picture: so many of those with no flag, and so many of the others.
const PICTURES: usize = 12;

/// Filters the leading candidates' units again, on the current thread pool, to draw them.
pub fn page(survey: &Survey, catalogue: &Catalogue) -> Result<String> {
    let listed = &catalogue.candidates[..catalogue.candidates.len().min(MOST_ROWS)];
    let leading = |flagged| {
        let alike =
            (0..listed.len()).filter(move |&index| listed[index].flags.is_empty() != flagged);
        alike.take(PICTURES)
    };
    let drawn = Vec::from_iter(leading(false).chain(leading(true)));
    let mut cards = BTreeMap::new();
    for scan in &survey.scans {
        let ours = drawn.iter().filter(|&&index| std::ptr::eq(catalogue.sources[index].0, scan));
        let ours = Vec::from_iter(ours.map(|&index| (&listed[index], &catalogue.sources[index].1)));
        cards.extend(draw(scan, &ours, &survey.request.folder)?);
    }

    let recordings = survey.scans.iter().map(|Scan { layout, off, .. }| {
        let warnings =
            layout.all_warnings().map(|text| html::paragraph(&format!("Warning: {text}.")));
        let heading = if *off { "Off recording" } else { "Recording" };
        html::section(heading, [html::facts(layout.facts())].into_iter().chain(warnings))
    });
    let found = !listed.is_empty();
    let sections = [
        found.then(|| overview(listed, &cards)),
        found.then(|| table(listed, catalogue.candidates.len(), &cards)),
        recovery(catalogue),
        found.then(|| html::section("Leading candidates", cards.into_values())),
        (!catalogue.cut_short.is_empty()).then(|| cut_short(catalogue)),
    ];
    let on = survey.scans.iter().filter(|scan| !scan.off);
    let title = Vec::from_iter(on.map(|scan| &*scan.layout.recording.name)).join(", ");
    Ok(html::page(&title, &catalogue.headline(), sections.into_iter().flatten().chain(recordings)))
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
    let kinds = Kind::ALL.into_iter().filter(|&kind| candidates.iter().any(|c| c.kind == kind));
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
    Some(html::section("Planted tones", [html::paragraph(note), table]))
}

fn cut_short(catalogue: &Catalogue) -> Html {
    let headings =
        ["Recording", "Polarisation", "From (Hz)", "To (Hz)", "From (s)", "To (s)", "Missing"];
    let row = |unit: &Shortfall| {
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
    html::section("Cut short", notes.chain([table]))
}

/// The cards of one scan's candidates, from the samples as they were before any cleaning.
fn draw(scan: &Scan, candidates: &[(&Candidate, &Group)], folder: &Path) -> Result<Cards> {
    let mut units = Vec::from_iter(candidates.iter().map(|(_, group)| group.lead.unit));
    units.sort();
    units.dedup();
    let (mut cards, mut subbands) = (Cards::new(), Subbands::new(&scan.layout, folder));
    for units in units.chunk_by(|a, b| a.slot == b.slot) {
        subbands.filter(units)?;
        for &unit in units {
            let Some(mut samples) = subbands.samples(unit)? else { continue };
            scan.plant(unit, &Bandpass::of(&samples), &mut samples);
            for (candidate, group) in candidates.iter().filter(|(_, group)| group.lead.unit == unit)
            {
                let line = html::paragraph(&one_line(candidate));
                let figures = waterfalls(group, &scan.layout, unit, &samples);
                let card = html::card(candidate.rank, candidate.kind.title(), [line, figures]);
                cards.insert(candidate.rank, card);
            }
        }
    }
    Ok(cards)
}

fn waterfalls(group: &Group, layout: &Layout, unit: Unit, samples: &[Complex32]) -> Html {
    /// A bright spike is drawn from shorter spectra, as long as it keeps this power in each.
    const PLAIN_POWER: f64 = 12.0;
    let header = Header { base_hz: layout.base_hz(unit), ..layout.header(unit) };
    let (lead, start_s) = (&group.lead, layout.times_s(unit).low);
    let line =
        if group.marks.iter().all(|mark| mark.unit == unit) { group.line() } else { lead.line() };
    let fft_len = match lead.kind {
        Kind::Spike => {
            let shorter = lead.fft_len >> ((lead.power / PLAIN_POWER) as usize).max(1).ilog2();
            shorter.max(samples.len() / 64).min(lead.fft_len)
        }
        _ => lead.fft_len,
    };
    let reach_s = 64.0 * lead.span_s;
    let cut = Cut {
        fft_len,
        drift_hz_per_s: line.drift_hz_per_s,
        center_hz: line.at(start_s),
        bins: 65,
        span_s: lead.time_s - start_s - reach_s..lead.time_s - start_s + reach_s,
        rows: 128,
        pooling: if lead.kind == Kind::Triplet { Pooling::Peak } else { Pooling::Mean },
    };
    let polarisation = layout.stream(unit).polarisation;
    let whole = Cut::whole_band(&header).plot(&header, samples);
    let seen = group.marks.iter().map(|mark| {
        Marker::new([mark.frequency_hz - header.base_hz, mark.time_s - start_s], mark.kind)
    });
    let whole = whole.markers(seen).figure(&format!(
        "Its sub-band in polarisation {polarisation}, as recorded, from {start_s:.1} s on. Markers show where it was found."
    ));
    let straightened = (lead.kind != Kind::Autocorr).then(|| {
        let caption = format!("With {:+.4} Hz/s taken out. It lies at 0 Hz.", line.drift_hz_per_s);
        cut.plot(&header, samples).figure(&caption)
    });
    html::columns(straightened.into_iter().chain([whole]))
}

fn particulars(candidate: &Candidate) -> String {
    let seconds = |name, value: Option<f64>| value.map(|s| format!("{name} {} s", general(s, 5)));
    let notched = candidate.notched.then(|| "notched out".into());
    seconds("period", candidate.period_s)
        .or(seconds("delay", candidate.delay_s))
        .or(notched)
        .unwrap_or_default()
}

fn one_line(candidate: &Candidate) -> String {
    let Candidate { frequency_hz, drift_hz_per_s, significance, .. } = candidate;
    let line =
        format!("{frequency_hz:.2} Hz, {drift_hz_per_s:+.4} Hz/s, significance {significance:.1}");
    let parts = [line, particulars(candidate), candidate.flag_words()];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
}
