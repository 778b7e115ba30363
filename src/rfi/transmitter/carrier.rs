//! The carrier of a transmitter, which names its frequency far better than its mean does.

use super::measured::Transmitter;
use crate::compute::fft::Spectrogram;
use crate::math::{self, Complex32};

/// The spectra are this many times as long as a row of cells.
const LONGER: usize = 16;
/// A carrier has this share of the power in its band, within this many bins to each side.
const LEAST_SHARE: f32 = 0.25;
const LOBE_BINS: usize = 2;

/// Puts each steady transmitter on its carrier, if it has one. `row_len` is that of the cells.
pub fn centre(
    transmitters: &mut [Transmitter],
    samples: &[Complex32],
    row_len: usize,
    rate_hz: f64,
) {
    let is_steady = |transmitter: &&mut Transmitter| transmitter.line.drift_hz_per_s == 0.0;
    let steady = Vec::from_iter(transmitters.iter_mut().filter(is_steady));
    if steady.is_empty() {
        return;
    }
    let len = (LONGER * row_len).min(1 << samples.len().ilog2());
    let spectrogram = Spectrogram::new(samples, len);
    let mut powers = vec![0.0; len];
    for frame in spectrogram.power_spectra((0..samples.len() / len).map(|row| 2 * row + 1)) {
        powers.iter_mut().zip(frame).for_each(|(sum, power)| *sum += power);
    }
    powers.rotate_left(len / 2);

    let bin_hz = rate_hz / len as f64;
    for transmitter in steady {
        let bin = |hz: f64| (((hz + 0.5 * rate_hz) / bin_hz) as usize).min(len);
        let first = bin(transmitter.band_hz.low);
        let band = &powers[first..bin(transmitter.band_hz.high)];
        let lobes = band.windows(2 * LOBE_BINS + 1).enumerate();
        let fullest = lobes.max_by(|a, b| a.1[LOBE_BINS].total_cmp(&b.1[LOBE_BINS]));
        if let Some((start, lobe)) = fullest
            && math::sum(lobe) > LEAST_SHARE * math::sum(band)
        {
            let moment: f32 = lobe.iter().zip(0u8..).map(|(power, n)| power * f32::from(n)).sum();
            let middle = (first + start) as f64 + f64::from(moment / math::sum(lobe));
            transmitter.line.frequency_hz = middle * bin_hz - 0.5 * rate_hz;
        }
    }
}
