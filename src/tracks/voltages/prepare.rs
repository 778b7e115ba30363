//! From raw voltages to sub-bands, through a spectrogram of half-overlapping Hann frames.
//!
//! A first pass measures the noise and finds the carriers in the frames' powers. A second scales
//! each bin, puts noise in the place of what is bright, and adds the frames up again for each
//! sub-band.

use std::ops::Range;

use super::Bands;
use super::carriers::{self, Frames};
use crate::compute::fft::{Strip, turn};
use crate::compute::pages::Pages;
use crate::compute::simd::{MOST_LANES, Tier};
use crate::math::random::Random;
use crate::math::{Complex32, Span};
use crate::recording::Voltages;
use crate::rfi::Noise;
use crate::tracks::plan::Ladder;
use crate::tracks::scan;
use crate::tracks::trace::Trace;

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

struct Spectrogram {
    strip: Strip,
    /// Its signs alternate, so that bin 0 is the lowest frequency.
    window: Vec<f32>,
    frames: usize,
    tier: Tier,
}

impl Spectrogram {
    /// Gives each frame's bins to `take`. Frame i is centred on sample i·len/2, and the frames at
    /// the ends reach round to the other end, so that all hold as much noise.
    fn each(&self, samples: &[Complex32], mut take: impl FnMut(usize, &mut [Complex32])) {
        let len = self.window.len();
        // This keeps the powers of samples on any scale within the range of an f32.
        let loudest = samples
            .iter()
            .step_by(61)
            .map(|z| z.re.abs())
            .filter(|x| x.is_finite())
            .fold(0.0, f32::max);
        let scale = if loudest.is_normal() { loudest.recip() } else { 1.0 };
        let window = Vec::from_iter(self.window.iter().map(|weight| weight * scale));
        let mut batch = vec![Complex32::ZERO; MOST_LANES * len];
        for first in (0..self.frames).step_by(MOST_LANES) {
            let batch = &mut batch[..MOST_LANES.min(self.frames - first) * len];
            for (frame, bins) in (first..).zip(batch.chunks_mut(len)) {
                let start = (frame * len / 2 + samples.len() - len / 2) % samples.len();
                let (before, after) = bins.split_at_mut(len.min(samples.len() - start));
                let weigh = |((to, sample), weight): ((&mut Complex32, &Complex32), &f32)| {
                    *to = sample * weight
                };
                after.iter_mut().zip(samples).zip(&window[before.len()..]).for_each(weigh);
                before.iter_mut().zip(&samples[start..]).zip(&window).for_each(weigh);
            }
            self.strip.each(self.tier, batch);
            (first..).zip(batch.chunks_mut(len)).for_each(|(frame, bins)| take(frame, bins));
        }
    }
}

pub fn prepare(voltages: &Voltages, ladder: &Ladder, tier: Tier) -> Prepared {
    let len = ladder.frame_len;
    let signed = |(n, weight): (usize, f32)| if n % 2 == 0 { weight } else { -weight };
    let spectrogram = Spectrogram {
        strip: Strip::new(len),
        window: hann(len).into_iter().enumerate().map(signed).collect(),
        frames: (2 * voltages.polarisations[0].len()).div_ceil(len) + 1,
        tier,
    };
    let mut noises = Vec::new();
    let mut total: Option<Pages<f32>> = None;
    for samples in &voltages.polarisations {
        let mut powers = Pages::from_fn(spectrogram.frames * len, |_| 0.0);
        spectrogram.each(samples, |frame, bins| {
            powers[frame * len..].iter_mut().zip(bins).for_each(|(power, z)| *power = z.norm_sqr());
        });
        noises.push(Noise::flatten(&mut powers, len, tier));
        if let Some(total) = total {
            powers.iter_mut().zip(total.iter()).for_each(|(power, earlier)| *power += earlier);
        }
        total = Some(powers);
    }
    let total = total.expect("there is a polarisation");
    let polarisations = noises.len();
    let frames = Frames { powers: &total, len, polarisations, extent: &ladder.extent };
    let (carriers, bright) = carriers::find(&frames);
    // Each piece gets other noise, or a chance track in it would recur from piece to piece.
    let filling = Random::new(total[total.len() / 3].to_bits().into());
    drop(total);

    let count = (4 * ladder.decimation).div_ceil(3);
    let mut bands = Bands {
        extent: ladder.extent,
        tier,
        polarisations,
        count,
        decimation: ladder.decimation,
        frame_len: len / ladder.decimation,
        samples: Pages::from_fn(polarisations * count * ladder.extent.ticks, |_| Complex32::ZERO),
        filling,
        strips: Default::default(),
    };
    let mut factors = vec![0.0; len];
    let mut parts = vec![Complex32::ZERO; count * bands.frame_len];
    for (polarisation, (samples, noise)) in voltages.polarisations.iter().zip(&noises).enumerate() {
        spectrogram.each(samples, |frame, bins| {
            noise.factors(frame, &mut factors);
            bright[frame].iter().for_each(|run| factors[run.clone()].fill(0.0));
            bands.whiten(bins, &factors);
            bands.add(polarisation, frame, bins, &mut parts);
        });
    }
    let blanked_hz = blanked_hz(&bright, &noises, len, voltages.rate_hz);
    Prepared { bands, carriers, blanked_hz }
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

impl Bands {
    /// Scales a frame's bins so that the sub-bands get noise of power 1. Those with a factor of 0
    /// become noise.
    fn whiten(&mut self, bins: &mut [Complex32], factors: &[f32]) {
        // A Hann window keeps 3/8 of the power.
        let scale = 0.375 / self.frame_len as f32;
        self.tier.vectorise(
            #[inline(always)]
            || bins.iter_mut().zip(factors).for_each(|(z, factor)| *z *= (factor * scale).sqrt()),
        );
        // Two frames cover each sample, and each brings half of the noise.
        let amplitude = (0.5 / self.frame_len as f32).sqrt();
        for (z, _) in bins.iter_mut().zip(factors).filter(|&(_, &factor)| factor == 0.0) {
            *z = self.filling.noise() * amplitude;
        }
    }

    /// Adds one frame to each sub-band. `parts` is room for all their bins.
    fn add(
        &mut self,
        polarisation: usize,
        frame: usize,
        bins: &[Complex32],
        parts: &mut [Complex32],
    ) {
        let len = self.frame_len;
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
        self.strip(len).each(self.tier, parts);
        let first = frame.saturating_sub(1) * len / 2;
        let skipped = if frame == 0 { len / 2 } else { 0 };
        for (band, part) in parts.chunks(len).enumerate() {
            let start = self.start(polarisation, band);
            let samples = self.samples[start..][..self.extent.ticks].iter_mut().skip(first);
            samples.zip(&part[skipped..]).for_each(|(sample, z)| *sample += z);
        }
    }
}
