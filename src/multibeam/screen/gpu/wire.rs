//! The structs that the host shares with every set of kernels.

use crate::compute::gpu::shared;

shared! {
    /// A flagged site, as a kernel writes it. `index` is a spectrum or a column. For a Gaussian,
    /// `bound` is the curve's least chi-square and `null_chi` a flat line's largest.
    struct RawFlag {
        slot, kind, index, segment: u32;
        bound, null_chi: f32;
    }
    /// The sum and the largest of a pair's powers, its sites examined, and whether f16 blurred it.
    struct RawReceipt {
        energy, loudest: f32;
        sites, blurred: u32;
    }
    /// The highest, the sum and the number of one spectrum's squared lags. Only the number
    /// includes lag 0.
    struct Lags {
        top, sum: f32;
        count: u32;
    }
    /// The sites of a chunk that are flagged however low they score: the spikes of a spectrum,
    /// the Gaussian of a column at its first position, and the triplets and pulses of a segment.
    /// `slot` counts from the chunk's first, and a field of `u32::MAX` matches nothing.
    struct Spot {
        slot, spectrum, column, segment: u32;
    }
    /// The shape of the Gaussians' curve, and what a fit must show to matter. A crest is 1 plus
    /// the peak in baselines, and a whole crest has all its points within the series.
    struct Fit {
        points, half_width, first_position, end_position: u32;
        spectra_per_point, peak_scale, power_thresh, chi_thresh, least_null_chi: f32;
        least_crest, least_whole_crest: f32;
        gate_pending: u32;
    }
}

impl Spot {
    pub const NONE: Self =
        Self { slot: u32::MAX, spectrum: u32::MAX, column: u32::MAX, segment: u32::MAX };
}
