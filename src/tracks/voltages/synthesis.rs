//! Adding the whitened frames of a spectrogram up again, for each sub-band. A lane holds a frame.

use std::ops::Range;

use rayon::prelude::*;

use crate::compute::fft::{Complexes, Spectrogram, Strip, TASK_FRAMES};
use crate::compute::simd::{
    MOST_LANES, Routine, Vector, flat_mut, transpose, vectorised, with_room,
};
use crate::math::Complex32;
use crate::math::random::Random;
use crate::rfi::noise::Noise;

/// The synthesis of one polarisation.
pub struct Synthesis<'a> {
    pub spectrogram: &'a Spectrogram<'a>,
    pub noise: &'a Noise,
    /// The bins of each frame to take out.
    pub bright: &'a [Vec<Range<usize>>],
    /// The transform for a sub-band's share of a frame.
    pub strip: &'a Strip,
    /// The seed of the noise that takes the place of what is taken out.
    pub seed: u64,
}

/// Makes one stretch of time of every sub-band. It shares its last frame with the next task.
struct Task<'a> {
    synthesis: &'a Synthesis<'a>,
    frames: Range<usize>,
    stretches: Vec<&'a mut [Complex32]>,
}

impl Synthesis<'_> {
    /// Sets the sub-bands of so many time bins, one after another.
    pub fn fill(&self, samples: &mut [Complex32], time_bins: usize) {
        let task_time_bins = (TASK_FRAMES - 1) * self.strip.len() / 2;
        let mut tasks = Vec::from_iter((0..time_bins.div_ceil(task_time_bins)).map(|_| Vec::new()));
        for band in samples.chunks_mut(time_bins) {
            for (stretches, stretch) in tasks.iter_mut().zip(band.chunks_mut(task_time_bins)) {
                stretches.push(stretch);
            }
        }
        let tasks = tasks.into_par_iter().enumerate();
        tasks
            .for_each(|(task, stretches)| self.fill_stretches(task * (TASK_FRAMES - 1), stretches));
    }

    /// Sets a stretch of each sub-band, which starts in the middle of the frame `first`.
    pub fn fill_stretches(&self, first: usize, mut stretches: Vec<&mut [Complex32]>) {
        stretches.iter_mut().for_each(|stretch| stretch.fill(Complex32::ZERO));
        let frames = first..first + stretches[0].len().div_ceil(self.strip.len() / 2) + 1;
        self.spectrogram.tier.run(Task { synthesis: self, frames, stretches });
    }

    /// What each bin's power is multiplied by in a frame, but for the [`power_scale`](Self::power_scale).
    /// The factor is 0 for a bin that becomes noise.
    #[inline(always)]
    pub fn factors(&self, frame: usize, factors: &mut [f32]) {
        self.noise.factors(frame, factors);
        self.bright[frame].iter().for_each(|run| factors[run.clone()].fill(0.0));
    }

    /// A Hann window keeps 3/8 of the power, and the transform back gains its length.
    pub fn power_scale(&self) -> f32 {
        0.375 / self.strip.len() as f32
    }

    /// Gives the noise for a frame's bins that are replaced, from the lowest up.
    pub fn filling(&self, frame: usize) -> impl FnMut() -> Complex32 + use<> {
        // Two frames cover each sample, and each brings half of the noise.
        let amplitude = (0.5 / self.strip.len() as f32).sqrt();
        let mut random = Random::new(Random::new(self.seed ^ frame as u64).bits());
        move || random.noise() * amplitude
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
        let scale = V::splat(self.power_scale());
        let mut fillings = Vec::from_iter(frames.clone().map(|frame| self.filling(frame)));
        vectorised!(V, {
            for (frame, factors) in frames.zip(flat_mut(factors).chunks_mut(len)) {
                self.factors(frame, factors);
            }
            for (tile, places) in self.spectrogram.strip.places.chunks_exact(V::LANES).enumerate() {
                let mut by_bin = [V::zero(); MOST_LANES];
                transpose(|frame| factors[frame * len / V::LANES + tile], |bin, x| by_bin[bin] = x);
                for (&factor, &place) in by_bin.iter().zip(places) {
                    let row = &mut rows[place as usize];
                    *row = row.scaled((factor * scale).sqrt());
                    for lane in V::zero().reaches(factor) {
                        let Some(filling) = fillings.get_mut(lane) else { break };
                        let z = filling();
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
