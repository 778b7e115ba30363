//! How often noise alone gives a track.
//!
//! The mean of a boxcar of bins along a path follows Gamma(n) / n. Noise passes a level as often as
//! that tail times the number of trials, which is a multiple of the number of paths that differ by
//! about the boxcar's width. Paths that bend, that cover part of the scan or that leave the range of
//! drifts are charged for their further choices.

use super::path::Path;
use super::scan::{DataKind, Extent, SMEAR_PER_WIDTH, TimeBins};
use super::settings::Settings;
use crate::math::gamma::Tail;

/// The chance tracks that a scan lets through in 1 Hz, when searched to [`USUAL_DRIFT`] or more. That is
/// about nine in one of Breakthrough Listen's coarse channels of 2.9 MHz.
const EXPECTED_PER_HZ: f64 = 3e-6;
/// The limit of drift of most published searches near 1.4 GHz, in Hz/s.
pub const USUAL_DRIFT: f64 = 4.0;
/// A search to less than the usual drift is allowed fewer chance tracks in proportion, so that its thresholds
/// are the same. Under this drift, in Hz/s, the paths are too few for that proportion to hold.
const LEAST_DRIFT: f64 = 0.05;
/// The most chance tracks that a filterbank lets through for each channel. The two allowances agree in
/// channels of 3.3 Hz. In far wider ones, the allowance for each hertz would bring the threshold down into
/// the noise.
const MOST_PER_CHANNEL: f64 = 1e-5;

// The count of chance tracks goes as 1/K. So to fit a K, multiply it by the count that `scripts/false_alarms.py`
// finds over the count that it expects.

/// The factor K of `docs/tracks.md` for voltages: the trials for each path that differs by a boxcar's width.
/// The number stands for the paths in between and for the many widths, and was fitted with
/// `scripts/false_alarms.py` for a scan of [`USUAL_SCAN_S`]. A shorter scan has fewer widths and windows, and
/// between 30 and 600 s K goes as the length to the power 0.6. K also goes as the square root of the number
/// of polarisations, whose sum passes the screen more often.
const VOLTAGE_TRIALS: f64 = 520.0;
const USUAL_SCAN_S: f64 = 300.0;
/// A filterbank's K is this many trials for each doubling of the boxcars' width, since its range of drifts
/// decides how many widths there are.
const POWER_TRIALS: f64 = 24.0;
/// The term c of `docs/tracks.md`: the paths that a filterbank has even with no range of drifts, since a
/// track may move by a boxcar's width before it counts as beyond the range. In channels of some kHz those are
/// most of the paths. The number was fitted to the wide channels of `scripts/false_alarms.py`.
const STEADY_PATHS: f64 = 1.2;
/// What a bend, a choice of times or a drift beyond the range is charged, beyond its count of paths.
/// With these factors each makes about a tenth of the chance tracks or less.
const BEND_TRIALS: f64 = 10.0;
const TIME_TRIALS: f64 = 80.0;
const BEYOND_TRIALS: f64 = 10.0;

/// The thresholds of one search of one scan, which follow from the false alarms that it allows.
#[derive(Clone, Copy)]
pub struct Odds {
    extent: Extent,
    pub max_drift_hz_per_s: f64,
    /// The chance tracks that pass in 1 Hz.
    pub expected_per_hz: f64,
}

impl Odds {
    pub fn new(extent: Extent, settings: &Settings) -> Self {
        let max_drift_hz_per_s = settings.max_drift_hz_per_s;
        let share = max_drift_hz_per_s.clamp(LEAST_DRIFT, USUAL_DRIFT) / USUAL_DRIFT;
        let most_per_hz = match extent.kind {
            DataKind::Voltages { .. } => f64::INFINITY,
            DataKind::Powers { channel_hz, .. } => MOST_PER_CHANNEL / channel_hz,
        };
        let expected_per_hz = (EXPECTED_PER_HZ * share).min(most_per_hz) * settings.leniency;
        Self { extent, max_drift_hz_per_s, expected_per_hz }
    }

    /// The rarity that a boxcar on a path needs to pass: the logarithm of the trials in 1 Hz over the chance
    /// tracks that are allowed there. Of the path, only the drift and the bend count.
    pub fn threshold(&self, time_bins: &TimeBins, width_hz: f64, path: Path) -> f64 {
        let span_s = self.extent.span_s(time_bins);
        let drifts = |drift_hz_per_s: f64| 2.0 * drift_hz_per_s * span_s / width_hz;
        let (trials, in_range) = match self.extent.kind {
            DataKind::Voltages { polarisations } => {
                let scans = (self.extent.span_s(&self.extent.all()) / USUAL_SCAN_S).clamp(0.1, 2.0);
                (
                    VOLTAGE_TRIALS * libm::pow(scans, 0.6) * (polarisations as f64).sqrt(),
                    1.0 + drifts(self.max_drift_hz_per_s),
                )
            }
            DataKind::Powers { channel_hz, .. } => {
                let widest_hz = self.extent.widths_hz(time_bins, self.max_drift_hz_per_s).high;
                let fastest = SMEAR_PER_WIDTH * width_hz / self.extent.time_bin_s;
                (
                    POWER_TRIALS * libm::log2(widest_hz / channel_hz),
                    STEADY_PATHS + drifts(self.max_drift_hz_per_s.min(fastest)),
                )
            }
        };
        let own = drifts(path.drift_hz_per_s.abs());
        let is_beyond = own > drifts(self.max_drift_hz_per_s + width_hz / span_s);
        let drifts = if is_beyond { BEYOND_TRIALS * own } else { in_range };
        let mut paths_per_hz = drifts / width_hz;
        if path.bend_hz_per_s2 != 0.0 {
            paths_per_hz *= BEND_TRIALS * (1.0 + 2.0 * path.sag_hz(span_s) / width_hz);
        }
        if !self.extent.is_whole(time_bins) {
            paths_per_hz *= TIME_TRIALS * self.extent.time_bins as f64 / time_bins.len() as f64;
        }
        libm::log(trials * paths_per_hz / self.expected_per_hz)
    }
}

/// The *rarity* of a mean: the −ln of the chance that the mean of `terms` powers of noise passes `mean`.
///
/// For a mean near 1 or under it, where nothing is decided, the value is not that logarithm. It is only a
/// straight line that still rises with the mean.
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
