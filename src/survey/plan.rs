//! A survey as plain data: its recordings, and every piece that it wants searched.
//!
//! The plan is kept beside the hits, so that merging knows what is missing without a recording.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::search::{Cost, Search};
use crate::math::Span;
use crate::recording::{Choices, Observation, Slot};

/// The version of the whole search folder.
pub(super) const FORMAT_VERSION: u32 = 3;
/// The hexadecimal digits in a pass's id.
pub(super) const ID_LEN: usize = 20;

/// Every piece that a survey wants searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Plan<S: Search> {
    format_version: u32,
    /// The chosen frequencies. A piece is searched whole, and what lies outside these is not listed.
    pub frequencies_hz: Span,
    #[serde(flatten)]
    pub scope: S::Scope,
    pub scans: Vec<Scan>,
    /// By search, then by scan, then in the order of the scan's layout.
    pub passes: Vec<Pass<S>>,
}

/// One recording of a survey.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    pub observation: Observation,
    /// Tells it from other recordings: see [`crate::recording::Recording::checksum`].
    pub checksum: u32,
    /// Whether the telescope pointed away from the target.
    pub is_off: bool,
    /// What the user should know of how it was cut.
    pub warnings: Vec<String>,
}

/// One slot of a scan under one search: a piece for each sub-band.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass<S> {
    /// An index into the plan's scans.
    pub scan: usize,
    /// A digest of the recording's checksum, the fields below and the search's method. Nothing
    /// else that was chosen goes into it, so a wider search uses the same pieces again.
    pub id: String,
    pub slot: Slot,
    #[serde(flatten)]
    pub search: S,
}

/// A piece's place in a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PieceIndex {
    pub pass: usize,
    pub subband: isize,
}

/// The id of a pass, from all that decides its hits.
pub fn pass_id(identity: impl Serialize) -> String {
    let digest = Sha256::digest(serde_json::to_vec(&identity).expect("a pass has no maps"));
    digest[..ID_LEN / 2].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl<S: Search> Pass<S> {
    /// A slot of the scan of this index, under a search.
    pub fn new(index: usize, scan: &Scan, slot: Slot, search: S) -> Self {
        let id = pass_id(search.identity(scan.checksum, &slot));
        Self { scan: index, id, slot, search }
    }

    /// The name of one of its pieces, which is the same in every survey that has that piece.
    pub fn piece_name(&self, subband: isize) -> String {
        format!("{}.{subband}", self.id)
    }

    /// Whether a survey could have made it. One from a file is trusted only if so.
    pub fn is_valid(&self) -> bool {
        self.id.len() == ID_LEN
            && self.id.bytes().all(|digit| digit.is_ascii_hexdigit())
            && self.slot.is_valid()
            && self.search.is_valid(&self.slot)
    }

    /// What each of its pieces takes.
    pub fn cost(&self) -> Cost {
        self.search.cost(&self.slot)
    }
}

impl<S: Search> Plan<S> {
    /// A plan with no passes yet.
    pub fn new(scope: S::Scope, scans: Vec<Scan>, choices: &Choices) -> Self {
        let frequencies_hz = choices.frequencies_hz.closed();
        Self { format_version: FORMAT_VERSION, frequencies_hz, scope, scans, passes: Vec::new() }
    }

    /// The index of the first scan of the target.
    pub fn first_on(&self) -> usize {
        self.scans.iter().position(|scan| !scan.is_off).unwrap_or(0)
    }

    /// Whether some hits may serve both.
    pub fn shares_a_pass_with(&self, other: &Self) -> bool {
        let ids = BTreeSet::from_iter(self.passes.iter().map(|pass| &pass.id));
        other.passes.iter().any(|pass| ids.contains(&pass.id))
    }

    /// The sub-bands of a pass that are wanted, from the lowest up.
    pub fn subbands(&self, pass: &Pass<S>) -> Vec<isize> {
        let all = pass.slot.subbands_in(self.frequencies_hz);
        all.filter(|&subband| pass.search.wants(&pass.slot.rectangle(subband))).collect()
    }

    /// Every piece, in the order of work.
    pub fn pieces(&self) -> impl Iterator<Item = PieceIndex> {
        self.pieces_of(0..self.passes.len())
    }

    /// The pieces of the passes of these indices.
    pub fn pieces_of(&self, passes: Range<usize>) -> impl Iterator<Item = PieceIndex> {
        passes.flat_map(|pass| {
            let subbands = self.subbands(&self.passes[pass]);
            subbands.into_iter().map(move |subband| PieceIndex { pass, subband })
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
            let cost = self.passes[piece.pass].cost().core_s;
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

    /// For each scan, the name of a file about it, less the suffix. No two are alike, even where a file
    /// system ignores case.
    pub fn file_stems(&self) -> Vec<String> {
        let mut taken = BTreeSet::new();
        let stem = |scan: &Scan| {
            let plain = scan.observation.name.replace(['/', '\\', ':'], "_");
            let mut stems =
                [plain.clone()].into_iter().chain((2..).map(|n| format!("{plain}-{n}")));
            stems.find(|stem| taken.insert(stem.to_lowercase())).expect("some number is free")
        };
        self.scans.iter().map(stem).collect()
    }
}

impl Scan {
    /// Adds those of these warnings that it does not have yet.
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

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
