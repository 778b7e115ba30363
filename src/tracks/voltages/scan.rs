//! Taking spectra along a path through the sub-bands, and replacing a signal in them with noise.

use super::bands::Bands;
use super::mix;
use crate::compute::fft::hann;
use crate::compute::simd::Tier;
use crate::math::{Complex32, wrap};
use crate::tracks::path::Path;
use crate::tracks::scan::{Batch, Extent, Scan, TimeBins};

/// The main lobe of a Hann window reaches this many bins to each side of a tone.
const LOBE_BINS: f64 = 2.0;

/// A frame of one sub-band, and the bins of it that a signal fills.
struct Patch {
    band: usize,
    /// Frame i is centred on time bin i·len/2.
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
        time_bins: &TimeBins,
        reach_hz: f64,
        trials: &[Path],
        take: &mut dyn FnMut(&[Batch]),
    ) {
        self.tier.run(mix::Spectra { bands: self, path, time_bins, reach_hz, trials, take });
    }

    fn blank(&mut self, path: Path, time_bins: &TimeBins, reach_hz: f64) -> f64 {
        let len = self.frame_len;
        let frame_s = len as f64 * self.extent.time_bin_s;
        let mut patches = Vec::new();
        for frame in 2 * time_bins.start / len..=(2 * time_bins.end).div_ceil(len) {
            let time_s = frame as f64 * frame_s / 2.0;
            let sweep_hz = path.drift_at(time_s).abs() * frame_s;
            let reach_bins = (reach_hz + sweep_hz / 2.0) * frame_s + LOBE_BINS;
            let frequency = path.at(time_s) * self.extent.time_bin_s;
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
        let window = hann(len);
        let places = |patch: &Patch| {
            let time_bins = (0..len).map(|n| (n + patch.frame * len / 2).wrapping_sub(len / 2));
            let start = self.start(polarisation, patch.band);
            Vec::from_iter(
                time_bins
                    .map(|time_bin| (time_bin < self.extent.time_bins).then(|| start + time_bin)),
            )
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
