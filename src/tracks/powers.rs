//! A filterbank as a scan.

use super::path::Path;
use super::plan::Stage;
use super::scan::{self, Batch, DataKind, Extent, Scan, TimeBins};
use super::screen::Cells;
use crate::compute::pages::Pages;
use crate::compute::simd::{MOST_LANES, Tier};
use crate::math::Span;
use crate::recording::Powers;
use crate::rfi::Noise;

/// Rows are added in groups until there are no more than this.
const MOST_ROWS: usize = 1024;
/// In fewer channels the noise cannot be measured.
const FEWEST_CHANNELS: usize = 8;

/// Powers whose noise has a mean of 1.
pub struct Waterfall {
    extent: Extent,
    tier: Tier,
    pub channels: usize,
    values: Pages<f32>,
    /// The channels that hold no noise.
    pub blanked_hz: Vec<Span>,
}

impl Waterfall {
    /// Powers that hold no noise give none.
    pub fn new(powers: &Powers, tier: Tier) -> Option<Self> {
        let &Powers { row_s, channel_hz, channels, ref values } = powers;
        if channels < FEWEST_CHANNELS || values.len() < channels {
            return None;
        }
        let together = (values.len() / channels).div_ceil(MOST_ROWS);
        let mut sums = Pages::zeros(values.len() / channels / together * channels);
        for (sums, rows) in sums.chunks_mut(channels).zip(values.chunks(together * channels)) {
            for row in rows.chunks(channels) {
                sums.iter_mut().zip(row).for_each(|(sum, power)| *sum += power);
            }
        }
        let mut values = sums;
        let noise = Noise::flatten(&mut values, channels, tier);
        let terms = noise.variance.recip();
        if !(1e-3..1e12).contains(&terms) {
            return None;
        }
        let extent = Extent {
            time_bins: values.len() / channels,
            time_bin_s: row_s * together as f64,
            band_hz: channels as f64 * channel_hz,
            kind: DataKind::Powers { channel_hz, terms, correlation: noise.correlation.max(0.0) },
        };
        let lowest_hz = (channel_hz - extent.band_hz) / 2.0;
        let blanked_hz = scan::marked_hz(noise.silent_bins(), lowest_hz, channel_hz);
        Some(Self { extent, tier, channels, values, blanked_hz })
    }

    fn channel_hz(&self) -> f64 {
        self.extent.bin_hz(&self.extent.all())
    }

    /// The channel that holds a frequency, which may lie outside the band.
    #[inline(always)]
    fn channel(&self, offset_hz: f64) -> i64 {
        (offset_hz / self.channel_hz() + self.channels as f64 / 2.0).floor() as i32 as i64
    }

    fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.channels..][..self.channels]
    }

    /// Sets the cells of a stage: the means of bins of several channels, which overlap by half.
    pub fn fill(&self, stage: &Stage, cells: &mut Cells) {
        let width = (stage.bin_hz / self.channel_hz()).round() as usize;
        let rows = stage.rows * stage.windows;
        let quantiser = stage.quantiser;
        let mut halves = vec![0.0; self.channels + 1];
        let mut spare = halves.clone();
        let values = cells.lay_out(rows, stage.cells, 1);
        self.tier.vectorise(
            #[inline(always)]
            || {
                for (row, cells) in values.chunks_mut(stage.cells).enumerate() {
                    let mut sums = self.row(row);
                    for _ in 1..width.ilog2() {
                        let count = sums.len() / 2;
                        for (sum, [a, b]) in spare.iter_mut().zip(sums.as_chunks().0) {
                            *sum = a + b;
                        }
                        std::mem::swap(&mut halves, &mut spare);
                        sums = &halves[..count];
                    }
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
        let mut sums = vec![0.0; 2 * reach + 1];
        let mut spectra = vec![Batch::default(); sums.len()];
        for trials in trials.chunks(MOST_LANES) {
            for lane in 0..MOST_LANES {
                if let Some(&trial) = trials.get(lane) {
                    let path = path.plus(trial);
                    sums.fill(0.0);
                    for row in time_bins.clone() {
                        let first =
                            self.channel(path.at(self.extent.time_s(row as f64))) - reach as i64;
                        // Outside the band there is noise at its mean.
                        let sums = sums.iter_mut().skip((-first).max(0) as usize);
                        let powers = self.row(row).iter().skip(first.max(0) as usize);
                        sums.zip(powers).for_each(|(sum, power)| *sum += power - 1.0);
                    }
                }
                for (batch, sum) in spectra.iter_mut().zip(&sums) {
                    batch[lane] = 1.0 + sum / time_bins.len() as f32;
                }
            }
            take(&spectra);
        }
    }

    fn blank(&mut self, path: Path, time_bins: &TimeBins, reach_hz: f64) -> f64 {
        for row in time_bins.clone() {
            let middle_hz = path.at(self.extent.time_s(row as f64));
            let inside = |channel: i64| channel.clamp(0, self.channels as i64) as usize;
            let first = inside(self.channel(middle_hz - reach_hz));
            let end = inside(self.channel(middle_hz + reach_hz) + 1);
            self.values[row * self.channels..][first..end].fill(1.0);
        }
        reach_hz
    }
}
