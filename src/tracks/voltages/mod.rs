//! Voltages as a scan: narrow, overlapping sub-bands of white noise.
//!
//! A long spectrum of the whole band is then many short transforms, which stay in the cache, and
//! following a path touches only the sub-band that it is in.

mod carriers;
mod mix;
mod prepare;
mod spectrogram;
mod subtract;
mod synthesis;

use std::sync::OnceLock;

use super::path::Path;
use super::scan::{Batch, Extent, Scan, Ticks};
use crate::compute::fft::Strip;
use crate::compute::pages::Pages;
use crate::compute::simd::Tier;
use crate::math::random::Random;
use crate::math::{Complex32, wrap};

pub use mix::{RUN, Sizes};
pub use prepare::{Prepared, prepare};

/// A tone fills this many bins to each side of it in a frame under a Hann window.
const LOBE_BINS: f64 = 2.0;

/// Sub-bands whose middles lie three quarters of their width apart, from the lowest frequency up.
///
/// The band is a circle, so the highest reaches round to the lowest. Their noise has a power of 1,
/// and all their mixers had the phase 0 at the first sample.
pub struct Bands {
    pub extent: Extent,
    tier: Tier,
    pub polarisations: usize,
    pub count: usize,
    /// The piece's samples for each tick.
    pub decimation: usize,
    /// The ticks in a frame in which signals are blanked.
    frame_len: usize,
    /// By polarisation, then sub-band, then tick.
    pub samples: Pages<Complex32>,
    /// The noise that takes the place of what is blanked. A hole would lower the sums through it.
    filling: Random,
    /// The transforms, by the logarithm of their length.
    strips: [OnceLock<Strip>; 32],
}

impl Bands {
    /// Where the samples of one polarisation of one sub-band start.
    #[inline(always)]
    pub fn start(&self, polarisation: usize, band: usize) -> usize {
        (polarisation * self.count + band) * self.extent.ticks
    }

    pub fn strip(&self, len: usize) -> &Strip {
        self.strips[len.ilog2() as usize].get_or_init(|| Strip::new(len))
    }

    /// The frequency in the middle of a sub-band, in turns a tick.
    #[inline(always)]
    fn middle(&self, band: usize) -> f64 {
        (band as f64 + 0.5) * 0.75 - self.decimation as f64 / 2.0
    }

    /// The sub-band whose middle is nearest to a frequency in turns a tick.
    #[inline(always)]
    fn band_of(&self, frequency: f64) -> usize {
        let around = frequency / self.decimation as f64 + 0.5;
        let above_lowest = (around - around.floor()) * self.decimation as f64;
        ((above_lowest / 0.75) as usize).min(self.count - 1)
    }
}

/// A frame of one sub-band, and the bins of it that a signal fills.
struct Patch {
    band: usize,
    /// Frame i is centred on tick i·len/2.
    frame: usize,
    middle_bin: f64,
    reach_bins: f64,
}

impl Scan for Bands {
    fn extent(&self) -> &Extent {
        &self.extent
    }

    fn tier(&self) -> Tier {
        self.tier
    }

    fn spectra(
        &self,
        path: Path,
        ticks: &Ticks,
        reach_hz: f64,
        trials: &[Path],
        take: &mut dyn FnMut(&[Batch]),
    ) {
        self.tier.run(mix::Spectra { bands: self, path, ticks, reach_hz, trials, take });
    }

    fn blank(&mut self, path: Path, ticks: &Ticks, reach_hz: f64) -> f64 {
        let len = self.frame_len;
        let frame_s = len as f64 * self.extent.tick_s;
        let mut patches = Vec::new();
        for frame in 2 * ticks.start / len..=(2 * ticks.end).div_ceil(len) {
            let time_s = frame as f64 * frame_s / 2.0;
            let sweep_hz = path.drift_at(time_s).abs() * frame_s;
            let reach_bins = (reach_hz + sweep_hz / 2.0) * frame_s + LOBE_BINS;
            let frequency = path.at(time_s) * self.extent.tick_s;
            let own = self.band_of(frequency);
            for band in
                (0..self.count.min(5)).map(|step| (own + step + 2 * self.count - 2) % self.count)
            {
                let middle_bin =
                    wrap(frequency - self.middle(band), self.decimation as f64) * len as f64;
                if middle_bin.abs() < len as f64 / 2.0 + reach_bins {
                    patches.push(Patch { band, frame, middle_bin, reach_bins });
                }
            }
        }
        for polarisation in 0..self.polarisations {
            self.replace(polarisation, &patches);
        }
        reach_hz + LOBE_BINS / frame_s
    }
}

impl Bands {
    /// Puts noise in the place of some bins.
    fn replace(&mut self, polarisation: usize, patches: &[Patch]) {
        let len = self.frame_len;
        let window = spectrogram::hann(len);
        let places = |patch: &Patch| {
            let ticks = (0..len).map(|n| (n + patch.frame * len / 2).wrapping_sub(len / 2));
            let start = self.start(polarisation, patch.band);
            Vec::from_iter(ticks.map(|tick| (tick < self.extent.ticks).then(|| start + tick)))
        };
        let places = Vec::from_iter(patches.iter().flat_map(places));
        let weighted = |(place, weight): (&Option<usize>, &f32)| {
            place.map_or(Complex32::ZERO, |place| self.samples[place] * weight)
        };
        let mut bins = Vec::from_iter(places.iter().zip(window.iter().cycle()).map(weighted));
        self.strip(len).each(self.tier, &mut bins);

        // The changes are laid out backwards, so that the same transform undoes the first. Two
        // frames cover each sample, and each brings half of the noise.
        let mut changes = vec![Complex32::ZERO; bins.len()];
        let amplitude = (len as f32 / 2.0).sqrt();
        let half = len as i64 / 2;
        for ((patch, bins), changes) in
            patches.iter().zip(bins.chunks(len)).zip(changes.chunks_mut(len))
        {
            let lowest = ((patch.middle_bin - patch.reach_bins).ceil() as i64).max(-half);
            let highest = ((patch.middle_bin + patch.reach_bins).floor() as i64).min(half - 1);
            for bin in lowest..=highest {
                let change = self.filling.noise() * amplitude - bins[bin as usize % len];
                changes[-bin as usize % len] = change / len as f32;
            }
        }
        self.strip(len).each(self.tier, &mut changes);
        for (place, change) in places.into_iter().zip(changes) {
            if let Some(place) = place {
                self.samples[place] += change;
            }
        }
    }
}
