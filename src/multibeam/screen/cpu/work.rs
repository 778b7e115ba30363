//! Cutting a batch of pairs into pieces that threads can take in any order.

use std::ops::Range;

use super::zoom;
use crate::multibeam::plan::Plan;

/// A piece of work. Its numbers are indices into the plan's pairs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkItem<'a> {
    /// A whole pair.
    Pair(usize),
    /// One spectrum of a group.
    Zoom(RateGroup<'a>, usize),
}

/// Pairs of one length, with rates near enough to share a [`zoom::Zoom`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateGroup<'a> {
    pub pairs: &'a [usize],
    pub middle_chirp: u64,
}

/// The pairs by length, and then by rate. Short transforms have long segments to fold, so that
/// also puts the longest items first.
pub fn sorted(plan: &Plan, pairs: Range<usize>) -> Vec<usize> {
    let mut sorted: Vec<usize> = pairs.collect();
    sorted.sort_unstable_by_key(|&index| (plan.pairs[index].length, plan.pairs[index].steps));
    sorted
}

/// The items that cover some [`sorted`] pairs.
pub fn cut<'a>(plan: &Plan, sorted: &'a [usize]) -> Vec<WorkItem<'a>> {
    let mut items = Vec::new();
    for mut pairs in sorted.chunk_by(|&a, &b| plan.pairs[a].length == plan.pairs[b].length) {
        let length = plan.length(plan.pairs[pairs[0]]);
        if !zoom::suits(length) {
            items.extend(pairs.iter().copied().map(WorkItem::Pair));
            continue;
        }
        let chirp = |index: usize| plan.chirp(plan.pairs[index]);
        while let [first, ..] = *pairs {
            let offsets = pairs.iter().map(|&index| chirp(index).wrapping_sub(chirp(first)));
            let offsets =
                offsets.take_while(|&offset| offset <= zoom::widest_group(length.fft_len));
            let middle_chirp = chirp(first).wrapping_add(offsets.clone().fold(0, u64::max) / 2);
            let (near, rest) = pairs.split_at(offsets.count());
            let group = RateGroup { pairs: near, middle_chirp };
            items.extend((0..length.spectra).map(|spectrum| WorkItem::Zoom(group, spectrum)));
            pairs = rest;
        }
    }
    items
}
