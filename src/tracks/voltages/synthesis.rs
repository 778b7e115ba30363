//! Adding the whitened frames of a spectrogram up again, for each sub-band. A lane holds a frame.

use std::ops::Range;

use rayon::prelude::*;

use super::spectrogram::{Spectrogram, TASK_FRAMES};
use crate::compute::fft::{Complexes, Strip};
use crate::compute::simd::{
    MOST_LANES, Routine, Vector, flat_mut, transpose, vectorised, with_room,
};
use crate::math::Complex32;
use crate::math::random::Random;
use crate::rfi::noise::Noise;

/// That of one polarisation.
pub struct Synthesis<'a> {
    pub spectrogram: &'a Spectrogram<'a>,
    pub noise: &'a Noise,
    /// The bins of each frame to take out.
    pub bright: &'a [Vec<Range<usize>>],
    /// For a sub-band's share of a frame.
    pub strip: &'a Strip,
    /// Of the noise that takes the place of what is taken out.
    pub seed: u64,
}

/// Makes one stretch of time of every sub-band. It shares its last frame with the next task.
struct Task<'a> {
    synthesis: &'a Synthesis<'a>,
    frames: Range<usize>,
    stretches: Vec<&'a mut [Complex32]>,
}

impl Synthesis<'_> {
    /// Adds to zeros the sub-bands of so many time bins, one after another.
    pub fn fill(&self, samples: &mut [Complex32], time_bins: usize) {
        let task_time_bins = (TASK_FRAMES - 1) * self.strip.len() / 2;
        let task = |index: usize| {
            let first = index * (TASK_FRAMES - 1);
            let frames = first..(first + TASK_FRAMES).min(self.bright.len());
            Task { synthesis: self, frames, stretches: Vec::new() }
        };
        let mut tasks = Vec::from_iter((0..time_bins.div_ceil(task_time_bins)).map(task));
        for band in samples.chunks_mut(time_bins) {
            for (task, stretch) in tasks.iter_mut().zip(band.chunks_mut(task_time_bins)) {
                task.stretches.push(stretch);
            }
        }
        tasks.into_par_iter().for_each(|task| self.spectrogram.tier.run(task));
    }

    /// Scales the bins of some frames so that the sub-bands get noise of power 1. Those that are
    /// bright or silent become noise. `factors` has room for a number for each bin of each lane.
    fn whiten<V: Vector>(
        &self,
        frames: Range<usize>,
        rows: &mut [Complexes<V>],
        factors: &mut [V],
    ) {
        let len = rows.len();
        // A Hann window keeps 3/8 of the power.
        let scale = V::splat(0.375 / self.strip.len() as f32);
        // Two frames cover each sample, and each brings half of the noise.
        let amplitude = (0.5 / self.strip.len() as f32).sqrt();
        let filling = |frame: usize| Random::new(Random::new(self.seed ^ frame as u64).bits());
        let mut fillings = Vec::from_iter(frames.clone().map(filling));
        vectorised!(V, {
            for (frame, factors) in frames.zip(flat_mut(factors).chunks_mut(len)) {
                self.noise.factors(frame, factors);
                self.bright[frame].iter().for_each(|run| factors[run.clone()].fill(0.0));
            }
            for (tile, places) in self.spectrogram.strip.places.chunks_exact(V::LANES).enumerate() {
                let mut by_bin = [V::zero(); MOST_LANES];
                transpose(|frame| factors[frame * len / V::LANES + tile], |bin, x| by_bin[bin] = x);
                for (&factor, &place) in by_bin.iter().zip(places) {
                    let row = &mut rows[place as usize];
                    *row = row.scaled((factor * scale).sqrt());
                    for lane in V::zero().reaches(factor) {
                        let Some(filling) = fillings.get_mut(lane) else { break };
                        let z = filling.noise() * amplitude;
                        row.re.lanes_mut()[lane] = z.re;
                        row.im.lanes_mut()[lane] = z.im;
                    }
                }
            }
        })
    }

    /// Sets `parts` to the samples of one sub-band in one frame after another. `spare` has a row
    /// for each sample of a part.
    fn divide<V: Vector>(
        &self,
        rows: &[Complexes<V>],
        band: usize,
        spare: &mut [Complexes<V>],
        parts: &mut [Complex32],
    ) {
        let len = self.strip.len();
        let places = &self.spectrogram.strip.places;
        // The bins are laid out backwards, so that the same transform undoes the first. A
        // sub-band's middle bin is even, so its mixer has the phase 0 where each frame starts.
        let middle = (2 * band + 1) * 3 * len / 8;
        vectorised!(V, {
            for (n, row) in spare.iter_mut().enumerate() {
                let bin = if n <= len / 2 { middle.wrapping_sub(n) } else { middle + len - n };
                *row = rows[places[bin & (rows.len() - 1)] as usize];
            }
            self.strip.in_place(spare);
            self.strip.scatter(spare, parts);
        })
    }
}

impl Routine for Task<'_> {
    type Output = ();

    fn run<V: Vector>(self) {
        let Self { synthesis, frames, mut stretches } = self;
        let len = synthesis.strip.len();
        let bins = synthesis.spectrogram.strip.len();
        let mut parts = vec![Complex32::ZERO; V::LANES * len];
        with_room::<V, _>(3 * bins + 2 * len, |room| {
            let (factors, rows) = room.split_at_mut(bins);
            let (rows, spare) = Complexes::of_pairs(rows).split_at_mut(bins);
            for first in frames.clone().step_by(V::LANES) {
                let in_hand = first..frames.end.min(first + V::LANES);
                let parts = &mut parts[..in_hand.len() * len];
                synthesis.spectrogram.transform(first, rows);
                synthesis.whiten(in_hand, rows, factors);
                for (band, stretch) in stretches.iter_mut().enumerate() {
                    synthesis.divide(rows, band, spare, parts);
                    let parts = &*parts;
                    vectorised!(V, { overlap(parts, len, first - frames.start, stretch) });
                }
            }
        });
    }
}

/// Adds parts of `len` samples to a stretch, whose frame 0 is centred on its first sample. The
/// first part is that of the frame `first`.
#[inline(always)]
fn overlap(parts: &[Complex32], len: usize, first: usize, stretch: &mut [Complex32]) {
    for (frame, part) in (first..).zip(parts.chunks(len)) {
        let skipped = if frame == 0 { len / 2 } else { 0 };
        let samples = stretch.get_mut(frame.saturating_sub(1) * len / 2..).unwrap_or_default();
        for (sample, z) in samples.iter_mut().zip(&part[skipped..]) {
            *sample += z;
        }
    }
}
