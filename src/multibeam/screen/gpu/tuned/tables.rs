//! Choosing the groups that take their bins from a table, and whether their powers are kept.

use super::super::groups::{Group, Table, sort_of};
use super::Tuned;
use super::wire::{self, MOST_GROUPS};
use crate::multibeam::plan::{GaussianModel, Length, Pair};
use crate::multibeam::screen::Limits;
use crate::multibeam::screen::gpu::wire::Fit;
use crate::multibeam::screen::sharing::chirp_of_bend;
use crate::multibeam::screen::sharing::taps::TABLE_REACH;
use crate::sah::signal::Kind;

/// The groups in a block of `sweep.cu`, and its columns.
pub const SWEPT_GROUPS: usize = 8;
pub const SWEPT_COLUMNS: usize = 128;
/// The spectra that it takes at a time.
const STAGE: usize = 4;
/// A table costs as much as it saves on about this many groups.
const FEWEST_GROUPS: usize = 16;
/// A table's chunks share a stream, and the other streams should not wait long for it.
const MOST_CHUNKS: usize = 8;
/// The most that neighbouring groups' shifts may differ, in bins, for a block to hold all their bins.
const WIDEST_STEP: f64 = 4.0;
/// The most points for which a block of `sweep.cu` has room to fit a series in each warp.
const MOST_GATED_POINTS: usize = 256;
/// Under this floor of the Gaussians, the gate lets too many series through.
const LEAST_GATED_FLOOR: f32 = -5.0;

/// Whether tables can serve a length.
pub fn suit(length: &Length) -> bool {
    (SWEPT_COLUMNS..=16_384).contains(&length.fft_len)
        && length.spectra.is_multiple_of(STAGE)
        && !length.searches.has(Kind::Autocorr)
}

impl Tuned<'_> {
    /// Gives a table to each long enough run of neighbouring groups.
    pub(super) fn share_tables(&self, groups: &mut [Group], limits: &Limits) {
        let plan = &self.job.plan;
        let pair = |group: &Group| plan.pairs[group.pair];
        let gap = |a: &Group, b: &Group| plan.chirp(pair(b)).wrapping_sub(plan.chirp(pair(a)));
        let widest_step = |&Length { fft_len, spectra, .. }: &Length| {
            plan.steps_in(chirp_of_bend(WIDEST_STEP / spectra as f64, fft_len))
        };
        let widest_steps = Vec::from_iter(plan.lengths.iter().map(widest_step));
        let are_neighbours = |a: &Group, b: &Group| {
            let (a, b) = (pair(a), pair(b));
            let steps = i64::from(b.steps) - i64::from(a.steps);
            sort_of(a) == sort_of(b)
                && (0..=widest_steps[usize::from(a.length)].into()).contains(&steps)
        };
        for mut rest in groups.chunk_by_mut(are_neighbours) {
            let first = pair(&rest[0]);
            let is_gated = self.can_gate(first, limits);
            let room = self.lengths[usize::from(first.length)].groups_beside_table;
            let most_groups = if is_gated && room > 0 { MOST_GROUPS } else { whole_blocks(room) };
            let widest = chirp_of_bend(2.0 * TABLE_REACH, plan.length(first).fft_len);
            while !rest.is_empty() {
                let near = rest.partition_point(|group| gap(&rest[0], group) <= widest);
                let near = near.min(MOST_CHUNKS * most_groups);
                if near < FEWEST_GROUPS {
                    break;
                }
                let count = if near < rest.len() { whole_blocks(near) } else { near };
                let chirp =
                    plan.chirp(pair(&rest[0])).wrapping_add(gap(&rest[0], &rest[count - 1]) / 2);
                let served;
                (served, rest) = rest.split_at_mut(count);
                served
                    .iter_mut()
                    .for_each(|group| group.table = Some(Table { chirp, is_gated, most_groups }));
            }
        }
    }

    /// Whether a pair's only search through time is for Gaussians that the gate can bound.
    fn can_gate(&self, pair: Pair, limits: &Limits) -> bool {
        let has = |kind| pair.searches.has(kind);
        if !has(Kind::Gaussian) || has(Kind::Pulse) || has(Kind::Triplet) {
            return false;
        }
        let model = self.job.plan.gaussian();
        model.points <= MOST_GATED_POINTS
            && self.job.plan.length(pair).spectra.is_multiple_of(model.points)
            && model.positions.start >= model.half_width
            && limits.floor[Kind::Gaussian] >= LEAST_GATED_FLOOR
            && !limits.gate_pending
    }
}

/// As many of some groups as fill whole blocks, or all of them if they fill none.
fn whole_blocks(groups: usize) -> usize {
    if groups < SWEPT_GROUPS { groups } else { groups - groups % SWEPT_GROUPS }
}

/// The gate of `sweep.cu`, for positions that have all their points within h.
///
/// With B points in a block, any position lies among the middle B points of some 4 blocks. Those then
/// reach at least ⌊3B/2⌋ ≥ h points each way, and the outer two lie more than ⌊B/2⌋ points off.
pub fn crests(model: &GaussianModel, fit: &Fit) -> wire::Crests {
    let spectra_per_point = fit.spectra_per_point as usize;
    // A block has an even number of spectra.
    let points =
        (2 * model.half_width).div_ceil(3).max(1).next_multiple_of(1 + spectra_per_point % 2);
    let baselines = model.positions.clone().map(|position| model.baseline_points(position));
    let most_baseline = baselines.fold(1, usize::max);
    wire::Crests {
        block: (points * spectra_per_point) as u32,
        outer: model.weights.get(points / 2 + 1).copied().unwrap_or(0.0),
        share: fit.least_whole_crest / (model.peak_scale * most_baseline as f32),
    }
}
