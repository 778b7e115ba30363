//! What the search of one narrowband piece gave.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::detection::{Detection, SignalKind};
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Rectangle, Waterfall};

/// The fields of a narrowband piece's hits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// Whether the hits were carried over from a search folder of version 1.
    pub by_older_method: bool,
    /// The detections that noise alone would give in the piece's own band: its trials, each
    /// weighted by its chance.
    pub expected_by_chance: f64,
    /// The strength of the faintest steady tone that the search would have found. `None` if the piece held no
    /// noise.
    pub faintest_strength: Option<f64>,
    /// That strength for a tone that drifts as fast as the search allows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub faintest_fast_strength: Option<f64>,
    pub shortfalls: Vec<Shortfall>,
    /// The frequencies that were taken out before the search.
    pub blanked_hz: Vec<Span>,
    pub detections: Vec<Detection>,
    /// The keyed or modulated transmitters that were taken out before the search.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transmitters: Vec<Modulated>,
    /// For a probe: what lies on each line that was asked about.
    pub probed: Vec<Probed>,
    /// Pictures of the leading detections, before any cleaning.
    pub cutouts: Vec<Cutout>,
    /// A picture of the whole piece, if it holds more than chance would give.
    pub whole: Option<Waterfall>,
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
    /// The standard error of its drift. Hits of an earlier method have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift_error_hz_per_s: Option<f64>,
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
    /// The piece had more detections than are kept.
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
    /// The share of the cells around the line that could have shown a signal.
    #[serde(default)]
    pub live_share: f64,
}

impl Findings {
    /// Refuses findings that the piece of this rectangle could not have given.
    pub fn check(&self, rectangle: &Rectangle) -> Result<()> {
        let refuse = |cause: String| Err(ErrorKind::Input.because(cause));
        let probed = self.probed.iter().map(|on| &on.track);
        let transmitters = self.transmitters.iter().map(|one| &one.detection);
        let mut detections = self.detections.iter().chain(probed).chain(transmitters);
        if let Some(odd) = detections.find(|found| !self.may_hold(found, rectangle)) {
            return refuse(format!("its {} at {} Hz cannot be real", odd.kind, odd.frequency_hz));
        }
        let near_hz = Span::around(rectangle.middle_hz, rectangle.width_hz);
        let is_valid = (0.0..1e12).contains(&self.expected_by_chance)
            && self.transmitters.iter().all(|one| {
                one.drift_error_hz_per_s.is_none_or(|error| error > 0.0)
                    && one.band_hz.width() > 0.0
                    && near_hz.holds(one.band_hz)
            })
            && self
                .cutouts
                .iter()
                .map(|cutout| &cutout.waterfall)
                .chain(&self.whole)
                .all(Waterfall::is_whole);
        if is_valid { Ok(()) } else { refuse("its trials or pictures cannot be real".into()) }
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
