//! Linking the tones that the search found in the scans of a cadence into events.

use std::f64::consts::LN_10;

use super::event::{Answer, Event, Sighting};
use crate::math::Span;
use crate::math::line::Line;
use crate::narrowband::merge::cluster::EXCESS_ON_A_LINE;
use crate::narrowband::merge::emitter::Emitter;
use crate::narrowband::merge::off::ByFrequency;
use crate::narrowband::timeline::Timeline;
use crate::survey::Scan;

/// An emitter whose drift has a larger error, such as a brief burst, has no line to follow.
const WORST_DRIFT_ERROR_HZ_PER_S: f64 = 1.0;

/// The emitters of each scan.
pub struct Linker<'a> {
    pub scans: &'a [Scan],
    pub timeline: &'a Timeline,
    pub emitters: &'a [Vec<Emitter>],
    pub by_frequency: &'a [ByFrequency<'a>],
}

impl Linker<'_> {
    /// The events. Each tone of the target starts one, strongest first, unless an earlier event has claimed
    /// the tone.
    pub fn link(&self, log_chance: f64) -> Vec<Event> {
        let mut founders = Vec::new();
        for scan in (0..self.scans.len()).filter(|&scan| !self.scans[scan].is_off) {
            let tones =
                self.emitters[scan].iter().enumerate().filter(|(_, emitter)| has_line(emitter));
            founders.extend(tones.map(|(number, emitter)| (emitter.excess, scan, number)));
        }
        founders.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut claimed = Vec::from_iter(self.emitters.iter().map(|scan| vec![false; scan.len()]));
        let mut events = Vec::new();
        for (excess, scan, number) in founders {
            if !claimed[scan][number] {
                let mut event = self.follow(scan, number, &mut claimed);
                event.significance += (excess - log_chance) / LN_10;
                events.push(event);
            }
        }
        events
    }

    /// Follows one emitter outward, to the nearest scans first, and refits its line as it goes.
    fn follow(&self, first: usize, number: usize, claimed: &mut [Vec<bool>]) -> Event {
        let (scans, founder) = (self.scans, &self.emitters[first][number]);
        let mut event =
            Event::new(scans, self.sighting(first, founder), founder.cluster.lead.width_hz());
        event.scans[first].emitter = Some(number);
        let mut others = Vec::from_iter((0..scans.len()).filter(|&scan| scan != first));
        others.sort_by_key(|&scan| (scans[scan].is_off, scan.abs_diff(first)));
        for &scan in &others {
            let found = self.on_the_line(&event, scan, |number| !claimed[scan][number]);
            event.scans[scan].emitter = found;
            if let Some(emitter) =
                found.filter(|_| !scans[scan].is_off).map(|n| &self.emitters[scan][n])
            {
                // A shift through pauses of unknown length says little of the drift.
                let mut seen = self.sighting(scan, emitter);
                seen.frequency_error_hz +=
                    event.pause_hz(self.timeline) * scan.abs_diff(first) as f64;
                event.sightings.push(seen);
                event.significance += (emitter.excess + EXCESS_ON_A_LINE) / LN_10;
            }
        }

        // A local signal need not keep to a line: it may wander, or start afresh in each scan.
        others.sort_by_key(|&scan| !scans[scan].is_off);
        for scan in others {
            let is_local = event.scans.iter().any(|visit| !visit.on && visit.emitter.is_some());
            if event.scans[scan].emitter.is_none() && (scans[scan].is_off || is_local) {
                let delay_s = self.timeline.starts_s[scan] - self.timeline.starts_s[first];
                let found = self.by_frequency[scan].recurrence_of(founder, Some(delay_s));
                let is_free = |&number: &usize| {
                    !claimed[scan][number] && !self.is_another_signal(&event, scan, number)
                };
                event.scans[scan].emitter = found.filter(is_free);
            }
        }
        for (visit, claimed) in event.scans.iter_mut().zip(claimed) {
            if let Some(number) = visit.emitter {
                visit.answer = Answer::Seen;
                claimed[number] |= visit.on;
            }
        }
        event
    }

    /// Whether an emitter that resembles an event is another signal, because some scan of the target shows
    /// the two side by side. A steady carrier that a slow tone passes is such a signal.
    fn is_another_signal(&self, event: &Event, scan: usize, number: usize) -> bool {
        let (emitter, seen) =
            (&self.emitters[scan][number], self.sighting(scan, &self.emitters[scan][number]));
        let carried = Event::new(self.scans, seen, emitter.cluster.lead.width_hz());
        let visits = event.scans.iter().enumerate().filter(|(_, visit)| visit.on);
        visits
            .filter_map(|(scan, visit)| Some((scan, visit.emitter?)))
            .any(|(scan, own)| self.on_the_line(&carried, scan, |number| number != own).is_some())
    }

    fn sighting(&self, scan: usize, emitter: &Emitter) -> Sighting {
        let (line, lead) = (emitter.line(), &emitter.cluster.lead);
        Sighting {
            line: Line { time_s: line.time_s + self.timeline.starts_s[scan], ..line },
            frequency_error_hz: lead.bin_hz + 0.5 * lead.width_hz(),
            drift_error_hz_per_s: emitter.cluster.drift_error_hz_per_s(),
            bend_hz_per_s2: lead.bend_hz_per_s2(),
        }
    }

    /// The strongest free emitter of a scan that continues an event.
    fn on_the_line(
        &self,
        event: &Event,
        scan: usize,
        is_free: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let emitters = &self.emitters[scan];
        let continues = |&number: &usize| {
            let theirs = self.sighting(scan, &emitters[number]);
            let ours = event.expected_at(theirs.line.time_s, self.timeline);
            (ours.line.frequency_hz - theirs.line.frequency_hz).abs()
                <= ours.frequency_error_hz + theirs.frequency_error_hz
                && (ours.line.drift_hz_per_s - theirs.line.drift_hz_per_s).abs()
                    <= ours.drift_error_hz_per_s + 2.0 * theirs.drift_error_hz_per_s
        };
        let Span { low, high } =
            self.by_frequency[scan].times_s().shifted(self.timeline.starts_s[scan]);
        let [early, late] = [low, high].map(|time_s| {
            let ours = event.expected_at(time_s, self.timeline);
            Span::around(ours.line.frequency_hz, ours.frequency_error_hz)
        });
        let near = self.by_frequency[scan].near(early.join(late));
        let found = near.filter(|&n| is_free(n) && has_line(&emitters[n])).filter(continues);
        found.max_by(|&a, &b| emitters[a].excess.total_cmp(&emitters[b].excess))
    }
}

fn has_line(emitter: &Emitter) -> bool {
    emitter.is_tone() && emitter.cluster.drift_error_hz_per_s() <= WORST_DRIFT_ERROR_HZ_PER_S
}
