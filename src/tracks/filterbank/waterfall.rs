//! The cleaned cells of a filterbank, and the sums along paths through them.

use std::ops::Range;

use super::spread::Spread;
use crate::compute::reused::Reused;
use crate::compute::simd::{MOST_LANES, Tier};
use crate::math::Span;
use crate::recording::Powers;
use crate::rfi::noise::{Channels, Hump, MASKED, Noise, weight};
use crate::tracks::path::Path;
use crate::tracks::plan::Stage;
use crate::tracks::scan::{self, Batch, DataKind, Extent, Scan, TimeBins, Weight};
use crate::tracks::screen::Cells;

/// Rows are added in groups until there are no more than this, which bounds the lines of the Taylor tree.
const MOST_ROWS: usize = 1024;
/// The channels that are added up together, which take 8 kB.
const TILE_CHANNELS: usize = 2048;
/// In fewer channels the noise cannot be measured.
const FEWEST_CHANNELS: usize = 8;
/// Channels whose cells vary more than the usual ones, by this many standard errors, are scaled down.
const RESTLESS_ERRORS: f64 = 6.0;

/// Powers whose noise has a mean of 1. A masked cell holds [`MASKED`], and has a [`weight`] of 0.
pub struct Waterfall {
    extent: Extent,
    tier: Tier,
    pub channels: usize,
    values: Reused<f32>,
    spread: Spread,
    /// The channels that hold no noise, or from which a burst was taken out in some row.
    pub blanked_hz: Vec<Span>,
    /// The share of the band that holds noise.
    pub band_share: f64,
    /// The share of the rows that hold noise.
    pub row_share: f64,
    /// The lines that were flattened along with the bandpass.
    pub wide_lines: Vec<WideLine>,
}

/// A hump of the bandpass, as it was before the cells were flattened.
pub struct WideLine {
    /// The channels above half its height.
    pub channels: Range<usize>,
    /// Its mean power in those, over that of the noise.
    pub rise: f64,
    pub rows: Vec<Centroid>,
}

/// A line's power in one row, in units of one channel's noise, and its mean channel.
pub struct Centroid {
    pub energy: f64,
    pub middle: f64,
}

impl Waterfall {
    /// Cleans powers for tracks of up to some drift. Powers that hold no noise give `None`.
    pub fn new(powers: &Powers, max_drift_hz_per_s: f64, tier: Tier) -> Option<Self> {
        let &Powers { channel_hz, channels, coarse, .. } = powers;
        if channels < FEWEST_CHANNELS || powers.values.len() < channels {
            return None;
        }
        let together = (powers.values.len() / channels).div_ceil(MOST_ROWS);
        let row_s = powers.row_s * together as f64;
        let raw = (together == 1).then_some(&powers.values[..]);
        let mut values =
            raw.map_or_else(|| row_means(powers, together), |raw| Reused::new(raw.len()));
        let rows = values.len() / channels;
        let smear = (max_drift_hz_per_s * row_s / channel_hz).min(channels as f64);
        let layout = Channels { count: channels, coarse, smear: smear as usize };
        let noise = Noise::flatten(raw, &mut values, layout, tier);
        let terms = noise.variance.recip();
        if !(1e-3..1e12).contains(&terms) {
            return None;
        }
        calm_restless_channels(&mut values, channels, &noise);
        let extent = Extent {
            time_bins: rows,
            time_bin_s: row_s,
            band_hz: channels as f64 * channel_hz,
            kind: DataKind::Powers { channel_hz, terms, correlation: noise.correlation.max(0.0) },
        };

        let mut is_blanked = Vec::from_iter(noise.silent_bins());
        noise.bursts().for_each(|burst| is_blanked[burst.clone()].fill(true));
        let lowest_hz = (channel_hz - extent.band_hz) / 2.0;
        let live_tiles = noise.tile_variances.iter().filter(|(_, variance)| !variance.is_nan());
        let live_rows =
            values.chunks(channels).filter(|row| row.iter().any(|&cell| cell != MASKED));
        let wide_line = |hump| WideLine::new(hump, powers, together, &noise);
        Some(Self {
            spread: Spread::measure(&values, &extent, smear * rows as f64, tier),
            blanked_hz: scan::marked_hz(is_blanked.into_iter(), lowest_hz, channel_hz),
            band_share: live_tiles.count() as f64 / noise.tile_variances.len() as f64,
            row_share: live_rows.count() as f64 / rows as f64,
            wide_lines: noise.humps.iter().map(wide_line).collect(),
            extent,
            tier,
            channels,
            values,
        })
    }

    pub fn channel_hz(&self) -> f64 {
        self.extent.bin_hz(&self.extent.all())
    }

    /// The frequency in the middle of a channel, whose number need not be whole.
    pub fn offset_hz(&self, channel: f64) -> f64 {
        (channel + 0.5 - self.channels as f64 / 2.0) * self.channel_hz()
    }

    /// The channels of the band that hold some of these frequencies.
    pub fn channels_in(&self, offsets_hz: Span) -> Range<usize> {
        let inside = |channel: i64| channel.clamp(0, self.channels as i64) as usize;
        inside(self.channel(offsets_hz.low))..inside(self.channel(offsets_hz.high) + 1)
    }

    /// By how much the variance of the sums along boxcars of some drift and width exceeds that of
    /// independent cells.
    pub fn red_noise_factor(&self, drift_hz_per_s: f64, channels: usize) -> f64 {
        let moved_hz = drift_hz_per_s * self.extent.span_s(&self.extent.all());
        self.spread.factor(moved_hz / self.channel_hz(), channels)
    }

    /// The channel that holds a frequency, which may lie outside the band.
    #[inline(always)]
    fn channel(&self, offset_hz: f64) -> i64 {
        (offset_hz / self.channel_hz() + self.channels as f64 / 2.0).floor() as i32 as i64
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.channels..][..self.channels]
    }

    /// Calls `look` with the cells of some tracks masked, and then puts those cells back. Each track is a
    /// path, its rows and its reach to each side.
    pub fn without<T>(
        &mut self,
        tracks: &[(Path, TimeBins, f64)],
        look: impl FnOnce(&Self) -> T,
    ) -> T {
        let mut saved = Vec::new();
        for (path, rows, reach_hz) in tracks {
            for row in rows.clone() {
                let middle_hz = path.at(self.extent.time_s(row as f64));
                let cells = self
                    .channels_in(Span::around(middle_hz, *reach_hz))
                    .map(|channel| row * self.channels + channel);
                saved.extend(
                    cells.map(|cell| (cell, std::mem::replace(&mut self.values[cell], MASKED))),
                );
            }
        }
        let seen = look(self);
        saved.into_iter().rev().for_each(|(cell, value)| self.values[cell] = value);
        seen
    }

    /// Sets `sums` to the power above the noise along a path, and along the parallel paths one channel apart.
    /// The sum with the index `reach` is that of the path itself.
    #[inline(always)]
    fn sum_along(&self, path: Path, rows: &TimeBins, reach: usize, sums: &mut [Batch]) {
        sums.fill(Batch::default());
        let mut firsts = [0; MOST_LANES];
        for top in rows.clone().step_by(MOST_LANES) {
            for (row, first) in (top as i32..).zip(&mut firsts) {
                *first = self.channel(path.at(self.extent.time_s(row.into()))) - reach as i64;
            }
            for (row, &first) in (top..rows.end).zip(&firsts) {
                let cells = &self.row(row)[(first.max(0) as usize).min(self.channels)..];
                if first >= 0 && cells.len() >= sums.len() * MOST_LANES {
                    for (sums, cells) in sums.iter_mut().zip(cells.as_chunks::<MOST_LANES>().0) {
                        *sums = std::array::from_fn(|lane| sums[lane] + (cells[lane] - 1.0));
                    }
                } else {
                    // Outside the band there is noise at its mean.
                    let inside = sums.as_flattened_mut().iter_mut().skip((-first).max(0) as usize);
                    inside.zip(cells).for_each(|(sum, cell)| *sum += cell - 1.0);
                }
            }
        }
    }

    /// Sets the cells of a stage: the means of bins of several channels, which overlap by half.
    pub fn fill(&self, stage: &Stage, cells: &mut Cells) {
        let width = (stage.bin_hz / self.channel_hz()).round() as usize;
        let rows = stage.rows * stage.windows;
        let quantiser = stage.quantiser;
        // The halves of bins are added up a tile at a time, which stays in a core's nearest cache.
        let (half, tile) = ((width / 2).max(1), TILE_CHANNELS.max(width));
        let mut halves = vec![0.0; self.channels / half];
        let [mut pairs, mut spare] = [0; 2].map(|_| vec![0.0; tile / 2]);
        let values = cells.lay_out(rows, stage.cells, 1);
        self.tier.vectorise(
            #[inline(always)]
            || {
                for (row, cells) in values.chunks_mut(stage.cells).enumerate() {
                    let tiles = self.row(row).chunks(tile).zip(halves.chunks_mut(tile / half));
                    for (mut sums, halves) in tiles.filter(|_| half > 1) {
                        for _ in 0..half.ilog2() {
                            let count = sums.len() / 2;
                            for (sum, [a, b]) in spare.iter_mut().zip(sums.as_chunks().0) {
                                *sum = a + b;
                            }
                            std::mem::swap(&mut pairs, &mut spare);
                            sums = &pairs[..count];
                        }
                        halves.copy_from_slice(sums);
                    }
                    let sums = if half > 1 { &halves } else { self.row(row) };
                    // A bin of one channel is added to itself.
                    let others = &sums[usize::from(width > 1)..];
                    let share = (width.max(2) as f32).recip();
                    cells[stage.cells - 1] = 0;
                    for ((cell, a), b) in cells.iter_mut().zip(sums).zip(others) {
                        let scaled = ((a + b) * share - quantiser.floor) * quantiser.scale;
                        *cell = quantiser.round(if scaled > 0.0 { scaled } else { 0.0 });
                    }
                }
            },
        );
    }
}

impl Scan for Waterfall {
    fn extent(&self) -> &Extent {
        &self.extent
    }

    fn tier(&self) -> Tier {
        self.tier
    }

    fn spectra(
        &self,
        path: Path,
        time_bins: &TimeBins,
        reach_hz: f64,
        trials: &[Path],
        take: &mut dyn FnMut(&[Batch]),
    ) {
        let reach = ((reach_hz / self.channel_hz()).ceil() as usize).min(self.channels);
        let mut spectra = vec![Batch::default(); 2 * reach + 1];
        let mut sums = vec![Batch::default(); spectra.len().div_ceil(MOST_LANES)];
        for trials in trials.chunks(MOST_LANES) {
            for lane in 0..MOST_LANES {
                if let Some(&trial) = trials.get(lane) {
                    self.tier.vectorise(
                        #[inline(always)]
                        || self.sum_along(path.plus(trial), time_bins, reach, &mut sums),
                    );
                }
                for (batch, sum) in spectra.iter_mut().zip(sums.as_flattened()) {
                    batch[lane] = 1.0 + sum / time_bins.len() as f32;
                }
            }
            take(&spectra);
        }
    }

    fn weight(&self, path: Path, time_bins: &TimeBins, bins: usize) -> Weight {
        let reach_hz = (bins - 1) as f64 / 2.0 * self.channel_hz();
        let live_in = |row: usize| {
            let middle_hz = path.at(self.extent.time_s(row as f64));
            let cells = &self.row(row)[self.channels_in(Span::around(middle_hz, reach_hz))];
            cells.iter().filter(|&&cell| weight(cell) > 0.0).count().min(bins)
        };
        let live = time_bins.clone().map(live_in).sum::<usize>();
        Weight {
            live_share: live as f64 / (time_bins.len() * bins) as f64,
            red_noise_factor: self.red_noise_factor(path.drift_hz_per_s, bins),
        }
    }

    fn blank(&mut self, path: Path, time_bins: &TimeBins, reach_hz: f64) -> f64 {
        for row in time_bins.clone() {
            let middle_hz = path.at(self.extent.time_s(row as f64));
            let channels = self.channels_in(Span::around(middle_hz, reach_hz));
            self.values[row * self.channels..][channels].fill(MASKED);
        }
        reach_hz
    }
}

/// The mean of each group of rows. A cell is masked, as zero, if most of its group is.
fn row_means(powers: &Powers, together: usize) -> Reused<f32> {
    let channels = powers.channels;
    let mut means = Reused::new(powers.values.len() / channels / together * channels);
    means.fill(0.0);
    for (means, rows) in means.chunks_mut(channels).zip(powers.values.chunks(together * channels)) {
        let mut counts = vec![0.0; channels];
        for row in rows.chunks(channels) {
            for ((sum, count), &power) in means.iter_mut().zip(&mut counts).zip(row) {
                *sum += power;
                *count += if power > 0.0 { 1.0 } else { 0.0 };
            }
        }
        for (mean, count) in means.iter_mut().zip(counts) {
            *mean = if 2.0 * count > together as f32 { *mean / count } else { 0.0 };
        }
    }
    means
}

/// Scales the cells towards their mean wherever they vary more than noise does elsewhere, as under
/// RFI that flickers, or where a pipeline subtracted the bandpass instead of dividing by it.
fn calm_restless_channels(cells: &mut [f32], channels: usize, noise: &Noise) {
    let rows = cells.len() / channels;
    for (tile, variance) in &noise.tile_variances {
        // The variance of n cells of a gamma distribution errs by √((2 + 6σ²) / n), and the median
        // over the rows by a quarter more.
        let error = 1.25 * ((2.0 + 6.0 * noise.variance) / (rows * tile.len()) as f64).sqrt();
        let ratio = f64::from(*variance) / noise.variance;
        if ratio > 1.0 + RESTLESS_ERRORS * error {
            let factor = ratio.sqrt().recip() as f32;
            let cells = cells.chunks_mut(channels).flat_map(|row| &mut row[tile.clone()]);
            cells.for_each(|cell| *cell = 1.0 + (*cell - 1.0) * factor);
        }
    }
}

impl WideLine {
    fn new(hump: &Hump, powers: &Powers, together: usize, noise: &Noise) -> Self {
        let Hump { core, rise, .. } = hump;
        let near =
            core.start.saturating_sub(core.len())..powers.channels.min(core.end + core.len());
        let centroid = |(row, group): (usize, &[f32])| {
            let (mut energy, mut moment) = (0.0, 0.0);
            for channel in near.clone() {
                let factor = noise.floor_factor(row, channel);
                let cells =
                    group.chunks(powers.channels).map(|spectrum| spectrum[channel] * factor);
                let rises = cells.filter(|&cell| cell > 0.0).map(|cell| f64::from(cell) - 1.0);
                let rise = rises.sum::<f64>() / together as f64;
                energy += rise;
                moment += rise * channel as f64;
            }
            Centroid { energy, middle: moment / energy }
        };
        let groups = powers.values.chunks_exact(together * powers.channels);
        Self {
            channels: core.clone(),
            rise: f64::from(*rise),
            rows: groups.enumerate().map(centroid).collect(),
        }
    }
}
