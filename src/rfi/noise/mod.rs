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
mod gains;
mod humps;
mod spectrum;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

use super::baseline::{even_parts, live_median};
use crate::compute::simd::Tier;
use crate::math;
use crate::recording::Coarse;
use cell::{Gamma, TILE, is_recorded, sums};
pub use cell::{MASKED, weight};
use gains::{RowGain, Tiles};
pub use humps::Hump;
use spectrum::Bandpass;

/// A hump whose core has up to this many channels is a line that the track search can find by itself, so it
/// is not flattened.
const WIDEST_LINE: usize = 10;
/// About the cells in one task of a thread.
const TASK_CELLS: usize = 1 << 18;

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
    /// Brings the noise in some rows of powers to a mean of 1. Masked cells become [`MASKED`].
    pub fn flatten(powers: &mut [f32], channels: Channels, tier: Tier) -> Self {
        Self::flatten_from(None, powers, channels, tier)
    }

    /// Like `flatten`, but the powers are read from `raw`, if given, and written to `cells`. That spares a
    /// copy.
    pub fn flatten_from(
        raw: Option<&[f32]>,
        cells: &mut [f32],
        channels: Channels,
        tier: Tier,
    ) -> Self {
        let (bins, powers) = (channels.count, raw.unwrap_or(cells));
        let tile = TILE.max(4 * channels.smear);
        let segments = match channels.coarse.filter(|coarse| coarse.len >= tile) {
            Some(coarse) => Vec::from_iter(coarse.ranges(bins)),
            None => Vec::from_iter(std::iter::once(0..bins)),
        };
        let task_rows = TASK_CELLS.div_ceil(bins);
        let gamma = Gamma::roughly(powers);
        let rows = powers.par_chunks(bins).with_min_len(task_rows);
        let rough: Vec<_> = rows.map(|row| rough_factors(row, &segments)).collect();
        let spectrum = spectrum::log_means(powers, &segments, &rough, gamma, tier);
        let mut noise = Self::of_bandpass(
            Bandpass::under(spectrum, channels.coarse, &segments),
            &segments,
            tile,
        );

        let rows = cells.par_chunks_mut(bins).zip(&rough).enumerate().with_min_len(task_rows);
        let flatten_row = |(number, (row, rough)): (usize, (&mut [f32], &Vec<f32>))| {
            let raw = raw.map(|raw| &raw[number * bins..][..bins]);
            tier.vectorise(
                #[inline(always)]
                || {
                    let gain =
                        RowGain::of(raw.unwrap_or(row), &noise.by_bin, rough, &noise.tiles, gamma);
                    let moments = noise.scale(raw, row, &gain, gamma);
                    (gain, moments)
                },
            )
        };
        let (by_row, moments): (Vec<_>, Vec<_>) = rows.map(flatten_row).unzip();
        noise.by_row = by_row;
        noise.pool(&moments);
        noise
    }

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

    #[inline(always)]
    fn factors_of_tile(&self, gain: &RowGain, index: usize, factors: &mut [f32]) {
        let tile = self.tiles.all[index].clone();
        let pairs = factors.iter_mut().zip(&self.by_bin[tile.clone()]);
        let before = &gain.details[..gain.details.partition_point(|detail| detail.0 <= tile.start)];
        match before.last().and_then(|(first, all)| all.get(tile.start - first..tile.end - first)) {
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

    /// Flattens one row, and gives the variance and the covariance of neighbours in each tile.
    #[inline(always)]
    fn scale(
        &self,
        raw: Option<&[f32]>,
        row: &mut [f32],
        gain: &RowGain,
        gamma: Gamma,
    ) -> Vec<[f32; 2]> {
        // A cell that is far above even its local level holds a bright signal, whose own skirts may have
        // raised that level. Such a cell is scaled by the undisturbed noise instead.
        let (clip, bright) = (gamma.clip(), gamma.bright());
        let mut moments = Vec::with_capacity(self.tiles.all.len());
        let mut cells = Vec::new();
        for (index, tile) in self.tiles.all.iter().enumerate() {
            let powers = &raw.unwrap_or(row)[tile.clone()];
            cells.resize(tile.len(), 0.0);
            self.factors_of_tile(gain, index, &mut cells);
            for (cell, power) in cells.iter_mut().zip(powers) {
                let scaled = *cell * power;
                *cell = if is_recorded(scaled) { scaled } else { MASKED };
            }
            if cells.iter().fold(false, |any, &cell| any | (cell > bright)) {
                let raw = powers.iter().zip(&self.by_bin_of_floor[tile.clone()]);
                for (cell, (power, by_bin)) in
                    cells.iter_mut().zip(raw).filter(|(c, _)| **c > bright)
                {
                    // Sums of cells must not overflow.
                    *cell = cell.max(power * by_bin * gain.usual[index]).min(1e20);
                }
            }
            row[tile.clone()].copy_from_slice(&cells);
            cells.iter_mut().for_each(|cell| *cell = if *cell < clip { *cell - 1.0 } else { 0.0 });
            let [count, squares, products] = sums(
                &cells[1..],
                &cells,
                #[inline(always)]
                |a, b| [if a == 0.0 { 0.0 } else { 1.0 }, a * a, a * b],
            );
            let count = if 8.0 * count >= tile.len() as f32 { count } else { f32::NAN };
            moments.push([squares / count, products / count]);
        }
        moments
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

/// One over the level of each segment of a row, or 0 if nothing was recorded there. The level is the
/// mean of a sample, clipped at its upper quartile.
fn rough_factors(row: &[f32], segments: &[Range<usize>]) -> Vec<f32> {
    let mut sample = Vec::new();
    let factor = |segment: &Range<usize>| {
        let cells = || row[segment.clone()].iter().filter(|&&power| is_recorded(power));
        let step = (segment.len() / (segment.len() / 16).clamp(TILE, 4 * TILE)) | 1;
        sample.clear();
        // Each of these misses the cache. With no test between them, they are all fetched at once.
        sample.extend(row[segment.clone()].iter().step_by(step));
        sample.retain(|&power| is_recorded(power));
        if sample.len() < 16 {
            sample.extend(cells());
        }
        if sample.is_empty() {
            return 0.0;
        }
        // Unlike a median, this does not jump between the few levels of coarsely quantised data.
        let kept = sample.len() * 3 / 4;
        let limit = *sample.clone().select_nth_unstable_by(kept, f32::total_cmp).1;
        sample.iter_mut().for_each(|power| *power = power.min(limit));
        math::mean(&sample).recip()
    };
    segments.iter().map(factor).collect()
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
