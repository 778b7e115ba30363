//! Putting pairs side by side with their mirrors, and cutting the groups into chunks.

use super::precision::Precision;
use crate::multibeam::plan::{Pair, Plan};

/// The pairs that share the lanes of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The number of the pair in lane 0.
    pub pair: usize,
    /// The pair of the opposite drift. Without one, what lane 1 finds is ignored.
    pub mirror: Option<usize>,
    /// The table that it takes its bins from, if it has no transform of its own.
    pub table: Option<Table>,
}

/// Half bins at one rate, which neighbouring groups share. They hold lane 0's bin b in column b,
/// and its mirror's in column -b.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    pub chirp: u64,
    /// Whether Gaussians are screened on the way, and no powers are kept.
    pub is_gated: bool,
    /// The most groups in a chunk.
    pub most_groups: usize,
}

impl Group {
    pub fn lane(self, lane: usize) -> Option<usize> {
        [Some(self.pair), self.mirror][lane]
    }
}

/// Groups some of a plan's pairs, so that those of one length and the same searches are neighbours.
pub fn group(plan: &Plan, mut pairs: Vec<usize>, precision: Precision) -> Vec<Group> {
    // The plan is in order of drift, and the sort is stable.
    pairs.sort_by_key(|&pair| sort_of(plan.pairs[pair]));
    let are_mirrors = |&a: &usize, &b: &usize| {
        let (a, b) = (plan.pairs[a], plan.pairs[b]);
        precision.lanes() == 2 && a.steps == -b.steps && sort_of(a) == sort_of(b)
    };
    let group =
        |lanes: &[usize]| Group { pair: lanes[0], mirror: lanes.get(1).copied(), table: None };
    pairs.chunk_by(are_mirrors).map(group).collect()
}

/// What the groups of a chunk have in common.
pub fn sort_of(pair: Pair) -> impl Ord {
    (pair.length, pair.searches)
}
