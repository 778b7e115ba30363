//! Joining the traces of one signal, which wanders, fades or is wider than any box.

use super::Track;
use super::path::{Path, Point};
use super::trace::Trace;
use crate::math::Span;

/// Traces that lie within reach of each other for this share of their common time are one signal.
const ALONGSIDE: f64 = 0.7;
/// Where one trace ends and the next begins, their drifts may differ by this much and this share.
const KINK_HZ_PER_S: f64 = 0.6;
const KINK_SHARE: f64 = 0.3;
/// The time over which a drift is measured from a course.
const HEADING_S: f64 = 12.0;

/// One track for each signal, best first.
pub fn link(mut traces: Vec<Trace>, scan_s: f64) -> Vec<Track> {
    traces.sort_by(|a, b| b.track.excess.total_cmp(&a.track.excess));
    let bands_hz = Vec::from_iter(traces.iter().map(|trace| trace.band_hz(scan_s)));
    // Each trace has the number of the best in its group.
    let mut groups = Vec::from_iter(0..traces.len());
    for later in 0..traces.len() {
        for earlier in 0..later {
            let (a, b) = (groups[earlier], groups[later]);
            if a != b
                && bands_hz[earlier].gap_to(bands_hz[later]) == 0.0
                && traces[earlier].is_one_with(&traces[later], scan_s)
            {
                groups
                    .iter_mut()
                    .filter(|group| **group == a.max(b))
                    .for_each(|group| *group = a.min(b));
            }
        }
    }
    let members = |best: usize| {
        Vec::from_iter(
            traces.iter().zip(&groups).filter(|&(_, &group)| group == best).map(|pair| pair.0),
        )
    };
    (0..traces.len())
        .filter(|&index| groups[index] == index)
        .map(|best| join(&members(best)))
        .collect()
}

/// The best trace's track, with a course through all of them if the others add to its span.
fn join(traces: &[&Trace]) -> Track {
    let mut track = traces[0].track.clone();
    let mut covered_s = vec![track.times_s()];
    let mut course = traces[0].course.clone();
    for trace in &traces[1..] {
        let is_new = |point: &&Point| {
            covered_s.iter().all(|times_s| times_s.gap_to(Span::around(point.time_s, 0.0)) > 0.0)
        };
        course.extend(trace.course.iter().filter(is_new));
        covered_s.push(trace.track.times_s());
        for (strength, other) in track.profile.iter_mut().zip(&trace.track.profile) {
            *strength = strength.max(*other);
        }
    }
    let times_s = covered_s.into_iter().fold(track.times_s(), Span::join);
    if times_s.width() > 1.05 * track.span_s {
        let path = Path::through(&course, times_s.low.midpoint(times_s.high));
        let scatter_hz = path.scatter_hz(&course);
        track.set_path(path);
        track.span_s = times_s.width();
        track.width_hz = track.width_hz.max(2.0 * scatter_hz);
        track.drift_error_hz_per_s =
            track.drift_error_hz_per_s.max(2.0 * scatter_hz / track.span_s);
    }
    track
}

impl Trace {
    /// The straight line that it follows at some time, or that leads on from its nearer end.
    fn heading(&self, time_s: f64) -> Path {
        let last = self.course.len() - 1;
        let next = self.course.partition_point(|point| point.time_s < time_s).clamp(1, last);
        let reach = (HEADING_S * last as f64 / self.track.span_s / 2.0) as usize;
        let from = self.course[(next - 1).saturating_sub(reach)];
        let to = self.course[(next + reach).min(last)];
        let drift_hz_per_s = (to.offset_hz - from.offset_hz) / (to.time_s - from.time_s);
        let Point { time_s, offset_hz } = self.course[next];
        Path { time_s, offset_hz, drift_hz_per_s, bend_hz_per_s2: 0.0 }
    }

    /// Frequencies outside which it can meet no other trace.
    fn band_hz(&self, scan_s: f64) -> Span {
        let ends = [0.0, scan_s].map(|time_s| self.heading(time_s).at(time_s));
        let points = self.course.iter().map(|point| point.offset_hz).chain(ends);
        let band = points
            .fold(Span::between(ends[0], ends[1]), |band, hz| band.join(Span::around(hz, 0.0)));
        let margin_hz = self.reach_hz + self.track.width_hz + KINK_HZ_PER_S * scan_s / 8.0;
        Span { low: band.low - margin_hz, high: band.high + margin_hz }
    }

    /// `self` is the better of the two.
    fn is_one_with(&self, other: &Self, scan_s: f64) -> bool {
        let near_hz = self.reach_hz + other.reach_hz + self.track.width_hz.min(2.0 * self.reach_hz);
        let distance_hz =
            |time_s| (self.heading(time_s).at(time_s) - other.heading(time_s).at(time_s)).abs();
        let common_s = self.track.times_s().within(other.track.times_s());
        if common_s.width() > 0.5 * self.track.span_s.min(other.track.span_s) {
            let times_s = (0..16)
                .map(|part| common_s.low + common_s.width() * (f64::from(part) + 0.5) / 16.0);
            return times_s.filter(|&time_s| distance_hz(time_s) <= near_hz).count() as f64
                >= ALONGSIDE * 16.0;
        }
        let meeting_s = common_s.low.midpoint(common_s.high);
        let drifts = [self, other].map(|trace| trace.heading(meeting_s).drift_hz_per_s);
        let kink = KINK_HZ_PER_S + KINK_SHARE * drifts[0].abs().max(drifts[1].abs());
        let gap_s = common_s.width().abs();
        // Across a long gap only the same line will do.
        let stray_hz = if gap_s < scan_s / 4.0 { kink * gap_s / 4.0 } else { 0.0 };
        (drifts[0] - drifts[1]).abs() <= kink && distance_hz(meeting_s) <= near_hz + stray_hz
    }
}
