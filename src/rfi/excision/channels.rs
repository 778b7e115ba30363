//! Finding the channels of a filterbank that are unlike the rest.
//!
//! Each statistic is clipped or is a count, so that one bright pulse cannot move it. Each is held against
//! its median over the channels, so that a pulsar, which shines in all of them, condemns none.

use rayon::prelude::*;

use super::series::{dot, downsample, median_and_deviation, sum_of};
use crate::compute::fft::Transform;
use crate::compute::simd::Tier;
use crate::math::{self, Complex32};

/// A channel is examined in its own samples, and in two *coarse* series. Each is downsampled from the last by 2 to
/// this power, so their bins are 16 and 256 samples.
pub const LEVEL: u32 = 4;
/// With fewer channels, their median means little.
const FEWEST_CHANNELS: usize = 8;
/// Values are clipped at so many deviations, which takes 0.01% of the variance of noise.
const CLIP: f32 = 4.0;
/// A mean square is too high at so many deviations above the other channels'.
const OUTLIER: f32 = 5.0;
/// An *event* is a rise through this S/N, which noise makes once in 10⁹ bins.
const EVENT_SNR: f32 = 6.0;
/// The events that condemn a channel while the others have none. One or two may be a burst from the sky.
const MOST_EVENTS: f32 = 3.0;
/// A *birdie*, or periodic signal in one channel, needs a Fourier power this far above ln n. The highest of n
/// powers of noise gets there with the chance e⁻¹⁰, or once in 20,000 tries.
const BIRDIE_MARGIN: f32 = 10.0;
/// A birdie also exceeds the channels' median at its frequency so many times. In a pulsar's harmonics
/// that allows a channel 2.8 times the usual brightness.
const BIRDIE_CONTRAST: f32 = 8.0;

/// What is measured of one channel.
pub struct Statistics {
    /// The series, downsampled once and twice.
    pub coarse: [Vec<f32>; 2],
    /// Clipped, for the samples and for each coarse series, with the number of values in it.
    mean_squares: [(f32, f32); 3],
    events: [f32; 2],
    /// The Fourier powers of the first coarse series, with a mean of 1 in noise.
    powers: Vec<f32>,
}

impl Statistics {
    pub fn measure(series: &[f32], tier: Tier) -> Self {
        let once = downsample(series, LEVEL, tier);
        let twice = downsample(&once, LEVEL, tier);
        let events = |bins: &[f32]| {
            let later = bins.get(1..).unwrap_or_default();
            sum_of(&bins[..later.len()], later, |a, b| {
                f32::from((a <= EVENT_SNR) & (b > EVENT_SNR))
            })
        };
        Self {
            mean_squares: [series, &once, &twice].map(|bins| mean_square(bins, tier)),
            events: [events(&once), events(&twice)],
            powers: powers(&once),
            coarse: [once, twice],
        }
    }

    /// The deviation of the noise in one of the coarse series.
    pub fn deviation(&self, coarse: usize) -> f32 {
        self.mean_squares[1 + coarse].0.sqrt()
    }
}

fn mean_square(series: &[f32], tier: Tier) -> (f32, f32) {
    let (squares, count) = tier.vectorise(
        #[inline(always)]
        || {
            let squares = sum_of(
                series,
                series,
                #[inline(always)]
                |a, b| if a * b < CLIP * CLIP { a * b } else { CLIP * CLIP },
            );
            let mut count = 0u32;
            for &value in series {
                count += u32::from(value != 0.0);
            }
            (squares, count.max(1) as f32)
        },
    );
    (squares / count, count)
}

/// The power spectrum of a series. Its two halves are transformed as one complex series, and their
/// powers added, which halves the cost and the resolution.
fn powers(series: &[f32]) -> Vec<f32> {
    let (early, late) = series.split_at(series.len() / 2);
    let len = early.len().next_power_of_two();
    let clipped =
        |(re, im): (&f32, &f32)| Complex32::new(re.clamp(-CLIP, CLIP), im.clamp(-CLIP, CLIP));
    let mut bins = Vec::with_capacity(len);
    bins.extend(early.iter().zip(late).map(clipped));
    bins.resize(len, Complex32::ZERO);
    Transform::of(len).to_bins(&mut bins);
    let scale = 0.25 / early.len().max(1) as f32;
    let pairs = bins[1..].iter().zip(bins[len / 2..].iter().rev());
    pairs.map(|(up, down)| (up.norm_sqr() + down.norm_sqr()) * scale).collect()
}

/// Whether each channel is noisy, keyed on and off, or has a *birdie*: a periodic signal of its own.
pub fn outliers(all: &[Option<Statistics>]) -> Vec<bool> {
    let live = Vec::from_iter(all.iter().flatten());
    if live.len() < FEWEST_CHANNELS {
        return vec![false; all.len()];
    }
    let of_all = |value: &dyn Fn(&Statistics) -> f32| Vec::from_iter(live.iter().map(|s| value(s)));
    let mean_squares =
        [0, 1, 2].map(|n| median_and_deviation(&mut of_all(&|s| s.mean_squares[n].0)));
    let events = [0, 1].map(|n| math::median(&mut of_all(&|s| s.events[n])));
    let least_birdie = libm::logf(live[0].powers.len().max(1) as f32) + BIRDIE_MARGIN;
    // The median of 64 channels is good to a fifth.
    let some = Vec::from_iter(live.iter().step_by(live.len().div_ceil(64)));
    let usual_power =
        |k: usize| math::median(&mut Vec::from_iter(some.iter().map(|s| s.powers[k])));

    let is_outlier = |own: &Statistics| {
        let is_noisy =
            own.mean_squares.iter().zip(mean_squares).any(|(own, (median, deviation))| {
                // The mean square of n values of noise scatters by √(2/n), and is too skewed if n is small.
                let &(mean_square, count) = own;
                count >= 8.0 && mean_square - median > OUTLIER * deviation.max((2.0 / count).sqrt())
            });
        let is_keyed =
            own.events.iter().zip(events).any(|(own, usual)| *own >= MOST_EVENTS + 2.0 * usual);
        // Each power is the mean of two, which exceeds x about as seldom as one exceeds 2x − ln 2x.
        let least = 0.5 * (least_birdie + libm::logf(least_birdie));
        let is_birdie = |(k, &power): (usize, &f32)| {
            power > least && power > least + BIRDIE_CONTRAST * (usual_power(k) - 0.5).max(0.0)
        };
        is_noisy || is_keyed || own.powers.iter().enumerate().any(is_birdie)
    };
    all.par_iter().map(|own| own.as_ref().is_some_and(is_outlier)).collect()
}

/// Whether the series of some lower channels repeats that of some upper ones up to `most_lag` samples
/// later. A scintle of a bright pulsar does, though it makes its channels outliers. Interference comes
/// to both at once, or to only one.
pub fn is_echoed(upper: &[f32], lower: &[f32], most_lag: usize, tier: Tier) -> bool {
    let len = upper.len().next_power_of_two();
    let transform = Transform::of(len);
    let spectrum = |series: &[f32]| {
        let mean = math::mean(series);
        let mut bins = Vec::from_iter(series.iter().map(|value| Complex32::from(value - mean)));
        bins.resize(len, Complex32::ZERO);
        transform.to_bins(&mut bins);
        bins
    };
    let scale = 1.0 / (len as f32 * upper.len() as f32);
    let products =
        spectrum(lower).into_iter().zip(spectrum(upper)).map(|(a, b)| a * b.conj() * scale);
    let mut lags = Vec::from_iter(products);
    transform.to_samples(&mut lags);
    let best = lags.iter().skip(1).take(most_lag + 1).map(|lag| lag.re).fold(0.0, f32::max);

    let excess = |series: &[f32]| {
        (dot(series, series, tier) / series.len() as f32 - math::mean(series).powi(2) - 1.0)
            .max(0.0)
    };
    // The echo must beat the correlation with no lag by a tenth and by 5 deviations of noise. It must
    // also explain half of what the two vary by, or a pulsar would vouch for interference on top of it.
    let noise = ((1.0 + excess(upper)) * (1.0 + excess(lower)) / upper.len() as f32).sqrt();
    best > 1.1 * lags[0].re.max(0.0) + 5.0 * noise
        && best > 0.5 * (excess(upper) * excess(lower)).sqrt()
}
