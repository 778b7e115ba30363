//! Reading every piece's hits once, and keeping only what the catalogue needs of them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::Store;
use crate::math::{self, Span};
use crate::survey::detection::{Detection, SignalKind};
use crate::survey::hits::{Hits, Modulated, Reason};
use crate::survey::plan::{Pass, PieceIndex, Plan};
use crate::survey::search::Search;

/// The pieces whose hits are in memory at once, pictures and all.
const PIECES_IN_HAND: usize = 256;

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

/// Neighbouring pieces that have no hits yet.
#[derive(Serialize)]
pub struct Missing {
    pub recording: String,
    pub search: &'static str,
    pub frequencies_hz: Span,
    pub times_s: Span,
    pub pieces: usize,
    #[serde(skip)]
    last: PieceIndex,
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
    pub pieces: usize,
    /// The polarisations of MultiBeam's pieces.
    pub units: usize,
}

#[derive(Default)]
pub struct Gathered {
    /// One for each of the plan's scans.
    pub scans: Vec<ScanHits>,
    pub cut_short: Vec<CutShort>,
    pub missing: Vec<Missing>,
    /// The pieces that were carried over from a search folder of version 1.
    pub older_pieces: usize,
    /// What is wrong with the folders.
    pub warnings: Vec<String>,
}

impl ScanHits {
    /// Whether pieces were searched, and none held noise.
    pub fn is_silent(&self) -> bool {
        self.pieces > 0 && self.faintest.is_empty()
    }

    /// The faintest tone that a typical piece would have shown, in the search that reaches deepest.
    pub fn faintest_strength(&self) -> Option<f64> {
        let medians = self.faintest.values().map(|values| math::median(&mut values.clone()));
        medians.reduce(f32::min).map(f64::from)
    }
}

impl Gathered {
    /// Reads on the current thread pool.
    pub fn new(plan: &Plan, store: &Store) -> Self {
        let scans = plan.scans.iter().map(|_| ScanHits::default()).collect();
        let mut gathered = Self { scans, ..Self::default() };
        for (index, pass) in plan.passes.iter().enumerate() {
            let mut digests = BTreeSet::new();
            for subbands in plan.subbands(pass).chunks(PIECES_IN_HAND) {
                let load = |&subband: &isize| {
                    let mut warnings = Vec::new();
                    (subband, store.load(pass, subband, &mut warnings), warnings)
                };
                for (subband, hits, warnings) in subbands.par_iter().map(load).collect::<Vec<_>>() {
                    let piece = PieceIndex { pass: index, subband };
                    gathered.warnings.extend(warnings);
                    digests.extend(hits.as_ref().map(|hits| hits.source_digest));
                    match hits {
                        Some(hits) => gathered.add(plan, piece, hits),
                        None => gathered.miss(plan, piece),
                    }
                }
            }
            // All sub-bands of a slot of voltages are made from the same samples.
            if digests.len() > 1 && !pass.slot.streams.is_empty() {
                gathered.warnings.push(changed_meanwhile(plan, pass));
            }
        }
        gathered
    }

    fn add(&mut self, plan: &Plan, piece: PieceIndex, hits: Hits) {
        let pass = &plan.passes[piece.pass];
        let own_hz = pass.slot.rectangle(piece.subband).own_hz;
        let scan = &mut self.scans[pass.scan];
        scan.pieces += 1;
        scan.times_s = scan.times_s.into_iter().chain([pass.slot.times_s()]).reduce(Span::join);
        if matches!(pass.search, Search::MultiBeam(_)) {
            scan.units += pass.slot.polarisations.len();
        }
        scan.expected_by_chance += hits.expected_by_chance * own_hz.share_in(plan.frequencies_hz);
        if let Some(strength) = hits.faintest_strength {
            scan.faintest.entry(pass.search.name()).or_default().push(strength as f32);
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

    fn miss(&mut self, plan: &Plan, piece: PieceIndex) {
        let pass = &plan.passes[piece.pass];
        let frequencies_hz = pass.slot.rectangle(piece.subband).own_hz.within(plan.frequencies_hz);
        let below = PieceIndex { subband: piece.subband - 1, ..piece };
        match self.missing.last_mut().filter(|run| run.last == below) {
            Some(run) => {
                run.frequencies_hz = run.frequencies_hz.join(frequencies_hz);
                run.pieces += 1;
                run.last = piece;
            }
            None => self.missing.push(Missing {
                recording: plan.scans[pass.scan].observation.name.clone(),
                search: pass.search.name(),
                frequencies_hz,
                times_s: pass.slot.times_s(),
                pieces: 1,
                last: piece,
            }),
        }
    }
}

fn changed_meanwhile(plan: &Plan, pass: &Pass) -> String {
    let Span { low, high } = pass.slot.times_s();
    let name = &plan.scans[pass.scan].observation.name;
    format!(
        "the hits of {name} from {low:.0} to {high:.0} s were made from different contents: the \
         recording changed between searches, so run each of them again"
    )
}
