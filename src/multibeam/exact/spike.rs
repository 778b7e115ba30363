//! Spikes: the highest bins of one spectrum, over its mean.

use super::locate::Measurement;
use super::{Finding, Job, Site};
use crate::math;
use crate::sah::signal::Detail;

/// The values that a search for the next peak skips together, if none is high enough.
const BLOCK: usize = 256;

pub(super) fn search(job: &Job, site: Site) -> Vec<Finding> {
    let settings = &job.setup.settings;
    let powers = job.spectrum(job.pair(site), site.index as usize);
    let finding = |(bin, peak_power): (usize, f32)| {
        let measured = Measurement {
            score: peak_power,
            reportable: f64::from(peak_power) > settings.spike_thresh,
            offset_s: job.seconds(site, f64::from(site.index) + 0.5),
            frequency_hz: job.bin_hz(site, bin),
            peak_power,
            mean_power: 1.0,
            detail: Detail::Spike,
        };
        job.locate(site, measured)
    };
    let mut findings = peaks(&powers, job.plan.first_bin, powers.len())
        .take(settings.spikes_per_spectrum)
        .map(finding);
    // Below the threshold, only the highest can matter: as a best spike.
    let highest = findings.next();
    highest.into_iter().chain(findings.take_while(|finding| finding.reportable)).collect()
}

/// The index and height of each distinct value, highest first, with ties to the lowest index.
///
/// Heights are in units of the values' sum over `fft_len`. Values before the index `first` count
/// in the sum, but are never peaks.
pub fn peaks(values: &[f32], first: usize, fft_len: usize) -> impl Iterator<Item = (usize, f32)> {
    let mean = math::sum(values) / fft_len as f32;
    let blocks =
        move || values[first.min(values.len())..].chunks(BLOCK).zip((first..).step_by(BLOCK));
    let tops = Vec::from_iter(blocks().map(|(block, _)| math::largest(block)));
    let mut ceiling = f32::INFINITY;
    std::iter::from_fn(move || {
        let mut peak = (0, 0.0);
        for ((block, start), &top) in blocks().zip(&tops) {
            if top <= peak.1 {
                continue;
            }
            for (&value, index) in block.iter().zip(start..) {
                if value > peak.1 && value < ceiling {
                    peak = (index, value);
                }
            }
        }
        ceiling = peak.1;
        (peak.1 > 0.0 && mean > 0.0).then(|| (peak.0, peak.1 / mean))
    })
}
