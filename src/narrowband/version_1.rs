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
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use super::algorithm::{Algorithm, Pass, Plan, faintest_spike};
use super::detection::{Detection, SignalKind};
use super::findings::{Findings, Reason, Shortfall};
use super::inject::each_once;
use crate::error::Result;
use crate::files;
use crate::math::Span;
use crate::recording::{Choices, Cover, Cutter, Layout, Recording};
use crate::survey::{Folder, Hits, parse_versioned, pass_id};

#[derive(Deserialize)]
struct Place {
    /// An index into the slots of the old layout.
    slot: usize,
    subband: isize,
}

/// One line of a journal.
#[derive(Deserialize)]
struct FinishedUnit {
    unit: Place,
    /// False if it held no noise.
    searched: bool,
    /// Of its own band, within the chosen frequencies.
    expected_by_chance: f64,
    cut_short: BTreeSet<SignalKind>,
    detections: Vec<Detection>,
}

/// Gives each scan that has a journal the MultiBeam passes of version 1, in place of today's.
pub fn keep_layout(
    plan: &mut Plan,
    recordings: &[Recording],
    choices: &Choices,
    folder: &Path,
) -> Result<()> {
    if !folder.join("progress").is_dir() {
        return Ok(());
    }
    for (index, recording) in recordings.iter().enumerate() {
        let places = multibeam_passes(plan, index);
        let Some(today) = plan.passes.get(places.clone()).and_then(<[Pass]>::first) else {
            continue;
        };
        let planted = Vec::from_iter(
            plan.passes[places.clone()].iter().flat_map(|pass| pass.search.planted.clone()),
        );
        let planted = each_once(planted);
        let pass = |slot| {
            let mut pass =
                today.search.algorithm.clone().pass(index, &plan.scans[index], slot, &planted);
            // Its hits come from an older method, so they must not take the name of today's.
            pass.id = pass_id((&pass.id, "version 1"));
            pass
        };
        let slots = Layout::new(recording, choices, Cover::UnitsApart)?.slots;
        let passes = Vec::from_iter(slots.into_iter().map(pass));
        if journal(folder, plan, &passes)?.is_some() {
            plan.passes.splice(places, passes);
        }
    }
    Ok(())
}

/// Writes the units of each journal as hits. A pass that has a folder of hits has had its turn, so a
/// unit whose samples have changed since is not carried over again.
pub fn carry_over(plan: &Plan, recordings: &[Recording], folder: &Folder) -> Result<()> {
    if !folder.path.join("progress").is_dir() {
        return Ok(());
    }
    let begun = folder.list()?;
    for (index, recording) in recordings.iter().enumerate() {
        let passes = &plan.passes[multibeam_passes(plan, index)];
        let mut cutter = Cutter::new(recording, &folder.path);
        for unit in journal(&folder.path, plan, passes)?.into_iter().flatten() {
            let Place { slot, subband } = unit.unit;
            let is_due = |pass: &&Pass| {
                !begun.contains_key(&pass.id) && plan.subbands(pass).contains(&subband)
            };
            if let Some(pass) = passes.get(slot).filter(is_due) {
                let digest = cutter.digest(&pass.slot, subband)?;
                let findings = unit.findings(pass, plan.frequencies_hz);
                folder.save(
                    pass,
                    subband,
                    &Hits::new(pass.piece_name(subband), digest, findings),
                )?;
            }
        }
    }
    Ok(())
}

/// The indices of a scan's MultiBeam passes, if version 1 could have had their settings.
fn multibeam_passes(plan: &Plan, scan: usize) -> Range<usize> {
    let is_ours = |pass: &Pass| {
        pass.scan == scan
            && matches!(pass.search.algorithm, Algorithm::MultiBeam(settings) if settings.leniency == 1.0)
    };
    let first = plan.passes.iter().position(is_ours).unwrap_or(0);
    first..first + plan.passes.iter().filter(|pass| is_ours(pass)).count()
}

/// The finished units of a scan with these passes, if version 1 began such a search.
fn journal(folder: &Path, plan: &Plan, passes: &[Pass]) -> Result<Option<Vec<FinishedUnit>>> {
    let Some(scan) = passes.first().map(|pass| &plan.scans[pass.scan]) else { return Ok(None) };
    let mut digest = crc32fast::Hasher::new();
    let mut add = |numbers: &[f64]| numbers.iter().for_each(|n| digest.update(&n.to_le_bytes()));
    add(&[plan.scope.max_drift_hz_per_s, scan.observation.crossing_s().unwrap_or(f64::INFINITY)]);
    for Pass { slot, .. } in passes {
        for subband in slot.subbands_in(plan.frequencies_hz) {
            let (times_s, own_hz) = (slot.times_s(), slot.rectangle(subband).own_hz);
            let band_hz = own_hz.within(plan.frequencies_hz);
            add(&[slot.streams[0] as f64, times_s.low, times_s.high, band_hz.low, band_hz.high]);
        }
    }
    if let Some(injection) = plan.scope.injection.as_ref().filter(|_| !scan.is_off) {
        let slots = Vec::from_iter(passes.iter().map(|pass| pass.slot.clone()));
        let planted = injection.signals(&slots, plan.frequencies_hz);
        for tone in planted.iter().filter(|tone| tone.width_hz == 0.0) {
            add(&[tone.line.at(0.0), tone.line.drift_hz_per_s, tone.strength]);
        }
    }
    let path =
        folder.join(format!("progress/{:08x}{:08x}.jsonl", scan.checksum, digest.finalize()));

    let Some(bytes) = files::read_if_present(&path)? else { return Ok(None) };
    let Some(end) = memchr::memchr(b'\n', &bytes) else { return Ok(None) };
    let (stamp, units) = bytes.split_at(end);
    parse_versioned::<serde::de::IgnoredAny>(stamp, 1).map_err(|error| error.in_file(&path))?;
    // An interrupted search may have left a part of a line.
    let lines = units.split(|&byte| byte == b'\n');
    Ok(Some(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()))
}

impl FinishedUnit {
    /// Findings count their trials over the whole of their own band.
    fn findings(self, pass: &Pass, frequencies_hz: Span) -> Findings {
        let own_hz = pass.slot.rectangle(self.unit.subband).own_hz;
        let polarisation = pass.slot.polarisations[0];
        let shortfall = match (self.searched, self.cut_short) {
            (false, _) => Some(pass.search.algorithm.silent(polarisation)),
            (true, kinds) if kinds.is_empty() => None,
            (true, kinds) => Some(Shortfall { polarisation, kinds, reason: Reason::Crowded }),
        };
        Findings {
            by_older_method: true,
            expected_by_chance: self.expected_by_chance / own_hz.share_in(frequencies_hz),
            faintest_strength: self.searched.then(|| faintest_spike(&pass.slot)),
            detections: self.detections,
            shortfalls: Vec::from_iter(shortfall),
            ..Findings::default()
        }
    }
}
