//! Measuring the model of the noise in some rows of powers, and dividing it out.

use std::ops::Range;

use rayon::prelude::*;

use super::cell::{Gamma, MASKED, TILE, is_recorded, sums};
use super::gains::RowGain;
use super::spectrum::{self, Bandpass};
use super::{Channels, Noise};
use crate::compute::simd::Tier;
use crate::math;

/// About the cells in one task of a thread.
const TASK_CELLS: usize = 1 << 18;

/// A spectrogram whose bandpass is known, and whose rows can be flattened in any order.
struct Flattening {
    /// The model, with no gains yet.
    noise: Noise,
    /// For each row, about one over the gain of each segment.
    rough: Vec<Vec<f32>>,
    gamma: Gamma,
}

impl Flattening {
    fn new(powers: &[f32], channels: Channels, tier: Tier) -> Self {
        let (bins, tile) = (channels.count, TILE.max(4 * channels.smear));
        let segments = match channels.coarse.filter(|coarse| coarse.len >= tile) {
            Some(coarse) => Vec::from_iter(coarse.ranges(bins)),
            None => Vec::from_iter(std::iter::once(0..bins)),
        };
        let gamma = Gamma::roughly(powers);
        let rows = powers.par_chunks(bins).with_min_len(TASK_CELLS.div_ceil(bins));
        let rough: Vec<_> = rows.map(|row| rough_factors(row, &segments)).collect();
        let spectrum = spectrum::log_means(powers, &segments, &rough, gamma, tier);
        let bandpass = Bandpass::under(spectrum, channels.coarse, &segments);
        Self { noise: Noise::of_bandpass(bandpass, &segments, tile), rough, gamma }
    }

    #[inline(always)]
    fn gain(&self, number: usize, powers: &[f32]) -> RowGain {
        RowGain::of(powers, &self.noise.by_bin, &self.rough[number], &self.noise.tiles, self.gamma)
    }

    /// Sets `cells` to the flattened `powers` of one tile of a row.
    #[inline(always)]
    fn tile(&self, gain: &RowGain, index: usize, powers: &[f32], cells: &mut Vec<f32>) {
        let (noise, bright) = (&self.noise, self.gamma.bright());
        cells.resize(powers.len(), 0.0);
        noise.factors_of_tile(gain, index, cells);
        for (cell, power) in cells.iter_mut().zip(powers) {
            let scaled = *cell * power;
            *cell = if is_recorded(scaled) { scaled } else { MASKED };
        }
        // A cell that is far above even its local level holds a bright signal, whose own skirts may have
        // raised that level. Such a cell is scaled by the undisturbed noise instead.
        if cells.iter().fold(false, |any, &cell| any | (cell > bright)) {
            let raw = powers.iter().zip(&noise.by_bin_of_floor[noise.tiles.all[index].clone()]);
            for (cell, (power, by_bin)) in cells.iter_mut().zip(raw).filter(|(c, _)| **c > bright) {
                // Sums of cells must not overflow.
                *cell = cell.max(power * by_bin * gain.usual[index]).min(1e20);
            }
        }
    }

    /// Flattens one row, and gives the variance and the covariance of neighbours in each tile.
    #[inline(always)]
    fn row(&self, gain: &RowGain, raw: Option<&[f32]>, row: &mut [f32]) -> Vec<[f32; 2]> {
        let (tiles, clip) = (&self.noise.tiles.all, self.gamma.clip());
        let mut moments = Vec::with_capacity(tiles.len());
        let mut cells = Vec::new();
        for (index, tile) in tiles.iter().enumerate() {
            self.tile(gain, index, &raw.unwrap_or(row)[tile.clone()], &mut cells);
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
}

impl Noise {
    /// Sets `cells` to some rows of `raw` powers, with their noise brought to a mean of 1. With no `raw`, the
    /// cells hold the powers at first. Masked cells become [`MASKED`].
    pub fn flatten(raw: Option<&[f32]>, cells: &mut [f32], channels: Channels, tier: Tier) -> Self {
        let (bins, flattening) =
            (channels.count, Flattening::new(raw.unwrap_or(cells), channels, tier));
        let rows = cells.par_chunks_mut(bins).enumerate().with_min_len(TASK_CELLS.div_ceil(bins));
        let flatten_row = |(number, row): (usize, &mut [f32])| {
            let raw = raw.map(|raw| &raw[number * bins..][..bins]);
            tier.vectorise(
                #[inline(always)]
                || {
                    let gain = flattening.gain(number, raw.unwrap_or(row));
                    let moments = flattening.row(&gain, raw, row);
                    (gain, moments)
                },
            )
        };
        let (by_row, moments): (Vec<_>, Vec<_>) = rows.map(flatten_row).unzip();
        let mut noise = Self { by_row, ..flattening.noise };
        noise.pool(&moments);
        noise
    }

    /// Measures the spectrogram of each polarisation, but not the variance of its cells. `take` is given each
    /// row's number and its flattened cells, summed over the polarisations, while they are in the cache.
    pub fn of_polarisations<T: Send>(
        all: &[&[f32]],
        channels: Channels,
        tier: Tier,
        take: impl Fn(usize, &[f32]) -> T + Sync,
    ) -> (Vec<Self>, Vec<T>) {
        let bins = channels.count;
        let flattenings: Vec<_> =
            all.par_iter().map(|powers| Flattening::new(powers, channels, tier)).collect();
        let of_row = |(total, cells): &mut (Vec<f32>, Vec<f32>), number: usize| {
            let mut gains = Vec::with_capacity(all.len());
            total.fill(0.0);
            tier.vectorise(
                #[inline(always)]
                || {
                    for (flattening, powers) in flattenings.iter().zip(all) {
                        let row = &powers[number * bins..][..bins];
                        let gain = flattening.gain(number, row);
                        for (index, tile) in flattening.noise.tiles.all.iter().enumerate() {
                            flattening.tile(&gain, index, &row[tile.clone()], cells);
                            total[tile.clone()]
                                .iter_mut()
                                .zip(&*cells)
                                .for_each(|(sum, cell)| *sum += cell);
                        }
                        gains.push(gain);
                    }
                },
            );
            (gains, take(number, total))
        };
        let rows = (0..all[0].len() / bins).into_par_iter().with_min_len(TASK_CELLS.div_ceil(bins));
        let (gains, taken): (Vec<_>, Vec<_>) =
            rows.map_init(|| (vec![0.0; bins], Vec::new()), of_row).unzip();
        let mut noises = Vec::from_iter(flattenings.into_iter().map(|flattening| flattening.noise));
        for gains in gains {
            noises.iter_mut().zip(gains).for_each(|(noise, gain)| noise.by_row.push(gain));
        }
        (noises, taken)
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
