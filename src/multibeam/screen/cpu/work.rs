//! Cutting a batch of pairs into pieces that threads can take in any order.

use std::ops::Range;

use super::{table, zoom};
use crate::multibeam::plan::Plan;
use crate::multibeam::screen::sharing::coarse::Run;

/// The most rates in a run. Its ends then cost a twentieth, and a large batch has work for many threads.
pub const LONGEST_RUN: usize = 4096;

/// A piece of work. Its numbers are indices into the plan's pairs.
#[derive(Clone, Copy, Debug)]
pub enum WorkItem<'a> {
    /// A whole pair.
    Pair(usize),
    /// Whole pairs that share a [`table::Table`].
    Table(RateGroup<'a>),
    /// One spectrum of pairs that share a [`zoom::Zoom`].
    Zoom(RateGroup<'a>, usize),
    /// One spectrum of a run, from its coarse rates.
    CoarseScreen(&'a Run<'a>, usize),
}

/// Pairs of one length, with rates near enough to share a transform at their middle.
#[derive(Clone, Copy, Debug)]
pub struct RateGroup<'a> {
    pub pairs: &'a [usize],
    pub middle_chirp: u64,
}

/// The pairs by length, and then by rate.
pub fn sorted(plan: &Plan, pairs: Range<usize>) -> Vec<usize> {
    let mut sorted: Vec<usize> = pairs.collect();
    sorted.sort_unstable_by_key(|&index| (plan.pairs[index].length, plan.pairs[index].steps));
    sorted
}

/// The items that cover some runs and some other [`sorted`] pairs, with the longest first.
pub fn cut<'a>(plan: &Plan, runs: &'a [Run<'a>], sorted: &'a [usize]) -> Vec<WorkItem<'a>> {
    let screens = |run: &'a Run| {
        (0..run.length.spectra).map(move |spectrum| WorkItem::CoarseScreen(run, spectrum))
    };
    let mut items = Vec::from_iter(runs.iter().flat_map(screens));
    for pairs in sorted.chunk_by(|&a, &b| plan.pairs[a].length == plan.pairs[b].length) {
        let length = plan.length(plan.pairs[pairs[0]]);
        if zoom::suits(length) {
            for group in groups(plan, pairs, zoom::widest_group(length.fft_len), usize::MAX) {
                items.extend((0..length.spectra).map(|spectrum| WorkItem::Zoom(group, spectrum)));
            }
            continue;
        }
        for group in groups(plan, pairs, table::widest_group(length.fft_len), table::MOST_RATES) {
            if table::suits(length) && group.pairs.len() >= table::FEWEST_RATES {
                items.push(WorkItem::Table(group));
            } else {
                items.extend(group.pairs.iter().copied().map(WorkItem::Pair));
            }
        }
    }
    items.sort_by_cached_key(|item| std::cmp::Reverse(item.cost(plan) as u64));
    items
}

/// Cuts pairs of one length, by ascending rate, into groups of at most `most` whose chirps differ by at
/// most `widest`.
pub fn groups<'a>(
    plan: &Plan,
    mut pairs: &'a [usize],
    widest: u64,
    most: usize,
) -> Vec<RateGroup<'a>> {
    let chirp = |index: usize| plan.chirp(plan.pairs[index]);
    let mut groups = Vec::new();
    while let [first, ..] = *pairs {
        let offsets = pairs.iter().take(most).map(|&index| chirp(index).wrapping_sub(chirp(first)));
        let offsets = offsets.take_while(|&offset| offset <= widest);
        let middle_chirp = chirp(first).wrapping_add(offsets.clone().fold(0, u64::max) / 2);
        let (near, rest) = pairs.split_at(offsets.count());
        groups.push(RateGroup { pairs: near, middle_chirp });
        pairs = rest;
    }
    groups
}

impl WorkItem<'_> {
    /// The plan's cost of its share of its pairs.
    fn cost(&self, plan: &Plan) -> f64 {
        let cost =
            |pairs: &[usize]| pairs.iter().map(|&pair| plan.cost(plan.pairs[pair])).sum::<f64>();
        match *self {
            Self::Pair(pair) => cost(&[pair]),
            Self::Table(group) => cost(group.pairs),
            Self::Zoom(RateGroup { pairs, .. }, _) | Self::CoarseScreen(&Run { pairs, .. }, _) => {
                cost(pairs) / plan.length(plan.pairs[pairs[0]]).spectra as f64
            }
        }
    }
}
