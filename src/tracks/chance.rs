//! How often noise alone gives a track.
//!
//! The mean of a boxcar of bins along a path follows Gamma(n) / n. Noise passes a level as often as
//! that tail times the number of paths that differ by about the boxcar's width. Paths that bend, or
//! that cover part of the scan, are charged for their further choices.

use super::scan::{DataKind, Extent, SMEAR_PER_WIDTH, TimeBins};
use super::settings::Settings;
use crate::math::gamma::Tail;

/// The chance tracks that a scan lets through in 1 Hz, when searched to [`USUAL_DRIFT`] or more.
const EXPECTED_PER_HZ: f64 = 3e-6;
pub const USUAL_DRIFT: f64 = 4.0;
/// A slower search is allowed fewer in proportion, so that its thresholds are the same.
const LEAST_DRIFT: f64 = 0.05;

/// The tracks that noise gives, over the paths a boxcar's width apart times the tail. It stands for the
/// paths in between and the many widths, and was fitted with `scripts/false_alarms.py`. It is that
/// of a scan of [`USUAL_SCAN_S`]. A shorter one has fewer widths and windows, and between 30 and
/// 300 s the count goes as the root of the length.
const VOLTAGE_TRIALS: f64 = 375.0;
const USUAL_SCAN_S: f64 = 300.0;
/// A filterbank's is for each doubling of the width, since its drifts decide how many there are.
const POWER_TRIALS: f64 = 18.0;
/// What a bend or a choice of times is charged, beyond its count of paths. With it they make a
/// small share of the chance tracks.
const BEND_TRIALS: f64 = 10.0;
const TIME_TRIALS: f64 = 80.0;

/// The odds of one search of one scan.
#[derive(Clone, Copy)]
pub struct Odds {
    extent: Extent,
    max_drift_hz_per_s: f64,
    /// The chance tracks that pass in 1 Hz.
    pub expected_per_hz: f64,
}

pub fn expected_per_hz(settings: &Settings) -> f64 {
    let share = settings.max_drift_hz_per_s.clamp(LEAST_DRIFT, USUAL_DRIFT) / USUAL_DRIFT;
    EXPECTED_PER_HZ * share * settings.leniency
}

impl Odds {
    pub fn new(extent: Extent, settings: &Settings) -> Self {
        let max_drift_hz_per_s = settings.max_drift_hz_per_s;
        Self { extent, max_drift_hz_per_s, expected_per_hz: expected_per_hz(settings) }
    }

    /// The -ln of the tail at which a boxcar passes.
    pub fn threshold(&self, time_bins: &TimeBins, width_hz: f64, bend_hz_per_s2: f64) -> f64 {
        let span_s = self.extent.span_s(time_bins);
        let (trials, drift_hz_per_s) = match self.extent.kind {
            DataKind::Voltages { .. } => {
                let scans = self.extent.span_s(&self.extent.all()) / USUAL_SCAN_S;
                (VOLTAGE_TRIALS * scans.clamp(0.1, 2.0).sqrt(), self.max_drift_hz_per_s)
            }
            DataKind::Powers { channel_hz, .. } => {
                let widest_hz = self.extent.widths_hz(time_bins, self.max_drift_hz_per_s).high;
                let fastest = SMEAR_PER_WIDTH * width_hz / self.extent.time_bin_s;
                (
                    POWER_TRIALS * libm::log2(widest_hz / channel_hz),
                    self.max_drift_hz_per_s.min(fastest),
                )
            }
        };
        let mut paths_per_hz = (1.0 + 2.0 * drift_hz_per_s * span_s / width_hz) / width_hz;
        if bend_hz_per_s2 != 0.0 {
            let sag_hz = bend_hz_per_s2.abs() * span_s * span_s / 8.0;
            paths_per_hz *= BEND_TRIALS * (1.0 + 2.0 * sag_hz / width_hz);
        }
        if time_bins.len() < self.extent.time_bins {
            paths_per_hz *= TIME_TRIALS * self.extent.time_bins as f64 / time_bins.len() as f64;
        }
        libm::log(trials * paths_per_hz / self.expected_per_hz)
    }
}

/// The -ln of the chance that the mean of `terms` powers of noise passes `mean`.
///
/// Near 1 and under it, where nothing is decided, it only keeps the order of the means.
pub fn rarity(terms: f64, mean: f64) -> f64 {
    let tail = Tail::new(terms);
    let least = tail.least_level() + terms.sqrt();
    let sum = terms * mean;
    -f64::from(tail.log_chance(sum.max(least))) + (sum - least).min(0.0) / terms.sqrt()
}

/// The mean of `terms` powers that has a given [`rarity`].
pub fn mean_of_rarity(terms: f64, wanted: f64) -> f64 {
    let mut mean = 1.0;
    let mut step = 2.0 * (wanted / terms + (wanted / terms).sqrt());
    for _ in 0..24 {
        if rarity(terms, mean + step) < wanted {
            mean += step;
        }
        step /= 2.0;
    }
    mean
}
