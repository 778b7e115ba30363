//! Work units of seeded noise with planted signals.

mod planted;

use serde::{Deserialize, Serialize};

pub use planted::Planted;

use crate::error::{ErrorKind, Result};
use crate::files;
use crate::math::Complex32;
use crate::math::random::Random;
use crate::multibeam::plan::Plan;
use crate::sah::workunit::{
    self, ChirpRange, Depth, Header, MAX_SAMPLES, Pointing, Settings, WorkUnit,
};
use crate::units::SECONDS_PER_DAY;

/// What to put in a unit. The default is a whole Arecibo-like drift scan of noise alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The unit's name.
    pub name: String,
    /// The seed of the noise.
    pub seed: u64,
    /// The number of complex samples.
    pub samples: usize,
    /// 2, 4, 8 or 16.
    pub bits_per_sample: usize,
    /// The width of the band.
    pub sample_rate_hz: f64,
    /// The middle of the band.
    pub subband_base_hz: f64,
    /// The angle that the beam sweeps.
    pub angle_range_deg: f64,
    /// The receiver's name.
    pub receiver: String,
    /// The frequency at which the beam's width is given.
    pub receiver_centre_mhz: f64,
    /// The beam's half-power width.
    pub beam_width_deg: f64,
    /// The header's settings.
    pub analysis: Settings,
    /// If given, the drift limits and their masks of FFT lengths, in place of those in `analysis`.
    pub chirps: Option<Vec<(f64, usize)>>,
    /// The signals to plant.
    pub signals: Vec<Planted>,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            name: "synthetic".into(),
            seed: 0,
            samples: 1 << 20,
            bits_per_sample: 4,
            sample_rate_hz: 9765.625,
            subband_base_hz: 1_420_019_531.25,
            angle_range_deg: 0.42,
            receiver: "Synthetic 1.4 GHz receiver".into(),
            receiver_centre_mhz: 1420.0,
            beam_width_deg: 0.05,
            analysis: Settings::default(),
            chirps: None,
            signals: Vec::new(),
        }
    }
}

impl Recipe {
    /// The longest recipe file.
    pub const MAX_BYTES: u64 = 1 << 20;

    /// Reads a recipe from JSON. Usual lengths that a short unit cannot hold are cut to fit.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let recipe =
            serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json));
        let mut recipe: Self = recipe.map_err(|cause| {
            let cause = files::what_else(json).map_or(cause.to_string(), String::from);
            ErrorKind::Input.because(format_args!("not a recipe: {cause}"))
        })?;
        let (usual, settings) = (Settings::default(), &mut recipe.analysis);
        let longest = 1 << recipe.samples.clamp(16, MAX_SAMPLES).ilog2();
        if settings.analysis_fft_lengths == usual.analysis_fft_lengths {
            settings.analysis_fft_lengths &= 2 * longest - 1;
        }
        if settings.autocorr_fftlen == usual.autocorr_fftlen {
            settings.autocorr_fftlen = usual.autocorr_fftlen.min(longest);
        }
        if settings.bsmooth_chunk_size == usual.bsmooth_chunk_size
            && longest < usual.bsmooth_chunk_size
        {
            settings.bsmooth_chunk_size = longest;
            settings.bsmooth_boxcar_length = settings.bsmooth_boxcar_length.min(longest / 4);
        }
        Ok(recipe)
    }

    /// The unit's file, with quantised samples. A unit that could not be searched is an error.
    pub fn to_file(&self) -> Result<String> {
        // The checksum sets the header apart, so that another recipe's result is not taken for its.
        let checksum = crc32fast::hash(serde_json::json!(self).to_string().as_bytes());
        let header = Header { tape: format!("synthetic {checksum:08x}"), ..self.header()? };
        Plan::new(&header.checked()?)?;
        for (signal, number) in self.signals.iter().zip(1..) {
            let bad = |cause| ErrorKind::Input.because(format_args!("signal {number}: {cause}"));
            signal.check(&header).map_err(bad)?;
        }
        let samples = self.generate(&header);
        if !samples.iter().all(|sample| sample.norm_sqr().is_finite()) {
            return Err(ErrorKind::Input.because("the signals are too strong to add up"));
        }
        workunit::encode(&header, &samples)
    }

    /// The unit with unquantised samples, whose range no file could hold.
    pub fn to_unquantised_unit(&self) -> Result<WorkUnit> {
        let header = self.header()?;
        WorkUnit::from_samples(&header, self.generate(&header))
    }

    fn generate(&self, header: &Header) -> Vec<Complex32> {
        let mut random = Random::new(self.seed);
        let mut samples: Vec<_> = (0..self.samples).map(|_| random.noise()).collect();
        for signal in &self.signals {
            signal.add_to(&mut samples, header);
        }
        samples
    }

    /// The unit's header, not yet checked.
    pub fn header(&self) -> Result<Header> {
        const START_JD: f64 = 2_458_940.0;
        let Self { samples, bits_per_sample: bits, .. } = *self;
        if samples > MAX_SAMPLES {
            return Err(ErrorKind::Input
                .because(format_args!("samples is {samples}; the limit is {MAX_SAMPLES}")));
        }
        if self.sample_rate_hz < 1.0 {
            let cause = format!("sample_rate_hz is {}, less than 1", self.sample_rate_hz);
            return Err(ErrorKind::Input.because(cause));
        }
        let bad_depth = || {
            ErrorKind::Input.because(format_args!("bits_per_sample is {bits}, not 2, 4, 8 or 16"))
        };
        let mut settings = self.analysis.clone();
        if let Some(chirps) = &self.chirps {
            settings.chirps = chirps
                .iter()
                .map(|&(limit_hz_per_s, lengths)| ChirpRange { limit_hz_per_s, lengths })
                .collect();
        }
        // Along the equator, where a degree of sky is 1/15 hour.
        let start = Pointing { time_jd: START_JD, ra_hours: 6.0, dec_degrees: 0.0 };
        let end = Pointing {
            time_jd: START_JD + samples as f64 / self.sample_rate_hz / SECONDS_PER_DAY,
            ra_hours: (start.ra_hours + self.angle_range_deg / 15.0) % 24.0,
            ..start
        };
        Ok(Header {
            name: self.name.clone(),
            tape: "synthetic".into(),
            receiver: self.receiver.clone(),
            recorded: "Tue Mar 31 12:00:00 2020".into(),
            start_jd: START_JD,
            angle_range_degrees: self.angle_range_deg,
            track: vec![start, end],
            beam_width_degrees: self.beam_width_deg,
            receiver_center_mhz: self.receiver_centre_mhz,
            sample_count: samples,
            depth: Depth::from_bits(bits).ok_or_else(bad_depth)?,
            ifft_len: 1,
            subband: 0,
            center_hz: self.subband_base_hz,
            base_hz: self.subband_base_hz,
            sample_rate_hz: self.sample_rate_hz,
            settings,
        })
    }
}
