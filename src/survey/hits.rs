//! What the search of one piece gave. The file is JSON in gzip, whose checksum shows any damage.

use std::collections::BTreeSet;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::detection::{Detection, SignalKind};
use super::plan::Pass;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::math::Span;
use crate::recording::{Rectangle, Waterfall};

const FORMAT_VERSION: u32 = 1;

/// Merging and the report read these, and never a recording.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hits {
    format_version: u32,
    /// The piece's name.
    pub piece: String,
    /// A checksum of the values that the piece was made from.
    pub source_digest: u32,
    /// Whether they were carried over from a search folder of version 1.
    pub by_older_method: bool,
    /// The detections that noise alone would give in the piece's own band: its trials, each
    /// weighted by its chance.
    pub expected_by_chance: f64,
    /// The faintest steady tone that it would have found, over the noise in 1 Hz. `None` if it held
    /// no noise.
    pub faintest_strength: Option<f64>,
    pub shortfalls: Vec<Shortfall>,
    /// The frequencies that were taken out before the search.
    pub blanked_hz: Vec<Span>,
    pub detections: Vec<Detection>,
    /// Those that were taken out before the search.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transmitters: Vec<Modulated>,
    /// For a probe: what lies on each line that was asked about.
    pub probed: Vec<Probed>,
    /// Pictures of the leading detections, before any cleaning.
    pub cutouts: Vec<Cutout>,
    /// A picture of the whole piece, if it holds more than chance would give.
    pub whole: Option<Waterfall>,
    /// All that the search for dispersed pulses gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pulses: Option<crate::dispersed::Found>,
}

/// What one detection looks like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutout {
    pub waterfall: Waterfall,
    /// For a train: its power in equal parts of its period, over their median.
    pub profile: Vec<f32>,
}

/// A keyed or modulated transmitter, as one piece saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Modulated {
    /// Its mean frequency and its power.
    pub detection: Detection,
    /// The band in which it was blanked.
    pub band_hz: Span,
    /// The share of that band that was blanked, from its first moment to its last.
    pub filled: f64,
}

/// A way in which a piece was not searched in full.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shortfall {
    pub polarisation: usize,
    /// The kinds of which signals may be missing.
    pub kinds: BTreeSet<SignalKind>,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It had more detections than are kept.
    Crowded,
    NoNoise,
}

/// The best track on a predicted line, however faint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probed {
    /// An index into the probe's lines.
    pub line: usize,
    /// Its `excess` is minus the logarithm of the chance that noise gives as good a track there.
    pub track: Detection,
}

/// The start of any file of a survey.
#[derive(Deserialize)]
struct Stamp {
    format_version: u32,
}

/// Reads the JSON of a file whose format has reached `newest`.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(json: &[u8], newest: u32) -> Result<T> {
    let damaged = |cause| ErrorKind::Input.because(format_args!("it is damaged: {cause}"));
    let Stamp { format_version } = serde_json::from_slice(json).map_err(damaged)?;
    if format_version > newest {
        let cause = format!("format version {format_version} needs a newer waterhole");
        return Err(ErrorKind::Input.because(cause));
    }
    serde_json::from_slice(json).map_err(damaged)
}

impl Hits {
    /// The longest file, after gunzip. A very crowded piece gives a few megabytes.
    pub const MOST_BYTES: u64 = 32 << 20;

    /// With nothing found yet.
    pub fn new(piece: String, source_digest: u32) -> Self {
        Self { format_version: FORMAT_VERSION, piece, source_digest, ..Self::default() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("hits have no maps");
        let mut file = GzEncoder::new(Vec::new(), Compression::fast());
        file.write_all(&json).and_then(|()| file.finish()).expect("it goes into memory")
    }

    /// Reads a file's bytes. They may come from a stranger: [`check`](Self::check) them before use.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let json = files::gunzip(bytes, Self::MOST_BYTES)?;
        let not_gzip = || ErrorKind::Input.because("it is damaged, or is not a file of hits");
        parse_versioned(&json.ok_or_else(not_gzip)?, FORMAT_VERSION)
    }

    /// Requires them to be those of one piece, and to say nothing that it could not give.
    pub fn check(&self, pass: &Pass, subband: isize) -> Result<()> {
        let refuse = |cause: String| Err(ErrorKind::Input.because(cause));
        if self.piece != pass.piece_name(subband) {
            return refuse(format!("it holds the hits of another piece, {}", self.piece));
        }
        let suits = match (pass.search.pulses(), &self.pulses) {
            (Some(search), Some(found)) => search.may_give(&pass.slot, found),
            (search, found) => search.is_none() && found.is_none(),
        };
        if !suits {
            return refuse("its dispersed pulses cannot be real".into());
        }
        let rectangle = pass.slot.rectangle(subband);
        let probed = self.probed.iter().map(|on| &on.track);
        let transmitters = self.transmitters.iter().map(|one| &one.detection);
        let mut detections = self.detections.iter().chain(probed).chain(transmitters);
        if let Some(odd) = detections.find(|found| !self.may_hold(found, &rectangle)) {
            return refuse(format!("its {} at {} Hz cannot be real", odd.kind, odd.frequency_hz));
        }
        let near_hz = Span::around(rectangle.middle_hz, rectangle.width_hz);
        let is_sound = (0.0..1e12).contains(&self.expected_by_chance)
            && self
                .transmitters
                .iter()
                .all(|one| one.band_hz.width() > 0.0 && near_hz.holds(one.band_hz))
            && self
                .cutouts
                .iter()
                .map(|cutout| &cutout.waterfall)
                .chain(&self.whole)
                .all(Waterfall::is_whole);
        if is_sound { Ok(()) } else { refuse("its trials or pictures cannot be real".into()) }
    }

    /// The limits are loose. They keep a detection near its piece, so that merging takes bounded time.
    fn may_hold(&self, found: &Detection, rectangle: &Rectangle) -> bool {
        let (length_s, width_hz) = (rectangle.times_s.width(), rectangle.width_hz);
        let near_s = Span::around(rectangle.times_s.middle(), 2.0 * length_s);
        let near_hz = Span::around(rectangle.middle_hz, 4.0 * width_hz + 2e3 * length_s);
        found.span_s > 0.0
            && found.bin_hz > 0.0
            && found.drift_hz_per_s.abs() < 1e5
            && found.width_hz() >= 0.0
            && found.drift_error_hz_per_s() > 0.0
            && near_s.holds(found.times_s())
            && near_hz.holds(found.frequencies_hz())
            && found.track.is_some() == (found.kind == SignalKind::Track)
            && found.cutout.is_none_or(|index| index < self.cutouts.len())
    }
}
