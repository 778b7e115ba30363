//! The search of a piece of a recording: Berkeley's settings, scaled to its length and its beam.

use crate::error::{ErrorKind, Result};
use crate::math::Complex32;
use crate::multibeam::chance;
use crate::multibeam::exact::Job;
use crate::multibeam::plan::Plan;
use crate::multibeam::setup::{Frame, Quirks, Setup};
use crate::sah::workunit::{ChirpRange, MAX_SAMPLES, Settings};

/// The fit needs a baseline beside the curve, so a crossing may fill only this much of a scene.
pub const LONGEST_CROSSING_SHARE: f64 = 0.75;
/// Arecibo's limits on a crossing, 24 s and 4.8 s, as shares of its units.
const USUAL_CROSSING_SHARES: [f64; 2] = [0.2217, 0.0443];
/// The beam that Berkeley's formulas for the number of trials assume.
const USUAL_BEAM_DEGREES: f64 = 0.05;
/// Drift steps shrink as the square of a spectrum's time, so a narrow band gets shorter spectra.
const LONGEST_SPECTRUM_S: f64 = 20.0;
/// Beyond this drift rate the two longest of the usual transforms are left out.
const FINE_DRIFT_HZ_PER_S: f64 = 30.0;
/// Fewer samples give the smoothing too few bins to average.
const FEWEST_SAMPLES: usize = 1 << 10;

/// What the search of a recording's samples depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scene {
    /// The number of complex samples, which need not be a power of two.
    pub sample_count: usize,
    /// Complex samples a second.
    pub sample_rate_hz: f64,
    /// The time that a source takes to cross the beam, or `None` if the telescope tracks it.
    pub beam_crossing_s: Option<f64>,
    /// The fastest drift to search.
    pub max_drift_hz_per_s: f64,
    /// About how many times as many chance detections pass as under Berkeley's thresholds.
    pub leniency: f64,
}

impl Plan {
    /// Plans the search of a scene, or says why it is impossible or too large.
    pub fn of_scene(scene: &Scene) -> Result<Self> {
        Self::of_setup(&scene.setup()?)
    }
}

impl Job {
    /// Plans and smooths a scene's samples: see [`Job::of_setup`]. Its findings' frequencies are
    /// offsets from the middle of the band, and their times are their `offset_s`.
    pub fn of_scene(scene: &Scene, samples: &[Complex32]) -> Result<Self> {
        Self::of_setup(scene.setup()?, samples)
    }
}

impl Scene {
    /// Berkeley's settings with no quirk, half as many drift rates, which costs a tone 0.2% of its
    /// power, and several spikes from each spectrum, so that one signal does not hide another.
    pub fn setup(&self) -> Result<Setup> {
        if !(FEWEST_SAMPLES..=MAX_SAMPLES).contains(&self.sample_count) {
            return Err(ErrorKind::Input.because(format_args!(
                "MultiBeam searches from {FEWEST_SAMPLES} to {MAX_SAMPLES} samples at a time, not {}",
                self.sample_count
            )));
        }
        let mut settings = self.stock_settings(USUAL_BEAM_DEGREES);
        settings.chirp_resolution *= 2.0;
        settings.spikes_per_spectrum = 32;
        chance::lower_thresholds(&mut settings, libm::log(self.leniency));
        Ok(Setup {
            sample_count: self.sample_count,
            sample_rate_hz: self.sample_rate_hz,
            angle_range: self.angle_range_degrees(USUAL_BEAM_DEGREES),
            beam_width: USUAL_BEAM_DEGREES,
            settings,
            quirks: Quirks::NONE,
            frame: Frame::RELATIVE,
        })
    }

    /// The length of a beam's path over the sky. It is never quite 0, since the plan divides by it.
    pub fn angle_range_degrees(&self, beam_width_degrees: f64) -> f64 {
        let beams = self.beam_crossing_s.map_or(0.0, |crossing_s| self.duration_s() / crossing_s);
        (beams * beam_width_degrees).max(1e-10)
    }

    /// The settings that Berkeley's splitter would put in the header of a work unit of this scene.
    pub fn stock_settings(&self, beam_width_degrees: f64) -> Settings {
        let usual = Settings::default();
        let fitting = ((LONGEST_SPECTRUM_S * self.sample_rate_hz) as usize).max(64);
        let longest = 1 << usual.autocorr_fftlen.min(self.sample_count).min(fitting).ilog2();
        let lengths = usual.analysis_fft_lengths & (2 * longest - 1);
        let mut chirps = usual.chirps.clone();
        chirps.truncate(1 + usize::from(self.max_drift_hz_per_s > FINE_DRIFT_HZ_PER_S));
        let limits = [self.max_drift_hz_per_s.min(FINE_DRIFT_HZ_PER_S), self.max_drift_hz_per_s];
        for (range, limit_hz_per_s) in chirps.iter_mut().zip(limits) {
            *range = ChirpRange { limit_hz_per_s, lengths: range.lengths & lengths };
        }

        let angle = self.angle_range_degrees(beam_width_degrees);
        let crossing_share = beam_width_degrees / angle;
        let [mut slowest, fastest] = USUAL_CROSSING_SHARES;
        if crossing_share <= LONGEST_CROSSING_SHARE {
            slowest = slowest.max(1.01 * crossing_share);
        }
        let slew = |share: f64| beam_width_degrees / (share * self.duration_s());

        // Three thresholds follow the number of trials, which holds chance detections steady.
        let angle = angle.min(10.0);
        let gaussian_nats = libm::log(2.36368e8 / angle) - 19.5358;
        let chunk = 1 << usual.bsmooth_chunk_size.min(self.sample_count).ilog2();
        Settings {
            pulse_thresh: 19.5 + libm::log((4.52067e10 / angle).min(2.00382e11)) - 24.7894,
            triplet_thresh: 8.5 + libm::log((3.25215e12 / angle).min(1.44774e13)) - 29.0652,
            gauss_null_chi_sq_thresh: chance::rarer_null_chi(2.225, gaussian_nats, &usual),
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

    fn duration_s(&self) -> f64 {
        self.sample_count as f64 / self.sample_rate_hz
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{self, random::Random};

    fn arecibo(angle_range_degrees: f64) -> Scene {
        Scene {
            sample_count: 1 << 20,
            sample_rate_hz: 9765.625,
            beam_crossing_s: Some(107.374_182_4 * 0.05 / angle_range_degrees),
            max_drift_hz_per_s: 100.0,
            leniency: 1.0,
        }
    }

    #[test]
    fn a_tracking_arecibo_unit_gets_the_settings_of_a_real_one() {
        let settings = arecibo(0.01).stock_settings(0.05);
        let usual = Settings::default();
        assert!((settings.pulse_thresh - 20.73409).abs() < 1e-4);
        assert!((settings.triplet_thresh - 9.73841).abs() < 1e-4);
        assert!((settings.pot_min_slew / usual.pot_min_slew - 1.0).abs() < 0.01);
        assert!((settings.pot_max_slew / usual.pot_max_slew - 1.0).abs() < 0.01);
        assert_eq!(settings.chirps, usual.chirps);
    }

    #[test]
    fn the_gaussian_threshold_has_its_starting_value_where_the_trials_are_the_usual_number() {
        let angle = 2.36368e8 / 19.5358f64.exp();
        let threshold = |angle| arecibo(angle).stock_settings(0.05).gauss_null_chi_sq_thresh;
        assert!((threshold(angle) - 2.225).abs() < 1e-5);
        assert!(threshold(0.5 * angle) > 2.25);
    }

    #[test]
    fn leniency_multiplies_the_chance_detections() {
        let expected = |leniency| {
            let scene = Scene { leniency, max_drift_hz_per_s: 1.0, ..arecibo(0.42) };
            chance::expected(&Plan::of_scene(&scene).unwrap(), &scene.setup().unwrap().settings)
        };
        let ratio = expected(100.0) / expected(1.0);
        assert!((70.0..140.0).contains(&ratio), "{ratio}");
    }

    #[test]
    fn samples_past_the_last_whole_chunk_are_smoothed_too() {
        let scene = Scene { sample_count: 50_001, ..arecibo(0.01) };
        let mut random = Random::new(1);
        let noise = Vec::from_iter((0..scene.sample_count).map(|_| 1e3 * random.noise()));
        let job = Job::of_scene(&scene, &noise).unwrap();
        let powers = Vec::from_iter(job.samples.iter().map(Complex32::norm_sqr));
        let ratio = math::mean(&powers[40_000..]) / math::mean(&powers[..10_000]);
        assert!((ratio - 1.0).abs() < 0.1, "{ratio}");
    }
}
