//! The boxes with pictures in a survey's report: one for each leading candidate and event.

use super::terms;
use crate::recording::Waterfall;
use crate::report::axis::Axis;
use crate::report::html::{self, Html};
use crate::report::plot::{Marker, Plot};
use crate::report::waterfall::{self, offset_label};
use crate::report::words::odds;
use crate::survey::detection::Detection;
use crate::survey::hits::Cutout;
use crate::survey::merge::Emitter;
use crate::survey::{Candidate, Catalogue, Event, Store};
use crate::text::general;

const ALONG_LABEL: &str = "Frequency (Hz from its path)";

/// The pictures of an emitter: its own, and that of the whole piece that holds it.
fn pictures(
    emitter: &Emitter,
    catalogue: &Catalogue,
    store: &Store,
) -> (Option<Cutout>, Option<Waterfall>) {
    let drawn = emitter.fit.marks.iter().filter(|mark| mark.cutout.is_some());
    let drawn = drawn.max_by(|a, b| a.excess.total_cmp(&b.excess)).unwrap_or(&emitter.fit.lead);
    let pass = &catalogue.plan.passes[drawn.piece.pass];
    let hits = store.load(pass, drawn.piece.subband, &mut Vec::new()).unwrap_or_default();
    (drawn.cutout.and_then(|index| hits.cutouts.get(index).cloned()), hits.whole)
}

/// A candidate's card. `None` if its hits hold no picture of it.
pub fn of_candidate(candidate: &Candidate, catalogue: &Catalogue, store: &Store) -> Option<Html> {
    let emitter = &catalogue.emitters[candidate.scan][candidate.emitter];
    let (cutout, whole) = pictures(emitter, catalogue, store);
    // An echo has no place of its own in the band.
    if cutout.is_none() && (whole.is_none() || candidate.delay_s.is_none()) {
        return None;
    }
    let mut figures = Vec::new();
    if let Some(Cutout { waterfall, profile }) = &cutout {
        figures
            .push(waterfall::plot(waterfall, ALONG_LABEL).figure(&caption(candidate, waterfall)));
        figures.extend(
            candidate.period_s.filter(|_| !profile.is_empty()).map(|s| fold(candidate, profile, s)),
        );
    }
    if let Some((scan, twin)) = candidate.off_twin
        && let (Some(cutout), _) = pictures(&catalogue.emitters[scan][twin], catalogue, store)
    {
        let name = &catalogue.plan.scans[scan].observation.name;
        let caption = format!("The like signal in the off recording {name}, along its own path.");
        figures.push(waterfall::plot(&cutout.waterfall, ALONG_LABEL).figure(&caption));
    }
    figures.extend(whole.map(|picture| whole_piece(&picture, &emitter.fit.marks)));

    let summary = [place(candidate), particulars(candidate), odds(candidate.significance)];
    let summary = Vec::from_iter(summary.into_iter().filter(|part| !part.is_empty())).join("; ");
    let flags = candidate
        .flags
        .iter()
        .map(|&flag| format!("{}: {}", <&str>::from(flag), terms::of_flag(flag)));
    let lines =
        [format!("At {summary}.")].into_iter().chain(flags).map(|line| html::paragraph(&line));
    Some(html::card(candidate.rank, candidate.kind.title(), lines.chain([html::columns(figures)])))
}

/// A picture follows the path that its own piece measured. The candidate's drift is quoted only
/// if the two differ by less than a column.
fn caption(candidate: &Candidate, picture: &Waterfall) -> String {
    let drift = candidate.drift_hz_per_s;
    let column_hz = picture.offsets_hz.width() / picture.width as f64;
    if (picture.line.drift_hz_per_s - drift).abs() * picture.times_s.width() <= 2.0 * column_hz {
        format!("With its drift of {drift:+.4} Hz/s taken out, it runs straight down at 0 Hz.")
    } else {
        "Along its path in this stretch of time. It lies at 0 Hz.".into()
    }
}

fn fold(candidate: &Candidate, profile: &[f32], period_s: f64) -> Html {
    let step_s = period_s / profile.len() as f64;
    let point =
        |(&power, phase): (&f32, u32)| [(f64::from(phase) + 0.5) * step_s, f64::from(power)];
    let points = Vec::from_iter(profile.iter().zip(0..).map(point));
    let up = Axis::up_to("Power (× median)", points.iter().map(|point| point[1]));
    Plot::new(Axis::new("Time within the period (s)", 0.0, period_s), up)
        .trace(candidate.kind, &points)
        .figure("Its profile: the power at its frequency, folded at its period.")
}

fn whole_piece(picture: &Waterfall, marks: &[Detection]) -> Html {
    let middle_hz = picture.line.frequency_hz;
    let markers = marks
        .iter()
        .map(|mark| Marker::new([mark.frequency_hz - middle_hz, mark.time_s], mark.kind));
    let plot = waterfall::plot(picture, &offset_label(middle_hz)).markers(markers);
    plot.figure("The band around it, as recorded. Markers show where it was found.")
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

/// Where and when it was seen, and its drift.
pub fn place(candidate: &Candidate) -> String {
    let Candidate { detection_frequency_hz, time_s, drift_hz_per_s, .. } = candidate;
    format!(
        "{detection_frequency_hz:.2} Hz and {time_s:.1} s, drifting by {drift_hz_per_s:+.4} Hz/s"
    )
}

/// What is known of a candidate beyond its line.
pub fn particulars(candidate: &Candidate) -> String {
    let measured = |name, value: Option<f64>, digits, unit| {
        value
            .filter(|&value| value != 0.0)
            .map(|value| format!("{name} {} {unit}", general(value, digits)))
    };
    let beam = |follows| {
        if follows { "rises and falls with the beam" } else { "does not follow the beam" }
    };
    let parts = [
        measured("period", candidate.period_s, 5, "s"),
        measured("delay", candidate.delay_s, 5, "s"),
        measured("width", candidate.width_hz, 2, "Hz"),
        measured("bend", candidate.bend_hz_per_s2, 2, "Hz/s²"),
        candidate.follows_beam.map(|follows| beam(follows).into()),
        candidate.notched.then(|| "bright".into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}
