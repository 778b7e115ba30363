//! What is measured of a transmitter.

use crate::math::Span;
use crate::math::line::Line;

/// A keyed or modulated transmitter. Its frequencies are offsets from the middle of the band, and its times
/// run from the first sample.
#[derive(Clone, Debug)]
pub struct Transmitter {
    /// The band in which it was blanked.
    pub band_hz: Span,
    /// From when it first comes on to when it last goes off.
    pub times_s: Span,
    /// The share of that band and time that was blanked.
    pub filled: f64,
    /// The course of its carrier or, if it has none, of its mean frequency.
    pub line: Line,
    /// The standard error of that line's drift.
    pub drift_error_hz_per_s: f64,
    /// Its power while it is on, over that of the noise in 1 Hz.
    pub strength: f64,
    /// The time from one burst to the next, if they keep time.
    pub period_s: Option<f64>,
    /// The width of a cell.
    pub bin_hz: f64,
}
