//! Flattening a wide band, and putting noise in the place of its carriers and its empty edges.

use rayon::prelude::*;

use super::bandpass::Bandpass;
use crate::compute::fft::{Floats, Planar, Spectrogram};
use crate::compute::pages;
use crate::compute::simd::Tier;
use crate::math::random::Random;
use crate::math::{self, Complex32};

/// The bins of a block's transform in one bin of the spectrum.
const FINENESS: usize = 32;

/// The sums into which the frames go by turns.
const SUMS: usize = 16;

/// The mean spectrum of a stream, in the order of a [`Planar`] transform.
pub struct Spectrum {
    /// Scaled so that white noise of power 1 gives 1.
    powers: Vec<f32>,
    /// The bandpass under the powers, which leaves the carriers out.
    pub floor: Vec<f32>,
    /// The bins that hold a carrier, or next to nothing.
    pub dead: Vec<bool>,
}

impl Spectrum {
    /// The fewest samples that can be measured.
    pub const LEAST_SAMPLES: usize = 2048;
    /// The most samples to either side that a whitened sample depends on.
    pub const REACH: usize = 2048;

    /// Averages Hann spectra. `kept_share` of the samples have not been set to zero.
    pub fn measure(samples: &[Complex32], kept_share: f64) -> Self {
        // About a thousand spectra, but in fewer than 128 bins a bright pulse would linger in each.
        let fewest_bins = (samples.len() / 256).clamp(32, 128);
        let bins: usize = 1 << (samples.len() / 1024).clamp(fewest_bins, 1024).ilog2();
        let spectrogram = Spectrogram::new(samples, bins);
        let batches = samples.len() / (SUMS * bins);
        // The odd frames do not overlap.
        let sum_of = |first: usize| {
            let frames = (first * SUMS..batches.min(first + 64) * SUMS).map(|row| 2 * row + 1);
            let mut sums = vec![0.0; SUMS * bins];
            for (row, powers) in spectrogram.power_spectra(frames).enumerate() {
                sums[row % SUMS * bins..]
                    .iter_mut()
                    .zip(powers)
                    .for_each(|(sum, power)| *sum += power);
            }
            sums
        };
        let sums: Vec<_> = (0..batches).into_par_iter().step_by(64).map(sum_of).collect();
        let scale = (batches * SUMS) as f64 * kept_share;
        // Every 16th frame goes into the same sum. A bright pulse crosses a bin in a frame or two,
        // so it is left out with the sums that noise cannot explain.
        let limit = 1.0 + 12.0 / (batches as f32).sqrt();
        let mean = |bin: usize| {
            let sum = |frame| sums.iter().map(|sums| sums[frame * bins + bin]).sum();
            let sums: [f32; SUMS] = std::array::from_fn(sum);
            let usual = math::median(&mut sums.clone());
            let kept = sums.map(|sum| if sum > limit * usual { usual } else { sum });
            f64::from(math::sum(&kept)) / scale
        };
        // The spectrogram's transform has the other sign.
        let powers = Vec::from_iter((0..bins).map(|bin| mean((bins - bin) % bins) as f32));

        let around = |bin: usize| (bin + bins - 1..=bin + bins + 1).map(|near| near % bins);
        let floor = Bandpass::under(powers.clone()).in_bins(bins);
        let least = math::median(&mut powers.clone()) / 20.0;
        let is_dead =
            |bin: usize| powers[bin] <= least || around(bin).any(|b| powers[b] > 2.0 * floor[b]);
        Self { dead: (0..bins).map(is_dead).collect(), powers, floor }
    }

    /// The samples with a flat spectrum of power 1, and noise from `seed` in the dead bins.
    pub fn whiten(&self, samples: &[Complex32], seed: u64, tier: Tier) -> Vec<Complex32> {
        let bins = self.powers.len();
        let len = FINENESS * bins;
        let margin = 2 * bins;
        let hop = len - 2 * margin;
        let between = |value: &dyn Fn(usize) -> f32, k: usize| {
            let [before, after] = [k / FINENESS, (k / FINENESS + 1) % bins]
                .map(|bin| if self.dead[bin] { 0.0 } else { value(bin) });
            before + (after - before) * (k % FINENESS) as f32 / FINENESS as f32
        };
        // The noise is added to the spectrum, and must pass the same factors: so these are 1 there.
        let mut factors = Floats::zeros(2 * len);
        let mut patches = Vec::new();
        for k in 0..len {
            let live = between(&|_| 1.0, k);
            let gain = between(&|bin| self.powers[bin].sqrt().recip(), k) / len as f32;
            factors[k] = if live < 1.0 { 1.0 } else { gain };
            if live < 1.0 {
                patches.push((k, gain, ((1.0 - live * live) / len as f32).sqrt()));
            }
        }

        let fft = Planar::new(len, tier);
        let mut white = pages::zeros(samples.len());
        let buffers = || [Floats::zeros(2 * len), Floats::zeros(2 * len)];
        white.par_chunks_mut(hop).enumerate().for_each_init(buffers, |buffers, (block, white)| {
            let [planar, spectrum] = buffers.each_mut().map(|buffer| &mut buffer[..]);
            let first = (block * hop) as i64 - margin as i64;
            to_planar(samples, first, planar, tier, |_| Complex32::ZERO);
            fft.forward(planar, spectrum);
            let mut random = Random::new(Random::new(seed ^ block as u64).bits());
            for &(k, gain, amplitude) in &patches {
                let noise = random.noise() * amplitude;
                spectrum[k] = spectrum[k] * gain + noise.re;
                spectrum[len + k] = spectrum[len + k] * gain + noise.im;
            }
            fft.inverse(spectrum, &factors, planar);
            for ((z, &re), &im) in
                white.iter_mut().zip(&planar[margin..]).zip(&planar[len + margin..])
            {
                *z = Complex32::new(re, im);
            }
        });
        white
    }
}

/// Fills a planar array with the samples from `first` on, and with `beyond(place)` past their ends.
pub fn to_planar(
    samples: &[Complex32],
    first: i64,
    planar: &mut [f32],
    tier: Tier,
    beyond: impl Fn(i64) -> Complex32,
) {
    let (re, im) = planar.split_at_mut(planar.len() / 2);
    let [start, end] =
        [0, samples.len() as i64].map(|at| (at - first).clamp(0, re.len() as i64) as usize);
    for i in (0..start).chain(end..re.len()) {
        Complex32 { re: re[i], im: im[i] } = beyond(first + i as i64);
    }
    let held = &samples[first.clamp(0, samples.len() as i64) as usize..];
    tier.vectorise(
        #[inline(always)]
        || {
            for ((re, im), z) in re[start..end].iter_mut().zip(&mut im[start..end]).zip(held) {
                Complex32 { re: *re, im: *im } = *z;
            }
        },
    );
}
