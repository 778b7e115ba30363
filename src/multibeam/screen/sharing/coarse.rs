//! The coarse rates that stand in for a run of a plan's rates, where no search follows a bin.
//!
//! ```text
//! coarse rates   0           1           2           3     bends 3 apart
//! rates            | | | | | | | | | | | | | | | | |
//!                       '-----------'                      those nearest 1: spikes, by its taps
//!                            '-----------'                 interval 1: lags, from those about it
//! ```

use std::ops::Range;

use super::chirp_of_bend;
use super::lags::{self, STENCIL, STENCIL_BEFORE};
use crate::multibeam::plan::{Length, Plan};
use crate::multibeam::screen::Limits;
use crate::sah::signal::Kind;

/// The difference in bend between neighbouring coarse rates.
pub const SPACING: f64 = 3.0;

/// Under these floors, so much noise passes the gates that each rate had better be transformed.
const LEAST_SPIKE_FLOOR: f32 = 15.0;
const LEAST_AUTOCORR_FLOOR: f32 = 12.0;

/// Neighbouring rates of one length, and their coarse rates.
#[derive(Debug)]
pub struct Run<'a> {
    /// Indices into the plan's pairs, by ascending rate.
    pub pairs: &'a [usize],
    pub length: &'a Length,
    /// The chirp of each pair.
    pub chirps: Vec<u64>,
    /// The number of coarse rates.
    pub count: usize,
    /// The chirp of coarse rate 0, and the difference from each to the next.
    pub first_chirp: u64,
    pub spacing: u64,
    /// Entry i counts the rates that lie below (i - 1)/2 on the scale of the coarse ones.
    pub starts: Vec<u32>,
}

/// Whether coarse rates can serve a length, and pay under some limits.
pub fn suits(length: &Length, limits: &Limits) -> bool {
    let has = |kind| length.searches.has(kind);
    let lags_suit = lags::suits(length) && limits.floor[Kind::Autocorr] >= LEAST_AUTOCORR_FLOOR;
    (32_768..=131_072).contains(&length.fft_len)
        && !length.searches.follow_bins()
        && has(Kind::Spike)
        && limits.floor[Kind::Spike] >= LEAST_SPIKE_FLOOR
        && (lags_suit || !has(Kind::Autocorr))
}

/// Cuts pairs, sorted by length and then by rate, into the runs that pay and the pairs left over. No run
/// has more than `most` rates.
pub fn runs<'a>(
    plan: &'a Plan,
    sorted: &'a [usize],
    limits: &Limits,
    most: usize,
) -> (Vec<Run<'a>>, Vec<usize>) {
    let (mut runs, mut rest) = (Vec::new(), Vec::new());
    for alike in sorted.chunk_by(|&a, &b| plan.pairs[a].length == plan.pairs[b].length) {
        let length = plan.length(plan.pairs[alike[0]]);
        if !suits(length, limits) {
            rest.extend(alike);
            continue;
        }
        let widest_gap = plan.steps_in(chirp_of_bend(SPACING, length.fft_len));
        let gap = |a: usize, b: usize| plan.pairs[b].steps.abs_diff(plan.pairs[a].steps);
        for near in alike.chunk_by(|&a, &b| gap(a, b) <= widest_gap) {
            for pairs in near.chunks(near.len().div_ceil(near.len().div_ceil(most))) {
                match Run::new(plan, pairs) {
                    run if run.pays() => runs.push(run),
                    _ => rest.extend(pairs),
                }
            }
        }
    }
    (runs, rest)
}

impl<'a> Run<'a> {
    pub fn new(plan: &'a Plan, pairs: &'a [usize]) -> Self {
        let length = plan.length(plan.pairs[pairs[0]]);
        let chirps = Vec::from_iter(pairs.iter().map(|&pair| plan.chirp(plan.pairs[pair])));
        let spacing = chirp_of_bend(SPACING, length.fft_len);
        let (before, after) = match length.searches.has(Kind::Autocorr) {
            true => (STENCIL_BEFORE, STENCIL - STENCIL_BEFORE),
            false => (0, 2),
        };
        let first = (chirps[0] as i64).div_euclid(spacing as i64) - before as i64;
        let first_chirp = spacing.wrapping_mul(first as u64);
        let halves = |chirp: &u64| (chirp.wrapping_sub(first_chirp) / (spacing / 2)) as usize;
        let count = halves(&chirps[chirps.len() - 1]) / 2 + after;
        let below = |entry| chirps.partition_point(|chirp| halves(chirp) + 1 < entry) as u32;
        let starts = (0..2 * count + 2).map(below).collect();
        Self { pairs, length, chirps, count, first_chirp, spacing, starts }
    }

    pub fn has_lags(&self) -> bool {
        self.length.searches.has(Kind::Autocorr)
    }

    /// The chirp of a coarse rate.
    pub fn chirp(&self, coarse: usize) -> u64 {
        self.first_chirp.wrapping_add(self.spacing * coarse as u64)
    }

    /// How far a rate lies past a coarse one, in intervals.
    pub fn past(&self, coarse: usize, rate: usize) -> f32 {
        self.chirps[rate].wrapping_sub(self.chirp(coarse)) as f32 / self.spacing as f32
    }

    /// The rates that lie nearest to a coarse one.
    pub fn nearest(&self, coarse: usize) -> Range<usize> {
        self.starts[2 * coarse] as usize..self.starts[2 * coarse + 2] as usize
    }

    /// The rates in some intervals. Interval i runs from coarse rate i up to the next.
    pub fn within(&self, intervals: Range<usize>) -> Range<usize> {
        self.starts[2 * intervals.start + 1] as usize..self.starts[2 * intervals.end + 1] as usize
    }

    /// The intervals whose stencils end among some coarse rates.
    pub fn completed_by(&self, coarse: Range<usize>) -> Range<usize> {
        let interval = |last: usize| last.max(STENCIL - 1) + 1 + STENCIL_BEFORE - STENCIL;
        interval(coarse.start)..interval(coarse.end)
    }

    /// A coarse rate costs at least as much as three of the plan's, or five with its lags.
    fn pays(&self) -> bool {
        self.pairs.len() > self.count * if self.has_lags() { 5 } else { 3 }
    }
}
