//! The five kinds of signal, as a result holds them.

use std::fmt;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// The search that found a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// One bin of one spectrum, far above the rest.
    Spike,
    /// A waveform that repeats after a delay.
    Autocorr,
    /// Power that rises and falls as the beam crosses a source.
    Gaussian,
    /// A train of pulses, found by folding.
    Pulse,
    /// Three evenly spaced bursts.
    Triplet,
}

impl Kind {
    /// Every kind, in the order of a result's best signals.
    pub const ALL: [Self; 5] =
        [Self::Spike, Self::Autocorr, Self::Gaussian, Self::Pulse, Self::Triplet];

    /// The kind's tag in a result file.
    pub fn name(self) -> &'static str {
        ["spike", "autocorr", "gaussian", "pulse", "triplet"][self as usize]
    }

    /// The name with a capital, as logs and tables show it.
    pub(crate) fn title(self) -> &'static str {
        ["Spike", "Autocorr", "Gaussian", "Pulse", "Triplet"][self as usize]
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One detection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signal {
    /// The peak's height: over `mean_power` for a Gaussian, else in units of the local mean.
    pub peak_power: f64,
    /// The level that the peak is measured against.
    pub mean_power: f64,
    /// The middle of the signal, as a Julian date.
    pub time_jd: f64,
    /// The telescope's right ascension at that time.
    pub ra_hours: f64,
    /// The telescope's declination at that time.
    pub dec_degrees: f64,
    /// The frequency at the unit's first sample, wrapped into the band.
    pub frequency_hz: f64,
    /// The frequency at the signal's own time.
    pub detection_frequency_hz: f64,
    /// The length of the transform that found it.
    pub fft_len: usize,
    /// The drift rate that was taken out.
    pub drift_hz_per_s: f64,
    /// What is particular to the kind.
    #[serde(flatten)]
    pub detail: Detail,
}

/// The fields that only one kind of signal has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Detail {
    /// See [`Kind::Spike`].
    Spike,
    /// See [`Kind::Autocorr`].
    Autocorr {
        /// Twice the true lag, as the stock app reports it.
        delay_s: f64,
    },
    /// See [`Kind::Gaussian`].
    Gaussian {
        /// The beam's half width at half maximum, in points of the profile.
        sigma: f64,
        /// The reduced chi-square of the fitted curve.
        chisqr: f64,
        /// The reduced chi-square of a flat line.
        null_chisqr: f64,
        /// The series' largest value, in units of its mean.
        max_power: f64,
        /// The series, with 255 for `max_power`.
        profile: Vec<u8>,
    },
    /// See [`Kind::Pulse`].
    Pulse {
        /// The time from one pulse to the next.
        period_s: f64,
        /// The folded peak, in standard deviations of the noise.
        snr: f64,
        /// The `snr` that a reported pulse must pass.
        threshold: f64,
        /// The number of points in the fold.
        profile_len: usize,
        /// The fold, from 0 at its lowest to 255 at its peak. Empty if it is too long to print.
        profile: Vec<u8>,
    },
    /// See [`Kind::Triplet`].
    Triplet {
        /// The time from one burst to the next.
        period_s: f64,
    },
}

impl Signal {
    /// The search that found this signal.
    pub fn kind(&self) -> Kind {
        match self.detail {
            Detail::Spike => Kind::Spike,
            Detail::Autocorr { .. } => Kind::Autocorr,
            Detail::Gaussian { .. } => Kind::Gaussian,
            Detail::Pulse { .. } => Kind::Pulse,
            Detail::Triplet { .. } => Kind::Triplet,
        }
    }
}

/// One value for each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PerKind<T>(pub [T; 5]);

impl<T> PerKind<T> {
    /// The values that `value` gives.
    pub fn from_fn(value: impl FnMut(Kind) -> T) -> Self {
        Self(Kind::ALL.map(value))
    }
}

impl<T> Index<Kind> for PerKind<T> {
    type Output = T;

    fn index(&self, kind: Kind) -> &T {
        &self.0[kind as usize]
    }
}

impl<T> IndexMut<Kind> for PerKind<T> {
    fn index_mut(&mut self, kind: Kind) -> &mut T {
        &mut self.0[kind as usize]
    }
}
