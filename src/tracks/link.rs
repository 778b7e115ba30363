//! Joining the traces of one signal, which wanders, fades or is wider than any boxcar.

use super::path::{Path, Point};
use super::scan::{DataKind, Extent};
use super::trace::Trace;
use super::track::Track;
use crate::math::Span;

// These limits describe the signals that should come out as one: a satellite's pass, and an oscillator that
// wanders by some 15 Hz in a minute. They are chosen, not derived, and the tests of those two cases check
// them.

/// Traces that lie within reach of each other for this share of their common time are one signal.
const ALONGSIDE: f64 = 0.7;
/// Across a gap of up to this share of the scan, a signal may keep to any drift between those at
/// its ends, or go this far beyond them.
const LONGEST_GAP: f64 = 0.2;
const STRAY_HZ_PER_S: f64 = 0.3;
/// Where one trace leads into another, their drifts may differ by this much, plus half of the faster.
const KINK_HZ_PER_S: f64 = 2.0;
/// The time over which a drift is measured from a course. With points good to 1 Hz, that gives 0.1 Hz/s.
const HEADING_S: f64 = 12.0;

/// One track for each signal, best first.
pub fn link(mut traces: Vec<Trace>, extent: &Extent) -> Vec<Track> {
    let scan_s = extent.span_s(&extent.all());
    // Only a filterbank needs `parts_from`. In voltages a clean carrier has been subtracted, and
    // `is_one_with` tells it from its neighbours by that.
    let is_filterbank = matches!(extent.kind, DataKind::Powers { .. });
    traces.sort_by(|a, b| b.track.excess.total_cmp(&a.track.excess));
    let bands_hz = Vec::from_iter(traces.iter().map(|trace| trace.band_hz(scan_s)));
    // Each trace is labelled with the index of the best trace in its group.
    let mut groups = Vec::from_iter(0..traces.len());
    for later in 0..traces.len() {
        for earlier in 0..later {
            let (a, b) = (groups[earlier], groups[later]);
            if a != b
                && bands_hz[earlier].gap_to(bands_hz[later]) == 0.0
                && !(is_filterbank && traces[earlier].parts_from(&traces[later], scan_s))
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
    /// The straight line that the trace follows at some time, or that leads on from its nearer end.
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

    /// The frequencies outside which the trace can be joined to no other.
    fn band_hz(&self, scan_s: f64) -> Span {
        let ends = [0.0, scan_s].map(|time_s| self.heading(time_s).at(time_s));
        let points = self.course.iter().map(|point| point.offset_hz).chain(ends);
        let band = points
            .fold(Span::between(ends[0], ends[1]), |band, hz| band.join(Span::around(hz, 0.0)));
        let margin_hz = self.reach_hz + self.track.width_hz + STRAY_HZ_PER_S * LONGEST_GAP * scan_s;
        Span { low: band.low - margin_hz, high: band.high + margin_hz }
    }

    /// Whether two traces are separate signals, though they may lie close: both last through the scan, their
    /// drifts differ, and the weaker is too strong to be the skirts of the better. Beyond a track's reach,
    /// its skirts hold under 2% of its power.
    fn parts_from(&self, weaker: &Self, scan_s: f64) -> bool {
        let (ours, theirs) = (&self.track, &weaker.track);
        let span_s = ours.span_s.min(theirs.span_s);
        let parting_hz = (ours.drift_hz_per_s - theirs.drift_hz_per_s).abs() * span_s;
        span_s > 0.7 * scan_s
            && theirs.strength > 0.05 * ours.strength
            && parting_hz > 2.0 * (ours.width_hz + theirs.width_hz)
    }

    /// Whether two traces are one signal: they run side by side, or one leads into the other. `self` is the
    /// better of the two.
    fn is_one_with(&self, other: &Self, scan_s: f64) -> bool {
        let near_hz = self.reach_hz + other.reach_hz + self.track.width_hz.min(2.0 * self.reach_hz);
        // What subtraction leaves of a clean carrier runs parallel to it, so a trace with another drift is
        // another signal.
        let skew = self.track.path().drift_at(other.track.time_s) - other.track.drift_hz_per_s;
        if self.spares_neighbours
            && skew.abs() * other.track.span_s > 2.0 * (self.track.bin_hz + other.track.width_hz)
        {
            return false;
        }
        self.runs_alongside(other, near_hz)
            || self.leads_into(other, near_hz, scan_s)
            || other.leads_into(self, near_hz, scan_s)
    }

    fn runs_alongside(&self, other: &Self, near_hz: f64) -> bool {
        let common_s = self.track.times_s().within(other.track.times_s());
        let is_near = |part: &i32| {
            let time_s = common_s.low + common_s.width() * (f64::from(*part) + 0.5) / 16.0;
            (self.heading(time_s).at(time_s) - other.heading(time_s).at(time_s)).abs() <= near_hz
        };
        common_s.width() > 0.0 && (0..16).filter(is_near).count() as f64 >= ALONGSIDE * 16.0
    }

    /// Whether this trace starts or stops in mid-scan, at a place from which the other carries on.
    fn leads_into(&self, other: &Self, near_hz: f64, scan_s: f64) -> bool {
        let own_s = self.track.times_s();
        let others_s = other.track.times_s();
        let leads_from = |end_s: f64| {
            let next_s = end_s.clamp(others_s.low, others_s.high);
            let [from, to] = [self.heading(end_s), other.heading(next_s)];
            let gap_s = next_s - end_s;
            let drifts = Span::between(from.drift_hz_per_s, to.drift_hz_per_s);
            let jump_hz = Span::around(to.at(next_s) - from.at(end_s), near_hz);
            let moves_hz = Span::between(drifts.low * gap_s, drifts.high * gap_s);
            // Across a long gap only the same line will do.
            if gap_s.abs() > LONGEST_GAP * scan_s {
                return moves_hz.join(jump_hz).width() <= jump_hz.width();
            }
            let stray_hz = STRAY_HZ_PER_S * gap_s.abs().max(HEADING_S);
            let kink = KINK_HZ_PER_S + drifts.low.abs().max(drifts.high.abs()) / 2.0;
            drifts.width() <= kink && moves_hz.gap_to(jump_hz) <= stray_hz
        };
        let edge_s = scan_s / 32.0;
        (others_s.low < own_s.low - edge_s && leads_from(own_s.low))
            || (others_s.high > own_s.high + edge_s && leads_from(own_s.high))
    }
}
