//! Filling lost blocks and dropped packets with noise. Silence would make the searches divide by
//! zero, and closing the gap would break every signal's phase.

use crate::compute::fft::Spectrogram;
use crate::math::random::Random;
use crate::math::{self, Complex32};

/// Fewer zeros in a row are quiet samples, not a gap.
const SHORTEST_GAP: usize = 32;
/// Long enough that a bright carrier fills few of the bins.
const FRAME_LEN: usize = 1024;

/// Fills each run of zeros with noise as strong as the rest. `None` if there is little else.
pub fn fill(mut samples: Vec<Complex32>, seed: u64) -> Option<Vec<Complex32>> {
    let both_silent = |a: &Complex32, b: &Complex32| *a == Complex32::ZERO && a == b;
    let is_gap = |run: &[Complex32]| run.len() >= SHORTEST_GAP;
    // Any gap holds one of these few samples.
    let may_have_gaps = samples.iter().step_by(SHORTEST_GAP).any(|z| *z == Complex32::ZERO);
    if may_have_gaps && samples.chunk_by(both_silent).any(is_gap) {
        let (amplitude, mut random) = (noise_power(&samples)?.sqrt(), Random::new(seed));
        let gaps = samples.chunk_by_mut(both_silent).filter(|run| is_gap(run));
        gaps.flatten().for_each(|sample| *sample = random.noise() * amplitude);
    }
    Some(samples)
}

/// By the median bin of the frames that are not silent, so that carriers do not count.
fn noise_power(samples: &[Complex32]) -> Option<f32> {
    let spectrogram = Spectrogram::new(samples, FRAME_LEN);
    let levels = spectrogram
        .power_spectra(0..spectrogram.frames())
        .map(|mut powers| math::median(&mut powers));
    let mut levels = Vec::from_iter(levels.filter(|&level| level > 0.0));
    (levels.len() >= 4).then(|| math::median(&mut levels) / std::f32::consts::LN_2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_gets_the_power_of_the_noise_and_not_of_a_carrier() {
        let mut random = Random::new(1);
        let live = (0..20_000).map(|n| random.noise() * 3.0 + Complex32::cis(n as f32) * 30.0);
        let samples = Vec::from_iter(live.chain([Complex32::ZERO; 30_000]));
        let filled = fill(samples.clone(), 2).unwrap();
        let power = filled[20_000..].iter().map(Complex32::norm_sqr).sum::<f32>() / 30_000.0;
        assert!((power / 9.0 - 1.0).abs() < 0.08, "{power}");
        assert_eq!(filled[..20_000], samples[..20_000]);
        assert_eq!(fill(samples[20_000..].to_vec(), 2), None);
    }
}
