//! Lines that are wider than any boxcar, which the noise model has flattened as humps of the bandpass.

use super::waterfall::{Waterfall, WideLine};
use crate::math::Span;
use crate::math::line::{Line, Point};
use crate::tracks::chance::{Odds, rarity};
use crate::tracks::path::Path;
use crate::tracks::scan::Scan;
use crate::tracks::trace::Trace;
use crate::tracks::track::{PROFILE_PARTS, Track};

/// The widest steady hump, in channels, whose flattening leaves remnants that pass for tracks. The bandpass
/// follows a wider one so closely that a track on it is a signal of its own, unless the hump moves.
const WIDEST_WITH_REMNANTS: usize = 128;

/// Adds a track for each hump, unless the hump is only the skirts of a bright track. Takes away the
/// tracks that are only what the bandpass left of a hump.
pub fn add_wide_lines(traces: &mut Vec<Trace>, waterfall: &Waterfall, odds: &Odds) {
    for line in &waterfall.wide_lines {
        let hump = track(line, waterfall, odds);
        let band_hz = Span::around(hump.offset_hz, hump.width_hz);
        let swept_hz = |track: &Track| {
            let Span { low, high } = track.times_s();
            Span::between(track.path().at(low), track.path().at(high))
        };
        // The skirts of a tone hold a tenth of its power, and can be mistaken for at most about that.
        let is_source = |Trace { track, .. }: &Trace| {
            swept_hz(track).gap_to(band_hz) == 0.0
                && track.strength * track.span_s > 0.5 * hump.strength * hump.span_s
        };
        if hump.excess < 0.0 || traces.iter().any(is_source) {
            continue;
        }
        let moved_hz = hump.drift_hz_per_s.abs() * hump.span_s;
        let moves = moved_hz > 0.1 * hump.width_hz + 4.0 * hump.drift_error_hz_per_s * hump.span_s;
        if moves || line.channels.len() <= WIDEST_WITH_REMNANTS {
            traces.retain(|trace| {
                !band_hz.widened(moved_hz + 0.5 * hump.width_hz).holds(swept_hz(&trace.track))
            });
        }
        // The line claims no reach, so that a tone which lies on it is not linked to it.
        traces.push(Trace { spares_neighbours: true, ..Trace::new(hump, 0.0) });
    }
}

fn track(line: &WideLine, waterfall: &Waterfall, odds: &Odds) -> Track {
    let extent = waterfall.extent();
    let all = extent.all();
    let (time_s, span_s) = (extent.middle_s(&all), extent.span_s(&all));
    let width_hz = line.channels.len() as f64 * waterfall.channel_hz();
    let middle_hz = waterfall.offset_hz((line.channels.start + line.channels.end - 1) as f64 / 2.0);

    // The Doppler drift is the slope of the line's centroid, and its error follows from their scatter.
    let lit = all.clone().zip(&line.rows).filter(|(_, row)| row.energy > 0.0);
    let points = Vec::from_iter(lit.map(|(index, row)| Point {
        time_s: extent.time_s(index as f64),
        frequency_hz: waterfall.offset_hz(row.middle),
        weight: row.energy * row.energy,
        drift: None,
    }));
    let (fitted, unit_error) = Line::fit(points.iter().copied());
    let misses = points.iter().map(|p| p.weight * (p.frequency_hz - fitted.at(p.time_s)).powi(2));
    let error = unit_error * (misses.sum::<f64>() / (points.len() as f64 - 2.0)).sqrt();
    let is_measured = points.len() > 3 && error * span_s < width_hz;

    let terms = extent.terms(&all, line.channels.len());
    let part = |part: usize| line.rows[part * all.len() / PROFILE_PARTS].energy;
    Track {
        time_s,
        span_s,
        offset_hz: middle_hz,
        drift_hz_per_s: if is_measured { fitted.drift_hz_per_s } else { 0.0 },
        bend_hz_per_s2: 0.0,
        width_hz,
        bin_hz: width_hz,
        drift_error_hz_per_s: if is_measured { error } else { width_hz / span_s }
            .max(0.01 * width_hz / span_s),
        power: 1.0 + line.rise,
        snr: line.rise * terms.sqrt(),
        strength: line.rise * width_hz,
        excess: rarity(terms, 1.0 + line.rise)
            - odds.threshold(&all, waterfall.channel_hz(), Path::default()),
        profile: (0..PROFILE_PARTS).map(|n| (part(n) * waterfall.channel_hz()) as f32).collect(),
    }
}
