//! The noise of real data, and the radio-frequency interference (RFI) in it.
//!
//! [`noise`] is the model under which spectrograms and filterbanks are searched for tracks, and [`baseline`]
//! is the smooth curve that it and [`Bandpass`] fit. [`transmitter`] takes keyed and modulated RFI out of
//! voltages. [`clean`] then makes a unit's samples look like white noise to MultiBeam: it notches out bright
//! tones, flattens the bandpass, turns lulls up and limits bursts. `excision`, `level`, `radar` and `whiten`
//! serve the search for dispersed pulses.

mod bandpass;
pub mod baseline;
pub mod chain;
pub mod excision;
pub mod level;
mod mirror;
pub mod noise;
mod notch;
pub mod radar;
mod ridge;
mod runs;
pub mod transmitter;
pub mod whiten;

pub use bandpass::Bandpass;
pub use mirror::replace_mirror;
pub use notch::{Course, notch};
pub use ridge::{Lasting, Ridge};

use crate::math::Complex32;

/// The energy of n samples of noise has a standard deviation of √n, and never strays by seven of those.
const SIGMAS: f32 = 7.0;

/// The lengths of the frames in which tones are followed: long ones, with fine bins, for drifts up to 3 Hz/s,
/// and then short ones for drifts up to 200 Hz/s. A short unit gets shorter frames.
pub fn frame_lens(sample_count: usize) -> [usize; 2] {
    let fine = (sample_count / 16).min(8192);
    [fine, fine / 8]
}

/// Leaves noise of power 1, and gives the tones that were taken out. Those that are not `lasting`
/// stay, for the searches to find as bursts and transits.
pub fn clean(
    samples: &mut [Complex32],
    mut bandpass: Bandpass,
    lasting: Lasting,
    seed: u64,
) -> Vec<Ridge> {
    let mut notched = Vec::new();
    for frame_len in frame_lens(samples.len()) {
        let ridges = ridge::find(samples, &bandpass, frame_len, lasting);
        notch(
            samples,
            &bandpass,
            frame_len,
            &Vec::from_iter(ridges.iter().map(Ridge::course)),
            seed ^ frame_len as u64,
        );
        notched.extend(ridges);
    }
    if !notched.is_empty() {
        bandpass = Bandpass::of(samples);
    }
    bandpass.whiten(samples);
    lift(samples);
    limit(samples);
    notched
}

/// Turns up each block that is quieter than noise ever gets, as after a step of the receiver's gain.
/// Pulses and triplets are judged by the mean around them, so plain noise beside a lull would pass.
fn lift(samples: &mut [Complex32]) {
    for len in [256, 2048] {
        let least = len as f32 - SIGMAS * (len as f32).sqrt();
        for block in samples.chunks_exact_mut(len) {
            let energy: f32 = block.iter().map(Complex32::norm_sqr).sum();
            if (f32::EPSILON..least).contains(&energy) {
                let gain = (len as f32 / energy).sqrt();
                block.iter_mut().for_each(|sample| *sample *= gain);
            }
        }
    }
}

/// Turns down each block that is louder than noise ever gets. One click would otherwise be a pulse
/// in every bin and at every period.
fn limit(samples: &mut [Complex32]) {
    for len in [32, 256, 2048] {
        let most = len as f32 + SIGMAS * (len as f32).sqrt();
        for block in samples.chunks_mut(len) {
            let energy: f32 = block.iter().map(Complex32::norm_sqr).sum();
            if energy > most {
                let gain = (most / energy).sqrt();
                block.iter_mut().for_each(|sample| *sample *= gain);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::fft::Spectrogram;
    use crate::math::random::Random;

    const SAMPLES: usize = 1 << 18;

    /// Noise that is 9 dB stronger at one end of the spectrum than at the other, with one tone.
    fn coloured_noise_with(amplitude: f32, turns: impl Fn(f64) -> f64) -> Vec<Complex32> {
        let mut random = Random::new(1);
        let white = Vec::from_iter((0..=SAMPLES).map(|_| random.noise()));
        let tone = |n| Complex32::cis((-std::f64::consts::TAU * turns(n as f64).fract()) as f32);
        (0..SAMPLES).map(|n| white[n] + white[n + 1] * 0.48 + tone(n) * amplitude).collect()
    }

    #[test]
    fn a_wandering_carrier_leaves_white_noise_and_no_hole() {
        let mut samples = coloured_noise_with(100.0, |n| 0.1 * n + 5.0 * (n / 30_000.0).sin());
        let bandpass = Bandpass::of(&samples);
        assert_eq!(clean(&mut samples, bandpass, Lasting::for_all(SAMPLES / 8), 2).len(), 1);

        let spectrogram = Spectrogram::new(&samples, 512);
        let frames = Vec::from_iter(spectrogram.power_spectra(0..spectrogram.frames()));
        assert!(frames.iter().flatten().all(|&power| power < 20.0));
        for bin in 0..512 {
            let mean = frames.iter().map(|powers| powers[bin]).sum::<f32>() / frames.len() as f32;
            assert!((0.75..1.25).contains(&mean), "bin {bin} has a mean of {mean}");
        }
    }

    #[test]
    fn a_brief_tone_is_left_for_the_searches() {
        let mut samples = coloured_noise_with(0.0, |_| 0.0);
        let burst = samples[100_000..110_000].iter_mut().zip(0..);
        burst.for_each(|(sample, n)| *sample += Complex32::cis(n as f32) * 0.3);
        let bandpass = Bandpass::of(&samples);
        assert!(clean(&mut samples, bandpass, Lasting::for_all(SAMPLES / 8), 2).is_empty());
    }
}
