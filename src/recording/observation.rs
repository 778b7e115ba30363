//! What describes a recording. It is stored with a search, and needs none of the files.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::math::Span;

/// The description of a recording, as `inspect --json` and `candidates.json` give it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The file's name, less the suffixes of the format.
    pub name: String,
    /// The container and the type of its samples.
    pub format: String,
    /// The telescope's name, or nothing.
    pub telescope: String,
    /// The target's name, or nothing.
    pub target: String,
    /// Samples a second, in each stream. A filterbank has its `resolution` instead.
    pub sample_rate_hz: Option<Fact<f64>>,
    /// The middle of the band.
    pub center_frequency_hz: Fact<f64>,
    /// The time of the first sample.
    #[serde(with = "rfc_3339")]
    pub start_time: Fact<Timestamp>,
    /// Whether that time came with no zone, and is taken as UTC.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub zone_assumed: bool,
    /// Where the telescope pointed then.
    pub position: Fact<Position>,
    /// The beam's half-power width in the middle of the band.
    pub beam_width_degrees: Fact<f64>,
    /// How the telescope moved.
    pub motion: Fact<Motion>,
    /// The DM at which its writer dedispersed it, in pc/cm³, unless that is zero. In sub-bands, only
    /// the delays within each one are gone, and those between them remain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference_dm: Option<f64>,
    /// Whether its times are those of arrival at the barycentre, and not at the telescope.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub barycentric: bool,
    /// What is wrong with it, but does not keep it from being used.
    pub warnings: Vec<String>,
    /// Why it cannot be used without a further flag.
    pub obstacle: Option<String>,
    /// How much it holds.
    #[serde(flatten)]
    pub shape: Shape,
}

/// How much a recording holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The files that belong to it.
    pub file_count: usize,
    /// The channels of voltages, or a filterbank's fine channels.
    pub channels: usize,
    /// The polarisations in each.
    pub polarisations: usize,
    /// The samples of one channel and polarisation, lost ones included, or a filterbank's rows.
    pub samples: u64,
    /// The unbroken stretches of time, between which the receiver was retuned or stopped.
    pub stretches: usize,
    /// Whether a higher frequency turns the stored samples clockwise.
    pub mirrored: bool,
    /// The sky frequencies that it covers, if its rate is known.
    pub band_hz: Option<Span>,
    /// The time that its samples take, if its rate is known.
    pub length_s: Option<f64>,
    /// Only a filterbank has one.
    pub resolution: Option<Resolution>,
}

/// The size of a filterbank's cells.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    /// The time from one spectrum to the next.
    pub row_s: f64,
    /// The step from one channel up to the next.
    pub channel_hz: f64,
}

/// How the telescope moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    /// It followed one point of the sky.
    Tracking,
    /// It stood still while the sky passed.
    DriftScan,
}

/// A point on the sky.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Right ascension.
    pub ra_hours: f64,
    /// Declination.
    pub dec_degrees: f64,
}

impl Position {
    /// A position from a header, unless it is off the sky.
    pub(super) fn checked(ra_hours: f64, dec_degrees: f64) -> Option<Self> {
        let is_on_sky = (0.0..=24.0).contains(&ra_hours) && dec_degrees.abs() <= 90.0;
        is_on_sky.then_some(Self { ra_hours, dec_degrees })
    }
}

/// Where a fact about a recording comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A flag.
    Flag,
    /// The file's own metadata.
    Header,
    /// The file's name.
    Name,
    /// Nowhere: it is a default.
    Assumed,
}

/// A value and its origin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact<T> {
    /// The value.
    pub value: T,
    /// Where it comes from.
    pub origin: Origin,
}

impl<T> Fact<T> {
    /// A flag's value, or else a header's.
    pub(super) fn first(flag: Option<T>, header: Option<T>) -> Option<Self> {
        let sources = [(flag, Origin::Flag), (header, Origin::Header)];
        sources.into_iter().find_map(|(value, origin)| Some(Self { value: value?, origin }))
    }

    pub(super) fn assumed(value: T) -> Self {
        Self { value, origin: Origin::Assumed }
    }
}

/// A time is stored as text, such as `2026-01-31T23:59:00Z`.
mod rfc_3339 {
    use serde::de::Error;
    use serde::{Deserializer, Serializer};

    use super::{Deserialize, Fact, Serialize, Timestamp};

    pub fn serialize<S: Serializer>(time: &Fact<Timestamp>, to: S) -> Result<S::Ok, S::Error> {
        Fact { value: time.value.to_string(), origin: time.origin }.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Fact<Timestamp>, D::Error> {
        let Fact { value, origin } = Fact::<String>::deserialize(from)?;
        Ok(Fact { value: value.parse().map_err(D::Error::custom)?, origin })
    }
}
