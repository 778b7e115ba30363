//! What a piece of a recording holds. Frequencies are offsets from the middle of its band, and
//! times run from its start.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::channels::Channels;
use crate::math::Complex32;

/// The contents of one piece.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// From a recording of samples.
    Voltages(Voltages),
    /// From a filterbank.
    Powers(Powers),
    /// The whole band of a filterbank, for the search for pulses.
    Channels(Channels),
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
    /// How a polyphase filter bank grouped the channels, if that is known.
    pub coarse: Option<Coarse>,
    /// Row by row, and from the lowest frequency up in each. In a piece, a masked cell is zero.
    pub values: Vec<f32>,
}

/// The coarse channels of a polyphase filter bank, each of which a transform cut into fine ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coarse {
    /// The fine channels in each.
    pub len: usize,
    /// The place of fine channel 0 in its coarse one.
    pub offset: usize,
}

impl Coarse {
    /// The place of a fine channel in its coarse one.
    pub fn place(self, channel: usize) -> usize {
        (channel + self.offset) % self.len
    }

    /// The same coarse channels, with the fine ones counted from `first`.
    pub fn from(self, first: usize) -> Self {
        Self { offset: self.place(first), ..self }
    }

    /// Those of `count` fine channels that lie at one place.
    pub fn channels_at(self, place: usize, count: usize) -> impl Iterator<Item = usize> {
        ((place + self.len - self.offset) % self.len..count).step_by(self.len)
    }

    /// Those of `count` fine channels that lie in each coarse one.
    pub fn ranges(self, count: usize) -> impl Iterator<Item = Range<usize>> {
        let ends = (self.len - self.offset..count + self.len).step_by(self.len);
        ends.map(move |end| end.saturating_sub(self.len)..end.min(count))
    }
}
