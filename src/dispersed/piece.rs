//! What the search for dispersed pulses is given.

use std::ops::Range;

use super::inject::Planted;
use crate::math::Complex32;
use crate::recording::Channels;

/// A stretch of time of a plan's whole band.
#[derive(Clone)]
pub struct Piece {
    /// As recorded: neither whitened nor cleaned.
    pub samples: Samples,
    /// The samples in which this piece's boxcars start. The others overlap its neighbours.
    pub own: Range<usize>,
    /// Decides the noise that stands in for what is blanked.
    pub seed: u64,
    /// The pulses to plant first. Their times run from the first own sample.
    pub planted: Vec<Planted>,
}

/// What a piece holds.
#[derive(Clone)]
pub enum Samples {
    /// Each channel from the highest down, and in it each polarisation. As in a work unit, the samples are
    /// conjugated, so a higher frequency turns clockwise: see `docs/symbols.md`.
    Voltages(Vec<Vec<Complex32>>),
    /// From a filterbank or a time series.
    Powers(Channels),
}
