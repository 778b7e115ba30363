//! The probes that the events of a cadence call for, and what their hits say.

use std::f64::consts::LN_10;

use super::event::{Answer, Event, PicturePlace, Verdict};
use crate::math::Span;
use crate::math::gamma::Tail;
use crate::math::line::Line;
use crate::narrowband::algorithm::{Algorithm, Pass, Plan, lies_in};
use crate::narrowband::detection::Detection;
use crate::narrowband::timeline::Timeline;
use crate::survey::{Search, Store};
use crate::tracks::{Known, Prediction};

/// A probe sees a signal if noise gives as good a track on its line once in a thousand times.
const SEEN_EXCESS: f64 = 3.0 * LN_10;
/// A probe that sees nothing is blind if under this share of the cells around its line hold noise.
const LEAST_LIVE_SHARE: f64 = 0.5;
/// The leading events are probed even if they are local, so that they have pictures.
const ALWAYS_PROBED: usize = 12;
/// A probe looks no further than this from its line, which bounds its time. In wide channels the limit is so
/// many of the signal's widths, about as many bins as 300 Hz are at 2.8 Hz.
const WIDEST_PROBE_HZ: f64 = 300.0;
const WIDEST_PROBE_WIDTHS: f64 = 100.0;
/// The skirts of the brightest tones reach this many of their bins.
const SKIRT_BINS: f64 = 100.0;

/// The tracks among a scan's detections, in order of frequency.
pub fn known_tracks(detections: &[Detection]) -> Vec<Known> {
    let known = |found: &Detection| {
        let snr = found.track.as_ref()?.snr;
        let Detection { span_s, bin_hz, .. } = *found;
        Some(Known {
            line: found.line(),
            bend_hz_per_s2: found.bend_hz_per_s2(),
            span_s,
            width_hz: found.width_hz(),
            bin_hz,
            snr,
        })
    };
    let mut tracks = Vec::from_iter(detections.iter().filter_map(known));
    tracks.sort_by(|a, b| a.line.frequency_hz.total_cmp(&b.line.frequency_hz));
    tracks
}

/// What the probes of one scan have said of one event. A long scan has several pieces in time, and so several
/// probes.
#[derive(Clone, Copy, Default)]
struct Tally {
    asked: usize,
    answered: usize,
    absent: usize,
    /// The sum of −ln(chance) over the probes that found the signal absent.
    excess: f64,
}

/// Returns a probe for each slot of the plan's first search, and gives the ranked `events` the answers
/// of those that `store` holds. `known` has the tracks of each scan.
pub fn read(
    plan: &Plan,
    timeline: &Timeline,
    known: &[Vec<Known>],
    events: &mut [Event],
    store: &Store,
    warnings: &mut Vec<String>,
) -> Vec<Pass> {
    let count = events
        .partition_point(|event| event.verdict != Verdict::Local)
        .max(ALWAYS_PROBED)
        .min(events.len());
    let events = &mut events[..count];
    let mut tallies = vec![vec![Tally::default(); plan.scans.len()]; count];
    let mut probes = Vec::new();
    for pass in
        plan.passes.iter().take_while(|pass| pass.search.name() == plan.passes[0].search.name())
    {
        let neighbours = Neighbours::new(&known[pass.scan]);
        let lines =
            Vec::from_iter(events.iter().map(|event| predict(event, pass, timeline, &neighbours)));
        let are_in_reach =
            Vec::from_iter(events.iter().map(|event| is_in_reach(event, pass, timeline)));
        let probe = Algorithm::Probe(lines.clone()).pass(
            pass.scan,
            &plan.scans[pass.scan],
            pass.slot.clone(),
            &pass.search.planted,
        );
        for subband in plan.subbands(&probe) {
            let rectangle = probe.slot.rectangle(subband);
            let hits = store.load(&probe, subband, warnings);
            for (tallies, _) in
                tallies.iter_mut().zip(&lines).filter(|(_, line)| lies_in(line, &rectangle))
            {
                tallies[pass.scan].asked += 1;
                tallies[pass.scan].answered += usize::from(hits.is_some());
            }
            for answer in hits.into_iter().flat_map(|hits| hits.findings.probed) {
                let Some(event) = events.get_mut(answer.line) else { continue };
                let (visit, significance) =
                    (&mut event.scans[pass.scan], answer.track.excess / LN_10);
                if visit.probe_significance.is_none_or(|best| significance > best) {
                    visit.probe_significance = Some(significance);
                    visit.picture = answer.track.cutout.map(|cutout| PicturePlace {
                        probe: probes.len(),
                        subband,
                        cutout,
                    });
                }
                if answer.track.excess < SEEN_EXCESS {
                    if answer.live_share >= LEAST_LIVE_SHARE && are_in_reach[answer.line] {
                        tallies[answer.line][pass.scan].absent += 1;
                        tallies[answer.line][pass.scan].excess += answer.track.excess;
                    }
                } else if visit.answer != Answer::Seen {
                    visit.answer = Answer::Seen;
                    event.significance += if visit.on { significance } else { 0.0 };
                }
            }
        }
        probes.push(probe);
    }
    for (event, tallies) in events.iter_mut().zip(tallies) {
        event.probed = tallies.iter().all(|tally| tally.answered == tally.asked);
        join_off_scans(event, &tallies);
        for (visit, Tally { asked, answered, absent, .. }) in event.scans.iter_mut().zip(tallies) {
            if visit.answer != Answer::Seen && answered == asked {
                visit.answer =
                    if absent > 0 && 2 * absent >= asked { Answer::Absent } else { Answer::Blind };
            }
        }
    }
    probes
}

/// Looks for a signal that is too faint for any one off scan, but not for all of them together. If there is
/// one, each off scan with at least the mean evidence for a probe counts as having seen it.
///
/// By Fisher's method, the sum of -ln(chance) over n probes of noise follows Gamma(n).
fn join_off_scans(event: &mut Event, tallies: &[Tally]) {
    let off = Vec::from_iter(event.scans.iter_mut().zip(tallies).filter(|(visit, _)| !visit.on));
    let probes = off.iter().map(|(_, tally)| tally.absent as f64).sum::<f64>();
    let excess = off.iter().map(|(_, tally)| tally.excess).sum::<f64>();
    let is_rare = |tail: Tail| {
        excess > tail.least_level() && -f64::from(tail.log_chance(excess)) >= SEEN_EXCESS
    };
    if probes > 0.0 && is_rare(Tail::new(probes)) {
        for (visit, tally) in off {
            if tally.absent > 0 && tally.excess * probes >= excess * tally.absent as f64 {
                visit.answer = Answer::Seen;
            }
        }
    }
}

/// Where an event should lie in the slot of a pass, on that recording's axes.
fn predict(event: &Event, pass: &Pass, timeline: &Timeline, neighbours: &Neighbours) -> Prediction {
    let times_s = pass.slot.times_s();
    let expected = event.expected_at(timeline.starts_s[pass.scan] + times_s.middle(), timeline);
    let line = Line { time_s: times_s.middle(), ..expected.line };
    let frequency_error_hz = expected.frequency_error_hz.min(widest_hz(event));
    let reach_hz =
        frequency_error_hz + expected.drift_error_hz_per_s * times_s.width() + event.width_hz;
    Prediction {
        line,
        frequency_error_hz,
        drift_error_hz_per_s: expected.drift_error_hz_per_s,
        width_hz: event.width_hz,
        is_off: !event.scans[pass.scan].on,
        known: neighbours.near(line.through_span(times_s).widened(reach_hz)),
    }
}

/// Whether a probe of a pass reaches wherever the event may lie. If not, seeing nothing shows nothing.
///
/// A prediction allows for every pause whose length is not known, but only those since the nearest sighting count.
fn is_in_reach(event: &Event, pass: &Pass, timeline: &Timeline) -> bool {
    let time_s = timeline.starts_s[pass.scan] + pass.slot.times_s().middle();
    let sighted =
        event.scans.iter().enumerate().filter(|(_, visit)| visit.on && visit.emitter.is_some());
    let pauses = sighted.map(|(scan, _)| scan.abs_diff(pass.scan)).min().unwrap_or(0);
    let other_pauses_hz = event.pause_hz(timeline) * (event.scans.len() - pauses) as f64;
    event.expected_at(time_s, timeline).frequency_error_hz - other_pauses_hz <= widest_hz(event)
}

/// How far from its line a probe may look.
fn widest_hz(event: &Event) -> f64 {
    WIDEST_PROBE_HZ.max(WIDEST_PROBE_WIDTHS * event.width_hz)
}

/// The tracks of one scan, in order of frequency, and the furthest that any reaches from its own frequency.
struct Neighbours<'a>(&'a [Known], f64);

impl<'a> Neighbours<'a> {
    fn new(tracks: &'a [Known]) -> Self {
        Self(tracks, tracks.iter().map(Self::reach_hz).fold(0.0, f64::max))
    }

    fn reach_hz(track: &Known) -> f64 {
        0.5 * (track.line.drift_hz_per_s.abs() * track.span_s + track.width_hz)
            + track.snr.sqrt().min(SKIRT_BINS) * track.bin_hz
    }

    /// The tracks that may touch these frequencies.
    fn near(&self, frequencies_hz: Span) -> Vec<Known> {
        let Span { low, high } = frequencies_hz.widened(self.1);
        let from = &self.0[self.0.partition_point(|track| track.line.frequency_hz < low)..];
        let touches = |track: &&Known| {
            Span::around(track.line.frequency_hz, Self::reach_hz(track)).gap_to(frequencies_hz)
                == 0.0
        };
        from.iter()
            .take_while(|track| track.line.frequency_hz <= high)
            .filter(touches)
            .copied()
            .collect()
    }
}
