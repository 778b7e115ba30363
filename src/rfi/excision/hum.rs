//! Recognising the hum of the mains, and estimating it with a comb filter.
//!
//! Arcs and switches fire in step with the grid, so they make lines at the harmonics of its frequency.
//! That frequency wanders by tens of mHz, so no fold at one period can remove them.

use rayon::prelude::*;

use super::series::{downsample, median_and_deviation};
use crate::compute::fft::Transform;
use crate::compute::simd::Tier;
use crate::math::gamma::Tail;
use crate::math::{self, Complex32};

/// The frequencies of the world's grids.
pub const MAINS_HZ: [f64; 2] = [50.0, 60.0];
/// The share by which a grid is off its frequency on a bad day: 0.1 Hz in 50 Hz.
pub const TOLERANCE: f64 = 2e-3;
/// The harmonics in which hum is sought. Rectifiers make the second strongest, and arcs the even ones.
const HARMONICS: u32 = 4;
/// The cycles in one transform of the test, at most. The usual wander is then within a bin.
const MOST_CYCLES: f64 = 256.0;
/// The chance that noise makes a line, if its level were known exactly. That level comes from few bins, so in
/// simulated noise 2 pieces in 1000 are combed needlessly if they last a second, and a few in 10,000 if they are
/// longer. Such a piece loses only 2.5% of a signal's S/N, which costs less than missing faint hum would.
const CHANCE: f64 = 1e-8;
/// The standard deviation of a tooth of the comb, over their spacing: 0.7 Hz for 50 Hz. Two passes
/// then leave under 1% of a harmonic that is 0.3 Hz off, and take 2.5% of a broadband signal's S/N.
const TOOTH: f64 = 0.014;

/// The frequency of the hum near `hz`, if some series has a line at one of its first harmonics.
pub fn find(all: &[Vec<f32>], bin_s: f64, hz: f64, tier: Tier) -> Option<f64> {
    // Bins of a sixteenth of a cycle keep 90% of the 4th harmonic.
    let level = ((1.0 / (16.0 * hz * bin_s)) as usize).max(1).ilog2();
    let bin_s = bin_s * f64::from(1 << level);
    let lines =
        all.par_iter().flat_map_iter(|series| lines(&downsample(series, level, tier), hz * bin_s));
    let best = lines.collect::<Vec<_>>().into_iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
    best.map(|line| hz * line.ratio)
}

/// One harmonic of a hum.
struct Line {
    /// The line's frequency over the nominal one.
    ratio: f64,
    /// In proportion to one over the variance of `ratio`.
    weight: f64,
}

/// `frequency` is in cycles a bin.
fn lines(series: &[f32], frequency: f64) -> Vec<Line> {
    let len = 1 << series.len().min((MOST_CYCLES / frequency) as usize).max(1).ilog2();
    let fundamental = frequency * len as f64;
    // With fewer cycles, a line has too few bins beside it to give the level of the noise.
    if fundamental < 32.0 {
        return Vec::new();
    }
    let limit = clipping_level(series);
    let mut powers = vec![0.0; len / 2];
    for segment in series.chunks_exact(len) {
        let clipped = segment.iter().map(|bin| Complex32::from(bin.clamp(-limit, limit)));
        let mut bins = Vec::from_iter(clipped);
        Transform::of(len).to_bins(&mut bins);
        powers.iter_mut().zip(bins).for_each(|(power, bin)| *power += bin.norm_sqr());
    }
    let segments = (series.len() / len) as f64;
    let line_near = |nominal: f64| {
        let within = |low: f64, high: f64| {
            let is_within = move |&k: &usize| (low..high).contains(&(k as f64 - nominal).abs());
            (1..len / 2 - 1).filter(is_within)
        };
        let reach = TOLERANCE * nominal + 1.0;
        let bin = within(0.0, reach).max_by(|&a, &b| powers[a].total_cmp(&powers[b]))?;
        let mut beside = Vec::from_iter(within(reach + 2.0, 0.3 * fundamental).map(|k| powers[k]));
        // The median of Gamma(n) is about n − ⅓.
        let floor = math::median(&mut beside) * (segments / (segments - 1.0 / 3.0)) as f32;
        // A pulsar's harmonics stand side by side, and one of them may fall here.
        let stands_alone = powers[bin] - floor > 2.0 * (math::largest(&beside) - floor);
        let level = segments * f64::from(powers[bin] / floor).min(1e6);
        let is_rare = || f64::from(Tail::new(segments).log_chance(level)) < libm::log(CHANCE);
        // The amplitudes of a line in two neighbouring bins are inverse to its distances from them.
        let [below, at, above] =
            [bin - 1, bin, bin + 1].map(|k| (powers[k] - floor).max(0.0).sqrt());
        let off = if above > below { above / (at + above) } else { -below / (at + below) };
        (stands_alone && level > segments + 1.0 && is_rare()).then(|| Line {
            ratio: (bin as f64 + f64::from(off)) / nominal,
            weight: level * nominal * nominal,
        })
    };
    (1..=HARMONICS).filter_map(|harmonic| line_near(f64::from(harmonic) * fundamental)).collect()
}

/// The level at which a series is clipped before its hum is estimated: 4 deviations, or the 99th percentile of
/// its absolute values if that is more. Noise and hum pass, but not a bright pulse, which the comb would repeat in
/// each cycle around it.
fn clipping_level(series: &[f32]) -> f32 {
    let some = series.iter().step_by(series.len() / 8192 * 2 + 1).filter(|&&bin| bin != 0.0);
    let mut values = Vec::from_iter(some.copied());
    if values.is_empty() {
        return 0.0;
    }
    let mut sizes = Vec::from_iter(values.iter().map(|value| value.abs()));
    let rare = *sizes.select_nth_unstable_by(values.len() * 99 / 100, f32::total_cmp).1;
    rare.max(4.0 * median_and_deviation(&mut values).1)
}

/// A filter that passes a Gaussian band around each harmonic of one frequency, and nothing around 0 Hz.
///
/// In time, it averages the cycles of about half a second around each moment.
pub struct Comb {
    /// For each bin of a transform, with the transform's scale.
    gains: Vec<f32>,
    /// For each bin of a series, one over the share of that average that is not masked or past an end.
    weights: Vec<f32>,
}

impl Comb {
    /// For series that are as long as `like`, and masked where it is.
    pub fn new(like: &[f32], bin_s: f64, hz: f64) -> Self {
        // A tooth of deviation σ Hz averages over a Gaussian of 1/(2π·σ) seconds. The padding is 4 times that.
        let padding = 4.0 / (std::f64::consts::TAU * TOOTH * hz * bin_s);
        let len = (like.len() + padding as usize).next_power_of_two();
        let gains = |nearest_tooth: fn(f64) -> f64| {
            let gain = |k: usize| {
                let harmonic = k.min(len - k) as f64 / (len as f64 * bin_s * hz);
                let off = ((harmonic - nearest_tooth(harmonic)) / TOOTH).abs();
                if off < 6.0 { (libm::exp(-0.5 * off * off) / len as f64) as f32 } else { 0.0 }
            };
            Vec::from_iter((0..len).map(gain))
        };
        let is_live = like.iter().map(|&bin| Complex32::from(f32::from(bin != 0.0)));
        let shares = filter(is_live.collect(), &gains(|_| 0.0));
        Self {
            gains: gains(|harmonic| harmonic.round().max(1.0)),
            weights: shares.iter().map(|share| share.re.max(0.25).recip()).collect(),
        }
    }

    /// Takes the hum out of each series, and gives it.
    pub fn remove(&self, all: &mut [Vec<f32>]) -> Vec<Vec<f32>> {
        // The gains are real and even, so two series pass as the two parts of one complex series.
        let of_pair = |pair: &mut [Vec<f32>]| {
            let mut hums = vec![vec![0.0; self.weights.len()]; pair.len()];
            // The second pass takes what was clipped or off the tooth's middle in the first.
            for _ in 0..2 {
                let [re, im] = [0, pair.len() - 1].map(|part| {
                    let limit = clipping_level(&pair[part]);
                    pair[part].iter().map(move |bin| bin.clamp(-limit, limit))
                });
                let both = re.zip(im).map(|(re, im)| Complex32::new(re, im));
                let passed = filter(both.collect(), &self.gains);
                for (part, (series, hum)) in pair.iter_mut().zip(&mut hums).enumerate() {
                    let estimates = passed.iter().zip(&self.weights);
                    for ((bin, hum), (z, weight)) in series.iter_mut().zip(hum).zip(estimates) {
                        let estimate = if *bin == 0.0 { 0.0 } else { [z.re, z.im][part] * weight };
                        *bin -= estimate;
                        *hum += estimate;
                    }
                }
            }
            hums
        };
        all.par_chunks_mut(2).flat_map_iter(of_pair).collect()
    }
}

/// Pads a series with zeros to the length of `gains`, and multiplies its spectrum by them.
fn filter(mut series: Vec<Complex32>, gains: &[f32]) -> Vec<Complex32> {
    let len = series.len();
    series.resize(gains.len(), Complex32::ZERO);
    let transform = Transform::of(gains.len());
    transform.to_bins(&mut series);
    series.iter_mut().zip(gains).for_each(|(bin, gain)| *bin *= gain);
    transform.to_samples(&mut series);
    series.truncate(len);
    series
}
