//! The gain along one row, which lost packets lower and bursts of RFI raise.

use std::ops::Range;

use super::cell::{Gamma, TILE, is_recorded, sums};
use crate::compute::simd::prefetch;
use crate::rfi::baseline::{Scatter, baseline, live_median, opening, smooth};
use crate::rfi::runs::runs;

/// A tile whose mean departs by this many standard errors, or in which this share of the cells is clipped,
/// may hold a signal or a burst. Its level is then taken from the median, and not from the mean.
const DEPARTURE: f32 = 6.0;
const MOST_CLIPPED: f32 = 0.125;
/// Neighbouring tiles that differ by this many standard errors have a step between them. A signal
/// that fills a quarter of a tile moves the tile's median by no more than 7.
const STEP: f32 = 16.0;
/// A stretch whose gain is a fifth above the row's usual one is listed as a burst. This is ln 1.2.
const LEAST_BURST: f32 = 0.18;
/// Where the gain is this many times the usual one, a cell is masked. Weighted by one over its variance, it
/// would count for 1/2.5², or under a sixth, of a usual cell.
const BURST: f32 = 2.5;

/// The channels that share one measurement of the gain, grouped by segment.
pub struct Tiles {
    pub all: Vec<Range<usize>>,
    /// For each segment, its places in `all`.
    pub of_segments: Vec<Range<usize>>,
}

/// One over the gain, along one row.
pub struct RowGain {
    /// One over the gain in each tile. The value is 0 where nothing was recorded, and in a burst.
    pub of_tiles: Vec<f32>,
    /// For each tile, one over the median gain of its segment.
    pub usual: Vec<f32>,
    /// Around steps of the gain, where a tile is too coarse: a first channel, and one over the gain in each
    /// channel from there on.
    pub details: Vec<(usize, Vec<f32>)>,
    /// The channels from which a burst was taken out.
    pub bursts: Vec<Range<usize>>,
}

impl RowGain {
    /// Measures a row of `powers`. `by_bin` is one over the bandpass, and `rough` is about one over
    /// the gain of each segment.
    #[inline(always)]
    pub fn of(powers: &[f32], by_bin: &[f32], rough: &[f32], tiles: &Tiles, gamma: Gamma) -> Self {
        let mut gain = Self { of_tiles: vec![], usual: vec![], details: vec![], bursts: vec![] };
        for (segment, &rough) in tiles.of_segments.iter().zip(rough) {
            gain.add_segment(&Row { powers, by_bin, rough, gamma }, &tiles.all[segment.clone()]);
        }
        gain
    }

    /// One over the gain in each channel of a tile, if the tile lies beside a step.
    #[inline(always)]
    pub fn detail(&self, tile: &Range<usize>) -> Option<&[f32]> {
        let count = self.details.partition_point(|detail| detail.0 <= tile.start);
        let (first, all) = self.details[..count].last()?;
        all.get(tile.start - first..tile.end - first)
    }

    #[inline(always)]
    fn add_segment(&mut self, row: &Row, tiles: &[Range<usize>]) {
        let error = (row.gamma.variance / tiles[0].len() as f32).sqrt();
        let mut logs = Vec::with_capacity(tiles.len());
        for tile in tiles {
            prefetch(row.powers.as_ptr().wrapping_add(tile.start + 2 * TILE).cast::<[f32; TILE]>());
            logs.push(libm::logf(row.level(tile.clone(), error)));
        }
        let usual = live_median(&logs, &mut Vec::new());
        let burst = usual + libm::logf(BURST);
        let factor = |log: f32| if log.is_nan() { 0.0 } else { row.rough * libm::expf(-log) };
        let levels = smooth(&logs, error.into());
        let first_tile = self.of_tiles.len();
        self.of_tiles.extend(levels.iter().map(|&log| factor(log)));
        self.usual.resize(self.of_tiles.len(), factor(usual));
        let channels = |run: Range<usize>| tiles[run.start].start..tiles[run.end - 1].end;
        // A burst raises at most a quarter of the segment. Whatever raises more is a change of the receiver's
        // gain.
        let least = usual + LEAST_BURST.max(STEP / 2.0 * error);
        let raised = runs(levels.iter().map(|&log| log >= least), 0);
        for run in raised.into_iter().filter(|run| 4 * run.len() <= tiles.len()) {
            let masked = run.clone().filter(|&tile| levels[tile] >= burst);
            masked.for_each(|tile| self.of_tiles[first_tile + tile] = 0.0);
            self.bursts.push(channels(run));
        }

        let is_beside_step = |tile: usize| {
            let near = &logs[tile.saturating_sub(1)..logs.len().min(tile + 2)];
            near.iter().any(|log| (log - logs[tile]).abs() > STEP * error)
        };
        let (bias, deviation) = row.gamma.of_logarithm();
        for stretch in runs((0..tiles.len()).map(is_beside_step), 0).into_iter().map(channels) {
            let logs =
                Vec::from_iter(row.cells(stretch.clone()).map(|cell| libm::logf(cell) - bias));
            let levels = baseline(&logs, Scatter { deviation, correlation: 0.0 });
            // A peak that is narrower than half a tile is a signal, and no part of the gain.
            let opened = opening(&levels, 1 << (tiles[0].len() / 4).max(1).ilog2());
            let bright = libm::logf(row.gamma.bright());
            let factor_at = |place: usize| {
                let is_peak = levels[place] > opened[place] + 2.0 * deviation;
                let level = if is_peak { opened[place] } else { levels[place] };
                // Noise leaves it open on which side of a step the nearest cells lie.
                let near = &opened[place.saturating_sub(2)..opened.len().min(place + 3)];
                let is_on_step =
                    near.iter().any(|other| (other - opened[place]).abs() > 2.0 * deviation);
                let is_masked = (is_on_step || level >= burst) && logs[place] < level + bright;
                if is_masked { 0.0 } else { factor(level) }
            };
            self.details.push((stretch.start, (0..logs.len()).map(factor_at).collect()));
        }
    }
}

/// One segment of a row.
struct Row<'a> {
    powers: &'a [f32],
    by_bin: &'a [f32],
    rough: f32,
    gamma: Gamma,
}

impl Row<'_> {
    /// Some cells over the bandpass and the rough gain. Masked ones are NaN.
    fn cells(&self, channels: Range<usize>) -> impl Iterator<Item = f32> {
        let pairs = self.powers[channels.clone()].iter().zip(&self.by_bin[channels]);
        let cells = pairs.map(|(power, by_bin)| power * by_bin * self.rough);
        cells.map(|cell| if is_recorded(cell) { cell } else { f32::NAN })
    }

    /// The mean of the noise in a tile, or NaN if too few of its cells are live to tell.
    #[inline(always)]
    fn level(&self, tile: Range<usize>, error: f32) -> f32 {
        let (rough, clip) = (self.rough, self.gamma.clip());
        let [total, kept, live] = sums(
            &self.powers[tile.clone()],
            &self.by_bin[tile.clone()],
            #[inline(always)]
            |power, by_bin| {
                let cell = power * by_bin * rough;
                let is_live = cell >= f32::MIN_POSITIVE;
                let is_kept = is_live & (cell < clip);
                let count = |is: bool| if is { 1.0 } else { 0.0 };
                [if is_kept { cell } else { 0.0 }, count(is_kept), count(is_live)]
            },
        );
        if live < tile.len().min(128) as f32 / 8.0 {
            return f32::NAN;
        }
        let mean = total / kept;
        if (mean - 1.0).abs() < DEPARTURE * error && live - kept < MOST_CLIPPED * live {
            return mean;
        }
        live_median(&Vec::from_iter(self.cells(tile)), &mut Vec::new()) / self.gamma.quantile(0.0)
    }
}
