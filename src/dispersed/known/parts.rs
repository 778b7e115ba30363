//! Folding the series of a stretch into *parts*, which pulsar astronomers call sub-integrations.
//!
//! A part is so short that the worst crystal hardly smears it. Its bins hold Σ w·x and Σ w, where x is
//! the power over that of the noise, less 1, and the weight w is one over the variance of x. So parts of
//! any band, length and noise are combined by adding them.

use crate::compute::simd::Tier;
use crate::dispersed::plan::Plan;
use crate::dispersed::series::{Packed, Series};
use crate::rfi::excision::bursts::{self, WIDEST_CLIPPED};
use crate::rfi::excision::series::Spread;

/// The bins in a turn.
pub const BINS: usize = 512;
/// The bins in a turn of a sub-band's profile, for the plot of phase against frequency and the test of DM 0.
pub const SUBBAND_BINS: usize = 64;
/// The bins of a series in one part. A crystal that is off by 10⁻⁴ shifts the part's ends by 0.4 bins each.
const PART_BINS: usize = 8192;
/// The red noise of a piece is measured with so many boxcars of this width, which is about 2% of a turn.
const RED_NOISE_BOXCARS: usize = 8192;
const RED_NOISE_BINS: usize = 8;

/// Σ w·x and Σ w in each bin of phase. The second is also the variance of the first.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub sums: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Profile {
    pub fn empty() -> Self {
        Self { sums: vec![0.0; BINS], weights: vec![0.0; BINS] }
    }

    /// Adds another, whose bin `shift` goes to bin 0.
    pub fn add(&mut self, other: &Self, shift: usize) {
        for (ours, theirs) in [(&mut self.sums, &other.sums), (&mut self.weights, &other.weights)] {
            let (early, late) = ours.split_at_mut(BINS - shift);
            early.iter_mut().zip(&theirs[shift..]).for_each(|(sum, value)| *sum += value);
            late.iter_mut().zip(theirs).for_each(|(sum, value)| *sum += value);
        }
    }

    pub fn weight(&self) -> f64 {
        self.weights.iter().copied().map(f64::from).sum()
    }

    /// In bins `width` times as wide, less the mean, and in deviations of the noise.
    pub fn deviations(&self, width: usize) -> Vec<f32> {
        let total = |values: &[f32]| values.iter().sum::<f32>();
        let mean = total(&self.sums) / total(&self.weights);
        let bin = |(sums, weights): (&[f32], &[f32])| match total(weights) {
            0.0 => 0.0,
            weight => (total(sums) - mean * weight) / weight.sqrt(),
        };
        self.sums.chunks(width).zip(self.weights.chunks(width)).map(bin).collect()
    }
}

/// The fold of a short time.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The middle of the part, from the recording's first sample.
    pub time_s: f64,
    /// How much of the part's time was not masked.
    pub live_s: f64,
    /// The fold of the whole band, with its bursts clipped.
    pub profile: Profile,
    /// What clipping took from the sums. It is empty if that was nothing.
    pub clipped: Vec<f32>,
    /// The sums of each sub-band, from the highest down.
    pub subbands: Vec<[f32; SUBBAND_BINS]>,
}

/// Folds the pieces of a stretch into parts. The pieces must come in order of time.
pub struct Subintegrator<'a> {
    plan: &'a Plan,
    /// The pulsar's turns at a time of the recording, at the top of the band.
    turns: &'a dyn Fn(f64) -> f64,
    tier: Tier,
    parts: Vec<Part>,
    /// When the last part began.
    begun_s: f64,
}

impl<'a> Subintegrator<'a> {
    pub fn new(plan: &'a Plan, turns: &'a dyn Fn(f64) -> f64, tier: Tier) -> Self {
        Self { plan, turns, tier, parts: Vec::new(), begun_s: f64::NEG_INFINITY }
    }

    /// Folds the valid series of a piece, whose own `samples` begin at `start_s`.
    pub fn add(&mut self, start_s: f64, samples: u64, series: Vec<Vec<Series>>) {
        let (band, folds) = (&self.plan.band, &self.plan.folds);
        let (Some(octave), Some(series)) =
            (folds.octaves.first(), series.into_iter().flatten().next())
        else {
            return;
        };
        let (bin_s, len) = (octave.bin_s, (samples >> octave.level) as usize);
        let bytes = series.into_bytes();
        let mut rest = &bytes[..];
        let unpack = |packed: Packed| {
            let mut bins = vec![0.0; len];
            packed.unpack(&mut bins);
            (packed.variance, bins)
        };
        let subbands = folds.subbands.iter().map_while(|_| Packed::take(&mut rest, len));
        let subbands = Vec::from_iter(subbands.map(unpack));

        // The whole band, and the share of it that is live in each bin, which is its variance.
        let (mut whole, mut live) = (vec![0.0; len], vec![0.0; len]);
        for (variance, bins) in &subbands {
            for ((sum, live), bin) in whole.iter_mut().zip(&mut live).zip(bins) {
                *sum += bin;
                *live += if *bin == 0.0 { 0.0 } else { *variance };
            }
        }
        let deviation =
            |(sum, live): (&f32, &f32)| if *live > 0.0 { sum / live.sqrt() } else { 0.0 };
        let deviations = Vec::from_iter(whole.iter().zip(&live).map(deviation));
        let mut gains = vec![1.0; len];
        for burst in bursts::find(&deviations, WIDEST_CLIPPED, self.tier) {
            gains[burst.extent.clone()].iter_mut().for_each(|gain| *gain *= burst.clipping());
        }

        // By the radiometer equation, one deviation is 1/√(bandwidth × time) of the noise's power.
        let powers = (band.channel_hz * band.centres_hz.len() as f64 * bin_s).max(1.0) as f32;
        let red_noise = Spread::measure(&deviations, RED_NOISE_BINS, RED_NOISE_BOXCARS).red_noise;
        let (to_sum, to_weight) =
            (powers.sqrt() / (red_noise * red_noise), powers / (red_noise * red_noise));

        let time_s = |bin: usize| start_s + bin as f64 * bin_s;
        let mut first = 0;
        while first < len {
            let mut held = ((time_s(first) - self.begun_s) / bin_s).round() as usize;
            if held >= PART_BINS {
                (held, self.begun_s) = (0, time_s(first));
                self.parts.push(Part {
                    time_s: 0.0,
                    live_s: 0.0,
                    profile: Profile::empty(),
                    clipped: Vec::new(),
                    subbands: vec![[0.0; SUBBAND_BINS]; folds.subbands.len()],
                });
            }
            let end = len.min(first + PART_BINS - held);
            let part = self.parts.last_mut().expect("a part has been begun");
            part.time_s = self.begun_s.midpoint(time_s(end));
            // Within a part the Earth's acceleration moves the phase by under a microsecond.
            let [from, to] = [first, end].map(|bin| (self.turns)(time_s(bin)));
            let step = (to - from) / (end - first) as f64;
            for bin in (first..end).filter(|&bin| live[bin] > 0.0) {
                let turns = from.fract() + ((bin - first) as f64 + 0.5) * step;
                let phase = ((turns - turns.floor()) * BINS as f64) as usize % BINS;
                part.live_s += bin_s;
                part.profile.sums[phase] += to_sum * gains[bin] * whole[bin];
                part.profile.weights[phase] += to_weight * live[bin];
                for (sums, (_, bins)) in part.subbands.iter_mut().zip(&subbands) {
                    sums[phase * SUBBAND_BINS / BINS] += to_sum * gains[bin] * bins[bin];
                }
                if gains[bin] < 1.0 {
                    part.clipped.resize(BINS, 0.0);
                    part.clipped[phase] += to_sum * (1.0 - gains[bin]) * whole[bin];
                }
            }
            first = end;
        }
    }

    /// The finished parts, without any that were wholly masked.
    pub fn parts(mut self) -> Vec<Part> {
        self.parts.retain(|part| part.live_s > 0.0);
        self.parts
    }
}
