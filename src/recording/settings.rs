//! The settings of a unit's searches: Berkeley's, scaled to the unit's length and beam.

use crate::math::gamma::Tail;
use crate::sah::workunit::{ChirpRange, Settings};

/// The fit needs a baseline beside the curve, so a crossing may fill only this much of a unit.
pub const LONGEST_CROSSING_SHARE: f64 = 0.75;
/// Arecibo's limits on a crossing, 24 s and 4.8 s, as shares of its units.
const USUAL_CROSSING_SHARES: [f64; 2] = [0.2217, 0.0443];
/// Drift steps shrink as the square of a spectrum's time, so a narrow band gets shorter spectra.
const LONGEST_SPECTRUM_S: f64 = 20.0;
/// Beyond this drift rate the two longest of the usual transforms are left out.
const FINE_DRIFT_HZ_PER_S: f64 = 30.0;

/// What the settings depend on.
pub struct Scene {
    pub sample_count: usize,
    pub sample_rate_hz: f64,
    pub angle_range_degrees: f64,
    pub beam_width_degrees: f64,
    pub max_drift_hz_per_s: f64,
}

impl Scene {
    pub fn settings(&self) -> Settings {
        let usual = Settings::default();
        let fitting = ((LONGEST_SPECTRUM_S * self.sample_rate_hz) as usize).max(64);
        let longest = usual.autocorr_fftlen.min(self.sample_count).min(1 << fitting.ilog2());
        let lengths = usual.analysis_fft_lengths & (2 * longest - 1);
        let mut chirps = usual.chirps.clone();
        chirps.truncate(1 + usize::from(self.max_drift_hz_per_s > FINE_DRIFT_HZ_PER_S));
        let limits = [self.max_drift_hz_per_s.min(FINE_DRIFT_HZ_PER_S), self.max_drift_hz_per_s];
        for (range, limit_hz_per_s) in chirps.iter_mut().zip(limits) {
            *range = ChirpRange { limit_hz_per_s, lengths: range.lengths & lengths };
        }

        let crossing_share = self.beam_width_degrees / self.angle_range_degrees;
        let [mut slowest, fastest] = USUAL_CROSSING_SHARES;
        if crossing_share <= LONGEST_CROSSING_SHARE {
            slowest = slowest.max(1.01 * crossing_share);
        }
        let duration_s = self.sample_count as f64 / self.sample_rate_hz;
        let slew = |share: f64| self.beam_width_degrees / (share * duration_s);

        // These three follow the number of trials, which holds the rate of chance detections steady.
        let angle = self.angle_range_degrees.min(10.0);
        let chunk = usual.bsmooth_chunk_size.min(self.sample_count);
        Settings {
            pulse_thresh: 19.5 + libm::log((4.52067e10 / angle).min(2.00382e11)) - 24.7894,
            triplet_thresh: 8.5 + libm::log((3.25215e12 / angle).min(1.44774e13)) - 29.0652,
            gauss_null_chi_sq_thresh: null_chi_square(libm::log(2.36368e8 / angle) - 19.5358),
            pot_min_slew: slew(slowest),
            pot_max_slew: slew(fastest),
            analysis_fft_lengths: lengths,
            autocorr_fftlen: longest,
            bsmooth_chunk_size: chunk,
            bsmooth_boxcar_length: chunk / 4,
            chirps,
            ..usual
        }
    }
}

/// The g with ln Q(32, 32·g) = ln Q(32, 32·2.225) - `log_trials`, by bisection.
fn null_chi_square(log_trials: f64) -> f64 {
    let log_chance = |chi: f64| f64::from(Tail::new(32.0).log_chance(32.0 * chi));
    let (mut low, mut high) = (1.1, 10.0);
    for _ in 0..30 {
        let middle = 0.5 * (low + high);
        if log_chance(middle) > log_chance(2.225) - log_trials {
            low = middle
        } else {
            high = middle
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arecibo(angle_range_degrees: f64) -> Settings {
        let scene = Scene {
            sample_count: 1 << 20,
            sample_rate_hz: 9765.625,
            angle_range_degrees,
            beam_width_degrees: 0.05,
            max_drift_hz_per_s: 100.0,
        };
        scene.settings()
    }

    #[test]
    fn a_tracking_arecibo_unit_gets_the_settings_of_a_real_one() {
        let (settings, usual) = (arecibo(0.01), Settings::default());
        assert!((settings.pulse_thresh - 20.73409).abs() < 1e-4);
        assert!((settings.triplet_thresh - 9.73841).abs() < 1e-4);
        assert!((settings.pot_min_slew / usual.pot_min_slew - 1.0).abs() < 0.01);
        assert!((settings.pot_max_slew / usual.pot_max_slew - 1.0).abs() < 0.01);
        assert_eq!(settings.chirps, usual.chirps);
    }

    #[test]
    fn the_gaussian_threshold_has_its_starting_value_where_the_trials_are_the_usual_number() {
        let angle = 2.36368e8 / 19.5358f64.exp();
        assert!((arecibo(angle).gauss_null_chi_sq_thresh - 2.225).abs() < 1e-5);
        assert!(arecibo(0.5 * angle).gauss_null_chi_sq_thresh > 2.25);
    }
}
