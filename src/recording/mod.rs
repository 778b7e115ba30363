//! Recordings, and cutting them into the data of pieces.
//!
//! ```text
//! files -> formats -> streams -> filter bank -> scratch file -> whole numbers --.
//!                 '-> filterbank -----------------------------------------------+-> data
//!          layout: which rectangles of frequency and time there are ------------'
//! ```

mod channels;
mod checksum;
mod cover;
mod cutter;
mod data;
mod encoding;
mod facts;
mod filter_bank;
mod filterbank;
mod formats;
mod layout;
mod observation;
mod pointing;
mod quantise;
mod scratch;
mod silence;
mod slot;
mod stream;
mod waterfall;
mod wideband;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use channels::Channels;
pub use cover::{Cover, UNIT_SAMPLES};
pub use cutter::{Cutter, Fetched};
pub use data::{Data, Powers, Voltages};
pub use filterbank::Filterbank;
pub use formats::{BareFormat, has_header};
pub use layout::{Choices, Layout};
pub use observation::{Fact, Motion, Observation, Origin, Position, Resolution, Shape};
pub use quantise::LARGEST_PART;
pub use slot::{Rectangle, Slot, Subbands};
pub use stream::Stream;
pub use waterfall::{Cut, Pooling, Waterfall};
pub use wideband::Stretch;

use crate::error::{Error, ErrorKind, Result};
use crate::math::Span;
use crate::text::printable;

/// What the user knows of a recording. It overrides what the files say.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Hints {
    /// The type of the samples in a file with no header.
    pub format: Option<BareFormat>,
    /// How to take channels of real numbers.
    pub samples: Option<Samples>,
    /// Samples a second, in each stream.
    pub sample_rate_hz: Option<f64>,
    /// The sky frequency of the middle of the band.
    pub center_hz: Option<f64>,
    /// The time of the first sample.
    #[serde(with = "nanoseconds")]
    pub start: Option<Timestamp>,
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

/// One observation, in one or more files. Opening it reads little more than their headers.
#[derive(Debug)]
pub struct Recording {
    /// The file that was named.
    pub path: PathBuf,
    /// Every file that belongs to it.
    pub files: Vec<PathBuf>,
    /// Its name, before any change that tells it from another.
    given_name: String,
    /// What describes it.
    pub observation: Observation,
    /// Each channel and polarisation, through each unbroken stretch of time.
    pub streams: Vec<Stream>,
    /// Its spectra, if it holds powers. Then it has no streams.
    pub filterbank: Option<Filterbank>,
}

impl Recording {
    /// The rates that can be split. The upper limit bounds the filter bank's memory.
    const RATES_HZ: std::ops::RangeInclusive<f64> = 1.0..=1e9;

    /// Reads the headers of a recording in any format.
    pub fn open(path: &Path, hints: &Hints) -> Result<Self> {
        const J2000: Timestamp = Timestamp::constant(946_728_000, 0);
        let mut file = formats::Contents::default();
        file.read(path, hints).map_err(|error| explained(error.in_file(path), &file.warnings))?;
        let filterbank = file.filterbank;
        let clues = match filterbank {
            Some(_) => formats::Clues::default(),
            None => formats::Clues::in_name(path),
        };
        let settled = formats::settle(hints, file.header, clues, &mut file.warnings);
        let mut streams = file.streams;
        streams.iter_mut().for_each(|stream| stream.mirrored ^= hints.mirror);
        let rate = settled.sample_rate_hz.filter(|rate| rate.value.is_finite());
        let rate_obstacle = match rate {
            _ if filterbank.is_some() => None,
            None => Some("the sample rate is not recorded: set --sample-rate".into()),
            Some(Fact { value, .. }) => (!Self::RATES_HZ.contains(&value)).then(|| {
                format!("the sample rate is {value} Hz, not from 1 Hz to 1 GHz: set --sample-rate")
            }),
        };
        let center = settled.center_hz.unwrap_or(Fact::assumed(0.0));
        let rate_hz = rate.map(|rate| rate.value).filter(|hz| Self::RATES_HZ.contains(hz));
        let observation = Observation {
            shape: match &filterbank {
                Some(filterbank) => filterbank.shape(),
                None => Shape::of_streams(&streams, file.files.len(), center.value, rate_hz),
            },
            name: file.name.clone(),
            format: file.format,
            telescope: file.telescope,
            target: file.target,
            sample_rate_hz: rate,
            center_frequency_hz: center,
            start_time: settled.start.unwrap_or(Fact::assumed(J2000)),
            position: Fact::first(hints.position, file.position)
                .unwrap_or(Fact::assumed(Position::default())),
            beam_width_degrees: Fact::first(hints.beam_width_degrees, file.beam_degrees)
                .unwrap_or(Fact::assumed(1.0)),
            motion: Fact::first(hints.motion, file.motion)
                .unwrap_or(Fact::assumed(Motion::Tracking)),
            reference_dm: file.reference_dm,
            barycentric: file.barycentric,
            warnings: file.warnings,
            obstacle: file.obstacle.or(rate_obstacle),
        };
        let width_hz = observation.shape.band_hz.map_or(0.0, Span::width);
        if !(center.value + width_hz).is_finite() {
            let fault = "the header is damaged: its frequency or its bandwidth is infinite";
            return Err(unusable(fault).in_file(path));
        }
        Ok(Self {
            path: path.to_owned(),
            files: file.files,
            given_name: file.name,
            observation,
            streams,
            filterbank,
        })
    }

    /// Opens each recording once, however many of its files are named.
    pub fn open_all(paths: &[PathBuf], hints: &Hints) -> Result<Vec<Self>> {
        let mut recordings: Vec<Self> = Vec::new();
        for path in paths {
            if !recordings.iter().any(|known| known.holds(path)) {
                let recording = Self::open(path, hints)?;
                recordings.retain(|known| !recording.holds(&known.path));
                recordings.push(recording);
            }
        }
        Self::name_apart(&mut recordings, &[]);
        Ok(recordings)
    }

    /// Renames those that share a name, with each other or with `others`, which keep theirs. The
    /// folder's name goes in front, or else the suffix or a number goes behind.
    pub fn name_apart(recordings: &mut [Self], others: &[Self]) {
        let choices: [fn(&Self, usize) -> String; 3] = [
            |recording, _| {
                let path = std::path::absolute(&recording.path).unwrap_or_default();
                let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
                format!("{}-{}", folder.display(), recording.given_name)
            },
            |recording, _| recording.path.file_name().unwrap_or_default().display().to_string(),
            |recording, place| format!("{}-{}", recording.given_name, place + 1),
        ];
        // Names become those of files, in which some systems ignore case.
        let count = |name: &str, among: &[Self]| {
            among
                .iter()
                .chain(others)
                .filter(|other| other.observation.name.eq_ignore_ascii_case(name))
                .count()
        };
        let indices = 0..recordings.len();
        let shared = Vec::from_iter(
            indices.filter(|&i| count(&recordings[i].observation.name, recordings) > 1),
        );
        for choose in choices {
            for &index in &shared {
                recordings[index].observation.name =
                    choose(&recordings[index], others.len() + index);
            }
            if shared
                .iter()
                .all(|&index| count(&recordings[index].observation.name, recordings) == 1)
            {
                return;
            }
        }
    }

    /// Whether a file is one of this recording's.
    pub fn holds(&self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        self.files.iter().any(|file| file.canonicalize().is_ok_and(|file| file == path))
    }

    /// The sample rate, if nothing stands in the way of using the recording.
    fn usable_rate_hz(&self) -> Result<f64> {
        match (&self.observation.obstacle, self.observation.sample_rate_hz) {
            (None, Some(rate)) => Ok(rate.value),
            (obstacle, _) => Err(unusable(obstacle.as_deref().unwrap_or_default())),
        }
    }
}

/// Shows the warnings that may explain an error, since nothing will get to show them after it.
pub fn explained(error: Error, warnings: &[String]) -> Error {
    warnings.iter().for_each(|warning| tracing::warn!("warning: {}", printable(warning)));
    error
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

fn unusable(cause: impl Display) -> Error {
    ErrorKind::Input.because(cause)
}

fn unreadable(cause: std::io::Error) -> Error {
    ErrorKind::Read.because(cause)
}
