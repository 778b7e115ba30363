//! The smooth curve under a noisy spectrum, which narrow lines do not pull up.
//!
//! A bandpass may be flat over a million channels, or fall by half within fifty. One fixed window
//! would either add noise to the first or miss the second, so the window follows the data.

use std::ops::Range;

use crate::math::{self, Span};

/// The channels that give one point of the curve. A line up to half as wide leaves their median
/// alone, so it stays a signal and does not become bandpass.
const BLOCK: usize = 16;
/// The half widths of the windows that are tried. Over the 65 points of the widest, the curve's
/// own error adds a thousandth to a channel's variance.
const REACHES: [usize; 7] = [0, 1, 2, 4, 8, 16, 32];
/// Two windows agree if their means differ by fewer standard errors than this. Noise alone then
/// stops about one window in 10,000 from growing.
const AGREEMENT: f64 = 4.0;
/// Residuals are clipped at this many standard deviations. Noise passes it in 0.13% of channels on
/// each side, and so in three channels of a block once in a million blocks.
const CLIP: f32 = 3.0;
const MISFITS_IN_A_BLOCK: usize = 3;
/// Half a block is too low if its mean is so many standard errors under the curve, as 1 in 4000 is in noise.
const LOW_HALF_BLOCK: f64 = 3.5;
/// The median of Gaussian noise errs by √(π/2) times as much as its mean.
const MEDIAN_ERROR: f64 = 1.253;

/// The noise of a series.
#[derive(Clone, Copy)]
pub struct Scatter {
    /// The standard deviation of one value.
    pub deviation: f32,
    /// The correlation between neighbouring values. In the powers of a spectrum with a Hann window it is 4/9.
    pub correlation: f32,
}

impl Scatter {
    /// Measures the noise from second differences, which a smooth curve hardly changes. Second differences of
    /// values two places apart have a variance of 6σ², and those of neighbours (6 − 8ρ)σ². NaNs are skipped.
    pub fn of(values: &[f32]) -> Self {
        /// With so many differences a standard deviation is good to 0.5%.
        const MOST: usize = 1 << 16;
        let deviation_at = |lag: usize| {
            let windows = values.windows(2 * lag + 1).step_by((values.len() / MOST) | 1);
            let bends = windows.map(|near| (near[0] - near[lag]) + (near[2 * lag] - near[lag]));
            trimmed_deviation(bends.filter(|bend| !bend.is_nan()).collect()) / 6f32.sqrt()
        };
        let deviation = deviation_at(2).max(f32::EPSILON);
        let ratio = deviation_at(1) / deviation;
        Self { deviation, correlation: (0.75 * (1.0 - ratio * ratio)).max(0.0) }
    }

    /// The standard error of the mean of many neighbouring values.
    pub fn of_mean(self, count: usize) -> f64 {
        f64::from(self.deviation * ((1.0 + 2.0 * self.correlation) / count as f32).sqrt())
    }
}

/// The standard deviation of noise about zero, from the smallest nine tenths of its squares. Unlike
/// a median, that also serves for values of a few bits.
pub fn trimmed_deviation(mut values: Vec<f32>) -> f32 {
    /// The mean of z² for Gaussian noise with |z| < 1.645.
    const KEPT_VARIANCE: f64 = 0.623;
    if values.is_empty() {
        return 0.0;
    }
    values.iter_mut().for_each(|value| *value *= *value);
    let kept = values.len() * 9 / 10;
    let limit = *values.clone().select_nth_unstable_by(kept, f32::total_cmp).1;
    let under = values.iter().filter(|&&square| square < limit);
    let at_limit = (kept + 1 - under.clone().count()) as f64 * f64::from(limit);
    let total = under.map(|&square| f64::from(square)).sum::<f64>() + at_limit;
    (total / (kept + 1) as f64 / KEPT_VARIANCE).sqrt() as f32
}

/// The curve under some values, of which the masked ones are NaN. It is all NaN if they all are.
///
/// 1. The median of each block is [smoothed](smooth), and joined to the next by a cubic.
/// 2. The same is done with the clipped means of what is left, and added. This second pass (Tukey's
///    "twicing") takes out the bias that smoothing gives a curved bandpass.
/// 3. No signal makes values too low. So where several lie far under the curve, the curve has
///    missed something sharp. A local polynomial takes its place or, at a step, a running median.
pub fn baseline(values: &[f32], scatter: Scatter) -> Vec<f32> {
    let blocks = Vec::from_iter(even_parts(0..values.len(), BLOCK));
    let error = scatter.of_mean(BLOCK);
    let limit = CLIP * scatter.deviation;
    let mut curve = vec![0.0; values.len()];
    let mut live = Vec::new();

    let medians = blocks.iter().map(|block| live_median(&values[block.clone()], &mut live));
    add_cubic(&smooth(&Vec::from_iter(medians), MEDIAN_ERROR * error), &mut curve);

    let residuals = |block: &Range<usize>, curve: &[f32], to: &mut Vec<f32>| {
        to.clear();
        to.extend(values[block.clone()].iter().zip(&curve[block.clone()]).map(|(a, b)| a - b));
    };
    let clipped_mean = |block| {
        residuals(block, &curve, &mut live);
        live.retain(|residual| !residual.is_nan());
        live.iter().map(|residual| residual.clamp(-limit, limit)).sum::<f32>() / live.len() as f32
    };
    let means = Vec::from_iter(blocks.iter().map(clipped_mean));
    add_cubic(&smooth(&means, error), &mut curve);

    let is_misfit = |block: &Range<usize>| {
        residuals(block, &curve, &mut live);
        // Beyond the outer knots the curve is a guess, which may as well be too low.
        let is_off = |end: &[f32]| end.iter().all(|residual| residual.abs() > limit);
        let end_len = live.len().min(2);
        let is_low = |half: &[f32]| {
            f64::from(math::mean(half)) < -LOW_HALF_BLOCK * scatter.of_mean(half.len())
        };
        live.iter().filter(|&&residual| residual < -limit).count() >= MISFITS_IN_A_BLOCK
            || live.chunks_exact(BLOCK / 2).any(is_low)
            || (block.start == 0 && is_off(&live[..end_len]))
            || (block.end == values.len() && is_off(&live[live.len() - end_len..]))
    };
    let misfits = Vec::from_iter(blocks.iter().map(is_misfit));
    for (index, block) in blocks.iter().enumerate() {
        if !misfits[index.saturating_sub(1)..blocks.len().min(index + 2)].contains(&true) {
            continue;
        }
        let first =
            block.start.saturating_sub(BLOCK / 2).min(values.len().saturating_sub(2 * BLOCK));
        let around =
            &values[first..values.len().min((block.end + BLOCK / 2).max(first + 2 * BLOCK))];
        let polynomial = polynomial_under(around, scatter.deviation);
        for place in block.clone().filter(|&place| !values[place].is_nan()) {
            let reach = (BLOCK / 2).min(place).min(values.len() - 1 - place);
            curve[place] = match &polynomial {
                Some(fitted) => fitted[place - first],
                None => live_median(&values[place - reach..=place + reach], &mut live),
            };
        }
    }
    curve
}

/// The quintic of least squares through some values, without the few highest if those are signals.
/// `None` unless it fits the rest as well as their noise allows.
fn polynomial_under(values: &[f32], deviation: f32) -> Option<Vec<f32>> {
    const TERMS: usize = 6;
    const MOST_SIGNALS: usize = 4;
    let is_live = |value: &f32| if value.is_nan() { 0.0 } else { 1.0 };
    let mut weights = Vec::from_iter(values.iter().map(is_live));
    if weights.iter().sum::<f64>() < (3 * TERMS) as f64 {
        return None;
    }
    let wanted =
        Vec::from_iter(values.iter().map(|&v| if v.is_nan() { 0.0 } else { f64::from(v) }));
    for _ in 0..=MOST_SIGNALS {
        let dot =
            |a: &[f64], b: &[f64]| (0..a.len()).map(|n| weights[n] * a[n] * b[n]).sum::<f64>();
        // Forsythe's recurrence gives polynomials that are orthogonal under the weights.
        let mut fitted = vec![0.0; values.len()];
        let (mut last, mut term, mut last_norm) = (fitted.clone(), vec![1.0; values.len()], 1.0);
        for _ in 0..TERMS {
            let norm = dot(&term, &term);
            let share = dot(&term, &wanted) / norm;
            fitted.iter_mut().zip(&term).for_each(|(fitted, term)| *fitted += share * term);
            let mut next = Vec::from_iter((0..).zip(&term).map(|(x, term)| f64::from(x) * term));
            let (centre, ratio) = (dot(&next, &term) / norm, norm / last_norm);
            (0..next.len()).for_each(|n| next[n] -= centre * term[n] + ratio * last[n]);
            (last, term, last_norm) = (term, next, norm);
        }
        let misses = (0..values.len()).map(|n| weights[n] * (wanted[n] - fitted[n]));
        let misses = Vec::from_iter(misses.map(|miss| miss / f64::from(deviation)));
        let highest = (0..misses.len()).max_by(|&a, &b| misses[a].total_cmp(&misses[b]))?;
        if misses[highest] < CLIP.into() {
            let fits = dot(&misses, &misses) < 2.0 * misses.len() as f64;
            return fits.then(|| fitted.into_iter().map(|value| value as f32).collect());
        }
        weights[highest] = 0.0;
    }
    None
}

/// The morphological opening of a curve: a running minimum, and then a running maximum. It cuts off
/// each peak that is narrower than 2·`reach` + 1 points, and keeps slopes and steps. `reach` is a
/// power of two.
pub fn opening(values: &[f32], reach: usize) -> Vec<f32> {
    // The window doubles with each pass.
    fn running(values: &[f32], reach: usize, pick: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let ends = [values[0], values[values.len() - 1]].map(|end| vec![end; reach]);
        let mut picked = [&ends[0], values, &ends[1]].concat();
        for shift in (0..=reach.ilog2()).map(|power| 1 << power).chain([1]) {
            picked = picked.iter().zip(&picked[shift..]).map(|(&a, &b)| pick(a, b)).collect();
        }
        picked
    }
    running(&running(values, reach, f32::min), reach, f32::max)
}

/// Cuts a range into equal parts of `len` or a little more. A shorter range is one part.
pub fn even_parts(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let count = (range.len() / len).max(1);
    let edge =
        move |part: usize| range.start + (part as u64 * range.len() as u64 / count as u64) as usize;
    (0..count).map(move |part| edge(part)..edge(part + 1))
}

/// The median of the values that are not NaN, or NaN. `live` is scratch space.
pub fn live_median(values: &[f32], live: &mut Vec<f32>) -> f32 {
    live.clear();
    live.extend(values.iter().filter(|value| !value.is_nan()));
    if live.is_empty() {
        return f32::NAN;
    }
    // On a steep slope, the upper of the two middle values alone would be half a channel off.
    let upper = math::median(live);
    let lower = live[..live.len().div_ceil(2)].iter().copied().fold(f32::MIN, f32::max);
    0.5 * (lower + upper)
}

/// Replaces each value by its mean over the widest window that agrees with all narrower ones. This is
/// the rule of the intersection of confidence intervals. `error` is a value's standard deviation.
///
/// Windows are symmetric, so that a slope gives no bias. NaNs are bridged by straight lines.
pub fn smooth(values: &[f32], error: f64) -> Vec<f32> {
    let mut totals = vec![0.0];
    for (index, value) in bridged(values).into_iter().enumerate() {
        totals.push(totals[index] + f64::from(value));
    }
    let shares = REACHES.map(|reach| ((2 * reach + 1) as f64).recip());
    let tolerances = shares.map(|share| AGREEMENT * error * share.sqrt());
    let widest = |index: usize| {
        let room = index.min(values.len() - 1 - index);
        let mut allowed = Span::ALL;
        let mut best = 0.0;
        for (step, &reach) in REACHES.iter().enumerate().take_while(|(_, reach)| **reach <= room) {
            let mean = (totals[index + reach + 1] - totals[index - reach]) * shares[step];
            if mean < allowed.low || mean > allowed.high {
                break;
            }
            best = mean;
            allowed = allowed.within(Span::around(mean, tolerances[step]));
        }
        best as f32
    };
    (0..values.len()).map(widest).collect()
}

/// The values with a straight line through each run of NaNs, which is level at either end.
fn bridged(values: &[f32]) -> Vec<f32> {
    let mut bridged = values.to_vec();
    let mut before: Option<usize> = None;
    for next in (0..values.len()).filter(|&place| !values[place].is_nan()) {
        let from = before.map_or(values[next], |place| values[place]);
        let start = before.map_or(0, |place| place + 1);
        for (step, value) in (1..).zip(&mut bridged[start..next]) {
            *value = from + (values[next] - from) * step as f32 / (next + 1 - start) as f32;
        }
        before = Some(next);
    }
    if let Some(last) = before {
        bridged[last..].fill(values[last]);
    }
    bridged
}

/// Adds the Catmull-Rom spline through knots that stand in the middles of equal parts of `curve`.
/// Beyond the outer knots it goes on in a straight line.
fn add_cubic(knots: &[f32], curve: &mut [f32]) {
    let last = knots.len() as isize - 1;
    let knot = |index: isize| {
        let end = index.clamp(0, last);
        let inner = (end - (index - end).signum()).clamp(0, last);
        let [end_value, inner_value] = [end, inner].map(|index| knots[index as usize]);
        end_value + (end_value - inner_value) * (index - end).abs() as f32
    };
    let spacing = curve.len() as f64 / knots.len() as f64;
    let step = spacing.recip() as f32;
    let mut first = 0;
    for left in -1..=last {
        let origin = (left as f64 + 0.5) * spacing - 0.5;
        let end = ((origin + spacing) as usize + 1).min(curve.len());
        let [a, b, c, d] = [-1, 0, 1, 2].map(|offset| knot(left + offset));
        let linear = 0.5 * (c - a);
        let cubic = 0.5 * (d - a) + 1.5 * (b - c);
        let quadratic = c - b - linear - cubic;
        let start = (first as f64 - origin) as f32;
        for (place, value) in (0..).zip(&mut curve[first..end]) {
            let t = (start + place as f32) * step;
            *value += b + t * (linear + t * (quadratic + t * cubic));
        }
        first = end;
    }
}
