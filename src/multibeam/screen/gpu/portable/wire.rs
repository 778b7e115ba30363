//! The structs that only the portable kernels take. `wire.h` says what each field means.

use super::super::wire::Spot;
use crate::compute::gpu::shared;

pub const MOST_PAIRS: usize = 32;

/// What is made of a transform's bins.
#[derive(Clone, Copy)]
pub enum Task {
    MeasurePowers,
    KeepPowers,
    MeasureLags,
}

shared! {
    struct Chunk {
        spot: Spot;
        first_slot, flag_capacity, fft_bits, spectra, point_terms, first_bin: u32;
        largest_mean, relative, leakage: f32;
    }
    struct Segments {
        len, advance, count: u32;
    }
    struct Chirps {
        of: [u64; MOST_PAIRS];
    }
    struct Summary {
        sum, top, bin_0, count: f32;
    }
    struct Batch {
        stretches, first_len, lens, elements, first_weight: u32;
    }
    struct Folds {
        levels, width_bits, pitch, batches, parts, first_task: u32;
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::wire::{Fit, Lags, RawFlag, RawReceipt};
    use super::*;

    #[test]
    fn the_kernels_assert_the_sizes_and_offsets_that_the_host_has() {
        let structs = [
            RawFlag::FIELDS,
            RawReceipt::FIELDS,
            Lags::FIELDS,
            Spot::FIELDS,
            Fit::FIELDS,
            Chunk::FIELDS,
            Segments::FIELDS,
            Chirps::FIELDS,
            Summary::FIELDS,
            Batch::FIELDS,
            Folds::FIELDS,
        ];
        crate::compute::gpu::check_layouts("multibeam/portable/layouts.h", &structs);
    }
}
