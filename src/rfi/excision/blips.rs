//! Masking brief signals in a few neighbouring channels.
//!
//! At any one moment a dispersed pulse lights only a few channels too. But it has just left the channels
//! above, and is about to reach those below, while a blip leaves both dark.

use std::ops::Range;

use rayon::prelude::*;

use super::channels::{LEVEL, Statistics};
use super::series::{runs, widened};
use crate::math;

/// With fewer channels, a burst from the sky in an eighth of the band would look like a blip.
const FEWEST_CHANNELS: usize = 32;
/// The least S/N of a blip in its channel. A fainter one adds under 1.3 to the S/N of 32 channels.
const LEAST_SNR: f32 = 7.0;
/// The channels to each side with which one is compared. Under half of them may share its blip.
const NEIGHBOURS: usize = 4;
/// How many times brighter than its neighbours' median a blip is. If scintillation gives a pulse an independent,
/// exponential brightness in each channel, 2⁻⁸ of the channels pass this, and they hold under 3% of the pulse.
const CONTRAST: f32 = 8.0;

/// The samples to mask in each channel. `delays` are those of the channels at the highest DM, in samples.
pub fn find(all: &mut [Option<Statistics>], delays: &[f64], len: usize) -> Vec<Vec<Range<usize>>> {
    let mut masks = vec![Vec::new(); all.len()];
    if all.iter().flatten().count() < FEWEST_CHANNELS {
        return masks;
    }
    for coarse in 0..2 {
        let level = LEVEL * (coarse as u32 + 1);
        let mut deviations = Vec::from_iter(all.iter().flatten().map(|own| own.deviation(coarse)));
        let scale =
            Scale { all, delays, coarse, level, unit: math::median(&mut deviations).max(1.0) };
        let blips: Vec<_> =
            (0..all.len()).into_par_iter().map(|channel| scale.blips(channel)).collect();
        for ((own, mask), blips) in all.iter_mut().zip(&mut masks).zip(blips) {
            for bins in blips {
                mask.push(bins.start << level..(bins.end << level).min(len));
                // What is masked no longer counts in the coarser series.
                if let Some(Statistics { coarse: [once, twice], .. }) =
                    own.as_mut().filter(|_| coarse == 0)
                {
                    for bin in bins.filter(|bin| bin >> LEVEL < once.len() >> LEVEL) {
                        twice[bin >> LEVEL] -= once[bin] / ((1 << LEVEL) as f32).sqrt();
                    }
                }
            }
        }
    }
    masks
}

/// One of the coarse series of every channel.
struct Scale<'a> {
    all: &'a [Option<Statistics>],
    delays: &'a [f64],
    coarse: usize,
    /// A bin is 2^`level` samples.
    level: u32,
    /// The deviation of its noise.
    unit: f32,
}

impl Scale<'_> {
    fn series(&self, channel: usize) -> Option<&[f32]> {
        Some(&self.all.get(channel)?.as_ref()?.coarse[self.coarse])
    }

    /// The bins of a channel's blips, each with a bin to either side.
    fn blips(&self, channel: usize) -> Vec<Range<usize>> {
        let least = LEAST_SNR * self.unit;
        let Some(series) = self.series(channel).filter(|series| math::largest(series) > least)
        else {
            return Vec::new();
        };
        let mut blips = runs(series.len(), |bin| series[bin] > least);
        blips.retain(|bins| {
            math::largest(&series[bins.clone()]) > CONTRAST * self.beside(channel, bins)
        });
        blips.iter().map(|bins| widened(bins, 1, series.len())).collect()
    }

    /// The median over a channel's neighbours of the most that they rise above noise, in the time in
    /// which a pulse that crosses `bins` could cross them.
    fn beside(&self, channel: usize, bins: &Range<usize>) -> f32 {
        // However fine the channels are, a transmitter may fill 1/64 of the band.
        let stride = self.all.len().div_ceil(64 * NEIGHBOURS);
        let distances = (1..=NEIGHBOURS).map(|step| step * stride);
        let others =
            distances.flat_map(|distance| [channel.wrapping_sub(distance), channel + distance]);
        let rise = |other: usize| {
            let series = self.series(other)?;
            let delay = (self.delays[other] - self.delays[channel]).abs() as usize >> self.level;
            let near = &series[widened(bins, delay + 1, series.len())];
            // The highest of n values of noise is seldom over √(2 ln n).
            Some(math::largest(near) - self.unit * (2.0 * libm::logf(near.len() as f32)).sqrt())
        };
        let mut rises = Vec::from_iter(others.filter_map(rise));
        if rises.is_empty() { f32::INFINITY } else { math::median(&mut rises) }
    }
}
