//! Taking radar, carriers, the shape of the band and changes of gain out of voltages.

use std::ops::Range;

use rayon::prelude::*;

use super::Losses;
use crate::compute::fft::{Floats, Planar};
use crate::compute::simd::Tier;
use crate::dispersed::exact::chirp::Chirp;
use crate::dispersed::inject::Planted;
use crate::dispersed::plan::Plan;
use crate::math::random::Random;
use crate::math::{self, Complex32, Span};
use crate::rfi::level::{Level, STEPS_IN_BASELINE};
use crate::rfi::radar::{self, FRAME, LONGEST_BURST};
use crate::rfi::whiten::{Spectrum, to_planar};

/// The samples that one thread takes at a time.
const CHUNK: usize = 1 << 16;

/// White samples of power 1, in which a higher frequency turns anticlockwise.
pub struct Stream {
    samples: Vec<Complex32>,
    /// The place of the piece's first own sample.
    lead: usize,
    seed: u64,
}

impl Stream {
    /// Fills a planar array from own sample `first` on. Noise extends the stream past its ends.
    pub fn read(&self, first: i64, planar: &mut [f32], tier: Tier) {
        to_planar(&self.samples, first + self.lead as i64, planar, tier, |at| noise(self.seed, at));
    }
}

fn noise(seed: u64, place: i64) -> Complex32 {
    Random::new(seed.wrapping_add((place as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))).noise()
}

/// One stream on its way.
struct Raw {
    samples: Vec<Complex32>,
    channel: usize,
    seed: u64,
    /// The frames that are zero for now, and will be noise.
    blanked: Vec<bool>,
}

/// Cleans the streams of every channel, from the highest down, and of every polarisation in each.
pub fn clean(
    plan: &Plan,
    streams: Vec<Vec<Complex32>>,
    own: &Range<usize>,
    seed: u64,
    planted: &[Planted],
    tier: Tier,
) -> (Vec<Stream>, Losses) {
    let centred = streams.into_par_iter().enumerate().map(|(index, samples)| {
        let seed = Random::new(seed ^ ((index as u64) << 48)).bits();
        let mut raw = Raw::centred(samples, index / plan.band.polarisations, seed);
        if !planted.is_empty() && raw.kept_share() > 0.0 {
            let spectrum = Spectrum::measure(&raw.samples, raw.kept_share(), tier);
            for pulse in planted {
                pulse.add_to_voltages(
                    &plan.band,
                    index,
                    &spectrum,
                    &mut raw.samples,
                    own.start,
                    tier,
                );
            }
        }
        raw
    });
    let streams: Vec<Raw> = centred.collect();
    let bursts = if plan.settings.blank { bursts(plan, &streams, tier) } else { Vec::new() };
    let cleaned = streams.into_par_iter().map(|mut raw| {
        bursts.iter().for_each(|frames| raw.blanked[frames.clone()].fill(true));
        let dead_share = raw.whiten(plan, tier);
        raw.level(plan.settings.baseline_s / plan.band.sample_s);
        let frames = &raw.blanked[own.start / FRAME..own.end.div_ceil(FRAME)];
        let losses = Losses { blanked_share: share(frames), dead_share };
        (Stream { samples: raw.samples, lead: own.start, seed: raw.seed }, losses)
    });
    let (streams, losses): (Vec<_>, Vec<_>) = cleaned.unzip();
    let mean = |of: fn(&Losses) -> f64| losses.iter().map(of).sum::<f64>() / losses.len() as f64;
    (
        streams,
        Losses { blanked_share: mean(|l| l.blanked_share), dead_share: mean(|l| l.dead_share) },
    )
}

fn share(marks: &[bool]) -> f64 {
    marks.iter().filter(|&&mark| mark).count() as f64 / marks.len() as f64
}

/// The sum of `term` over a frame, in a fixed order that vector instructions can keep.
fn frame_sum(frame: &[Complex32], term: impl Fn(Complex32) -> Complex32) -> Complex32 {
    let (rows, rest) = frame.as_chunks::<4>();
    let mut sums = [Complex32::ZERO; 4];
    for row in rows {
        sums = std::array::from_fn(|i| sums[i] + term(row[i]));
    }
    rest.iter().fold((sums[0] + sums[1]) + (sums[2] + sums[3]), |sum, &z| sum + term(z))
}

impl Raw {
    /// Takes out the mean, brings the samples near 1, and turns them the other way. A frame in
    /// which nothing changes has been lost, or the receiver was stuck.
    fn centred(mut samples: Vec<Complex32>, channel: usize, seed: u64) -> Self {
        let sum_of = |frame: &[Complex32]| {
            frame.iter().any(|&z| z != frame[0]).then(|| frame_sum(frame, |z| z))
        };
        let sums: Vec<_> =
            samples.par_chunks(FRAME).with_min_len(CHUNK / FRAME).map(sum_of).collect();
        let blanked = Vec::from_iter(sums.iter().map(Option::is_none));
        let held = || {
            samples.chunks(FRAME).zip(&blanked).filter(|(_, lost)| !**lost).map(|(frame, _)| frame)
        };
        let count = held().map(<[_]>::len).sum::<usize>().max(1) as f64;
        let mean_of = |part: fn(&Complex32) -> f32| {
            (sums.iter().flatten().map(|sum| f64::from(part(sum))).sum::<f64>() / count) as f32
        };
        let mean = Complex32::new(mean_of(|z| z.re), mean_of(|z| z.im));
        let size =
            |frame: &[Complex32]| frame.iter().map(|z| (z - frame[0]).l1_norm()).sum::<f32>();
        let mut sizes = Vec::from_iter(held().step_by(blanked.len().div_ceil(256)).map(size));
        let scale = if sizes.is_empty() { 0.0 } else { FRAME as f32 / math::median(&mut sizes) };
        // The limit keeps the powers of a damaged sample within f32.
        let scaled = |part: f32| (part * scale.min(f32::MAX)).clamp(-1e9, 1e9);
        let frames = samples.par_chunks_mut(FRAME).zip(&blanked).with_min_len(CHUNK / FRAME);
        frames.for_each(|(frame, &lost)| match lost {
            true => frame.fill(Complex32::ZERO),
            false => frame
                .iter_mut()
                .for_each(|z| *z = Complex32::new(scaled(z.re - mean.re), scaled(mean.im - z.im))),
        });
        Self { samples, channel, seed, blanked }
    }

    fn kept_share(&self) -> f64 {
        1.0 - share(&self.blanked)
    }

    /// Flattens the band, and gives the share of it that is dead.
    fn whiten(&mut self, plan: &Plan, tier: Tier) -> f64 {
        if self.kept_share() == 0.0 {
            return 0.0;
        }
        let frames = self.samples.chunks_mut(FRAME).zip(&self.blanked);
        frames.filter(|(_, blanked)| **blanked).for_each(|(frame, _)| frame.fill(Complex32::ZERO));
        let mut spectrum = Spectrum::measure(&self.samples, self.kept_share(), tier);
        let bin_hz = plan.band.channel_hz / spectrum.dead.len() as f64;
        for (bin, dead) in spectrum.dead.iter_mut().enumerate() {
            let offset_hz = math::wrap(bin as f64 * bin_hz, plan.band.channel_hz);
            let bin_hz = Span::around(plan.band.centres_hz[self.channel] + offset_hz, bin_hz);
            *dead |= plan.settings.masks_hz.iter().any(|mask| mask.within(bin_hz).width() > 0.0);
        }
        self.samples = spectrum.whiten(&self.samples, self.seed, tier);
        share(&spectrum.dead)
    }

    /// Divides out the gain over `baseline` samples, and fills the blanked frames with noise.
    fn level(&mut self, baseline: f64) {
        let step = (baseline as usize).min(self.samples.len()) / (STEPS_IN_BASELINE * FRAME);
        let step = step.max(1);
        let mean_of = |(samples, blanked): (&[Complex32], &[bool])| {
            let frames = samples.chunks_exact(FRAME).zip(blanked).filter(|(_, blanked)| !**blanked);
            let squares = |z: Complex32| Complex32::new(z.re * z.re, z.im * z.im);
            let powers =
                Vec::from_iter(frames.map(|(frame, _)| frame_sum(frame, squares).l1_norm()));
            (2 * powers.len() > step).then(|| math::mean(&powers) / FRAME as f32)
        };
        let steps = self.samples.par_chunks(step * FRAME).zip(self.blanked.par_chunks(step));
        let level = Level::new(&steps.map(mean_of).collect::<Vec<_>>(), step);
        match &level {
            None => self.blanked.fill(true),
            Some(level) => {
                for jump in level.jumps(((step * FRAME) as f32).sqrt().recip()) {
                    self.blanked
                        .iter_mut()
                        .skip(jump * step)
                        .take(step)
                        .for_each(|frame| *frame = true);
                }
            }
        }
        let frames = self.samples.par_chunks_mut(FRAME).zip(&self.blanked).enumerate();
        frames.with_min_len(CHUNK / FRAME).for_each(|(index, (frame, &blanked))| match &level {
            Some(level) if !blanked => {
                let gain = level.at(index).max(1e-30).sqrt().recip();
                frame.iter_mut().for_each(|z| *z *= gain);
            }
            _ => (index * FRAME..).zip(frame).for_each(|(at, z)| *z = noise(self.seed, at as i64)),
        });
    }
}

/// The frames to blank: short runs that are lit in most channels, and a frame to each side.
fn bursts(plan: &Plan, streams: &[Raw], tier: Tier) -> Vec<Range<usize>> {
    let lit: Vec<_> = streams.par_iter().map(|raw| radar::lit_frames(&raw.samples, tier)).collect();
    let frames = lit[0].len();
    let is_lit = |frame: usize| {
        let channels = lit.chunks(plan.band.polarisations);
        let count = channels.filter(|channel| channel.iter().any(|lit| lit[frame])).count();
        2 * count > plan.band.centres_hz.len()
    };
    let mut runs: Vec<Range<usize>> = Vec::new();
    for frame in (0..frames).filter(|&frame| is_lit(frame)) {
        match runs.last_mut() {
            Some(run) if run.end == frame => run.end += 1,
            _ => runs.push(frame..frame + 1),
        }
    }
    runs.retain(|run| run.len() <= LONGEST_BURST);
    let chirps = if runs.is_empty() { Vec::new() } else { short_chirps(plan, tier) };
    let undispersed = runs.into_par_iter().filter(|run| !is_dispersed(streams, run, &chirps, tier));
    undispersed.map(|run| run.start.saturating_sub(1)..(run.end + 1).min(frames)).collect()
}

/// The chirps of DM 0, and of the DMs in range at which a pulse crosses the band so quickly that it
/// looks like a burst. Many channels need none, as a pulse that lights most of them has no sweep.
fn short_chirps(plan: &Plan, tier: Tier) -> Vec<Floats> {
    let [centre_hz] = plan.band.centres_hz[..] else { return Vec::new() };
    let dm_step = 4.0 * plan.band.sample_s / plan.band.sweep_s();
    let is_searched = |dm: &f64| plan.settings.dm.gap_to(Span::around(*dm, 0.0)) <= dm_step;
    let dms = (-64..=64).map(|step| f64::from(step) * dm_step).filter(is_searched);
    let chirp = Chirp::new(centre_hz, plan.band.channel_hz, Planar::LEAST);
    let factors = |dm| {
        let mut factors = Floats::zeros(2 * Planar::LEAST);
        chirp.fill(dm, 0.0, 1.0, &mut factors, tier);
        factors
    };
    std::iter::once(0.0).chain(dms).map(factors).collect()
}

/// Whether removing some dispersion makes a burst far sharper, so that it may come from the sky.
fn is_dispersed(streams: &[Raw], frames: &Range<usize>, chirps: &[Floats], tier: Tier) -> bool {
    let len = Planar::LEAST;
    let first = (frames.start + frames.end) as i64 * FRAME as i64 / 2 - len as i64 / 2;
    let fft = Planar::new(len, tier);
    let [mut planar, mut spectrum] = [(); 2].map(|()| Floats::zeros(2 * len));
    chirps.len() > 1
        && streams.iter().any(|raw| {
            to_planar(&raw.samples, first, &mut planar, tier, |_| Complex32::ZERO);
            fft.forward(&planar, &mut spectrum);
            let mut peak = |chirp: &Floats| {
                fft.inverse(&spectrum, chirp, &mut planar[..len]);
                math::largest(&planar[..len])
            };
            let undispersed = peak(&chirps[0]);
            chirps[1..].iter().any(|chirp| peak(chirp) > 3.0 * undispersed)
        })
}
