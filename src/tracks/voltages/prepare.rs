//! From raw voltages to sub-bands, through a spectrogram of half-overlapping Hann frames.
//!
//! A first pass measures the noise and finds the carriers in the frames' powers. A second scales
//! each bin, puts noise in the place of what is bright, and adds the frames up again for each
//! sub-band. If some carriers are clean enough to subtract, the first pass is made again without them.

use std::ops::Range;

use rayon::prelude::*;

use super::Bands;
use super::carriers::{self, Frames};
use super::subtract::{self, subtract};
use crate::compute::fft::{Strip, turn};
use crate::compute::pages::Pages;
use crate::compute::simd::{MOST_LANES, Tier};
use crate::math::random::Random;
use crate::math::{Complex32, Span};
use crate::rfi::Noise;
use crate::tracks::plan::Ladder;
use crate::tracks::scan;
use crate::tracks::trace::Trace;

/// The frames in one task of a thread.
const TASK_FRAMES: usize = 2 * MOST_LANES;

pub struct Prepared {
    pub bands: Bands,
    /// The tones that were too bright to leave in.
    pub carriers: Vec<Trace>,
    /// The frequencies that were replaced by noise for most of the scan.
    pub blanked_hz: Vec<Span>,
}

pub fn hann(len: usize) -> Vec<f32> {
    (0..len).map(|n| 0.5 - 0.5 * turn(n, len).re).collect()
}

/// That of one polarisation. Frame i is centred on sample i·len/2. The frames at the ends reach
/// round to the other end, so that all hold as much noise.
struct Spectrogram<'a> {
    samples: &'a [Complex32],
    strip: &'a Strip,
    /// Its signs alternate, so that bin 0 is the lowest frequency.
    window: Vec<f32>,
    tier: Tier,
}

impl<'a> Spectrogram<'a> {
    fn new(samples: &'a [Complex32], strip: &'a Strip, tier: Tier) -> Self {
        // This keeps the powers of samples on any scale within the range of an f32.
        let parts = samples.iter().step_by(257).map(Complex32::l1_norm);
        let loudest = parts.filter(|part| part.is_finite()).fold(0.0, f32::max);
        let scale = if loudest.is_normal() { loudest.recip() } else { 1.0 };
        let signed = hann(strip.len()).into_iter().zip([scale, -scale].into_iter().cycle());
        Self { samples, strip, window: signed.map(|(weight, sign)| weight * sign).collect(), tier }
    }

    fn frames(&self) -> usize {
        (2 * self.samples.len()).div_ceil(self.window.len()) + 1
    }

    /// Gives the number and the bins of some frames to `take`.
    fn each(&self, frames: Range<usize>, mut take: impl FnMut(usize, &mut [Complex32])) {
        let samples = self.samples;
        let len = self.window.len();
        let mut batch = vec![Complex32::ZERO; MOST_LANES * len];
        for first in frames.clone().step_by(MOST_LANES) {
            let batch = &mut batch[..MOST_LANES.min(frames.end - first) * len];
            for (frame, bins) in (first..).zip(batch.chunks_mut(len)) {
                let start = (frame * len / 2 + samples.len() - len / 2) % samples.len();
                let (before, after) = bins.split_at_mut(len.min(samples.len() - start));
                weigh(samples, &self.window[before.len()..], after);
                weigh(&samples[start..], &self.window, before);
            }
            self.strip.each(self.tier, batch);
            (first..).zip(batch.chunks_mut(len)).for_each(|(frame, bins)| take(frame, bins));
        }
    }

    /// The powers of all frames, with the noise brought to 1, and what that took.
    fn flat_powers(&self) -> (Pages<f32>, Noise) {
        let len = self.window.len();
        let mut powers = Pages::zeros(self.frames() * len);
        powers.par_chunks_mut(TASK_FRAMES * len).enumerate().for_each(|(task, powers)| {
            let first = task * TASK_FRAMES;
            self.each(first..first + powers.len() / len, |frame, bins| {
                let powers = powers[(frame - first) * len..].iter_mut();
                powers.zip(bins).for_each(|(power, z)| *power = z.norm_sqr());
            });
        });
        let noise = Noise::flatten(&mut powers, len, self.tier);
        (powers, noise)
    }
}

fn weigh(samples: &[Complex32], window: &[f32], weighted: &mut [Complex32]) {
    for ((to, sample), weight) in weighted.iter_mut().zip(samples).zip(window) {
        *to = sample * weight;
    }
}

/// What the first pass gives.
struct Measured<'a> {
    spectrograms: Vec<Spectrogram<'a>>,
    noises: Vec<Noise>,
    carriers: Vec<Trace>,
    /// The bins of each frame to take out.
    bright: Vec<Vec<Range<usize>>>,
    /// Each piece gets other noise, or a chance track in it would recur from piece to piece.
    filling: Random,
}

fn measure<'a>(
    polarisations: &[&'a [Complex32]],
    strip: &'a Strip,
    ladder: &Ladder,
    tier: Tier,
) -> Measured<'a> {
    let len = ladder.frame_len;
    let spectrograms =
        Vec::from_iter(polarisations.iter().map(|samples| Spectrogram::new(samples, strip, tier)));
    let (mut powers, noises): (Vec<_>, Vec<_>) =
        spectrograms.par_iter().map(Spectrogram::flat_powers).unzip();
    let mut total = powers.remove(0);
    for powers in powers {
        total.par_chunks_mut(len).zip(powers.par_chunks(len)).for_each(|(total, powers)| {
            total.iter_mut().zip(powers).for_each(|(total, power)| *total += power);
        });
    }
    let (carriers, bright) = carriers::find(&Frames {
        powers: &total,
        len,
        polarisations: noises.len(),
        extent: &ladder.extent,
        max_drift_hz_per_s: ladder.max_drift_hz_per_s,
    });
    let filling = Random::new(total[total.len() / 3].to_bits().into());
    Measured { spectrograms, noises, carriers, bright, filling }
}

/// There is one polarisation or more.
pub fn prepare(polarisations: &[&[Complex32]], ladder: &Ladder, tier: Tier) -> Prepared {
    let Ladder { extent, frame_len, .. } = *ladder;
    let strip = Strip::new(frame_len);
    let measured = measure(polarisations, &strip, ladder, tier);
    let clean = subtract::clean_ones(&measured.carriers, extent.span_s(&extent.all()));
    if clean.is_empty() {
        return into_bands(measured, ladder, tier);
    }
    let without_clean = |samples: &&[Complex32]| {
        let mut samples = samples.to_vec();
        for carrier in &clean {
            subtract(&mut samples, carrier.track.path(), extent.band_hz, frame_len);
        }
        samples
    };
    let rest: Vec<_> = polarisations.par_iter().map(without_clean).collect();
    let rest = Vec::from_iter(rest.iter().map(Vec::as_slice));
    let mut prepared = into_bands(measure(&rest, &strip, ladder, tier), ladder, tier);
    let steady = clean.iter().filter_map(subtract::lost_hz);
    prepared.blanked_hz = Span::unite(steady.chain(prepared.blanked_hz));
    prepared.carriers.extend(clean);
    prepared
}

/// The second pass.
fn into_bands(measured: Measured, ladder: &Ladder, tier: Tier) -> Prepared {
    let Measured { spectrograms, noises, carriers, bright, mut filling } = measured;
    let Ladder { extent, frame_len: len, .. } = *ladder;
    let count = (4 * ladder.decimation).div_ceil(3);
    let band_strip = Strip::new(len / ladder.decimation);
    let mut samples = Pages::zeros(noises.len() * count * extent.ticks);
    let shares = samples.chunks_mut(count * extent.ticks);
    for ((spectrogram, noise), samples) in spectrograms.iter().zip(&noises).zip(shares) {
        let seed = filling.bits();
        Synthesis { spectrogram, noise, bright: &bright, strip: &band_strip, seed }
            .fill(samples, extent.ticks);
    }
    let bands = Bands {
        extent,
        tier,
        polarisations: noises.len(),
        count,
        decimation: ladder.decimation,
        frame_len: band_strip.len(),
        samples,
        filling,
        strips: Default::default(),
    };
    Prepared { bands, carriers, blanked_hz: blanked_hz(&bright, &noises, len, extent.band_hz) }
}

fn blanked_hz(
    bright: &[Vec<Range<usize>>],
    noises: &[Noise],
    len: usize,
    rate_hz: f64,
) -> Vec<Span> {
    let mut frames = vec![0; len];
    bright.iter().flatten().flat_map(Range::clone).for_each(|bin| frames[bin] += 1);
    let mut silences = vec![0; len];
    for noise in noises {
        silences
            .iter_mut()
            .zip(noise.silent_bins())
            .for_each(|(count, is)| *count += usize::from(is));
    }
    let is_lost = |bin: usize| 2 * frames[bin] > bright.len() || silences[bin] == noises.len();
    scan::marked_hz((0..len).map(is_lost), -rate_hz / 2.0, rate_hz / len as f64)
}

/// Adding the frames of one polarisation up again, for each sub-band.
struct Synthesis<'a> {
    spectrogram: &'a Spectrogram<'a>,
    noise: &'a Noise,
    /// The bins of each frame to take out.
    bright: &'a [Vec<Range<usize>>],
    /// For a sub-band's share of a frame.
    strip: &'a Strip,
    /// Of the noise that takes their place.
    seed: u64,
}

impl Synthesis<'_> {
    /// A task makes one stretch of time of every sub-band. It shares a frame with the next task.
    fn fill(&self, samples: &mut [Complex32], ticks: usize) {
        let task_ticks = (TASK_FRAMES - 1) * self.strip.len() / 2;
        let mut tasks = Vec::from_iter((0..ticks.div_ceil(task_ticks)).map(|_| Vec::new()));
        for band in samples.chunks_mut(ticks) {
            tasks
                .iter_mut()
                .zip(band.chunks_mut(task_ticks))
                .for_each(|(task, stretch)| task.push(stretch));
        }
        tasks.into_par_iter().enumerate().for_each(|(task, mut stretches)| {
            let len = self.strip.len();
            let first = task * (TASK_FRAMES - 1);
            let mut factors = vec![0.0; self.spectrogram.window.len()];
            let mut parts = vec![Complex32::ZERO; stretches.len() * len];
            self.spectrogram.each(
                first..(first + TASK_FRAMES).min(self.bright.len()),
                |frame, bins| {
                    self.whiten(frame, bins, &mut factors);
                    self.divide(bins, &mut parts);
                    let start = (frame - first).saturating_sub(1) * len / 2;
                    let skipped = if frame == first { len / 2 } else { 0 };
                    for (stretch, part) in stretches.iter_mut().zip(parts.chunks(len)) {
                        let samples = stretch.get_mut(start..).unwrap_or_default();
                        samples
                            .iter_mut()
                            .zip(&part[skipped..])
                            .for_each(|(sample, z)| *sample += z);
                    }
                },
            );
        });
    }

    /// Scales a frame's bins so that the sub-bands get noise of power 1. Those that are bright or
    /// silent become noise.
    fn whiten(&self, frame: usize, bins: &mut [Complex32], factors: &mut [f32]) {
        self.noise.factors(frame, factors);
        self.bright[frame].iter().for_each(|run| factors[run.clone()].fill(0.0));
        // A Hann window keeps 3/8 of the power.
        let scale = 0.375 / self.strip.len() as f32;
        self.spectrogram.tier.vectorise(
            #[inline(always)]
            || bins.iter_mut().zip(&*factors).for_each(|(z, factor)| *z *= (factor * scale).sqrt()),
        );
        // Two frames cover each sample, and each brings half of the noise.
        let amplitude = (0.5 / self.strip.len() as f32).sqrt();
        let mut filling = Random::new(Random::new(self.seed ^ frame as u64).bits());
        for (z, _) in bins.iter_mut().zip(&*factors).filter(|&(_, &factor)| factor == 0.0) {
            *z = filling.noise() * amplitude;
        }
    }

    /// Sets each sub-band's part to its samples in a frame.
    fn divide(&self, bins: &[Complex32], parts: &mut [Complex32]) {
        let len = self.strip.len();
        let mask = bins.len() - 1;
        // The bins are laid out backwards, so that the same transform undoes the first. A
        // sub-band's middle bin is even, so its mixer has the phase 0 where each frame starts.
        for (band, part) in parts.chunks_mut(len).enumerate() {
            let middle = (2 * band + 1) * 3 * len / 8;
            let (below, above) = part.split_at_mut(len / 2 + 1);
            below
                .iter_mut()
                .enumerate()
                .for_each(|(n, z)| *z = bins[middle.wrapping_sub(n) & mask]);
            above.iter_mut().rev().zip(middle + 1..).for_each(|(z, bin)| *z = bins[bin & mask]);
        }
        self.strip.each(self.spectrogram.tier, parts);
    }
}
