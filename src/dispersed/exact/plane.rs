//! A cleaned filterbank in whole numbers, which is what every device dedisperses.
//!
//! Sums of whole numbers do not depend on their order, and two bytes a cell let a piece hold a
//! sweep of seconds across thousands of channels.

use std::sync::LazyLock;

use rayon::prelude::*;

use crate::compute::pages;
use crate::math::random::Random;

/// The excess that one count stands for. The noise's deviation of √`POWER_NOISE` is then 25 counts,
/// so rounding adds 0.03% to its variance, and a cell holds ±1300 deviations.
pub const COUNT: f32 = 4.0;

/// The samples that take their dither from one place in the table.
const DITHER_RUN: usize = 256;
const DITHER_PLACES: usize = 4096;

/// Evenly spread within ±½. Plain rounding of whole-numbered input would leave each channel a
/// bias of up to half a count, which wide boxcars add up.
static DITHER: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let mut random = Random::new(0);
    // Each value is followed by its opposite, so that the table's own mean is no bias.
    let pair = |_| {
        let dither = random.between(-0.499, 0.499) as f32;
        [dither, -dither]
    };
    (0..(DITHER_PLACES + DITHER_RUN) / 2).flat_map(pair).collect()
});

/// A row of counts for each channel, from the highest down.
#[derive(Debug)]
pub struct Plane {
    len: usize,
    counts: Vec<i16>,
    /// The variance of each channel's noise, over `POWER_NOISE`. A dead channel has 0.
    pub variances: Vec<f32>,
}

/// One channel of a plane, to fill in.
pub struct RowMut<'a> {
    channel: usize,
    counts: &'a mut [i16],
}

impl Plane {
    /// Zeros, for `len` samples of each channel.
    pub fn new(channels: usize, len: usize) -> Self {
        Self { len, counts: pages::untouched(channels * len), variances: vec![1.0; channels] }
    }

    /// The samples in a row.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn row(&self, channel: usize) -> &[i16] {
        &self.counts[channel * self.len..][..self.len]
    }

    /// All rows, end to end.
    pub fn counts(&self) -> &[i16] {
        &self.counts
    }

    pub fn par_rows_mut(&mut self) -> impl IndexedParallelIterator<Item = RowMut<'_>> {
        let rows = self.counts.par_chunks_mut(self.len).enumerate();
        rows.map(|(channel, counts)| RowMut { channel, counts })
    }
}

impl RowMut<'_> {
    /// Rounds excesses into the samples from `first` on. Zero stays zero, and NaN becomes zero.
    #[inline(always)]
    pub fn store(&mut self, mut first: usize, mut excesses: &[f32]) {
        /// Adding 1.5·2²³ rounds a float to a whole number, which is then its low bits.
        const ROUNDER: f32 = 12_582_912.0;
        const MOST: f32 = i16::MAX as f32;
        let table = &DITHER[..];
        while !excesses.is_empty() {
            let (run, skipped) = (first / DITHER_RUN, first % DITHER_RUN);
            let (these, rest) = excesses.split_at(excesses.len().min(DITHER_RUN - skipped));
            let place = Random::new((self.channel as u64) << 32 | run as u64).bits() as usize;
            let dithers = &table[place % DITHER_PLACES + skipped..][..these.len()];
            let counts = &mut self.counts[first..][..these.len()];
            for ((count, &excess), dither) in counts.iter_mut().zip(these).zip(dithers) {
                let exact = if excess.is_nan() { 0.0 } else { excess / COUNT };
                *count = ((exact + dither).clamp(-MOST, MOST) + ROUNDER).to_bits() as i16;
            }
            first += these.len();
            excesses = rest;
        }
    }
}

#[cfg(test)]
#[test]
fn rounding_keeps_a_fraction_of_a_count_and_leaves_masked_cells_empty() {
    let excesses = [0.0, 0.3 * COUNT, -7.6 * COUNT, 1e30, f32::NAN];
    let mut plane = Plane::new(excesses.len(), 20_000);
    plane
        .par_rows_mut()
        .zip(excesses)
        .for_each(|(mut row, excess)| row.store(0, &[excess; 20_000]));
    let mean = |row| plane.row(row).iter().map(|&count| f64::from(count)).sum::<f64>() / 2e4;
    assert!([0, 4].iter().all(|&row| plane.row(row).iter().all(|&count| count == 0)));
    assert!((mean(1) - 0.3).abs() < 0.015 && (mean(2) + 7.6).abs() < 0.015 && mean(3) == 32767.0);
}
