//! A sighting of a signal, placed on the recording's own axes of time and sky frequency.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::math::Span;
use crate::math::line::Line;
use crate::sah::signal::Kind;
use crate::survey::PieceIndex;

/// What found a detection: one of MultiBeam's five searches, or the track search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SignalKind {
    Spike,
    Autocorr,
    Gaussian,
    Pulse,
    Triplet,
    Track,
}

impl SignalKind {
    pub const ALL: [Self; 6] =
        [Self::Spike, Self::Autocorr, Self::Gaussian, Self::Pulse, Self::Triplet, Self::Track];

    pub fn name(self) -> &'static str {
        Kind::ALL.get(self as usize).map_or("track", |kind| kind.name())
    }

    pub fn title(self) -> &'static str {
        Kind::ALL.get(self as usize).map_or("Track", |kind| kind.title())
    }
}

impl From<Kind> for SignalKind {
    fn from(kind: Kind) -> Self {
        Self::ALL[kind as usize]
    }
}

impl fmt::Display for SignalKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One finding, track or part of a notched tone, with what has been merged into it. Hits hold these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    /// The piece whose hits it was read from.
    #[serde(skip)]
    pub piece: PieceIndex,
    pub kind: SignalKind,
    /// Whether the signal was taken out of the samples before the MultiBeam search.
    pub notched: bool,
    /// The middle of the time that was examined, from the recording's first sample.
    pub time_s: f64,
    /// The length of that time.
    pub span_s: f64,
    /// The frequency on the sky, at `time_s`.
    pub frequency_hz: f64,
    pub drift_hz_per_s: f64,
    /// The bins across the piece's band.
    pub fft_len: usize,
    pub bin_hz: f64,
    /// The signal's peak over the noise in one bin. For a track, the bin is its boxcar.
    pub power: f64,
    /// Noise gives a detection as good exp(-excess) times as often as one at the threshold.
    #[serde(alias = "rarity")]
    pub excess: f64,
    pub period_s: Option<f64>,
    pub delay_s: Option<f64>,
    /// For a spike: how far away the nearest spike of a like height lies, in the same spectrum.
    pub peer_gap_hz: Option<f64>,
    /// What the track search measured. Only a track has this.
    pub track: Option<Box<TrackShape>>,
    /// An index into the cut-outs of its hits.
    pub cutout: Option<usize>,
    pub merged: Merged,
}

/// What only the track search measures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackShape {
    pub width_hz: f64,
    pub bend_hz_per_s2: f64,
    pub drift_error_hz_per_s: f64,
    pub snr: f64,
    /// Its power over that of the noise in 1 Hz.
    pub strength: f64,
    /// The times of the piece that the track was found in.
    pub scan_s: Span,
    /// The track's strength in equal parts of those times.
    pub profile: Vec<f32>,
}

/// The detections that have been merged into one, that one included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub detections: usize,
    pub kinds: BTreeSet<SignalKind>,
    pub polarisations: BTreeSet<usize>,
}

impl Merged {
    pub fn one(kind: SignalKind, polarisations: &[usize]) -> Self {
        let polarisations = polarisations.iter().copied().collect();
        Self { detections: 1, kinds: [kind].into(), polarisations }
    }

    pub fn add(&mut self, other: &Self) {
        self.detections = self.detections.saturating_add(other.detections);
        self.kinds.extend(&other.kinds);
        self.polarisations.extend(&other.polarisations);
    }
}

impl Detection {
    /// Its tangent at its own time.
    pub fn line(&self) -> Line {
        let Self { time_s, frequency_hz, drift_hz_per_s, .. } = *self;
        Line { time_s, frequency_hz, drift_hz_per_s }
    }

    /// Its tangent at another time.
    pub fn line_at(&self, time_s: f64) -> Line {
        self.line().bent_to(time_s, self.bend_hz_per_s2())
    }

    pub fn bend_hz_per_s2(&self) -> f64 {
        self.track.as_ref().map_or(0.0, |track| track.bend_hz_per_s2)
    }

    /// A track's full width at half power. Any other kind has 0.
    pub fn width_hz(&self) -> f64 {
        self.track.as_ref().map_or(0.0, |track| track.width_hz)
    }

    pub fn times_s(&self) -> Span {
        Span::around(self.time_s, 0.5 * self.span_s)
    }

    /// The frequencies that it passes through.
    pub fn frequencies_hz(&self) -> Span {
        let sweep_hz = self.drift_hz_per_s.abs() * self.span_s;
        let bow_hz = self.bend_hz_per_s2().abs() * self.span_s.powi(2) / 8.0;
        Span::around(self.frequency_hz, 0.5 * (self.bin_hz + self.width_hz() + sweep_hz) + bow_hz)
    }

    /// How well its drift is known: for MultiBeam's kinds, the change that moves it by a bin.
    pub fn drift_error_hz_per_s(&self) -> f64 {
        self.track.as_ref().map_or(self.bin_hz / self.span_s, |track| track.drift_error_hz_per_s)
    }

    /// Whether it lies in a band, to within its bin. An autocorrelation fills its whole sub-band.
    pub fn lies_in(&self, band_hz: Span) -> bool {
        let near_hz = Span::around(self.frequency_hz, 0.5 * self.bin_hz);
        self.kind == SignalKind::Autocorr || near_hz.gap_to(band_hz) == 0.0
    }
}
