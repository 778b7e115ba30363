//! Choosing the bursts on which the zero-DM filter acts.
//!
//! The *zero-DM series* is the sum of all channels with no delay. The classic filter (Eatough, Keane
//! and Lyne 2009) subtracts it at all times, which deletes a pulsar whose sweep is small. Here it acts
//! only on bursts that the band shows to be undispersed.

use std::ops::Range;

use super::bursts::{self, Burst};
use super::series::{add_shifted, widened};
use crate::compute::simd::Tier;

/// The sub-bands in which hum and the sweep of a burst are measured.
pub const SUBBANDS: usize = 16;
/// The widest burst. Slower changes are left to the baseline and to the measured red noise.
pub const WIDEST_S: f64 = 0.25;
/// Each half of the band must hold this share of a burst. The head or the tail of a long sweep lights
/// only one half, while interference with a slope of 5 to 1 between them still counts.
const LEAST_SHARE: f32 = 0.15;
/// The sweeps that are tried, in widths of the burst. A shorter one cannot be told from none, and a
/// pulse with a longer one gains from the longest of these too.
const SWEEPS: [f64; 9] = [0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0];
/// A burst is dispersed only if removing a sweep raises its S/N² by this much. Noise does that once in some
/// hundred tries.
const LEAST_GAIN: f32 = 9.0;
/// Removing the sweep must also raise the S/N by this factor, since a sweep of half the width costs 3%. The
/// structure of bright interference gives less.
const LEAST_RATIO: f32 = 1.03;

/// What the filter took out of the data for one burst.
pub struct Filtered {
    /// The sample at which it starts, and the samples in each of its bins.
    pub first: usize,
    pub step: usize,
    /// The burst's bins in equal parts of the band, from the highest down. Their sum is in deviations of the
    /// zero-DM series.
    pub subbands: Vec<Vec<f32>>,
}

/// What is known of the dispersion across some sub-bands.
pub struct Sweep {
    /// The delay of each sub-band, from the highest down, as a share of the whole band's sweep.
    pub delays: Vec<f64>,
    /// The bins that a typical signal of the search takes to cross the band.
    pub typical_bins: f64,
    /// Narrower bursts are left alone.
    pub narrowest: usize,
    /// Whether pulses that sweep upwards are sought too.
    pub is_two_sided: bool,
}

impl Sweep {
    /// The bursts of a zero-DM series that are interference. `subbands(bins)` gives some bins of each
    /// sub-band, scaled so that their sum is that series.
    pub fn undispersed(
        &self,
        zero_dm: &[f32],
        bin_s: f64,
        subbands: impl Fn(Range<usize>) -> Vec<Vec<f32>>,
        tier: Tier,
    ) -> Vec<Burst> {
        if self.delays.len() < 2 || self.typical_bins < 2.0 {
            return Vec::new();
        }
        let mut bursts = bursts::find(zero_dm, (WIDEST_S / bin_s) as usize, tier);
        let is_undispersed = |core: &Range<usize>| {
            let around = widened(core, 8 * core.len() + 1, zero_dm.len());
            let core = core.start - around.start..core.end - around.start;
            let subbands = subbands(around);
            is_broadband(&subbands, &core) && !self.is_dispersed(&subbands, &core, tier)
        };
        let mut is_spared = vec![false; if bursts.is_empty() { 0 } else { zero_dm.len() }];
        bursts.retain(|Burst { core, extent, .. }| {
            // If a typical signal sweeps for under two widths, this burst may well be one. And what
            // touches a brighter burst that was spared may be its tail.
            let is_filtered = (self.narrowest..=(0.5 * self.typical_bins) as usize)
                .contains(&core.len())
                && !is_spared[extent.clone()].contains(&true)
                && is_undispersed(core);
            if !is_filtered {
                is_spared[extent.clone()].fill(true);
            }
            is_filtered
        });
        bursts
    }

    /// Whether dedispersing about the middle of the band makes a burst stronger.
    fn is_dispersed(&self, subbands: &[Vec<f32>], core: &Range<usize>, tier: Tier) -> bool {
        let width = core.len();
        let bins = widened(core, width / 2 + 1, subbands[0].len());
        let middle = self.delays.iter().sum::<f64>() / self.delays.len() as f64;
        let snr_at = |sweep: f64| {
            let mut series = vec![0.0; bins.len()];
            for (subband, delay) in subbands.iter().zip(&self.delays) {
                let shift = (sweep * width as f64 * (delay - middle)).round() as i64;
                add_shifted(&mut series, subband, bins.start as i64 + shift, 1.0, tier);
            }
            best_boxcar(&series, width)
        };
        let undispersed = snr_at(0.0);
        let least = (LEAST_RATIO * undispersed).max((undispersed.powi(2) + LEAST_GAIN).sqrt());
        let signs: &[f64] = if self.is_two_sided { &[1.0, -1.0] } else { &[1.0] };
        SWEEPS.iter().any(|sweep| signs.iter().any(|sign| snr_at(sign * sweep) > least))
    }
}

fn is_broadband(subbands: &[Vec<f32>], core: &Range<usize>) -> bool {
    let (upper, lower) = subbands.split_at(subbands.len() / 2);
    let [upper, lower] = [upper, lower]
        .map(|half| half.iter().flat_map(|subband| &subband[core.clone()]).sum::<f32>());
    upper.min(lower) >= LEAST_SHARE * (upper + lower)
}

/// The highest S/N of a boxcar from an eighth of `width` up to all of it.
fn best_boxcar(series: &[f32], width: usize) -> f32 {
    let mut running = vec![0.0];
    series.iter().for_each(|&bin| running.push(running[running.len() - 1] + f64::from(bin)));
    let best_of = |eighths: usize| {
        let width = (width * eighths).div_ceil(8);
        let sums = running[width..].iter().zip(&running).map(|(end, start)| end - start);
        sums.fold(0.0, f64::max) / (width as f64).sqrt()
    };
    [8, 6, 4, 3, 2, 1].map(best_of).into_iter().fold(0.0, f64::max) as f32
}

/// The stretches in which a zero-DM series falls far under its mean. Nothing in the sky takes power
/// away, so these are dropped packets or a saturated amplifier.
pub fn dropouts(zero_dm: &[f32], bin_s: f64, tier: Tier) -> Vec<Range<usize>> {
    let inverted = Vec::from_iter(zero_dm.iter().map(|bin| -bin));
    let dips = bursts::find(&inverted, (WIDEST_S / bin_s) as usize, tier);
    // Only a deep dip biases a sum that crosses it.
    let is_deep = |dip: &Burst| dip.snr > 2.0 * bursts::LEAST_SNR;
    dips.into_iter().filter(is_deep).map(|dip| dip.extent).collect()
}
