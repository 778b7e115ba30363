//! Turning one channel of a filterbank into a series: its gaps, its baseline and its deviation.

use std::ops::Range;

use super::series::{median_and_deviation, runs, sum_of, united};
use crate::compute::simd::Tier;
use crate::math;
use crate::rfi::level::{Level, STEPS_IN_BASELINE};

/// So many equal values in a row are padding. Even noise of one bit gives them once in 2⁶³ tries.
const STUCK: usize = 64;
/// The variance is measured within blocks of this many samples, which red noise hardly reaches.
const BLOCK: usize = 64;
/// A block whose variance is this many times the median holds a pulse or interference. That of noise
/// scatters by √(2/63), so this is 4.5 deviations.
const RAISED: f32 = 1.8;
/// No value is larger, so that the squares of a damaged one can be summed in f32.
const LARGEST: f32 = 1e9;

/// What makes a series of one channel.
pub struct Baseline {
    /// The samples that were never recorded, in order.
    pub gaps: Vec<Range<usize>>,
    /// A running median of the means of steps of `step` samples.
    level: Level,
    step: usize,
    pub deviation: f32,
}

impl Baseline {
    /// Measures a baseline that follows changes slower than `window` samples, and the variance in up to `blocks`
    /// blocks. Gives `None` for a channel with no noise. The gaps of `row` are set to zero.
    pub fn measure(row: &mut [f32], window: usize, blocks: usize, tier: Tier) -> Option<Self> {
        let gaps = gaps(row, tier);
        let step = (window.min(row.len()) / STEPS_IN_BASELINE).max(1);
        let mut counts = Vec::from_iter(row.chunks(step).map(<[f32]>::len));
        let mut kept = Vec::new();
        let mut done = 0;
        for gap in &gaps {
            kept.extend_from_slice(&row[done..gap.start]);
            done = gap.end;
            row[gap.clone()].fill(0.0);
            gap.clone().for_each(|sample| counts[sample / step] -= 1);
        }
        if !gaps.is_empty() {
            kept.extend_from_slice(&row[done..]);
        }
        let kept = if gaps.is_empty() { &*row } else { &kept };
        let deviation = deviation(kept, blocks, tier)?;

        let mut means = vec![None; counts.len()];
        tier.vectorise(
            #[inline(always)]
            || {
                for ((mean, values), &count) in means.iter_mut().zip(row.chunks(step)).zip(&counts)
                {
                    // Summing about a typical value keeps the digits of noise on a high level.
                    let typical = kept[0];
                    let sum = sum_of(
                        values,
                        values,
                        #[inline(always)]
                        |value, _| value - typical,
                    );
                    let of_gaps = (values.len() - count) as f32 * typical;
                    *mean = (2 * count > step).then(|| typical + (sum + of_gaps) / count as f32);
                }
            },
        );
        Some(Self { gaps, level: Level::new(&means, step)?, step, deviation })
    }

    /// Measures the deviation again, in this channel's series after interference has been taken out.
    pub fn remeasured(&self, series: &[f32], blocks: usize, tier: Tier) -> f32 {
        let kept = Vec::from_iter(series.iter().copied().filter(|&value| value != 0.0));
        self.deviation * deviation(&kept, blocks, tier).unwrap_or(1.0)
    }

    /// Makes a series of the channel as it was recorded.
    pub fn apply(&self, row: &mut [f32], tier: Tier) {
        let gain = self.deviation.recip().min(f32::MAX);
        // The level is a straight line from the middle of one step to that of the next.
        let (head, rest) = row.split_at_mut((self.step / 2).min(row.len()));
        let mut first = 0;
        tier.vectorise(
            #[inline(always)]
            || {
                for values in [head].into_iter().chain(rest.chunks_mut(self.step)) {
                    let last = values.len().saturating_sub(1);
                    let start = self.level.at(first);
                    let slope = (self.level.at(first + last) - start) / last.max(1) as f32;
                    for (place, value) in values.iter_mut().enumerate() {
                        let deviations = (*value - (start + slope * place as i32 as f32)) * gain;
                        *value = deviations.clamp(-LARGEST, LARGEST);
                    }
                    first += values.len();
                }
            },
        );
        self.gaps.iter().for_each(|gap| row[gap.clone()].fill(0.0));
    }
}

/// The samples that are not finite, that stick at one value, or that are zero where noise never is.
fn gaps(row: &[f32], tier: Tier) -> Vec<Range<usize>> {
    // Any run of STUCK holds a whole stretch of half that length.
    let mut flat = Vec::new();
    // Sizes are ordered as their bits are, and the least and the greatest of whole numbers vectorise well.
    let (least, most) = tier.vectorise(
        #[inline(always)]
        || {
            let (mut least, mut most) = (u32::MAX, 0);
            for value in row {
                (least, most) = (least.min(value.abs().to_bits()), most.max(value.abs().to_bits()));
            }
            (least, most)
        },
    );
    let (has_zero, has_hole) = (least == 0, most >= f32::INFINITY.to_bits());
    for (stretch, values) in row.as_chunks::<{ STUCK / 2 }>().0.iter().enumerate() {
        // Noise seldom passes the first test, so its branch is foreseen.
        let may_be_flat =
            (values[0] == values[1]) & (values[2] == values[3]) & (values[0] == values[2]);
        if may_be_flat && values.iter().all(|&value| value == values[0]) {
            flat.push(stretch * STUCK / 2);
        }
    }
    let is_zero_lost = has_zero && is_far_from_zero(row);
    let mut gaps = match has_hole || is_zero_lost {
        true => runs(row.len(), |at| !row[at].is_finite() || is_zero_lost && row[at] == 0.0),
        false => Vec::new(),
    };
    let mut done = 0;
    for first in flat {
        if first >= done {
            let is_same = |value: &&f32| **value == row[first];
            let start = first - row[..first].iter().rev().take_while(is_same).count();
            done = first + row[first..].iter().take_while(is_same).count();
            gaps.extend((done - start >= STUCK).then_some(start..done));
        }
    }
    united(gaps)
}

/// Whether the noise lies 6 deviations above zero, so that a zero is a recorder's mark for lost data.
fn is_far_from_zero(row: &[f32]) -> bool {
    let some = row.iter().step_by(row.len() / 128 + 1).filter(|value| value.is_normal());
    let mut values = Vec::from_iter(some.copied());
    !values.is_empty() && {
        let (median, deviation) = median_and_deviation(&mut values);
        deviation > 0.0 && median > 6.0 * deviation
    }
}

/// The root of the mean variance within the blocks that are not [`RAISED`]. Unlike a median absolute
/// deviation, that holds for samples of one or two bits too.
fn deviation(values: &[f32], most_blocks: usize, tier: Tier) -> Option<f32> {
    let len = values.len().min(BLOCK);
    if len < 2 {
        return None;
    }
    // Any scale of the recording must leave the squares within f32.
    let steps = values[..len].windows(2).map(|pair| (pair[1] - pair[0]).abs());
    let mut steps = Vec::from_iter(steps.filter(|step| step.is_normal()));
    let scale = if steps.is_empty() { 1.0 } else { math::median(&mut steps) };
    let gain = scale.recip();

    let blocks = values.chunks_exact(len);
    let step = blocks.len().div_ceil(most_blocks);
    let mut variances = Vec::with_capacity(most_blocks.min(blocks.len()));
    tier.vectorise(
        #[inline(always)]
        || {
            for block in blocks.step_by(step) {
                let sum = sum_of(
                    block,
                    block,
                    #[inline(always)]
                    |value, _| value - block[0],
                );
                let mean = block[0] + sum / len as f32;
                let squares = sum_of(
                    block,
                    block,
                    #[inline(always)]
                    |value, _| ((value - mean) * gain).powi(2),
                );
                variances.push(squares / (len - 1) as f32);
            }
        },
    );
    let limit = RAISED * math::median(&mut variances.clone());
    variances.retain(|&variance| variance <= limit);
    Some(scale * math::mean(&variances).sqrt()).filter(|deviation| deviation.is_normal())
}
