//! The findings of one narrowband piece in words.

use std::f64::consts::LN_10;

use super::detection::{Detection, SignalKind};
use super::findings::Findings;
use crate::math::Span;
use crate::report::plot::Symbol;
use crate::report::words;
use crate::sah::signal::Kind;
use crate::survey::Sighting;
use crate::text::general;

impl SignalKind {
    /// What a signal of this kind is, as a sentence.
    pub fn meaning(self) -> &'static str {
        let track =
            "A faint tone, found by adding up its power along its drift through a whole scan.";
        Kind::ALL.get(self as usize).map_or(track, |&kind| words::meaning(kind))
    }
}

/// The detections, and the transmitters that were taken out before the search, in a piece of this length.
pub fn all(findings: &Findings, length_s: f64) -> Vec<Sighting> {
    let transmitters = findings.transmitters.iter().map(|transmitter| &transmitter.detection);
    findings
        .detections
        .iter()
        .chain(transmitters)
        .map(|found| one(found, findings, length_s))
        .collect()
}

fn one(found: &Detection, findings: &Findings, length_s: f64) -> Sighting {
    let drifted_hz = found.drift_hz_per_s.abs() * length_s;
    let log_chance = libm::log(findings.expected_by_chance.max(f64::MIN_POSITIVE));
    let cutout = found.cutout.and_then(|index| findings.cutouts.get(index));
    let period = found.period_s.map(|period_s| format!(", period {} s", general(period_s, 5)));
    Sighting {
        symbol: Symbol { name: found.kind.name(), title: found.kind.title() },
        noun: Kind::ALL.get(found.kind as usize).map_or("tone", |&kind| words::noun(kind)),
        meaning: found.kind.meaning(),
        time_s: found.time_s,
        frequency_hz: found.frequency_hz,
        source_hz: Some(Span::around(found.frequency_hz, found.bin_hz + drifted_hz)),
        details: format!("drift {:+.4} Hz/s{}", found.drift_hz_per_s, period.unwrap_or_default()),
        significance: (found.excess - log_chance) / LN_10,
        waterfall: cutout.map(|cutout| cutout.waterfall.clone()),
        profile: Vec::new(),
    }
}
