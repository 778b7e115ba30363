//! Sums and statistics of a series, in a fixed order that vector instructions can keep.

use std::ops::Range;

use crate::compute::simd::Tier;
use crate::math;

/// The running sums that are kept side by side: one vector of the widest tier.
const LANES: usize = 16;
/// A Gaussian's standard deviation over its median absolute deviation: 1/Φ⁻¹(¾).
const DEVIATIONS_IN_MAD: f32 = 1.4826;

/// Σ `term(a[i], b[i])`.
#[inline(always)]
pub fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_rows, a_rest), (b_rows, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_rows.iter().zip(b_rows) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let mut sum = 0.0;
    for lane in lanes {
        sum += lane;
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        sum += term(a, b);
    }
    sum
}

/// The scalar product of two series of one length.
pub fn dot(a: &[f32], b: &[f32], tier: Tier) -> f32 {
    tier.vectorise(
        #[inline(always)]
        || {
            sum_of(
                a,
                b,
                #[inline(always)]
                |a, b| a * b,
            )
        },
    )
}

/// `sums[i] += gain · values[i]`, as far as both reach.
pub fn add_scaled(sums: &mut [f32], values: &[f32], gain: f32, tier: Tier) {
    tier.vectorise(
        #[inline(always)]
        || {
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += gain * value;
            }
        },
    );
}

/// `sums[i] += gain · values[i + shift]`, wherever both exist.
pub fn add_shifted(sums: &mut [f32], values: &[f32], shift: i64, gain: f32, tier: Tier) {
    let skipped = (shift.min(0).unsigned_abs() as usize).min(sums.len());
    let first = (shift.max(0) as usize).min(values.len());
    add_scaled(&mut sums[skipped..], &values[first..], gain, tier);
}

/// Sums a series in bins of 2^`level` values, scaled so that white noise keeps its deviation. What
/// fills no bin is dropped.
pub fn downsample(series: &[f32], level: u32, tier: Tier) -> Vec<f32> {
    #[inline(always)]
    fn by<const N: usize>(series: &[f32], tier: Tier) -> Vec<f32> {
        let mut bins = vec![0.0; series.len() / N];
        let gain = (N as f32).sqrt().recip();
        tier.vectorise(
            #[inline(always)]
            || {
                for (bin, v) in bins.iter_mut().zip(series.as_chunks::<N>().0) {
                    let pair = v[0] + v[1];
                    *bin = gain * if N == 2 { pair } else { pair + (v[N - 2] + v[N - 1]) };
                }
            },
        );
        bins
    }
    match level {
        0 => series.to_vec(),
        1 => by::<2>(series, tier),
        2 => by::<4>(series, tier),
        _ => downsample(&by::<4>(series, tier), level - 2, tier),
    }
}

/// The median of some values, and their standard deviation as the median absolute deviation gives
/// it, which outliers do not move. The values are overwritten.
pub fn median_and_deviation(values: &mut [f32]) -> (f32, f32) {
    let median = math::median(values);
    values.iter_mut().for_each(|value| *value = (*value - median).abs());
    (median, DEVIATIONS_IN_MAD * math::median(values))
}

/// How the S/N of a boxcar of one width is really distributed in a series.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// The median S/N.
    pub median: f32,
    /// The red-noise factor: how many times wider than in white noise the S/N spreads, and at least 1.
    pub red_noise: f32,
}

impl Spread {
    /// Measures up to `most` boxcars that do not overlap. The spread of n values is uncertain by
    /// about 1/√n, which is taken off so that white noise is seldom charged.
    pub fn measure(series: &[f32], width: usize, most: usize) -> Self {
        let boxcars = series.chunks_exact(width);
        let step = boxcars.len().div_ceil(most).max(1);
        let live = boxcars.step_by(step).filter(|bins| bins[width / 2] != 0.0);
        let snr = |bins: &[f32]| bins.iter().sum::<f32>() / (width as f32).sqrt();
        let mut snrs = Vec::from_iter(live.map(snr));
        if snrs.len() < 8 {
            return Self { median: 0.0, red_noise: 1.0 };
        }
        let (median, deviation) = median_and_deviation(&mut snrs);
        Self { median, red_noise: (deviation - (snrs.len() as f32).sqrt().recip()).max(1.0) }
    }
}

/// Part `part` of `0..len` in `count` parts that are as equal as can be.
pub fn part(len: usize, count: usize, part: usize) -> Range<usize> {
    part * len / count..(part + 1) * len / count
}

/// The runs of places in `0..len` for which `is_in` holds.
pub fn runs(len: usize, is_in: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for place in (0..len).filter(|&place| is_in(place)) {
        match runs.last_mut() {
            Some(run) if run.end == place => run.end += 1,
            _ => runs.push(place..place + 1),
        }
    }
    runs
}

/// A range with `margin` more on each side, within `0..len`.
pub fn widened(range: &Range<usize>, margin: usize, len: usize) -> Range<usize> {
    range.start.saturating_sub(margin).min(len)..(range.end + margin).min(len)
}

/// The union of some ranges, as ranges in order that do not touch.
pub fn united(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    ranges
}
