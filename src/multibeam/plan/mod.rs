//! The work that a setup asks for, as plain data: which searches run at which drift rates and
//! FFT lengths, and with what thresholds.

mod cost;
mod folds;
mod gaussian;
mod geometry;
mod pairs;
mod segments;

use std::ops::Range;

pub use folds::{Family, Folds};
pub use gaussian::GaussianModel;
pub use pairs::{Pair, Searches};
pub use segments::Segments;

use crate::error::{ErrorKind, Result};
use crate::math::phase;
use crate::multibeam::setup::Setup;
use crate::sah::signal::{Kind, PerKind};
use crate::sah::workunit::Header;
use geometry::Geometry;

/// What is searched at one FFT length.
#[derive(Debug)]
pub struct Length {
    /// The points in a transform, and so the number of bins.
    pub fft_len: usize,
    /// The whole spectra in the unit. Samples past the last are not used.
    pub spectra: usize,
    /// The step between this length's drift rates, before they are rounded to the plan's.
    pub step_hz_per_s: f64,
    /// The searches that run at this length, at some or all of its drift rates.
    pub searches: Searches,
    /// The cuts of a bin's powers for triplets and pulses, if either is searched.
    pub segments: Option<Segments>,
    /// The folds of a segment, if pulses are searched.
    pub folds: Option<Folds>,
}

/// Every pair of drift rate and FFT length, in the order in which signals are reported.
#[derive(Debug)]
pub struct Plan {
    /// The number of samples.
    pub sample_count: usize,
    /// The lowest bin that is searched: 0, or 1 as in the stock app.
    pub first_bin: usize,
    /// The drift rate of one step.
    pub step_hz_per_s: f64,
    /// The FFT lengths, ascending.
    pub lengths: Vec<Length>,
    /// The pairs: by the size of the drift, positive first, then by length.
    pub pairs: Vec<Pair>,
    /// The beam's shape, if Gaussians are searched.
    pub gaussian: Option<GaussianModel>,
    /// The least score of a signal that is reported.
    pub report_floor: PerKind<f32>,
    sample_rate_hz: f64,
    rounds_drift: bool,
}

impl Plan {
    /// Plans the search of a work unit, or says which fields make it impossible or too large.
    pub fn new(header: &Header) -> Result<Self> {
        Self::of_setup(&Setup::from(header))
    }

    /// Plans any search.
    pub fn of_setup(setup: &Setup) -> Result<Self> {
        let settings = &setup.settings;
        let geometry = Geometry::new(setup);
        let gaussian = geometry.drifting.then(|| GaussianModel::new(setup)).flatten();
        let longest_for_pulses = geometry.longest_for_pulses();

        let plan_length = |fft_len: usize| {
            let segment_len = geometry.segment_len(fft_len);
            let shortest_for_triplets = (3.0 * settings.triplet_thresh).ceil() as usize;
            let beam_resolved = geometry.drifting && fft_len <= geometry.longest_for_gaussians;
            let searches = Searches::from_fn(|kind| match kind {
                Kind::Spike => {
                    settings.spikes_per_spectrum > 0 && fft_len as f64 >= settings.spike_thresh
                }
                Kind::Autocorr => {
                    settings.autocorr_per_spectrum > 0
                        && fft_len == settings.autocorr_fftlen
                        && fft_len > 2
                }
                Kind::Gaussian => beam_resolved && gaussian.is_some(),
                Kind::Pulse => {
                    (geometry.shortest_for_pulses..=longest_for_pulses).contains(&fft_len)
                        && (beam_resolved || !geometry.drifting)
                        && segment_len >= Folds::SHORTEST_SEGMENT
                }
                Kind::Triplet => (settings.triplet_min.max(shortest_for_triplets)
                    ..=settings.triplet_max)
                    .contains(&segment_len),
            });
            let segmented = searches.has(Kind::Pulse) || searches.has(Kind::Triplet);
            Ok(Length {
                fft_len,
                spectra: setup.sample_count / fft_len,
                step_hz_per_s: geometry.chirp_step_hz_per_s(fft_len),
                searches,
                segments: segmented.then(|| geometry.segments(fft_len)).transpose()?,
                folds: searches
                    .has(Kind::Pulse)
                    .then(|| Folds::new(segment_len, settings))
                    .transpose()?,
            })
        };
        let lengths: Vec<_> = settings.lengths().map(plan_length).collect::<Result<_>>()?;
        let (step_hz_per_s, pairs) = pairs::list(&geometry, &lengths, &settings.chirps)?;
        if pairs.iter().all(|pair| pair.searches == Searches::default()) {
            let cause = "<chirps> and <analysis_fft_lengths> leave nothing to search";
            return Err(ErrorKind::Header.because(cause));
        }

        let report_floor = PerKind::from_fn(|kind| match kind {
            Kind::Spike => settings.spike_thresh as f32,
            Kind::Autocorr => settings.autocorr_thresh as f32,
            Kind::Gaussian => gaussian.as_ref().map_or(0.0, GaussianModel::report_floor),
            Kind::Pulse => 1.0,
            Kind::Triplet => settings.triplet_thresh as f32,
        });
        Ok(Self {
            sample_count: setup.sample_count,
            first_bin: usize::from(setup.quirks.skips_bin_0),
            step_hz_per_s,
            lengths,
            pairs,
            gaussian,
            report_floor,
            sample_rate_hz: setup.sample_rate_hz,
            rounds_drift: setup.quirks.rounds_drift,
        })
    }

    /// The FFT length of a pair.
    pub fn length(&self, pair: Pair) -> &Length {
        &self.lengths[usize::from(pair.length)]
    }

    /// The drift rate of a pair.
    pub fn drift_hz_per_s(&self, pair: Pair) -> f64 {
        f64::from(pair.steps) * self.step_hz_per_s
    }

    /// r in the de-chirp factor exp(2πi·r·n²) at sample n, in units of 2^-64 turn.
    ///
    /// The stock app rounds the drift to f32 here and nowhere else, which moves powers by 0.09%.
    pub fn chirp(&self, pair: Pair) -> u64 {
        let drift = self.drift_hz_per_s(pair);
        let drift = if self.rounds_drift { f64::from(drift as f32) } else { drift };
        phase::fixed(drift * 0.5 / (self.sample_rate_hz * self.sample_rate_hz))
    }

    /// The whole steps of drift in a difference between two [chirps](Self::chirp).
    pub fn steps_in(&self, difference: u64) -> u32 {
        let hz_per_s = difference as f64 / 2f64.powi(63) * self.sample_rate_hz.powi(2);
        (hz_per_s / self.step_hz_per_s) as u32
    }

    /// How many spectra, series or segments one search examines in a pair.
    pub fn sites(&self, pair: Pair, kind: Kind) -> usize {
        let length = self.length(pair);
        match kind {
            _ if !pair.searches.has(kind) => 0,
            Kind::Spike | Kind::Autocorr => length.spectra,
            Kind::Gaussian => self.bins(length).len(),
            Kind::Pulse | Kind::Triplet => self.bins(length).len() * length.segments().count,
        }
    }

    /// The bins that are searched at a length.
    pub fn bins(&self, length: &Length) -> Range<usize> {
        self.first_bin..length.fft_len
    }

    /// The beam's shape. Only for a plan that searches Gaussians.
    pub fn gaussian(&self) -> &GaussianModel {
        self.gaussian.as_ref().expect("a plan with a Gaussian search has a model")
    }
}

impl Length {
    /// The segments. Only for a length that searches triplets or pulses.
    pub fn segments(&self) -> Segments {
        self.segments.expect("a length with a triplet or pulse search has segments")
    }

    /// The folds. Only for a length that searches pulses.
    pub fn folds(&self) -> &Folds {
        self.folds.as_ref().expect("a length with a pulse search has folds")
    }
}
