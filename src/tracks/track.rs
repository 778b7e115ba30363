//! A signal as the search reports it.

use serde::{Deserialize, Serialize};

use super::path::Path;
use crate::math::Span;

/// The parts of a scan in a track's profile.
pub const PROFILE_PARTS: usize = 16;
/// One signal, however bright, broad, bent or brief.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// The middle of the time in which it is present.
    pub time_s: f64,
    /// The length of that time.
    pub span_s: f64,
    /// Its frequency from the middle of the band, at `time_s`.
    pub offset_hz: f64,
    /// Its Doppler drift at `time_s`.
    pub drift_hz_per_s: f64,
    /// The change of the drift, or 0 if a straight line does as well.
    pub bend_hz_per_s2: f64,
    /// Its full width at half power, with any wandering. For a clean tone this is the finest that can be told.
    pub width_hz: f64,
    /// The width of the boxcar in which its power was summed.
    pub bin_hz: f64,
    /// About one standard deviation of the drift.
    pub drift_error_hz_per_s: f64,
    /// The mean power in that band, over that of the noise.
    pub power: f64,
    /// By how many standard deviations the power lies above the noise.
    pub snr: f64,
    /// Its own power, over that of the noise in 1 Hz.
    pub strength: f64,
    /// By how many nats it passes the threshold. Noise gives a piece `expected_by_chance`·exp(−excess) tracks
    /// as good.
    pub excess: f64,
    /// Its strength in 16 equal parts of the whole scan.
    pub profile: Vec<f32>,
}

impl Track {
    pub(super) fn path(&self) -> Path {
        Path {
            time_s: self.time_s,
            offset_hz: self.offset_hz,
            drift_hz_per_s: self.drift_hz_per_s,
            bend_hz_per_s2: self.bend_hz_per_s2,
        }
    }

    pub(super) fn set_path(&mut self, path: Path) {
        self.time_s = path.time_s;
        self.offset_hz = path.offset_hz;
        self.drift_hz_per_s = path.drift_hz_per_s;
        self.bend_hz_per_s2 = path.bend_hz_per_s2;
    }

    pub(super) fn times_s(&self) -> Span {
        Span::around(self.time_s, self.span_s / 2.0)
    }
}
