//! What a piece of a recording holds. Frequencies are offsets from the middle of its band, and
//! times run from its start.

use crate::math::Complex32;

/// The contents of one piece.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// From a recording of samples.
    Voltages(Voltages),
    /// From a filterbank.
    Powers(Powers),
}

/// One band's samples, on any scale, in a work unit's sense: a higher frequency turns clockwise.
#[derive(Clone, Debug, PartialEq)]
pub struct Voltages {
    /// Samples a second, which is also the band's width.
    pub rate_hz: f64,
    /// The samples of each polarisation. All are equally long.
    pub polarisations: Vec<Vec<Complex32>>,
}

/// Spectra through time, on any scale, with the polarisations added.
#[derive(Clone, Debug, PartialEq)]
pub struct Powers {
    /// The time from one spectrum to the next.
    pub row_s: f64,
    /// The step from one channel up to the next. It is positive.
    pub channel_hz: f64,
    /// Channel c lies `c - (channels - 1) / 2` steps above the middle of the band.
    pub channels: usize,
    /// Row by row, and from the lowest frequency up in each.
    pub values: Vec<f32>,
}
