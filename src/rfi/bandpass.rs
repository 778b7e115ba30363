//! The power of the noise at each frequency of some voltages.

use super::baseline::{Scatter, baseline, opening};
use crate::compute::fft::{Spectrogram, Transform};
use crate::math::{self, Complex32};

/// The spans of time whose median is taken, so that bursts do not count.
const SPANS: usize = 15;
/// A bin this far above its neighbours is a narrow hump of noise, and keeps its own level.
const HUMP: f32 = 1.5;

/// A hump raises the logarithm of the smooth curve by more than this, which its noise does not.
const LEAST_RISE: f32 = 0.1;

/// A bright tone raises the smooth curve over two blocks of 16 bins to either side.
const HUMP_REACH: usize = 32;

/// The noise's power at each frequency, in FFT order: from the middle of the band up, and then from its lower
/// edge.
pub struct Bandpass {
    /// Each bin's usual power, tones included.
    usual: Vec<f32>,
    /// The smooth curve under those powers.
    smooth: Vec<f32>,
    /// That curve without its humps, so that not even the skirts of a bright tone raise it.
    broad: Vec<f32>,
}

impl Bandpass {
    pub fn of(samples: &[Complex32]) -> Self {
        let len = 1 << (samples.len() / 256).min(1024).ilog2();
        let spectrogram = Spectrogram::new(samples, len);
        let per_span = (spectrogram.frames() - 2) / SPANS;
        let mut means = vec![[0.0; SPANS]; len];
        for (frame, powers) in spectrogram.power_spectra(1..=SPANS * per_span).enumerate() {
            for (spans, power) in means.iter_mut().zip(powers) {
                spans[frame / per_span] += power / per_span as f32;
            }
        }
        Self::under(means.iter_mut().map(|spans| math::median(spans)).collect())
    }

    /// The bandpass under a spectrum, given the usual power of each bin.
    pub fn under(mut usual: Vec<f32>) -> Self {
        let len = usual.len();
        // Further down lies only rounding error.
        let least = (1e-10 * math::largest(&usual)).max(f32::MIN_POSITIVE);
        usual.iter_mut().for_each(|power| *power = power.max(least));

        // The band's edges lie in the middle of a transform's order, and the curve may break there.
        let mut logs = Vec::from_iter(usual.iter().map(|&power| libm::logf(power)));
        logs.rotate_left(len / 2);
        let smooth = baseline(&logs, Scatter::of(&logs));
        // The opening rests on the lowest of the curve's noise, so it counts only under a real hump.
        let opened = opening(&smooth, (len / 8).min(HUMP_REACH));
        let broad = smooth
            .iter()
            .zip(opened)
            .map(|(&own, under)| if own > under + LEAST_RISE { under } else { own });
        let levels = |logs: Vec<f32>| {
            let mut levels = Vec::from_iter(logs.into_iter().map(libm::expf));
            levels.rotate_right(len / 2);
            levels
        };
        Self { broad: levels(broad.collect()), smooth: levels(smooth), usual }
    }

    /// The noise under any tones, `turns` of the band above its middle.
    pub fn at(&self, turns: f64) -> f32 {
        interpolate(&self.broad, turns)
    }

    /// The noise under any tones, in each bin of a spectrum.
    pub fn in_bins(&self, len: usize) -> Vec<f32> {
        (0..len).map(|bin| self.at(bin as f64 / len as f64)).collect()
    }

    /// Brings the noise to a power of 1 at every frequency.
    pub fn whiten(&self, samples: &mut [Complex32]) {
        let count = samples.len();
        let gain = |(&usual, near): (&f32, f32)| {
            (if usual > HUMP * near { usual } else { near }).sqrt().recip() / count as f32
        };
        let gains = Vec::from_iter(self.usual.iter().zip(self.smooth.iter().copied()).map(gain));
        let step = count / gains.len();
        let transform = Transform::of(count);
        transform.to_bins(samples);
        for (index, bins) in samples.chunks_mut(step).enumerate() {
            let (from, to) = (gains[index], gains[(index + 1) % gains.len()]);
            let slope = (to - from) / step as f32;
            bins.iter_mut().zip(0..).for_each(|(bin, n)| *bin *= from + slope * n as f32);
        }
        transform.to_samples(samples);
    }
}

fn interpolate(levels: &[f32], turns: f64) -> f32 {
    let place = turns.rem_euclid(1.0) * levels.len() as f64;
    let [from, to] = [0, 1].map(|next| levels[(place as usize + next) % levels.len()]);
    from + (to - from) * place.fract() as f32
}
