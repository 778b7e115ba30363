//! Baseline smoothing, which flattens the spectrum once before any search.

use rayon::prelude::*;

use crate::compute::fft::Transform;
use crate::error::{ErrorKind, Result};
use crate::math::Complex32;
use crate::multibeam::setup::Setup;

/// Divides each bin of each chunk by the root of half the mean power around it.
pub fn smooth(samples: &[Complex32], setup: &Setup) -> Result<Vec<Complex32>> {
    let size = setup.settings.bsmooth_chunk_size;
    let boxcar = setup.settings.bsmooth_boxcar_length;
    let transform = Transform::of(size);
    let flatten = |chunk: &mut [Complex32]| {
        transform.to_bins(chunk);
        chunk.rotate_right(size / 2); // from the most negative frequency up
        let means = window_means(chunk, boxcar);
        for (q, bin) in chunk.iter_mut().enumerate() {
            let mean = means[(q + 1).saturating_sub(boxcar / 2).min(size - boxcar)];
            *bin *= (1.0 / (0.5 * f64::from(mean)).sqrt()) as f32;
        }
        chunk.rotate_left(size / 2);
        transform.to_samples(chunk);
        chunk.iter_mut().for_each(|sample| *sample /= size as f32);
    };
    let mut smoothed = samples.to_vec();
    smoothed.par_chunks_exact_mut(size).for_each(flatten);
    let tail = samples.len() % size;
    if tail > 0 && !setup.quirks.leaves_tail_raw {
        let mut last_chunk = samples[samples.len() - size..].to_vec();
        flatten(&mut last_chunk);
        smoothed[samples.len() - tail..].copy_from_slice(&last_chunk[size - tail..]);
    }
    match smoothed.iter().position(|sample| !sample.is_finite()) {
        None => Ok(smoothed),
        Some(first) => Err(ErrorKind::Payload.because(format_args!(
            "<data> is constant, or has no noise in part of its band, in the {size} samples from number {first}"
        ))),
    }
}

/// The mean power of every `boxcar` neighbouring bins. Exact sums would move results by 5e-6 from
/// those of the stock app, which slides the window in f32.
fn window_means(bins: &[Complex32], boxcar: usize) -> Vec<f32> {
    let powers: Vec<f32> = bins.iter().map(Complex32::norm_sqr).collect();
    let width = boxcar as f32;
    let mut mean = powers[..boxcar].iter().sum::<f32>() / width;
    let mut means = vec![mean];
    means.extend(powers.iter().zip(&powers[boxcar..]).map(|(leaving, entering)| {
        mean = (mean - leaving / width) + entering / width;
        mean
    }));
    means
}
