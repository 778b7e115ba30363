//! Giving every channel of a filterbank a mean of zero and the same deviation, without interference.

use std::ops::Range;

use rayon::prelude::*;

use super::excised::{self, Cleaning, Excised, Losses};
use crate::compute::simd::Tier;
use crate::dispersed::band::{Band, POWER_NOISE, lag};
use crate::dispersed::exact::plane::Plane;
use crate::dispersed::inject::Planted;
use crate::dispersed::plan::Plan;
use crate::math::Span;
use crate::recording::Channels;
use crate::rfi::excision::{Excision, Filterbank};

/// The samples of all channels together whose skewness is measured, to 0.005.
const SKEW_SAMPLES: usize = 1 << 18;
/// They are clipped at so many deviations, which one power of noise passes once in 60,000 samples.
const SKEW_CLIP: f32 = 10.0;

/// A row for each channel, from the highest down, with a bin for each spectrum.
pub fn standardise(
    plan: &Plan,
    channels: &Channels,
    own: &Range<usize>,
    planted: &[Planted],
    tier: Tier,
) -> (Plane, Cleaning) {
    let Plan { band, settings, .. } = plan;
    let is_masked = |&centre_hz: &f64| {
        let channel_hz = Span::around(centre_hz, 0.5 * band.channel_hz);
        settings.masks_hz.iter().any(|mask| mask.within(channel_hz).width() > 0.0)
    };
    let delay = |&hz: &f64| settings.farthest_dm() * lag(hz, band.centres_hz[0]) / band.sample_s;
    let filterbank = Filterbank {
        len: channels.len(),
        sample_s: band.sample_s,
        read: &|channel, row| {
            tier.vectorise(
                #[inline(always)]
                || channels.copy(channel, 0, row),
            );
        },
        plant: &|channel, series| {
            planted.iter().for_each(|pulse| pulse.add_to_powers(band, channel, series, own.start));
        },
        is_masked: band.centres_hz.iter().map(is_masked).collect(),
        delays: band.centres_hz.iter().map(delay).collect(),
        baseline: (settings.baseline_s / band.sample_s) as usize,
        is_masking: settings.excise,
        hums_hz: settings.hums_hz(),
        typical_sweep: settings.filtered_sweep_s(band) / band.sample_s,
        is_two_sided: settings.dm.low < 0.0,
        tier,
    };
    let excision = Excision::measure(&filterbank);

    // The live channels make up for the variance that the dead ones lack.
    let live = Vec::from_iter((0..channels.count()).filter(|&channel| excision.is_live(channel)));
    let live_share = live.len() as f64 / channels.count() as f64;
    let deviation = (POWER_NOISE / live_share).sqrt() as f32;
    let mut plane = Plane::new(channels.count(), channels.len());
    let rows = plane.par_rows_mut().enumerate().filter(|(channel, _)| excision.is_live(*channel));
    let step = (live.len() * channels.len() / SKEW_SAMPLES).max(1);
    let moments = rows.map_init(
        || vec![0.0; channels.len()],
        |series, (channel, mut row)| {
            excision.clean(channel, series);
            let moments = moments(series.iter().skip(channel % step).step_by(step));
            tier.vectorise(
                #[inline(always)]
                || {
                    for value in series.iter_mut() {
                        *value *= deviation;
                    }
                    row.store(0, series);
                },
            );
            moments
        },
    );
    let terms_share = terms(&moments.collect::<Vec<_>>(), band) * live_share / POWER_NOISE;
    plane.variances.fill(0.0);
    live.iter().for_each(|&channel| plane.variances[channel] = live_share.recip() as f32);

    let shares_of = |channel| excised::shares(&excision.masked(channel), own);
    let shares: Vec<_> = (0..channels.count()).into_par_iter().map(shares_of).collect();
    let blanked = live.iter().flat_map(|&channel| shares[channel]).map(f64::from).sum::<f64>();
    let blanked_share = blanked / (excised::CELLS * live.len().max(1)) as f64;
    let excised = Excised {
        mask: Excised::picture(&shares),
        bursts: excision.filtered.iter().filter(|burst| own.contains(&burst.first)).count(),
        hums_hz: excision.hums_hz,
    };
    let losses = Losses { blanked_share, dead_share: 1.0 - live_share };
    (plane, Cleaning { losses, excised, filtered: excision.filtered, lead: own.start, terms_share })
}

/// The count of the samples that are not masked, and the sums of their first three powers.
fn moments<'a>(samples: impl Iterator<Item = &'a f32>) -> [f64; 4] {
    let mut sums = [0.0; 4];
    for &sample in samples.filter(|&&sample| sample != 0.0) {
        let x = f64::from(sample.clamp(-SKEW_CLIP, SKEW_CLIP));
        sums = [sums[0] + 1.0, sums[1] + x, sums[2] + x * x, sums[3] + x * x * x];
    }
    sums
}

/// The number n of powers that a sample is the sum of, from the [`moments`] of each channel.
///
/// Gamma(n) has the skewness 2/√n. That of m Gaussian samples scatters by √(6/m), and three times as much is
/// taken off, so that Gaussian noise is seldom charged. Interference and bright pulses skew the samples too, so the
/// header bounds n from below.
fn terms(moments: &[[f64; 4]], band: &Band) -> f64 {
    let [count, sums @ ..] = [0, 1, 2, 3].map(|k| moments.iter().map(|sums| sums[k]).sum::<f64>());
    let [mean, square, cube] = sums.map(|sum| sum / count);
    let variance = square - mean * mean;
    let skewness =
        (cube - 3.0 * mean * variance - mean * mean * mean) / (variance * variance.sqrt());
    let skewness = (skewness - 3.0 * (6.0 / count).sqrt()).max(0.0);
    (4.0 / (skewness * skewness)).clamp(band.least_terms(), POWER_NOISE)
}
