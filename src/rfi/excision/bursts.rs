//! Finding the bursts in one series, with boxcar matched filters.

use std::borrow::Cow;
use std::ops::Range;

use super::series::{Spread, downsample, widened};
use crate::compute::simd::Tier;

/// The least S/N of a burst. One boxcar of noise in 3.5 million reaches it, so treating all that do
/// as interference costs nothing.
pub const LEAST_SNR: f32 = 5.0;
/// The S/N to which bursts are cut down while folds are sought. The fewest turns of a bright pulsar then
/// still give 3·√8 = 8.5, which passes, while a burst adds no more than a peak of noise.
const CLIPPED_SNR: f32 = 3.0;
/// The widest burst that is clipped, in bins of a series: the longest turn that is folded.
pub const WIDEST_CLIPPED: usize = 256;
/// A wide, faint burst may lie under a narrow, bright one, and shows only when that is out.
const ROUNDS: usize = 3;
/// A burst's flanks belong to it as long as each further half-width has this S/N.
const FLANK_SNR: f32 = 2.0;
/// The most half-widths in each flank. Two widths from its core, a Gaussian has fallen by 10⁷.
const MOST_FLANKS: usize = 4;
/// The boxcars from which the spread of each width is measured, to 4%.
const MEASURED: usize = 1024;

/// A stretch of a series that stands out of the noise.
#[derive(Clone, Debug, PartialEq)]
pub struct Burst {
    /// The boxcar of the highest S/N.
    pub core: Range<usize>,
    /// The core with its flanks.
    pub extent: Range<usize>,
    /// Against the measured spread of such boxcars.
    pub snr: f32,
}

impl Burst {
    /// The factor that cuts it down while folds are sought.
    pub fn clipping(&self) -> f32 {
        CLIPPED_SNR / self.snr
    }
}

/// The bursts of up to `widest` bins. Within each round they come by falling S/N.
pub fn find(series: &[f32], widest: usize, tier: Tier) -> Vec<Burst> {
    let mut rest = Cow::Borrowed(series);
    let mut bursts = Vec::new();
    for _ in 0..ROUNDS {
        let mut peaks = peaks(&rest, widest, tier);
        if peaks.is_empty() {
            break;
        }
        peaks.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let mut is_taken = vec![false; series.len()];
        for (core, snr) in peaks {
            if !is_taken[core.clone()].contains(&true) {
                let extent = with_flanks(&rest, &core);
                is_taken[extent.clone()].fill(true);
                rest.to_mut()[extent.clone()].fill(0.0);
                bursts.push(Burst { core, extent, snr });
            }
        }
    }
    bursts
}

/// The boxcars that pass [`LEAST_SNR`] and their neighbours of the same width, with their S/N. The
/// widths are 1, 2, 3 and 4 bins, and then 3 and 4 bins of each downsampled series.
fn peaks(series: &[f32], widest: usize, tier: Tier) -> Vec<(Range<usize>, f32)> {
    let mut peaks = Vec::new();
    let mut bins = Cow::Borrowed(series);
    let mut snrs = Vec::new();
    for level in (0..usize::BITS).take_while(|level| *level == 0 || 3 << level <= widest) {
        let widths = if level == 0 { 1..=4 } else { 3..=4 };
        for width in widths.filter(|width| width << level <= widest.min(series.len())) {
            boxcar_snrs(&bins, width, &mut snrs, tier);
            // The spread is at least 1, and is measured only if it can matter.
            if crate::math::largest(&snrs) <= LEAST_SNR {
                continue;
            }
            let Spread { median, red_noise } = Spread::measure(&bins, width, MEASURED);
            let least = median.max(0.0) + LEAST_SNR * red_noise;
            for (first, &snr) in snrs.iter().enumerate().filter(|(_, snr)| **snr > least) {
                let near = &snrs[widened(&(first..first + 1), 1, snrs.len())];
                if near.iter().all(|&other| other <= snr) {
                    let core = first << level..(first + width) << level;
                    peaks.push((core, (snr - median.max(0.0)) / red_noise));
                }
            }
        }
        bins = Cow::Owned(downsample(&bins, 1, tier));
    }
    peaks
}

/// Sets `snrs` to those of all the boxcars of one width.
fn boxcar_snrs(bins: &[f32], width: usize, snrs: &mut Vec<f32>, tier: Tier) {
    snrs.clear();
    snrs.resize((bins.len() + 1).saturating_sub(width), 0.0);
    for offset in 0..width.min(bins.len()) {
        super::series::add_scaled(snrs, &bins[offset..], (width as f32).sqrt().recip(), tier);
    }
}

/// Half a width on each side always belongs to a burst, and more where the series is still raised.
fn with_flanks(series: &[f32], core: &Range<usize>) -> Range<usize> {
    let step = core.len() / 2 + 1;
    let is_raised =
        |bins: Range<usize>| series[bins].iter().sum::<f32>() > FLANK_SNR * (step as f32).sqrt();
    let mut extent = widened(core, step, series.len());
    for _ in 1..MOST_FLANKS {
        let wider = widened(&extent, step, series.len());
        if is_raised(wider.start..extent.start) {
            extent.start = wider.start;
        }
        if is_raised(extent.end..wider.end) {
            extent.end = wider.end;
        }
    }
    extent
}
