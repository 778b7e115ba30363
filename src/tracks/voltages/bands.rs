//! The cleaned voltages, cut into narrow sub-bands.

use std::sync::OnceLock;

use crate::compute::fft::Strip;
use crate::compute::reused::Reused;
use crate::compute::simd::Tier;
use crate::math::Complex32;
use crate::math::random::Random;
use crate::tracks::scan::Extent;

/// The step from one sub-band's middle to the next, over a sub-band's width. The outer eighths leave room for a
/// tone's sweep within a row. Code that counts whole bins, the kernels too, writes it as 3/4.
pub const SPACING: f64 = 0.75;

/// Sub-bands whose middles lie three quarters of their width apart, from the lowest frequency up.
///
/// The band wraps around, so the highest sub-band reaches round to the lowest. Their noise has a power of 1,
/// and all their mixers had the phase 0 at the first sample.
pub struct Bands {
    pub extent: Extent,
    pub(super) tier: Tier,
    pub polarisations: usize,
    pub count: usize,
    /// The piece's samples for each time bin, which is the piece's width over a sub-band's.
    pub decimation: usize,
    /// The time bins in a frame in which signals are blanked.
    pub(super) frame_len: usize,
    /// By polarisation, then sub-band, then time bin.
    pub samples: Reused<Complex32>,
    /// The noise that takes the place of what is blanked. A hole would lower the sums through it.
    pub(super) filling: Random,
    /// The transforms, by the logarithm of their length.
    pub(super) strips: [OnceLock<Strip>; 32],
}

impl Bands {
    /// Where the samples of one polarisation of one sub-band start.
    #[inline(always)]
    pub fn start(&self, polarisation: usize, band: usize) -> usize {
        (polarisation * self.count + band) * self.extent.time_bins
    }

    pub fn strip(&self, len: usize) -> &Strip {
        self.strips[len.ilog2() as usize].get_or_init(|| Strip::new(len))
    }

    /// The frequency in the middle of a sub-band, in turns a time bin.
    #[inline(always)]
    pub(super) fn middle(&self, band: usize) -> f64 {
        (band as f64 + 0.5) * SPACING - self.decimation as f64 / 2.0
    }

    /// The sub-band whose middle is nearest to a frequency in turns a time bin.
    #[inline(always)]
    pub(super) fn band_of(&self, frequency: f64) -> usize {
        let around = frequency / self.decimation as f64 + 0.5;
        let above_lowest = (around - around.floor()) * self.decimation as f64;
        ((above_lowest / SPACING) as usize).min(self.count - 1)
    }
}
