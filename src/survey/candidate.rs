//! One signal as the user sees it, and the signs that it is local.

use std::collections::BTreeSet;

use serde::Serialize;

use super::kinship::Couple;
use super::merge::Group;
use crate::math::Span;
use crate::math::line::Line;
use crate::recording::{Layout, Origin};
use crate::sah::signal::Kind;

/// How far a signal in an off recording may lie from a candidate, beyond their bins.
const OFF_SLACK_HZ: f64 = 5.0;
/// How far their drift rates may differ, beyond their errors: this much, and a fifth.
const OFF_SLACK_HZ_PER_S: f64 = 0.1;

/// A reason to doubt that a candidate comes from the sky.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Flag {
    ZeroDrift,
    Dc,
    Masked,
    SeenOff,
    Injected,
}

impl From<Flag> for &str {
    fn from(flag: Flag) -> Self {
        ["zero_drift", "dc", "masked", "seen_off", "injected"][flag as usize]
    }
}

/// The fields are those of `candidates.json`, which `docs/recordings.md` explains.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub rank: usize,
    pub recording: String,
    pub kind: Kind,
    pub frequency_hz: f64,
    pub drift_hz_per_s: f64,
    pub significance: f64,
    pub power: f64,
    pub flags: Vec<Flag>,
    pub notched: bool,
    pub start_s: f64,
    pub end_s: f64,
    pub time_s: f64,
    pub detection_frequency_hz: f64,
    pub resolution_hz: f64,
    pub period_s: Option<f64>,
    pub delay_s: Option<f64>,
    pub ra_hours: Option<f64>,
    pub dec_degrees: Option<f64>,
    pub detections: usize,
    pub kinds: BTreeSet<Kind>,
    pub polarisations: BTreeSet<usize>,
}

impl Candidate {
    /// With no rank yet. Its significance is minus the decimal logarithm of the number of chance
    /// candidates that are as rare, given that all of them number `expected_by_chance`.
    pub fn new(group: &Group, layout: &Layout, flags: Vec<Flag>, expected_by_chance: f64) -> Self {
        let (lead, line, merged) = (&group.lead, track(group), group.merged());
        let pointing = Some(layout.pointing(lead.time_s))
            .filter(|_| layout.recording.position.origin != Origin::Assumed);
        Self {
            rank: 0,
            recording: layout.recording.name.clone(),
            kind: lead.kind,
            frequency_hz: if lead.kind == Kind::Autocorr {
                lead.frequency_hz
            } else {
                line.at(0.0)
            },
            drift_hz_per_s: line.drift_hz_per_s,
            significance: (group.rarity() - expected_by_chance.ln()) / std::f64::consts::LN_10,
            power: lead.power,
            flags,
            notched: group.marks.iter().any(|mark| mark.notched),
            start_s: group.times_s().low.max(0.0),
            end_s: group.times_s().high,
            time_s: lead.time_s,
            detection_frequency_hz: lead.frequency_hz,
            resolution_hz: lead.bin_hz,
            period_s: lead.period_s,
            delay_s: lead.delay_s,
            ra_hours: pointing.map(|pointing| pointing.ra_hours),
            dec_degrees: pointing.map(|pointing| pointing.dec_degrees),
            detections: merged.detections,
            kinds: merged.kinds,
            polarisations: merged.polarisations,
        }
    }

    /// The flags, with a space between them.
    pub fn flag_words(&self) -> String {
        Vec::from_iter(self.flags.iter().map(|&flag| <&str>::from(flag))).join(" ")
    }
}

/// An autocorrelation has a drift rate, but no frequency to fit.
fn fit(group: &Group) -> Line {
    if group.lead.kind == Kind::Autocorr { group.lead.line() } else { group.line() }
}

/// The fitted line, but level for bursts in wide bins: their slope is chance, and would carry them
/// far from their frequency by the first sample.
fn track(group: &Group) -> Line {
    let is_chance = !group.lead.notched && group.drift_error_hz_per_s() > 1.0 && is_steady(group);
    let line = fit(group);
    if is_chance { Line { drift_hz_per_s: 0.0, ..line } } else { line }
}

/// Whether it moves, while it is seen, by no more than its scatter and two bins. A steady tone
/// between bins is strongest in one spectrum at a drift of that much.
pub fn is_steady(group: &Group) -> bool {
    let (lead, line) = (&group.lead, fit(group));
    let misses = group.marks.iter().map(|mark| mark.frequency_hz - line.at(mark.time_s));
    let scatter_hz =
        misses.map(|hz| Span::around(hz, 0.0)).reduce(Span::join).map_or(0.0, Span::width);
    // Phases place a piece of a notched tone as well as one spectrum of its length would, and it
    // takes three pieces for the scatter to show where they fail.
    let is_by_phase = lead.notched && group.marks.len() >= 3;
    let bin_hz = if is_by_phase { lead.span_s.recip() } else { lead.bin_hz };
    line.drift_hz_per_s.abs() * group.times_s().width() <= 2.0 * bin_hz + scatter_hz
}

/// Whether it stays where the receiver's own offset lies.
pub fn is_dc(group: &Group, layout: &Layout) -> bool {
    let lead = &group.lead;
    let offset_hz = lead.frequency_hz - layout.center_hz(layout.stream(lead.unit));
    lead.kind == Kind::Spike && is_steady(group) && offset_hz.abs() <= 2.0 * lead.bin_hz
}

/// A group with what it takes to compare it with those of another recording.
pub struct Sighting<'a> {
    group: &'a Group,
    /// In Unix time.
    line: Line,
    frequencies_hz: Span,
    drift_error_hz_per_s: f64,
    is_timed: bool,
}

impl<'a> Sighting<'a> {
    pub fn new(group: &'a Group, layout: &Layout) -> Self {
        let (line, start) = (track(group), layout.recording.start_time);
        Self {
            group,
            line: Line { time_s: line.time_s + start.value.as_duration().as_secs_f64(), ..line },
            frequencies_hz: group.frequencies_hz(),
            drift_error_hz_per_s: group.drift_error_hz_per_s(),
            is_timed: start.origin != Origin::Assumed,
        }
    }

    /// Whether the other drifts alike, and lies at the same frequencies or where this has drifted to.
    pub fn recurs_as(&self, other: &Self) -> bool {
        let couple = Couple { strong: &self.group.lead, weak: &other.group.lead };
        if [couple.strong.kind, couple.weak.kind].contains(&Kind::Autocorr) {
            return couple.share_a_delay() && couple.share_a_band();
        }
        let (ours, theirs) = (self.line, other.line);
        let drift_slack = OFF_SLACK_HZ_PER_S + 0.2 * ours.drift_hz_per_s.abs();
        let drift_error = self.drift_error_hz_per_s + other.drift_error_hz_per_s;
        if (ours.drift_hz_per_s - theirs.drift_hz_per_s).abs() > drift_slack + drift_error {
            return false;
        }
        let (apart_s, bins_hz) =
            (theirs.time_s - ours.time_s, couple.strong.bin_hz + couple.weak.bin_hz);
        let drifted_hz = apart_s * ours.drift_hz_per_s.midpoint(theirs.drift_hz_per_s);
        let miss_hz = (ours.frequency_hz + drifted_hz - theirs.frequency_hz).abs();
        let slack_hz = OFF_SLACK_HZ + bins_hz + apart_s.abs().min(3600.0) * drift_error.min(0.02);
        self.frequencies_hz.gap_to(other.frequencies_hz) <= OFF_SLACK_HZ
            || (self.is_timed && other.is_timed && miss_hz <= slack_hz)
    }
}
