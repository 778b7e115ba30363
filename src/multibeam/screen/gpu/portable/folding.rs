//! How the folds of one segment length are shared among blocks. `folding.h` explains the method.

use super::wire::{self, Batch};
use crate::multibeam::plan::Folds;

/// As in the kernels.
const DEPTH: usize = 4;
const KEPT_WORDS: usize = 2304;
const TILE_WORDS: usize = 5120;

/// The zeros after a segment, which the spare elements and periods read.
const PADDING: usize = 8;
/// The banks of shared memory, on every maker's GPUs but Intel's, which have half as many.
const BANKS: usize = 32;
const WIDEST_TILE: usize = 128;
/// The batches of a task. With fewer, filling its tile would take a large share of its time.
const BATCHES_IN_A_TASK: usize = 12;

/// The layout of a tile, and the work that is done on it.
pub struct Folding {
    /// The kernel's argument, but for its first task.
    pub argument: wire::Folds,
    /// Whether a tile is in shared memory, as it is unless it does not fit.
    pub is_shared: bool,
    pub batches: Vec<Batch>,
    /// 1 / (X - A) for every length and level, which turns a centred sum into a score.
    pub weights: Vec<f32>,
}

impl Folding {
    /// `None` for segments of over some 46,000 spectra, whose upper levels do not fit in shared
    /// memory. Real units have none, and they are left to the host.
    pub fn new(folds: &Folds, segment_len: usize) -> Option<Self> {
        // The sites of a tile start evenly spread over the banks, so that a wave reads a run of
        // `BANKS / width` elements of each without a conflict.
        let run_of = |width: usize| (BANKS / width).max(1);
        let pitch_of =
            |width| ((segment_len + PADDING).div_ceil(run_of(width)) | 1) * run_of(width);
        let mut widths = (0..=WIDEST_TILE.ilog2()).rev().map(|bits| 1 << bits);
        let shared_width = widths.find(|&width| width * pitch_of(width) <= TILE_WORDS);
        let width = shared_width.unwrap_or(1);
        let run = shared_width.map_or(1, run_of);

        let depth = (folds.levels - 1).min(DEPTH);
        let elements_of = |len: usize| ((len >> depth) + 1).next_multiple_of(run);
        let mut batches = Vec::new();
        let mut weights = Vec::new();
        for family in folds.families() {
            let room = KEPT_WORDS / (family.stretches - 1) / width;
            let mut lens = *family.lengths.start()..*family.lengths.end() + 1;
            while !lens.is_empty() {
                // An odd number keeps the kept elements in different banks.
                let fits = |&count: &usize| count * elements_of(lens.start + count - 1) <= room;
                let most = (1..).step_by(2).take_while(fits).last();
                let count = most.or((folds.levels <= DEPTH + 1).then_some(1))?.min(lens.len());
                batches.push(Batch {
                    stretches: family.stretches as u32,
                    first_len: lens.start as u32,
                    lens: count as u32,
                    elements: elements_of(lens.start + count - 1) as u32,
                    first_weight: weights.len() as u32,
                });
                for len in lens.by_ref().take(count) {
                    let excess = |level| family.threshold(len, level) - family.terms(level) as f32;
                    weights.extend((0..folds.levels).map(|level| 1.0 / excess(level)));
                }
            }
        }
        let argument = wire::Folds {
            levels: folds.levels as u32,
            width_bits: width.ilog2(),
            pitch: pitch_of(width) as u32,
            batches: batches.len() as u32,
            parts: batches.len().div_ceil(BATCHES_IN_A_TASK).max(1) as u32,
            first_task: 0,
        };
        Some(Self { argument, is_shared: shared_width.is_some(), batches, weights })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sah::workunit::Settings;

    #[test]
    fn the_batches_cover_every_fold_and_stay_within_their_memory() {
        for segment_len in (Folds::SHORTEST_SEGMENT..300).chain([1000, 5000, 5200, 40_960]) {
            let folds = Folds::new(segment_len, &Settings::default()).unwrap();
            let Folding { argument, batches, .. } = Folding::new(&folds, segment_len).unwrap();
            let lens_of = |batch: &Batch| batch.first_len..batch.first_len + batch.lens;
            let families = folds.families().iter();
            let wanted = families.flat_map(|family| family.lengths.clone().map(|len| len as u32));
            assert!(batches.iter().flat_map(lens_of).eq(wanted), "{segment_len}");
            for batch in &batches {
                // The spare element of the last stretch of the longest period.
                let farthest = batch.stretches * (lens_of(batch).end - 1) + batch.stretches - 2;
                assert!(farthest < argument.pitch, "{segment_len}: {batch:?}");
                let kept =
                    (batch.elements * batch.lens * (batch.stretches - 1)) << argument.width_bits;
                assert!(folds.levels <= DEPTH + 1 || kept as usize <= KEPT_WORDS, "{batch:?}");
            }
        }
    }
}
