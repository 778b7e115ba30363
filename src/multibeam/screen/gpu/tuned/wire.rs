//! The structs that only the tuned kernels take. `wire.cuh` says what each field means.

use super::super::wire::{Fit, Spot};
use crate::compute::gpu::shared;

/// A place in device memory, or 0 for none.
pub type Address = u64;

pub const MOST_GROUPS: usize = 32;
/// The size of `Complex`, in either precision.
pub const COMPLEX_BYTES: usize = 8;
/// The size of `Lanes`, in either precision.
pub const WORD_BYTES: usize = 4;

shared! {
    struct Chunk {
        chirps: [u64; MOST_GROUPS];
        samples, roots, means, work, power, receipts, lags, flags, flagged: Address;
        flag_capacity, first_slot, fft_len, spectra, first_bin: u32;
        gain, largest_mean, spike_floor, relative, leakage: f32;
        spot: Spot;
    }
    struct Beam {
        series, weights: Address;
        group_len, terms: u32;
        fit: Fit;
    }
    struct Listed {
        group, segment, column, parts_folded: u32;
        mean, score: [f32; 2];
    }
    struct List {
        entries, count: Address;
    }
    struct Segments {
        triplets, pulses: List;
        len, advance, count: u32;
        triplet_floor, pulse_floor, pulse_per_deviation: f32;
    }
    struct Folds {
        weights: Address;
        first_weight, shortest, longest: [u32; 3];
        levels, tile_words, buffer_words, parts, first_task, end_task, padding: u32;
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::wire::{Lags, RawFlag, RawReceipt};
    use super::*;

    #[test]
    fn the_kernels_assert_the_sizes_and_offsets_that_the_host_has() {
        let common = [RawFlag::FIELDS, RawReceipt::FIELDS, Lags::FIELDS, Spot::FIELDS, Fit::FIELDS];
        let tuned = [
            Chunk::FIELDS,
            Beam::FIELDS,
            Listed::FIELDS,
            List::FIELDS,
            Segments::FIELDS,
            Folds::FIELDS,
        ];
        let all = Vec::from_iter(common.into_iter().chain(tuned));
        crate::compute::gpu::check_layouts("multibeam/tuned/layouts.h", &all);
    }
}
