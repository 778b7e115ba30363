//! From raw voltages to sub-bands, through a spectrogram of half-overlapping Hann frames.
//!
//! A first pass measures the noise and finds the carriers in the frames' powers. A second scales
//! each bin, puts noise in the place of what is bright, and adds the frames up again for each
//! sub-band. If some carriers are clean enough to subtract, the first pass is made again without them.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::bands::Bands;
use super::carriers::{self, Frames};
use super::spectrogram::Spectrogram;
use super::subtract::{self, subtract};
use super::synthesis::Synthesis;
use crate::compute::fft::Strip;
use crate::compute::pages::Pages;
use crate::compute::simd::Tier;
use crate::math::random::Random;
use crate::math::{Complex32, Span};
use crate::recording::Voltages;
use crate::rfi::noise::Noise;
use crate::tracks::plan::Plan;
use crate::tracks::scan;
use crate::tracks::settings::Settings;
use crate::tracks::trace::Trace;

pub struct Prepared {
    pub bands: Bands,
    /// The tones that were too bright to leave in.
    pub carriers: Vec<Trace>,
    /// The frequencies that were replaced by noise for most of the scan.
    pub blanked_hz: Vec<Span>,
}

/// What the first pass gives.
struct Measured<'a> {
    spectrograms: Vec<Spectrogram<'a>>,
    noises: Vec<Noise>,
    carriers: Vec<Trace>,
    /// The bins of each frame to take out.
    bright: Vec<Vec<Range<usize>>>,
    /// Each piece gets other noise, or a chance track in it would recur from piece to piece.
    filling: Random,
}

fn measure<'a>(
    polarisations: &'a [Cow<[Complex32]>],
    strip: &'a Strip,
    plan: &Plan,
    tier: Tier,
) -> Measured<'a> {
    let len = plan.frame_len;
    let spectrograms =
        Vec::from_iter(polarisations.iter().map(|samples| Spectrogram::new(samples, strip, tier)));
    let (mut powers, noises): (Vec<_>, Vec<_>) =
        spectrograms.par_iter().map(Spectrogram::flat_powers).unzip();
    let mut total = powers.remove(0);
    for powers in powers {
        total.par_chunks_mut(len).zip(powers.par_chunks(len)).for_each(|(total, powers)| {
            total.iter_mut().zip(powers).for_each(|(total, power)| *total += power);
        });
    }
    let (carriers, bright) = carriers::find(&Frames {
        powers: &total,
        len,
        polarisations: noises.len(),
        extent: &plan.extent,
        max_drift_hz_per_s: plan.max_drift_hz_per_s,
    });
    let filling = Random::new(total[total.len() / 3].to_bits().into());
    Measured { spectrograms, noises, carriers, bright, filling }
}

/// Voltages that are too few, or all silent, give nothing.
pub fn prepare(
    voltages: Cow<Voltages>,
    settings: &Settings,
    tier: Tier,
) -> Option<(Plan, Prepared)> {
    let rate_hz = voltages.rate_hz;
    let mut live: Vec<Cow<[_]>> = match voltages {
        Cow::Borrowed(voltages) => voltages.polarisations.iter().map(Cow::from).collect(),
        Cow::Owned(voltages) => voltages.polarisations.into_iter().map(Cow::from).collect(),
    };
    // A dead receiver would only be replaced by noise.
    live.retain(|samples| samples.iter().any(|z| *z != samples[0]));
    let plan = Plan::new(live.first()?.len(), rate_hz, live.len(), settings)?;
    let prepared = clean(live, &plan, tier);
    Some((plan, prepared))
}

/// There is one polarisation or more.
fn clean(mut polarisations: Vec<Cow<[Complex32]>>, plan: &Plan, tier: Tier) -> Prepared {
    let Plan { extent, frame_len, .. } = *plan;
    let strip = Strip::new(frame_len);
    let measured = measure(&polarisations, &strip, plan, tier);
    let clean = subtract::clean_ones(&measured.carriers, extent.span_s(&extent.all()));
    if clean.is_empty() {
        return into_bands(measured, plan, tier);
    }
    polarisations.par_iter_mut().for_each(|samples| {
        for carrier in &clean {
            subtract(samples.to_mut(), carrier.track.path(), extent.band_hz, frame_len);
        }
    });
    let mut prepared = into_bands(measure(&polarisations, &strip, plan, tier), plan, tier);
    let steady = clean.iter().filter_map(subtract::lost_hz);
    prepared.blanked_hz = Span::unite(steady.chain(prepared.blanked_hz));
    prepared.carriers.extend(clean);
    prepared
}

/// The second pass.
fn into_bands(measured: Measured, plan: &Plan, tier: Tier) -> Prepared {
    let Measured { spectrograms, noises, carriers, bright, mut filling } = measured;
    let Plan { extent, frame_len: len, .. } = *plan;
    let count = (4 * plan.decimation).div_ceil(3);
    let band_strip = Strip::new(len / plan.decimation);
    let mut samples = Pages::zeros(noises.len() * count * extent.time_bins);
    let synthesis = |(spectrogram, noise)| Synthesis {
        spectrogram,
        noise,
        bright: &bright,
        strip: &band_strip,
        seed: filling.bits(),
    };
    let syntheses = Vec::from_iter(spectrograms.iter().zip(&noises).map(synthesis));
    let shares = samples.par_chunks_mut(count * extent.time_bins);
    shares
        .zip(syntheses)
        .for_each(|(samples, synthesis)| synthesis.fill(samples, extent.time_bins));
    let bands = Bands {
        extent,
        tier,
        polarisations: noises.len(),
        count,
        decimation: plan.decimation,
        frame_len: band_strip.len(),
        samples,
        filling,
        strips: Default::default(),
    };
    Prepared { bands, carriers, blanked_hz: blanked_hz(&bright, &noises, len, extent.band_hz) }
}

fn blanked_hz(
    bright: &[Vec<Range<usize>>],
    noises: &[Noise],
    len: usize,
    rate_hz: f64,
) -> Vec<Span> {
    let mut frames = vec![0; len];
    bright.iter().flatten().flat_map(Range::clone).for_each(|bin| frames[bin] += 1);
    let mut silences = vec![0; len];
    for noise in noises {
        silences
            .iter_mut()
            .zip(noise.silent_bins())
            .for_each(|(count, is)| *count += usize::from(is));
    }
    let is_lost = |bin: usize| 2 * frames[bin] > bright.len() || silences[bin] == noises.len();
    scan::marked_hz((0..len).map(is_lost), -rate_hz / 2.0, rate_hz / len as f64)
}
