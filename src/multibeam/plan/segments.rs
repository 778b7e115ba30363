//! The overlapping stretches of one bin's powers in which triplets and pulses are sought.

use std::ops::Range;

/// Segments start `advance` spectra apart, except that the last one ends with the unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segments {
    /// The spectra in a segment.
    pub len: usize,
    /// The spectra from one start to the next.
    pub advance: usize,
    /// The number of segments.
    pub count: usize,
    /// The first spectrum of the last segment.
    pub last_start: usize,
}

impl Segments {
    pub(super) fn new(len: usize, advance: usize, spectra: usize) -> Self {
        let last_start = spectra - len;
        Self { len, advance, count: last_start.div_ceil(advance) + 1, last_start }
    }

    /// The spectra of one segment.
    pub fn spectra(self, segment: usize) -> Range<usize> {
        let start = (segment * self.advance).min(self.last_start);
        start..start + self.len
    }
}
