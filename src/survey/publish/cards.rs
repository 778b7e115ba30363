//! The boxes with pictures in a survey's report: one for each leading candidate and event.

use crate::recording::Waterfall;
use crate::report::html::{self, Html};
use crate::report::plot::Marker;
use crate::report::waterfall::{self, offset_label};
use crate::survey::detection::Detection;
use crate::survey::{Candidate, Catalogue, Event, Store};
use crate::text::general;

const ALONG_LABEL: &str = "Frequency (Hz from the line)";

/// A candidate's card, with the pictures that the hits of its strongest detections hold.
pub fn of_candidate(candidate: &Candidate, catalogue: &Catalogue, store: &Store) -> Option<Html> {
    let emitter = &catalogue.emitters[candidate.scan][candidate.emitter];
    let drawn = emitter.fit.marks.iter().filter(|mark| mark.cutout.is_some());
    let drawn = drawn.max_by(|a, b| a.excess.total_cmp(&b.excess)).unwrap_or(&emitter.fit.lead);
    let pass = &catalogue.plan.passes[drawn.piece.pass];
    let hits = store.load(pass, drawn.piece.subband, &mut Vec::new())?;

    let along = drawn.cutout.and_then(|index| hits.cutouts.get(index)).map(|picture| {
        let drift = picture.line.drift_hz_per_s;
        let caption = format!("With {drift:+.4} Hz/s taken out. It lies at 0 Hz.");
        waterfall::plot(picture, ALONG_LABEL).figure(&caption)
    });
    let whole = hits.whole.map(|picture| whole_piece(&picture, &emitter.fit.marks));
    let figures = Vec::from_iter(along.into_iter().chain(whole));
    let has_figures = !figures.is_empty();
    let blocks = [html::paragraph(&one_line(candidate)), html::columns(figures)];
    has_figures.then(|| html::card(candidate.rank, candidate.kind.title(), blocks))
}

fn whole_piece(picture: &Waterfall, marks: &[Detection]) -> Html {
    let middle_hz = picture.line.frequency_hz;
    let markers = marks
        .iter()
        .map(|mark| Marker::new([mark.frequency_hz - middle_hz, mark.time_s], mark.kind));
    let plot = waterfall::plot(picture, &offset_label(middle_hz)).markers(markers);
    plot.figure("Its piece of the recording, before any cleaning. Markers show where it was found.")
}

/// An event's scans, one below the other, each along the event's line. `None` if it has no pictures.
pub fn of_event(event: &Event) -> Option<Html> {
    let strips = event.scans.iter().filter_map(|visit| {
        let role = if visit.on { "Target" } else { "Off" };
        let verdict = if visit.seen { "seen" } else { "not seen" };
        let strip = waterfall::plot(visit.picture.as_ref()?, ALONG_LABEL).low();
        Some(strip.figure(&format!("{role}, {}: {verdict}.", visit.recording)))
    });
    let strips = Vec::from_iter(strips);
    let Event { rank, frequency_hz, drift_hz_per_s, .. } = event;
    let line = format!("{frequency_hz:.2} Hz, {drift_hz_per_s:+.4} Hz/s: {}.", event.verdict());
    let has_strips = !strips.is_empty();
    has_strips.then(|| {
        html::panel(&format!("Event {rank}"), [html::paragraph(&line)].into_iter().chain(strips))
    })
}

/// What is known of a candidate beyond its line.
pub fn particulars(candidate: &Candidate) -> String {
    let measured = |name, value: Option<f64>, unit| {
        value
            .filter(|&value| value != 0.0)
            .map(|value| format!("{name} {} {unit}", general(value, 5)))
    };
    let beam = |follows| {
        if follows { "rises and falls with the beam" } else { "does not follow the beam" }
    };
    let parts = [
        measured("period", candidate.period_s, "s"),
        measured("delay", candidate.delay_s, "s"),
        measured("width", candidate.width_hz.map(|hz| (hz * 100.0).round() / 100.0), "Hz"),
        measured("bend", candidate.bend_hz_per_s2.map(|bend| (bend * 1e5).round() / 1e5), "Hz/s²"),
        candidate.follows_beam.map(|follows| beam(follows).into()),
        candidate.notched.then(|| "notched out".into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

pub fn one_line(candidate: &Candidate) -> String {
    let Candidate { frequency_hz, drift_hz_per_s, significance, .. } = candidate;
    let line =
        format!("{frequency_hz:.2} Hz, {drift_hz_per_s:+.4} Hz/s, significance {significance:.1}");
    let parts = [line, particulars(candidate), candidate.flag_words()];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
}
