//! Spectra of half-overlapping frames under a Hann window, which add up to the samples again.

use std::ops::Range;

use super::plain::Transform;
use super::strip::turn;
use crate::math::Complex32;

/// The Hann window sin²(πn/len), whose copies half a length apart add up to 1.
pub fn hann(len: usize) -> Vec<f32> {
    (0..len).map(|n| 0.5 - 0.5 * turn(n, len).re).collect()
}

/// Frame i is centred on sample i·len/2. Bin k lies k/len of the band above its middle, in a work
/// unit's sense, and noise of power 1 has a mean power of 1 in each bin.
pub struct Spectrogram {
    window: Vec<f32>,
    /// Undoes the window's scale and the transforms' gain.
    restoring: f32,
    transform: Transform,
}

impl Spectrogram {
    /// For frames of an even length.
    pub fn new(len: usize) -> Self {
        let scale = (0.375 * len as f32).sqrt().recip();
        Self {
            window: hann(len).into_iter().map(|weight| scale * weight).collect(),
            restoring: (scale * len as f32).recip(),
            transform: Transform::of(len),
        }
    }

    /// The frames that cover so many samples. The first and the last are half empty.
    pub fn frames(&self, sample_count: usize) -> usize {
        2 * sample_count / self.window.len() + 1
    }

    /// The samples that a frame covers, and the place of the first of them in the frame.
    fn cover(&self, frame: usize, sample_count: usize) -> (Range<usize>, usize) {
        let half = self.window.len() / 2;
        let samples = frame.saturating_sub(1) * half..((frame + 1) * half).min(sample_count);
        (samples, if frame == 0 { half } else { 0 })
    }

    /// The bins of one frame.
    pub fn bins(&self, samples: &[Complex32], frame: usize) -> Vec<Complex32> {
        let (covered, lead) = self.cover(frame, samples.len());
        let mut bins = vec![Complex32::ZERO; self.window.len()];
        let weighted = samples[covered].iter().zip(&self.window[lead..]);
        bins[lead..].iter_mut().zip(weighted).for_each(|(bin, (z, weight))| *bin = z * weight);
        self.transform.to_bins(&mut bins);
        bins
    }

    /// The powers of one frame.
    pub fn powers(&self, samples: &[Complex32], frame: usize) -> Vec<f32> {
        self.bins(samples, frame).iter().map(Complex32::norm_sqr).collect()
    }

    /// Adds to `samples` what some bins of a frame stand for.
    pub fn add(&self, mut bins: Vec<Complex32>, frame: usize, samples: &mut [Complex32]) {
        self.transform.to_samples(&mut bins);
        let (covered, lead) = self.cover(frame, samples.len());
        let parts = samples[covered].iter_mut().zip(&bins[lead..]);
        parts.for_each(|(sample, part)| *sample += part * self.restoring);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn the_frames_add_up_to_the_samples_at_both_ends_too() {
        let mut random = Random::new(1);
        let spectrogram = Spectrogram::new(64);
        let samples = Vec::from_iter((0..256).map(|_| random.noise()));
        let mut again = vec![Complex32::ZERO; samples.len()];
        for frame in 0..spectrogram.frames(samples.len()) {
            let bins = spectrogram.bins(&samples, frame);
            spectrogram.add(bins, frame, &mut again);
        }
        assert!(samples.iter().zip(again).all(|(a, b)| (a - b).norm() < 1e-5));
    }
}
