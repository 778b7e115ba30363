//! Replacing the bins along some courses with noise. An empty notch would not do: to a search that
//! drifts out of it, its edge is a pulse.

use super::bandpass::Bandpass;
use crate::compute::fft::Spectrogram;
use crate::math::Complex32;
use crate::math::random::Random;

/// The window's main lobe, and one bin more.
const LEAST_REACH: isize = 3;
/// A notch widens until three bins together are weaker than this, over the noise. Three bins of noise
/// pass it once in 160 times.
const QUIET: f32 = 9.0;
/// The leakage that may stay, over the noise. A spectrum of 16 frames then shows under twice the noise.
const MOST_LEAKAGE: f64 = 0.1;
/// A tone that spreads further where it starts or stops is a click, and the whole frame goes.
const CLICK_REACH: isize = 8;

/// Where a tone lies in consecutive frames.
pub struct Course {
    pub first_frame: usize,
    pub bins: Vec<f64>,
}

impl Course {
    /// The frames at each end that may hold the tone's start or stop.
    pub const END_FRAMES: usize = 4;

    /// Marks the bins of a frame that the tone fills. `loudness` is their power over the noise.
    fn cover(&self, frame: usize, loudness: &[f32], covered: &mut [bool]) {
        let index = frame.wrapping_sub(self.first_frame);
        let Some(middle) = self.bins.get(index).map(|bin| bin.round() as isize) else { return };
        let len = loudness.len() as isize;
        let place = |step: isize| (middle + step).rem_euclid(len) as usize;
        // A Hann window leaks P/(π·d³)² of a peak P into the bin d away. That is as steady as the tone,
        // so long spectra would find it again even where one frame does not show it.
        let peak = f64::from(loudness[place(0)]);
        let leaking = libm::cbrt((peak / MOST_LEAKAGE).sqrt() / std::f64::consts::PI) as isize;
        let reach = |side: isize| {
            let beyond = |reach: isize| (1..=3).map(move |n| loudness[place(side * (reach + n))]);
            (LEAST_REACH.max(leaking)..len / 8)
                .find(|&reach| beyond(reach).sum::<f32>() < QUIET)
                .unwrap_or(len / 8)
        };
        let (below, above) = (reach(-1), reach(1));
        let is_end = index.min(self.bins.len() - 1 - index) < Self::END_FRAMES;
        if is_end && below.min(above) > CLICK_REACH.max(leaking) {
            covered.fill(true);
        }
        (-below..=above).for_each(|step| covered[place(step)] = true);
    }
}

/// Replaces the tones on some courses with noise. Each unit needs a `seed` of its own, or a chance signal in
/// the noise would recur in all of them.
pub fn notch(
    samples: &mut [Complex32],
    bandpass: &Bandpass,
    frame_len: usize,
    courses: &[Course],
    seed: u64,
) {
    if courses.is_empty() {
        return;
    }
    let levels = bandpass.in_bins(frame_len);
    replace_with_noise(samples, frame_len, seed, |frame, powers| {
        let loudness =
            Vec::from_iter(powers.iter().zip(&levels).map(|(power, level)| power / level));
        let mut covered = vec![false; frame_len];
        courses.iter().for_each(|course| course.cover(frame, &loudness, &mut covered));
        covered.into_iter().zip(&levels).map(|(covered, &level)| covered.then_some(level)).collect()
    });
}

/// Replaces chosen bins of a spectrogram with noise. `choose` is given each frame's number and powers. For
/// each bin that is to be replaced, it gives the power of the noise to put there.
pub fn replace_with_noise(
    samples: &mut [Complex32],
    frame_len: usize,
    seed: u64,
    choose: impl Fn(usize, &[f32]) -> Vec<Option<f32>>,
) {
    let mut random = Random::new(seed);
    let original = samples.to_vec();
    let noise = Vec::from_iter(samples.iter().map(|_| random.noise()));
    let [original, noise] = [&original, &noise].map(|samples| Spectrogram::new(samples, frame_len));
    let frames = 0..original.frames();
    for (frame, (mut bins, fillings)) in
        original.spectra(frames.clone()).zip(noise.spectra(frames)).enumerate()
    {
        let levels = choose(frame, &Vec::from_iter(bins.iter().map(Complex32::norm_sqr)));
        if levels.iter().all(Option::is_none) {
            continue;
        }
        for (k, filling) in fillings.into_iter().enumerate() {
            bins[k] = levels[k].map_or(Complex32::ZERO, |level| filling * level.sqrt() - bins[k]);
        }
        Spectrogram::add(bins, frame, samples);
    }
}
