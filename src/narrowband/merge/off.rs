//! Looking for a signal of the target in a scan of another part of the sky.

use super::coincidence::Coincidence;
use super::emitter::Emitter;
use crate::math::Span;
use crate::math::line::Line;
use crate::narrowband::detection::{Detection, SignalKind};

/// How far a signal in an off scan may lie from a candidate, beyond their bins.
const SLACK_HZ: f64 = 5.0;
/// How far their drift rates may differ, beyond their errors: this much, plus a fifth of the candidate's
/// drift.
const SLACK_HZ_PER_S: f64 = 0.1;
/// More than the widest bin or sub-band.
const REACH_HZ: f64 = 16_384.0;

/// What is compared of an emitter. It is fitted once, since a crowded band has hundreds within reach.
struct Outline<'a> {
    lead: &'a Detection,
    line: Line,
    drift_error_hz_per_s: f64,
    frequencies_hz: Span,
}

impl<'a> Outline<'a> {
    fn of(emitter: &'a Emitter) -> Self {
        Self {
            lead: &emitter.cluster.lead,
            line: emitter.line(),
            drift_error_hz_per_s: emitter.cluster.drift_error_hz_per_s(),
            frequencies_hz: emitter.cluster.frequencies_hz(),
        }
    }
}

/// A scan's emitters, in order of frequency.
pub struct ByFrequency<'a> {
    outlines: Vec<Outline<'a>>,
    /// The frequency of each one's lead, and its number.
    order: Vec<(f64, usize)>,
    /// The furthest that any moves from that frequency.
    reach_hz: f64,
    /// The times at which any was seen.
    times_s: Span,
}

impl<'a> ByFrequency<'a> {
    pub fn new(emitters: &'a [Emitter]) -> Self {
        let leads = emitters.iter().map(|emitter| emitter.cluster.lead.frequency_hz);
        let mut order = Vec::from_iter(leads.zip(0..));
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let outlines = Vec::from_iter(emitters.iter().map(Outline::of));
        let reach_hz = outlines.iter().map(|own| own.frequencies_hz.width()).fold(0.0, f64::max);
        let times_s =
            emitters.iter().map(|e| e.cluster.times_s()).fold(Span::around(0.0, 0.0), Span::join);
        Self { outlines, order, reach_hz, times_s }
    }

    /// The indices of the emitters that may touch these frequencies.
    pub fn near(&self, frequencies_hz: Span) -> impl Iterator<Item = usize> {
        let Span { low, high } = frequencies_hz.widened(self.reach_hz + SLACK_HZ);
        let from = &self.order[self.order.partition_point(|&(hz, _)| hz < low)..];
        from.iter().take_while(move |&&(hz, _)| hz <= high).map(|&(_, number)| number)
    }

    /// The times of this scan at which anything was seen.
    pub fn times_s(&self) -> Span {
        self.times_s
    }

    /// The index of the first emitter that drifts as `ours` does, and lies at the same frequencies or where
    /// `ours` has drifted to. This scan starts `delay_s` after the scan of `ours`, if that is known.
    pub fn recurrence_of(&self, ours: &Emitter, delay_s: Option<f64>) -> Option<usize> {
        let ours = Outline::of(ours);
        let drifted = delay_s.map(|delay_s| ours.line.through_span(self.times_s.shifted(delay_s)));
        let places = [Some(ours.frequencies_hz), drifted].into_iter().flatten();
        let near = places.flat_map(|place| self.near(place.widened(REACH_HZ)));
        near.filter(|&number| recurs(&ours, &self.outlines[number], delay_s)).min()
    }
}

fn recurs(ours: &Outline, theirs: &Outline, delay_s: Option<f64>) -> bool {
    let leads = Coincidence { strong: ours.lead, weak: theirs.lead };
    if [leads.strong.kind, leads.weak.kind].contains(&SignalKind::Autocorr) {
        return leads.share_a_delay() && leads.share_a_band();
    }
    let (here, there) = (ours.line, theirs.line);
    let drift_slack = SLACK_HZ_PER_S + 0.2 * here.drift_hz_per_s.abs();
    let drift_error = ours.drift_error_hz_per_s + theirs.drift_error_hz_per_s;
    if (here.drift_hz_per_s - there.drift_hz_per_s).abs() > drift_slack + drift_error {
        return false;
    }
    let has_drifted_there = |delay_s: f64| {
        let apart_s = delay_s + there.time_s - here.time_s;
        let drifted_hz = apart_s * here.drift_hz_per_s.midpoint(there.drift_hz_per_s);
        let slack_hz = SLACK_HZ
            + leads.strong.bin_hz
            + leads.weak.bin_hz
            + apart_s.abs().min(3600.0) * drift_error.min(0.02);
        (here.frequency_hz + drifted_hz - there.frequency_hz).abs() <= slack_hz
    };
    ours.frequencies_hz.gap_to(theirs.frequencies_hz) <= SLACK_HZ
        || delay_s.is_some_and(has_drifted_there)
}
