//! The spectra of half-overlapping frames under a Hann window, which add up to the samples again.

use std::borrow::Cow;

use rayon::prelude::*;

use super::complex::Complexes;
use super::plain::Transform;
use super::strip::{Strip, gather, turn};
use crate::compute::simd::{MOST_LANES, Routine, Tier, Vector, transpose, vectorised, with_room};
use crate::math::Complex32;

/// The frames in one task of a thread.
pub const TASK_FRAMES: usize = 4 * MOST_LANES;

/// One sample in so many sets the scale. The number is prime, so that no rhythm hides from it.
const SAMPLED: usize = 257;

/// The Hann window sin²(πn/len), whose copies half a length apart add up to 1.
pub fn hann(len: usize) -> Vec<f32> {
    (0..len).map(|n| 0.5 - 0.5 * turn(n, len).re).collect()
}

/// Frame i is centred on sample i·len/2, where len is a power of two from 16 up. Frames are transformed
/// side by side, one to a lane, with the same bits on every tier.
pub struct Spectrogram<'a> {
    pub samples: &'a [Complex32],
    pub strip: Strip,
    pub window: Vec<f32>,
    pub tier: Tier,
    /// Whether the frames at the ends reach round to the other end. If not, they are half empty.
    is_circular: bool,
}

impl<'a> Spectrogram<'a> {
    /// Bin k lies k/len of the band above its middle, in a work unit's sense, and noise of power 1 has a
    /// mean power of 1 in each bin.
    pub fn new(samples: &'a [Complex32], len: usize) -> Self {
        let window = hann(len).into_iter().map(|weight| unit_scale(len) * weight).collect();
        Self {
            samples,
            strip: Strip::new(len),
            window,
            tier: Tier::available()[0],
            is_circular: false,
        }
    }

    /// Bin 0 is the lowest frequency, the powers are on any scale, and all frames hold as much noise.
    pub fn circular(samples: &'a [Complex32], len: usize, tier: Tier) -> Self {
        // This keeps the powers of samples on any scale within the range of an f32.
        let parts = samples.iter().step_by(SAMPLED).map(Complex32::l1_norm);
        let loudest = parts.filter(|part| part.is_finite()).fold(0.0, f32::max);
        let scale = if loudest.is_normal() { loudest.recip() } else { 1.0 };
        // Alternating signs shift the spectrum by half the band.
        let signed = hann(len).into_iter().zip([scale, -scale].into_iter().cycle());
        let window = signed.map(|(weight, sign)| weight * sign).collect();
        Self { samples, strip: Strip::new(len), window, tier, is_circular: true }
    }

    pub fn frames(&self) -> usize {
        let (halves, len) = (2 * self.samples.len(), self.strip.len());
        1 + if self.is_circular { halves.div_ceil(len) } else { halves / len }
    }

    /// The bins of any frames.
    pub fn spectra(
        &self,
        mut frames: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = Vec<Complex32>> {
        let len = self.strip.len();
        let batch = move || {
            let mut bins = Vec::with_capacity(MOST_LANES * len);
            for frame in frames.by_ref().take(MOST_LANES) {
                bins.extend(
                    self.around(frame, len).iter().zip(&self.window).map(|(z, weight)| z * weight),
                );
            }
            self.strip.each(self.tier, &mut bins);
            (!bins.is_empty()).then(|| Vec::from_iter(bins.chunks(len).map(<[_]>::to_vec)))
        };
        std::iter::from_fn(batch).flatten()
    }

    /// The powers of any frames.
    pub fn power_spectra(
        &self,
        frames: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = Vec<f32>> {
        self.spectra(frames).map(|bins| bins.iter().map(Complex32::norm_sqr).collect())
    }

    /// Adds to `samples` what some bins stand for, in a frame of a spectrogram made by [`new`](Self::new).
    pub fn add(mut bins: Vec<Complex32>, frame: usize, samples: &mut [Complex32]) {
        let (len, hop) = (bins.len(), bins.len() / 2);
        Transform::of(len).to_samples(&mut bins);
        let restoring = (unit_scale(len) * len as f32).recip();
        let parts = &bins[if frame == 0 { hop } else { 0 }..];
        let covered = samples[frame.saturating_sub(1) * hop..].iter_mut().zip(parts);
        covered.for_each(|(sample, part)| *sample += part * restoring);
    }

    /// The bins of all frames together.
    pub fn cells(&self) -> usize {
        self.frames() * self.strip.len()
    }

    /// Sets the powers of all frames, on all threads.
    pub fn square_all(&self, powers: &mut [f32]) {
        let tasks = powers.par_chunks_mut(TASK_FRAMES * self.strip.len()).enumerate();
        tasks.for_each(|(task, powers)| self.square(task * TASK_FRAMES, powers));
    }

    /// Sets the powers of some frames, from `first` on.
    pub fn square(&self, first: usize, powers: &mut [f32]) {
        self.tier.run(Squaring { spectrogram: self, first, powers });
    }

    /// Transforms the frames from `first` on. Bin k is left in the row `strip.places[k]`.
    pub fn transform<V: Vector>(&self, first: usize, rows: &mut [Complexes<V>]) {
        let hop = self.strip.len() / 2;
        let samples = self.around(first, (V::LANES + 1) * hop);
        vectorised!(V, {
            let tiles = rows.chunks_exact_mut(Strip::LEAST).zip(self.window.chunks(Strip::LEAST));
            for (tile, (rows, weights)) in tiles.enumerate() {
                gather(&samples, |lane| lane * hop + tile * Strip::LEAST, rows);
                for (row, &weight) in rows.iter_mut().zip(weights) {
                    *row = row.scaled(V::splat(weight));
                }
            }
            self.strip.in_place(rows);
        })
    }

    /// So many samples from the start of a frame on.
    fn around(&self, frame: usize, count: usize) -> Cow<'a, [Complex32]> {
        let hop = self.strip.len() / 2;
        let (lead, first) = match self.is_circular {
            true => (0, (frame * hop + self.samples.len() - hop) % self.samples.len()),
            false => (if frame == 0 { hop } else { 0 }, frame.saturating_sub(1) * hop),
        };
        let rest = self.samples.get(first..).unwrap_or_default();
        if let Some(samples) = rest.get(..count).filter(|_| lead == 0) {
            return samples.into();
        }
        let mut samples = vec![Complex32::ZERO; lead];
        samples.extend(rest.iter().take(count - lead));
        while self.is_circular && samples.len() < count {
            samples
                .extend_from_slice(&self.samples[..self.samples.len().min(count - samples.len())]);
        }
        samples.resize(count, Complex32::ZERO);
        samples.into()
    }
}

/// The mean square of a Hann window is 3/8.
fn unit_scale(len: usize) -> f32 {
    (0.375 * len as f32).sqrt().recip()
}

/// Sets the powers of some frames, from `first` on.
struct Squaring<'a> {
    spectrogram: &'a Spectrogram<'a>,
    first: usize,
    powers: &'a mut [f32],
}

impl Routine for Squaring<'_> {
    type Output = ();

    fn run<V: Vector>(self) {
        let Self { spectrogram, first, powers } = self;
        let len = spectrogram.strip.len();
        with_room::<V, _>(2 * len, |room| {
            let rows = Complexes::of_pairs(room);
            for (index, powers) in powers.chunks_mut(V::LANES * len).enumerate() {
                spectrogram.transform(first + index * V::LANES, rows);
                let rows = &*rows;
                vectorised!(V, {
                    for (tile, places) in
                        spectrogram.strip.places.chunks_exact(V::LANES).enumerate()
                    {
                        transpose::<V>(
                            #[inline(always)]
                            |bin| rows[places[bin] as usize].norm(),
                            #[inline(always)]
                            |frame, values| {
                                let first = frame * len + tile * V::LANES;
                                if let Some(powers) = powers.get_mut(first..first + V::LANES) {
                                    powers.copy_from_slice(values.lanes());
                                }
                            },
                        );
                    }
                });
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn the_frames_add_up_to_the_samples_at_both_ends_too() {
        let mut random = Random::new(1);
        let samples = Vec::from_iter((0..1024).map(|_| random.noise()));
        let spectrogram = Spectrogram::new(&samples, 64);
        let mut again = vec![Complex32::ZERO; samples.len()];
        for (frame, bins) in spectrogram.spectra(0..spectrogram.frames()).enumerate() {
            Spectrogram::add(bins, frame, &mut again);
        }
        assert!(samples.iter().zip(again).all(|(a, b)| (a - b).norm() < 1e-5));
        let one_by_one = spectrogram.power_spectra(0..spectrogram.frames()).flatten();
        let mut powers = vec![0.0; spectrogram.cells()];
        spectrogram.square_all(&mut powers);
        assert!(one_by_one.zip(powers).all(|(a, b)| (a - b).abs() < 1e-4));
    }
}
