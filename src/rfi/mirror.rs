//! Making real samples look like complex ones.
//!
//! The spectrum of real samples is its own mirror image. Where the two halves meet, a bin holds the
//! same noise twice, so it has one degree of freedom and not two, and passes any threshold far more
//! often. Putting independent noise in the place of the mirror half mends that at every resolution.

use super::bandpass::Bandpass;
use super::notch::replace_with_noise;
use crate::math::{Complex32, Span, wrap};

/// In a sub-band of the usual width, bins are then about 1 Hz wide.
const FRAME_LEN: usize = 8192;
/// A Hann window mixes each bin with two to either side, so those go too.
const LOBE_BINS: f64 = 2.0;

/// Replaces all that lies outside `kept`, which is in shares of the band from its middle.
pub fn replace_mirror(samples: &mut [Complex32], kept: Span, seed: u64) {
    let len = FRAME_LEN.min(1 << samples.len().ilog2());
    let kept = kept.widened(-LOBE_BINS / len as f64);
    let level = |(bin, level): (usize, f32)| {
        (!(kept.low..kept.high).contains(&wrap(bin as f64 / len as f64, 1.0))).then_some(level)
    };
    let levels =
        Vec::from_iter(Bandpass::of(samples).in_bins(len).into_iter().enumerate().map(level));
    replace_with_noise(samples, len, seed, |_, _| levels.clone());
}
