//! What a transform gives for one spectrum.

use super::simd::Vector;

/// What the spike screen and the audit need of a spectrum's powers.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub highest: f32,
    pub total: f32,
}

/// The order of a spectrum's powers. Its bins are the rows of a matrix, stored strip by strip.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub rows: usize,
    pub row_len: usize,
}

impl Layout {
    /// The vectors in a spectrum.
    pub fn vectors<V: Vector>(self) -> usize {
        (self.rows * self.row_len).div_ceil(V::LANES)
    }

    /// The bin in the first lane of a vector. The next bins follow it.
    pub fn first_bin<V: Vector>(self, vector: usize) -> usize {
        vector % self.rows * self.row_len + vector / self.rows * V::LANES
    }
}
