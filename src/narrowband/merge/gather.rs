//! Reading every piece's hits once, and keeping only what the catalogue needs of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::math::{self, Span};
use crate::narrowband::algorithm::{Algorithm, Plan};
use crate::narrowband::detection::{Detection, SignalKind};
use crate::narrowband::findings::{Findings, Modulated, Reason};
use crate::survey::{Coverage, PieceIndex, Search, Store};

/// A piece that was not searched in full.
#[derive(Serialize)]
pub struct CutShort {
    pub recording: String,
    pub polarisation: usize,
    pub frequencies_hz: Span,
    pub times_s: Span,
    /// The kinds of which signals may be missing.
    pub kinds: BTreeSet<SignalKind>,
    pub reason: Reason,
}

/// What the pieces of one scan gave.
#[derive(Default)]
pub struct ScanHits {
    pub detections: Vec<Detection>,
    pub transmitters: Vec<Modulated>,
    pub blanked_hz: Vec<Span>,
    /// From the start of the first piece to the end of the last.
    pub times_s: Option<Span>,
    pub expected_by_chance: f64,
    /// For each search, the faintest tone that each piece with noise would have shown.
    faintest: BTreeMap<&'static str, Vec<f32>>,
    /// Like `faintest`, for a tone at the fastest drift.
    faintest_fast: BTreeMap<&'static str, Vec<f32>>,
    pub pieces: usize,
    /// The polarisations of MultiBeam's pieces.
    pub units: usize,
}

#[derive(Default)]
pub struct Gathered {
    /// One for each of the plan's scans.
    pub scans: Vec<ScanHits>,
    pub cut_short: Vec<CutShort>,
    /// The pieces that were carried over from a search folder of version 1.
    pub older_pieces: usize,
}

impl ScanHits {
    /// Whether pieces were searched, and none held noise.
    pub fn is_silent(&self) -> bool {
        self.pieces > 0 && self.faintest.is_empty()
    }

    /// The faintest tone that a typical piece would have shown, in the search that reaches deepest.
    pub fn faintest_strength(&self) -> Option<f64> {
        deepest(&self.faintest)
    }

    /// Like `faintest_strength`, for a tone at the fastest drift.
    pub fn faintest_fast_strength(&self) -> Option<f64> {
        deepest(&self.faintest_fast)
    }
}

fn deepest(limits: &BTreeMap<&str, Vec<f32>>) -> Option<f64> {
    let medians = limits.values().map(|values| math::median(&mut values.clone()));
    medians.reduce(f32::min).map(f64::from)
}

impl Gathered {
    /// Reads on the current thread pool.
    pub fn new(plan: &Plan, store: &Store, coverage: &mut Coverage) -> Self {
        let scans = plan.scans.iter().map(|_| ScanHits::default()).collect();
        let mut gathered = Self { scans, ..Self::default() };
        coverage.read(plan, 0..plan.passes.len(), store, |piece, hits| {
            gathered.add(plan, piece, hits.findings)
        });
        gathered
    }

    fn add(&mut self, plan: &Plan, piece: PieceIndex, hits: Findings) {
        let pass = &plan.passes[piece.pass];
        let own_hz = pass.slot.rectangle(piece.subband).own_hz;
        let scan = &mut self.scans[pass.scan];
        scan.pieces += 1;
        scan.times_s = scan.times_s.into_iter().chain([pass.slot.times_s()]).reduce(Span::join);
        if matches!(pass.search.algorithm, Algorithm::MultiBeam(_)) {
            scan.units += pass.slot.polarisations.len();
        }
        scan.expected_by_chance += hits.expected_by_chance * own_hz.share_in(plan.frequencies_hz);
        if let Some(strength) = hits.faintest_strength {
            scan.faintest.entry(pass.search.name()).or_default().push(strength as f32);
        }
        if let Some(strength) = hits.faintest_fast_strength {
            scan.faintest_fast.entry(pass.search.name()).or_default().push(strength as f32);
        }
        let chosen = hits.detections.into_iter().filter(|found| found.lies_in(plan.frequencies_hz));
        scan.detections.extend(chosen.map(|found| Detection { piece, ..found }));
        let jammed = Vec::from_iter(hits.transmitters.iter().map(|one| one.band_hz));
        for mut transmitter in hits.transmitters {
            if transmitter.band_hz.gap_to(plan.frequencies_hz) == 0.0 {
                transmitter.detection.piece = piece;
                scan.transmitters.push(transmitter);
            }
        }
        let blanked =
            hits.blanked_hz.into_iter().chain(jammed).map(|band| band.within(plan.frequencies_hz));
        scan.blanked_hz.extend(blanked.filter(|band| band.width() > 0.0));

        self.older_pieces += usize::from(hits.by_older_method);
        self.cut_short.extend(hits.shortfalls.into_iter().map(|shortfall| CutShort {
            recording: plan.scans[pass.scan].observation.name.clone(),
            polarisation: shortfall.polarisation,
            frequencies_hz: own_hz.within(plan.frequencies_hz),
            times_s: pass.slot.times_s(),
            kinds: shortfall.kinds,
            reason: shortfall.reason,
        }));
    }
}
