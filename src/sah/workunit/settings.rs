//! `analysis_cfg`: the thresholds and sizes of the searches, under their names in the header.

use std::fmt::Write;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::sah::tags::{BadField, Element};
use crate::text;

/// The most signals that a unit may ask for, or a result hold. The usual limit is 30.
pub const MAX_SIGNALS: usize = 100_000;

/// The drift rates, out to ±`limit_hz_per_s`, at which some FFT lengths are searched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChirpRange {
    /// The fastest drift.
    pub limit_hz_per_s: f64,
    /// Bit i set means the length 2^i.
    pub lengths: usize,
}

/// A number that a header can hold.
pub(super) trait Number: Copy + PartialOrd + Sized {
    fn read(field: Element) -> Result<Self, BadField>;

    fn to_f64(self) -> f64;

    fn read_within(field: Element, range: RangeInclusive<Self>) -> Result<Self, BadField> {
        let value = Self::read(field)?;
        if range.contains(&value) {
            return Ok(value);
        }
        let [low, high] = [range.start(), range.end()].map(|end| text::real(end.to_f64()));
        Err(field.is_not(format_args!("from {low} to {high}")))
    }
}

impl Number for f64 {
    fn read(field: Element) -> Result<Self, BadField> {
        field.number()
    }

    fn to_f64(self) -> f64 {
        self
    }
}

impl Number for usize {
    fn read(field: Element) -> Result<Self, BadField> {
        field.count()
    }

    fn to_f64(self) -> f64 {
        self as f64
    }
}

/// Declares each setting once: its type, its usual value, and the values that are accepted.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $usual:expr, $accepted:expr;)*) => {
        /// What to search for. The default holds the usual values of Arecibo units.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Settings {
            $($(#[$doc])* pub $name: $type,)*
            /// The drift rates to try.
            pub chirps: Vec<ChirpRange>,
        }

        impl Default for Settings {
            fn default() -> Self {
                let chirps = vec![
                    ChirpRange { limit_hz_per_s: 30.0, lengths: 262_136 },
                    ChirpRange { limit_hz_per_s: 100.0, lengths: 65_528 },
                ];
                Self { $($name: $usual,)* chirps }
            }
        }

        impl Settings {
            fn read_fields(config: Element) -> Result<Self, BadField> {
                Ok(Self {
                    $($name: Number::read_within(config.child(stringify!($name)), $accepted)?,)*
                    chirps: read_chirps(config.child("chirps"))?,
                })
            }

            fn numbers(&self) -> impl Iterator<Item = (&'static str, f64)> {
                [$((stringify!($name), self.$name.to_f64()),)*].into_iter()
            }
        }
    };
}

const ANY: RangeInclusive<usize> = 0..=u32::MAX as usize;
const NOT_ZERO: RangeInclusive<usize> = 1..=u32::MAX as usize;
const LEVEL: RangeInclusive<f64> = 0.0..=1e12;

settings! {
    /// A reported spike's least power, in units of its spectrum's mean.
    spike_thresh: f64 = 24.0, LEVEL;
    /// How many of a spectrum's highest bins are candidates.
    spikes_per_spectrum: usize = 1, 0..=1000;
    /// A reported autocorrelation's least power, in units of the mean.
    autocorr_thresh: f64 = 17.8, LEVEL;
    /// How many of a spectrum's highest lags are candidates.
    autocorr_per_spectrum: usize = 1, 0..=1000;
    /// The one FFT length searched for autocorrelations; 0 for none.
    autocorr_fftlen: usize = 131_072, ANY;
    /// A reported Gaussian's least chi-square against a flat line.
    gauss_null_chi_sq_thresh: f64 = 2.25, LEVEL;
    /// The largest chi-square of a curve that fits.
    gauss_chi_sq_thresh: f64 = 1.42, LEVEL;
    /// A series is fitted only if some point passes this multiple of its mean.
    gauss_power_thresh: f64 = 3.0, LEVEL;
    /// A reported Gaussian's least height, in units of its baseline.
    gauss_peak_power_thresh: f64 = 3.2, LEVEL;
    /// The points in a Gaussian series.
    gauss_pot_length: usize = 64, 4..=4096;
    /// Minus the log of the chance that noise passes as a pulse in one fold.
    pulse_thresh: f64 = 20.0, 1.0..=1e12;
    /// The least score that competes for best pulse.
    pulse_display_thresh: f64 = 0.5, 1e-3..=1e3;
    /// The longest segment that is folded.
    pulse_max: usize = 40_960, NOT_ZERO;
    /// The shortest segment that is folded.
    pulse_min: usize = 16, NOT_ZERO;
    /// The longest FFT searched for pulses.
    pulse_fft_max: usize = 8192, ANY;
    /// A pulse's profile is printed only if it is shorter than this.
    pulse_pot_length: usize = 256, ANY;
    /// The least power of a triplet's bursts, in units of their segment's mean.
    triplet_thresh: f64 = 9.0, 1.0..=1e12;
    /// The longest segment searched for triplets.
    triplet_max: usize = 131_072, ANY;
    /// The shortest segment searched for triplets.
    triplet_min: usize = 16, NOT_ZERO;
    /// The overlap of segments, in beam crossings.
    pot_overlap_factor: f64 = 0.5, 0.0..=1e3;
    /// How near a Gaussian may lie to its series' ends, in half widths.
    pot_t_offset: f64 = 1.0, 0.0..=1e3;
    /// The slowest slew at which Gaussians are sought, in degrees a second.
    pot_min_slew: f64 = 0.0021, LEVEL;
    /// The fastest such slew.
    pot_max_slew: f64 = 0.0105, LEVEL;
    /// How many bins a signal may drift between neighbouring chirp rates.
    chirp_resolution: f64 = 0.1665, 1e-9..=1e9;
    /// Bit i set means the FFT length 2^i.
    analysis_fft_lengths: usize = 262_136, 2..=u32::MAX as usize;
    /// The bins over which smoothing averages.
    bsmooth_boxcar_length: usize = 8192, NOT_ZERO;
    /// The samples smoothed at a time.
    bsmooth_chunk_size: usize = 32_768, NOT_ZERO;
    /// A segment's length, in beam crossings.
    pulse_beams: f64 = 1.0, 1e-3..=1e3;
    /// The number of signals that ends a run as an overflow.
    max_signals: usize = 30, 0..=MAX_SIGNALS;
}

impl Settings {
    pub(super) fn read(config: Element) -> Result<Self, BadField> {
        let mut settings = Self::read_fields(config)?;
        if settings.gauss_null_chi_sq_thresh == 0.0 {
            settings.gauss_null_chi_sq_thresh = 1.89;
        }
        settings.max_signals = settings.max_signals.max(1);
        Ok(settings)
    }

    /// The FFT lengths, ascending.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        (0..32).map(|bit| 1 << bit).filter(|length| self.analysis_fft_lengths & length != 0)
    }

    /// The lines inside `<analysis_cfg>`.
    pub(super) fn lines(&self) -> String {
        let mut lines = String::new();
        for (name, value) in self.numbers() {
            let _ = writeln!(lines, "      <{name}>{}</{name}>", text::real(value));
        }
        lines += "      <chirps>\n";
        for ChirpRange { limit_hz_per_s, lengths } in &self.chirps {
            lines += &format!(
                "        <chirp_parameter_t>
          <chirp_limit>{limit_hz_per_s}</chirp_limit>
          <fft_len_flags>{lengths}</fft_len_flags>
        </chirp_parameter_t>\n"
            );
        }
        lines + "      </chirps>"
    }
}

fn read_chirps(list: Element) -> Result<Vec<ChirpRange>, BadField> {
    let read = |entry: Element| {
        Ok(ChirpRange {
            limit_hz_per_s: Number::read_within(entry.child("chirp_limit"), 0.0..=1e9)?,
            lengths: entry.child("fft_len_flags").count()?,
        })
    };
    list.all("chirp_parameter_t").map(read).collect()
}
