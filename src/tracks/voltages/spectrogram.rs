//! The spectra of half-overlapping Hann frames, a frame to a lane.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::compute::fft::{Complexes, Strip, gather, hann};
use crate::compute::reused::Reused;
use crate::compute::simd::{MOST_LANES, Routine, Tier, Vector, transpose, vectorised, with_room};
use crate::math::Complex32;

/// The frames in one task of a thread.
pub const TASK_FRAMES: usize = 4 * MOST_LANES;

/// One sample in so many sets the scale. The number is prime, so that no rhythm hides from it.
const SAMPLED: usize = 257;

/// The spectrogram of one polarisation. Frame i is centred on sample i·len/2. The frames at the ends reach
/// round to the other end, so that all hold as much noise.
pub struct Spectrogram<'a> {
    pub samples: &'a [Complex32],
    pub strip: &'a Strip,
    /// The window's signs alternate, so that bin 0 is the lowest frequency.
    pub window: Vec<f32>,
    pub tier: Tier,
}

impl<'a> Spectrogram<'a> {
    pub fn new(samples: &'a [Complex32], strip: &'a Strip, tier: Tier) -> Self {
        // This keeps the powers of samples on any scale within the range of an f32.
        let parts = samples.iter().step_by(SAMPLED).map(Complex32::l1_norm);
        let loudest = parts.filter(|part| part.is_finite()).fold(0.0, f32::max);
        let scale = if loudest.is_normal() { loudest.recip() } else { 1.0 };
        let signed = hann(strip.len()).into_iter().zip([scale, -scale].into_iter().cycle());
        Self { samples, strip, window: signed.map(|(weight, sign)| weight * sign).collect(), tier }
    }

    pub fn frames(&self) -> usize {
        (2 * self.samples.len()).div_ceil(self.strip.len()) + 1
    }

    /// The powers of all frames, on all threads.
    pub fn powers(&self) -> Reused<f32> {
        let mut powers = Reused::new(self.frames() * self.strip.len());
        let tasks = powers.par_chunks_mut(TASK_FRAMES * self.strip.len()).enumerate();
        tasks.for_each(|(task, powers)| self.square(task * TASK_FRAMES, powers));
        powers
    }

    /// Sets the powers of some frames, from `first` on.
    pub fn square(&self, first: usize, powers: &mut [f32]) {
        self.tier.run(Squaring { spectrogram: self, first, powers });
    }

    /// Transforms the frames from `first` on. Bin k is left in the row `strip.places[k]`.
    pub fn transform<V: Vector>(&self, first: usize, rows: &mut [Complexes<V>]) {
        let hop = self.strip.len() / 2;
        let samples = self.around(first * hop + self.samples.len() - hop, (V::LANES + 1) * hop);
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

    /// So many samples from `first` on, round and round.
    fn around(&self, first: usize, count: usize) -> Cow<'a, [Complex32]> {
        let rest = &self.samples[first % self.samples.len()..];
        if let Some(samples) = rest.get(..count) {
            return samples.into();
        }
        let mut samples = rest.to_vec();
        while samples.len() < count {
            samples
                .extend_from_slice(&self.samples[..self.samples.len().min(count - samples.len())]);
        }
        samples.into()
    }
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
