//! The record of what cleaning took out of a piece.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::rfi::excision::series::part;
use crate::rfi::excision::zero_dm::Filtered;

/// The cells of the picture of the mask, along each axis.
pub const CELLS: usize = 32;

/// All that is known of the cleaning of a piece.
pub struct Cleaning {
    pub losses: Losses,
    pub excised: Excised,
    /// The bursts that the zero-DM filter took. Their samples count from the first that the piece holds.
    pub filtered: Vec<Filtered>,
    /// The samples that it holds before its own.
    pub lead: usize,
    /// The number of powers that a sample of the live channels is really the sum of, over the number that its variance stands for.
    pub terms_share: f64,
}

/// How much of a piece was masked, or replaced by noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    /// The share of the time that was lost in the live part of the band: to bursts, jumps of the gain and gaps.
    pub blanked_share: f64,
    /// The share of the band that was lost throughout: to carriers, bad channels, masks and empty edges.
    pub dead_share: f64,
}

/// The interference that was found in a piece's own samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excised {
    /// The percentage that is masked, rounded up: a row for each part of the band, from the highest down,
    /// and in it a cell for each of 32 equal times. It is empty if nothing is masked.
    pub mask: Vec<Vec<u8>>,
    /// The undispersed bursts that were taken out.
    pub bursts: usize,
    /// The frequencies whose hum was taken out.
    pub hums_hz: Vec<f64>,
}

impl Excised {
    /// The picture of a mask, from the masked shares of each narrow part of the band.
    pub(super) fn picture(shares: &[[f32; CELLS]]) -> Vec<Vec<u8>> {
        if shares.as_flattened().iter().all(|&share| share == 0.0) {
            return Vec::new();
        }
        let count = shares.len().min(CELLS);
        let row = |row: usize| {
            let parts = &shares[part(shares.len(), count, row)];
            let mean =
                |cell: usize| parts.iter().map(|part| part[cell]).sum::<f32>() / parts.len() as f32;
            (0..CELLS).map(|cell| (100.0 * mean(cell)).ceil().min(100.0) as u8).collect()
        };
        (0..count).map(row).collect()
    }

    /// Whether it can be drawn and printed.
    pub fn is_valid(&self) -> bool {
        self.mask.len() <= CELLS
            && self.mask.iter().all(|row| row.len() == CELLS)
            && self.hums_hz.len() <= 1024
            && self.bursts <= u32::MAX as usize
    }
}

/// The share of each of [`CELLS`] equal parts of `own` that lies in some ranges, which do not overlap.
pub(super) fn shares(masked: &[Range<usize>], own: &Range<usize>) -> [f32; CELLS] {
    std::array::from_fn(|cell| {
        let part = part(own.len(), CELLS, cell);
        let [start, end] = [own.start + part.start, own.start + part.end.max(part.start + 1)];
        let within =
            masked.iter().map(|range| range.end.min(end).saturating_sub(range.start.max(start)));
        within.sum::<usize>() as f32 / (end - start) as f32
    })
}
