//! The level of the noise in every cell of a matrix of powers, as finely as a long sum needs it.
//!
//! Over a thousand rows, an error of 3% in the bandpass is one standard deviation of a sum. The
//! level is taken as a bandpass times a gain for each row. A stretch of one row that departs from
//! that, as under a burst, gets a level of its own.

use std::ops::Range;

use rayon::prelude::*;

use crate::compute::simd::Tier;
use crate::math;

/// The bins whose median is one point of the bandpass. Narrower features are signals.
const BLOCK: usize = 16;
/// The bandpass is averaged over up to this many blocks to each side, where it is smooth.
const WIDEST_REACH: usize = 32;
/// The bins of a row that are judged together for a burst.
const TILE: usize = 256;
/// About the cells in one task of a thread.
const TASK_CELLS: usize = 1 << 18;
/// The median of the absolute values of Gaussian noise, in standard deviations.
const QUARTILE: f64 = 0.6745;

/// What [`Noise::flatten`] has measured.
pub struct Noise {
    /// One over the bandpass, or 0 where there is no noise.
    by_bin: Vec<f32>,
    by_row: Vec<RowGain>,
    /// That of a cell, whose mean is 1.
    pub variance: f64,
    /// Between neighbouring bins of a row.
    pub correlation: f64,
}

#[derive(Clone, Default)]
struct RowGain {
    /// One over the row's gain, or 0 if it is silent.
    factor: f32,
    /// The tiles that need a further factor.
    tiles: Vec<(Range<usize>, f32)>,
}

impl Noise {
    /// Brings the noise in rows of `bins` powers to a mean of 1. Cells with no noise become 1.
    pub fn flatten(powers: &mut [f32], bins: usize, tier: Tier) -> Self {
        let rough = Rough::of(powers, bins);
        let mut means = vec![0.0; bins];
        let by_row = tier.vectorise(
            #[inline(always)]
            || rough.refine(powers, &mut means),
        );
        let blocks = Vec::from_iter(means.chunks_mut(BLOCK).map(math::median));
        let holds_line = |block: usize| {
            math::largest(&means[block * BLOCK..bins.min((block + 1) * BLOCK)])
                > 2.0 * blocks[block]
        };
        let by_bin = reciprocals(&blocks, bins, WIDEST_REACH, holds_line);
        let mut noise = Self { by_bin, by_row, variance: 0.0, correlation: 0.0 };
        noise.even_out(powers, rough.clip, tier);
        noise
    }

    /// What each power of a row was multiplied by, or 0 if it held no noise.
    #[inline(always)]
    pub fn factors(&self, row: usize, factors: &mut [f32]) {
        let gain = &self.by_row[row];
        factors.iter_mut().zip(&self.by_bin).for_each(|(to, by_bin)| *to = by_bin * gain.factor);
        for (bins, factor) in &gain.tiles {
            factors[bins.clone()].iter_mut().for_each(|to| *to *= factor);
        }
    }

    /// For each bin, whether it never holds noise.
    pub fn silent_bins(&self) -> impl Iterator<Item = bool> {
        self.by_bin.iter().map(|&factor| factor == 0.0)
    }

    /// Measures the tiles, and scales the powers.
    fn even_out(&mut self, powers: &mut [f32], clip: f32, tier: Tier) {
        let bins = self.by_bin.len();
        let task_rows = TASK_CELLS.div_ceil(bins);
        let measure = |(task, powers)| {
            tier.vectorise(
                #[inline(always)]
                || self.moments(task * task_rows, powers, clip),
            )
        };
        let moments: Vec<_> =
            powers.par_chunks(task_rows * bins).enumerate().map(measure).collect();
        let usual = |moment: fn(&Moments) -> f32| {
            trimmed_mean(moments.iter().flatten().flatten().map(moment).collect())
        };
        let mean = 1.0 + usual(|tile| tile.mean);
        let variance = usual(|tile| tile.variance);
        self.variance = variance / (mean * mean);
        self.correlation = usual(|tile| tile.covariance) / variance;
        self.by_row.iter_mut().for_each(|gain| gain.factor /= mean as f32);

        let scale = |(task, (powers, moments)): (usize, (_, &Vec<_>))| {
            tier.vectorise(
                #[inline(always)]
                || self.scale(task * task_rows, powers, moments, mean),
            )
        };
        let tasks = powers.par_chunks_mut(task_rows * bins).zip(&moments).enumerate();
        let bursts: Vec<_> = tasks.flat_map_iter(scale).collect();
        for (row, tile, factor) in bursts {
            self.by_row[row].tiles.push((tile, factor));
        }
    }

    /// Those of each tile of some rows, from the row `first` on, unless some of the tile is silent.
    #[inline(always)]
    fn moments(&self, first: usize, powers: &[f32], clip: f32) -> Vec<Option<Moments>> {
        let bins = self.by_bin.len();
        let mut factors = vec![0.0; bins];
        let mut flat = vec![0.0; bins];
        let mut moments = Vec::new();
        for (row, powers) in (first..).zip(powers.chunks(bins)) {
            self.factors(row, &mut factors);
            for ((to, power), factor) in flat.iter_mut().zip(powers).zip(&factors) {
                *to = at_most(power * factor, clip) - 1.0;
            }
            for tile in tiles(bins) {
                let is_live = factors[tile.clone()].iter().fold(true, |all, &f| all & (f > 0.0));
                moments.push(if is_live { Some(Moments::of(&flat[tile])) } else { None });
            }
        }
        moments
    }

    /// Scales some rows, given their tiles' moments and the usual mean of those. Gives the row, the
    /// bins and the further factor of each tile that needed one.
    #[inline(always)]
    fn scale(
        &self,
        first: usize,
        powers: &mut [f32],
        moments: &[Option<Moments>],
        mean: f64,
    ) -> Vec<(usize, Range<usize>, f32)> {
        let bins = self.by_bin.len();
        let spread = (self.variance / TILE.min(bins) as f64).sqrt();
        // That of a gamma distribution.
        let usual_median = 1.0 - self.variance.min(1.0) * 0.31;
        let mut factors = vec![0.0; bins];
        let mut moments = moments.iter();
        let mut bursts = Vec::new();
        for (row, powers) in (first..).zip(powers.chunks_mut(bins)) {
            self.factors(row, &mut factors);
            for (power, &factor) in powers.iter_mut().zip(&factors) {
                let scaled = *power * factor;
                *power = if factor > 0.0 && scaled.abs() < 1e30 { scaled } else { 1.0 };
            }
            for (tile, moments) in tiles(bins).zip(&mut moments) {
                let departure =
                    moments.map_or(0.0, |tile| (1.0 + f64::from(tile.mean)) / mean - 1.0);
                if departure.abs() < 6.0 * spread {
                    continue;
                }
                // A bright tone raises the mean of its tile, but not the median.
                let level =
                    f64::from(math::median(&mut powers[tile.clone()].to_vec())) / usual_median;
                if level > 0.0 && (level - 1.0).abs() > 6.0 * spread {
                    let factor = level.recip() as f32;
                    powers[tile.clone()].iter_mut().for_each(|power| *power *= factor);
                    bursts.push((row, tile, factor));
                }
            }
        }
        bursts
    }
}

/// Stretches of about [`TILE`] bins.
fn tiles(bins: usize) -> impl Iterator<Item = Range<usize>> {
    let count = (bins / TILE).max(1);
    (0..count).map(move |tile| tile * bins / count..(tile + 1) * bins / count)
}

/// Levels from the medians of a few cells, which tell noise from signals.
struct Rough {
    by_bin: Vec<f32>,
    /// The rows' gains.
    gains: Vec<f32>,
    /// A multiple of these levels that noise hardly ever reaches.
    clip: f32,
}

impl Rough {
    fn of(powers: &[f32], bins: usize) -> Self {
        let gain = |sample: &mut Vec<f32>, row: &[f32]| {
            sample.clear();
            let cells = row.iter().step_by(bins.div_ceil(256));
            sample.extend(cells.filter(|power| power.is_normal() && **power > 0.0));
            if sample.is_empty() { 0.0 } else { math::median(sample) }
        };
        let rows = powers.par_chunks(bins).with_min_len(TASK_CELLS.div_ceil(bins));
        let gains: Vec<_> = rows.map_init(Vec::new, gain).collect();
        let live = Vec::from_iter((0..gains.len()).filter(|&row| gains[row] > 0.0));
        if live.is_empty() {
            return Self { by_bin: vec![0.0; bins], gains, clip: 1.0 };
        }
        let count = live.len().clamp(BLOCK, 4 * BLOCK);
        let cell = |index: usize, bin: usize| {
            let row = live[index * live.len() / count];
            powers[row * bins + bin] / gains[row]
        };
        let mut sample = Vec::new();
        let level = |first: usize| {
            sample.clear();
            let width = BLOCK.min(bins - first);
            sample.extend((0..count).map(|index| cell(index, first + 5 * index % width)));
            math::median(&mut sample)
        };
        let by_bin =
            reciprocals(&Vec::from_iter((0..bins).step_by(BLOCK).map(level)), bins, 4, |_| false);

        let scaled = |index: usize| {
            let bin = index * 104_729 % bins;
            cell(index % count, bin) * by_bin[bin]
        };
        let mut ratios = Vec::from_iter((0..4096).map(scaled).filter(|&ratio| ratio > 0.0));
        ratios.sort_by(f32::total_cmp);
        let one_sigma = ratios.get(ratios.len() * 84 / 100).map_or(0.0, |ratio| ratio - 1.0);
        Self { by_bin, gains, clip: 1.0 + 7.0 * one_sigma.max(1e-3) }
    }

    /// Gives each row's gain, and sets the mean of each bin under those gains.
    #[inline(always)]
    fn refine(&self, powers: &[f32], means: &mut [f32]) -> Vec<RowGain> {
        let live_bins = self.by_bin.iter().filter(|&&factor| factor > 0.0).count();
        let live_rows = self.gains.iter().filter(|&&gain| gain > 0.0).count();
        let mut by_row = vec![RowGain::default(); self.gains.len()];
        let mut clipped = vec![0.0; means.len()];
        for ((powers, &gain), row) in powers.chunks(means.len()).zip(&self.gains).zip(&mut by_row) {
            if gain == 0.0 {
                continue;
            }
            let factor = gain.recip();
            for ((to, power), by_bin) in clipped.iter_mut().zip(powers).zip(&self.by_bin) {
                let scaled = power * factor * by_bin;
                *to = if scaled < self.clip { scaled } else { 1.0 };
            }
            let total: f64 =
                clipped.chunks(4096).map(|part| f64::from(dot(part, part, |a, _| a))).sum();
            if total > 0.0 {
                let further = (live_bins as f64 / total) as f32;
                row.factor = factor * further;
                let weight = further / live_rows as f32;
                means.iter_mut().zip(&clipped).for_each(|(mean, power)| *mean += power * weight);
            }
        }
        for (mean, &factor) in means.iter_mut().zip(&self.by_bin) {
            *mean = if factor > 0.0 { *mean / factor } else { 0.0 };
        }
        by_row
    }
}

/// The smaller of the two, and `most` for a NaN.
#[inline(always)]
fn at_most(value: f32, most: f32) -> f32 {
    if value < most { value } else { most }
}

/// The sum of a term of each pair, in an order that suits vectors of any width.
#[inline(always)]
fn dot(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [0.0; 16];
    let (a_rows, a_rest) = a.as_chunks::<16>();
    let (b_rows, b_rest) = b.as_chunks::<16>();
    for (a, b) in a_rows.iter().zip(b_rows) {
        for lane in 0..16 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).chain(lanes).sum()
}

#[derive(Clone, Copy)]
struct Moments {
    mean: f32,
    variance: f32,
    covariance: f32,
}

impl Moments {
    #[inline(always)]
    fn of(values: &[f32]) -> Self {
        let pairs = values.len() - 1;
        let mean = dot(values, values, |a, _| a) / values.len() as f32;
        let product = |a: f32, b: f32| (a - mean) * (b - mean);
        Self {
            mean,
            variance: dot(values, values, product) / pairs.max(1) as f32,
            covariance: dot(&values[1..], &values[..pairs], product) / pairs.max(1) as f32,
        }
    }
}

/// The mean of the values within five standard deviations of their median, or 0.
fn trimmed_mean(mut values: Vec<f32>) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    let mut gaps = values.clone();
    let middle = math::median(&mut gaps);
    gaps.iter_mut().for_each(|value| *value = (*value - middle).abs());
    let reach = 5.0 * f64::from(math::median(&mut gaps)) / QUARTILE;
    values.retain(|value| f64::from((value - middle).abs()) <= reach);
    values.iter().copied().map(f64::from).sum::<f64>() / values.len().max(1) as f64
}

/// One over a smooth level for each bin, from a level for each block.
fn reciprocals(
    blocks: &[f32],
    bins: usize,
    widest_reach: usize,
    holds_line: impl Fn(usize) -> bool,
) -> Vec<f32> {
    let is_live = |level: &f32| level.is_normal() && *level > 0.0;
    let Some(first) = blocks.iter().copied().find(is_live) else { return vec![0.0; bins] };
    let log = |last: &mut f32, level: &f32| {
        *last = if is_live(level) { *level } else { *last };
        Some(libm::logf(*last))
    };
    let logs = without_peaks(&Vec::from_iter(blocks.iter().scan(first, log)), holds_line);
    let mut steps = Vec::from_iter(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    steps.push(0.0);
    let error = f64::from(math::median(&mut steps)) / QUARTILE / std::f64::consts::SQRT_2;
    let logs = smooth(&logs, error, widest_reach);
    let factors = Vec::from_iter(logs.iter().map(|log| libm::exp(-log) as f32));

    let mut by_bin = Vec::with_capacity(bins + BLOCK);
    for (block, level) in blocks.iter().enumerate() {
        let own = factors[block];
        let slope_to = |other: usize| (factors[other] - own) / BLOCK as f32;
        // A step may lie anywhere between two blocks, and too low a level would make a signal.
        let is_step = |other: usize| (logs[other] - logs[block]).abs() > 5.0 * error;
        for (other, distances) in [
            (block.saturating_sub(1), [7.5, 6.5, 5.5, 4.5, 3.5, 2.5, 1.5, 0.5]),
            ((block + 1).min(blocks.len() - 1), [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5]),
        ] {
            by_bin.extend(match (is_live(level), is_step(other)) {
                (false, _) => [0.0; BLOCK / 2],
                (true, true) => [own.min(factors[other]); BLOCK / 2],
                (true, false) => distances.map(|distance| own + distance * slope_to(other)),
            });
        }
    }
    by_bin.truncate(bins);
    by_bin
}

/// A block that is twice as loud as most of its neighbours lies under a carrier, and takes their
/// level. Beside a line, a sixth more is enough, since that is the line's wing.
fn without_peaks(logs: &[f32], holds_line: impl Fn(usize) -> bool) -> Vec<f32> {
    let level = |block: usize| {
        let reach = block.min(logs.len() - 1 - block).min(4);
        let around = &logs[block - reach..=block + reach];
        let rises_by =
            |rise: f32| around.iter().filter(|&&log| log < logs[block] - rise).count() > reach;
        let is_wing = || rises_by(0.15) && (block - 1..=block + 1).any(&holds_line);
        if rises_by(std::f32::consts::LN_2) || is_wing() {
            math::median(&mut around.to_vec())
        } else {
            logs[block]
        }
    };
    (0..logs.len()).map(level).collect()
}

/// Each value's mean over the widest reach that agrees with the means over all narrower ones.
fn smooth(values: &[f32], error: f64, widest_reach: usize) -> Vec<f64> {
    let mut totals = vec![0.0];
    for (index, &value) in values.iter().enumerate() {
        totals.push(totals[index] + f64::from(value));
    }
    let widest = |index: usize| {
        let mut allowed = math::Span::ALL;
        let mut best = 0.0;
        for reach in [0, 1, 2, 4, 8, 16, 32].into_iter().filter(|&reach| reach <= widest_reach) {
            let window = index.saturating_sub(reach)..(index + reach + 1).min(values.len());
            let mean = (totals[window.end] - totals[window.start]) / window.len() as f64;
            if mean < allowed.low || mean > allowed.high {
                break;
            }
            best = mean;
            let tolerance = 3.5 * error / (window.len() as f64).sqrt();
            allowed = allowed.within(math::Span::around(mean, tolerance));
        }
        best
    };
    (0..values.len()).map(widest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn a_rippled_bandpass_a_gain_step_and_a_burst_go_and_a_tone_stays() {
        const BINS: usize = 4096;
        const ROWS: usize = 400;
        let mut random = Random::new(1);
        let power = |cell: usize| {
            let (row, bin) = (cell / BINS, cell % BINS);
            let ripple = 1.0 + 0.2 * (bin as f32 / 150.0).sin();
            let edge = (bin as f32 / 300.0).min(1.0).powi(2) + 1e-3;
            let gain = if row < 150 { 1e6 } else { 3e6 };
            let burst = if row == 7 && (1024..2048).contains(&bin) { 1000.0 } else { 1.0 };
            let tone = if bin == 3000 { 5.0 } else { 0.0 };
            (random.noise().norm_sqr() * burst + tone) * ripple * edge * gain
        };
        let mut powers = Vec::from_iter((0..ROWS * BINS).map(power));
        let noise = Noise::flatten(&mut powers, BINS, Tier::available()[0]);
        assert!((noise.variance - 1.0).abs() < 0.05, "{}", noise.variance);
        assert!(noise.correlation.abs() < 0.02);
        for bin in 0..BINS {
            let mean = powers[bin..].iter().step_by(BINS).sum::<f32>() / ROWS as f32;
            let expected = if bin == 3000 { 5.6..6.4 } else { 0.0..1.25 };
            assert!(expected.contains(&mean), "bin {bin} has a mean of {mean}");
        }
    }
}
