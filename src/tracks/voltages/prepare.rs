//! From raw voltages to sub-bands, through a spectrogram of half-overlapping Hann frames.
//!
//! A first pass measures the noise and finds the carriers in the frames' powers. A second scales
//! each bin, puts noise in the place of what is bright, and adds the frames up again for each
//! sub-band. If some carriers are clean enough to subtract, the first pass is made again without them.

use std::borrow::Cow;
use std::ops::Range;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::bands::{Bands, SPACING};
use super::carriers::{self, Frames};
use super::gpu::Flattener;
use super::subtract::{self, subtract};
use super::synthesis::Synthesis;
use crate::compute::device::{Compute, Device};
use crate::compute::fft::{Spectrogram, Strip};
use crate::compute::gpu::Buffer;
use crate::compute::reused::Reused;
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::random::Random;
use crate::math::{Complex32, Span};
use crate::recording::Voltages;
use crate::rfi::noise::{Channels, Noise};
use crate::tracks::plan::Plan;
use crate::tracks::scan;
use crate::tracks::settings::Settings;
use crate::tracks::trace::Trace;

pub struct Prepared {
    pub bands: Bands,
    /// The tones that were too bright, too fast or too unsteady to leave in.
    pub carriers: Vec<Trace>,
    /// The frequencies that were replaced by noise for most of the scan.
    pub blanked_hz: Vec<Span>,
    /// A GPU's own copy of the sub-bands, if it made them.
    pub on_device: Option<Buffer>,
}

/// The threads and the GPU that prepare a piece.
struct Workers<'a> {
    tier: Tier,
    /// `None` for the pool that this thread is in.
    pool: Option<&'a ThreadPool>,
    /// With no GPU, the pool does the transforms too.
    gpu: Option<Flattener<'a>>,
}

impl Workers<'_> {
    fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

/// What the first pass gives.
struct Measured<'a> {
    spectrograms: Vec<Spectrogram<'a>>,
    noises: Vec<Noise>,
    carriers: Vec<Trace>,
    /// The bins of each frame to take out.
    bright: Vec<Vec<Range<usize>>>,
    /// The source of the noise that replaces bright bins. Each piece gets other noise, or a chance track in
    /// it would recur from piece to piece.
    filling: Random,
}

fn measure<'a>(
    polarisations: &'a [Cow<[Complex32]>],
    plan: &Plan,
    workers: &mut Workers,
) -> Result<Measured<'a>> {
    let tier = workers.tier;
    let spectrograms = Vec::from_iter(
        polarisations.iter().map(|samples| Spectrogram::circular(samples, plan.frame_len, tier)),
    );
    // The buffer is made large enough for the sub-bands, which are wanted next and then reuse it.
    let (count, cells) = (spectrograms.len(), spectrograms[0].cells());
    let mut room = Reused::new(count * cells.max(2 * band_count(plan) * plan.extent.time_bins));
    let powers = &mut room[..count * cells];
    match &mut workers.gpu {
        Some(gpu) => gpu.powers(&spectrograms, powers)?,
        None => workers.in_pool(|| {
            let shares = spectrograms.par_iter().zip(powers.par_chunks_mut(cells));
            shares.for_each(|(spectrogram, powers)| spectrogram.square_all(powers));
        }),
    }
    let powers = Vec::from_iter(powers.chunks(cells));
    Ok(workers.in_pool(|| measure_powers(spectrograms, &powers, plan, tier)))
}

fn band_count(plan: &Plan) -> usize {
    (plan.decimation as f64 / SPACING).ceil() as usize
}

fn measure_powers<'a>(
    spectrograms: Vec<Spectrogram<'a>>,
    powers: &[&[f32]],
    plan: &Plan,
    tier: Tier,
) -> Measured<'a> {
    let len = plan.frame_len;
    let frames = Frames {
        len,
        polarisations: powers.len(),
        extent: &plan.extent,
        max_drift_hz_per_s: plan.max_drift_hz_per_s,
    };
    let seeding = powers[0].len() / 3;
    let (noises, taken) = Noise::of_polarisations(
        powers,
        Channels { count: len, coarse: None, smear: 0 },
        tier,
        |frame, total| (frames.runs(frame, total), total[seeding % len]),
    );
    let filling = Random::new(taken[seeding / len].1.to_bits().into());
    let (carriers, bright) =
        carriers::find(&frames, taken.into_iter().map(|(runs, _)| runs).collect());
    Measured { spectrograms, noises, carriers, bright, filling }
}

/// Plans the search and makes the cleaned sub-bands, on the current thread pool. Voltages that are too few,
/// or all silent, give `None`.
pub fn prepare(
    voltages: Cow<Voltages>,
    settings: &Settings,
    tier: Tier,
) -> Option<(Plan, Prepared)> {
    prepare_by(voltages, settings, Workers { tier, pool: None, gpu: None })
        .expect("only a GPU fails")
}

/// Like [`prepare`], from outside the pool, and with the transforms on a GPU if there is one.
pub fn prepare_on(
    voltages: Cow<Voltages>,
    settings: &Settings,
    tier: Tier,
    compute: &Compute,
) -> Result<Option<(Plan, Prepared)>> {
    let gpu = match &compute.device {
        Device::Gpu(gpu) => Some(Flattener::new(&**gpu)?),
        Device::Reference | Device::Cpu(_) => None,
    };
    prepare_by(voltages, settings, Workers { tier, pool: Some(&compute.pool), gpu })
}

fn prepare_by(
    voltages: Cow<Voltages>,
    settings: &Settings,
    mut workers: Workers,
) -> Result<Option<(Plan, Prepared)>> {
    let rate_hz = voltages.rate_hz;
    let mut live: Vec<Cow<[_]>> = match voltages {
        Cow::Borrowed(voltages) => voltages.polarisations.iter().map(Cow::from).collect(),
        Cow::Owned(voltages) => voltages.polarisations.into_iter().map(Cow::from).collect(),
    };
    // A dead receiver would only be replaced by noise.
    live.retain(|samples| samples.iter().any(|z| *z != samples[0]));
    let plan = live.first().and_then(|first| Plan::new(first.len(), rate_hz, live.len(), settings));
    let Some(plan) = plan else { return Ok(None) };
    let prepared = clean(live, &plan, &mut workers)?;
    Ok(Some((plan, prepared)))
}

/// Runs both passes, with the clean carriers subtracted in between. `polarisations` must not be empty.
fn clean(
    mut polarisations: Vec<Cow<[Complex32]>>,
    plan: &Plan,
    workers: &mut Workers,
) -> Result<Prepared> {
    let Plan { extent, frame_len, .. } = *plan;
    let measured = measure(&polarisations, plan, workers)?;
    let clean = subtract::clean_ones(&measured.carriers, extent.span_s(&extent.all()));
    if clean.is_empty() {
        return into_bands(measured, plan, workers);
    }
    workers.in_pool(|| {
        polarisations.par_iter_mut().for_each(|samples| {
            for carrier in &clean {
                subtract(samples.to_mut(), carrier.track.path(), extent.band_hz, frame_len);
            }
        })
    });
    let mut prepared = into_bands(measure(&polarisations, plan, workers)?, plan, workers)?;
    let steady = clean.iter().filter_map(subtract::lost_hz);
    prepared.blanked_hz = Span::unite(steady.chain(prepared.blanked_hz));
    prepared.carriers.extend(clean);
    Ok(prepared)
}

/// The second pass: whitens the frames, replaces the bright bins, and makes the sub-bands.
fn into_bands(measured: Measured, plan: &Plan, workers: &mut Workers) -> Result<Prepared> {
    let Measured { spectrograms, noises, carriers, bright, mut filling } = measured;
    let Plan { extent, frame_len: len, .. } = *plan;
    let count = band_count(plan);
    let band_strip = Strip::new(len / plan.decimation);
    let mut samples = Reused::new(noises.len() * count * extent.time_bins);
    let synthesis = |(spectrogram, noise)| Synthesis {
        spectrogram,
        noise,
        bright: &bright,
        strip: &band_strip,
        seed: filling.bits(),
    };
    let syntheses = Vec::from_iter(spectrograms.iter().zip(&noises).map(synthesis));
    let on_device = match &mut workers.gpu {
        Some(gpu) => Some(gpu.bands(&syntheses, extent.time_bins, &mut samples)?),
        None => {
            let shares = samples.par_chunks_mut(count * extent.time_bins).zip(&syntheses);
            let fill =
                |(samples, synthesis): (_, &Synthesis)| synthesis.fill(samples, extent.time_bins);
            workers.in_pool(|| shares.for_each(fill));
            None
        }
    };
    let bands = Bands {
        extent,
        tier: workers.tier,
        polarisations: noises.len(),
        count,
        decimation: plan.decimation,
        frame_len: band_strip.len(),
        samples,
        filling,
        strips: Default::default(),
    };
    let blanked_hz = blanked_hz(&bright, &noises, len, extent.band_hz);
    Ok(Prepared { bands, carriers, blanked_hz, on_device })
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
