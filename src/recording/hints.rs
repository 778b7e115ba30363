//! What the user says of a recording.

use jiff::Timestamp;

use super::observation::{Motion, Position};

/// What the user knows of a recording. It overrides what the files say.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Hints {
    /// The type of the samples in a file with no header.
    pub format: Option<BareFormat>,
    /// How to take channels of real numbers.
    pub samples: Option<Samples>,
    /// What the four IFs of a filterbank are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ifs: Option<Ifs>,
    /// Samples a second, in each stream.
    pub sample_rate_hz: Option<f64>,
    /// The sky frequency of the middle of the band.
    pub center_hz: Option<f64>,
    /// The time of the first sample.
    #[serde(with = "nanoseconds")]
    pub start: Option<Timestamp>,
    /// Whether `start` was given with no zone, and is taken as UTC.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub zone_assumed: bool,
    /// Where the telescope pointed then.
    pub position: Option<Position>,
    /// The beam's half-power width.
    pub beam_width_degrees: Option<f64>,
    /// Whether the telescope stood still or followed the sky.
    pub motion: Option<Motion>,
    /// Whether the spectrum runs the other way than the format says.
    pub mirror: bool,
    /// Whether 2-bit GUPPI fills each byte from the bottom.
    pub low_bits_first: bool,
    /// The fine channels in each coarse channel of a filterbank, or 1 if it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coarse_width: Option<usize>,
    /// Whether to use the whole spectra of a filterbank that is cut off.
    pub allow_cut_off: bool,
    /// Whether a file's two channels are two polarisations of one band.
    pub dual_polarisation: bool,
    /// Whether to read every sample at once, and hold them to the file's checksum.
    pub verify: bool,
}

/// How to take channels of real numbers.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Samples {
    /// Each pair of channels is I and Q.
    Iq,
    /// Each channel is a real voltage, whose band runs up from the centre frequency.
    Real,
}

/// The type of the samples in a file with no header.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum BareFormat {
    /// Unsigned bytes, as from an RTL-SDR.
    Cu8,
    /// Signed bytes, as from a HackRF.
    Cs8,
    /// Unsigned 16-bit integers, little-endian.
    Cu16,
    /// Signed 16-bit integers, little-endian.
    Cs16,
    /// 32-bit floats, little-endian, as from GNU Radio and Gqrx.
    Cf32,
}

/// What the four IFs of a filterbank are.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Ifs {
    /// The powers of two polarisations, which are added, and then their cross terms.
    Products,
    /// Stokes I, Q, U and V, of which I alone is used.
    Stokes,
}

/// A time is stored as the nanoseconds since 1970.
mod nanoseconds {
    use jiff::Timestamp;
    use serde::de::{Deserialize, Deserializer, Error};
    use serde::{Serialize, Serializer};

    pub fn serialize<S: Serializer>(time: &Option<Timestamp>, to: S) -> Result<S::Ok, S::Error> {
        time.map(Timestamp::as_nanosecond).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
        Option::deserialize(from)?
            .map(Timestamp::from_nanosecond)
            .transpose()
            .map_err(D::Error::custom)
    }
}
