//! Rounding a piece's samples to whole numbers, so that it travels in few bytes and is the same in
//! memory and in a file.

use rayon::prelude::*;

use crate::compute::fft::Spectrogram;
use crate::compute::simd::Tier;
use crate::math::{self, Complex32};

/// The steps in one standard deviation of the noise's I or Q. Rounding then adds 1 / (12·8²), or
/// 0.13%, to the noise, and a sample takes about 10 bits.
const STEPS_PER_SIGMA: f32 = 8.0;
/// No part exceeds this, so that each is a whole number in f32 too.
pub const LARGEST_PART: f32 = 4_000_000.0;

/// The samples in one task of a thread.
const TASK_LEN: usize = 1 << 18;
const FRAME_LEN: usize = 256;
const PLACES: usize = 16;
const FRAMES_AT_A_PLACE: usize = 16;

/// Scales and rounds. The step suits the noise where it is faintest, so a bright carrier, a lull or
/// the edge of a filter costs more bits and no sensitivity. No sample's |I| + |Q| is over `most_peak`.
///
/// The step grows to hold what lasts, but not for a spike. A damaged sample can be so large that all the noise
/// would then round to zero, so a spike is clipped.
pub fn to_whole_numbers(mut samples: Vec<Complex32>, most_peak: f32) -> Vec<Complex32> {
    let tier = Tier::available()[0];
    let mut step =
        ((0.5 * faintest_noise(&samples)).sqrt() / STEPS_PER_SIGMA).max(f32::MIN_POSITIVE);
    // The peak matters only beside a carrier, so it is measured only if it could.
    if most_peak / LARGEST_PART > step {
        let mut peaks: Vec<_> = samples.par_chunks(FRAME_LEN).map(math::peak).collect();
        step = step.max(math::median(&mut peaks) / LARGEST_PART);
    }
    samples.par_chunks_mut(TASK_LEN).for_each(|samples| {
        tier.vectorise(
            #[inline(always)]
            || {
                // Adding 1.5·2²³ leaves no bits for a fraction, and needs no instruction beyond SSE2.
                let whole = |part: f32| {
                    ((part / step).clamp(-LARGEST_PART, LARGEST_PART) + 12_582_912.0) - 12_582_912.0
                };
                for z in samples.iter_mut() {
                    *z = Complex32::new(whole(z.re), whole(z.im));
                }
            },
        );
    });
    samples
}

/// The power that a tenth of the band lies under, at the quietest of some places in time.
fn faintest_noise(samples: &[Complex32]) -> f32 {
    let spectrogram = Spectrogram::new(samples, FRAME_LEN);
    let spare_frames = spectrogram.frames() - 2 - FRAMES_AT_A_PLACE;
    let at_place = |place: usize| {
        let first = 1 + place * spare_frames / (PLACES - 1);
        let mut means = [0.0; FRAME_LEN];
        for powers in spectrogram.power_spectra(first..first + FRAMES_AT_A_PLACE) {
            for (mean, power) in means.iter_mut().zip(powers) {
                *mean += power / FRAMES_AT_A_PLACE as f32;
            }
        }
        *means.select_nth_unstable_by(FRAME_LEN / 10, f32::total_cmp).1
    };
    (0..PLACES).map(at_place).fold(f32::INFINITY, f32::min)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn a_carrier_does_not_coarsen_the_noise() {
        let mut random = Random::new(1);
        let noise = Vec::from_iter((0..1 << 14).map(|_| random.noise()));
        let carrier =
            |n: usize| Complex32::new(if n.is_multiple_of(2) { 300.0 } else { -300.0 }, 0.0);
        let rounded = to_whole_numbers(
            noise.iter().zip(0..).map(|(z, n)| z + carrier(n)).collect(),
            f32::INFINITY,
        );
        let steps_in_noise =
            math::mean(&Vec::from_iter(rounded.iter().map(|z| z.im * z.im))).sqrt();
        assert!((8.0..12.0).contains(&steps_in_noise), "{steps_in_noise}");
        assert!(rounded.iter().all(|z| z.re.fract() == 0.0 && z.im.fract() == 0.0));
    }
}
