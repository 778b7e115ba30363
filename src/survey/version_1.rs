//! Carrying over the finished units of a search folder of version 1.
//!
//! Such a folder has a journal for each recording and set of choices, named by a digest of both:
//!
//! ```text
//! progress/DIGEST.jsonl:  {"format_version":1}
//!                         {"unit":{"slot":0,"subband":-2},...}        one line for each unit
//! ```
//!
//! Its units are those of the MultiBeam search, with one polarisation each. A journal is left as it
//! is, and a survey that has one keeps cutting that recording in the old way.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use super::detection::{Detection, SignalKind};
use super::hits::{Hits, Reason, Shortfall, parse_versioned};
use super::plan::{Pass, Plan};
use super::search::faintest_spike;
use crate::error::Result;
use crate::files;
use crate::math::Span;
use crate::recording::Slot;

#[derive(Deserialize)]
struct Place {
    /// An index into the slots of the old layout.
    slot: usize,
    subband: isize,
}

/// One line of a journal.
#[derive(Deserialize)]
pub struct FinishedUnit {
    unit: Place,
    /// False if it held no noise.
    searched: bool,
    /// Of its own band, within the chosen frequencies.
    expected_by_chance: f64,
    cut_short: BTreeSet<SignalKind>,
    detections: Vec<Detection>,
}

/// What version 1 did of one scan.
pub struct Journal {
    pub name: String,
    pub units: Vec<FinishedUnit>,
}

/// The journal of these choices, if version 1 began such a search.
pub fn read(folder: &Path, plan: &Plan, scan: usize, slots: &[Slot]) -> Result<Option<Journal>> {
    let Plan { max_drift_hz_per_s, frequencies_hz, .. } = *plan;
    let scan = &plan.scans[scan];
    let mut digest = crc32fast::Hasher::new();
    let mut add = |numbers: &[f64]| numbers.iter().for_each(|n| digest.update(&n.to_le_bytes()));
    add(&[max_drift_hz_per_s, scan.observation.crossing_s().unwrap_or(f64::INFINITY)]);
    for slot in slots {
        for subband in slot.subbands_in(frequencies_hz) {
            let (times_s, own_hz) = (slot.times_s(), slot.rectangle(subband).own_hz);
            let band_hz = own_hz.within(frequencies_hz);
            add(&[slot.streams[0] as f64, times_s.low, times_s.high, band_hz.low, band_hz.high]);
        }
    }
    for tone in scan.planted.iter().filter(|tone| tone.width_hz == 0.0) {
        add(&[tone.line.at(0.0), tone.line.drift_hz_per_s, tone.strength]);
    }
    let name = format!("{:08x}{:08x}.jsonl", scan.checksum, digest.finalize());
    let path = folder.join("progress").join(&name);

    let Some(bytes) = files::read_if_present(&path)? else { return Ok(None) };
    let Some(end) = memchr::memchr(b'\n', &bytes) else { return Ok(None) };
    let (stamp, units) = bytes.split_at(end);
    parse_versioned::<serde::de::IgnoredAny>(stamp, 1).map_err(|error| error.in_file(&path))?;
    // An interrupted search may have left a part of a line.
    let lines = units.split(|&byte| byte == b'\n');
    let units = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    Ok(Some(Journal { name, units }))
}

impl FinishedUnit {
    /// Its slot's index in the old layout, and its sub-band.
    pub fn place(&self) -> (usize, isize) {
        (self.unit.slot, self.unit.subband)
    }

    /// As hits, which count their trials over the whole of their own band.
    pub fn to_hits(&self, pass: &Pass, source_digest: u32, frequencies_hz: Span) -> Hits {
        let own_hz = pass.slot.rectangle(self.unit.subband).own_hz;
        let mut hits = Hits::new(pass.piece_name(self.unit.subband), source_digest);
        hits.by_older_method = true;
        hits.expected_by_chance = self.expected_by_chance / own_hz.share_in(frequencies_hz);
        hits.faintest_strength = self.searched.then(|| faintest_spike(&pass.slot));
        hits.detections = self.detections.clone();
        let polarisation = pass.slot.polarisations[0];
        if !self.searched {
            hits.shortfalls.push(Shortfall::silent(polarisation, &pass.search));
        } else if !self.cut_short.is_empty() {
            let kinds = self.cut_short.clone();
            hits.shortfalls.push(Shortfall { polarisation, kinds, reason: Reason::Crowded });
        }
        hits
    }
}
