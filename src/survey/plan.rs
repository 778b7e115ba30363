//! A survey as plain data: its recordings, and every piece that it wants searched.
//!
//! The plan is kept beside the hits, so that merging knows what is missing without a recording.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::search::{Injection, Planted, Search};
use crate::math::Span;
use crate::recording::{Observation, Slot};

/// That of the whole search folder.
pub(super) const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub(super) format_version: u32,
    pub max_drift_hz_per_s: f64,
    /// The chosen frequencies. A piece is searched whole, and what lies outside these is not listed.
    pub frequencies_hz: Span,
    /// Frequencies known for interference.
    pub masks: Vec<Span>,
    pub injection: Option<Injection>,
    /// Whether the scans alternate between the target and other parts of the sky.
    pub is_cadence: bool,
    pub scans: Vec<Scan>,
    /// By search, then by scan, then in the order of the scan's layout.
    pub passes: Vec<Pass>,
}

/// One recording of a survey.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    pub observation: Observation,
    /// Tells it from other recordings: see [`crate::recording::Recording::checksum`].
    pub checksum: u32,
    /// Whether the telescope pointed away from the target.
    pub is_off: bool,
    pub planted: Vec<Planted>,
    /// What the user should know of how it was cut.
    pub warnings: Vec<String>,
}

/// One slot of a scan under one search: a piece for each sub-band.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// An index into the plan's scans.
    pub scan: usize,
    /// A digest of the recording's checksum, the fields below and the search's method. Nothing
    /// else that was chosen goes into it, so a wider search uses the same pieces again.
    pub id: String,
    pub slot: Slot,
    pub search: Search,
    /// The signals to add before searching.
    pub planted: Vec<Planted>,
}

/// A piece's place in a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PieceIndex {
    pub pass: usize,
    pub subband: isize,
}

impl Pass {
    /// The hexadecimal digits in an id.
    pub const ID_LEN: usize = 20;

    /// `journal` names that of a search folder of version 1, if the pass carries on from one.
    pub fn new(index: usize, scan: &Scan, slot: Slot, search: Search, journal: &str) -> Self {
        let planted = Vec::from_iter(scan.planted.iter().filter(|tone| tone.is_in(&slot)).copied());
        let identity = (scan.checksum, &slot, &search, search.method(), &planted, journal);
        let digest = Sha256::digest(serde_json::to_vec(&identity).expect("a pass has no maps"));
        let id = digest[..Self::ID_LEN / 2].iter().map(|byte| format!("{byte:02x}")).collect();
        Self { scan: index, id, slot, search, planted }
    }

    /// The name of one of its pieces, which is the same in every survey that has that piece.
    pub fn piece_name(&self, subband: isize) -> String {
        format!("{}.{subband}", self.id)
    }

    /// Whether a survey could have made it. One from a file is trusted only if so.
    pub fn is_sound(&self) -> bool {
        self.id.len() == Self::ID_LEN
            && self.id.bytes().all(|digit| digit.is_ascii_hexdigit())
            && self.slot.is_sound()
            && self.search.is_sound(&self.slot)
    }

    /// The nominal seconds of one core that each of its pieces takes.
    pub fn piece_cost_s(&self) -> f64 {
        self.search.cost_s(&self.slot)
    }
}

impl Plan {
    /// Whether it searches for dispersed pulses. If so, it has no other search.
    pub fn is_of_pulses(&self) -> bool {
        self.passes.iter().any(|pass| pass.search.pulses().is_some())
    }

    /// Whether some hits may serve both.
    pub fn shares_a_pass_with(&self, other: &Self) -> bool {
        let ids = BTreeSet::from_iter(self.passes.iter().map(|pass| &pass.id));
        other.passes.iter().any(|pass| ids.contains(&pass.id))
    }

    /// The sub-bands of a pass that are wanted, from the lowest up.
    pub fn subbands(&self, pass: &Pass) -> Vec<isize> {
        let all = pass.slot.subbands_in(self.frequencies_hz);
        all.filter(|&subband| pass.search.wants(&pass.slot.rectangle(subband))).collect()
    }

    /// Every piece, in the order of work.
    pub fn pieces(&self) -> impl Iterator<Item = PieceIndex> {
        self.passes.iter().enumerate().flat_map(|(index, pass)| {
            self.subbands(pass).into_iter().map(move |subband| PieceIndex { pass: index, subband })
        })
    }

    /// One even share of the pieces. It is a run of each search's pieces, so it needs little of the
    /// recordings beyond its share of them.
    pub fn share(&self, shard: Shard) -> Vec<PieceIndex> {
        let search = |piece: &PieceIndex| self.passes[piece.pass].search.name();
        let all = Vec::from_iter(self.pieces());
        let runs = all.chunk_by(|a, b| search(a) == search(b));
        runs.flat_map(|pieces| &pieces[self.share_of(pieces, shard)]).copied().collect()
    }

    /// Each piece goes to the shard in which the middle of its cost lies.
    fn share_of(&self, pieces: &[PieceIndex], shard: Shard) -> Range<usize> {
        let mut total = 0.0;
        let middles = Vec::from_iter(pieces.iter().map(|piece| {
            let cost = self.passes[piece.pass].piece_cost_s();
            total += cost;
            total - 0.5 * cost
        }));
        let start = |index: usize| {
            middles.partition_point(|&middle| middle < total * index as f64 / shard.count as f64)
        };
        start(shard.index)..start(shard.index + 1)
    }

    /// A scan's facts, and those of its pieces.
    pub fn facts(&self, scan: usize) -> Vec<(&'static str, String)> {
        let mut facts = self.scans[scan].observation.facts();
        let passes = Vec::from_iter(self.passes.iter().filter(|pass| pass.scan == scan));
        for passes in passes.chunk_by(|a, b| a.search.name() == b.search.name()) {
            let slots = passes.iter().map(|pass| &pass.slot);
            let sizes = Slot::describe(slots, self.frequencies_hz);
            facts.push((passes[0].search.title(), sizes));
        }
        facts
    }
}

impl Scan {
    /// The recording's warnings, and those of the cut.
    pub fn all_warnings(&self) -> impl Iterator<Item = &String> {
        self.observation.warnings.iter().chain(&self.warnings)
    }
}

/// One of several processes that share a survey.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// Counted from 0, and less than `count`.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}
