//! The level of the noise in every cell of a spectrogram or a filterbank.
//!
//! ```text
//! power(row, channel) = shape(channel mod P) · slow(channel) · gain(row, channel) · noise of mean 1
//! ```
//!
//! The *shape* is the response of a polyphase filter bank, which repeats in each coarse channel of P
//! fine ones. The *slow* bandpass and the *gain* are smooth in frequency within a *segment*, which is
//! a coarse channel or else the whole band. All must be measured finely: over a thousand rows, an
//! error of 3% in the bandpass is one standard deviation of a sum.
//!
//! Cells that were not recorded, and those under a burst of RFI, are masked. They take no part in any
//! estimate, and have a [`weight`] of 0.

mod cell;
mod flatten;
mod gains;
mod humps;
mod spectrum;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

use super::baseline::{even_parts, live_median};
use crate::math;
use crate::recording::Coarse;
pub use cell::{MASKED, weight};
use gains::{RowGain, Tiles};
pub use humps::Hump;
use spectrum::Bandpass;

/// A hump whose core has up to this many channels is a line that the track search can find by itself, so it
/// is not flattened.
const WIDEST_LINE: usize = 10;

/// How the channels of a row are arranged.
#[derive(Clone, Copy)]
pub struct Channels {
    pub count: usize,
    pub coarse: Option<Coarse>,
    /// The most channels that a signal sweeps in one row. The gain is measured over far more.
    pub smear: usize,
}

/// What [`Noise::flatten`] has measured.
pub struct Noise {
    /// One over the bandpass, or 0 where there is no noise.
    by_bin: Vec<f32>,
    /// One over the *floor*, which is the bandpass without its humps.
    by_bin_of_floor: Vec<f32>,
    tiles: Tiles,
    by_row: Vec<RowGain>,
    /// The wide lines that were flattened along with the bandpass.
    pub humps: Vec<Hump>,
    /// The variance of a cell, whose mean is 1.
    pub variance: f64,
    /// The correlation between neighbouring cells of a row.
    pub correlation: f64,
    /// The channels of each tile, and the variance of their cells in a typical row.
    pub tile_variances: Vec<(Range<usize>, f32)>,
}

impl Noise {
    /// The model with no gains yet.
    fn of_bandpass(mut bandpass: Bandpass, segments: &[Range<usize>], tile: usize) -> Self {
        let (mut humps, floor) = humps::find(&bandpass, segments);
        // The wings of a bright, narrow line stay flattened, but its core keeps its full height.
        for line in humps.extract_if(.., |hump| hump.core.len() <= WIDEST_LINE) {
            let threshold = libm::log1pf(line.rise / 20.0);
            let near = line.core.start.saturating_sub(WIDEST_LINE)..line.core.end + WIDEST_LINE;
            for channel in near.filter(|channel| line.base.contains(channel)) {
                if bandpass.spectrum[channel]
                    > bandpass.slow[channel].max(floor[channel] + threshold)
                {
                    bandpass.slow[channel] = floor[channel];
                }
            }
        }
        let Bandpass { shape, spectrum, slow, .. } = bandpass;
        let factor = |channel: usize, level: f32| {
            let factor = libm::expf(-shape[channel] - level);
            if spectrum[channel].is_nan() || !factor.is_normal() { 0.0 } else { factor }
        };
        let by_bin: Vec<_> =
            slow.par_iter().enumerate().map(|(c, &slow)| factor(c, slow)).collect();
        let of_floor = |c: usize| if floor[c] < slow[c] { factor(c, floor[c]) } else { by_bin[c] };
        let mut tiles = Tiles { all: Vec::new(), of_segments: Vec::new() };
        for segment in segments {
            let first = tiles.all.len();
            tiles.all.extend(even_parts(segment.clone(), tile));
            tiles.of_segments.push(first..tiles.all.len());
        }
        Self {
            by_bin_of_floor: (0..by_bin.len()).map(of_floor).collect(),
            by_bin,
            tiles,
            by_row: Vec::new(),
            humps,
            variance: 0.0,
            correlation: 0.0,
            tile_variances: Vec::new(),
        }
    }

    /// What each power of a row was multiplied by, or 0 if it is masked.
    #[inline(always)]
    pub fn factors(&self, row: usize, factors: &mut [f32]) {
        for (index, tile) in self.tiles.all.iter().enumerate() {
            self.factors_of_tile(&self.by_row[row], index, &mut factors[tile.clone()]);
        }
    }

    /// One over the bandpass, or 0 where there is no noise.
    pub fn by_bin(&self) -> &[f32] {
        &self.by_bin
    }

    /// The channels that share one measurement of a row's gain.
    pub fn tiles(&self) -> &[Range<usize>] {
        &self.tiles.all
    }

    /// For each tile of a row, the number that [`by_bin`](Self::by_bin) is multiplied by to give the
    /// [`factors`](Self::factors). It is `None` where the gain steps, and so differs from channel to channel.
    pub fn tile_factors(&self, row: usize) -> impl Iterator<Item = Option<f32>> {
        let gain = &self.by_row[row];
        let tiles = self.tiles.all.iter().zip(&gain.of_tiles);
        tiles.map(|(tile, &factor)| gain.detail(tile).is_none().then_some(factor))
    }

    #[inline(always)]
    fn factors_of_tile(&self, gain: &RowGain, index: usize, factors: &mut [f32]) {
        let tile = &self.tiles.all[index];
        let pairs = factors.iter_mut().zip(&self.by_bin[tile.clone()]);
        match gain.detail(tile) {
            Some(gains) => pairs.zip(gains).for_each(|((to, by_bin), gain)| *to = by_bin * gain),
            None => pairs.for_each(|(to, by_bin)| *to = by_bin * gain.of_tiles[index]),
        }
    }

    /// The factor that brings a raw power to units of the undisturbed noise, which no hump or burst raises.
    pub fn floor_factor(&self, row: usize, channel: usize) -> f32 {
        let tile = self.tiles.all.partition_point(|tile| tile.end <= channel);
        self.by_bin_of_floor[channel] * self.by_row[row].usual[tile]
    }

    /// For each channel, whether it never holds noise.
    pub fn silent_bins(&self) -> impl Iterator<Item = bool> {
        self.by_bin.iter().map(|&factor| factor == 0.0)
    }

    /// The channels from which a burst was taken out in some row.
    pub fn bursts(&self) -> impl Iterator<Item = &Range<usize>> {
        self.by_row.iter().flat_map(|gain| &gain.bursts)
    }

    /// Sets the variances and the correlation, from the moments of each row's tiles.
    fn pool(&mut self, moments: &[Vec<[f32; 2]>]) {
        let usual = |which: usize| trimmed_mean(moments.iter().flatten().map(|pair| pair[which]));
        self.variance = usual(0);
        self.correlation = usual(1) / self.variance;
        let mut live = Vec::new();
        let of_tile = |(index, tile): (usize, &Range<usize>)| {
            let variances = Vec::from_iter(moments.iter().map(|row| row[index][0]));
            (tile.clone(), live_median(&variances, &mut live))
        };
        self.tile_variances = self.tiles.all.iter().enumerate().map(of_tile).collect();
    }
}

/// The mean of the values within five standard deviations of their median, or 0. NaNs are skipped.
fn trimmed_mean(values: impl Iterator<Item = f32>) -> f64 {
    /// The median of the absolute values of Gaussian noise, in standard deviations.
    const QUARTILE: f32 = 0.6745;
    let mut values = Vec::from_iter(values.filter(|value| !value.is_nan()));
    if values.is_empty() {
        return 0.0;
    }
    let mut gaps = values.clone();
    let middle = math::median(&mut gaps);
    gaps.iter_mut().for_each(|value| *value = (*value - middle).abs());
    let reach = 5.0 * math::median(&mut gaps) / QUARTILE;
    values.retain(|value| (value - middle).abs() <= reach);
    values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64
}
