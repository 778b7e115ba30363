//! Taking radar, bursts, hum, carriers, the shape of the band and changes of gain out of voltages.

use std::ops::Range;

use rayon::prelude::*;

use super::excised::{self, Cleaning, Excised, Losses};
use crate::compute::fft::{Floats, Frames, Planar};
use crate::compute::simd::Tier;
use crate::dispersed::exact::chirp::Chirp;
use crate::dispersed::inject::Planted;
use crate::dispersed::plan::Plan;
use crate::math::random::Random;
use crate::math::{self, Complex32, Span};
use crate::rfi::excision::hum::{self, Comb};
use crate::rfi::excision::series::{add_scaled, part, runs};
use crate::rfi::excision::zero_dm::{Filtered, SUBBANDS, Sweep};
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

/// One polarisation of one channel, while it is being cleaned.
struct Raw {
    samples: Vec<Complex32>,
    channel: usize,
    seed: u64,
    /// The frames that are zero for now, and will be noise.
    blanked: Vec<bool>,
    /// The parts of its band that are noise now, from the highest down.
    dead: Vec<bool>,
}

/// Cleans the streams of every channel, from the highest down, and of every polarisation in each.
pub fn clean(
    plan: &Plan,
    streams: Vec<Vec<Complex32>>,
    own: &Range<usize>,
    seed: u64,
    planted: &[Planted],
    tier: Tier,
) -> (Vec<Stream>, Cleaning) {
    let centred = streams.into_par_iter().enumerate().map(|(index, samples)| {
        let seed = Random::new(seed ^ ((index as u64) << 48)).bits();
        let mut raw = Raw::centred(samples, index / plan.band.polarisations, seed);
        if !planted.is_empty() && raw.kept_share() > 0.0 {
            let spectrum = Spectrum::measure(&raw.samples, raw.kept_share());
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
    let mut streams: Vec<Raw> = centred.collect();
    let radar = if plan.settings.blank { radar(plan, &streams, tier) } else { Vec::new() };
    streams.par_iter_mut().for_each(|raw| {
        radar.iter().for_each(|frames| raw.blanked[frames.clone()].fill(true));
        raw.whiten(plan, tier);
        raw.level(plan.settings.baseline_s / plan.band.sample_s);
    });
    let (hums_hz, filtered) = excise(plan, &mut streams, tier);

    let frames = own.start / FRAME..own.end.div_ceil(FRAME);
    let mean =
        |of: &dyn Fn(&Raw) -> f64| streams.iter().map(of).sum::<f64>() / streams.len() as f64;
    let losses = Losses {
        blanked_share: mean(&|raw| share(&raw.blanked[frames.clone()])),
        dead_share: mean(&|raw| share(&raw.dead)),
    };
    let shares =
        streams.iter().step_by(plan.band.polarisations).flat_map(|raw| raw.shares(&frames));
    let bursts = radar
        .iter()
        .map(|frames| frames.start * FRAME)
        .chain(filtered.iter().map(|burst| burst.first));
    let excised = Excised {
        mask: Excised::picture(&Vec::from_iter(shares)),
        bursts: bursts.filter(|first| own.contains(first)).count(),
        hums_hz,
    };
    let stream = |raw: Raw| Stream { samples: raw.samples, lead: own.start, seed: raw.seed };
    (
        streams.into_iter().map(stream).collect(),
        Cleaning { losses, excised, filtered, lead: own.start, terms_share: 1.0 },
    )
}

/// Divides white streams by their hum, and blanks their undispersed bursts. Gives the frequencies of the
/// hum, and the bursts.
///
/// Interference adds noise to voltages, so only a gain can restore the statistics of their powers.
fn excise(plan: &Plan, streams: &mut [Raw], tier: Tier) -> (Vec<f64>, Vec<Filtered>) {
    let Plan { band, settings, .. } = plan;
    if !settings.excise {
        return Default::default();
    }
    let frame_s = FRAME as f64 * band.sample_s;
    let gain = (streams.len() as f32).sqrt().recip();
    let measure = |streams: &[Raw]| {
        let all: Vec<_> = streams.par_iter().map(Raw::series).collect();
        let mut zero_dm = vec![0.0; all[0].len()];
        all.iter().for_each(|series| add_scaled(&mut zero_dm, series, gain, tier));
        (all, zero_dm)
    };
    let (mut all, mut zero_dm) = measure(streams);
    let mut hums_hz = settings.hums_hz();
    hums_hz.retain(|&hz| {
        let in_one = || if all.len() > 1 { hum::find(&all, frame_s, hz, tier) } else { None };
        let found_hz = hum::find(std::slice::from_ref(&zero_dm), frame_s, hz, tier).or_else(in_one);
        if let Some(found_hz) = found_hz {
            let hums = Comb::new(&zero_dm, frame_s, found_hz).remove(&mut all);
            streams.par_iter_mut().zip(hums).for_each(|(raw, hum)| raw.divide(&hum));
            (all, zero_dm) = measure(streams);
        }
        found_hz.is_some()
    });

    let delay = |subband: usize| (subband as f64 + 0.5) / SUBBANDS as f64;
    let sweep = Sweep {
        delays: (0..SUBBANDS).map(delay).collect(),
        typical_bins: settings.filtered_sweep_s(band) / frame_s,
        // Shorter bursts have been judged as radar, coherently.
        narrowest: LONGEST_BURST + 1,
        is_two_sided: settings.dm.low < 0.0,
    };
    let bursts =
        sweep.undispersed(&zero_dm, frame_s, |frames| subbands(streams, frames, tier), tier);
    let take = |frames: Range<usize>| {
        let subbands = subbands(streams, frames.clone(), tier);
        streams.iter_mut().for_each(|raw| raw.blank(frames.clone()));
        Filtered { first: frames.start * FRAME, step: FRAME, subbands }
    };
    (hums_hz, bursts.into_iter().map(|burst| burst.extent).map(take).collect())
}

/// The powers of some frames in [`SUBBANDS`] parts of the band, scaled so that their sum has a deviation of 1.
fn subbands(streams: &[Raw], frames: Range<usize>, tier: Tier) -> Vec<Vec<f32>> {
    let transforms = Frames::new(FRAME, tier);
    let rows = (streams[streams.len() - 1].channel + 1) * FRAME;
    let gain = ((streams.len() * FRAME) as f32).sqrt().recip();
    let mut subbands = vec![vec![0.0; frames.len()]; SUBBANDS];
    let mut powers = [[0.0; Frames::AT_ONCE]; FRAME];
    for raw in streams {
        let mut samples = raw.samples[frames.start * FRAME..frames.end * FRAME].to_vec();
        samples.resize(samples.len().next_multiple_of(FRAME * Frames::AT_ONCE), Complex32::ZERO);
        for (batch, samples) in samples.chunks(FRAME * Frames::AT_ONCE).enumerate() {
            transforms.powers(samples, &mut powers);
            for row in 0..FRAME {
                let subband = &mut subbands[(raw.channel * FRAME + row) * SUBBANDS / rows];
                let bins =
                    subband[batch * Frames::AT_ONCE..].iter_mut().zip(powers[bin_of(row, FRAME)]);
                bins.for_each(|(sum, power)| *sum += gain * (power / FRAME as f32 - 1.0));
            }
        }
    }
    subbands
}

/// The bin of a transform of `len` that holds a row, if rows count from the highest frequency down.
fn bin_of(row: usize, len: usize) -> usize {
    (len + len / 2 - 1 - row) % len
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

fn power_of(frame: &[Complex32]) -> f32 {
    frame_sum(frame, |z| Complex32::new(z.re * z.re, z.im * z.im)).l1_norm()
}

impl Raw {
    /// Takes out the mean, scales the samples to about 1, and conjugates them. A frame in which nothing
    /// changes is blanked, since it has been lost, or the receiver was stuck.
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
        Self { samples, channel, seed, blanked, dead: vec![false] }
    }

    fn kept_share(&self) -> f64 {
        1.0 - share(&self.blanked)
    }

    /// The power of each whole frame of a white stream, in deviations about its mean. Blanked ones are 0.
    fn series(&self) -> Vec<f32> {
        let excess = |(frame, &blanked): (&[Complex32], &bool)| {
            if blanked { 0.0 } else { (power_of(frame) - FRAME as f32) / (FRAME as f32).sqrt() }
        };
        let frames = self.samples.par_chunks_exact(FRAME).zip(&self.blanked);
        frames.with_min_len(CHUNK / FRAME).map(excess).collect()
    }

    /// Divides the power of each frame by 1 + hum. `series` is the hum, in deviations of a frame's power.
    fn divide(&mut self, series: &[f32]) {
        let frames =
            self.samples.par_chunks_exact_mut(FRAME).zip(series).with_min_len(CHUNK / FRAME);
        frames.for_each(|(frame, excess)| {
            // An estimate that rings below zero must not turn a frame up without limit.
            let gain = (1.0 + excess / (FRAME as f32).sqrt()).max(0.1).sqrt().recip();
            frame.iter_mut().for_each(|z| *z *= gain);
        });
    }

    /// Puts noise in the place of some frames.
    fn blank(&mut self, frames: Range<usize>) {
        for at in frames.start * FRAME..frames.end * FRAME {
            self.samples[at] = noise(self.seed, at as i64);
        }
        self.blanked[frames].fill(true);
    }

    /// The share of each cell of the picture of the mask that is noise now, if its band had all the rows.
    fn shares(&self, own: &Range<usize>) -> impl Iterator<Item = [f32; excised::CELLS]> {
        let blanked = excised::shares(&runs(self.blanked.len(), |frame| self.blanked[frame]), own);
        (0..excised::CELLS).map(move |row| {
            let bins = part(self.dead.len(), excised::CELLS, row);
            let dead = share(&self.dead[bins.start..bins.end.max(bins.start + 1)]) as f32;
            blanked.map(|blanked| 1.0 - (1.0 - blanked) * (1.0 - dead))
        })
    }

    /// Flattens the band.
    fn whiten(&mut self, plan: &Plan, tier: Tier) {
        if self.kept_share() == 0.0 {
            return;
        }
        let frames = self.samples.chunks_mut(FRAME).zip(&self.blanked);
        frames.filter(|(_, blanked)| **blanked).for_each(|(frame, _)| frame.fill(Complex32::ZERO));
        let mut spectrum = Spectrum::measure(&self.samples, self.kept_share());
        let bin_hz = plan.band.channel_hz / spectrum.dead.len() as f64;
        for (bin, dead) in spectrum.dead.iter_mut().enumerate() {
            let offset_hz = math::wrap(bin as f64 * bin_hz, plan.band.channel_hz);
            let bin_hz = Span::around(plan.band.centres_hz[self.channel] + offset_hz, bin_hz);
            *dead |= plan.settings.masks_hz.iter().any(|mask| mask.within(bin_hz).width() > 0.0);
        }
        self.samples = spectrum.whiten(&self.samples, self.seed, tier);
        let bins = spectrum.dead.len();
        self.dead = (0..bins).map(|row| spectrum.dead[bin_of(row, bins)]).collect();
    }

    /// Divides out the gain over `baseline` samples, and fills the blanked frames with noise.
    fn level(&mut self, baseline: f64) {
        let step = (baseline as usize).min(self.samples.len()) / (STEPS_IN_BASELINE * FRAME);
        let step = step.max(1);
        let mean_of = |(samples, blanked): (&[Complex32], &[bool])| {
            let frames = samples.chunks_exact(FRAME).zip(blanked).filter(|(_, blanked)| !**blanked);
            let powers = Vec::from_iter(frames.map(|(frame, _)| power_of(frame)));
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
fn radar(plan: &Plan, streams: &[Raw], tier: Tier) -> Vec<Range<usize>> {
    let lit: Vec<_> = streams.par_iter().map(|raw| radar::lit_frames(&raw.samples, tier)).collect();
    let frames = lit[0].len();
    let is_lit = |frame: usize| {
        let channels = lit.chunks(plan.band.polarisations);
        let count = channels.filter(|channel| channel.iter().any(|lit| lit[frame])).count();
        2 * count > plan.band.centres_hz.len()
    };
    let mut runs = runs(frames, is_lit);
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
