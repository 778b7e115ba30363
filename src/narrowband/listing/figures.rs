//! The pictures of a narrowband survey's report.

use std::collections::BTreeSet;

use super::words::place;
use crate::math::Span;
use crate::narrowband::detection::Detection;
use crate::narrowband::findings::Cutout;
use crate::narrowband::merge::{Candidate, Catalogue, Emitter};
use crate::recording::Waterfall;
use crate::report::axis::Axis;
use crate::report::html::Html;
use crate::report::plot::{Marker, Plot};
use crate::report::waterfall::{self, offset_label};
use crate::report::words::CONVINCING;
use crate::survey::listing;
use crate::text::general;

/// The top of the plot of significance. Beyond it, more is no more telling.
const HIGHEST_SIGNIFICANCE: f64 = 30.0;
pub const ALONG_LABEL: &str = "Frequency (Hz from its path)";

/// The pictures of an emitter: its own, and that of the whole piece that holds it.
fn pictures(emitter: &Emitter, catalogue: &Catalogue) -> (Option<Cutout>, Option<Waterfall>) {
    let drawn = emitter.cluster.marks.iter().filter(|mark| mark.cutout.is_some());
    let drawn = drawn.max_by(|a, b| a.excess.total_cmp(&b.excess)).unwrap_or(&emitter.cluster.lead);
    let pass = &catalogue.plan.passes[drawn.piece.pass];
    let hits = catalogue.pictures(pass, drawn.piece.subband);
    // Beyond its own band, a sub-band of voltages holds aliases of what lies further out.
    let own_hz = pass.slot.rectangle(drawn.piece.subband).own_hz;
    let is_aliased = !pass.slot.streams.is_empty();
    let whole = hits
        .whole
        .clone()
        .map(|whole| if is_aliased { waterfall::cropped(&whole, own_hz) } else { whole });
    (drawn.cutout.and_then(|index| hits.cutouts.get(index).cloned()), whole)
}

/// The picture of a candidate along its path, as numbers.
pub fn cutout(candidate: &Candidate, catalogue: &Catalogue) -> Option<listing::Cutout> {
    let emitter = &catalogue.emitters[candidate.scan][candidate.emitter];
    // Most candidates of a crowded piece have none, and its hits need not be read for them.
    emitter.cluster.marks.iter().chain([&emitter.cluster.lead]).find_map(|mark| mark.cutout)?;
    let Waterfall { offsets_hz, times_s, powers, width, shades, .. } =
        pictures(emitter, catalogue).0?.waterfall;
    let step = powers.width() / f64::from(Waterfall::SHADES);
    let values = shades.iter().map(|&shade| (powers.low + (f64::from(shade) + 0.5) * step) as f32);
    Some(listing::Cutout::new(
        values.collect(),
        width,
        [("time_s", times_s), ("offset_hz", offsets_hz)],
    ))
}

/// The figures of a candidate's card.
pub fn of_candidate(candidate: &Candidate, catalogue: &Catalogue) -> Vec<Html> {
    let emitter = &catalogue.emitters[candidate.scan][candidate.emitter];
    let (cutout, whole) = pictures(emitter, catalogue);
    let mut figures = Vec::new();
    if let Some(Cutout { waterfall, profile }) = &cutout {
        figures
            .push(waterfall::plot(waterfall, ALONG_LABEL).figure(&caption(candidate, waterfall)));
        figures.extend(
            candidate.period_s.filter(|_| !profile.is_empty()).map(|s| fold(candidate, profile, s)),
        );
    }
    if let Some((scan, twin)) = candidate.off_twin
        && let (Some(cutout), _) = pictures(&catalogue.emitters[scan][twin], catalogue)
    {
        let name = &catalogue.plan.scans[scan].observation.name;
        let caption = format!("The like signal in the off recording {name}, along its own path.");
        figures.push(waterfall::plot(&cutout.waterfall, ALONG_LABEL).figure(&caption));
    }
    figures.extend(whole.map(|picture| whole_piece(&picture, &emitter.cluster.marks)));
    figures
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

/// Every listed candidate, by frequency, drift and significance.
pub fn overview(candidates: &[&Candidate]) -> Vec<Html> {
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
    vec![
        plot(Axis::around("Drift rate (Hz/s)", candidates.iter().map(|c| drift(c))), drift)
            .legend_of_kinds(BTreeSet::from_iter(candidates.iter().map(|c| c.kind)))
            .figure("Drift rate against frequency. A hollow marker has a flag."),
        plot(Axis::around("Significance", significances), capped)
            .level(CONVINCING, "too strong for noise")
            .figure(&format!(
                "Significance against frequency. Any above {HIGHEST_SIGNIFICANCE} is drawn at {HIGHEST_SIGNIFICANCE}."
            )),
    ]
}
