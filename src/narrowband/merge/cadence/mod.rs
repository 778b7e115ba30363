//! Following each tone of the target through the scans of a cadence, as A B A C A D.
//!
//! An *event* is one line through all the scans. The detections of the search are linked first. Then
//! every scan is *probed* on the line of each event that could still be clean, under the search's
//! threshold too, since a signal that is faint in an off scan is still local. A probe is a pass like
//! any other, so its hits are kept with the rest.

mod event;
mod link;
mod probes;

pub use event::{Answer, Event};
pub use probes::known_tracks;

use std::collections::{BTreeMap, BTreeSet};

use super::candidate::{Candidate, Flag};
use super::emitter::Emitter;
use super::off::ByFrequency;
use crate::math::Span;
use crate::narrowband::algorithm::{Pass, Plan};
use crate::narrowband::inject::{Recovery, each_once};
use crate::narrowband::timeline::Timeline;
use crate::survey::Store;
use crate::tracks::Known;

/// What the search found in each scan of a cadence.
pub struct Cadence<'a> {
    pub plan: &'a Plan,
    pub emitters: &'a [Vec<Emitter>],
    pub by_frequency: &'a [ByFrequency<'a>],
    /// Every track, before any were joined into one emitter: see [`known_tracks`].
    pub known: &'a [Vec<Known>],
}

impl Cadence<'_> {
    /// Returns the events, best first, and the probes that they call for. The answers of probes whose hits
    /// `store` already holds are counted. Each of the ranked `candidates` is told its event. The chance
    /// candidates number exp(`log_chance`).
    pub fn events(
        &self,
        candidates: &mut [Candidate],
        store: &Store,
        log_chance: f64,
        warnings: &mut Vec<String>,
    ) -> (Vec<Event>, Vec<Pass>) {
        let timeline = Timeline::of(&self.plan.scans);
        let linker = link::Linker {
            scans: &self.plan.scans,
            timeline: &timeline,
            emitters: self.emitters,
            by_frequency: self.by_frequency,
        };
        let mut events = linker.link(log_chance);
        let places = candidates.iter().enumerate().map(|(index, c)| ((c.scan, c.emitter), index));
        let places = BTreeMap::from_iter(places);
        let members = |event: &Event| {
            let found = event
                .scans
                .iter()
                .enumerate()
                .filter_map(|(scan, visit)| Some((scan, visit.emitter?)));
            Vec::from_iter(found.filter_map(|place| Some((place.0, *places.get(&place)?))))
        };
        for event in &mut events {
            event.place(&self.plan.scans, &timeline);
            let members =
                Vec::from_iter(members(event).into_iter().map(|(_, index)| &candidates[index]));
            event.flags = self.flags(event, &members, &timeline);
        }
        rank(&mut events);
        let probes = probes::read(self.plan, &timeline, self.known, &mut events, store, warnings);
        rank(&mut events);

        for event in &mut events {
            for (scan, index) in members(event) {
                let candidate = &mut candidates[index];
                event.scans[scan].candidate = Some(candidate.rank);
                candidate.event = Some(event.rank);
                // The whole cadence knows better than one pair of scans.
                candidate.flags.remove(&Flag::SeenOff);
                candidate.flags.extend(event.flags.get(&Flag::SeenOff));
            }
        }
        (events, probes)
    }

    /// An event's flags: those that at least half of its candidates have. Its line through the whole cadence
    /// corrects two of them. The line may reach a mask later, and may show a drift that one scan cannot.
    fn flags(&self, event: &Event, members: &[&Candidate], timeline: &Timeline) -> BTreeSet<Flag> {
        let is_common = |flag: &Flag| {
            2 * members.iter().filter(|c| c.flags.contains(flag)).count() >= members.len()
        };
        let mut flags =
            BTreeSet::from_iter(members.iter().flat_map(|c| &c.flags).copied().filter(is_common));
        flags.remove(&Flag::SeenOff);
        if event.drift_hz_per_s.abs() > event.drift_error_hz_per_s {
            flags.remove(&Flag::ZeroDrift);
        }
        let mut paths_hz = (0..event.scans.len()).map(|scan| {
            let times_s = Span {
                low: 0.0,
                high: self.plan.scans[scan].observation.shape.length_s.unwrap_or(0.0),
            };
            event.line().through_span(times_s.shifted(timeline.starts_s[scan]))
        });
        let is_masked = paths_hz
            .any(|path_hz| self.plan.scope.masks.iter().any(|mask| mask.gap_to(path_hz) == 0.0));
        flags.extend(is_masked.then_some(Flag::Masked));
        flags
    }
}

/// Clean events come first and local ones last. Then those in most scans of the target lead.
fn rank(events: &mut [Event]) {
    events.iter_mut().for_each(Event::judge);
    events.sort_by(|a, b| {
        let by_scans = (a.verdict, b.on_scans).cmp(&(b.verdict, a.on_scans));
        by_scans.then(b.significance.total_cmp(&a.significance))
    });
    events.iter_mut().zip(1..).for_each(|(event, rank)| event.rank = rank);
}

/// How many of the lines that were planted through a cadence came back as clean events.
pub fn recovery(plan: &Plan, events: &[Event]) -> Option<Vec<Recovery>> {
    let injection = plan.scope.injection.as_ref()?;
    let first = plan.scans.iter().position(|scan| !scan.is_off)?;
    let start_s = Timeline::of(&plan.scans).starts_s[first];
    let passes = plan.passes.iter().filter(|pass| pass.scan == first);
    let planted = each_once(passes.flat_map(|pass| &pass.search.planted).copied()).into_iter().map(
        |signal| {
            let is_it = |event: &Event| {
                event.clean && event.follows(signal.later_by(-start_s).line, signal.width_hz)
            };
            (signal, events.iter().any(is_it))
        },
    );
    Some(injection.tally(&Vec::from_iter(planted)))
}
