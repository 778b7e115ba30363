//! One line through all the scans of a cadence, and what each scan says of it.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::math::line::{Line, Point};
use crate::narrowband::merge::barycentre::Barycentric;
use crate::narrowband::merge::candidate::{Candidate, Flag};
use crate::narrowband::timeline::Timeline;
use crate::survey::Scan;
use crate::survey::listing::words;

/// The most that the Earth's turning changes a drift rate, for each hertz of sky frequency: Ω³R/c,
/// for the Earth's angular speed Ω and its radius R.
const EARTH_BEND_PER_S2: f64 = 8.3e-15;
/// The pause that is allowed for between scans whose start times are not known.
const UNKNOWN_PAUSE_S: f64 = 30.0;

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
    /// Whether its verdict is clean.
    pub clean: bool,
    /// Whether every scan that holds its line has been probed there.
    pub probed: bool,
    pub scans: Vec<Visit>,
    pub verdict: Verdict,
    pub flags: BTreeSet<Flag>,
    pub drift_error_hz_per_s: f64,
    #[serde(flatten)]
    pub barycentric: Barycentric,
    /// The detections in the target's scans that place it. There is at least one.
    #[serde(skip)]
    pub(super) sightings: Vec<Sighting>,
}

/// What a whole cadence shows of an event, from the best down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Verdict {
    /// Every scan of the target has it, no off scan does, and at least half of the off scans could have shown
    /// it.
    Clean,
    Undecided,
    /// An off scan has it.
    Local,
}

impl From<Verdict> for &str {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Clean => "clean",
            Verdict::Undecided => "undecided",
            Verdict::Local => "local",
        }
    }
}

/// What one scan shows on an event's line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "&str")]
pub enum Answer {
    Seen,
    /// The scan was probed, and the signal is not there.
    Absent,
    /// The scan could not have shown it: it is dead or masked there, or lacks that band.
    Blind,
    /// The search did not find it, and no probe has looked.
    Unprobed,
}

impl From<Answer> for &str {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Seen => "seen",
            Answer::Absent => "absent",
            Answer::Blind => "blind",
            Answer::Unprobed => "unprobed",
        }
    }
}

/// An event in one scan.
#[derive(Serialize)]
pub struct Visit {
    pub recording: String,
    pub on: bool,
    /// Whether its answer is that it was seen.
    pub seen: bool,
    /// The rank of its candidate, if the search found it in this scan of the target.
    pub candidate: Option<usize>,
    /// Minus the decimal logarithm of the chance that noise gives what the probe saw.
    pub probe_significance: Option<f64>,
    pub answer: Answer,
    /// The middle of the scan, from its first sample, and the frequency of the event's line then.
    pub time_s: f64,
    pub frequency_hz: f64,
    /// The number of its emitter among the scan's.
    #[serde(skip)]
    pub emitter: Option<usize>,
    #[serde(skip)]
    pub picture: Option<PicturePlace>,
}

/// Where the hits of a probe hold the picture of a scan along an event's line.
#[derive(Clone, Copy)]
pub struct PicturePlace {
    /// An index into the catalogue's probes.
    pub probe: usize,
    pub subband: isize,
    pub cutout: usize,
}

/// A detection on the cadence's axis of time, which starts with the first scan.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    pub line: Line,
    pub frequency_error_hz: f64,
    pub drift_error_hz_per_s: f64,
    pub bend_hz_per_s2: f64,
}

impl Event {
    /// An event on the line of one sighting, for which no scan has answered yet.
    pub(super) fn new(scans: &[Scan], first: Sighting, width_hz: f64) -> Self {
        let visit = |scan: &Scan| Visit {
            recording: scan.observation.name.clone(),
            on: !scan.is_off,
            seen: false,
            candidate: None,
            probe_significance: None,
            answer: Answer::Unprobed,
            time_s: 0.0,
            frequency_hz: 0.0,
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
            verdict: Verdict::Undecided,
            flags: BTreeSet::new(),
            drift_error_hz_per_s: 0.0,
            barycentric: Barycentric::default(),
            sightings: vec![first],
        }
    }

    /// The event of a candidate whose scan is not part of a cadence.
    pub fn alone(scans: &[Scan], candidate: &Candidate) -> Self {
        let line = Line {
            time_s: 0.0,
            frequency_hz: candidate.frequency_hz,
            drift_hz_per_s: candidate.drift_hz_per_s,
        };
        let seen = Sighting {
            line,
            frequency_error_hz: candidate.resolution_hz,
            drift_error_hz_per_s: candidate.drift_error_hz_per_s,
            bend_hz_per_s2: 0.0,
        };
        let mut event =
            Self::new(scans, seen, candidate.width_hz.unwrap_or(candidate.resolution_hz));
        event.place(scans, &Timeline::of(scans));
        (event.rank, event.significance) = (candidate.rank, candidate.significance);
        event.barycentric = candidate.barycentric;
        event.flags.clone_from(&candidate.flags);
        event.scans[candidate.scan].answer = Answer::Seen;
        event.scans[candidate.scan].candidate = Some(candidate.rank);
        event.judge();
        event
    }

    /// The line of least squares through its sightings, and the error of its drift.
    fn fit(&self) -> (Line, f64) {
        Line::fit(self.sightings.iter().map(|seen| Point {
            time_s: seen.line.time_s,
            frequency_hz: seen.line.frequency_hz,
            weight: seen.frequency_error_hz.powi(-2),
            drift: Some((seen.line.drift_hz_per_s, seen.drift_error_hz_per_s.powi(-2))),
        }))
    }

    /// The event's fitted line, on the cadence's axis of time.
    pub(super) fn line(&self) -> Line {
        self.fit().0
    }

    /// Sets the fields that say where it lies, once all its sightings are in.
    pub(super) fn place(&mut self, scans: &[Scan], timeline: &Timeline) {
        let (line, drift_error) = self.fit();
        (self.frequency_hz, self.drift_hz_per_s) = (line.at(0.0), line.drift_hz_per_s);
        self.drift_error_hz_per_s = drift_error;
        for ((visit, scan), start_s) in self.scans.iter_mut().zip(scans).zip(&timeline.starts_s) {
            visit.time_s = 0.5 * scan.observation.shape.length_s.unwrap_or(0.0);
            visit.frequency_hz = line.at(start_s + visit.time_s);
        }
    }

    /// Where it should lie at a time of the cadence, with twice the errors of its fit and all that a
    /// bend could add.
    ///
    /// A line that is fitted to a parabola of bend b misses it by b·((t − t̄)² − v)/2, where the times of
    /// the sightings have the mean t̄ and the variance v. Its drift misses by b·(t − t̄).
    pub(super) fn expected_at(&self, time_s: f64, timeline: &Timeline) -> Sighting {
        let (mut line, drift_error) = self.fit();
        let first = self.sightings[0];
        if !timeline.is_known {
            // Each pause of unknown length adds to the error, so the line starts from the nearest sighting.
            let gap_s = |seen: &&Sighting| (seen.line.time_s - time_s).abs();
            let nearest = self.sightings.iter().min_by(|a, b| gap_s(a).total_cmp(&gap_s(b)));
            line = Line { drift_hz_per_s: line.drift_hz_per_s, ..nearest.unwrap_or(&first).line };
        }
        let since_s = (time_s - line.time_s).abs();
        let squares_s2 = self.sightings.iter().map(|seen| (seen.line.time_s - line.time_s).powi(2));
        let variance_s2 = squares_s2.sum::<f64>() / self.sightings.len() as f64;
        let bend = EARTH_BEND_PER_S2 * line.frequency_hz.abs() + first.bend_hz_per_s2.abs();
        Sighting {
            line: Line { time_s, frequency_hz: line.at(time_s), ..line },
            frequency_error_hz: 2.0 * (first.frequency_error_hz + drift_error * since_s)
                + 0.5 * bend * (since_s * since_s).max(variance_s2)
                + self.pause_hz(timeline) * self.scans.len() as f64,
            drift_error_hz_per_s: 2.0 * drift_error + bend * since_s,
            bend_hz_per_s2: 0.0,
        }
    }

    /// How far the signal may drift in one pause between scans, if their start times are not known.
    pub(super) fn pause_hz(&self, timeline: &Timeline) -> f64 {
        if timeline.is_known { 0.0 } else { self.fit().0.drift_hz_per_s.abs() * UNKNOWN_PAUSE_S }
    }

    /// Whether each of its sightings lies on a line of some width, on the cadence's axis of time.
    pub(super) fn follows(&self, line: Line, width_hz: f64) -> bool {
        self.sightings.iter().all(|seen| {
            (seen.line.frequency_hz - line.at(seen.line.time_s)).abs()
                <= 3.0 * seen.frequency_error_hz + 2.0 * width_hz
        })
    }

    fn count(&self, on: bool, answer: Answer) -> usize {
        self.scans.iter().filter(|visit| visit.on == on && visit.answer == answer).count()
    }

    /// Sets its verdict from the answers so far.
    pub(super) fn judge(&mut self) {
        self.scans.iter_mut().for_each(|visit| visit.seen = visit.answer == Answer::Seen);
        (self.on_scans, self.off_scans) =
            (self.count(true, Answer::Seen), self.count(false, Answer::Seen));
        self.flags.extend((self.off_scans > 0).then_some(Flag::SeenOff));
        self.verdict = match self.doubt() {
            _ if self.off_scans > 0 => Verdict::Local,
            Some(_) => Verdict::Undecided,
            None => Verdict::Clean,
        };
        self.clean = self.verdict == Verdict::Clean;
    }

    /// Whether no scan speaks against it, and no mask.
    pub fn may_be_from_the_sky(&self) -> bool {
        self.verdict != Verdict::Local
            && !self.is_missing_from_target()
            && !self.flags.contains(&Flag::Masked)
    }

    /// Whether a scan of the target was probed, and lacks it.
    fn is_missing_from_target(&self) -> bool {
        self.count(true, Answer::Absent) > 0
    }

    /// What keeps it from being clean, though no off scan has it.
    fn doubt(&self) -> Option<&'static str> {
        let off = self.scans.iter().filter(|visit| !visit.on).count();
        let doubts = [
            (self.is_missing_from_target(), "it is missing from a scan of the target"),
            (self.flags.contains(&Flag::Masked), "it lies in a masked band"),
            (off == 0, "there is no off scan"),
            (!self.probed, "not every scan has been probed"),
            (self.count(true, Answer::Blind) > 0, "a scan of the target is blind there"),
            (2 * self.count(false, Answer::Absent) < off, "most of the off scans are blind there"),
        ];
        doubts.into_iter().find_map(|(holds, doubt)| holds.then_some(doubt))
    }

    /// The names of its flags, with a space between them.
    pub fn flag_words(&self) -> String {
        words(self.flags.iter().map(|&flag| <&str>::from(flag)))
    }

    /// Its verdict and the reason, in a few words.
    pub fn explanation(&self) -> String {
        match (self.verdict, self.doubt()) {
            (Verdict::Local, _) => "local, since an off scan has it too".into(),
            (_, Some(doubt)) => format!("undecided, since {doubt}"),
            (_, None) => "clean, in every scan of the target and no other".into(),
        }
    }
}
