//! How `folds.cu` lays out segments of one length, and the weights that it scores them by.

use super::programs::Kernel;
use super::wire::{self, WORD_BYTES};
use crate::multibeam::plan::Folds;

/// `PAD` in the kernel.
const PADDING: usize = 16;
/// A task is about this many segments times their length squared: a tenth of a millisecond.
const TASK_SIZE: usize = 1 << 26;

/// `ACROSS`, `DEPTH` and `RUN` of the kernel, and the size of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The segments side by side in a tile.
    pub segments: usize,
    /// The last level that is built in registers.
    depth: usize,
    /// The neighbouring elements that a thread owns.
    run: usize,
    pub warps: usize,
    /// Whether the tile is in shared memory, as it is unless it does not fit.
    pub is_shared: bool,
    segment_len: usize,
    levels: usize,
}

impl Tiling {
    /// The widest tile of which a multiprocessor holds two, or failing that one.
    pub fn choose(segment_len: usize, levels: usize, shared_bytes: usize) -> Self {
        let tiling = |(segments, depth, run), warps| Self {
            segments,
            depth,
            run,
            warps,
            is_shared: true,
            segment_len,
            levels,
        };
        let widest = match levels {
            ..=2 => (32, 0, 3),
            3 => (32, 2, 2),
            4 | 5 => (32, 3, 2),
            _ => (32, 4, 2),
        };
        let narrower = [16, 8, 4, 2, 1].map(|segments| (segments, 4, 3));
        let warps = (segment_len / 32).clamp(1, 8);
        let mut paired = std::iter::once(widest).chain(narrower).map(|shape| tiling(shape, warps));
        let mut alone = (4..=16).rev().map(|warps| tiling((1, 4, 3), warps));
        // Each block costs the multiprocessor another KiB.
        let fits_twice = |tiling: &Self| 2 * (tiling.bytes() + 1024) <= shared_bytes + 1024;
        // The narrower tiles build five levels, and a segment with fewer fits any card once.
        (paired.find(|tiling| levels < 5 || fits_twice(tiling)))
            .or_else(|| alone.find(|tiling| tiling.bytes() <= shared_bytes))
            .unwrap_or(Self { is_shared: false, ..tiling((1, 4, 3), 16) })
    }

    pub fn kernel(self) -> Kernel {
        let Self { segments, depth, run, .. } = self;
        if self.is_shared { Kernel::Fold { segments, depth, run } } else { Kernel::FoldInMemory }
    }

    /// The memory of one block.
    pub fn bytes(self) -> usize {
        (self.tile_words() + self.warps * self.buffer_words()) * WORD_BYTES
    }

    /// The tasks that a tile's folds are shared among.
    pub fn parts(self) -> usize {
        (self.segment_len.pow(2) * self.segments).div_ceil(TASK_SIZE)
    }

    fn tile_words(self) -> usize {
        ((self.segment_len + PADDING) * self.segments).next_multiple_of(4)
    }

    /// The largest level that a warp keeps has 4 stretches, and 4 words to an element.
    fn buffer_words(self) -> usize {
        let has_upper_levels = self.levels > self.depth + 1;
        let kept =
            if has_upper_levels { (self.segment_len >> (2 + self.depth)) + self.run } else { 1 };
        4 * kept * self.segments
    }
}

/// For every fold, one over its threshold less its terms, which turns a centred sum into a score.
pub struct Weights {
    pub table: Vec<f32>,
    /// No fold scores more than this times sqrt(Σ (v / mean - 1)²).
    pub per_deviation: f32,
    /// The kernel's argument, but for the table's address and the tasks.
    pub folds: wire::Folds,
}

impl Weights {
    pub fn new(folds: &Folds, tiling: Tiling) -> Self {
        let families = folds.families();
        let (mut table, mut per_deviation) = (Vec::new(), 0.0f32);
        let first_weight = families.each_ref().map(|family| {
            let first = table.len() as u32;
            for len in family.lengths.clone() {
                for level in 0..folds.levels {
                    let terms = family.terms(level) as f32;
                    let weight = 1.0 / (family.threshold(len, level) - terms);
                    let spread = (terms * (1.0 - terms / tiling.segment_len as f32)).sqrt();
                    per_deviation = per_deviation.max(spread * weight);
                    table.push(weight);
                }
                table.push(0.0);
            }
            first
        });
        let folds = wire::Folds {
            first_weight,
            shortest: families.each_ref().map(|family| *family.lengths.start() as u32),
            longest: families.each_ref().map(|family| *family.lengths.end() as u32),
            levels: folds.levels as u32,
            tile_words: tiling.tile_words() as u32,
            buffer_words: tiling.buffer_words() as u32,
            parts: tiling.parts() as u32,
            ..wire::Folds::default()
        };
        Self { table, per_deviation, folds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sah::workunit::Settings;

    #[test]
    fn every_segment_length_has_a_tiling_that_fits_the_card() {
        for shared_bytes in [48, 64, 99, 227].map(|kib| kib << 10) {
            for len in (Folds::SHORTEST_SEGMENT..1000).chain((1000..1 << 18).step_by(97)) {
                let levels = Folds::new(len, &Settings::default()).unwrap().levels;
                let tiling = Tiling::choose(len, levels, shared_bytes);
                assert!(tiling.depth < levels, "{tiling:?}");
                assert!(!tiling.is_shared || tiling.bytes() <= shared_bytes, "{tiling:?}");
                assert!(tiling.is_shared || len > 8192, "{tiling:?}");
            }
        }
    }
}
