//! Planting a signal at a known site, and setting its threshold just below it.

use std::f64::consts::PI;

use crate::error::Result;
use crate::math::{self, random::Random};
use crate::multibeam::exact::gaussian::Series;
use crate::multibeam::exact::{Job, Site, pulse};
use crate::multibeam::plan::{Length, Plan};
use crate::multibeam::synth::Planted;
use crate::sah::signal::Kind;
use crate::sah::workunit::{Header, Settings};

/// The carrier's amplitude is 100 times the noise's.
pub const CARRIER_POWER: f64 = 1e4;

/// How far a planted signal passes its threshold: far less than any screen's margin.
const LEAD: f64 = 1e-4;

/// A signal for a random site, if the plan has a suitable one.
///
/// With a carrier at `carrier_turns` per sample, the site has no drift and lies within an eighth
/// of the band of it, where smoothing pushes the powers down.
pub fn signal(
    header: &Header,
    plan: &Plan,
    kind: Kind,
    carrier_turns: Option<f64>,
    random: &mut Random,
) -> Option<(Site, Planted)> {
    signal_among(header, plan, 0..plan.pairs.len(), kind, carrier_turns, random)
}

/// Like [`signal`], in one of some pairs.
pub fn signal_among(
    header: &Header,
    plan: &Plan,
    pairs: impl IntoIterator<Item = usize>,
    kind: Kind,
    carrier_turns: Option<f64>,
    random: &mut Random,
) -> Option<(Site, Planted)> {
    let suits = |length: &Length| match kind {
        // Beside a carrier, the highest spike is the carrier's own at the longest length.
        Kind::Spike if carrier_turns.is_some() => length.fft_len >= 1 << 17,
        Kind::Spike | Kind::Autocorr => length.fft_len >= 1024,
        // A site must lie some bins from the carrier.
        _ if carrier_turns.is_some() && length.fft_len < 64 => false,
        Kind::Gaussian => length.fft_len >= 8,
        Kind::Pulse => length.fft_len >= 8 && length.segments().len >= 30,
        Kind::Triplet => length.fft_len >= 8 && length.segments().len >= 100,
    };
    let pairs = pairs.into_iter().map(|index| (index, plan.pairs[index])).filter(|&(_, pair)| {
        pair.searches.has(kind)
            && suits(plan.length(pair))
            && (carrier_turns.is_none() || pair.steps == 0)
    });
    let pairs: Vec<_> = pairs.collect();
    let (index, pair) = (!pairs.is_empty()).then(|| random.pick(&pairs))?;
    let length = plan.length(pair);
    let fft_len = length.fft_len as f64;

    let turns = match carrier_turns {
        Some(carrier) => carrier + random.pick(&[-1.0, 1.0]) * random.between(0.03, 0.09),
        None => random.between(0.04, 0.96),
    };
    let bin = (turns * fft_len).round().clamp(1.0, fft_len - 1.0);
    // The power that doubles the bin's mean. Beside a carrier, most of that mean leaks in from
    // beyond the edges of the quietened stretch: 1 / (2π²·distance in bins) of the level there.
    let leaked = carrier_turns.map_or(0.0, |carrier| {
        let edges = [0.125 - (turns - carrier), 0.125 + (turns - carrier)];
        edges
            .iter()
            .map(|distance| 4.0 * CARRIER_POWER / (2.0 * PI * PI * distance * fft_len))
            .sum()
    });
    let unit_power = (1.0 + leaked) / fft_len;
    let (freq_hz, drift_hz_per_s) =
        (bin / fft_len * header.sample_rate_hz, plan.drift_hz_per_s(pair));
    let spectrum_s = fft_len / header.sample_rate_hz;
    let spectrum = random.between(0.0, length.spectra as f64).floor();
    let (start_s, end_s) = (spectrum * spectrum_s, Some((spectrum + 1.0) * spectrum_s));
    let at_spectrum = Site::new(index, kind, spectrum as usize, 0);
    Some(match kind {
        Kind::Spike => (
            at_spectrum,
            Planted::Tone { freq_hz, drift_hz_per_s, power: 36.0 / fft_len, start_s, end_s },
        ),
        Kind::Autocorr => {
            let delay_samples = random.between(0.02, 0.1) * fft_len;
            (
                at_spectrum,
                Planted::Echo {
                    delay_samples: delay_samples as usize,
                    gain: 7.0 / fft_len.sqrt(),
                    start_s,
                    end_s,
                },
            )
        }
        Kind::Gaussian => {
            let power =
                8.0 / ((length.spectra / plan.gaussian().points) as f64).sqrt() * unit_power;
            let centre_s = random.between(0.3, 0.7) * header.duration_s();
            (
                Site::new(index, kind, bin as usize, 0),
                Planted::Transit { freq_hz, drift_hz_per_s, power, centre_s },
            )
        }
        Kind::Pulse | Kind::Triplet => {
            let segment = random.between(0.0, length.segments().count as f64) as usize;
            let spectra = length.segments().spectra(segment);
            let (count, snr): (usize, f64) = match kind {
                Kind::Triplet => (3, 30.0),
                // More bursts would raise a short segment's mean as much as its folds.
                _ if spectra.len() < 100 => (4, 40.0),
                _ => (random.pick(&[10, 12, 16]), 6.0),
            };
            let bursts = Planted::Bursts {
                freq_hz,
                drift_hz_per_s,
                power: snr * unit_power,
                start_s: (spectra.start + 1) as f64 * spectrum_s,
                period_s: (spectra.len() / count) as f64 * spectrum_s,
                width_s: spectrum_s,
                count,
            };
            (Site::new(index, kind, bin as usize, segment), bursts)
        }
    })
}

/// Sets the thresholds of a site's search so that what is there only just passes every one.
pub fn lower_threshold_to(job: &Job, site: Site, settings: &mut Settings) -> Result<()> {
    let pair = job.pair(site);
    let bin = site.index as usize;
    let length = job.plan.length(pair);
    let just_below = |value: f32| f64::from(value) * (1.0 - LEAD);
    let segment = || job.series(pair, bin, length.segments().spectra(site.segment as usize));
    match site.kind {
        Kind::Spike => settings.spike_thresh = just_below(job.search(site, &mut 0.0)[0].score),
        Kind::Autocorr => {
            settings.autocorr_thresh = just_below(job.search(site, &mut 0.0)[0].score)
        }
        Kind::Gaussian => {
            let series =
                Series::new(job.plan.gaussian(), &job.series(pair, bin, 0..length.spectra));
            let bump = series
                .bumps()
                .max_by(|a, b| a.peak.total_cmp(&b.peak))
                .expect("a model has positions");
            let (chi, null_chi) = series.chi_squares(bump);
            settings.gauss_power_thresh = just_below(series.largest());
            settings.gauss_peak_power_thresh = just_below(bump.peak / bump.baseline);
            settings.gauss_chi_sq_thresh = chi * (1.0 + LEAD);
            settings.gauss_null_chi_sq_thresh = null_chi * (1.0 - LEAD);
        }
        Kind::Triplet => {
            let mut powers = segment();
            let mean = math::mean(&powers);
            let third_highest = powers.select_nth_unstable_by(2, |a, b| b.total_cmp(a)).1;
            settings.triplet_thresh = just_below(*third_highest / mean);
        }
        Kind::Pulse => settings.pulse_thresh = highest_pulse_thresh(job, site, &segment())?,
    }
    Ok(())
}

/// By bisection, since the score falls as `pulse_thresh` rises.
fn highest_pulse_thresh(job: &Job, site: Site, powers: &[f32]) -> Result<f64> {
    let (mut passes, mut fails) = (1.0, 200.0);
    let (mut settings, mean) = (job.setup.settings.clone(), math::mean(powers));
    for _ in 0..16 {
        settings.pulse_thresh = 0.5 * (passes + fails);
        let mut best = 0.0f32;
        let folds = crate::multibeam::plan::Folds::new(
            job.plan.length(job.pair(site)).segments().len,
            &settings,
        )?;
        pulse::for_each_fold(powers, &folds, |fold| best = best.max(fold.rough_score(mean)));
        *if f64::from(best) > 1.0 + LEAD { &mut passes } else { &mut fails } =
            settings.pulse_thresh;
    }
    Ok(passes)
}
