//! Autocorrelations: the highest lags in the cosine transform of one spectrum's powers.

use super::locate::Measurement;
use super::spike::peaks;
use super::{Finding, Job, Site};
use crate::compute::fft::Transform;
use crate::math::{Complex32, phase};
use crate::sah::signal::Detail;

pub(super) fn search(job: &Job, site: Site) -> Vec<Finding> {
    let setup = &job.setup;
    let pair = job.pair(site);
    // Lag j of the cosine transform is a delay of j / 2 samples.
    let samples_per_lag = if setup.quirks.doubles_delays { 1.0 } else { 0.5 };
    let powers = job.spectrum(pair, site.index as usize);
    let finding = |(lag, peak_power): (usize, f32)| {
        let measured = Measurement {
            score: peak_power,
            reportable: f64::from(peak_power) > setup.settings.autocorr_thresh,
            offset_s: job.seconds(site, f64::from(site.index) + 0.5),
            frequency_hz: setup.frame.center_hz,
            peak_power,
            mean_power: 1.0,
            detail: Detail::Autocorr {
                delay_s: samples_per_lag * lag as f64 / setup.sample_rate_hz,
            },
        };
        job.locate(site, measured)
    };
    let lags = lag_powers(&powers);
    peaks(&lags, 1, powers.len()).take(setup.settings.autocorr_per_spectrum).map(finding).collect()
}

/// `Y[j]²` for j < L/2, where `Y[j] = 2·Σ powers[b]·cos(π·(b + ½)·j / L)`.
///
/// By Makhoul's method: transform the even bins followed by the odd ones in reverse, with a
/// positive exponent, and take `Y[j] = 2·Re(X[j]·exp(iπj / 2L))`.
pub fn lag_powers(powers: &[f32]) -> Vec<f32> {
    let (evens, odds) = (powers.iter().step_by(2), powers.iter().rev().step_by(2));
    let mut lags: Vec<Complex32> = evens.chain(odds).map(Complex32::from).collect();
    Transform::of(powers.len()).to_bins(&mut lags);
    let quarter_bin = (1 << 30) / powers.len() as u32;
    let square = |(x, j): (&Complex32, u32)| {
        let y = 2.0 * (x * phase::cis(j * quarter_bin)).re;
        y * y
    };
    lags[..powers.len() / 2].iter().zip(0..).map(square).collect()
}
