//! Following each tone of the target through the scans of a cadence, as A B A C A D.
//!
//! An *event* is one line through all the scans. Detections are linked first. Then every scan is
//! probed on that line, under the search's threshold too, since a signal that is faint in an off
//! scan is still local. A probe is a pass like any other, so its hits are kept with the rest.

use std::f64::consts::LN_10;

use serde::Serialize;

use super::cluster::EXCESS_ON_A_LINE;
use super::emitter::Emitter;
use super::off::ByFrequency;
use crate::math::Span;
use crate::math::line::{Line, Point};
use crate::narrowband::algorithm::{Algorithm, Pass, Plan, Prediction};
use crate::recording::{Origin, Waterfall};
use crate::survey::{Scan, Search, Store};

/// A probe sees a signal if noise gives as good a track on its line once in a thousand times.
const SEEN_EXCESS: f64 = 3.0 * LN_10;
/// Only the best events are probed.
const MOST_PROBED: usize = 300;
/// A probe looks no further than this from its line.
const WIDEST_PROBE_HZ: f64 = 300.0;
/// A brief burst's drift is not known to this, so it has no line to follow.
const WORST_DRIFT_ERROR_HZ_PER_S: f64 = 1.0;
/// The most that the Earth's turning changes a drift rate, for each hertz of sky frequency.
const EARTH_BEND_PER_S2: f64 = 8.3e-15;
/// The pause that is allowed for between scans whose start times are not known.
const UNKNOWN_PAUSE_S: f64 = 30.0;

/// When each scan starts, after the first.
pub struct Timeline {
    pub starts_s: Vec<f64>,
    /// If not, each scan is taken to follow the one before directly.
    pub is_known: bool,
}

impl Timeline {
    pub fn of(scans: &[Scan]) -> Self {
        let first_s = scans[0].observation.start_unix_s();
        let starts_s =
            Vec::from_iter(scans.iter().map(|scan| scan.observation.start_unix_s() - first_s));
        let is_known =
            scans.iter().all(|scan| scan.observation.start_time.origin != Origin::Assumed)
                && starts_s.iter().any(|&start_s| start_s != 0.0);
        if is_known {
            return Self { starts_s, is_known };
        }
        let lengths_s = scans.iter().map(|scan| scan.observation.shape.length_s.unwrap_or(0.0));
        let starts_s = lengths_s
            .scan(0.0, |next_s, length_s| Some(std::mem::replace(next_s, *next_s + length_s)));
        Self { starts_s: starts_s.collect(), is_known }
    }
}

/// The fields are those of `candidates.json`.
#[derive(Serialize)]
pub struct Event {
    pub rank: usize,
    /// At the first scan's start.
    pub frequency_hz: f64,
    pub drift_hz_per_s: f64,
    pub width_hz: f64,
    pub significance: f64,
    /// In how many scans of the target it was seen.
    pub on_scans: usize,
    pub off_scans: usize,
    /// Whether it is in every scan of the target, and in no other.
    pub clean: bool,
    /// Whether every scan has been probed on its line.
    pub probed: bool,
    pub scans: Vec<Visit>,
    /// Counted from the first scan's start, with the errors of the detections behind it.
    #[serde(skip)]
    sightings: Vec<Sighting>,
}

/// An event in one scan.
#[derive(Serialize)]
pub struct Visit {
    pub recording: String,
    pub on: bool,
    pub seen: bool,
    /// The rank of its candidate, if the search found it in this scan of the target.
    pub candidate: Option<usize>,
    /// Minus the decimal logarithm of the chance that noise gives what the probe saw.
    pub probe_significance: Option<f64>,
    /// The number of its emitter among the scan's.
    #[serde(skip)]
    pub emitter: Option<usize>,
    /// The scan along the event's line.
    #[serde(skip)]
    pub picture: Option<Waterfall>,
}

#[derive(Clone, Copy)]
struct Sighting {
    line: Line,
    frequency_error_hz: f64,
    drift_error_hz_per_s: f64,
    bend_hz_per_s2: f64,
}

pub struct Cadence<'a> {
    plan: &'a Plan,
    timeline: Timeline,
    emitters: &'a [Vec<Emitter>],
    by_frequency: &'a [ByFrequency<'a>],
}

impl<'a> Cadence<'a> {
    pub fn new(
        plan: &'a Plan,
        emitters: &'a [Vec<Emitter>],
        by_frequency: &'a [ByFrequency],
    ) -> Self {
        Self { plan, timeline: Timeline::of(&plan.scans), emitters, by_frequency }
    }

    /// The events, best first, and the probes that they call for. Those that `store` holds count.
    pub fn events(
        &self,
        store: &Store,
        log_chance: f64,
        warnings: &mut Vec<String>,
    ) -> (Vec<Event>, Vec<Pass>) {
        let mut events = self.link(log_chance);
        self.rank(&mut events);
        let count = events.len().min(MOST_PROBED);
        let probes = self.probes(&events[..count]);
        events[..count].iter_mut().for_each(|event| event.probed = true);
        for pass in &probes {
            self.read_probe(pass, store, &mut events, warnings);
        }
        self.rank(&mut events);
        (events, probes)
    }

    /// Each tone of the target founds an event, strongest first, unless one has claimed it.
    fn link(&self, log_chance: f64) -> Vec<Event> {
        let scans = &self.plan.scans;
        let mut seeds = Vec::new();
        for scan in (0..scans.len()).filter(|&scan| !scans[scan].is_off) {
            let tones =
                self.emitters[scan].iter().enumerate().filter(|(_, emitter)| has_line(emitter));
            seeds.extend(tones.map(|(number, emitter)| (emitter.excess, scan, number)));
        }
        seeds.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut claimed = Vec::from_iter(self.emitters.iter().map(|scan| vec![false; scan.len()]));
        let mut events = Vec::new();
        for (excess, scan, number) in seeds {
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
        let scans = &self.plan.scans;
        let seed = &self.emitters[first][number];
        let mut event = Event::new(scans, self.sighting(first, seed), seed.fit.lead.width_hz());
        event.scans[first].emitter = Some(number);
        let mut others = Vec::from_iter((0..scans.len()).filter(|&scan| scan != first));
        others.sort_by_key(|&scan| (scans[scan].is_off, scan.abs_diff(first)));
        for &scan in &others {
            let found = self.on_the_line(&event, scan, |number| !claimed[scan][number]);
            event.scans[scan].emitter = found;
            if let Some(emitter) =
                found.filter(|_| !scans[scan].is_off).map(|n| &self.emitters[scan][n])
            {
                event.sightings.push(self.sighting(scan, emitter));
                event.significance += (emitter.excess + EXCESS_ON_A_LINE) / LN_10;
            }
        }

        // A local signal need not keep to a line: it may wander, or start afresh in each scan.
        others.sort_by_key(|&scan| !scans[scan].is_off);
        for scan in others {
            let is_local = event.scans.iter().any(|visit| !visit.on && visit.emitter.is_some());
            if event.scans[scan].emitter.is_none() && (scans[scan].is_off || is_local) {
                let delay_s = self.timeline.starts_s[scan] - self.timeline.starts_s[first];
                let found = self.by_frequency[scan].recurrence_of(seed, Some(delay_s));
                event.scans[scan].emitter = found.filter(|&number| !claimed[scan][number]);
            }
        }
        for (visit, claimed) in event.scans.iter_mut().zip(claimed) {
            visit.seen = visit.emitter.is_some();
            visit.emitter.filter(|_| visit.on).inspect(|&number| claimed[number] = true);
        }
        event
    }

    fn sighting(&self, scan: usize, emitter: &Emitter) -> Sighting {
        let (line, lead) = (emitter.line(), &emitter.fit.lead);
        Sighting {
            line: Line { time_s: line.time_s + self.timeline.starts_s[scan], ..line },
            frequency_error_hz: lead.bin_hz + 0.5 * lead.width_hz(),
            drift_error_hz_per_s: emitter.fit.drift_error_hz_per_s(),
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
            let ours = self.predict(event, scan, theirs.line.time_s - self.timeline.starts_s[scan]);
            (ours.line.frequency_hz - theirs.line.frequency_hz).abs()
                <= ours.frequency_error_hz + theirs.frequency_error_hz
                && (ours.line.drift_hz_per_s - theirs.line.drift_hz_per_s).abs()
                    <= ours.drift_error_hz_per_s + 2.0 * theirs.drift_error_hz_per_s
        };
        let Span { low, high } = self.by_frequency[scan].times_s();
        let [early, late] = [low, high].map(|time_s| {
            let ours = self.predict(event, scan, time_s);
            Span::around(ours.line.frequency_hz, ours.frequency_error_hz)
        });
        let near = self.by_frequency[scan].near(early.join(late));
        let found = near.filter(|&n| is_free(n) && has_line(&emitters[n])).filter(continues);
        found.max_by(|&a, &b| emitters[a].excess.total_cmp(&emitters[b].excess))
    }

    /// Where an event should lie at some time of a scan, on that scan's axes.
    ///
    /// The errors are twice those of the fit, and what a bend could add since the sightings.
    fn predict(&self, event: &Event, scan: usize, time_s: f64) -> Prediction {
        let (line, drift_error) = event.fit();
        let since_s = |line: &Line| (self.timeline.starts_s[scan] + time_s - line.time_s).abs();
        let furthest_s = event.sightings.iter().map(|seen| since_s(&seen.line)).fold(0.0, f64::max);
        let seed = event.sightings[0];
        let bend = EARTH_BEND_PER_S2 * line.frequency_hz.abs() + seed.bend_hz_per_s2.abs();
        let pauses_s =
            if self.timeline.is_known { 0.0 } else { UNKNOWN_PAUSE_S * event.scans.len() as f64 };
        Prediction {
            line: Line {
                time_s,
                frequency_hz: line.at(self.timeline.starts_s[scan] + time_s),
                ..line
            },
            frequency_error_hz: 2.0 * (seed.frequency_error_hz + drift_error * since_s(&line))
                + 0.5 * bend * furthest_s * furthest_s
                + line.drift_hz_per_s.abs() * pauses_s,
            drift_error_hz_per_s: 2.0 * drift_error + bend * furthest_s,
            width_hz: event.width_hz,
        }
    }

    /// A pass for each slot of the plan's first search, with a line for each event.
    fn probes(&self, events: &[Event]) -> Vec<Pass> {
        let Plan { passes, scans, .. } = self.plan;
        let probe = |pass: &Pass| {
            let predict = |event| {
                let prediction = self.predict(event, pass.scan, pass.slot.times_s().middle());
                let frequency_error_hz = prediction.frequency_error_hz.min(WIDEST_PROBE_HZ);
                Prediction { frequency_error_hz, ..prediction }
            };
            let probe = Algorithm::Probe(events.iter().map(predict).collect());
            probe.pass(pass.scan, &scans[pass.scan], pass.slot.clone(), &pass.search.planted)
        };
        passes
            .iter()
            .take_while(|pass| pass.search.name() == passes[0].search.name())
            .map(probe)
            .collect()
    }

    /// `events` are in the order of the probe's lines.
    fn read_probe(
        &self,
        pass: &Pass,
        store: &Store,
        events: &mut [Event],
        warnings: &mut Vec<String>,
    ) {
        let Algorithm::Probe(lines) = &pass.search.algorithm else { return };
        for subband in self.plan.subbands(pass) {
            let Some(hits) = store.load(pass, subband, warnings).map(|hits| hits.findings) else {
                let rectangle = pass.slot.rectangle(subband);
                let asked =
                    events.iter_mut().zip(lines).filter(|(_, line)| line.lies_in(&rectangle));
                asked.for_each(|(event, _)| event.probed = false);
                continue;
            };
            for answer in hits.probed {
                let Some(event) = events.get_mut(answer.line) else { continue };
                let visit = &mut event.scans[pass.scan];
                let significance = answer.track.excess / LN_10;
                if visit.probe_significance.is_none_or(|best| significance > best) {
                    visit.probe_significance = Some(significance);
                    visit.picture =
                        answer.track.cutout.map(|index| hits.cutouts[index].waterfall.clone());
                }
                if !visit.seen && answer.track.excess >= SEEN_EXCESS {
                    visit.seen = true;
                    event.significance += if visit.on { significance } else { 0.0 };
                }
            }
        }
    }

    /// Those that no off scan has come first, then those in most scans of the target.
    fn rank(&self, events: &mut [Event]) {
        for event in events.iter_mut() {
            let seen = |on| event.scans.iter().filter(|visit| visit.seen && visit.on == on).count();
            (event.on_scans, event.off_scans) = (seen(true), seen(false));
            event.clean = event.scans.iter().all(|visit| visit.seen == visit.on);
            let (line, _) = event.fit();
            event.frequency_hz = line.at(0.0);
            event.drift_hz_per_s = line.drift_hz_per_s;
        }
        events.sort_by(|a, b| {
            let by_scans = (a.off_scans.min(1), b.on_scans).cmp(&(b.off_scans.min(1), a.on_scans));
            by_scans.then(b.significance.total_cmp(&a.significance))
        });
        events.iter_mut().zip(1..).for_each(|(event, rank)| event.rank = rank);
    }
}

fn has_line(emitter: &Emitter) -> bool {
    emitter.is_tone() && emitter.fit.drift_error_hz_per_s() <= WORST_DRIFT_ERROR_HZ_PER_S
}

impl Event {
    /// One that has been seen in no scan yet.
    fn new(scans: &[Scan], seed: Sighting, width_hz: f64) -> Self {
        let visit = |scan: &Scan| Visit {
            recording: scan.observation.name.clone(),
            on: !scan.is_off,
            seen: false,
            candidate: None,
            probe_significance: None,
            emitter: None,
            picture: None,
        };
        Self {
            rank: 0,
            frequency_hz: 0.0,
            drift_hz_per_s: 0.0,
            width_hz,
            significance: 0.0,
            on_scans: 0,
            off_scans: 0,
            clean: false,
            probed: false,
            scans: scans.iter().map(visit).collect(),
            sightings: vec![seed],
        }
    }

    /// What the scans say of it, in a few words.
    pub fn verdict(&self) -> &'static str {
        match (self.clean, self.off_scans) {
            (true, _) => "clean, in every scan of the target and no other",
            (false, 0) => "missing from a scan of the target",
            (false, _) => "local, since an off scan has it too",
        }
    }

    /// The line of least squares through its sightings, and the error of its drift.
    fn fit(&self) -> (Line, f64) {
        let points = self.sightings.iter().map(|seen| Point {
            time_s: seen.line.time_s,
            frequency_hz: seen.line.frequency_hz,
            weight: seen.frequency_error_hz.powi(-2),
            drift: Some((seen.line.drift_hz_per_s, seen.drift_error_hz_per_s.powi(-2))),
        });
        Line::fit(points)
    }
}
